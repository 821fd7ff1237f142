#include "passes/estimate/gpu.h"

#include "passes/plan/align.h"
#include "passes/plan/cost.h"
#include "passes/plan/tile.h"

#include <ctype.h>
#include <math.h>

enum {
    WORKGROUP_SIZE = 256,
    WAVE_WIDTH = 64, /* of a workgroup that shares nothing between its rows */
    SQUARE_SIDE = 16,
    MOST_EACH = 4,
    MOST_TILE_BYTES = 256, /* of a thread's registers */
    MOST_STAGED_BYTES = 32 << 10,
    LEAST_STAGED_STEPS = 8,
    MOST_STATEMENTS = 256,
    MOST_EXPRESSION_SIZE = 2000,
};

struct gpu_planner {
    struct arena *arena;
    struct gpu_plan *plan;
    const struct offload *offload;
    struct privatised source;
};

struct axes kernel_axes(struct arena *arena, const struct gpu_kernel *kernel)
{
    struct axes axes = {0};
    FOR_EACH (axis, kernel->outer)
        PUSH(arena, axes, *axis);
    for (int a = ALONG_Y; a >= ALONG_X; a--)
        if (kernel->axis[a].counter)
            PUSH(arena, axes, kernel->axis[a]);
    return axes;
}

static bool moves_with(const struct access *access, struct axis axis)
{
    return axis.counter && access_uses(access, axis.counter);
}

bool is_taken_in_step(const struct gpu_kernel *kernel, const struct loop *loop)
{
    for (const struct axis *axis = kernel->axis; axis < kernel->axis + THREAD_AXES; axis++) {
        FOR_EACH (lower, loop->lower)
            if (axis->counter && poly_uses(*lower, axis->counter))
                return false;
        FOR_EACH (upper, loop->upper)
            if (axis->counter && poly_uses(*upper, axis->counter))
                return false;
    }
    return true;
}

bool is_untiled(const struct gpu_kernel *kernel)
{
    return !kernel->stagings.count && kernel->each[ALONG_X] * kernel->each[ALONG_Y] == 1;
}

static bool runs_in_step(const struct gpu_kernel *kernel, const struct statement *statement)
{
    for (int d = 0; d < statement->depth; d++)
        if (!is_taken_in_step(kernel, statement->loop[d]))
            return false;
    return statement->depth;
}

const struct staging *find_staging(const struct gpu_kernel *kernel,
                                   const struct statement *statement, const struct access *read)
{
    FOR_EACH (staging, kernel->stagings)
        if (statement->depth && staging->loop == statement->loop[statement->depth - 1] &&
            access_equal(staging->read, read))
            return staging;
    return NULL;
}

/* Lanes along X walk down a column of a tile with a row for each of them.  The few rows that they
   touch along Y lie side by side, which cannot conflict. */
struct lds_tile lds_tile_of(const struct gpu *gpu, const struct gpu_kernel *kernel,
                            const struct staging *staging)
{
    int positions = kernel->threads[staging->axis] * kernel->each[staging->axis];
    struct lds_tile tile = {.tensor = staging->read->tensor->name,
                            .rows = staging->has_row_for_each_position ? positions : STAGED_STEPS,
                            .row_elements =
                                staging->has_row_for_each_position ? STAGED_STEPS : positions,
                            .element_bytes = scalar_bytes(staging->read->tensor->type),
                            .conflict_ways = 1};
    if (staging->has_row_for_each_position && staging->axis == ALONG_X) {
        tile.conflict_ways = bank_conflict_ways(gpu, tile.row_elements, tile.element_bytes);
        tile.padding = bank_padding(gpu, tile.row_elements, tile.element_bytes);
    }
    return tile;
}

