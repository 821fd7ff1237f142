/* Three functions come of one plan:

       kernel:  guard; if it is large, GOMP_parallel(thread), else part(arguments, 0, 1)
       thread:  part(arguments, its index, the count)
       part:    claim scratch; wait for the others to do so; run its share of each node          */
#include "passes/lower/parallel.h"

#include "passes/lower/lower.h"
#include "passes/lower/system.h"

#include <math.h>

/* What the threads share: two words, then the kernel's arguments. */
enum { WORD = 8, SHARED_FAILED = 0, SHARED_ERRNO = 8, SHARED_ARGUMENTS = 16 };

/* The cycles between two barriers from which a team pays: so many, and so many for each thread. */
enum { LEAST_CYCLES = 60000, LEAST_CYCLES_PER_THREAD = 4000 };

static value is_true(struct builder *b, value x)
{
    return binary(b, OP_NE, x, constant(b, x->type, 1, 0));
}

static value openmp(struct builder *b, const char *name)
{
    return convert(b, SCALAR_I64, call_library(b, SCALAR_I32, name, NULL));
}

/* A team of one may be a plain call within the user's own team, whose barrier this is not. */
static void barrier(struct builder *b, value count)
{
    begin_if(b, binary(b, OP_GT, count, integer(b, 1)), 0);
    openmp(b, "GOMP_barrier");
    end_block(b);
}

value team_has_failed(struct builder *b, const struct team *team)
{
    barrier(b, team->count);
    return is_true(b, load(b, SCALAR_I64, 1, team->shared, SHARED_FAILED));
}

/* An axis that the threads may divide, in multiples of `grain`. */
struct cut {
    struct range *range;
    int grain;
};

struct cuts LIST(struct cut);

static void add_cut(struct arena *arena, struct cuts *cuts, struct axis *axis, int grain)
{
    /* A short constant axis is lowered exactly, and is worth more that way. */
    enum { SHORT = 8 };
    int64_t extent;
    if (axis->counter &&
        (!poly_is_constant(poly_sub(axis->range.upper, axis->range.lower), &extent) ||
         extent >= SHORT * grain))
        PUSH(arena, *cuts, ((struct cut){&axis->range, grain}));
}

static struct axes own_axes(struct arena *arena, struct axes axes)
{
    struct axes copy = {0};
    FOR_EACH (axis, axes)
        PUSH(arena, copy, *axis);
    return copy;
}

/* Outermost first.  They point into the tile, which gets lists of its own. */
static struct cuts cuts_of(struct arena *arena, struct tile *tile)
{
    struct cuts cuts = {0};
    tile->outer = own_axes(arena, tile->outer);
    tile->shared = own_axes(arena, tile->shared);
    FOR_EACH (axis, tile->outer)
        add_cut(arena, &cuts, axis, 1);
    FOR_EACH (axis, tile->shared)
        add_cut(arena, &cuts, axis, 1);
    add_cut(arena, &cuts, &tile->row, tile->rows);
    add_cut(arena, &cuts, &tile->lane, tile->vectors * tile->lanes);
    return cuts;
}

static bool is_divisible_loop(const struct node *node)
{
    return (node->kind == NODE_LOOP || node->kind == NODE_STRIP) && node->is_parallel;
}

static bool can_share(struct arena *arena, const struct node *node)
{
    if (is_divisible_loop(node))
        return true;
    if (node->buffers.count || node->kind == NODE_STRIP)
        return false;
    if (node->kind == NODE_TILE)
        return cuts_of(arena, CLONE(arena, struct tile, node->tile)).count;
    FOR_EACH (child, node->children)
        if (can_share(arena, *child))
            return true;
    return false;
}

static value grains_in(struct builder *b, struct range range, value grain)
{
    value extent =
        binary(b, OP_MAX, evaluate(b, poly_sub(range.upper, range.lower)), integer(b, 0));
    return binary(b, OP_DIV, binary(b, OP_ADD, extent, binary(b, OP_SUB, grain, integer(b, 1))),
                  grain);
}

/* Share `index` of `count`; it may be empty. */
static struct range share_of(struct builder *b, struct range range, value grain, value index,
                             value count)
{
    value grains = grains_in(b, range, grain), bound[2];
    value lower = evaluate(b, range.lower), upper = evaluate(b, range.upper);
    for (int end = 0; end < 2; end++) {
        value before = binary(b, OP_MUL, grains, binary(b, OP_ADD, index, integer(b, end)));
        value offset = binary(b, OP_MUL, binary(b, OP_DIV, before, count), grain);
        bound[end] = binary(b, OP_MIN, binary(b, OP_ADD, lower, offset), upper);
    }
    return (struct range){poly_of(b, bound[0], "share_first"), poly_of(b, bound[1], "share_end")};
}

