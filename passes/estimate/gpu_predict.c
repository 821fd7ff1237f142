/* What a GPU plan uses of a device, and how long it takes. */
#include "passes/estimate/gpu.h"

#include "passes/plan/cost.h"
#include "passes/plan/tile.h"

#include <math.h>

enum { LINE_BYTES = 64, SIMD_LANES = 16, SPECIAL_CALL_OPERATIONS = 16 };

/* Chosen to match clang 22 on the kernels of the workloads. */
enum {
    FIXED_VGPRS = 4,
    ADDRESS_VGPRS = 2,
    LOOP_ADDRESS_VGPRS = 5,
    TILED_AXIS_VGPRS = 12, /* its clamped positions, and the addresses that fill its tiles */
    CALL_VGPRS = 6,
    FIXED_SGPRS = 16,
    USABLE_SGPRS = 106,
};

/* Of one launch. */
struct demand {
    double flops, thread_operations;
    double bytes[LEVEL_COUNT];
};

static int words_of(enum scalar type)
{
    return scalar_bytes(type) > 4 ? 2 : 1;
}

/* How many of a thread's points have a value of their own. */
static int copies_of(const struct gpu_kernel *kernel, const struct access *access)
{
    int copies = 1;
    for (int a = 0; a < THREAD_AXES; a++)
        if (kernel->axis[a].counter && access_uses(access, kernel->axis[a].counter))
            copies *= kernel->each[a];
    return copies;
}

/* An operand from the LDS is loaded two steps ahead.  One from memory has an address, and in a
   loop a base and an offset too.  Outside loops, addresses are made a row at a time. */
static int statement_vgprs(struct arena *arena, const struct gpu_kernel *kernel,
                           const struct statement *statement)
{
    struct operations each = statement_operations(arena, statement, &(struct exprs){0});
    int words = words_of(statement->value->type), row = kernel->each[ALONG_X];
    int vgprs =
        (each.flops + each.others > 2) * words * row + !!each.special_calls * words * CALL_VGPRS;
    struct accesses accesses = statement_accesses(arena, statement);
    FOR_EACH (access, accesses) {
        int copies = copies_of(kernel, *access);
        words = words_of((*access)->tensor->type);
        if (find_staging(kernel, statement, *access))
            vgprs += 2 * copies * words;
        else if (!tensors_hold(kernel->registers, (*access)->tensor))
            vgprs += statement->depth ? copies * (words + LOOP_ADDRESS_VGPRS)
                                      : (access > accesses.at) * copies * words +
                                            (int)fmin(copies, row) * ADDRESS_VGPRS;
    }
    return vgprs;
}

static struct kernel_usage predict_usage(struct arena *arena, const struct region *region,
                                         const struct gpu_kernel *kernel, struct lds_tiles tiles)
{
    int vgprs = 0, depth = 0;
    FOR_EACH (statement, kernel->statements) {
        vgprs = (int)fmax(vgprs, statement_vgprs(arena, kernel, *statement));
        depth = (int)fmax(depth, (*statement)->depth);
    }
    FOR_EACH (tensor, kernel->registers)
        vgprs += words_of((*tensor)->type) * kernel->each[ALONG_X] * kernel->each[ALONG_Y];
    for (int a = 0; a < THREAD_AXES && kernel->axis[a].counter; a++)
        vgprs += is_untiled(kernel) ? ADDRESS_VGPRS : TILED_AXIS_VGPRS;
    int scalars = region->parameters.count + 2 * (depth + kernel_axes(arena, kernel).count);
    struct kernel_usage usage = {.vgprs = (int)fmin(FIXED_VGPRS + vgprs, MAX_VGPRS),
                                 .sgprs = (int)fmin(FIXED_SGPRS + 2 * scalars, USABLE_SGPRS),
                                 .workgroup_size =
                                     kernel->threads[ALONG_X] * kernel->threads[ALONG_Y]};
    FOR_EACH (tile, tiles)
        usage.lds_bytes += tile->rows * (tile->row_elements + tile->padding) * tile->element_bytes;
    return usage;
}

/* The bytes that the lanes of a wave pull through the cache, for each that they use. */
static double waste_of(struct arena *arena, const struct access *access, const struct symbol *lanes)
{
    if (!lanes)
        return 1;
    const struct poly *stride = access_stride(arena, access, lanes);
    double bytes = scalar_bytes(access->tensor->type);
    return fmax(fmin(stride ? fabs(poly_estimate(stride)) : LINE_BYTES, LINE_BYTES), bytes) / bytes;
}