/* Row by row over all that any statement writes. */
static bool lay_out(struct gpu_planner *planner, struct gpu_buffer *buffer)
{
    struct arena *arena = planner->arena;
    buffer->base = symbol_new(arena, SYMBOL_LOCAL, buffer->tensor->name);
    buffer->base->is_address = true;
    buffer->elements = poly_constant(arena, 1);
    for (int d = 0; d < buffer->tensor->rank; d++) {
        struct bounds hull = {0};
        bool is_first = true;
        FOR_EACH (statement, planner->source.statements) {
            if ((*statement)->write->tensor != buffer->tensor)
                continue;
            struct bounds bounds = position_bounds(*statement, (*statement)->write->subscript[d]);
            hull = is_first ? bounds : bounds_union(arena, hull, bounds);
            is_first = false;
        }
        struct range range = bounds_range(hull);
        if (!range.lower || !range.upper)
            return false;
        buffer->origin[d] = range.lower;
        buffer->extent[d] = poly_sub(range.upper, range.lower);
        buffer->elements = poly_mul(buffer->elements, buffer->extent[d]);
    }
    return true;
}

static const struct access *into_buffer(const struct access *access, void *context)
{
    const struct gpu_buffer *buffer = context;
    struct arena *arena = buffer->elements->arena;
    const struct poly *index = poly_constant(arena, 0);
    for (int d = 0; d < access->tensor->rank; d++)
        index = poly_add(poly_mul(index, buffer->extent[d]),
                         poly_sub(access->subscript[d], buffer->origin[d]));
    struct access *moved = CLONE(arena, struct access, access);
    moved->address = poly_add(poly_symbol(arena, buffer->base),
                              poly_scale(index, scalar_bytes(access->tensor->type)));
    return moved;
}

static struct gpu_buffer *buffer_for(struct gpu_planner *planner, const struct tensor *tensor)
{
    struct gpu_plan *plan = planner->plan;
    FOR_EACH (buffer, plan->buffers)
        if (buffer->tensor == tensor)
            return buffer;
    struct gpu_buffer buffer = {.tensor = tensor};
    if (!lay_out(planner, &buffer)) {
        plan->refusal = arena_format(planner->arena, "the size of '%s' is not known", tensor->name);
        return NULL;
    }
    PUSH(planner->arena, plan->buffers, buffer);
    return &plan->buffers.at[plan->buffers.count - 1];
}

static void house_temporaries(struct gpu_planner *planner, struct gpu_kernel *kernel)
{
    FOR_EACH (tensor, planner->source.contained)
        FOR_EACH (statement, kernel->statements) {
            if (tensors_hold(kernel->registers, *tensor) || !statement_touches(*statement, *tensor))
                continue;
            struct gpu_buffer *buffer = buffer_for(planner, *tensor);
            if (buffer)
                *statement =
                    statement_redirect(planner->arena, *statement, *tensor, into_buffer, buffer);
        }
}

/* How many accesses favour the axis: as X by being contiguous along it; as Y, once X is chosen, by
   not moving with it, so that they are shared. */
static double merit(struct arena *arena, const struct gpu_kernel *kernel, struct axis axis)
{
    double merit = 0;
    FOR_EACH (statement, kernel->statements) {
        double runs = measure(arena, kernel_axes(arena, kernel), *statement).points;
        struct accesses accesses = statement_accesses(arena, *statement);
        FOR_EACH (access, accesses) {
            if (tensors_hold(kernel->registers, (*access)->tensor))
                continue;
            if (kernel->axis[ALONG_X].counter
                    ? moves_with(*access, kernel->axis[ALONG_X]) && !moves_with(*access, axis)
                    : is_contiguous(arena, *access, axis.counter))
                merit += runs;
        }
    }
    return merit;
}

/* Of equals, the innermost. */
static void choose_axis(struct arena *arena, struct gpu_kernel *kernel, enum thread_axis along)
{
    int best = -1;
    double most = 0;
    for (int a = 0; a < kernel->outer.count; a++) {
        double score = merit(arena, kernel, kernel->outer.at[a]);
        if (score >= most) {
            most = score;
            best = a;
        }
    }
    if (best < 0)
        return;
    kernel->axis[along] = kernel->outer.at[best];
    for (kernel->outer.count--; best < kernel->outer.count; best++)
        kernel->outer.at[best] = kernel->outer.at[best + 1];
}

