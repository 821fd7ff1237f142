#include "passes/estimate/json.h"

#include "passes/report/json.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static json_t *number(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < 0x1p53 ? json_integer((json_int_t)value)
                                                         : json_real(value);
}

static json_t *formula_json(struct arena *arena, const struct formula *formula)
{
    return json_text(formula ? formula_text(arena, formula) : NULL);
}

static json_t *count_json(struct arena *arena, const struct count *count)
{
    static const char *const accuracies[] = {"unknown", "exact", "at most", "declared"};
    errno = 0;
    json_int_t exact = count->value.digits ? strtoll(count->value.digits, NULL, 10) : 0;
    json_t *value = count->value.digits && !errno ? json_integer(exact) : number(count->value.real);
    return json_pack("{so so ss}", "formula", formula_json(arena, count->formula), "value", value,
                     "accuracy", accuracies[count->accuracy]);
}

static json_t *sizes_json(struct sizes sizes)
{
    json_t *object = json_object();
    FOR_EACH (size, sizes)
        json_object_set_new(object, size->name, json_integer(size->value));
    return object;
}

json_t *roofline_json(const struct roofline *roofline)
{
    const struct device *device = roofline->device;
    const struct work *work = &roofline->work;
    json_t *levels = json_object();
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        json_object_set_new(levels, level_name(device, level),
                            json_pack("{so so ss}", "capacity",
                                      number(level_capacity(device, level)), "gb_per_s",
                                      number(figure_rate(device->gb_per_s[level])), "basis",
                                      origin_name(device->gb_per_s[level].origin)));
    struct figure vector = device->vector_gflops[work->element];
    struct figure matrix = device->matrix_gflops[work->element];
    return json_pack(
        "{ss ss ss ss ss so so ss so so so so so so ss so}", "device", device->name, "kind",
        device->cpu ? "cpu" : "gpu", "basis", origin_name(roofline->origin), "type",
        element_name(work->element), "unit", work->unit == UNIT_MATRIX ? "matrix" : "vector",
        "intensity", number(roofline->intensity), "ridge", number(roofline->ridge), "bound",
        roofline->bound, "attainable_gflops", number(roofline->attainable_gflops), "seconds",
        number(roofline->seconds), "peak_gflops", number(roofline->peak_gflops), "vector_gflops",
        number(vector.origin ? vector.value : NAN), "matrix_gflops",
        number(matrix.origin ? matrix.value : NAN), "gb_per_s", number(roofline->gb_per_s), "level",
        level_name(device, work->level), "levels", levels);
}

static json_t *usage_json(struct kernel_usage usage, int waves)
{
    return json_pack("{si si si si si si}", "waves_per_simd", waves, "vgprs", usage.vgprs, "agprs",
                     usage.agprs, "sgprs", usage.sgprs, "lds_bytes", usage.lds_bytes,
                     "workgroup_size", usage.workgroup_size);
}

/* [the most of a resource, the waves that it gives], as that one alone grows. */
static json_t *steps_json(const struct gpu *gpu, struct kernel_usage *usage, int *resource,
                          int most)
{
    json_t *steps = json_array();
    int original = *resource;
    for (*resource = most; *resource > 0;) {
        int waves = waves_per_simd(gpu, *usage);
        json_array_insert_new(steps, 0, json_pack("[ii]", *resource, waves));
        most_for_waves(gpu, usage, resource, waves + 1);
    }
    *resource = original;
    return steps;
}

json_t *occupancy_json(const struct occupancy *occupancy)
{
    const struct gpu *gpu = occupancy->gpu;
    struct kernel_usage usage = occupancy->usage;
    json_t *object = usage_json(usage, occupancy->waves_per_simd);
    json_object_update_new(
        object, json_pack("{si ss so so}", "max_waves_per_simd", gpu->max_waves_per_simd,
                          "limited_by", occupancy->limited_by, "resident_workgroups",
                          number(occupancy->resident_workgroups < 0
                                     ? NAN
                                     : (double)occupancy->resident_workgroups),
                          "next_step",
                          occupancy->next_waves_per_simd
                              ? usage_json(occupancy->next_usage, occupancy->next_waves_per_simd)
                              : json_null()));
    return object;
}

static json_t *occupancy_with_steps(const struct occupancy *occupancy)
{
    const struct gpu *gpu = occupancy->gpu;
    struct kernel_usage usage = occupancy->usage;
    json_t *object = occupancy_json(occupancy);
    json_object_set_new(object, "by_vgprs", steps_json(gpu, &usage, &usage.vgprs, MAX_VGPRS));
    json_object_set_new(object, "by_lds",
                        steps_json(gpu, &usage, &usage.lds_bytes, gpu->lds_bytes_per_workgroup));
    return object;
}