/* The LDS serves each thread's loads; the L2 serves each workgroup's once. */
static void add_access(struct arena *arena, const struct gpu_kernel *kernel,
                       const struct statement *statement, const struct access *access, double runs,
                       struct gpu_launch *launch, struct demand *demand)
{
    const struct staging *staging = find_staging(kernel, statement, access);
    double bytes = runs * scalar_bytes(access->tensor->type), sharers = 1;
    for (int a = 0; a < THREAD_AXES; a++)
        if (kernel->axis[a].counter && !access_uses(access, kernel->axis[a].counter))
            sharers *= kernel->threads[a] * kernel->each[a];
    const struct symbol *lanes = staging && staging->has_row_for_each_position
                                     ? staging->loop->counter
                                     : kernel->axis[staging ? staging->axis : ALONG_X].counter;
    double waste = waste_of(arena, access, lanes);
    demand->bytes[LEVEL_L2] += bytes * waste / sharers;
    if (staging)
        demand->bytes[LEVEL_L1] += bytes / sharers + bytes * copies_of(kernel, access) /
                                                         (kernel->each[0] * kernel->each[1]);
    const char *text = access_text(arena, access);
    if (waste > 1 && !strings_hold(launch->uncoalesced, text))
        PUSH(arena, launch->uncoalesced, text);
}

/* With the axes as its outer loops. */
static const struct statement *statement_within(struct arena *arena, struct axes axes,
                                                const struct statement *statement)
{
    struct statement *whole = CLONE(arena, struct statement, statement);
    whole->depth = 0;
    FOR_EACH (axis, axes) {
        struct loop *loop = NEW(arena, struct loop);
        *loop = (struct loop){axis->counter,
                              {&axis->range.lower, 1, 1},
                              {&axis->range.upper, 1, 1},
                              .place = statement->place};
        whole->loop[whole->depth++] = loop;
    }
    for (int d = 0; d < statement->depth; d++)
        whole->loop[whole->depth++] = statement->loop[d];
    return whole;
}

/* All but those that are loaded from memory and stored back. */
static struct tensors one_way_tensors(struct arena *arena, const struct gpu_kernel *kernel)
{
    struct tensors updated = {0}, written = {0}, others = {0};
    FOR_EACH (statement, kernel->statements) {
        struct accesses reads = statement_reads(arena, *statement);
        FOR_EACH (read, reads)
            if (!tensors_hold(written, (*read)->tensor) && is_written_by(kernel, (*read)->tensor))
                PUSH(arena, updated, (*read)->tensor);
        PUSH(arena, written, (*statement)->write->tensor);
    }
    FOR_EACH (statement, kernel->statements) {
        struct accesses accesses = statement_accesses(arena, *statement);
        FOR_EACH (access, accesses)
            if (!tensors_hold(updated, (*access)->tensor) ||
                tensors_hold(kernel->registers, (*access)->tensor))
                PUSH(arena, others, (*access)->tensor);
    }
    return others;
}

static struct demand find_demand(struct arena *arena, const struct gpu_kernel *kernel,
                                 struct gpu_launch *launch)
{
    struct demand demand = {0};
    struct axes axes = kernel_axes(arena, kernel);
    struct statements spread = {0};
    FOR_EACH (statement, kernel->statements) {
        struct measure m = measure(arena, axes, *statement);
        struct operations each = statement_operations(arena, *statement, &(struct exprs){0});
        double steps = kernel->each[ALONG_X] * kernel->each[ALONG_Y];
        for (int d = axes.count; d < m.depth; d++)
            steps *= m.trips[d];
        demand.flops += m.points * each.flops;
        demand.thread_operations +=
            steps * (ceil(each.flops / 2.0) + each.special_calls * SPECIAL_CALL_OPERATIONS);
        struct accesses accesses = statement_accesses(arena, *statement);
        FOR_EACH (access, accesses)
            if (!tensors_hold(kernel->registers, (*access)->tensor))
                add_access(arena, kernel, *statement, *access, m.points, launch, &demand);
        PUSH(arena, spread, statement_within(arena, axes, *statement));
    }
    demand.bytes[LEVEL_L3] = footprint(arena, spread, kernel->registers) +
                             footprint(arena, spread, one_way_tensors(arena, kernel));
    return demand;
}