/* Whether a loop reads one operand for each row and another for each column, as a product does. */
static bool shares_both_ways(struct arena *arena, const struct gpu_kernel *kernel)
{
    FOR_EACH (statement, kernel->statements) {
        bool has_operand[THREAD_AXES] = {false, false};
        struct accesses reads = statement_reads(arena, *statement);
        FOR_EACH (read, reads)
            for (int a = 0; a < THREAD_AXES; a++)
                has_operand[a] |= !tensors_hold(kernel->registers, (*read)->tensor) &&
                                  moves_with(*read, kernel->axis[a]) &&
                                  !moves_with(*read, kernel->axis[!a]);
        if (has_operand[ALONG_X] && has_operand[ALONG_Y] && runs_in_step(kernel, *statement))
            return true;
    }
    return false;
}

static bool walks_row(struct arena *arena, const struct gpu_kernel *kernel,
                      const struct statement *statement, const struct access *read)
{
    return statement->depth && moves_with(read, kernel->axis[ALONG_X]) &&
           is_contiguous(arena, read, statement->loop[statement->depth - 1]->counter) &&
           !is_contiguous(arena, read, kernel->axis[ALONG_X].counter);
}

static bool walks_rows(struct arena *arena, const struct gpu_kernel *kernel)
{
    FOR_EACH (statement, kernel->statements) {
        struct accesses reads = statement_reads(arena, *statement);
        FOR_EACH (read, reads)
            if (walks_row(arena, kernel, *statement, *read))
                return true;
    }
    return false;
}

static int power_of_two_for(double trips, int most)
{
    int power = 1;
    while (power < trips && power < most)
        power *= 2;
    return power;
}

static void choose_shape(struct arena *arena, struct gpu_kernel *kernel)
{
    choose_axis(arena, kernel, ALONG_X);
    choose_axis(arena, kernel, ALONG_Y);
    if (kernel->axis[ALONG_Y].counter && !shares_both_ways(arena, kernel) &&
        walks_rows(arena, kernel)) {
        PUSH(arena, kernel->outer, kernel->axis[ALONG_Y]);
        kernel->axis[ALONG_Y] = (struct axis){0};
    }
    if (!kernel->axis[ALONG_Y].counter) {
        kernel->threads[ALONG_X] = kernel->axis[ALONG_X].counter ? WORKGROUP_SIZE : 1;
    } else if (shares_both_ways(arena, kernel)) {
        int point_bytes = 0;
        FOR_EACH (tensor, kernel->registers)
            point_bytes += scalar_bytes((*tensor)->type);
        int most =
            point_bytes * MOST_EACH * MOST_EACH > MOST_TILE_BYTES ? MOST_EACH / 2 : MOST_EACH;
        for (int a = 0; a < THREAD_AXES; a++) {
            kernel->threads[a] = SQUARE_SIDE;
            kernel->each[a] = power_of_two_for(measure_axis(kernel->axis[a]) / SQUARE_SIDE, most);
        }
    } else {
        kernel->threads[ALONG_X] =
            power_of_two_for(measure_axis(kernel->axis[ALONG_X]), WAVE_WIDTH);
        kernel->threads[ALONG_Y] = WORKGROUP_SIZE / kernel->threads[ALONG_X];
    }
}

/* Whether the statement does read it at every step and every position of its axis. */
static bool is_read_throughout(const struct fragment *fragment, const struct gpu_kernel *kernel,
                               const struct statement *statement, const struct staging *staging)
{
    struct arena *arena = fragment->planner->arena;
    if (statement->predicate || !always_reads(statement->value, staging->read))
        return false;
    struct symbols other = {0};
    if (kernel->axis[!staging->axis].counter)
        PUSH(arena, other, kernel->axis[!staging->axis].counter);
    struct statement unconditional = *statement;
    unconditional.conditions = (struct polys){0};
    struct polys facts = polys_join(
        arena, polys_join(arena, fragment->context, statement_domain(arena, &unconditional)),
        axes_constraints(arena, kernel_axes(arena, kernel)));
    struct projection reach =
        project_out(arena, polys_join(arena, facts, statement->conditions), other);
    FOR_EACH (constraint, reach.constraints)
        if (statement->conditions.count &&
            (!reach.exact || reach.required.count || !implies(facts, *constraint)))
            return false;
    return true;
}

