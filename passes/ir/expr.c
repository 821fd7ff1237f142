#include "passes/ir/expr.h"

#include <ctype.h>
#include <string.h>

static const struct expr *finish(struct arena *arena, struct expr expr)
{
    enum { SIZE_LIMIT = 1 << 24 };
    expr.size = 1;
    for (int o = 0; o < expr.arity; o++)
        expr.size += expr.operand[o]->size;
    if (expr.size > SIZE_LIMIT)
        expr.size = SIZE_LIMIT;
    return CLONE(arena, struct expr, &expr);
}

const struct expr *expr_integer(struct arena *arena, enum scalar type, int64_t value)
{
    return finish(arena,
                  (struct expr){.kind = EXPR_CONSTANT, .type = type, .constant.integer = value});
}

const struct expr *expr_real(struct arena *arena, enum scalar type, double value)
{
    return finish(arena,
                  (struct expr){.kind = EXPR_CONSTANT, .type = type, .constant.real = value});
}

const struct expr *expr_argument(struct arena *arena, enum scalar type, int position,
                                 const char *name)
{
    return finish(
        arena,
        (struct expr){.kind = EXPR_ARGUMENT, .type = type, .argument = position, .name = name});
}

const struct expr *expr_index(enum scalar type, const struct poly *index)
{
    return finish(index->arena, (struct expr){.kind = EXPR_INDEX, .type = type, .index = index});
}

const struct expr *expr_read(struct arena *arena, const struct access *access)
{
    return finish(arena,
                  (struct expr){.kind = EXPR_READ, .type = access->tensor->type, .access = access});
}

const struct expr *expr_op(struct arena *arena, enum op op, enum scalar type, const struct expr *a,
                           const struct expr *b, const struct expr *c)
{
    return finish(
        arena,
        (struct expr){
            .kind = EXPR_OP, .type = type, .op = op, .arity = op_arity(op), .operand = {a, b, c}});
}

const struct expr *expr_call(struct arena *arena, const struct callee *callee, enum scalar type,
                             int arity, const struct expr *const *operands)
{
    struct expr call = {.kind = EXPR_CALL, .type = type, .callee = callee, .arity = arity};
    for (int o = 0; o < arity; o++)
        call.operand[o] = operands[o];
    return finish(arena, call);
}

/* The leading subscripts that tell what the address does not: an array that is expanded over a loop
   has the same address in every round. */
static int telling_subscripts(const struct access *access)
{
    return access->address ? access->tensor->scope_rank : access->tensor->rank;
}

bool tensor_is_allocated(const struct tensor *tensor)
{
    return tensor->storage == STORAGE_TEMPORARY || tensor->is_owned;
}

const struct tensor *access_array(const struct access *access)
{
    return access->twin ?: access->tensor;
}

bool access_equal(const struct access *a, const struct access *b)
{
    if (a->tensor != b->tensor || (a->address && b->address && !poly_equal(a->address, b->address)))
        return false;
    for (int d = 0; d < telling_subscripts(a->address ? b : a); d++)
        if (!poly_equal(a->subscript[d], b->subscript[d]))
            return false;
    return true;
}

bool access_uses(const struct access *access, const struct symbol *symbol)
{
    if (access->address && poly_uses(access->address, symbol))
        return true;
    for (int d = 0; d < telling_subscripts(access); d++)
        if (poly_uses(access->subscript[d], symbol))
            return true;
    return false;
}

static bool is_in_a_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The user's spelling with a number in place of a counter; null where that would not be true. */
static const char *respelt(const char *text, const char *counter, const struct poly *value)
{
    const char *changed = NULL;
    if (!counter || !*counter || !poly_is_constant(value, NULL))
        return NULL;
    for (const char *at = text; (at = strstr(at, counter)); at++) {
        const char *after = at + strlen(counter);
        if ((at > text && (is_in_a_name(at[-1]) || strchr(".>%", at[-1]))) || is_in_a_name(*after))
            continue;
        changed = arena_format(value->arena, "%s%.*s%s", changed ?: "", (int)(at - text), text,
                               poly_text(value));
        text = after;
    }
    return changed ? arena_format(value->arena, "%s%s", changed, text) : NULL;
}