static struct gpu_launch describe_launch(struct arena *arena, const struct gpu_plan *plan,
                                         const struct gpu_kernel *kernel, const struct gpu *gpu)
{
    struct gpu_launch launch = {.name = kernel->name,
                                .line = kernel->statements.at[0]->place.line,
                                .workgroup = {kernel->threads[0], kernel->threads[1]},
                                .thread_tile = {kernel->each[0], kernel->each[1]},
                                .launches = 1,
                                .workgroups = 1};
    FOR_EACH (loop, kernel->host_loops)
        launch.launches *= measure_axis(**loop);
    FOR_EACH (axis, kernel->outer)
        launch.workgroups *= measure_axis(*axis);
    for (int a = 0; a < THREAD_AXES; a++)
        if (kernel->axis[a].counter)
            launch.workgroups *=
                ceil(measure_axis(kernel->axis[a]) / kernel->threads[a] / kernel->each[a]);
    FOR_EACH (staging, kernel->stagings)
        PUSH(arena, launch.tiles, lds_tile_of(gpu, kernel, staging));
    launch.occupancy = occupancy_of(gpu, predict_usage(arena, plan->region, kernel, launch.tiles));
    if (plan->teams)
        launch.workgroups = plan->teams;
    return launch;
}

/* The seconds that each limit alone would take. */
enum { LIMIT_COMPUTE = LEVEL_COUNT, LIMIT_CHAIN, LIMIT_LAUNCH, LIMIT_COUNT };

static void time_launch(const struct roofline *roofline, const struct gpu_launch *launch,
                        const struct demand *demand, double *seconds)
{
    const struct device *device = roofline->device;
    const struct gpu *gpu = device->gpu;
    double busy = fmin(launch->workgroups / gpu->compute_units, 1);
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        seconds[level] = demand->bytes[level] / figure_rate(device->gb_per_s[level]) * 1e-9;
    seconds[LEVEL_L1] /= busy;
    seconds[LIMIT_COMPUTE] =
        demand->flops / busy * 1e-9 / figure_rate(device->vector_gflops[roofline->work.element]);
    seconds[LIMIT_CHAIN] = demand->thread_operations * gpu->wave_size / SIMD_LANES /
                           figure_rate(device->clock_ghz) * 1e-9;
    seconds[LIMIT_LAUNCH] = gpu->launch_us.value * 1e-6;
}

static int slowest(const double *seconds, int count)
{
    int limit = LEVEL_MEMORY;
    for (int other = 0; other < count; other++)
        if (seconds[other] > seconds[limit])
            limit = other;
    return limit;
}

const struct prediction *gpu_predict(struct arena *arena, const struct gpu_plan *plan,
                                     const struct roofline *roofline, const struct counts *counts,
                                     struct gpu_estimate *estimate)
{
    const struct gpu *gpu = roofline->device->gpu;
    struct prediction *prediction = NEW(arena, struct prediction);
    prediction->flops = counts->flops.value.real;
    double bound_for[LIMIT_COUNT] = {0}, longest = -1;
    int heaviest = 0;
    FOR_EACH (kernel, plan->kernels) {
        struct gpu_launch launch = describe_launch(arena, plan, kernel, gpu);
        int resident = launch.occupancy.resident_workgroups;
        launch.device_fill = resident <= 0
                                 ? NAN
                                 : launch.workgroups * SIMDS_PER_POOL /
                                       ((double)resident * gpu->compute_units * gpu->simds_per_cu);
        struct demand demand = find_demand(arena, kernel, &launch);
        /* What fits in the last level comes from memory for the first launch only. */
        bool stays = demand.bytes[LEVEL_L3] <= gpu->last_level_cache_mib * 0x1p20;
        demand.bytes[LEVEL_MEMORY] = demand.bytes[LEVEL_L3] / (stays ? launch.launches : 1);
        double seconds[LIMIT_COUNT];
        time_launch(roofline, &launch, &demand, seconds);
        int limit = slowest(seconds, LIMIT_LAUNCH);
        double running = launch.launches * seconds[limit];
        bound_for[limit] += running;
        bound_for[LIMIT_LAUNCH] += launch.launches * seconds[LIMIT_LAUNCH];
        prediction->seconds += running;
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            prediction->bytes[level] += launch.launches * demand.bytes[level];
        heaviest = running > longest ? estimate->launches.count : heaviest;
        longest = fmax(longest, running);
        PUSH(arena, estimate->launches, launch);
    }
    estimate->heaviest = &estimate->launches.at[heaviest];
    static const char *const others[] = {"compute", "chain", "launch"};
    int limit = slowest(bound_for, LIMIT_COUNT);
    prediction->limit =
        limit < LEVEL_COUNT ? level_name(roofline->device, limit) : others[limit - LEVEL_COUNT];
    prediction->seconds = fmax(prediction->seconds, roofline->seconds) + bound_for[LIMIT_LAUNCH];
    if (prediction->flops != 0 && !roofline->device->vector_gflops[roofline->work.element].value) {
        prediction->limit = "unknown";
        prediction->seconds = NAN;
    }
    return prediction;
}
