/* A scaled copy comes out as

       #define ARGUMENTS size[0], base[0], base[1], 0.75
       void region(long s0, char *p0, char *p1, float x0)
       {
       FOR(i0, 0, s0) {
       AT(f32, p0 + 4*i0) = (f32)(x0 * AT(f32, p1 + 4*i0));
       }
       }
*/
#include "passes/report/replay.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "passes/raise/algebra.h"
#include "passes/report/hash.h"

enum { MAX_NODES = 5000 };

struct printer {
    struct arena *arena;
    FILE *out;
    /* In order of appearance, which gives them their names.  A null base is one dimension of a
       private array. */
    struct symbols sizes, bases, counters;
    struct exprs arguments;
    struct ownerships LIST(bool) is_temporary; /* for each base */
    int *first_base;                           /* of each private tensor */
    int nodes;
    bool depends_on_data, sets_errno, has_vector_calls, may_reassociate;
};

static int position_of(struct printer *p, struct symbols *symbols, struct symbol *symbol)
{
    for (int s = 0; symbol && s < symbols->count; s++)
        if (symbols->at[s] == symbol)
            return s;
    PUSH(p->arena, *symbols, symbol);
    if (symbols == &p->bases)
        PUSH(p->arena, p->is_temporary, false);
    return symbols->count - 1;
}

static void print_sum(struct printer *p, const struct poly *poly, int addresses);
static void print_poly(struct printer *p, const struct poly *poly);
static void print_expr(struct printer *p, const struct expr *expr);

static void print_pair(struct printer *p, const char *macro, const struct symbol *symbol)
{
    fprintf(p->out, "%s(", macro);
    print_poly(p, symbol->left);
    fputs(", ", p->out);
    print_poly(p, symbol->right);
    fputs(")", p->out);
}

static bool holds_address(const struct expr *expr)
{
    bool found = false;
    struct symbols symbols = {0};
    if (expr->kind == EXPR_INDEX)
        poly_collect_symbols(expr->index, &symbols);
    FOR_EACH (symbol, symbols)
        found |= (*symbol)->is_address;
    for (int o = 0; o < expr->arity; o++)
        found |= holds_address(expr->operand[o]);
    return found;
}

/* The distance between two pointers, such as `v.size()`, is a size that a profile sees. */
static bool is_length(const struct symbol *symbol)
{
    return symbol->name && !symbol->is_address && holds_address(symbol->expr);
}

static void print_symbol(struct printer *p, struct symbol *symbol)
{
    if (symbol->kind == SYMBOL_COUNTER)
        fprintf(p->out, "i%d", position_of(p, &p->counters, symbol));
    else if (symbol->right)
        print_pair(p,
                   symbol->kind == SYMBOL_QUOTIENT ? "QUOTIENT"
                   : symbol->kind == SYMBOL_MIN    ? "min"
                                                   : "max",
                   symbol);
    else if (symbol->expr && !is_length(symbol)) {
        fputs("(long)", p->out);
        print_expr(p, symbol->expr);
    } else if (symbol_varies(symbol)) {
        p->depends_on_data |= !symbol->is_address;
        fputs("ROW(", p->out);
        print_sum(p, symbol->left, 1);
        fputs(")", p->out);
    } else if (symbol->is_address)
        fprintf(p->out, "p%d", position_of(p, &p->bases, symbol));
    else
        fprintf(p->out, "s%d", position_of(p, &p->sizes, symbol));
}

/* It may hold that many addresses. */
static void print_sum(struct printer *p, const struct poly *poly, int addresses)
{
    if (!poly->count)
        fputs("0", p->out);
    FOR_EACH (term, *poly) {
        fputs(term == poly->at ? "" : " + ", p->out);
        bool is_scaled = term->coefficient != 1 || !term->degree;
        if (is_scaled)
            fprintf(p->out, "%lld", (long long)term->coefficient);
        for (int f = 0; f < term->degree; f++) {
            fputs(f || is_scaled ? "*" : "", p->out);
            print_symbol(p, term->factor[f]);
            addresses -= term->factor[f]->is_address * (term->coefficient == 1 ? 1 : 2);
        }
    }
    /* Synthetic arrays cannot stand at a given distance from one another. */
    p->depends_on_data |= addresses < 0;
}

static void print_poly(struct printer *p, const struct poly *poly)
{
    print_sum(p, poly, 0);
}

static void print_private(struct printer *p, const struct access *access)
{
    const struct tensor *tensor = access->tensor;
    int *first = &p->first_base[tensor->id];
    if (*first < 0) {
        *first = p->bases.count;
        for (int d = tensor->scope_rank; d < tensor->rank; d++)
            position_of(p, &p->bases, NULL);
    }
    fprintf(p->out, "t%d", tensor->id);
    for (int d = tensor->scope_rank; d < tensor->rank; d++) {
        fprintf(p->out, "[SUBSCRIPT(%d, ", *first + d - tensor->scope_rank);
        print_poly(p, access->subscript[d]);
        fputs(")]", p->out);
    }
}

