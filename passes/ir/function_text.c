/* Values in the user's words, and the function as a listing. */
#include "passes/ir/function.h"

#include <ctype.h>
#include <string.h>

enum {
    TEXT_DEPTH = 7,
    HOLDER_DEPTH = 3,
    MEMBER = 1 << 20 /* for the size of a struct, which is not known */
};

struct style {
    struct arena *arena;
    bool is_fortran;
};

static const char *value_text(struct style style, const struct ssa_value *value, int depth);

static const char *operand_text(struct style style, const struct ssa_value *value, int depth)
{
    const char *text = value_text(style, value, depth);
    return strchr(text, ' ') && text[strlen(text) - 1] != ']'
               ? arena_format(style.arena, "(%s)", text)
               : text;
}

static const struct ssa_value *unconverted(const struct ssa_value *value)
{
    while (!value->name && (value->kind == SSA_COPY || ssa_is_op(value, OP_CONVERT)))
        value = value->operands.at[0];
    return value;
}

static const char *sum_text(struct style style, const char *first, const char *more)
{
    if (!*first || !*more)
        return *first ? first : more;
    return arena_format(style.arena, "%s %s %s", first, *more == '-' ? "-" : "+",
                        more + (*more == '-'));
}

static int loop_depth_of(const struct ssa_value *value)
{
    value = unconverted(value);
    return value->block ? value->block->loop->depth : -1;
}

/* What an offset counts: elements of `bytes`, or else rows or structs, whose size it shows. */
struct unit {
    int64_t bytes;
    bool is_row;
};

/* An offset in bytes, as the index that it was scaled from. */
static const char *index_text(struct style style, const struct ssa_value *offset, struct unit *unit,
                              int depth)
{
    offset = unconverted(offset);
    if (offset->kind == SSA_CONSTANT)
        return arena_format(style.arena, "%lld",
                            (long long)(offset->constant.integer / unit->bytes));
    if (offset->name || !depth || (!ssa_is_op(offset, OP_MUL) && !ssa_is_op(offset, OP_ADD)))
        return value_text(style, offset, depth);
    const struct ssa_value *first = offset->operands.at[0], *second = offset->operands.at[1];
    if (offset->op == OP_ADD) {
        const char *text = index_text(style, first, unit, depth - 1);
        return sum_text(style, text, index_text(style, second, unit, depth - 1));
    }
    if (second->kind != SSA_CONSTANT) /* in a variable-length array, the row's size is outermost */
        return !unit->is_row
                   ? value_text(style, offset, depth)
                   : value_text(style,
                                loop_depth_of(first) < loop_depth_of(second) ? second : first,
                                depth);
    int64_t scale = second->constant.integer;
    if (unit->is_row && scale == unit->bytes)
        return index_text(style, first, &(struct unit){1, true}, depth - 1);
    if ((unit->is_row || unit->bytes == MEMBER) && scale > 0)
        unit->bytes = scale;
    if (scale / unit->bytes == 1 || scale % unit->bytes)
        return value_text(style, first, depth);
    return arena_format(style.arena, "%s * %lld", operand_text(style, first, depth),
                        (long long)(scale / unit->bytes));
}

static bool is_unnamed_step(const struct ssa_value *value)
{
    return !value->name && value->kind == SSA_PHI && value->block == value->block->loop->header;
}

/* The brackets after a pointer, which is left in `base`.  Offsets that follow each other are one
   subscript. */
static const char *brackets_text(struct style style, const struct ssa_value *access,
                                 const struct ssa_value **base, int depth)
{
    const char *brackets = "", *sum = "";
    for (*base = unconverted(access->operands.at[0]); !(*base)->name && ssa_is_op(*base, OP_ADD);
         *base = unconverted((*base)->operands.at[0])) {
        const struct ssa_value *offset = (*base)->operands.at[1];
        struct unit unit = {access->field ? MEMBER : scalar_bytes(access->type), *brackets};
        if (access->field && offset->kind == SSA_CONSTANT)
            continue;
        if ((*base)->is_subscript)
            brackets = arena_format(
                style.arena, "[%s]%s",
                sum_text(style, value_text(style, offset->operands.at[0], depth), sum), brackets);
        sum = (*base)->is_subscript ? ""
                                    : sum_text(style, index_text(style, offset, &unit, depth), sum);
    }
    if (is_unnamed_step(*base))
        sum = "...";
    return *sum ? arena_format(style.arena, "[%s]%s", sum, brackets) : brackets;
}

static const char *reference_text(struct style style, const struct ssa_value *access, int depth)
{
    const struct ssa_value *base;
    const char *brackets = brackets_text(style, access, &base, depth);
    bool is_anonymous = !base->name && (base->kind == SSA_INPUT || base->kind == SSA_OBJECT);
    if (access->field && (is_anonymous || (base->name && !strcmp(base->name, "this"))))
        return arena_format(style.arena, "%s%s", access->field, brackets);
    const char *name = operand_text(style, base, depth);
    const char *container = ssa_container_name(style.arena, name);
    if (container != name) {
        name = container;
        brackets = *brackets ? brackets : "[0]";
    }
    bool is_direct = base->kind == SSA_OBJECT || *brackets;
    if (access->field)
        return arena_format(style.arena, "%s%s%s%s", name, brackets, is_direct ? "." : "->",
                            access->field);
    return arena_format(style.arena, "%s%s%s", is_direct ? "" : "*", name, brackets);
}

