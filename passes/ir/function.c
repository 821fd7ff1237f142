#include "passes/ir/function.h"

#include <ctype.h>
#include <string.h>

struct ssa_value *ssa_value_new(struct arena *arena, struct ssa_function *function,
                                enum ssa_kind kind, enum scalar type)
{
    struct ssa_value *value = NEW(arena, struct ssa_value);
    *value = (struct ssa_value){.id = function->values.count, .kind = kind, .type = type};
    PUSH(arena, function->values, value);
    return value;
}

void ssa_add_operand(struct arena *arena, struct ssa_value *user, struct ssa_value *operand)
{
    PUSH(arena, user->operands, operand);
    PUSH(arena, operand->users, user);
}

bool ssa_loop_holds(const struct ssa_loop *outer, const struct ssa_loop *inner)
{
    while (inner->depth > outer->depth)
        inner = inner->parent;
    return inner == outer;
}

bool ssa_is_op(const struct ssa_value *value, enum op op)
{
    return value->kind == SSA_OP && value->op == op;
}

enum { TEXT_DEPTH = 7 };

static const char *value_text(struct arena *arena, const struct ssa_value *value, int depth);

static const char *operand_text(struct arena *arena, const struct ssa_value *value, int depth)
{
    const char *text = value_text(arena, value, depth);
    return strchr(text, ' ') && text[strlen(text) - 1] != ']' ? arena_format(arena, "(%s)", text)
                                                              : text;
}

/* An offset in bytes, as the index that it was scaled from. */
static const char *index_text(struct arena *arena, const struct ssa_value *offset, int bytes,
                              int depth)
{
    while (offset->kind == SSA_COPY || ssa_is_op(offset, OP_CONVERT))
        offset = offset->operands.at[0];
    if (offset->kind == SSA_CONSTANT)
        return arena_format(arena, "%lld", (long long)offset->constant.integer / bytes);
    bool is_scaled = ssa_is_op(offset, OP_MUL) && offset->operands.at[1]->kind == SSA_CONSTANT;
    return value_text(arena, is_scaled ? offset->operands.at[0] : offset, depth);
}

static const char *reference_text(struct arena *arena, const struct ssa_value *access, int depth)
{
    const struct ssa_value *base = access->operands.at[0];
    const char *indices = "";
    for (; !base->name && ssa_is_op(base, OP_ADD); base = base->operands.at[0])
        if (!access->field || base->operands.at[1]->kind != SSA_CONSTANT)
            indices = arena_format(
                arena, "[%s]%s",
                index_text(arena, base->operands.at[1], scalar_bytes(access->type), depth),
                indices);
    bool is_anonymous = !base->name && (base->kind == SSA_INPUT || base->kind == SSA_OBJECT);
    if (access->field && (is_anonymous || (base->name && !strcmp(base->name, "this"))))
        return arena_format(arena, "%s%s", access->field, indices);
    const char *name = operand_text(arena, base, depth);
    bool is_direct = base->kind == SSA_OBJECT || *indices;
    if (access->field)
        return arena_format(arena, "%s%s%s%s", name, indices, is_direct ? "." : "->",
                            access->field);
    return arena_format(arena, "%s%s%s", is_direct ? "" : "*", name, indices);
}

static const char *call_text(struct arena *arena, const char *name, const struct ssa_value *value,
                             int depth)
{
    struct strings operands = {0};
    FOR_EACH (operand, value->operands)
        PUSH(arena, operands, value_text(arena, *operand, depth));
    return arena_format(arena, "%s(%s)", name, strings_join(arena, operands, ", "));
}

static const char *operation_text(struct arena *arena, const struct ssa_value *value, int depth)
{
    const struct ssa_value *const *operand = (const struct ssa_value *const *)value->operands.at;
    const char *name = op_name(value->op);
    if (value->op == OP_CONVERT)
        return value_text(arena, operand[0], depth + 1);
    if (isalpha((unsigned char)*name) || value->operands.count > 2)
        return call_text(arena, name, value, depth);
    if (value->operands.count == 1)
        return arena_format(arena, "%s%s", value->type == SCALAR_BOOL ? "!" : name,
                            operand_text(arena, operand[0], depth));
    if (value->op == OP_ADD && operand[1]->kind == SSA_CONSTANT && !scalar_is_float(value->type) &&
        operand[1]->constant.integer < 0)
        return arena_format(arena, "%s - %llu", value_text(arena, operand[0], depth),
                            -(unsigned long long)operand[1]->constant.integer);
    if (value->op == OP_ADD || op_is_comparison(value->op))
        return arena_format(arena, "%s %s %s", value_text(arena, operand[0], depth), name,
                            value_text(arena, operand[1], depth));
    return arena_format(arena, "%s %s %s", operand_text(arena, operand[0], depth), name,
                        operand_text(arena, operand[1], depth));
}

static const char *value_text(struct arena *arena, const struct ssa_value *value, int depth)
{
    if (value->name && value->kind != SSA_OPAQUE)
        return value->name;
    if (value->kind == SSA_CONSTANT)
        return scalar_is_float(value->type)
                   ? arena_format(arena, "%g", value->constant.real)
                   : arena_format(arena, "%lld", (long long)value->constant.integer);
    if (!depth--)
        return "...";
    switch (value->kind) {
    case SSA_COPY: return value_text(arena, value->operands.at[0], depth);
    case SSA_OP: return operation_text(arena, value, depth);
    case SSA_CALL: return call_text(arena, value->callee->name, value, depth);
    case SSA_LOAD:
    case SSA_STORE: return reference_text(arena, value, depth);
    case SSA_FILL: return call_text(arena, "memset", value, depth);
    case SSA_MOVE: return call_text(arena, "memcpy", value, depth);
    default: return arena_format(arena, "tmp%d", value->id);
    }
}

const char *ssa_value_text(struct arena *arena, const struct ssa_value *value)
{
    return value_text(arena, value, TEXT_DEPTH);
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
