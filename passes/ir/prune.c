/* Cuts branches out of the SSA form that would otherwise keep nests apart. */
#include "passes/ir/function.h"

/* The pointer that a block compares with null, and the side that it takes for null. */
static const struct ssa_value *tested_pointer(const struct ssa_block *block, int *null_side)
{
    const struct ssa_value *test = block->condition;
    while (test && test->kind == SSA_COPY)
        test = test->operands.at[0];
    if (!test || (!ssa_is_op(test, OP_EQ) && !ssa_is_op(test, OP_NE)) ||
        test->operands.at[1]->kind != SSA_CONSTANT || test->operands.at[1]->constant.integer)
        return NULL;
    *null_side = test->op == OP_NE;
    return test->operands.at[0];
}

static bool is_checked(const struct ssa_value *allocation)
{
    int null_side;
    if (allocation->kind != SSA_ALLOCATE ||
        tested_pointer(allocation->block, &null_side) != allocation)
        return false;
    const struct ssa_block *failure = allocation->block->successors.at[null_side];
    return !failure->successors.count && !failure->returns;
}

/* It then counts as a failed check. */
static void cut_off(struct ssa_block *block)
{
    struct ssa_block *join = block->successors.at[0];
    int p = 0;
    while (join->predecessors.at[p] != block)
        p++;
    FOR_EACH (phi, join->values)
        if ((*phi)->kind == SSA_PHI)
            ssa_drop_operand(*phi, p);
    for (join->predecessors.count--; p < join->predecessors.count; p++)
        join->predecessors.at[p] = join->predecessors.at[p + 1];
    block->successors.count = 0;
}

/* gfortran asks again before each assignment whether an array has been allocated. */
void ssa_prune_branches(struct arena *arena, struct ssa_function *function)
{
    (void)arena;
    FOR_EACH (block, function->blocks) {
        int null_side;
        const struct ssa_value *pointer = tested_pointer(*block, &null_side);
        while (pointer && pointer->kind == SSA_PHI && pointer->operands.count == 1)
            pointer = pointer->operands.at[0];
        if (!pointer || pointer->block == *block || !is_checked(pointer))
            continue;
        struct ssa_block *side = (*block)->successors.at[null_side];
        if (side->predecessors.count == 1 && side->successors.count == 1 &&
            side->successors.at[0]->predecessors.count == 2 &&
            side->successors.at[0] != side->loop->header &&
            side->successors.at[0]->loop == side->loop)
            cut_off(side);
    }
}