static const char *call_text(struct style style, const char *name, const struct ssa_value *value,
                             int depth)
{
    struct strings operands = {0};
    FOR_EACH (operand, value->operands)
        PUSH(style.arena, operands, value_text(style, *operand, depth));
    return arena_format(style.arena, "%s(%s)", name, strings_join(style.arena, operands, ", "));
}

static const char *fortran_op_name(const struct ssa_value *value)
{
    bool is_logical = value->type == SCALAR_BOOL;
    switch (value->op) {
    case OP_NE: return "/=";
    case OP_REM: return "mod";
    case OP_AND: return is_logical ? ".and." : "iand";
    case OP_OR: return is_logical ? ".or." : "ior";
    case OP_XOR: return is_logical ? ".neqv." : "ieor";
    case OP_NOT: return is_logical ? ".not. " : "not";
    case OP_SHL: return "shiftl";
    case OP_SHR: return "shiftr";
    default: return op_name(value->op);
    }
}

static const char *operation_text(struct style style, const struct ssa_value *value, int depth)
{
    const struct ssa_value *const *operand = (const struct ssa_value *const *)value->operands.at;
    const char *name = style.is_fortran ? fortran_op_name(value) : op_name(value->op);
    if (value->is_modulo)
        return call_text(style, "modulo", operand[2], depth);
    if (value->op == OP_CONVERT)
        return value_text(style, operand[0], depth + 1);
    if (isalpha((unsigned char)*name) || value->operands.count > 2)
        return call_text(style, name, value, depth);
    if (value->operands.count == 1)
        return arena_format(style.arena, "%s%s",
                            value->type == SCALAR_BOOL && !style.is_fortran ? "!" : name,
                            operand_text(style, operand[0], depth));
    int64_t addend = operand[1]->type == SCALAR_U32 ? (int32_t)operand[1]->constant.integer
                                                    : operand[1]->constant.integer;
    if (value->op == OP_ADD && operand[1]->kind == SSA_CONSTANT && !scalar_is_float(value->type) &&
        addend < 0)
        return arena_format(style.arena, "%s - %llu", value_text(style, operand[0], depth),
                            -(unsigned long long)addend);
    if (value->op == OP_SUB && ssa_is_op(operand[1], OP_NEG))
        return sum_text(style, value_text(style, operand[0], depth),
                        operand_text(style, operand[1]->operands.at[0], depth));
    if (value->op == OP_ADD || op_is_comparison(value->op))
        return arena_format(style.arena, "%s %s %s", value_text(style, operand[0], depth), name,
                            value_text(style, operand[1], depth));
    return arena_format(style.arena, "%s %s %s", operand_text(style, operand[0], depth), name,
                        operand_text(style, operand[1], depth));
}

/* The variable, container or member that a new pointer is put in; or null. */
static const char *holder_text(struct style style, const struct ssa_value *pointer, int room)
{
    FOR_EACH (at, pointer->users) {
        const struct ssa_value *user = *at;
        const char *name = NULL;
        if (user->kind == SSA_STORE && user->operands.at[1] == pointer)
            name = value_text(style, user, room);
        else if (user->kind == SSA_COPY || user->kind == SSA_PHI)
            name = user->name ?: room ? holder_text(style, user, room - 1) : NULL;
        if (name && !strstr(name, "end()") && !strstr(name, "limit"))
            return ssa_container_name(style.arena, name);
    }
    return NULL;
}

const char *ssa_counter_name(struct arena *arena, const struct ssa_loop *loop)
{
    return arena_format(arena, "i%d", loop->depth);
}

/* An iterator goes by what it walks over, and a choice by what it is between. */
static const char *phi_text(struct style style, const struct ssa_value *phi, int depth)
{
    const struct ssa_value *first = phi->operands.at[0], *second = NULL;
    if (is_unnamed_step(phi) && !phi->is_pointer)
        return ssa_counter_name(style.arena, phi->block->loop);
    for (int o = 1; o < phi->operands.count; o++) {
        const struct ssa_value *operand = phi->operands.at[o];
        bool is_better = is_unnamed_step(phi) ? phi->block->predecessors.at[o]->id < phi->block->id
                                              : first->kind == SSA_CONSTANT && phi->is_pointer;
        if (is_better)
            first = operand;
        else if (!is_unnamed_step(phi) && !(phi->is_pointer && operand->kind == SSA_CONSTANT))
            second = operand;
    }
    while (is_unnamed_step(phi) && !first->name && ssa_is_op(first, OP_ADD))
        first = first->operands.at[0];
    const char *text = value_text(style, first, depth);
    const char *other = second ? value_text(style, second, depth / 2) : text;
    return strcmp(text, other) ? arena_format(style.arena, "either(%s, %s)", text, other) : text;
}

