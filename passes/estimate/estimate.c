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
    return roofline_of(device, (struct work){counts->element, UNIT_USUAL, counts->flops.value.real,
                                             counts->bytes.value.real,
                                             level_holding(device, counts), counts->additions});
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
    /* A plan that takes work out of the loops has less to do at best. */
    if (is_rewritten && summary->flops_as_planned > 0 && summary->flops_as_planned < 0.9 * flops) {
        struct work work = estimate.roofline.work;
        work.flops = summary->flops_as_planned;
        estimate.roofline.seconds = roofline_of(device, work).seconds;
        estimate.flops_saved = 1 - work.flops / flops;
    }
    if (is_rewritten)
        estimate.as_planned =
            predict_cpu(arena, device, &summary->as_planned,
                        summary->flops_as_planned ? summary->flops_as_planned : flops,
                        summary->l1_bytes_as_planned);
    return estimate;
}

/* A race between the host and a GPU, at other sizes.  Each keeps its share of its peak. */
struct race {
    const struct counts *counts;
    const struct formula *transfer_bytes;
    const struct device *host;
    double core_seconds; /* the host's best plan, were memory free; NAN without one */
    const struct device_estimate *gpu;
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
    struct counts scaled = counts_unknown();
    scaled.element = race->counts->element;
    scaled.additions = race->counts->additions;
    scaled.flops.value = formula_evaluate(arena, race->counts->flops.formula, sizes);
    scaled.bytes.value = formula_evaluate(arena, race->counts->bytes.formula, sizes);
    const struct roofline *now = &race->gpu->roofline;
    double growth = now->work.flops ? scaled.flops.value.real / now->work.flops
                                    : scaled.bytes.value.real / now->work.bytes;
    double on_host = fmax(race->core_seconds * growth, ceiling(race->host, &scaled).seconds);
    double on_gpu = ceiling(now->device, &scaled).seconds;
    if (race->gpu->as_planned)
        on_gpu *= (race->gpu->as_planned->seconds - race->launch_seconds) / now->seconds;
    double moved = formula_evaluate(arena, race->transfer_bytes, sizes).real;
    return on_gpu + race->launch_seconds + transfer_seconds(now->device->gpu, moved) < on_host;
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
    struct sizes sizes = scale_sizes(arena, race->counts->sizes, winning);
    const struct formula *range = race->counts->holds_when;
    return range && formula_evaluate(arena, range, sizes).real == 0 ? (struct sizes){0} : sizes;
}

/* The race has its host's part filled in. */
static struct device_estimate estimate_gpu(struct arena *arena, const struct device *device,
                                           const struct gpu_plan *plan, struct race race)
{
    const struct gpu *hardware = device->gpu;
    struct gpu_estimate *gpu = NEW(arena, struct gpu_estimate);
    struct device_estimate estimate = {.roofline = ceiling(device, race.counts), .gpu = gpu};
    gpu->no_plan = plan ? plan->refusal : "its costs are declared, so there are no loops to plan";
    if (!gpu->no_plan)
        estimate.as_planned = gpu_predict(arena, plan, &estimate.roofline, race.counts, gpu);
    double launches = 0;
    FOR_EACH (launch, gpu->launches)
        launches += launch->launches;
    race.gpu = &estimate;
    race.launch_seconds = fmax(launches, 1) * hardware->launch_us.value * 1e-6;
    gpu->transfer_bytes =
        race.transfer_bytes ? formula_evaluate(arena, race.transfer_bytes, race.counts->sizes).real
                            : NAN;
    gpu->transfer_seconds = transfer_seconds(hardware, gpu->transfer_bytes);
    if (!plan || !plan->refusal)
        gpu->pays_from = find_break_even(arena, &race);
    return estimate;
}

static double core_seconds(struct arena *arena, const struct plan *plan, const struct device *host)
{
    struct cost cost = plan->root ? plan->summary.as_planned : plan->summary.as_written;
    cost.spent[RESOURCE_L2_BYTES] = cost.spent[RESOURCE_L3_BYTES] =
        cost.spent[RESOURCE_DRAM_BYTES] = 0;
    return predict_cpu(arena, host, &cost, 0, 0)->seconds;
}

/* The region and the plan are both null for declared costs. */
static struct estimate *estimate_all(struct arena *arena, struct counts counts,
                                     const struct region *region, const struct plan *plan,
                                     bool is_rewritten, const struct estimate_request *request)
{
    struct estimate *estimate = NEW(arena, struct estimate);
    estimate->counts = counts;
    const struct offload *offload = request->offload;
    struct race race = {.counts = &counts,
                        .transfer_bytes = offload && offload->map_bytes ? offload->map_bytes
                                                                        : counts.bytes.formula,
                        .host = request->host,
                        .core_seconds = plan ? core_seconds(arena, plan, request->host) : NAN};
    const struct gpu_plan *gpu_plan = NULL;
    FOR_EACH (device, request->devices) {
        if ((*device)->gpu && region && !gpu_plan)
            gpu_plan = plan_for_gpu(arena, region, offload);
        PUSH(arena, estimate->devices,
             !(*device)->gpu ? estimate_cpu(arena, *device, &counts, plan, is_rewritten)
                             : estimate_gpu(arena, *device, gpu_plan, race));
    }
    return estimate;
}

const struct estimate *estimate_region(struct arena *arena, struct explained explained,
                                       const struct plan *plan, bool is_rewritten,
                                       const struct estimate_request *request)
{
    struct estimate *estimate = estimate_all(arena, count_region(arena, explained.region),
                                             explained.region, plan, is_rewritten, request);
    estimate->is_all_threads = explained.is_all_threads;
    return estimate;
}

const struct estimate *estimate_counts(struct arena *arena, struct counts counts,
                                       const struct estimate_request *request)
{
    return estimate_all(arena, counts, NULL, NULL, false, request);
}
