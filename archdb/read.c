/* Device files, the built-in one included. */
#include "archdb/archdb.h"
#include "passes/ir/embed.h"
#include "passes/ir/file.h"
#include "passes/options.h"
#include "passes/report/json.h"

#include <math.h>
#include <string.h>
#include <strings.h>

EMBED(builtin_devices, "archdb/devices.json");

struct entry {
    struct device device; /* first, so that a device leads to its entry */
    struct cpu cpu;
    struct gpu gpu;
    int kind;
    const struct entry *given; /* before the figures that follow from others were filled in */
};

enum { ARCHDB_FORMAT = 1 };

enum field_type { FIELD_TEXT, FIELD_FLAG, FIELD_COUNT, FIELD_FIGURE, FIELD_AGPRS, FIELD_WEIGHTS };
enum { CPU = 1, GPU = 2, BOTH = CPU | GPU };

struct field { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order of the table */
    const char *name;
    size_t offset, bytes;
    enum field_type type;
    int allowed, required; /* for which kinds */
    double least, most;
    bool is_power_of_two;
};

#define AT(member) offsetof(struct entry, member), sizeof(((struct entry *)0)->member)
#define TEXT(member)                                                                               \
    {                                                                                              \
#member, AT(device.member), FIELD_TEXT, BOTH, 0, 0, 0, false                               \
    }
#define COUNT(kind, part, member, required, least, most, is_power_of_two)                          \
    {                                                                                              \
#member, AT(part.member), FIELD_COUNT, kind, required, least, most, is_power_of_two        \
    }
#define FIGURE(name, member, allowed, required, least, most)                                       \
    {                                                                                              \
        name, AT(member), FIELD_FIGURE, allowed, required, least, most, false                      \
    }
#define PEAKS(name, element)                                                                       \
    FIGURE(name "_vector_gflops", device.vector_gflops[element], BOTH, 0, 0, 1e9),                 \
        FIGURE(name "_matrix_gflops", device.matrix_gflops[element], BOTH, 0, 0, 1e9)

static const struct field fields[] = {
    TEXT(name),
    TEXT(family),
    TEXT(isa),
    TEXT(die),
    TEXT(source),
    TEXT(notes),
    {"host", AT(device.is_host), FIELD_FLAG, CPU, 0, 0, 0, false},
    FIGURE("clock_ghz", device.clock_ghz, BOTH, CPU, 0.01, 20),
    FIGURE("l1_gb_per_s", device.gb_per_s[LEVEL_L1], CPU, 0, 0.01, 1e7),
    FIGURE("lds_gb_per_s", device.gb_per_s[LEVEL_L1], GPU, 0, 0.01, 1e7),
    FIGURE("l2_gb_per_s", device.gb_per_s[LEVEL_L2], BOTH, CPU, 0.01, 1e7),
    FIGURE("l3_gb_per_s", device.gb_per_s[LEVEL_L3], BOTH, CPU, 0.01, 1e7),
    FIGURE("memory_gb_per_s", device.gb_per_s[LEVEL_MEMORY], BOTH, BOTH, 0.01, 1e7),
    PEAKS("f64", ELEMENT_F64),
    PEAKS("f32", ELEMENT_F32),
    PEAKS("f16", ELEMENT_F16),
    PEAKS("bf16", ELEMENT_BF16),
    PEAKS("fp8", ELEMENT_FP8),
    PEAKS("i64", ELEMENT_I64),
    PEAKS("i32", ELEMENT_I32),
    PEAKS("i16", ELEMENT_I16),
    PEAKS("i8", ELEMENT_I8),
    COUNT(CPU, cpu, vector_registers, CPU, 8, 64, false),
    COUNT(CPU, cpu, vector_register_bits, CPU, 128, 2048, true),
    COUNT(CPU, cpu, datapath_bits, CPU, 64, 2048, true),
    COUNT(CPU, cpu, fma_pipes, CPU, 1, 16, false),
    COUNT(CPU, cpu, add_pipes, 0, 0, 16, false),
    COUNT(CPU, cpu, fma_latency_cycles, CPU, 1, 64, false),
    COUNT(CPU, cpu, vector_loads_per_cycle, CPU, 1, 16, false),
    COUNT(CPU, cpu, vector_stores_per_cycle, CPU, 1, 16, false),
    COUNT(CPU, cpu, scalar_loads_per_cycle, CPU, 1, 16, false),
    COUNT(CPU, cpu, scalar_stores_per_cycle, CPU, 1, 16, false),
    COUNT(CPU, cpu, l1d_kib, CPU, 4, 1024, false),
    COUNT(CPU, cpu, l1d_ways, CPU, 1, 64, false),
    COUNT(CPU, cpu, l2_kib, CPU, 64, 65536, false),
    COUNT(CPU, cpu, l2_ways, 0, 1, 64, false),
    COUNT(CPU, cpu, l3_mib, CPU, 1, 2047, false),
    COUNT(CPU, cpu, cache_line_bytes, CPU, 16, 256, true),
    {"weights", AT(cpu.weights), FIELD_WEIGHTS, CPU, 0, 0, 1e6, false},
    COUNT(GPU, gpu, compute_units, GPU, 1, 65536, false),
    COUNT(GPU, gpu, simds_per_cu, GPU, 1, SIMDS_PER_POOL, true),
    COUNT(GPU, gpu, wave_size, GPU, 32, 64, true),
    COUNT(GPU, gpu, max_waves_per_simd, GPU, 1, 64, false),
    COUNT(GPU, gpu, vgprs_per_simd_lane, GPU, 256, 8192, false),
    COUNT(GPU, gpu, vgpr_granule, GPU, 1, 64, false),
    {"agpr_file", AT(gpu.agpr_file), FIELD_AGPRS, GPU, GPU, 0, 0, false},
    COUNT(GPU, gpu, sgprs_per_simd, 0, 128, 8192, false),
    COUNT(GPU, gpu, barriers_per_pool, GPU, 1, 256, false),
    COUNT(GPU, gpu, lds_bytes_per_pool, GPU, 1024, 1 << 24, false),
    COUNT(GPU, gpu, lds_bytes_per_workgroup, GPU, 1024, 1 << 24, false),
    COUNT(GPU, gpu, lds_granule_bytes, 0, 1, 65536, false),
    COUNT(GPU, gpu, lds_banks, GPU, 16, LDS_MAX_BANKS, true),
    COUNT(GPU, gpu, l2_mib, 0, 1, 65536, false),
    COUNT(GPU, gpu, last_level_cache_mib, 0, 1, 65536, false),
    FIGURE("link_gb_per_s", gpu.link_gb_per_s, GPU, 0, 0, 1e7),
    FIGURE("launch_us", gpu.launch_us, GPU, 0, 0, 1e6),
};