bool is_written_by(const struct gpu_kernel *kernel, const struct tensor *tensor)
{
    FOR_EACH (statement, kernel->statements)
        if ((*statement)->write->tensor == tensor)
            return true;
    return false;
}

/* The LDS pays where threads share an operand, or where each walks along a row of its own. */
static void stage_operands(const struct fragment *fragment, struct gpu_kernel *kernel,
                           const struct statement *statement, int *bytes)
{
    struct arena *arena = fragment->planner->arena;
    struct measure m = measure(arena, kernel_axes(arena, kernel), statement);
    if (!runs_in_step(kernel, statement) || m.trips[m.depth - 1] < LEAST_STAGED_STEPS)
        return;
    const struct loop *loop = statement->loop[statement->depth - 1];
    struct accesses reads = statement_reads(arena, statement);
    FOR_EACH (read, reads) {
        bool along_x = moves_with(*read, kernel->axis[ALONG_X]);
        if (along_x == moves_with(*read, kernel->axis[ALONG_Y]) ||
            !access_uses(*read, loop->counter) || is_written_by(kernel, (*read)->tensor) ||
            find_staging(kernel, statement, *read))
            continue;
        struct staging staging = {loop, *read, along_x ? ALONG_X : ALONG_Y,
                                  is_contiguous(arena, *read, loop->counter)};
        bool pays = kernel->axis[ALONG_Y].counter ? kernel->threads[ALONG_X] == SQUARE_SIDE
                                                  : walks_row(arena, kernel, statement, *read);
        int tile_bytes =
            SQUARE_SIDE * MOST_EACH * (STAGED_STEPS + 1) * scalar_bytes((*read)->tensor->type);
        if (pays && *bytes + tile_bytes <= MOST_STAGED_BYTES &&
            is_read_throughout(fragment, kernel, statement, &staging)) {
            PUSH(arena, kernel->stagings, staging);
            *bytes += tile_bytes;
        }
    }
}

static void choose_stagings(const struct fragment *fragment, struct gpu_kernel *kernel)
{
    int bytes = 0;
    FOR_EACH (statement, kernel->statements)
        stage_operands(fragment, kernel, *statement, &bytes);
    if (kernel->stagings.count && !kernel->axis[ALONG_Y].counter)
        kernel->threads[ALONG_X] = WAVE_WIDTH;
}

/* One launch serves for neighbouring work that has a single thread. */
static bool join_last_kernel(struct gpu_planner *planner, const struct gpu_kernel *kernel)
{
    struct gpu_kernels kernels = planner->plan->kernels;
    if (!kernels.count || kernel->host_loops.count)
        return false;
    struct gpu_kernel *last = &kernels.at[kernels.count - 1];
    if (last->axis[ALONG_X].counter || last->host_loops.count)
        return false;
    FOR_EACH (statement, kernel->statements)
        PUSH(planner->arena, last->statements, *statement);
    FOR_EACH (tensor, kernel->registers)
        PUSH(planner->arena, last->registers, *tensor);
    return true;
}

