#include "passes/estimate/estimate.h"

#include "passes/estimate/gpu.h"

#include <math.h>

/* A ceiling is for the best case, in which a CPU finds its data in the least cache that could
   hold them. */
static enum level level_holding(const struct device *device, const struct counts *counts)
{
    double bytes = fmax(counts->bytes_in.value.real, counts->bytes_out.value.real);
    if (isnan(bytes))
        bytes = counts->bytes.value.real / 2;
    enum level level = LEVEL_L1;
    while (level < LEVEL_MEMORY && !(device->cpu && bytes <= level_capacity(device, level)))
        level++;
    return level;
}

static struct roofline ceiling(const struct device *device, const struct counts *counts)
{
    return roofline_of(device,
                       (struct work){counts->element, UNIT_USUAL, counts->flops.value.real,
                                     counts->bytes.value.real, level_holding(device, counts)});
}

static const struct prediction *predict_cpu(struct arena *arena, const struct device *device,
                                            const struct cost *cost, double flops, double l1_bytes)
{
    static const char *const limits[RESOURCE_COUNT] = {
        [RESOURCE_ISSUE] = "compute", [RESOURCE_CHAIN] = "chain", [RESOURCE_CALLS] = "calls",
        [RESOURCE_L2_BYTES] = "l2",   [RESOURCE_L3_BYTES] = "l3", [RESOURCE_DRAM_BYTES] = "dram"};
    struct prediction *prediction = NEW(arena, struct prediction);
    *prediction = (struct prediction){
        .flops = flops,
        .bytes = {l1_bytes, cost->spent[RESOURCE_L2_BYTES], cost->spent[RESOURCE_L3_BYTES],
                  cost->spent[RESOURCE_DRAM_BYTES]},
        .limit = limits[RESOURCE_ISSUE],
        .seconds = cost_cycles(cost, device->cpu) / device->clock_ghz.value * 1e-9};
    double most = 0;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        struct cost alone = {0};
        alone.spent[resource] = cost->spent[resource];
        if (limits[resource] && cost_cycles(&alone, device->cpu) > most) {
            most = cost_cycles(&alone, device->cpu);
            prediction->limit = limits[resource];
        }
    }
    return prediction;
}

static struct device_estimate estimate_cpu(struct arena *arena, const struct device *device,
                                           const struct counts *counts, const struct plan *plan,
                                           bool is_rewritten)
{
    struct device_estimate estimate = {.roofline = ceiling(device, counts)};
    if (!plan)
        return estimate;
    const struct plan_summary *summary = &plan->summary;
    double flops = counts->flops.value.real;
    estimate.as_written =
        predict_cpu(arena, device, &summary->as_written, flops, summary->l1_bytes_as_written);
    if (is_rewritten)
        estimate.as_planned =
            predict_cpu(arena, device, &summary->as_planned,
                        summary->flops_as_planned ? summary->flops_as_planned : flops,
                        summary->l1_bytes_as_planned);
    return estimate;
}

/* A race between the host and a GPU, at other sizes.  Each keeps its share of its ceiling. */
struct race {
    const struct counts *counts;
    const struct formula *transfer_bytes;
    const struct device_estimate *runner[2]; /* the host, then the GPU */
    double launch_seconds;
};

static double transfer_seconds(const struct gpu *gpu, double bytes)
{
    struct figure link = gpu->link_gb_per_s;
    return link.origin && !link.value ? 0 : bytes / figure_rate(link) * 1e-9;
}

/* Windows, strides and flags stay as they are. */
static struct sizes scale_sizes(struct arena *arena, struct sizes sizes, double scale)
{
    enum { LARGEST_FIXED = 8 };
    struct sizes scaled = {0};
    FOR_EACH (size, sizes) {
        PUSH(arena, scaled, *size);
        if (size->value > LARGEST_FIXED)
            scaled.at[scaled.count - 1].value =
                (int64_t)fmin(ceil((double)size->value * scale), 0x1p62);
    }
    return scaled;
}