const char *ssa_container_name(struct arena *arena, const char *pointer)
{
    const char *data = strstr(pointer, "data()");
    if (!data || data <= pointer + 1 || data[strlen("data()")])
        return pointer;
    return arena_format(arena, "%.*s", (int)(data - pointer) - (data[-1] == '.' ? 1 : 2), pointer);
}

static const char *value_text(struct style style, const struct ssa_value *value, int depth)
{
    if (value->name && value->kind != SSA_OPAQUE)
        return value->name;
    if (value->label)
        return value->label;
    if (value->kind == SSA_CONSTANT)
        return scalar_is_float(value->type)
                   ? arena_format(style.arena, "%g", value->constant.real)
                   : arena_format(style.arena, "%lld", (long long)value->constant.integer);
    if (!depth--)
        return "...";
    const char *text = style.is_fortran ? ssa_fortran_name(style.arena, value) : NULL;
    if (text)
        return text;
    if (ssa_is_fetched(value) || value->kind == SSA_STORE)
        return reference_text(style, value, depth);
    switch (value->kind) {
    case SSA_COPY: return value_text(style, value->operands.at[0], depth);
    case SSA_PHI: return phi_text(style, value, depth);
    case SSA_OP: return operation_text(style, value, depth);
    case SSA_CALL: return call_text(style, value->callee->name, value, depth);
    case SSA_FILL: return call_text(style, "memset", value, depth);
    case SSA_MOVE: return call_text(style, "memcpy", value, depth);
    case SSA_ALLOCATE:
        return holder_text(style, value, HOLDER_DEPTH)
                   ?: arena_format(style.arena, "temporary_at_%d_%d", value->place.line,
                                   value->place.column);
    default: return arena_format(style.arena, "value_%d", value->id);
    }
}

const char *ssa_value_text(struct arena *arena, const struct ssa_value *value)
{
    return value_text((struct style){arena, false}, value, TEXT_DEPTH);
}

const char *ssa_fortran_text(struct arena *arena, const struct ssa_value *value)
{
    return value_text((struct style){arena, true}, value, TEXT_DEPTH);
}

const char *ssa_text(struct arena *arena, const struct ssa_function *function,
                     const struct ssa_value *value)
{
    return value_text((struct style){arena, function->is_fortran}, value, TEXT_DEPTH);
}

static const char *short_text(struct arena *arena, const struct ssa_value *value)
{
    if (value->kind == SSA_CONSTANT)
        return ssa_value_text(arena, value);
    return arena_format(arena, "%s_%d", value->name && value->kind != SSA_OPAQUE ? value->name : "",
                        value->id);
}

static const char *definition_text(struct arena *arena, const struct ssa_value *value)
{
    static const char *const kinds[] = {
        [SSA_PHI] = "phi",     [SSA_COPY] = "copy",         [SSA_LOAD] = "load",
        [SSA_STORE] = "store", [SSA_FILL] = "fill",         [SSA_MOVE] = "move",
        [SSA_FREE] = "free",   [SSA_ALLOCATE] = "allocate", [SSA_DEATH] = "death",
        [SSA_MARK] = "mark",   [SSA_OPAQUE] = "opaque",
    };
    struct strings operands = {0};
    FOR_EACH (operand, value->operands)
        PUSH(arena, operands, short_text(arena, *operand));
    const char *action = value->kind == SSA_OP     ? op_name(value->op)
                         : value->kind == SSA_CALL ? value->callee->name
                                                   : kinds[value->kind];
    return arena_format(arena, "    %s %s = %s %s", scalar_name(value->type),
                        short_text(arena, value), action, strings_join(arena, operands, ", "));
}

static const char *block_list_text(struct arena *arena, struct ssa_blocks blocks)
{
    struct strings ids = {0};
    FOR_EACH (block, blocks)
        PUSH(arena, ids, arena_format(arena, "%d", (*block)->id));
    return strings_join(arena, ids, ", ");
}

char *ssa_function_text(struct arena *arena, const struct ssa_function *function)
{
    struct strings lines = {0};
    FOR_EACH (at, function->blocks) {
        const struct ssa_block *block = *at;
        PUSH(arena, lines,
             arena_format(arena, "block %d in loop %d, from %s:", block->id, block->loop->id,
                          block_list_text(arena, block->predecessors)));
        FOR_EACH (value, block->values)
            PUSH(arena, lines, definition_text(arena, *value));
        PUSH(arena, lines,
             arena_format(arena, "    to %s%s%s", block_list_text(arena, block->successors),
                          block->condition ? " on " : "",
                          block->condition ? short_text(arena, block->condition) : ""));
    }
    return strings_join(arena, lines, "\n");
}