/* Sizes decide which axis is cut: the outermost that is long enough, or else the longest. */
static value choose_cut(struct builder *b, const struct team *team, struct cuts cuts)
{
    enum { GRAINS_PER_THREAD = 6 };
    value enough = binary(b, OP_MUL, team->count, integer(b, GRAINS_PER_THREAD));
    value chosen = integer(b, 0), most = integer(b, -1);
    for (int c = 0; c < cuts.count; c++) {
        value grains = grains_in(b, *cuts.at[c].range, integer(b, cuts.at[c].grain));
        grains = binary(b, OP_MIN, grains, enough);
        chosen = ternary(b, OP_SELECT, binary(b, OP_GT, grains, most), integer(b, c), chosen);
        most = binary(b, OP_MAX, most, grains);
    }
    return chosen;
}

static void share_tile(struct lowering *lowering, const struct team *team, const struct tile *whole)
{
    struct builder *b = lowering->b;
    struct tile *tile = CLONE(b->arena, struct tile, whole);
    struct cuts cuts = cuts_of(b->arena, tile);
    value chosen = choose_cut(b, team, cuts), has_work = NULL;
    for (int c = 0; c < cuts.count; c++) {
        value is_cut = binary(b, OP_EQ, chosen, integer(b, c));
        struct range *range = cuts.at[c].range;
        *range = share_of(b, *range, integer(b, cuts.at[c].grain),
                          ternary(b, OP_SELECT, is_cut, team->index, integer(b, 0)),
                          ternary(b, OP_SELECT, is_cut, team->count, integer(b, 1)));
        has_work = both(b, has_work,
                        binary(b, OP_LT, evaluate(b, range->lower), evaluate(b, range->upper)));
    }
    begin_if(b, has_work, 1);
    lower_tile(lowering, tile);
    end_block(b);
}

static void share_loop(struct lowering *lowering, const struct team *team, const struct node *whole,
                       value free_space)
{
    struct builder *b = lowering->b;
    struct node *node = CLONE(b->arena, struct node, whole);
    if (node->strip) {
        struct strip *strip = CLONE(b->arena, struct strip, node->strip);
        strip->range =
            share_of(b, strip->range, evaluate(b, strip->height), team->index, team->count);
        node->strip = strip;
    } else {
        node->loop.range = share_of(b, node->loop.range, integer(b, 1), team->index, team->count);
    }
    lower_node(lowering, node, free_space);
}

void lower_share(struct lowering *lowering, const struct node *node, value free_space)
{
    const struct team *team = lowering->team;
    struct builder *b = lowering->b;
    lowering->team = NULL;
    if (!can_share(b->arena, node)) {
        begin_if(b, binary(b, OP_EQ, team->index, integer(b, 0)), 0);
        lower_node(lowering, node, free_space);
        end_block(b);
    } else if (is_divisible_loop(node)) {
        share_loop(lowering, team, node, free_space);
    } else if (node->kind == NODE_TILE) {
        share_tile(lowering, team, node->tile);
    } else {
        lowering->team = team;
        lower_node(lowering, node, free_space);
        return;
    }
    lowering->team = team;
    barrier(b, team->count);
}

static const struct kernel *lower_part(const struct builder *kernel, const struct plan *plan)
{
    struct builder *b = builder_new(kernel->arena, plan->target);
    b->place = kernel->place;
    FOR_EACH (argument, kernel->kernel->arguments)
        builder_argument(b, (*argument)->type, (*argument)->name);
    struct team team;
    team.index = builder_argument(b, SCALAR_I64, "thread");
    team.count = builder_argument(b, SCALAR_I64, "threads");
    team.shared = builder_argument(b, SCALAR_I64, "shared");
    lower_plan(b, plan, &team);
    emit_return(b, true);
    return b->kernel;
}

static value call_part(struct builder *b, const struct kernel *part, struct team team)
{
    int count = part->arguments.count - 3;
    value *arguments = NEW_ARRAY(b->arena, value, count + 4);
    for (int a = 0; a < count; a++)
        arguments[a] =
            load(b, part->arguments.at[a]->type, 1, team.shared, SHARED_ARGUMENTS + WORD * a);
    arguments[count] = team.index;
    arguments[count + 1] = team.count;
    arguments[count + 2] = team.shared;
    return call_kernel(b, part, arguments);
}

static value errno_address(struct builder *b)
{
    return call_library(b, SCALAR_I64, "__errno_location", NULL);
}

/* Each thread has an errno of its own, so what a call leaves there is carried to the caller's. */
static const struct kernel *lower_thread(const struct builder *kernel, const struct kernel *part)
{
    struct builder *b = builder_new(kernel->arena, part->target);
    b->place = kernel->place;
    struct team team = {.shared = builder_argument(b, SCALAR_I64, "shared")};
    team.index = openmp(b, "omp_get_thread_num");
    team.count = openmp(b, "omp_get_num_threads");
    value error = errno_address(b), before = load(b, SCALAR_I32, 1, error, 0);
    store(b, error, 0, constant(b, SCALAR_I32, 1, 0));
    begin_if(b, unary(b, OP_NOT, call_part(b, part, team)), -1);
    store(b, team.shared, SHARED_FAILED, integer(b, 1));
    barrier(b, team.count);
    end_block(b);
    value after = load(b, SCALAR_I32, 1, error, 0);
    begin_if(b, is_true(b, after), -1);
    store(b, team.shared, SHARED_ERRNO, after);
    end_block(b);
    store(b, error, 0, before);
    emit_return(b, true);
    return b->kernel;
}

