/* GCC turns `for (i = 0; i < 1; i++)` into `for (i = 0; i == 0; i = 1)`. */
#include "passes/ir/function.h"

/* The header's PHI of two constants that its test tells apart, one of them by leaving; or null. */
static struct ssa_value *tested_constants(const struct ssa_loop *loop)
{
    const struct ssa_value *test = loop->header->condition;
    if (!test || (!ssa_is_op(test, OP_EQ) && !ssa_is_op(test, OP_NE)) ||
        (ssa_loop_holds(loop, loop->header->successors.at[0]->loop) &&
         ssa_loop_holds(loop, loop->header->successors.at[1]->loop)))
        return NULL;
    struct ssa_value *phi = test->operands.at[0];
    const struct ssa_value *bound = test->operands.at[1];
    if (phi->kind != SSA_PHI || phi->block != loop->header || phi->operands.count != 2 ||
        bound->kind != SSA_CONSTANT || scalar_bytes(phi->type) < 4 || scalar_is_float(phi->type) ||
        phi->is_pointer)
        return NULL;
    int equal = 0;
    FOR_EACH (operand, phi->operands) {
        if ((*operand)->kind != SSA_CONSTANT || (*operand)->constant.integer < INT16_MIN ||
            (*operand)->constant.integer > INT16_MAX)
            return NULL;
        equal += (*operand)->constant.integer == bound->constant.integer;
    }
    return equal == 1 ? phi : NULL;
}

void ssa_restore_steps(struct arena *arena, struct ssa_function *function)
{
    FOR_EACH (loop, function->loops) {
        struct ssa_value *phi = (*loop)->header ? tested_constants(*loop) : NULL;
        if (!phi)
            continue;
        int back = ssa_loop_holds(*loop, phi->block->predecessors.at[1]->loop);
        int64_t change =
            phi->operands.at[back]->constant.integer - phi->operands.at[!back]->constant.integer;
        struct ssa_value *step = ssa_value_new(arena, function, SSA_CONSTANT, phi->type);
        struct ssa_value *next = ssa_value_new(arena, function, SSA_OP, phi->type);
        step->constant.integer = change < 0 ? -change : change;
        next->op = change < 0 ? OP_SUB : OP_ADD;
        next->cannot_wrap = true;
        next->block = phi->block->predecessors.at[back];
        next->place = phi->place;
        ssa_add_operand(arena, next, phi);
        ssa_add_operand(arena, next, step);
        PUSH(arena, next->block->values, next);
        phi->operands.at[back] = next;
        PUSH(arena, next->users, phi);
    }
}