static const char *const agpr_files[] = {[AGPRS_NONE] = "none", "separate", "shared"};

static bool is_in_range(const struct field *field, const json_t *value)
{
    return json_is_number(value) && json_number_value(value) >= field->least &&
           json_number_value(value) <= field->most;
}

static bool is_word(const json_t *value, const char *word)
{
    return json_is_string(value) && !strcasecmp(json_string_value(value), word);
}

/* A plain number is from a datasheet; others are wrapped: {"measured": 3.2}. */
static bool read_figure(const struct field *field, const json_t *value, struct figure *figure)
{
    figure->origin = ORIGIN_DATASHEET;
    for (enum origin origin = ORIGIN_ASSUMED; origin <= ORIGIN_MEASURED; origin++)
        if (json_object_size(value) == 1 && json_object_get(value, origin_name(origin))) {
            figure->origin = origin;
            value = json_object_get(value, origin_name(origin));
            break;
        }
    figure->value = json_number_value(value);
    return is_in_range(field, value);
}

static bool read_count(const struct field *field, const json_t *value, int *count)
{
    if (!is_in_range(field, value))
        return false;
    *count = (int)json_number_value(value);
    return *count == json_number_value(value) &&
           !(field->is_power_of_two && (*count & (*count - 1)));
}

static bool read_weights(const struct field *field, const json_t *value, double *weights, int most)
{
    if (!json_is_array(value) || json_array_size(value) > (size_t)most)
        return false;
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!is_in_range(field, json_array_get(value, i)))
            return false;
        weights[i] = json_number_value(json_array_get(value, i));
    }
    return true;
}