const struct access *access_substitute(const struct access *access, const struct symbol *symbol,
                                       const struct poly *value)
{
    struct access changed = *access;
    bool differs = false;
    if (access->address) {
        changed.address = poly_substitute(access->address, symbol, value);
        differs = changed.address != access->address;
    }
    for (int d = 0; d < access->tensor->rank || d < access_array(access)->rank; d++) {
        changed.subscript[d] = poly_substitute(access->subscript[d], symbol, value);
        differs |= changed.subscript[d] != access->subscript[d];
    }
    if (differs && changed.text && symbol->kind == SYMBOL_COUNTER && !poly_as_symbol(value))
        changed.text = respelt(changed.text, symbol->name, value);
    return differs ? CLONE(value->arena, struct access, &changed) : access;
}

/* The address in elements from the one pointer in it, or null. */
static const struct poly *element_offset(const struct poly *address, int bytes)
{
    const struct poly *offset = poly_constant(address->arena, 0);
    int bases = 0;
    FOR_EACH (term, *address) {
        struct term part;
        if (term->degree == 1 && term->factor[0]->is_address)
            bases += symbol_varies(term->factor[0]) ? 2 : 1;
        else if (term_divide(term, &(struct term){.coefficient = bytes}, &part))
            offset = poly_add(offset, poly_term(address->arena, &part));
        else
            return NULL;
    }
    return bases == 1 ? offset : NULL;
}

char *access_text(struct arena *arena, const struct access *access)
{
    const struct tensor *tensor = access->tensor;
    /* A variable that was loaded from an element is no name for it. */
    if (access->text &&
        (strpbrk(access->text, "[(*>.%") || !access->address || !poly_varies(access->address)))
        return arena_format(arena, "%s", access->text);
    if (!tensor->rank && access->address && poly_varies(access->address)) {
        const struct poly *offset = element_offset(access->address, scalar_bytes(tensor->type));
        return offset ? arena_format(arena, "%s[%s]", tensor->name, poly_text(offset))
                      : arena_format(arena, "*(%s *)(%s)", scalar_c_name(tensor->type),
                                     poly_text(access->address));
    }
    char *text = arena_format(arena, "%s", tensor->name);
    for (int d = tensor->scope_rank; d < tensor->rank; d++)
        text = arena_format(arena, "%s[%s]", text, poly_text(access->subscript[d]));
    return text;
}

bool expr_is_op(const struct expr *expr, enum op op)
{
    return expr->kind == EXPR_OP && expr->op == op;
}

bool expr_equal(const struct expr *a, const struct expr *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->type != b->type || a->size != b->size || a->arity != b->arity)
        return false;
    switch (a->kind) {
    case EXPR_CONSTANT: return a->constant.integer == b->constant.integer;
    case EXPR_ARGUMENT: return a->argument == b->argument;
    case EXPR_INDEX: return poly_equal(a->index, b->index);
    case EXPR_READ: return access_equal(a->access, b->access);
    default: break;
    }
    if (a->kind == EXPR_OP ? a->op != b->op : a->callee->handle != b->callee->handle)
        return false;
    for (int o = 0; o < a->arity; o++)
        if (!expr_equal(a->operand[o], b->operand[o]))
            return false;
    return true;
}

bool expr_uses(const struct expr *expr, const struct symbol *symbol)
{
    if (expr->kind == EXPR_INDEX)
        return poly_uses(expr->index, symbol);
    if (expr->kind == EXPR_READ)
        return access_uses(expr->access, symbol);
    for (int o = 0; o < expr->arity; o++)
        if (expr_uses(expr->operand[o], symbol))
            return true;
    return false;
}

void expr_collect_reads(struct arena *arena, const struct expr *expr, struct accesses *reads)
{
    if (!expr)
        return;
    for (int o = 0; o < expr->arity; o++)
        expr_collect_reads(arena, expr->operand[o], reads);
    if (expr->kind != EXPR_READ)
        return;
    FOR_EACH (read, *reads)
        if (access_equal(*read, expr->access))
            return;
    PUSH(arena, *reads, expr->access);
}

