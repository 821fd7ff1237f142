/* The pipeline: raise, plan, lower and report. */
#include "passes/optimize.h"

#include "passes/lower/profile.h"
#include "passes/lower/rewrite.h"
#include "passes/plan/dense.h"
#include "passes/raise/raise.h"
#include "passes/targets.h"
#include "passes/tuning.h"
#include "passes/unit.h"

#include <string.h>

static const char DEFAULT_GPU[] = "mi300x";

enum { COSTLY_PLAN_BYTES = 256 << 10 };

struct job {
    struct arena *arena;
    struct unit *unit;
    const struct function_request *request;
    struct options options; /* of the function */
    struct targets targets;
    struct outcome outcome;
    bool is_one_region; /* and no other loops */
};

/* A region's plan for the widest target. */
struct planned {
    const struct plan *plan;
    struct precedent *precedent; /* or null */
};

/* Regions as they will be reported. */
struct division {
    struct planned_regions LIST(struct planned) regions;
    struct refusals refusals;
    bool has_rewrite;
};

/* A function's settings follow its loops when it is inlined. */
static struct options options_at(const struct job *job, struct place place)
{
    struct options options = job->options;
    struct owners owners = job->request->inlined_at(job->arena, place);
    for (int o = owners.count - 1; o >= 0; o--)
        unit_apply_settings(job->unit, job->arena, owners.at[o], &options);
    return options;
}

static bool holds_exempt_code(const struct job *job, const struct region *region)
{
    bool is_only_analyzed = options_at(job, region->place).analyze_only;
    FOR_EACH (statement, region->statements) {
        struct options options = options_at(job, (*statement)->place);
        if (options.off || options.analyze_only != is_only_analyzed)
            return true;
    }
    return false;
}

static struct plan_request request_plan(struct job *job, const struct region *region, int target)
{
    const struct function_request *function = job->request;
    struct options options = options_at(job, region->place);
    struct plan_request request = {
        .target = job->targets.at[target],
        .gcc_vector_bytes = function->has_vectorizer ? gcc_vector_bytes(&function->processor) : 0,
        .force = options.force,
        .prefers_versions = options.force && options.force_versions,
        .parallel = options.parallel && function->has_openmp};
    job->arena->overflowed = false;
    struct sizes sizes =
        tuning_apply(job->unit->tuning, job->arena, region, options.sizes, &request);
    explain_region(job->arena, region, function->function, function->offload, sizes);
    return request;
}

static const struct plan *plan_for(struct job *job, const struct region *region, int target)
{
    struct plan_request request = request_plan(job, region, target);
    return plan_region(job->arena, region, &request);
}

/* Tuning and profiles tell regions apart by their places. */
static struct planned plan_once(struct job *job, const struct region *region)
{
    if (job->unit->tuning || job->options.profile)
        return (struct planned){plan_for(job, region, 0), NULL};
    struct precedents *precedents = &job->unit->precedents;
    struct plan_request request = request_plan(job, region, 0);
    struct identity identity =
        region_identity(job->arena, region, job->targets.at, job->targets.count,
                        4 * request.gcc_vector_bytes + 2 * request.force + request.parallel);
    struct precedent *known = precedent_find(precedents, identity);
    if (known)
        return (struct planned){precedent_plan(known, job->arena, region), known};
    size_t before = job->arena->allocated;
    const struct plan *plan = plan_region(job->arena, region, &request);
    bool is_costly = plan->root || job->arena->allocated - before > COSTLY_PLAN_BYTES;
    return (struct planned){plan, is_costly ? precedent_add(precedents, job->arena, identity, plan)
                                            : NULL};
}

static void divide(struct job *job, struct raised raised, struct division *division);

static bool is_all_tied(const struct plan *plan)
{
    for (int nest = 0; plan->tied && nest + 1 < plan->region->nest_count; nest++)
        if (!plan->tied[nest])
            return false;
    return true;
}