static void print_access(struct printer *p, const struct access *access)
{
    if (!access->address) {
        print_private(p, access);
        return;
    }
    fprintf(p->out, "AT(%s, ", scalar_name(access->tensor->type));
    print_sum(p, access->address, 1);
    fputs(")", p->out);
    for (int b = 0; access->tensor->storage == STORAGE_TEMPORARY && b < p->bases.count; b++)
        if (p->bases.at[b] && poly_uses(access->address, p->bases.at[b]))
            p->is_temporary.at[b] = true;
}

static void print_constant(struct printer *p, const struct expr *expr)
{
    double real = expr->constant.real;
    if (!scalar_is_float(expr->type))
        fprintf(p->out, "%lld", (long long)expr->constant.integer);
    else if (isfinite(real))
        fprintf(p->out, "%a", real);
    else
        fputs(isnan(real) ? "NAN" : real > 0 ? "INFINITY" : "-INFINITY", p->out);
}

static void print_argument(struct printer *p, const struct expr *expr)
{
    int position = 0;
    while (position < p->arguments.count && !expr_equal(p->arguments.at[position], expr))
        position++;
    if (position == p->arguments.count)
        PUSH(p->arena, p->arguments, expr);
    fprintf(p->out, "x%d", position);
}

static void print_operation(struct printer *p, const struct expr *expr)
{
    const char *name = expr->kind == EXPR_CALL ? expr->callee->name : op_name(expr->op);
    bool is_infix = *name < 'A' || *name == '^' || *name == '|' || *name == '~';
    if (expr->kind == EXPR_CALL) {
        p->sets_errno |= expr->callee->errno_values != 0;
        p->has_vector_calls |= expr->callee->vector_name[0] != NULL;
    } else if (expr->op == OP_NOT && expr->type == SCALAR_BOOL)
        name = "!";
    fprintf(p->out, "%s(", is_infix && expr->arity == 2 ? "" : name);
    if (expr->kind == EXPR_OP && expr->op == OP_BITCAST)
        fprintf(p->out, "%s, ", scalar_name(expr->type));
    for (int o = 0; o < expr->arity; o++) {
        if (o)
            fprintf(p->out, "%s ", is_infix ? arena_format(p->arena, " %s", name) : ",");
        print_expr(p, expr->operand[o]);
    }
    fputs(")", p->out);
}

static void print_expr(struct printer *p, const struct expr *expr)
{
    if (++p->nodes > MAX_NODES)
        return;
    if (expr->kind != EXPR_READ && expr->kind != EXPR_ARGUMENT)
        fprintf(p->out, "(%s)", scalar_name(expr->type));
    switch (expr->kind) {
    case EXPR_CONSTANT: print_constant(p, expr); break;
    case EXPR_ARGUMENT: print_argument(p, expr); break;
    case EXPR_READ: print_access(p, expr->access); break;
    case EXPR_INDEX:
        fputs("(", p->out);
        print_sum(p, expr->index, 1);
        fputs(")", p->out);
        break;
    default: print_operation(p, expr);
    }
}

static void print_bound(struct printer *p, const char *combiner, const struct poly *const *bounds,
                        int count)
{
    if (count == 1) {
        print_poly(p, *bounds);
        return;
    }
    fprintf(p->out, "%s(", combiner);
    print_poly(p, *bounds);
    fputs(", ", p->out);
    print_bound(p, combiner, bounds + 1, count - 1);
    fputs(")", p->out);
}

static void print_loop(struct printer *p, const struct loop *loop)
{
    p->may_reassociate |= loop->may_reassociate;
    fprintf(p->out, "FOR(i%d, ", position_of(p, &p->counters, loop->counter));
    print_bound(p, "max", loop->lower.at, loop->lower.count);
    fputs(", ", p->out);
    print_bound(p, "min", loop->upper.at, loop->upper.count);
    fputs(") {\n", p->out);
}

static void print_statement(struct printer *p, const struct statement *statement)
{
    FOR_EACH (condition, statement->conditions) {
        fputs("WHEN(", p->out);
        print_poly(p, *condition);
        fputs(" >= 0) ", p->out);
    }
    if (statement->predicate) {
        fputs("WHEN(", p->out);
        print_expr(p, statement->predicate);
        fputs(") ", p->out);
    }
    print_access(p, statement->write);
    fputs(" = ", p->out);
    print_expr(p, statement->value);
    fputs(";\n", p->out);
}