static void add_kernel(struct gpu_planner *planner, const struct fragment *fragment,
                       struct host_loops host_loops)
{
    struct links links;
    struct tile tile = gather_tile(fragment, &links);
    promote_to_registers(fragment, links, &tile);
    struct gpu_kernel kernel = {.host_loops = host_loops,
                                .outer = tile.outer,
                                .threads = {1, 1},
                                .each = {1, 1},
                                .statements = tile.statements,
                                .registers = tile.registers};
    house_temporaries(planner, &kernel);
    FOR_EACH (required, tile.required)
        if (poly_estimate(*required) < 0)
            planner->plan->refusal = "its strides leave gaps at these sizes";
    planner->plan->required = polys_join(planner->arena, planner->plan->required, tile.required);
    if (planner->plan->refusal)
        return;
    if (!kernel.outer.count && join_last_kernel(planner, &kernel))
        return;
    if (planner->offload && kernel.outer.count) {
        /* As the clauses have it: one point for each thread, and no LDS. */
        choose_axis(planner->arena, &kernel, ALONG_X);
        int limit = planner->offload->thread_limit;
        kernel.threads[ALONG_X] = limit ? (int)fmin(limit, MAX_WORKGROUP_SIZE) : WORKGROUP_SIZE;
    } else {
        choose_shape(planner->arena, &kernel);
        choose_stagings(fragment, &kernel);
    }
    PUSH(planner->arena, planner->plan->kernels, kernel);
}

static int count_axes(const struct fragment *fragment, struct groups groups, int first, int end)
{
    struct fragment part =
        fragment_part(fragment, groups_join(fragment->planner->arena, groups, first, end));
    return find_alignments(&part, ALIGN_PARALLEL).count;
}

/* Whether a scalar passes from the first groups to group `later`, and has more values at one time
   than they have threads together.  Apart, they would need an array of them. */
static bool passes_scalar(const struct fragment *fragment, struct groups groups, int first, int end,
                          int later, int host_depth)
{
    for (int g = first; g < end; g++)
        FOR_EACH (writer, groups.at[g])
            FOR_EACH (user, groups.at[later]) {
                const struct tensor *tensor = writer->statement->write->tensor;
                if (tensor->storage == STORAGE_PRIVATE && member_touches(user, tensor) &&
                    tensor->scope_rank - host_depth >
                        count_axes(fragment, groups, first, later + 1))
                    return true;
            }
    return false;
}

/* The finest groups that are worth a kernel each. */
static struct groups find_groups(const struct fragment *fragment, int host_depth)
{
    struct arena *arena = fragment->planner->arena;
    struct groups cycles = fragment_cycles(fragment), groups = {0};
    for (int first = 0, end = 1; first < cycles.count; first = end++) {
        for (int later = end; later < cycles.count; later++)
            if (passes_scalar(fragment, cycles, first, end, later, host_depth))
                end = later + 1;
        PUSH(arena, groups, groups_join(arena, cycles, first, end));
    }
    return groups;
}

static bool add_kernels(struct gpu_planner *planner, const struct fragment *fragment,
                        struct host_loops host_loops);

/* A loop that carries a dependence runs on the host, if its body then has parallel axes. */
static bool add_host_loop(struct gpu_planner *planner, const struct fragment *fragment,
                          struct host_loops host_loops)
{
    struct arena *arena = planner->arena;
    const struct loop *loop = fragment_outer_loop(fragment);
    if (!loop)
        return false;
    struct axis axis = {loop->counter, bounds_range((struct bounds){loop->lower, loop->upper})};
    host_loops.capacity = host_loops.count;
    PUSH(arena, host_loops, CLONE(arena, struct axis, &axis));
    measure_axis(axis);
    struct fragment outer = *fragment;
    outer.context = polys_join(arena, fragment->context, loop_constraints(arena, loop));
    outer.locals = (struct buffers){0};
    FOR_EACH (local, fragment->locals)
        if ((*local)->tensor->scope_rank >= host_loops.count)
            PUSH(arena, outer.locals, *local);
    struct fragment body = fragment_of(&outer, fragment_loop_body(fragment));
    struct gpu_plan before = *planner->plan;
    if (add_kernels(planner, &body, host_loops))
        return true;
    *planner->plan = before;
    return false;
}

