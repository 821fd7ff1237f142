#include "passes/ir/function.h"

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

void ssa_drop_operand(struct ssa_value *user, int position)
{
    struct ssa_values *users = &user->operands.at[position]->users;
    int u = users->count - 1;
    while (users->at[u] != user)
        u--;
    users->at[u] = users->at[--users->count];
    for (user->operands.count--; position < user->operands.count; position++)
        user->operands.at[position] = user->operands.at[position + 1];
}

bool ssa_loop_holds(const struct ssa_loop *outer, const struct ssa_loop *inner)
{
    while (inner->depth > outer->depth)
        inner = inner->parent;
    return inner == outer;
}

bool ssa_is_irreducible(const struct ssa_function *function)
{
    FOR_EACH (block, function->blocks)
        FOR_EACH (next, (*block)->successors)
            if ((*next)->id <= (*block)->id &&
                ((*next)->loop->header != *next || !ssa_loop_holds((*next)->loop, (*block)->loop)))
                return true;
    return false;
}

bool ssa_is_fetched(const struct ssa_value *value)
{
    return value->kind == SSA_LOAD || (value->kind == SSA_INPUT && value->operands.count);
}

bool ssa_is_op(const struct ssa_value *value, enum op op)
{
    return value->kind == SSA_OP && value->op == op;
}