const struct expr *expr_rewrite(struct arena *arena, const struct expr *expr,
                                expr_replacer *replace, void *context)
{
    if (!expr)
        return NULL;
    const struct expr *replacement = replace(expr, context);
    if (replacement)
        return replacement;
    struct expr changed = *expr;
    bool differs = false;
    for (int o = 0; o < expr->arity; o++) {
        changed.operand[o] = expr_rewrite(arena, expr->operand[o], replace, context);
        differs |= changed.operand[o] != expr->operand[o];
    }
    return differs ? finish(arena, changed) : expr;
}

struct substitution {
    const struct symbol *symbol;
    const struct poly *value;
};

static const struct expr *substitute_leaf(const struct expr *expr, void *context)
{
    const struct substitution *s = context;
    if (expr->kind == EXPR_INDEX && poly_uses(expr->index, s->symbol))
        return expr_index(expr->type, poly_substitute(expr->index, s->symbol, s->value));
    if (expr->kind != EXPR_READ)
        return NULL;
    const struct access *access = access_substitute(expr->access, s->symbol, s->value);
    return access == expr->access ? expr : expr_read(s->value->arena, access);
}

const struct expr *expr_substitute(const struct expr *expr, const struct symbol *symbol,
                                   const struct poly *value)
{
    return expr_rewrite(value->arena, expr, substitute_leaf, &(struct substitution){symbol, value});
}

static bool is_operator(const struct expr *expr)
{
    return expr->kind == EXPR_OP && !isalpha((unsigned char)*op_name(expr->op));
}

static char *operand_text(struct arena *arena, const struct expr *parent, int position)
{
    const struct expr *expr = parent->operand[position];
    bool is_compound = (is_operator(expr) && expr->arity == 2) ||
                       (expr->kind == EXPR_OP && expr->op == OP_SELECT) ||
                       (expr->kind == EXPR_INDEX && !poly_as_symbol(expr->index));
    bool in_sum = parent->op == OP_ADD || parent->op == OP_SUB;
    bool binds_first = expr->kind == EXPR_OP &&
                       ((in_sum && expr->op == OP_MUL) || (!position && expr->op == parent->op));
    char *text = expr_text(arena, expr);
    return is_compound && !binds_first ? arena_format(arena, "(%s)", text) : text;
}

static char *operation_text(struct arena *arena, const struct expr *expr)
{
    if (is_operator(expr) && expr->arity == 2)
        return arena_format(arena, "%s %s %s", operand_text(arena, expr, 0), op_name(expr->op),
                            operand_text(arena, expr, 1));
    if (is_operator(expr))
        return arena_format(arena, "%s%s", expr->type == SCALAR_BOOL ? "!" : op_name(expr->op),
                            operand_text(arena, expr, 0));
    if (expr->kind == EXPR_OP && expr->op == OP_CONVERT)
        return arena_format(arena, "(%s)%s", scalar_c_name(expr->type),
                            operand_text(arena, expr, 0));
    if (expr->kind == EXPR_OP && expr->op == OP_SELECT)
        return arena_format(arena, "%s ? %s : %s", expr_text(arena, expr->operand[0]),
                            operand_text(arena, expr, 1), operand_text(arena, expr, 2));
    struct strings operands = {0};
    for (int o = 0; o < expr->arity; o++)
        PUSH(arena, operands, expr_text(arena, expr->operand[o]));
    return arena_format(arena, "%s(%s)",
                        expr->kind == EXPR_CALL ? expr->callee->name : op_name(expr->op),
                        strings_join(arena, operands, ", "));
}

char *expr_text(struct arena *arena, const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_CONSTANT:
        if (scalar_is_float(expr->type))
            return arena_format(arena, "%.*g", expr->type == SCALAR_F32 ? 7 : 15,
                                expr->constant.real);
        return arena_format(arena, "%lld", (long long)expr->constant.integer);
    case EXPR_ARGUMENT:
        return expr->name ? arena_format(arena, "%s", expr->name)
                          : arena_format(arena, "argument%d", expr->argument);
    case EXPR_INDEX: return poly_text(expr->index);
    case EXPR_READ: return access_text(arena, expr->access);
    default: return operation_text(arena, expr);
    }
}
