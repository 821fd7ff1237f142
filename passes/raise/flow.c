#include "passes/raise/flow.h"

enum { MAX_NEST_VALUES = 12000 };

static void find_failing_blocks(struct flow *flow)
{
    struct ssa_blocks blocks = flow->function->blocks;
    for (int b = blocks.count - 1; b >= 0; b--) {
        bool fails = !blocks.at[b]->returns;
        FOR_EACH (next, blocks.at[b]->successors)
            fails &= flow->fails[(*next)->id];
        flow->fails[b] = fails;
    }
}

/* Whether the test has this outcome only if an allocation has failed. */
static bool means_no_memory(const struct ssa_value *test, bool holds, int room)
{
    struct ssa_value *const *operand = test->operands.at;
    if (test->kind == SSA_COPY || ssa_is_op(test, OP_NOT))
        return room && means_no_memory(operand[0], holds == (test->kind == SSA_COPY), room - 1);
    if (ssa_is_op(test, holds ? OP_OR : OP_AND))
        return room && means_no_memory(operand[0], holds, room - 1) &&
               means_no_memory(operand[1], holds, room - 1);
    return ssa_is_op(test, holds ? OP_EQ : OP_NE) && operand[0]->kind == SSA_ALLOCATE &&
           operand[1]->kind == SSA_CONSTANT && !operand[1]->constant.integer;
}

/* Outside loops, what a program does about that counts as a failed check, even if it returns. */
static bool is_out_of_memory(const struct ssa_block *from, const struct ssa_block *to)
{
    enum { MAX_TEST_DEPTH = 8 };
    return to && from->condition && !from->loop->parent &&
           means_no_memory(from->condition, to == from->successors.at[0], MAX_TEST_DEPTH);
}

static void find_recoveries(struct flow *flow)
{
    FOR_EACH (block, flow->function->blocks) {
        bool fails = (*block)->predecessors.count && !(*block)->loop->parent;
        FOR_EACH (from, (*block)->predecessors)
            fails &= flow->fails[(*from)->id] || is_out_of_memory(*from, *block);
        flow->fails[(*block)->id] |= fails;
    }
}

static void obstruct(struct outline *outline, struct place place, const char *cause,
                     const char *remedy)
{
    if (!outline->obstacle.cause)
        outline->obstacle = (struct refusal){.place = place, .cause = cause, .remedy = remedy};
}

static void obstruct_by_exit(struct flow *flow, const struct ssa_loop *loop,
                             const struct ssa_block *from)
{
    const char *test =
        from->condition ? ssa_text(flow->arena, flow->function, from->condition) : "a jump";
    obstruct(&flow->outline[loop->id], from->place,
             arena_format(flow->arena, "the loop can end early, on '%s'", test),
             "move that test out of the nest, or into the loop's bound");
}

static void add_exit(struct flow *flow, struct ssa_block *from, struct ssa_block *to)
{
    struct outline *outline = &flow->outline[from->loop->id];
    if (!from->condition || (outline->after && outline->after != to))
        obstruct_by_exit(flow, from->loop, from);
    PUSH(flow->arena, outline->tests, from);
    outline->after = to;
    for (const struct ssa_loop *outer = from->loop->parent; !ssa_loop_holds(outer, to->loop);
         outer = outer->parent)
        obstruct_by_exit(flow, outer, from);
}

/* A loop that is followed only by a call to exit() has to end by one of its failing edges. */
static void find_exits(struct flow *flow, bool failing)
{
    FOR_EACH (block, flow->function->blocks)
        FOR_EACH (next, (*block)->successors)
            if (!ssa_loop_holds((*block)->loop, (*next)->loop) &&
                flow->fails[(*next)->id] == failing &&
                !(failing && flow->outline[(*block)->loop->id].after))
                add_exit(flow, *block, *next);
}