/* Returns what the value should have been, or null. */
static const char *read_field(struct arena *arena, const struct field *field, const json_t *value,
                              struct entry *entry)
{
    void *to = (char *)entry + field->offset;
    const char *noun = NULL;
    switch (field->type) {
    case FIELD_TEXT:
        if (!json_string_length(value))
            return "a string that is not empty";
        *(const char **)to = arena_format(arena, "%s", json_string_value(value));
        return NULL;
    case FIELD_FLAG:
        *(bool *)to = json_is_true(value);
        return json_is_boolean(value) ? NULL : "true or false";
    case FIELD_AGPRS:
        for (enum agpr_file file = AGPRS_NONE; file <= AGPRS_SHARED; file++)
            if (is_word(value, agpr_files[file]))
                *(enum agpr_file *)to = file;
        return *(enum agpr_file *)to ? NULL : "none, separate or shared";
    case FIELD_COUNT:
        if (!read_count(field, value, to))
            noun = field->is_power_of_two ? "a power of two" : "a whole number";
        break;
    case FIELD_FIGURE:
        if (!read_figure(field, value, to))
            noun = "N, {\"measured\": N} or {\"assumed\": N}, with N";
        break;
    case FIELD_WEIGHTS:
        if (!read_weights(field, value, to, COUNT_OF(entry->cpu.weights)))
            noun = "an array of up to 8 numbers";
        break;
    }
    return noun ? arena_format(arena, "%s from %.10g to %.10g", noun, field->least, field->most)
                : NULL;
}

static const char *unknown_field(struct arena *arena, const char *key, int kind)
{
    struct strings names = {0};
    PUSH(arena, names, "kind");
    PUSH(arena, names, "like");
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->allowed & kind)
            PUSH(arena, names, field->name);
    return arena_format(arena, "unknown field '%.80s'; did you mean '%s'?", key,
                        nearest_word(arena, key, names));
}

static const char *read_member(struct arena *arena, const char *key, const json_t *value,
                               struct entry *entry)
{
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->allowed & entry->kind && *key == *field->name && !strcmp(key, field->name)) {
            memset((char *)entry + field->offset, 0, field->bytes);
            const char *expected =
                json_is_null(value) ? NULL : read_field(arena, field, value, entry);
            return expected ? arena_format(arena, "field '%s' must be %s", key, expected) : NULL;
        }
    return !strcmp(key, "kind") || !strcmp(key, "like") ? NULL
                                                        : unknown_field(arena, key, entry->kind);
}

static bool is_set(const struct entry *entry, const struct field *field)
{
    static const struct entry blank;
    const char *at = (const char *)entry + field->offset;
    if (field->type == FIELD_FIGURE)
        return ((const struct figure *)at)->origin;
    return memcmp(at, &blank, field->bytes) != 0;
}

static void derive(struct figure *figure, struct figure clock_ghz, double per_cycle)
{
    if (!figure->origin)
        *figure = (struct figure){clock_ghz.value * per_cycle, clock_ghz.origin};
}

static void complete_cpu(struct device *device, struct cpu *cpu)
{
    int f32_flops_per_cycle = 2 * cpu->fma_pipes * cpu->datapath_bits / 32;
    derive(&device->vector_gflops[ELEMENT_F32], device->clock_ghz, f32_flops_per_cycle);
    derive(&device->vector_gflops[ELEMENT_F64], device->clock_ghz, f32_flops_per_cycle / 2.0);
    derive(&device->gb_per_s[LEVEL_L1], device->clock_ghz,
           cpu->vector_loads_per_cycle * cpu->datapath_bits / 8.0);
    for (int level = 0; level < LEVEL_COUNT; level++)
        cpu->bytes_per_cycle[level] = device->gb_per_s[level].value / device->clock_ghz.value;
    cpu->name = device->name;
    device->cpu = cpu;
}

/* Over the fields that the entry has already. */
static const char *read_entry(struct arena *arena, json_t *object, struct entry *entry)
{
    const json_t *kind = json_object_get(object, "kind");
    if (!entry->kind)
        entry->kind = is_word(kind, "cpu") ? CPU : GPU;
    if ((kind || !entry->device.name) && !is_word(kind, entry->kind == CPU ? "cpu" : "gpu"))
        return "field 'kind' must be \"cpu\" or \"gpu\", as that of any device that it builds on";
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        const char *error = read_member(arena, key, value, entry);
        if (error)
            return error;
    }
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->required & entry->kind && !is_set(entry, field))
            return arena_format(arena, "field '%s' is missing", field->name);
    if (entry->gpu.lds_bytes_per_workgroup > entry->gpu.lds_bytes_per_pool)
        return "field 'lds_bytes_per_workgroup' must not exceed 'lds_bytes_per_pool'";
    entry->given = CLONE(arena, struct entry, entry);
    if (entry->kind == CPU) {
        complete_cpu(&entry->device, &entry->cpu);
    } else {
        derive(&entry->device.gb_per_s[LEVEL_L1], entry->device.clock_ghz,
               (double)entry->gpu.compute_units * entry->gpu.lds_banks * LDS_BANK_BYTES);
        entry->device.gpu = &entry->gpu;
    }
    return NULL;
}

static const struct entry *given_of(const struct device *device)
{
    return ((const struct entry *)device)->given;
}

