/* Cuts branches out of the SSA form that would otherwise keep nests apart. */
#include "passes/ir/function.h"

/* The integer that a block compares with zero, and the side that it takes for zero. */
static const struct ssa_value *tested_value(const struct ssa_block *block, int *zero_side)
{
    const struct ssa_value *test = block->condition;
    while (test && test->kind == SSA_COPY)
        test = test->operands.at[0];
    if (!test || (!ssa_is_op(test, OP_EQ) && !ssa_is_op(test, OP_NE)) ||
        test->operands.at[1]->kind != SSA_CONSTANT || test->operands.at[1]->constant.integer ||
        scalar_is_float(test->operands.at[1]->type))
        return NULL;
    *zero_side = test->op == OP_NE;
    return test->operands.at[0];
}

static bool is_checked(const struct ssa_value *allocation)
{
    int zero_side;
    if (allocation->kind != SSA_ALLOCATE ||
        tested_value(allocation->block, &zero_side) != allocation)
        return false;
    const struct ssa_block *failure = allocation->block->successors.at[zero_side];
    return !failure->successors.count && !failure->returns;
}

/* Takes the edge out of the join.  What came along it is still used, at the end of `from`. */
static void cut_edge(struct arena *arena, struct ssa_function *function, struct ssa_block *from,
                     struct ssa_block *join, struct ssa_block *dead_end)
{
    int p = 0;
    while (join->predecessors.at[p] != from)
        p++;
    FOR_EACH (at, join->values) {
        struct ssa_value *phi = *at;
        if (phi->kind != SSA_PHI)
            break;
        struct ssa_value *lost = phi->operands.at[p];
        ssa_keep_in_use(arena, function, lost, dead_end);
        ssa_drop_operand(phi, p);
        PUSH(arena, lost->users, phi); /* a pointer may still flow this way */
    }
    for (join->predecessors.count--; p < join->predecessors.count; p++)
        join->predecessors.at[p] = join->predecessors.at[p + 1];
}

static bool is_plain_join(const struct ssa_block *join, const struct ssa_block *branch)
{
    return join->predecessors.count >= 2 && join != join->loop->header &&
           join->loop == branch->loop;
}

/* Makes one side of a branch a failed check.  Returns the join that it led to, or null. */
static struct ssa_block *cut_side(struct arena *arena, struct ssa_function *function,
                                  struct ssa_block *branch, int side)
{
    struct ssa_block *next = branch->successors.at[side];
    if (next->predecessors.count == 1 && next->successors.count == 1 &&
        is_plain_join(next->successors.at[0], branch)) {
        cut_edge(arena, function, next, next->successors.at[0], next);
        next->successors.count = 0;
        return next->successors.at[0];
    }
    if (!is_plain_join(next, branch))
        return NULL;
    struct ssa_block *dead_end = NEW(arena, struct ssa_block);
    *dead_end = (struct ssa_block){.id = function->blocks.count, .loop = function->loops.at[0]};
    PUSH(arena, function->blocks, dead_end);
    PUSH(arena, dead_end->predecessors, branch);
    branch->successors.at[side] = dead_end;
    cut_edge(arena, function, branch, next, dead_end);
    return next;
}

static bool is_invariant(const struct ssa_value *value, int room)
{
    if (!value->block || !value->block->loop->parent || value->kind == SSA_ALLOCATE)
        return true;
    bool passes_on = value->kind == SSA_OP || value->kind == SSA_COPY || value->kind == SSA_LOAD ||
                     (value->kind == SSA_PHI && value->operands.count == 1);
    FOR_EACH (operand, value->operands)
        passes_on = passes_on && room && is_invariant(*operand, room - 1);
    return passes_on;
}