/* Where they are not tied; without `tied`, at every nest. */
static void divide_nests(struct job *job, const struct region *region, const bool *tied,
                         struct division *division)
{
    for (int first = 0, end = 1; end <= region->nest_count; end++)
        if (end == region->nest_count || !tied || !tied[end - 1]) {
            divide(job, raise_part(job->arena, region, first, end), division);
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
    FOR_EACH (planned, inside.regions)
        PUSH(job->arena, division->regions, *planned);
    division->has_rewrite = true;
    return true;
}

/* Memory that the plan does without need not be allocated, even if the program checks for it. */
static struct planned without_allocations(struct job *job, struct planned planned)
{
    const struct plan *plan = planned.plan;
    struct strings unused = {0};
    FOR_EACH (name, plan->summary.eliminated)
        PUSH(job->arena, unused, *name);
    FOR_EACH (name, plan->summary.shrunk)
        PUSH(job->arena, unused, *name);
    const struct region *owner = raise_with_allocations(plan->region, unused);
    struct planned other =
        owner && !holds_exempt_code(job, owner) ? plan_once(job, owner) : planned;
    bool is_as_good = other.plan->root && is_all_tied(other.plan) &&
                      cost_cycles(&other.plan->summary.as_planned, plan->target->cpu) <=
                          1.05 * cost_cycles(&plan->summary.as_planned, plan->target->cpu);
    return is_as_good ? other : planned;
}

/* Skipping zeros keeps a sum out of registers.  Where there are some, the original is the quicker.
 */
static struct planned plan_dense_or_not(struct job *job, const struct region *region)
{
    const double DENSE_GAIN = 2;
    struct planned general = plan_once(job, region);
    const struct region *dense = assume_dense(job->arena, region);
    struct planned special = dense ? plan_once(job, dense) : general;
    const struct cpu *cpu = general.plan->target->cpu;
    bool is_better =
        !general.plan->root || DENSE_GAIN * cost_cycles(&special.plan->summary.as_planned, cpu) <
                                   cost_cycles(&general.plan->summary.as_planned, cpu);
    return special.plan->root && is_better ? special : general;
}

static void divide_region(struct job *job, const struct region *region, struct division *division)
{
    struct planned planned =
        holds_exempt_code(job, region) ? (struct planned){0} : plan_dense_or_not(job, region);
    const struct plan *plan = planned.plan;
    bool has_root = plan && plan->root, is_tied = !plan || is_all_tied(plan);
    if (region->owns_memory && !has_root) {
        divide(job, raise_part(job->arena, region, 0, region->nest_count), division);
    } else if (region->nest_count > 1 && !(has_root && is_tied)) {
        divide_nests(job, region, is_tied ? NULL : plan->tied, division);
    } else if ((has_root || !divide_inside(job, region, division)) && plan) {
        PUSH(job->arena, division->regions, has_root ? without_allocations(job, planned) : planned);
        division->has_rewrite |= has_root;
    }
}

static void divide(struct job *job, struct raised raised, struct division *division)
{
    FOR_EACH (refusal, raised.refusals)
        PUSH(job->arena, division->refusals, *refusal);
    FOR_EACH (region, raised.regions)
        divide_region(job, *region, division);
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

static struct profile *profile_for(struct job *job, const struct region *region)
{
    if (!job->options.profile || job->request->processor.is_freestanding ||
        job->request->is_in_system_header(region->place))
        return NULL;
    return profile_new(job->arena, region, job->options.profile, job->unit->regions_profiled++);
}

/* Then the wider twin would only cost time to compile. */
static bool does_as_well(const struct plan *narrow, const struct plan *wide)
{
    const double LEAST_GAIN = 1.05;
    const struct cpu *cpu = wide->target->cpu;
    return wide->is_bound_by_memory || cost_cycles(&narrow->summary.as_planned, cpu) <
                                           LEAST_GAIN * cost_cycles(&wide->summary.as_planned, cpu);
}

/* With no kernels if it cannot be done. */
static struct rewrite lower_for_targets(struct job *job, const struct options *options,
                                        const struct plan *widest)
{
    struct rewrite_request request = {.parallel = options->parallel && job->request->has_openmp,
                                      .force = options->force,
                                      .profile = profile_for(job, widest->region)};
    for (int t = 0; t < job->targets.count; t++) {
        const struct plan *plan = t ? plan_for(job, widest->region, t) : widest;
        if (plan->root && t && does_as_well(plan, widest) && !options->force)
            request.plans.count = 0;
        if (plan->root)
            PUSH(job->arena, request.plans, plan);
    }
    if (!request.plans.count)
        return (struct rewrite){0};
    job->arena->overflowed = false;
    struct rewrite rewrite = lower_rewrite(job->arena, &request);
    return job->arena->overflowed ? (struct rewrite){0} : rewrite;
}

static struct rewrite lower_once(struct job *job, const struct options *options,
                                 struct precedent *precedent, struct finding *finding)
{
    const struct region *region = finding->region;
    bool is_first = !precedent || precedent->plan->region == region;
    if (!is_first && precedent->rewrite.kernel_count) {
        struct rewrite rewrite = precedent->rewrite;
        finding->planned_at = rewrite.place;
        rewrite.site = &region->site;
        rewrite.place = region->place;
        return rewrite;
    }
    if (!is_first)
        finding->plan = plan_for(job, region, 0);
    struct rewrite rewrite = lower_for_targets(job, options, finding->plan);
    if (precedent && is_first)
        precedent->rewrite = rewrite;
    return rewrite;
}

static void rewrite(struct job *job, const struct options *options, struct precedent *precedent,
                    struct finding *finding)
{
    struct rewrite rewrite = lower_once(job, options, precedent, finding);
    rewrite.record = job->request->is_in_system_header(finding->region->place)
                         ? -1
                         : report_next_record(job->unit->report);
    FOR_EACH (fill, finding->region->site.fills)
        if (!(fill->tensors & ~finding->plan->overwritten))
            PUSH(job->arena, rewrite.needless_fills, *fill);
    if (rewrite.kernel_count)
        PUSH(job->arena, job->outcome.rewrites, rewrite);
    else
        finding->refusal.cause = "its addresses are too complex";
    for (int k = 0; k < rewrite.kernel_count; k++)
        PUSH(job->arena, finding->kernels, rewrite.kernel[k]);
}

/* A lone loop may be so short that reading the clock would swamp it. */
static void time_original(struct job *job, const struct plan *plan)
{
    bool is_worth_timing = plan->root;
    FOR_EACH (statement, plan->region->statements)
        is_worth_timing |= (*statement)->depth > 1;
    struct rewrite_request request = {.only_times = true};
    if (!is_worth_timing || !(request.profile = profile_for(job, plan->region)))
        return;
    struct plan *portable = CLONE(job->arena, struct plan, plan);
    portable->target = job->targets.at[job->targets.count - 1];
    PUSH(job->arena, request.plans, portable);
    job->arena->overflowed = false;
    struct rewrite rewrite = lower_rewrite(job->arena, &request);
    rewrite.record = -1;
    if (!job->arena->overflowed)
        PUSH(job->arena, job->outcome.rewrites, rewrite);
}

static struct estimate_request estimate_request_for(struct job *job, const struct options *options)
{
    struct estimate_request request = {.host = job->targets.host, .offload = job->request->offload};
    const char *error = unit_find_devices(job->unit, job->arena, options->archs, &request.devices);
    if (error)
        fail(job, job->request->place, error);
    if (!options->archs.count) {
        PUSH(job->arena, request.devices, job->targets.host);
        PUSH(job->arena, request.devices, archdb_find(job->unit->table, DEFAULT_GPU));
    }
    return request;
}

static void write_gpu_kernels(struct job *job, const struct region *region,
                              const struct estimate_request *request)
{
    const struct device *gpu = archdb_find(job->unit->table, DEFAULT_GPU);
    for (int d = request->devices.count - 1; d >= 0; d--)
        if (request->devices.at[d]->gpu)
            gpu = request->devices.at[d];
    struct place place = region->place;
    char *name = arena_format(job->arena, "%s-%s-%d", basename(place.file ?: ""),
                              job->request->name, place.line);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
    const char *stem = arena_format(job->arena, "%s/%s", job->options.gpu_kernels, name);
    const char *error = gpu_write_kernels(job->arena, region, gpu, request->offload, stem);
    if (error)
        fail(job, place, error);
}

/* A region may be only part of what the function's declaration covers. */
static void check_declaration(struct job *job, struct finding *finding)
{
    const struct declared_use *definition = &job->request->definition;
    const char *error = NULL, *remark = NULL;
    const struct declaration *declaration =
        unit_find_costs(job->unit, job->arena, definition, &error);
    if (declaration)
        remark = declaration_contradiction(job->arena, declaration, definition->arguments,
                                           &finding->estimate->counts, job->is_one_region);
    if (remark)
        PUSH(job->arena, finding->remarks, remark);
}

static void estimate(struct job *job, const struct options *options, struct finding *finding)
{
    bool is_shown = !options->quiet || options->report;
    if (!is_shown && !options->gpu_kernels)
        return;
    struct sizes sizes = {options->sizes.at, options->sizes.count, options->sizes.count};
    FOR_EACH (each, finding->region->parameters)
        if ((*each)->size_origin == SIZE_MEASURED && (*each)->name)
            PUSH(job->arena, sizes, ((struct size){(*each)->name, (*each)->size, SIZE_MEASURED}));
    struct estimate_request request = estimate_request_for(job, options);
    struct explained explained =
        explain_region(job->arena, finding->region, job->request->function, request.offload, sizes);
    if (is_shown)
        finding->estimate =
            estimate_region(job->arena, explained, finding->plan, finding->kernels.count, &request);
    if (finding->estimate)
        check_declaration(job, finding);
    if (options->gpu_kernels)
        write_gpu_kernels(job, explained.region, &request);
}

static void finish_region(struct job *job, struct planned planned)
{
    const struct plan *plan = planned.plan;
    const char *left_alone = job->request->left_alone;
    struct place place = plan->region->place;
    struct options options = options_at(job, place);
    struct finding finding = {.region = plan->region, .plan = plan, .refusal.place = place};
    if (plan->root && (left_alone || options.analyze_only))
        finding.refusal.cause = left_alone ?: "'analyze-only' is set";
    else if (plan->root)
        rewrite(job, &options, planned.precedent, &finding);
    if (!finding.kernels.count && !left_alone)
        time_original(job, plan);
    if (!job->request->is_in_system_header(place))
        estimate(job, &options, &finding);
    record(job, &finding);
}

/* Returns whether there is anything to do. */
static bool open_job(struct job *job, struct arena *arena, struct unit *unit,
                     const struct function_request *request)
{
    *job = (struct job){.arena = arena, .unit = unit, .request = request, .options = unit->options};
    job->targets = choose_targets(arena, unit->table, &request->processor);
    const char *error = unit_apply_settings(
        unit, arena, (struct owner){request->name, request->settings}, &job->options);
    if (error)
        fail(job, request->place, error);
    return !error && !job->options.off;
}

struct messages estimate_declared(struct arena *arena, struct unit *unit,
                                  const struct function_request *request,
                                  const struct declared_use *use)
{
    struct job job = {.arena = arena};
    const char *error = NULL;
    const struct declaration *declaration = unit_find_costs(unit, arena, use, &error);
    if (error)
        fail(&job, request->place, error);
    if (!declaration || !open_job(&job, arena, unit, request))
        return job.outcome.messages;
    unit_apply_settings(unit, arena, use->function, &job.options);
    struct estimate_request devices = estimate_request_for(&job, &job.options);
    struct counts counts = count_call(arena, declaration, use->arguments, job.options.sizes);
    struct finding finding = {.estimate = estimate_counts(arena, counts, &devices),
                              .refusal.place = request->place};
    if (!use->is_definition)
        finding.refusal.cause =
            arena_format(arena, "a call of '%s', whose costs are declared", use->function.name);
    record(&job, &finding);
    return job.outcome.messages;
}

struct outcome optimize_function(struct arena *arena, struct unit *unit,
                                 const struct function_request *request)
{
    struct job job;
    if (!open_job(&job, arena, unit, request))
        return job.outcome;

    struct division division = {0};
    divide(&job, raise_function(arena, request->function), &division);
    job.is_one_region = division.regions.count == 1 && !division.refusals.count;
    FOR_EACH (planned, division.regions)
        finish_region(&job, *planned);
    FOR_EACH (refusal, division.refusals)
        if (!options_at(&job, refusal->place).off)
            record(&job, &(struct finding){.refusal = *refusal});
    return job.outcome;
}