static json_t *prediction_json(const struct roofline *roofline, const struct prediction *prediction)
{
    if (!prediction)
        return json_null();
    json_t *levels = json_object();
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        struct work work = roofline->work;
        work.flops = prediction->flops;
        work.bytes = prediction->bytes[level];
        work.level = level;
        struct roofline at_level = roofline_of(roofline->device, work);
        json_object_set_new(levels, level_name(roofline->device, level),
                            json_pack("{so so so}", "bytes", number(round(work.bytes)), "intensity",
                                      number(at_level.intensity), "attainable_gflops",
                                      number(at_level.attainable_gflops)));
    }
    return json_pack("{so so so ss so}", "flops", number(round(prediction->flops)), "seconds",
                     number(prediction->seconds), "gflops",
                     number(prediction->flops / prediction->seconds * 1e-9), "limit",
                     prediction->limit, "levels", levels);
}

static json_t *launch_json(const struct gpu_launch *launch)
{
    json_t *tiles = json_array();
    FOR_EACH (tile, launch->tiles)
        json_array_append_new(tiles, json_pack("{so si si si si}", "tensor",
                                               json_text(tile->tensor), "rows", tile->rows,
                                               "columns", tile->row_elements, "conflict_ways",
                                               tile->conflict_ways, "padding", tile->padding));
    return json_pack("{ss si s[ii] s[ii] so so so so so so}", "kernel", launch->name, "line",
                     launch->line, "workgroup", launch->workgroup[0], launch->workgroup[1],
                     "thread_tile", launch->thread_tile[0], launch->thread_tile[1], "launches",
                     number(launch->launches), "workgroups", number(launch->workgroups),
                     "device_fill", number(launch->device_fill), "lds_tiles", tiles, "uncoalesced",
                     json_texts(launch->uncoalesced), "occupancy",
                     occupancy_json(&launch->occupancy));
}

static json_t *gpu_json(const struct gpu_estimate *gpu)
{
    json_t *launches = json_array();
    FOR_EACH (launch, gpu->launches)
        json_array_append_new(launches, launch_json(launch));
    return json_pack("{so so so s{so so} so}", "occupancy",
                     gpu->heaviest ? occupancy_with_steps(&gpu->heaviest->occupancy) : json_null(),
                     "no_plan", json_text(gpu->no_plan), "launches", launches, "transfer", "bytes",
                     number(gpu->transfer_bytes), "seconds", number(gpu->transfer_seconds),
                     "pays_from", gpu->pays_from.count ? sizes_json(gpu->pays_from) : json_null());
}

static json_t *device_json(const struct device_estimate *estimate)
{
    const struct roofline *roofline = &estimate->roofline;
    json_t *object = roofline_json(roofline);
    json_object_set_new(object, "as_written", prediction_json(roofline, estimate->as_written));
    json_object_set_new(object, "as_planned", prediction_json(roofline, estimate->as_planned));
    if (estimate->flops_saved)
        json_object_set_new(object, "flops_saved", number(estimate->flops_saved));
    if (estimate->gpu)
        json_object_update_new(object, gpu_json(estimate->gpu));
    return object;
}

json_t *estimate_json(struct arena *arena, const struct estimate *estimate)
{
    const struct counts *counts = &estimate->counts;
    json_t *origins = json_object(), *devices = json_array();
    FOR_EACH (size, counts->sizes)
        json_object_set_new(origins, size->name, json_string(size_origin_name(size->origin)));
    FOR_EACH (device, estimate->devices)
        json_array_append_new(devices, device_json(device));
    return json_pack(
        "{sb so so ss so so so so so so so so}", "all_threads", estimate->is_all_threads, "sizes",
        sizes_json(counts->sizes), "size_origins", origins, "element",
        element_name(counts->element), "flops", count_json(arena, &counts->flops), "special_calls",
        count_json(arena, &counts->special_calls), "bytes", count_json(arena, &counts->bytes),
        "bytes_in", count_json(arena, &counts->bytes_in), "bytes_out",
        count_json(arena, &counts->bytes_out), "holds_when",
        formula_json(arena, counts->holds_when), "flops_hold_when",
        formula_json(arena, counts->flops_hold_when), "estimates", devices);
}