static const char *add_device(struct arena *arena, struct devices *table, json_t *object,
                              const char *name)
{
    const json_t *like = json_object_get(object, "like");
    const struct device **old = archdb_named(*table, name);
    const struct device **base = like ? archdb_named(*table, json_string_value(like)) : old;
    if (like && !base)
        return "field 'like' must be the name of an earlier device";
    if (!old && table->count == ARCHDB_MAX_DEVICES)
        return arena_format(arena, "the table is limited to %d devices", ARCHDB_MAX_DEVICES);
    struct entry *entry =
        base ? CLONE(arena, struct entry, given_of(*base)) : NEW(arena, struct entry);
    if (like) {
        entry->device.die = NULL;
        entry->device.is_host = false;
    }
    const char *error = read_entry(arena, object, entry);
    if (error)
        return error;
    if (old && given_of(*old)->kind != entry->kind)
        return "field 'kind' must stay as it is";
    const struct device **die = archdb_named(*table, entry->device.die);
    if (entry->device.die && (!die || given_of(*die)->kind != entry->kind))
        return "field 'die' must be the name of an earlier device of its kind";
    if (old)
        *old = &entry->device;
    else
        PUSH(arena, *table, &entry->device);
    return NULL;
}

static const char *add_devices(struct arena *arena, struct devices *table, const json_t *root)
{
    const char *wrong = json_format_error(arena, root, "device file", ARCHDB_FORMAT);
    const json_t *devices = json_object_get(root, "devices");
    if (wrong)
        return wrong;
    if (!json_is_array(devices))
        return "it is not a tensoropt device file: it has no \"devices\"";
    if (json_array_size(devices) > ARCHDB_MAX_DEVICES)
        return arena_format(arena, "the table is limited to %d devices", ARCHDB_MAX_DEVICES);
    for (size_t i = 0; i < json_array_size(devices); i++) {
        json_t *object = json_array_get(devices, i);
        const char *name = json_string_value(json_object_get(object, "name"));
        if (!name)
            return arena_format(arena, "device %zu: field 'name' is missing", i + 1);
        const char *error = add_device(arena, table, object, name);
        if (error)
            return arena_format(arena, "device '%.80s': %s", name, error);
    }
    return NULL;
}

const char *archdb_parse(struct arena *arena, struct devices *table, const char *path,
                         const char *text, size_t bytes)
{
    json_error_t syntax;
    json_t *root = json_loadb(text, bytes, JSON_REJECT_DUPLICATES, &syntax);
    if (!root)
        return arena_format(arena, "%s:%d:%d: %s", path, syntax.line, syntax.column, syntax.text);
    const char *error = add_devices(arena, table, root);
    json_decref(root);
    return error ? arena_format(arena, "%s: %s", path, error) : NULL;
}

const char *archdb_read(struct arena *arena, struct devices *table, const char *path)
{
    struct file_text file;
    const char *error = file_read(arena, path, ARCHDB_MAX_BYTES, &file);
    return error ? error : archdb_parse(arena, table, path, file.text, file.bytes);
}

struct devices archdb_builtin(struct arena *arena)
{
    struct devices table = {0};
    archdb_parse(arena, &table, "the built-in table", builtin_devices, strlen(builtin_devices));
    return table;
}

static json_t *field_json(const struct field *field, const void *at)
{
    const struct figure *figure = at;
    const double *w = at;
    switch (field->type) {
    case FIELD_TEXT: return json_string(*(const char *const *)at);
    case FIELD_FLAG: return json_true();
    case FIELD_COUNT: return json_integer(*(const int *)at);
    case FIELD_AGPRS: return json_string(agpr_files[*(const enum agpr_file *)at]);
    case FIELD_WEIGHTS:
        return json_pack("[ffffffff]", w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]);
    default:
        return figure->origin == ORIGIN_DATASHEET
                   ? json_real(figure->value)
                   : json_pack("{sf}", origin_name(figure->origin), figure->value);
    }
}

json_t *archdb_json(struct devices table)
{
    json_t *devices = json_array();
    FOR_EACH (device, table) {
        const struct entry *entry = given_of(*device);
        json_t *object = json_pack("{ss ss}", "name", entry->device.name, "kind",
                                   entry->kind == CPU ? "cpu" : "gpu");
        for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
            if (field->allowed & entry->kind && is_set(entry, field))
                json_object_set_new(object, field->name,
                                    field_json(field, (const char *)entry + field->offset));
        json_array_append_new(devices, object);
    }
    return json_pack("{si so}", "format", ARCHDB_FORMAT, "devices", devices);
}