static bool gpu_wins(struct arena *arena, const struct race *race, double scale)
{
    struct sizes sizes = scale_sizes(arena, race->counts->sizes, scale);
    double flops = formula_evaluate(arena, race->counts->flops.formula, sizes).real;
    double bytes = formula_evaluate(arena, race->counts->bytes.formula, sizes).real;
    double seconds[2];
    for (int r = 0; r < 2; r++) {
        const struct device_estimate *runner = race->runner[r];
        const struct prediction *now = runner->as_planned ? runner->as_planned : runner->as_written;
        struct work work = runner->roofline.work;
        work.flops = flops;
        work.bytes = bytes;
        /* Without a peak for the type, the host's time follows its flops. */
        double growth =
            roofline_of(runner->roofline.device, work).seconds / runner->roofline.seconds;
        if (isnan(growth) && now)
            growth = flops / runner->roofline.work.flops;
        seconds[r] =
            growth * (now ? now->seconds - r * race->launch_seconds : runner->roofline.seconds);
    }
    double moved = formula_evaluate(arena, race->transfer_bytes, sizes).real;
    const struct gpu *gpu = race->runner[1]->roofline.device->gpu;
    return bytes > 0 &&
           seconds[1] + race->launch_seconds + transfer_seconds(gpu, moved) < seconds[0];
}

static struct sizes find_break_even(struct arena *arena, const struct race *race)
{
    double losing = 0x1p-30, winning = 0x1p6;
    if (!race->counts->flops.formula || !race->counts->bytes.formula || !race->transfer_bytes ||
        !gpu_wins(arena, race, winning))
        return (struct sizes){0};
    while (winning > 1.01 * losing) {
        double middle = sqrt(winning * losing);
        *(gpu_wins(arena, race, middle) ? &winning : &losing) = middle;
    }
    return scale_sizes(arena, race->counts->sizes, winning);
}

static struct device_estimate estimate_gpu(struct arena *arena, const struct device *device,
                                           const struct counts *counts, const struct gpu_plan *plan,
                                           const struct device_estimate *host,
                                           const struct offload *offload)
{
    struct gpu_estimate *gpu = NEW(arena, struct gpu_estimate);
    struct device_estimate estimate = {.roofline = ceiling(device, counts), .gpu = gpu};
    gpu->no_plan = plan ? plan->refusal : "its costs are declared, so there are no loops to plan";
    if (!gpu->no_plan)
        estimate.as_planned = gpu_predict(arena, plan, &estimate.roofline, counts, gpu);
    double launches = gpu->launches.count ? 0 : 1;
    FOR_EACH (launch, gpu->launches)
        launches += launch->launches;

    struct race race = {counts,
                        offload && offload->map_bytes ? offload->map_bytes : counts->bytes.formula,
                        {host, &estimate},
                        launches * device->gpu->launch_us.value * 1e-6};
    gpu->transfer_bytes = race.transfer_bytes
                              ? formula_evaluate(arena, race.transfer_bytes, counts->sizes).real
                              : NAN;
    gpu->transfer_seconds = transfer_seconds(device->gpu, gpu->transfer_bytes);
    gpu->pays_from = find_break_even(arena, &race);
    return estimate;
}

static const struct estimate *estimate_all(struct arena *arena, struct counts counts,
                                           const struct plan *plan, bool is_rewritten,
                                           const struct estimate_request *request)
{
    struct estimate *estimate = NEW(arena, struct estimate);
    estimate->counts = counts;
    struct device_estimate host = estimate_cpu(arena, request->host, &counts, plan, is_rewritten);
    const struct gpu_plan *gpu_plan = NULL;
    FOR_EACH (device, request->devices) {
        if ((*device)->gpu && plan && !gpu_plan)
            gpu_plan = plan_for_gpu(arena, plan->region, request->offload);
        PUSH(arena, estimate->devices,
             (*device)->cpu
                 ? estimate_cpu(arena, *device, &counts, plan, is_rewritten)
                 : estimate_gpu(arena, *device, &counts, gpu_plan, &host, request->offload));
    }
    return estimate;
}

const struct estimate *estimate_region(struct arena *arena, const struct plan *plan,
                                       bool is_rewritten, const struct estimate_request *request)
{
    return estimate_all(arena, count_region(arena, plan->region), plan, is_rewritten, request);
}

const struct estimate *estimate_counts(struct arena *arena, struct counts counts,
                                       const struct estimate_request *request)
{
    return estimate_all(arena, counts, NULL, false, request);
}