static bool is_work(const struct ssa_value *value)
{
    if (value->kind == SSA_OP)
        return scalar_is_float(value->type);
    return value->kind == SSA_STORE || value->kind == SSA_FILL || value->kind == SSA_MOVE ||
           (value->kind == SSA_CALL && value->callee->errno_values);
}

/* Whether it does no harm in the last round, which the source cuts short. */
static bool is_bookkeeping(const struct ssa_value *value)
{
    if (value->kind == SSA_OP)
        return !scalar_is_float(value->operands.at[0]->type) && !scalar_is_float(value->type) &&
               value->op != OP_DIV && value->op != OP_REM;
    return value->kind == SSA_COPY || value->kind == SSA_PHI || value->kind == SSA_DEATH;
}

static void place_test(struct outline *outline, const struct ssa_loop *loop)
{
    const struct ssa_block *last = outline->tests.at[outline->tests.count - 1];
    bool works_before = false, works_after = false, has_after = false;
    FOR_EACH (member, outline->members) {
        bool is_inner = (*member)->loop != loop, is_after = (*member)->id > last->id;
        *(is_after ? &works_after : &works_before) |= is_inner;
        FOR_EACH (value, (*member)->values) {
            has_after |= is_after;
            works_before |= !is_after && is_work(*value);
            works_after |= is_after && !is_bookkeeping(*value);
        }
    }
    outline->tests_last = !works_after && (works_before || !has_after);
    if ((works_before && works_after) || (outline->tests_last && outline->tests.count > 1))
        obstruct(outline, last->place, "the loop can end in the middle of its body",
                 "test at the top or the bottom of the loop only");
}

static void find_entry_and_latch(struct outline *outline, const struct ssa_loop *loop)
{
    FOR_EACH (from, loop->header->predecessors)
        *(ssa_loop_holds(loop, (*from)->loop) ? &outline->latch : &outline->entry) = *from;
    if (loop->header->predecessors.count != 2 || !outline->entry || !outline->latch)
        obstruct(outline, loop->place, "the loop is entered or repeated by a jump", NULL);
}

const struct ssa_value *flow_first_opaque(const struct ssa_block *block)
{
    FOR_EACH (value, block->values)
        if ((*value)->kind == SSA_OPAQUE)
            return *value;
    return NULL;
}

/* Arithmetic on what was loaded, as opposed to that on subscripts. */
static bool is_flop(const struct ssa_value *value)
{
    if (value->kind != SSA_OP || value->op == OP_CONVERT || value->is_pointer)
        return value->kind == SSA_CALL;
    FOR_EACH (operand, value->operands) {
        const struct ssa_value *source = *operand;
        while (ssa_is_op(source, OP_CONVERT))
            source = source->operands.at[0];
        if (scalar_is_float(source->type) ||
            (source->kind == SSA_LOAD && !source->field && !source->is_pointer &&
             source->operands.at[0]->block && !op_is_comparison(value->op)))
            return true;
    }
    return false;
}

static bool is_data(const struct ssa_value *value)
{
    while (ssa_is_op(value, OP_CONVERT))
        value = value->operands.at[0];
    return value->kind != SSA_CONSTANT &&
           (scalar_is_float(value->type) || (value->kind == SSA_LOAD && !value->field));
}

/* `sum += a * b`, in a variable or in memory. */
static bool accumulates_a_product(const struct ssa_value *value)
{
    if (!ssa_is_op(value, OP_ADD) && !ssa_is_op(value, OP_SUB))
        return false;
    for (int o = 0; o < 2; o++) {
        const struct ssa_value *product = value->operands.at[o], *sum = value->operands.at[!o];
        if (!ssa_is_op(product, OP_MUL) || !is_data(product->operands.at[0]) ||
            !is_data(product->operands.at[1]))
            continue;
        FOR_EACH (user, value->users)
            if (sum->kind == SSA_LOAD ? (*user)->kind == SSA_STORE
                                      : sum->kind == SSA_PHI && (*user)->kind == SSA_PHI)
                return true;
    }
    return false;
}