static value run_team(struct builder *b, const struct kernel *part, value shared)
{
    value error = errno_address(b);
    store(b, shared, SHARED_ERRNO, load(b, SCALAR_I32, 1, error, 0));
    value thread = kernel_address(b, lower_thread(b, part));
    call_library(b, SCALAR_I32, "GOMP_parallel",
                 (value[]){thread, shared, integer(b, 0), integer(b, 0), NULL});
    store(b, error, 0, load(b, SCALAR_I32, 1, shared, SHARED_ERRNO));
    return unary(b, OP_NOT, is_true(b, load(b, SCALAR_I64, 1, shared, SHARED_FAILED)));
}

/* The product of the extents of a statement's loops, leaving out those that vary. */
static struct polys extents_of(struct arena *arena, const struct statement *statement,
                               double *assumed)
{
    struct polys extents = {0};
    *assumed = 1;
    for (int d = 0; d < statement->depth; d++) {
        const struct loop *loop = statement->loop[d];
        const struct poly *extent = poly_sub(loop->upper.at[0], loop->lower.at[0]);
        if (!poly_varies(extent)) {
            PUSH(arena, extents, extent);
            *assumed *= fmax(poly_estimate(extent), 1);
        }
    }
    return extents;
}

/* It stays between 1 and 2^31 before each step, so that it cannot overflow. */
static value scaled_by(struct builder *b, value amount, enum op op, const struct poly *extent)
{
    value one = integer(b, 1), limit = integer(b, INT32_MAX);
    value factor = binary(b, OP_MAX, binary(b, OP_MIN, evaluate(b, extent), limit), one);
    return binary(b, op, op == OP_MUL ? binary(b, OP_MIN, amount, limit) : amount, factor);
}

/* The instances of the heaviest statement between two barriers; and the cycles of each. */
static value work_between_barriers(struct builder *b, const struct plan *plan, double *cycles)
{
    struct polys heaviest = {0};
    double most = 1;
    FOR_EACH (statement, plan->region->statements) {
        double instances;
        struct polys extents = extents_of(b->arena, *statement, &instances);
        if (instances > most) {
            most = instances;
            heaviest = extents;
        }
    }
    *cycles = plan->root->cycles / most;
    value work = integer(b, 1);
    FOR_EACH (extent, heaviest)
        work = scaled_by(b, work, OP_MUL, *extent);
    for (const struct node *node = plan->root; node->children.count && !is_divisible_loop(node);) {
        const struct poly *rounds = node->kind == NODE_LOOP
                                        ? poly_sub(node->loop.range.upper, node->loop.range.lower)
                                        : NULL;
        if (rounds && !poly_varies(rounds))
            work = scaled_by(b, work, OP_DIV, rounds);
        const struct node *costliest = node->children.at[0];
        FOR_EACH (child, node->children)
            costliest = (*child)->cycles > costliest->cycles ? *child : costliest;
        node = costliest;
    }
    return work;
}

static value is_worth_a_team(struct builder *b, const struct plan *plan, bool force)
{
    double cycles;
    value work = work_between_barriers(b, plan, &cycles),
          threads = openmp(b, "omp_get_max_threads");
    double scale = force ? 0 : 1 / fmax(cycles, 1e-3);
    value least =
        binary(b, OP_ADD, integer(b, (int64_t)(LEAST_CYCLES * scale)),
               binary(b, OP_MUL, threads, integer(b, (int64_t)(LEAST_CYCLES_PER_THREAD * scale))));
    value is_alone = unary(b, OP_NOT, is_true(b, openmp(b, "omp_in_parallel")));
    return both(b, both(b, is_alone, binary(b, OP_GT, threads, integer(b, 1))),
                binary(b, OP_GE, work, least));
}

void lower_plan_in_parallel(struct builder *b, const struct plan *plan, bool force)
{
    if (!can_share(b->arena, plan->root)) {
        lower_plan(b, plan, NULL);
        return;
    }
    const struct kernel *part = lower_part(b, plan);
    struct kernel_values arguments = b->kernel->arguments;
    value shared = stack_bytes(b, SHARED_ARGUMENTS + WORD * arguments.count);
    store(b, shared, SHARED_FAILED, integer(b, 0));
    for (int a = 0; a < arguments.count; a++)
        store(b, shared, SHARED_ARGUMENTS + WORD * a, arguments.at[a]);
    value ran = variable(b, SCALAR_BOOL, 1);
    begin_if(b, is_worth_a_team(b, plan, force), 0);
    assign(b, ran, run_team(b, part, shared));
    begin_else(b);
    assign(b, ran, call_part(b, part, (struct team){integer(b, 0), integer(b, 1), shared}));
    end_block(b);
    give_up_if(b, unary(b, OP_NOT, ran), "scratch memory does not suffice");
}