static bool add_partial_sums(struct gpu_planner *planner, const struct fragment *fragment,
                             struct host_loops host_loops)
{
    struct statements split = {0};
    /* Threads that share a loop already add in any order. */
    bool may_reorder = planner->offload || planner->plan->region->permissions.reassociate;
    if (fragment->members.count == 1)
        split = split_sum(planner->arena, fragment->members.at->statement, may_reorder);
    if (!split.count)
        return false;
    PUSH(planner->arena, planner->source.statements, split.at[0]);
    PUSH(planner->arena, planner->source.contained, split.at[0]->write->tensor);
    struct fragment outer = *fragment;
    outer.locals = (struct buffers){0};
    struct fragment parts = fragment_of(&outer, split);
    add_kernels(planner, &parts, host_loops);
    return true;
}

/* Neighbouring groups share a kernel as long as that costs none of them an axis.  Returns whether
   any has one. */
static bool add_kernels(struct gpu_planner *planner, const struct fragment *fragment,
                        struct host_loops host_loops)
{
    struct groups groups = find_groups(fragment, host_loops.count);
    bool is_parallel = false;
    for (int first = 0, end = 1; first < groups.count; first = end++) {
        int axes = count_axes(fragment, groups, first, end);
        while (axes && end < groups.count && count_axes(fragment, groups, end, end + 1) == axes &&
               count_axes(fragment, groups, first, end + 1) == axes)
            end++;
        struct fragment part =
            fragment_part(fragment, groups_join(planner->arena, groups, first, end));
        bool is_divided = !axes && (add_partial_sums(planner, &part, host_loops) ||
                                    add_host_loop(planner, &part, host_loops));
        if (!is_divided)
            add_kernel(planner, &part, host_loops);
        is_parallel |= axes || is_divided;
    }
    return is_parallel;
}

static void name_kernels(struct arena *arena, struct gpu_plan *plan)
{
    char *name = arena_format(arena, "%.60s", plan->region->function ? plan->region->function : "");
    for (char *c = name; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    plan->name = arena_format(arena, "%s_gpu", name);
    for (int k = 0; k < plan->kernels.count; k++)
        plan->kernels.at[k].name = arena_format(arena, "%s_kernel%d", name, k + 1);
}

static const struct expr *call_without_errno(const struct expr *expr, void *arena)
{
    if (expr->kind != EXPR_CALL || !expr->callee->errno_values)
        return NULL;
    struct callee *callee = CLONE(arena, struct callee, expr->callee);
    struct expr *call = CLONE(arena, struct expr, expr);
    callee->errno_values = 0;
    call->callee = callee;
    return expr_rewrite(arena, call, call_without_errno, arena);
}

/* A GPU has no errno, so nothing holds its calls in order. */
static struct statements without_errno(struct arena *arena, struct statements statements)
{
    return statements_rewrite(arena, statements, call_without_errno, arena);
}

const struct gpu_plan *plan_for_gpu(struct arena *arena, const struct region *region,
                                    const struct offload *offload)
{
    struct gpu_plan *plan = NEW(arena, struct gpu_plan);
    *plan = (struct gpu_plan){.region = region, .teams = offload ? offload->teams : 0};
    if (!region_is_within(region, MOST_STATEMENTS, MOST_EXPRESSION_SIZE)) {
        plan->refusal = "the region is too large";
        return plan;
    }
    arena->overflowed = false;
    struct planner analysis = {.arena = arena, .region = region, .solver = solver_new(arena)};
    struct gpu_planner planner = {
        arena, plan, offload,
        privatise(analysis.solver, without_errno(arena, region->statements), region->known, true)};
    struct fragment outside = {.planner = &analysis, .context = region->known};
    FOR_EACH (tensor, planner.source.contained)
        PUSH(arena, outside.locals,
             CLONE(arena, struct buffer, &(struct buffer){.tensor = *tensor}));
    struct fragment whole = fragment_of(&outside, planner.source.statements);
    if (!add_kernels(&planner, &whole, (struct host_loops){0}))
        plan->refusal =
            "each step depends on the one before, so no loop can be spread over threads";
    solver_free(analysis.solver);
    if (arena->overflowed)
        plan->refusal = "its addresses are too complex";
    name_kernels(arena, plan);
    return plan;
}