static void take_in_block(struct flow *flow, struct outline *outline, const struct ssa_block *block)
{
    const struct ssa_value *opaque = flow_first_opaque(block);
    if (opaque)
        obstruct(outline, opaque->place,
                 arena_format(flow->arena, "%s cannot be seen through", opaque->name),
                 !opaque->is_call ? "move it out of the nest"
                 : flow->function->is_fortran
                     ? "move it out of the nest, or let GCC inline it: define it in this file"
                     : "move it out of the nest, or make the function static inline");
    outline->size += block->values.count;
    FOR_EACH (value, block->values) {
        outline->flops += outline->height == 1 && is_flop(*value);
        outline->sums_products |= outline->height == 1 && accumulates_a_product(*value);
    }
}

static void take_in_loop(struct outline *outline, const struct outline *inner)
{
    obstruct(outline, inner->obstacle.place, inner->obstacle.cause, inner->obstacle.remedy);
    outline->size += inner->size;
    if (inner->height + 1 > outline->height ||
        (inner->height + 1 == outline->height && inner->flops > outline->flops)) {
        outline->height = inner->height + 1;
        outline->flops = inner->flops;
        outline->sums_products = inner->sums_products;
    }
}

static void describe_loop(struct flow *flow, const struct ssa_loop *loop)
{
    struct outline *outline = &flow->outline[loop->id];
    outline->height = 1;
    FOR_EACH (member, outline->members)
        if ((*member)->loop == loop)
            take_in_block(flow, outline, *member);
        else
            take_in_loop(outline, &flow->outline[(*member)->loop->id]);
    find_entry_and_latch(outline, loop);
    if (outline->tests.count)
        place_test(outline, loop);
    else
        obstruct(outline, loop->place, "the loop has no test of its own to end it", NULL);
    if (outline->height > MAX_DEPTH)
        obstruct(outline, loop->place,
                 arena_format(flow->arena, "the nest is more than %d loops deep", MAX_DEPTH),
                 "move its outer loops to a caller");
    if (outline->size > MAX_NEST_VALUES)
        obstruct(outline, loop->place, "the nest holds too many statements",
                 "split it into smaller loops");
}

struct flow *flow_new(struct arena *arena, const struct ssa_function *function)
{
    struct flow *flow = NEW(arena, struct flow);
    *flow = (struct flow){.arena = arena,
                          .function = function,
                          .is_irreducible = ssa_is_irreducible(function),
                          .outline = NEW_ARRAY(arena, struct outline, function->loops.count),
                          .fails = NEW_ARRAY(arena, bool, function->blocks.count)};
    find_failing_blocks(flow);
    find_recoveries(flow);
    FOR_EACH (block, function->blocks) {
        const struct ssa_loop *loop = (*block)->loop;
        if (loop->header == *block)
            PUSH(arena, flow->outline[loop->parent->id].members, *block);
        if (!flow->fails[(*block)->id])
            PUSH(arena, flow->outline[loop->id].members, *block);
    }
    find_exits(flow, false);
    find_exits(flow, true);
    for (int l = function->loops.count - 1; l >= 0; l--)
        if (function->loops.at[l]->header)
            describe_loop(flow, function->loops.at[l]);
    return flow;
}

bool flow_is_test(const struct flow *flow, const struct ssa_block *block)
{
    FOR_EACH (test, flow->outline[block->loop->id].tests)
        if (*test == block)
            return true;
    return false;
}

bool flow_edge_fails(const struct flow *flow, const struct ssa_block *from,
                     const struct ssa_block *to)
{
    return (flow->fails[to->id] || is_out_of_memory(from, to)) && !flow_is_test(flow, from);
}

bool flow_is_head(const struct flow *flow, const struct ssa_block *block)
{
    const struct outline *outline = &flow->outline[block->loop->id];
    return outline->tests.count && !outline->tests_last &&
           block->id <= outline->tests.at[outline->tests.count - 1]->id;
}