/* In a copy, that would only keep a temporary alive. */
static bool hands_back_an_address(const struct statement *statement)
{
    const struct expr *value = statement->value;
    const struct symbol *symbol = value->kind == EXPR_INDEX ? poly_as_symbol(value->index) : NULL;
    return !statement->depth && statement->write->address && symbol && symbol->is_address;
}

static const char *body_text(struct printer *p, struct statements statements)
{
    char *text = NULL;
    size_t bytes = 0;
    p->out = open_memstream(&text, &bytes);
    int depth = 0;
    for (int s = 0; s < statements.count; s++) {
        const struct statement *statement = statements.at[s];
        for (; depth < statement->depth; depth++)
            print_loop(p, statement->loop[depth]);
        if (!hands_back_an_address(statement))
            print_statement(p, statement);
        int stays_open =
            s + 1 < statements.count ? statements_common_depth(statement, statements.at[s + 1]) : 0;
        for (; depth > stays_open; depth--)
            fputs("}\n", p->out);
    }
    fclose(p->out);
    const char *kept = arena_copy(p->arena, text, bytes + 1);
    free(text);
    return kept;
}

static const char *private_declarations(struct printer *p, struct tensors tensors)
{
    struct strings parts = {0};
    FOR_EACH (each, tensors) {
        const struct tensor *tensor = *each;
        int first = p->first_base[tensor->id];
        if (first < 0)
            continue;
        PUSH(p->arena, parts,
             arena_format(p->arena, "%s t%d", scalar_name(tensor->type), tensor->id));
        for (int d = 0; d < tensor->rank - tensor->scope_rank; d++)
            PUSH(p->arena, parts, arena_format(p->arena, "[EXTENT(%d)]", first + d));
        PUSH(p->arena, parts, ";\n");
    }
    return strings_join(p->arena, parts, "");
}

static const char *function_text(struct printer *p, const struct region *region, const char *body)
{
    struct arena *arena = p->arena;
    struct strings formal = {0}, actual = {0}, before = {0}, after = {0};
    PUSH(arena, formal, "const long *extent");
    PUSH(arena, actual, "extent");
    for (int s = 0; s < p->sizes.count; s++) {
        PUSH(arena, formal, arena_format(arena, "long s%d", s));
        PUSH(arena, actual, arena_format(arena, "size[%d]", s));
    }
    for (int b = 0; b < p->bases.count; b++)
        if (p->is_temporary.at[b]) {
            PUSH(arena, before, arena_format(arena, "char *p%d = ALLOCATE(%d);\n", b, b));
            PUSH(arena, after, arena_format(arena, "RELEASE(p%d);\n", b));
        } else if (p->bases.at[b]) {
            PUSH(arena, formal, arena_format(arena, "char *p%d", b));
            PUSH(arena, actual, arena_format(arena, "base[%d]", b));
        }
    for (int x = 0; x < p->arguments.count; x++) {
        PUSH(arena, formal,
             arena_format(arena, "%s x%d", scalar_name(p->arguments.at[x]->type), x));
        PUSH(arena, actual, "0.75");
    }
    return arena_format(arena, "#define ARGUMENTS %s\nvoid region(%s)\n{\n%s%s%s%s}\n",
                        strings_join(arena, actual, ", "), strings_join(arena, formal, ", "),
                        strings_join(arena, before, ""), private_declarations(p, region->tensors),
                        body, strings_join(arena, after, ""));
}

static const char *permission_flags(const struct printer *p, struct permissions may)
{
    return arena_format(p->arena, "-ffp-contract=%s%s%s%s%s%s%s", may.contract ? "fast" : "off",
                        p->has_vector_calls ? " -ffast-math" : "",
                        may.reassociate || p->may_reassociate
                            ? " -fassociative-math -fno-signed-zeros -fno-trapping-math"
                            : "",
                        may.reciprocal ? " -freciprocal-math" : "",
                        may.finite ? " -ffinite-math-only -fno-signed-zeros" : "",
                        may.speculate ? " -fno-trapping-math" : "",
                        p->sets_errno ? "" : " -fno-math-errno");
}

struct replay replay_region(struct arena *arena, const struct region *region)
{
    struct printer p = {.arena = arena, .first_base = NEW_ARRAY(arena, int, region->tensors.count)};
    for (int t = 0; t < region->tensors.count; t++)
        p.first_base[t] = -1;
    const char *code = function_text(&p, region, body_text(&p, region->statements));
    const char *flags = permission_flags(&p, region->permissions);
    return (struct replay){.code = p.depends_on_data || p.nodes > MAX_NODES ? NULL : code,
                           .flags = flags,
                           .key = hash_text(arena, arena_format(arena, "%s%s", code, flags)),
                           .sizes = p.sizes};
}
