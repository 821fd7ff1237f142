#include "passes/tuning.h"

#include <math.h>
#include <string.h>

#include "archdb/cpu.h"
#include "passes/report/replay.h"

/* An empty key, target or device matches any. */
struct tuned_plan {
    const char *key, *target, *device, *function, *file;
    int line;
    struct measured_sizes LIST(int64_t) sizes; /* in the order of the region's replay */
    struct knobs knobs;
    bool function_seen, used;
    struct sizes named;
    /* Of its region, once that has been seen: at these sizes it may fall into parts. */
    struct places LIST(struct place) statements;
};

struct fitted_weights {
    const char *device;
    double weights[RESOURCE_COUNT];
};

struct tuning {
    struct arena *arena;
    const char *path;
    struct tuned_plans LIST(struct tuned_plan) plans;
    struct fits LIST(struct fitted_weights) fits;
};

static const char *const knob_names[KNOB_COUNT] = {
    [KNOB_TILE_ROWS] = "tile_rows",     [KNOB_TILE_VECTORS] = "tile_vectors",
    [KNOB_DEPTH_BLOCK] = "depth_block", [KNOB_PANEL_KIB] = "panel_kib",
    [KNOB_STRIP_KIB] = "strip_kib",     [KNOB_TIME_STEPS] = "time_steps",
    [KNOB_PIVOT_BLOCK] = "pivot_block",
};

json_t *cost_json(const struct cost *cost)
{
    json_t *spent = json_array();
    for (int r = 0; r < RESOURCE_COUNT; r++)
        json_array_append_new(spent, json_real(isfinite(cost->spent[r]) ? cost->spent[r] : 0));
    return spent;
}

json_t *knobs_json(struct knobs knobs)
{
    json_t *object = json_object();
    for (int k = 0; k < KNOB_COUNT; k++)
        if (knobs.value[k])
            json_object_set_new(object, knob_names[k], json_integer(knobs.value[k]));
    return object;
}

bool knobs_from_json(json_t *object, struct knobs *knobs)
{
    size_t valid = 0;
    for (int k = 0; k < KNOB_COUNT; k++) {
        const json_t *member = json_object_get(object, knob_names[k]);
        json_int_t value = json_integer_value(member);
        bool is_valid = json_is_integer(member) && value >= 0 && value <= KNOB_MAX;
        knobs->value[k] = is_valid ? (int)value : 0;
        valid += is_valid;
    }
    return json_is_object(object) && valid == json_object_size(object);
}

static const char *parse_plan(struct arena *arena, struct tuning *tuning, json_t *object)
{
    struct tuned_plan plan = {.key = json_copy_at(arena, object, "key"),
                              .target = json_copy_at(arena, object, "target"),
                              .device = json_copy_at(arena, object, "device"),
                              .function = json_copy_at(arena, object, "function"),
                              .file = json_copy_at(arena, object, "file"),
                              .line = json_int_at(object, "line")};
    if (!*plan.function)
        return "it names no \"function\"";
    if (!knobs_from_json(json_at(object, "knobs"), &plan.knobs))
        return arena_format(arena, "\"knobs\" must give known knobs integers from 0 to %d",
                            KNOB_MAX);
    size_t index;
    json_t *size;
    json_array_foreach (json_at(object, "sizes"), index, size) {
        if (!json_is_integer(size))
            return "\"sizes\" must be integers";
        PUSH(arena, plan.sizes, json_integer_value(size));
    }
    const char *name;
    json_object_foreach (json_at(object, "assumed"), name, size) {
        if (!json_is_integer(size))
            return "\"assumed\" must give each size an integer";
        PUSH(arena, plan.named,
             ((struct size){arena_format(arena, "%s", name), json_integer_value(size),
                            SIZE_ASSUMED}));
    }
    PUSH(arena, tuning->plans, plan);
    return NULL;
}

static bool parse_weights(struct arena *arena, struct tuning *tuning, const char *device,
                          const json_t *weights)
{
    struct fitted_weights fit = {.device = arena_format(arena, "%s", device)};
    for (int r = 0; r < RESOURCE_COUNT; r++) {
        fit.weights[r] = json_number_value(json_array_get(weights, (size_t)r));
        if (fit.weights[r] <= 0 || fit.weights[r] > 1e6)
            return false;
    }
    PUSH(arena, tuning->fits, fit);
    return true;
}

static const char *parse_document(struct arena *arena, struct tuning *tuning, json_t *document)
{
    const char *error = json_format_error(arena, document, "tuning file", TUNING_FORMAT), *device;
    if (error)
        return error;
    if (!json_is_array(json_at(document, "plans")))
        return "it is not a tensoropt tuning file: it has no \"plans\"";
    size_t index;
    json_t *member;
    json_array_foreach (json_at(document, "plans"), index, member) {
        error = parse_plan(arena, tuning, member);
        if (error)
            return arena_format(arena, "plan %zu: %s", index + 1, error);
    }
    json_object_foreach (json_at(document, "fits"), device, member)
        if (!parse_weights(arena, tuning, device, json_at(member, "weights")))
            return arena_format(arena, "the \"weights\" of '%s' must be %d positive numbers",
                                device, RESOURCE_COUNT);
    return NULL;
}

