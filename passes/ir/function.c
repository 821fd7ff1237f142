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

void ssa_readdress(struct arena *arena, struct ssa_function *function, struct ssa_value *access,
                   struct ssa_value *object)
{
    struct ssa_value *address = access->operands.at[0],
                     *stored = access->kind == SSA_STORE ? access->operands.at[1] : NULL;
    while (access->operands.count)
        ssa_drop_operand(access, access->operands.count - 1);
    ssa_add_operand(arena, access, object);
    if (stored)
        ssa_add_operand(arena, access, stored);
    /* The program still uses the old address there. */
    if (address->block && address->block != access->block)
        ssa_keep_in_use(arena, function, address, access->block);
}

void ssa_keep_in_use(struct arena *arena, struct ssa_function *function, struct ssa_value *value,
                     struct ssa_block *block)
{
    struct ssa_value *use = ssa_value_new(arena, function, SSA_COPY, value->type);
    use->block = block;
    ssa_add_operand(arena, use, value);
    PUSH(arena, block->values, use);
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
