#include "passes/report/describe.h"

#include <math.h>
#include <string.h>

#include "passes/estimate/json.h"
#include "passes/ir/assumptions.h"
#include "passes/report/hash.h"
#include "passes/report/replay.h"
#include "passes/tuning.h"

enum { TRIVIAL_FLOPS = 256, MAX_LISTED_NODES = 5000 };

struct place finding_place(const struct finding *finding)
{
    return finding->region ? finding->region->place : finding->refusal.place;
}

bool finding_is_trivial(const struct finding *finding)
{
    if (finding->kernels.count || !finding->region)
        return !finding->region && !finding->estimate && !finding->refusal.flops;
    if (!finding->estimate)
        return false;
    const struct counts *counts = &finding->estimate->counts;
    if (counts->flops.accuracy == COUNT_UNKNOWN)
        return false;
    double work = counts->flops.value.real + counts->special_calls.value.real;
    /* A transposition or a pooling has no arithmetic; a copy or a fill is not even that. */
    if (work == 0 && region_depth(finding->region) > 1)
        work = counts->bytes_in.value.real / 8;
    return counts->sizes.count ? work == 0 : work < TRIVIAL_FLOPS;
}

static void set(json_t *object, const char *name, json_t *value)
{
    json_object_set_new(object, name, value);
}

static double bytes_saved(const struct plan_summary *summary)
{
    double saved = summary->as_written.spent[RESOURCE_DRAM_BYTES] -
                   summary->as_planned.spent[RESOURCE_DRAM_BYTES];
    return isfinite(saved) ? round(saved) : 0;
}

static json_t *plan_json(const struct plan *plan, bool is_rewritten)
{
    const struct plan_summary *summary = &plan->summary;
    json_t *object = json_object();
    set(object, "target", json_text(plan->target->name));
    set(object, "device", json_text(plan->target->cpu->name));
    set(object, "resources", cost_json(is_rewritten ? &summary->as_planned : &summary->as_written));
    if (!is_rewritten)
        return object;
    set(object, "shape", json_text(summary->shape));
    set(object, "knobs", knobs_json(summary->knobs));
    set(object, "fused_loops", json_integer(summary->fused_loops));
    set(object, "eliminated", json_texts(summary->eliminated));
    set(object, "shrunk", json_texts(summary->shrunk));
    set(object, "float_changes", json_texts(summary->float_changes));
    set(object, "scratch_bytes", json_integer(summary->scratch_bytes));
    set(object, "bytes_saved", json_real(bytes_saved(summary)));
    set(object, "considered", json_integer(summary->plans_considered));
    set(object, "pruned", json_integer(summary->plans_pruned));
    set(object, "runner_up", json_text(summary->runner_up));
    if (summary->runner_up)
        set(object, "runner_up_ratio",
            json_real(summary->runner_up_cycles /
                      cost_cycles(&summary->as_planned, plan->target->cpu)));
    return object;
}

static json_int_t block_operations(struct kernel_block block)
{
    json_int_t count = block.count;
    FOR_EACH (instruction, block)
        count +=
            block_operations((*instruction)->body) + block_operations((*instruction)->otherwise);
    return count;
}

static json_int_t region_operations(const struct region *region)
{
    json_int_t count = 0;
    FOR_EACH (each, region->statements)
        count += 1 + (*each)->value->size + ((*each)->predicate ? (*each)->predicate->size : 0);
    return count;
}

static json_t *code_json(const struct finding *finding)
{
    json_t *targets = json_array();
    json_int_t operations = 0;
    FOR_EACH (kernel, finding->kernels) {
        json_array_append_new(targets, json_text((*kernel)->target->name));
        operations += block_operations((*kernel)->body);
    }
    return json_pack("{so sI sI so*}", "targets", targets, "operations", operations,
                     "source_operations", region_operations(finding->region), "reused_from_line",
                     finding->planned_at.line ? json_integer(finding->planned_at.line) : NULL);
}

/* Where its statements stand: the same for each inlined copy, whatever it was called with. */
static const char *nest_identity(struct arena *arena, const struct region *region)
{
    struct strings places = {0};
    FOR_EACH (each, region->statements) {
        const struct statement *statement = *each;
        struct place place =
            statement->depth ? statement->loop[statement->depth - 1]->place : (struct place){0};
        const char *text = arena_format(arena, "%d:%d", place.line, place.column);
        if (statement->depth && (!places.count || strcmp(text, places.at[places.count - 1]) != 0))
            PUSH(arena, places, text);
    }
    return hash_text(arena, strings_join(arena, places, " "));
}

static const char *kind_of(const struct finding *finding)
{
    if (finding->plan && finding->plan->summary.kind)
        return finding->plan->summary.kind;
    return finding->estimate && !finding->region ? "declared" : "loop";
}