struct tuning *tuning_parse(struct arena *arena, const char *path, struct file_text file,
                            const char **error)
{
    struct tuning *tuning = NEW(arena, struct tuning);
    tuning->arena = arena;
    tuning->path = arena_format(arena, "%s", path);
    json_error_t syntax;
    json_auto_t *document = json_loadb(file.text, file.bytes, 0, &syntax);
    const char *cause = document ? parse_document(arena, tuning, document)
                                 : arena_format(arena, "line %d: %s", syntax.line, syntax.text);
    *error = cause ? arena_format(arena, "%s: %s", path, cause) : NULL;
    return cause ? NULL : tuning;
}

struct tuning *tuning_read(struct arena *arena, const char *path, const char **error)
{
    struct file_text file;
    *error = file_read(arena, path, TUNING_MAX_BYTES, &file);
    return *error ? NULL : tuning_parse(arena, path, file, error);
}

const char *region_key(struct arena *arena, const struct region *region)
{
    return replay_region(arena, region).key;
}

static bool matches(const char *wanted, const char *found)
{
    return !*wanted || !strcmp(wanted, found);
}

static void use_fitted_weights(const struct tuning *tuning, struct arena *arena,
                               struct plan_request *request)
{
    FOR_EACH (fit, tuning->fits) {
        if (strcmp(fit->device, request->target->cpu->name) != 0)
            continue;
        struct cpu *cpu = CLONE(arena, struct cpu, request->target->cpu);
        memcpy(cpu->weights, fit->weights, sizeof fit->weights);
        struct kernel_target *target = CLONE(arena, struct kernel_target, request->target);
        target->cpu = cpu;
        request->target = target;
    }
}

static void note_region(struct arena *arena, struct tuned_plan *plan, const struct region *region,
                        struct symbols sizes)
{
    if (plan->sizes.count)
        plan->named.count = 0;
    for (int s = 0; plan->sizes.count == sizes.count && s < sizes.count; s++)
        PUSH(arena, plan->named,
             ((struct size){symbol_text(arena, sizes.at[s]), plan->sizes.at[s], SIZE_MEASURED}));
    plan->statements.count = 0;
    FOR_EACH (statement, region->statements)
        PUSH(arena, plan->statements, (*statement)->place);
}

static bool is_part_of(const struct region *region, const struct tuned_plan *plan)
{
    FOR_EACH (statement, region->statements) {
        bool is_found = !(*statement)->depth;
        FOR_EACH (place, plan->statements)
            is_found |= place->line == (*statement)->place.line &&
                        place->column == (*statement)->place.column;
        if (!is_found)
            return false;
    }
    return plan->statements.count;
}

static int64_t lines_apart(const struct tuned_plan *plan, const struct region *region)
{
    return __builtin_llabs((int64_t)plan->line - region->place.line);
}

struct sizes tuning_apply(struct tuning *tuning, struct arena *arena, const struct region *region,
                          struct sizes given, struct plan_request *request)
{
    if (!tuning)
        return given;
    const char *file = basename(region->place.file ? region->place.file : "");
    struct replay replay = {0};
    struct tuned_plan *nearest = NULL, *whole = NULL;
    FOR_EACH (plan, tuning->plans) {
        if (strcmp(plan->function, region->function) != 0 || !matches(basename(plan->file), file))
            continue;
        if (!replay.key)
            replay = replay_region(arena, region);
        plan->function_seen = true;
        whole = is_part_of(region, plan) ? plan : whole;
        if (!matches(plan->key, replay.key) || !matches(plan->target, request->target->name) ||
            !matches(plan->device, request->target->cpu->name))
            continue;
        plan->used = true;
        if (!nearest || lines_apart(plan, region) < lines_apart(nearest, region))
            nearest = plan;
    }
    /* A tuned function keeps the weights under which its plans were measured. */
    if (!replay.key)
        use_fitted_weights(tuning, arena, request);
    if (nearest)
        note_region(tuning->arena, nearest, region, replay.sizes);
    const struct tuned_plan *plan = nearest ?: whole;
    if (!plan)
        return given;
    request->knobs = plan->knobs;
    struct sizes sizes = {plan->named.at, plan->named.count, plan->named.count};
    FOR_EACH (size, given)
        PUSH(arena, sizes, *size);
    return sizes;
}

struct strings tuning_stale(const struct tuning *tuning, struct arena *arena)
{
    struct strings notes = {0};
    for (int p = 0; tuning && p < tuning->plans.count; p++) {
        const struct tuned_plan *plan = &tuning->plans.at[p];
        if (plan->function_seen && !plan->used)
            PUSH(arena, notes,
                 arena_format(arena,
                              "ignored a stale plan in '%s' for '%s' (%s:%d, %s on %s): the loops, "
                              "flags or device have changed; run 'tensoropt tune' again",
                              tuning->path, plan->function, plan->file, plan->line, plan->target,
                              plan->device));
    }
    return notes;
}
