/* The pipeline: raise, plan, lower and report. */
#include "passes/optimize.h"

#include "passes/lower/rewrite.h"
#include "passes/raise/raise.h"
#include "passes/targets.h"
#include "passes/tuning.h"
#include "passes/unit.h"

#include <string.h>

struct job {
    struct arena *arena;
    struct unit *unit;
    const struct function_request *request;
    struct options options;
    struct targets targets;
    struct estimate_request estimate;
    struct outcome outcome;
};

/* Regions as they will be reported, each with its plan for the widest target. */
struct division {
    struct plans plans;
    struct refusals refusals;
    bool has_rewrite;
};

static const struct plan *plan_for(struct job *job, const struct region *region, int target)
{
    struct plan_request request = {.target = job->targets.at[target],
                                   .force = job->options.force,
                                   .parallel = job->options.parallel && job->request->has_openmp};
    job->arena->overflowed = false;
    assume_sizes(job->arena, region, job->options.sizes);
    tuning_apply(job->unit->tuning, job->arena, region, &request);
    return plan_region(job->arena, region, &request);
}

static void divide(struct job *job, struct raised raised, struct division *division);

static bool is_all_tied(const struct plan *plan)
{
    for (int nest = 0; plan->tied && nest + 1 < plan->region->nest_count; nest++)
        if (!plan->tied[nest])
            return false;
    return true;
}

/* Where the plan does not tie them or, for want of a plan, at every nest. */
static void divide_nests(struct job *job, const struct plan *plan, struct division *division)
{
    bool at_every_nest = is_all_tied(plan);
    int count = plan->region->nest_count;
    for (int first = 0, end = 1; end <= count; end++)
        if (end == count || at_every_nest || !plan->tied[end - 1]) {
            divide(job, raise_part(job->arena, plan->region, first, end), division);
            first = end;
        }
}

/* The outer loops become context only if something inside them can then be rewritten. */
static bool divide_inside(struct job *job, const struct region *region, struct division *division)
{
    struct division inside = {0};
    divide(job, raise_inside(job->arena, region), &inside);
    if (!inside.has_rewrite)
        return false;
    FOR_EACH (plan, inside.plans)
        PUSH(job->arena, division->plans, *plan);
    division->has_rewrite = true;
    return true;
}

static void divide(struct job *job, struct raised raised, struct division *division)
{
    FOR_EACH (refusal, raised.refusals)
        PUSH(job->arena, division->refusals, *refusal);
    FOR_EACH (region, raised.regions) {
        const struct plan *plan = plan_for(job, *region, 0);
        if ((*region)->nest_count > 1 && !(plan->root && is_all_tied(plan))) {
            divide_nests(job, plan, division);
        } else if (plan->root || !divide_inside(job, *region, division)) {
            PUSH(job->arena, division->plans, plan);
            division->has_rewrite |= plan->root != NULL;
        }
    }
}

static void fail(struct job *job, struct place place, const char *error)
{
    PUSH(job->arena, job->outcome.messages, ((struct message){MESSAGE_ERROR, place, error}));
}

static void record(struct job *job, struct finding *finding)
{
    finding->function = job->request->name;
    finding->silent = job->request->is_in_system_header(finding->refusal.place);
    struct messages messages = report_add(job->unit->report, job->arena, finding);
    FOR_EACH (message, messages)
        PUSH(job->arena, job->outcome.messages, *message);
}

static void rewrite(struct job *job, struct finding *finding)
{
    struct plans plans = {0};
    for (int t = 0; t < job->targets.count; t++) {
        const struct plan *plan = t ? plan_for(job, finding->region, t) : finding->plan;
        if (plan->root)
            PUSH(job->arena, plans, plan);
    }
    job->arena->overflowed = false;
    struct rewrite rewrite = lower_rewrite(job->arena, plans);
    if (job->arena->overflowed) {
        finding->refusal.cause = "its addresses are too complex";
        return;
    }
    PUSH(job->arena, job->outcome.rewrites, rewrite);
    for (int k = 0; k < rewrite.kernel_count; k++)
        PUSH(job->arena, finding->kernels, rewrite.kernel[k]);
}

static void write_gpu_kernels(struct job *job, const struct plan *plan)
{
    const struct device *gpu = archdb_find(job->unit->table, "mi300x");
    for (int d = job->estimate.devices.count - 1; d >= 0; d--)
        if (job->estimate.devices.at[d]->gpu)
            gpu = job->estimate.devices.at[d];
    struct place place = plan->region->place;
    char *name = arena_format(job->arena, "%s-%s-%d", basename(place.file ?: ""),
                              job->request->name, place.line);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
    const char *error =
        gpu_write_kernels(job->arena, plan, gpu, job->estimate.offload,
                          arena_format(job->arena, "%s/%s", job->options.gpu_kernels, name));
    if (error)
        fail(job, place, error);
}

static void finish_region(struct job *job, const struct plan *plan)
{
    const struct function_request *request = job->request;
    const struct options *options = &job->options;
    struct finding finding = {.region = plan->region, .plan = plan};
    finding.refusal.place = plan->region->place;
    if (plan->root && request->left_alone)
        finding.refusal =
            (struct refusal){.place = plan->region->place, .cause = request->left_alone};
    else if (plan->root && options->analyze_only)
        finding.refusal.cause = "'analyze-only' is set";
    else if (plan->root)
        rewrite(job, &finding);
    if (!request->is_in_system_header(plan->region->place)) {
        if (!options->quiet || options->report)
            finding.estimate =
                estimate_region(job->arena, plan, finding.kernels.count, &job->estimate);
        if (options->gpu_kernels)
            write_gpu_kernels(job, plan);
    }
    record(job, &finding);
}

/* Returns an error, or null. */
static const char *prepare(struct job *job)
{
    const struct function_request *request = job->request;
    const struct unit *unit = job->unit;
    job->targets = choose_targets(job->arena, unit->table, &request->processor);
    job->estimate.host = job->targets.host;
    const char *error =
        unit_options_for(unit, job->arena, request->name, request->settings, &job->options);
    if (job->options.archs.count)
        return error
                   ?: unit_find_devices(unit, job->arena, job->options.archs,
                                        &job->estimate.devices);
    PUSH(job->arena, job->estimate.devices, job->targets.host);
    PUSH(job->arena, job->estimate.devices, archdb_find(unit->table, "mi300x"));
    return error;
}

struct outcome optimize_function(struct arena *arena, struct unit *unit,
                                 const struct function_request *request)
{
    struct job job = {.arena = arena, .unit = unit, .request = request};
    const char *error = prepare(&job);
    if (error)
        fail(&job, request->place, error);
    if (error || job.options.off)
        return job.outcome;

    struct division division = {0};
    divide(&job, raise_function(arena, request->function), &division);
    FOR_EACH (plan, division.plans)
        finish_region(&job, *plan);
    FOR_EACH (refusal, division.refusals)
        record(&job, &(struct finding){.refusal = *refusal});
    return job.outcome;
}