/* In a loop, the tests for emptiness matter only if each round makes a container. */
static bool *find_allocating_loops(struct arena *arena, const struct ssa_function *function)
{
    bool *allocates = NEW_ARRAY(arena, bool, function->loops.count);
    FOR_EACH (value, function->values)
        if ((*value)->kind == SSA_ALLOCATE)
            allocates[(*value)->block->loop->id] = true;
    return allocates;
}

/* Whether the block only calls a function with constants, as a report of an error does. */
static bool only_complains(const struct ssa_block *block)
{
    if (!block->values.count || block->predecessors.count != 1 || block->successors.count != 1)
        return false;
    FOR_EACH (value, block->values) {
        if (!(*value)->is_call)
            return false;
        FOR_EACH (operand, (*value)->operands)
            if ((*operand)->block)
                return false;
    }
    return true;
}

static bool only_forwards(const struct ssa_block *block)
{
    return block->successors.count == 1 && block->successors.at[0]->id > block->id &&
           (!block->values.count || block->values.at[block->values.count - 1]->kind == SSA_PHI);
}

/* Only a region that holds the branch, or checks these PHIs, may ignore the side that was cut. */
static void mark_narrowed(const struct ssa_block *join, const struct ssa_block *branch)
{
    for (int v = 0; join && v < join->values.count; v++)
        if (join->values.at[v]->kind == SSA_PHI && !join->values.at[v]->narrowed_by)
            join->values.at[v]->narrowed_by = branch;
}

/* A test of an index that complains, and goes on without the short stretch that uses the index, as
   GSL's accessors do. */
static void cut_complaint(struct arena *arena, struct ssa_function *function,
                          const struct ssa_block *branch)
{
    enum { MAX_STRETCH = 8 };
    const struct ssa_value *test = branch->condition;
    if (!branch->loop->parent || !test || test->kind != SSA_OP || test->op < OP_LT ||
        test->op > OP_GE || scalar_is_float(test->operands.at[0]->type))
        return;
    int side = only_complains(branch->successors.at[1]);
    struct ssa_block *from = branch->successors.at[side];
    if (!only_complains(from))
        return;
    while (from->successors.at[0]->predecessors.count == 1 && only_forwards(from->successors.at[0]))
        from = from->successors.at[0];
    struct ssa_block *join = from->successors.at[0], *last = join;
    while (only_forwards(last))
        last = last->successors.at[0];
    if (!is_plain_join(join, branch) || join == branch->successors.at[!side] ||
        last->id <= branch->id || last->id - branch->id > MAX_STRETCH)
        return;
    for (int b = branch->id; b <= last->id; b++)
        if (function->blocks.at[b]->loop != branch->loop && b != last->id)
            return;
    cut_edge(arena, function, from, join, from);
    from->successors.count = 0;
    for (int b = join->id; b <= last->id; b++)
        mark_narrowed(function->blocks.at[b], branch);
}

void ssa_prune_branches(struct arena *arena, struct ssa_function *function)
{
    enum { MAX_SIZE_DEPTH = 10 };
    const bool *allocates = find_allocating_loops(arena, function);
    for (int b = 0, count = function->blocks.count; b < count; b++) {
        struct ssa_block *block = function->blocks.at[b];
        cut_complaint(arena, function, block);
        int zero_side;
        const struct ssa_value *tested = tested_value(block, &zero_side);
        if (!tested)
            continue;
        /* The library sets empty containers apart. */
        if (block->is_in_library && scalar_bytes(tested->type) == 8 &&
            (!block->loop->parent ||
             (allocates[block->loop->id] && is_invariant(tested, MAX_SIZE_DEPTH)))) {
            mark_narrowed(cut_side(arena, function, block, zero_side), block);
            continue;
        }
        /* gfortran asks again before each assignment whether an array has been allocated. */
        while (tested->kind == SSA_COPY ||
               (tested->kind == SSA_PHI && tested->operands.count == 1 && !tested->narrowed_by))
            tested = tested->operands.at[0];
        if (tested->block != block && is_checked(tested))
            cut_side(arena, function, block, zero_side);
    }
}