json_t *describe_finding(struct arena *arena, const struct finding *finding)
{
    const struct plan *plan = finding->plan;
    struct place place = finding_place(finding);
    bool is_rewritten = finding->kernels.count > 0;
    struct refusal refusal = finding->refusal.cause || !plan ? finding->refusal : plan->refusal;
    if (!refusal.cause)
        refusal.cause = finding->region ? "no plan was found" : "its costs are declared";
    json_t *record = json_object();
    set(record, "file", json_text(place.file ? place.file : ""));
    set(record, "line", json_integer(place.line));
    set(record, "column", json_integer(place.column));
    set(record, "function", json_text(finding->function));
    set(record, "kind", json_text(kind_of(finding)));
    set(record, "rewritten", json_boolean(is_rewritten));
    set(record, "reason", json_text(is_rewritten ? NULL : refusal.cause));
    set(record, "remedy", json_text(is_rewritten ? NULL : refusal.remedy));
    if (finding_is_trivial(finding))
        set(record, "trivial", json_true());
    if (finding->region)
        set(record, "nest", json_text(nest_identity(arena, finding->region)));
    else if (!finding->estimate)
        set(record, "loop",
            json_pack("{si si sb}", "depth", refusal.depth, "flops", refusal.flops, "sums_products",
                      refusal.sums_products));
    if (finding->remarks.count)
        set(record, "remarks", json_texts(finding->remarks));
    if (plan && plan->summary.operations)
        set(record, "operations", json_text(plan->summary.operations));
    if (finding->estimate)
        json_object_update_new(record, estimate_json(arena, finding->estimate));
    if (plan)
        set(record, "plan", plan_json(plan, is_rewritten));
    if (is_rewritten)
        set(record, "code", code_json(finding));
    return record;
}

void describe_dropped_kernel(json_t *record, const char *target, const char *cause)
{
    json_t *targets = json_at(record, "code.targets");
    for (size_t t = json_array_size(targets); t-- > 0;)
        if (!strcmp(json_string_value(json_array_get(targets, t)), target))
            json_array_remove(targets, t);
    if (json_array_size(targets)) {
        if (!json_at(record, "remarks"))
            set(record, "remarks", json_array());
        json_array_append_new(json_at(record, "remarks"), json_text(cause));
        return;
    }
    set(record, "rewritten", json_false());
    set(record, "reason", json_text(cause));
    static const char *const of_a_rewrite[] = {"code", "plan", "loops_after", "guard"};
    for (int f = 0; f < COUNT_OF(of_a_rewrite); f++)
        json_object_del(record, of_a_rewrite[f]);
    size_t index;
    json_t *estimate;
    json_array_foreach (json_at(record, "estimates"), index, estimate)
        set(estimate, "as_planned", json_null());
}

static void add_tensor(struct arena *arena, struct strings *names, const struct tensor *tensor)
{
    if (tensor->storage == STORAGE_PRIVATE && tensor->rank == tensor->scope_rank)
        return;
    FOR_EACH (name, *names)
        if (!strcmp(*name, tensor->name))
            return;
    PUSH(arena, *names, tensor->name);
}

/* Null for a piece without a loop. */
static json_t *nest_json(struct arena *arena, const struct finding *finding, int nest)
{
    struct strings reads = {0}, writes = {0};
    const struct loop *outer = NULL;
    int last_line = 0;
    FOR_EACH (each, finding->region->statements) {
        const struct statement *statement = *each;
        if (statement->nest != nest || !statement->depth)
            continue;
        outer = outer ? outer : statement->loop[0];
        if (statement->place.file == outer->place.file && statement->place.line > last_line)
            last_line = statement->place.line;
        struct accesses accesses = statement_reads(arena, statement);
        FOR_EACH (read, accesses)
            add_tensor(arena, &reads, (*read)->tensor);
        add_tensor(arena, &writes, statement->write->tensor);
    }
    if (!outer)
        return NULL;
    return json_pack("{so si si so so}", "file", json_text(outer->place.file), "line",
                     outer->place.line, "last_line", last_line, "reads", json_texts(reads),
                     "writes", json_texts(writes));
}

static json_t *replay_json(struct arena *arena, struct replay replay, const char *flags)
{
    struct strings names = {0};
    json_t *values = json_array();
    FOR_EACH (size, replay.sizes) {
        PUSH(arena, names, symbol_text(arena, *size));
        json_array_append_new(values, json_integer((*size)->size));
    }
    return json_pack("{so so so so}", "flags",
                     json_text(arena_format(arena, "%s %s", flags, replay.flags)), "names",
                     json_texts(names), "sizes", values, "code", json_text(replay.code));
}

void describe_region_in_full(struct arena *arena, json_t *record, const struct finding *finding,
                             const char *flags)
{
    const struct region *region = finding->region;
    json_t *nests = json_array();
    for (int nest = 0; nest < region->nest_count; nest++)
        json_array_append_new(nests, nest_json(arena, finding, nest));
    set(record, "nests", nests);
    if (region_operations(region) <= MAX_LISTED_NODES)
        set(record, "loops_before", json_text(statements_text(arena, region->statements)));
    if (finding->kernels.count) {
        set(record, "loops_after", json_text(finding->plan->summary.text));
        set(record, "guard", json_texts(assumptions_text(arena, region->assumptions)));
    }
    struct replay replay = replay_region(arena, region);
    set(record, "key", json_text(replay.key));
    if (replay.code)
        set(record, "replay", replay_json(arena, replay, flags));
}
