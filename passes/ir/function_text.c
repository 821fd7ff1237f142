/* Values in the user's words, and the function as a listing. */
#include "passes/ir/function.h"

#include <ctype.h>
#include <string.h>

enum { TEXT_DEPTH = 7, MEMBER = 1 << 20 /* for the size of a struct, which is not known */ };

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

/* An offset in bytes, as the index that it was scaled from. */
static const char *index_text(struct style style, const struct ssa_value *offset, int bytes,
                              int depth)
{
    while (offset->kind == SSA_COPY || ssa_is_op(offset, OP_CONVERT))
        offset = offset->operands.at[0];
    if (offset->kind == SSA_CONSTANT)
        return arena_format(style.arena, "%lld", (long long)offset->constant.integer / bytes);
    if (offset->name || !depth || (!ssa_is_op(offset, OP_MUL) && !ssa_is_op(offset, OP_ADD)))
        return value_text(style, offset, depth);
    const struct ssa_value *first = offset->operands.at[0], *second = offset->operands.at[1];
    if (offset->op == OP_MUL) {
        int64_t times = second->kind == SSA_CONSTANT ? second->constant.integer / bytes : 0;
        if (times > 1 && times <= 4)
            return arena_format(style.arena, "%s * %lld", operand_text(style, first, depth),
                                (long long)times);
        return value_text(style, second->kind == SSA_CONSTANT ? first : offset, depth);
    }
    const char *more = index_text(style, second, bytes, depth - 1);
    return arena_format(style.arena, "%s %s %s", index_text(style, first, bytes, depth - 1),
                        *more == '-' ? "-" : "+", more + (*more == '-'));
}

static const char *reference_text(struct style style, const struct ssa_value *access, int depth)
{
    const struct ssa_value *base = access->operands.at[0];
    const char *indices = "";
    for (; !base->name && ssa_is_op(base, OP_ADD); base = base->operands.at[0])
        if (!access->field || base->operands.at[1]->kind != SSA_CONSTANT)
            indices =
                arena_format(style.arena, "[%s]%s",
                             index_text(style, base->operands.at[1],
                                        access->field ? MEMBER : scalar_bytes(access->type), depth),
                             indices);
    bool is_anonymous = !base->name && (base->kind == SSA_INPUT || base->kind == SSA_OBJECT);
    if (access->field && (is_anonymous || (base->name && !strcmp(base->name, "this"))))
        return arena_format(style.arena, "%s%s", access->field, indices);
    const char *name = operand_text(style, base, depth);
    bool is_direct = base->kind == SSA_OBJECT || *indices;
    if (access->field)
        return arena_format(style.arena, "%s%s%s%s", name, indices, is_direct ? "." : "->",
                            access->field);
    return arena_format(style.arena, "%s%s%s", is_direct ? "" : "*", name, indices);
}

static const char *call_text(struct style style, const char *name, const struct ssa_value *value,
                             int depth)
{
    struct strings operands = {0};
    FOR_EACH (operand, value->operands)
        PUSH(style.arena, operands, value_text(style, *operand, depth));
    return arena_format(style.arena, "%s(%s)", name, strings_join(style.arena, operands, ", "));
}

static const char *operation_text(struct style style, const struct ssa_value *value, int depth)
{
    const struct ssa_value *const *operand = (const struct ssa_value *const *)value->operands.at;
    const char *name = op_name(value->op);
    if (value->op == OP_CONVERT)
        return value_text(style, operand[0], depth + 1);
    if (isalpha((unsigned char)*name) || value->operands.count > 2)
        return call_text(style, name, value, depth);
    if (value->operands.count == 1)
        return arena_format(style.arena, "%s%s", value->type == SCALAR_BOOL ? "!" : name,
                            operand_text(style, operand[0], depth));
    int64_t addend = operand[1]->type == SCALAR_U32 ? (int32_t)operand[1]->constant.integer
                                                    : operand[1]->constant.integer;
    if (value->op == OP_ADD && operand[1]->kind == SSA_CONSTANT && !scalar_is_float(value->type) &&
        addend < 0)
        return arena_format(style.arena, "%s - %llu", value_text(style, operand[0], depth),
                            -(unsigned long long)addend);
    if (value->op == OP_ADD || op_is_comparison(value->op))
        return arena_format(style.arena, "%s %s %s", value_text(style, operand[0], depth), name,
                            value_text(style, operand[1], depth));
    return arena_format(style.arena, "%s %s %s", operand_text(style, operand[0], depth), name,
                        operand_text(style, operand[1], depth));
}

static const char *value_text(struct style style, const struct ssa_value *value, int depth)
{
    if (value->name && value->kind != SSA_OPAQUE)
        return value->name;
    if (value->kind == SSA_CONSTANT)
        return scalar_is_float(value->type)
                   ? arena_format(style.arena, "%g", value->constant.real)
                   : arena_format(style.arena, "%lld", (long long)value->constant.integer);
    if (!depth--)
        return "...";
    const char *text = style.is_fortran ? ssa_fortran_name(style.arena, value) : NULL;
    if (text)
        return text;
    if (value->kind == SSA_PHI && value->operands.count == 1)
        return value_text(style, value->operands.at[0], depth);
    for (int o = 0; value->kind == SSA_PHI && o < value->operands.count; o++)
        if (value->operands.at[o]->kind == SSA_ALLOCATE)
            return value_text(style, value->operands.at[o], depth);
    switch (value->kind) {
    case SSA_COPY: return value_text(style, value->operands.at[0], depth);
    case SSA_OP: return operation_text(style, value, depth);
    case SSA_CALL: return call_text(style, value->callee->name, value, depth);
    case SSA_LOAD:
    case SSA_STORE: return reference_text(style, value, depth);
    case SSA_FILL: return call_text(style, "memset", value, depth);
    case SSA_MOVE: return call_text(style, "memcpy", value, depth);
    case SSA_ALLOCATE:
        return arena_format(style.arena, "buffer_%d_%d", value->place.line, value->place.column);
    default: return arena_format(style.arena, "tmp%d", value->id);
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
