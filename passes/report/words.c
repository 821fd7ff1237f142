#include "passes/report/words.h"

#include <math.h>
#include <string.h>

enum { MAX_SIZES_IN_NOTE = 8 };

const char *figure_text(struct arena *arena, double figure)
{
    if (!isfinite(figure))
        return "unknown";
    return arena_format(arena, figure >= 9.95 && figure < 1e7 ? "%.0f" : "%.2g", figure);
}

const char *seconds_text(struct arena *arena, double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    if (!isfinite(seconds))
        return "unknown";
    int unit = 0;
    for (; seconds > 0 && seconds < 0.9995 && unit + 1 < COUNT_OF(units); unit++)
        seconds *= 1000;
    return arena_format(arena, "%s %s", figure_text(arena, seconds), units[unit]);
}

const char *list_text(struct arena *arena, const json_t *texts, const char *quote)
{
    struct strings parts = {0};
    size_t index;
    json_t *text;
    json_array_foreach (texts, index, text)
        if (json_is_string(text))
            PUSH(arena, parts,
                 arena_format(arena, "%s%s%s", quote, json_string_value(text), quote));
    return strings_join(arena, parts, ", ");
}

static const char *origin_of(const json_t *origins, const char *name)
{
    const char *origin = json_string_value(json_object_get(origins, name));
    return origin ? origin : "";
}

/* The sizes of one origin.  Those with one value share it. */
static const char *sizes_of_origin(struct arena *arena, json_t *sizes, const json_t *origins,
                                   const char *origin)
{
    struct strings groups = {0};
    json_int_t values[MAX_SIZES_IN_NOTE] = {0};
    const char *name, *more = "";
    json_t *size;
    int shown = 0;
    json_object_foreach (sizes, name, size) {
        if (strcmp(origin_of(origins, name), origin) != 0)
            continue;
        if (shown++ == MAX_SIZES_IN_NOTE) {
            more = ", ...";
            break;
        }
        int g = 0;
        while (g < groups.count && values[g] != json_integer_value(size))
            g++;
        if (g == groups.count)
            PUSH(arena, groups, "");
        values[g] = json_integer_value(size);
        groups.at[g] = arena_format(arena, "%s%s=", groups.at[g], name);
    }
    for (int g = 0; g < groups.count; g++)
        groups.at[g] = arena_format(arena, "%s%lld", groups.at[g], values[g]);
    if (!groups.count)
        return NULL;
    return arena_format(arena, *origin ? "%s%s (%s)" : "%s%s%s", strings_join(arena, groups, ", "),
                        more, origin);
}

const char *sizes_text(struct arena *arena, json_t *sizes, const json_t *origins)
{
    static const char *const kinds[] = {"", "measured", "declared", "assumed"};
    struct strings parts = {0};
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        const char *part = sizes_of_origin(arena, sizes, origins, kinds[k]);
        if (part)
            PUSH(arena, parts, part);
    }
    return strings_join(arena, parts, ", ");
}

const char *reason_text(struct arena *arena, const json_t *record)
{
    const char *remedy = json_text_at(record, "remedy");
    return arena_format(arena, "%s%s%s", json_text_at(record, "reason"), *remedy ? "; " : "",
                        remedy);
}

const char *operations_text(struct arena *arena, const json_t *record)
{
    int depth = json_int_at(record, "loop.depth");
    if (depth > 1)
        return arena_format(arena, "loop nest %d deep", depth);
    return json_copy_at(arena, record, *json_text_at(record, "operations") ? "operations" : "kind");
}

const char *rewrite_text(struct arena *arena, const json_t *record)
{
    struct strings parts = {0};
    const char *eliminated = list_text(arena, json_at(record, "plan.eliminated"), "'");
    const char *shrunk = list_text(arena, json_at(record, "plan.shrunk"), "'");
    if (*eliminated)
        PUSH(arena, parts, arena_format(arena, "%s eliminated", eliminated));
    if (*shrunk)
        PUSH(arena, parts, arena_format(arena, "%s shrunk to a tile", shrunk));
    const char *targets = list_text(arena, json_at(record, "code.targets"), "");
    const char *shape = json_text_at(record, "plan.shape");
    PUSH(
        arena, parts,
        arena_format(arena, "%s%s%s", *targets ? targets : "rewritten", *shape ? ", " : "", shape));
    return strings_join(arena, parts, "; ");
}

const char *outcome_text(struct arena *arena, const json_t *record)
{
    const char *function = json_text_at(record, "function");
    const char *operations = operations_text(arena, record);
    int fused = json_int_at(record, "plan.fused_loops");
    if (!json_is_true(json_at(record, "rewritten")))
        return arena_format(arena, "%s in '%s' is left as written: %s", operations, function,
                            reason_text(arena, record));
    return arena_format(arena, "%s '%s': %s; %s",
                        fused > 1 ? arena_format(arena, "fused %d loops in", fused) : "rewrote",
                        function, operations, rewrite_text(arena, record));
}

static const char *occupancy_text(struct arena *arena, const json_t *occupancy)
{
    static const char *const limiters[][2] = {
        {"vgprs", "VGPRs"}, {"sgprs", "SGPRs"}, {"lds", "LDS"}, {"workgroup", "workgroup size"}};
    if (!json_is_object(occupancy))
        return "";
    const char *limiter = "";
    for (int l = 0; l < COUNT_OF(limiters); l++)
        if (!strcmp(json_text_at(occupancy, "limited_by"), limiters[l][0]))
            limiter = arena_format(arena, ", limited by %s", limiters[l][1]);
    return arena_format(arena, "; %d of %d waves/SIMD%s", json_int_at(occupancy, "waves_per_simd"),
                        json_int_at(occupancy, "max_waves_per_simd"), limiter);
}

/* A limit that no roofline shows, where it keeps the code far from the ceiling. */
static const char *other_limit_text(struct arena *arena, const json_t *estimate)
{
    static const char *const limits[][2] = {
        {"chain", "a dependent chain"}, {"calls", "its calls"}, {"launch", "launches"}};
    const json_t *planned = json_at(estimate, "as_planned");
    const json_t *now = json_is_object(planned) ? planned : json_at(estimate, "as_written");
    double seconds = json_number_at(now, "seconds");
    for (int l = 0; l < COUNT_OF(limits); l++)
        if (!strcmp(json_text_at(now, "limit"), limits[l][0]) &&
            seconds > 2 * json_number_at(estimate, "seconds"))
            return arena_format(arena, ", but held to %s by %s", seconds_text(arena, seconds),
                                limits[l][1]);
    return "";
}

static const char *bound_text(struct arena *arena, const json_t *estimate)
{
    const char *bound = json_text_at(estimate, "bound"), *level = json_text_at(estimate, "level");
    bool is_cached = !strcmp(bound, "memory") && level[0] == 'l';
    return is_cached ? arena_format(arena, "L%s-bound", level + 1)
                     : arena_format(arena, "%s-bound", bound);
}

static const char *device_text(struct arena *arena, const json_t *estimate, bool is_gpu,
                               bool is_declared)
{
    const char *device = json_text_at(estimate, "device"), *basis = json_text_at(estimate, "basis");
    double seconds = json_number_at(estimate, "seconds");
    const char *occupancy = !is_declared && *json_text_at(estimate, "no_plan")
                                ? "; no plan"
                                : occupancy_text(arena, json_at(estimate, "occupancy"));
    if (isnan(seconds))
        return arena_format(arena, "%s: ceiling unknown%s", device, occupancy);
    return arena_format(arena, "%s (%s%s): %s, at best %s%s%s", device, basis,
                        is_gpu ? " estimate" : " rates", bound_text(arena, estimate),
                        seconds_text(arena, seconds), other_limit_text(arena, estimate), occupancy);
}

static const char *intensity_text(struct arena *arena, const json_t *record)
{
    double flops = json_number_at(record, "flops.value");
    double bytes = json_number_at(record, "bytes.value");
    const char *sizes =
        sizes_text(arena, json_at(record, "sizes"), json_at(record, "size_origins"));
    const char *accuracy = json_text_at(record, "flops.accuracy");
    if (!strcmp(accuracy, "exact"))
        accuracy = json_text_at(record, "bytes.accuracy");
    return arena_format(arena, "%s flop/byte%s%s%s", figure_text(arena, flops / bytes),
                        !strcmp(accuracy, "at most")    ? " (from upper bounds)"
                        : !strcmp(accuracy, "declared") ? " (declared)"
                                                        : "",
                        *sizes ? " at " : "", sizes);
}

struct strings estimate_lines(struct arena *arena, const json_t *record)
{
    struct strings lines = {0}, cpus = {0}, gpus = {0};
    if (isnan(json_number_at(record, "flops.value")) &&
        isnan(json_number_at(record, "bytes.value"))) {
        if (!strcmp(json_text_at(record, "kind"), "declared"))
            PUSH(arena, lines, "its formulas give no count at these sizes");
        return lines;
    }
    PUSH(arena, cpus, intensity_text(arena, record));
    size_t index;
    json_t *estimate;
    json_array_foreach (json_at(record, "estimates"), index, estimate) {
        bool is_gpu = !strcmp(json_text_at(estimate, "kind"), "gpu");
        PUSH(arena, *(is_gpu ? &gpus : &cpus),
             device_text(arena, estimate, is_gpu, !json_at(record, "plan")));
    }
    PUSH(arena, lines, strings_join(arena, cpus, "; "));
    if (gpus.count)
        PUSH(arena, lines, strings_join(arena, gpus, "; "));
    return lines;
}

static void add_detail(struct arena *arena, struct strings *lines, const char *label,
                       const char *text)
{
    if (*text)
        PUSH(arena, *lines, arena_format(arena, "%s: %s", label, text));
}

struct strings detail_lines(struct arena *arena, const json_t *record)
{
    struct strings lines = {0};
    add_detail(arena, &lines, "flops", json_text_at(record, "flops.formula"));
    add_detail(arena, &lines, "bytes", json_text_at(record, "bytes.formula"));
    if (!json_is_true(json_at(record, "rewritten")))
        return lines;
    size_t index;
    json_t *test;
    json_array_foreach (json_at(record, "guard"), index, test)
        add_detail(arena, &lines, "guard", json_string_value(test));
    add_detail(arena, &lines, "floating point",
               list_text(arena, json_at(record, "plan.float_changes"), ""));
    add_detail(arena, &lines, "plan",
               arena_format(arena, "the best of %d considered (%d pruned); %d KiB of scratch",
                            json_int_at(record, "plan.considered"),
                            json_int_at(record, "plan.pruned"),
                            (json_int_at(record, "plan.scratch_bytes") + 1023) / 1024));
    int reused = json_int_at(record, "code.reused_from_line");
    if (reused)
        add_detail(arena, &lines, "plan", arena_format(arena, "reused from line %d", reused));
    add_detail(arena, &lines, "runner-up", json_text_at(record, "plan.runner_up"));
    char *text = arena_format(arena, "%s", json_text_at(record, "loops_after")), *line;
    while ((line = strsep(&text, "\n")))
        add_detail(arena, &lines, "plan", line);
    return lines;
}
