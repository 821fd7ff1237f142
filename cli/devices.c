/* `archs`, `roofline` and `occupancy`: the device table and its arithmetic. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"
#include "passes/estimate/json.h"
#include "passes/options.h"
#include "passes/report/json.h"

/* What the three commands share; their own options take other letters. */
struct query {
    struct arena *arena;
    struct devices table;
    const char *arch;
    bool json;
};

#define SHARED_OPTIONS                                                                             \
    {"archdb", required_argument, NULL, 'D'},                                                      \
    {                                                                                              \
        "json", no_argument, NULL, 'J'                                                             \
    }
#define SHARED_HELP                                                                                \
    "  --archdb FILE    add or override devices\n"                                                 \
    "  --json           print JSON\n"

/* The next option that is the command's own, or -1. */
static int next_own_option(struct query *query, int argc, char **argv, const struct option *options)
{
    for (;;) {
        int option = next_option(argc, argv, "", options);
        const char *error = NULL;
        if (option == -1 && optind < argc)
            fail("unexpected argument '%s'; see 'tensoropt %s --help'", argv[optind], argv[0]);
        if (option == 'D')
            error = archdb_read(query->arena, &query->table, optarg);
        else if (option == 'J')
            query->json = true;
        else if (option == 'A')
            query->arch = optarg;
        else
            return option;
        if (error)
            fail("%s", error);
    }
}

static const struct device *chosen_device(const struct query *query)
{
    if (!query->arch)
        fail("--arch is needed; 'tensoropt archs' lists the devices");
    const struct device *device = archdb_find(query->table, query->arch);
    if (!device)
        fail("unknown device '%s'; did you mean '%s'? 'tensoropt archs' lists them", query->arch,
             nearest_word(query->arena, query->arch, archdb_names(query->arena, query->table)));
    return device;
}

static int print_json(struct arena *arena, json_t *value)
{
    puts(json_dumped(arena, value, JSON_INDENT(2)));
    json_decref(value);
    return 0;
}

static const char *shown(struct arena *arena, double value, const char *unit)
{
    if (isnan(value))
        return "unknown";
    return arena_format(arena, value >= 1000 && value < 1e15 ? "%.0f%s" : "%.4g%s", value, unit);
}

static const char *figure_cell(struct arena *arena, struct figure figure)
{
    if (figure.origin && !figure.value)
        return "none";
    const char *mark = figure.origin == ORIGIN_ASSUMED    ? "~"
                       : figure.origin == ORIGIN_MEASURED ? "*"
                                                          : "";
    return shown(arena, figure_rate(figure), mark);
}

static int run_archs(struct arena *arena, int argc, char **argv)
{
    static const struct option options[] = {SHARED_OPTIONS, {0}};
    struct query query = {arena, archdb_builtin(arena), NULL, false};
    next_own_option(&query, argc, argv, options);
    if (query.json)
        return print_json(arena, archdb_json(query.table));
    const char *row = "%-15s %-7s %-10s %5s %8s %8s %8s %10s %8s\n";
    printf(row, "device", "family", "isa", "CUs", "GHz", "f64", "f32", "f16 matrix", "GB/s");
    FOR_EACH (entry, query.table) {
        const struct device *device = *entry;
        printf(row, device->name, device->family ? device->family : "-",
               device->isa ? device->isa : "-",
               device->gpu ? arena_format(arena, "%d", device->gpu->compute_units) : "-",
               figure_cell(arena, device->clock_ghz),
               figure_cell(arena, device->vector_gflops[ELEMENT_F64]),
               figure_cell(arena, device->vector_gflops[ELEMENT_F32]),
               device->gpu ? figure_cell(arena, device->matrix_gflops[ELEMENT_F16]) : "-",
               figure_cell(arena, device->gb_per_s[LEVEL_MEMORY]));
    }
    puts("\nPeaks are in GFLOP/s, and a CPU's figures are for one core. They are datasheet "
         "ceilings,\n"
         "but for ~ assumed and * measured. --json gives every field, with its source.");
    return 0;
}

const struct command archs_command = {
    "archs", "list the devices that estimates are made for",
    "Usage: tensoropt archs [OPTION]...\n\n"
    "Lists the device table. With --json it is printed as a device file.\n\n" SHARED_HELP,
    run_archs};

static enum level find_level(const struct device *device, const char *name)
{
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        if (!strcasecmp(name, level_name(device, level)))
            return level;
    fail("--level takes %s, %s, %s or %s for %s, not '%s'", level_name(device, LEVEL_L1),
         level_name(device, LEVEL_L2), level_name(device, LEVEL_L3),
         level_name(device, LEVEL_MEMORY), device->name, name);
}

static void print_roofline(struct arena *arena, const struct roofline *roofline)
{
    const struct work *work = &roofline->work;
    printf("device      %s\n", roofline->device->name);
    printf("peak        %s (%s, %s unit)\n", shown(arena, roofline->peak_gflops, " GFLOP/s"),
           element_name(work->element), work->unit == UNIT_MATRIX ? "matrix" : "vector");
    printf("bandwidth   %s (%s)\n", shown(arena, roofline->gb_per_s, " GB/s"),
           level_name(roofline->device, work->level));
    printf("intensity   %s\n", shown(arena, roofline->intensity, " flop/byte"));
    printf("ridge       %s\n", shown(arena, roofline->ridge, " flop/byte"));
    printf("bound       %s\n", roofline->bound);
    printf("attainable  %s\n", shown(arena, roofline->attainable_gflops, " GFLOP/s"));
    printf("at best     %s\n", shown(arena, roofline->seconds * 1e6, " us"));
    printf("basis       %s\n", origin_name(roofline->origin));
}

static int run_roofline(struct arena *arena, int argc, char **argv)
{
    static const struct option options[] = {SHARED_OPTIONS,
                                            {"arch", required_argument, NULL, 'A'},
                                            {"type", required_argument, NULL, 't'},
                                            {"flops", required_argument, NULL, 'f'},
                                            {"bytes", required_argument, NULL, 'b'},
                                            {"unit", required_argument, NULL, 'u'},
                                            {"level", required_argument, NULL, 'l'},
                                            {0}};
    struct query query = {arena, archdb_builtin(arena), NULL, false};
    struct work work = {ELEMENT_F32, UNIT_USUAL, NAN, NAN, LEVEL_MEMORY, 0};
    const char *level = NULL;
    for (int option; (option = next_own_option(&query, argc, argv, options)) != -1;) {
        if (option == 't' && !element_find(optarg, &work.element))
            fail("--type takes one of " ELEMENT_NAMES ", not '%s'", optarg);
        if (option == 'f')
            work.flops = option_number("--flops", optarg, 0, 1e100);
        if (option == 'b')
            work.bytes = option_number("--bytes", optarg, 1, 1e100);
        if (option == 'l')
            level = optarg;
        if (option == 'u' && strcasecmp(optarg, "vector") != 0 && strcasecmp(optarg, "matrix") != 0)
            fail("--unit takes vector or matrix, not '%s'", optarg);
        if (option == 'u')
            work.unit = strcasecmp(optarg, "matrix") ? UNIT_VECTOR : UNIT_MATRIX;
    }
    const struct device *device = chosen_device(&query);
    if (isnan(work.flops) || isnan(work.bytes))
        fail("--flops and --bytes are needed");
    if (level)
        work.level = find_level(device, level);
    struct roofline roofline = roofline_of(device, work);
    if (query.json)
        return print_json(arena, roofline_json(&roofline));
    print_roofline(arena, &roofline);
    return 0;
}

const struct command roofline_command = {
    "roofline", "the ceiling that a device sets on given flops and bytes",
    "Usage: tensoropt roofline --arch DEVICE --flops N --bytes N [OPTION]...\n\n"
    "  --arch DEVICE    a product, family or gfx name\n"
    "  --type TYPE      " ELEMENT_NAMES "; by default f32\n"
    "  --unit UNIT      vector or matrix; by default vector, if the table rates it for the type\n"
    "  --level LEVEL    where the bytes come from: l1, l2, l3, dram; lds, l2, llc, "
    "hbm\n" SHARED_HELP "\nExample:\n"
    "  tensoropt roofline --arch mi300x --type f32 --flops 2e9 --bytes 1.2e7\n",
    run_roofline};

static int option_count(const char *option, int least, int most)
{
    double number = option_number(option, optarg, least, most);
    if (number != floor(number))
        fail("%s takes a whole number, not '%s'", option, optarg);
    return (int)number;
}

static void print_occupancy(struct arena *arena, const struct device *device,
                            const struct occupancy *occupancy)
{
    const struct gpu *gpu = device->gpu;
    printf("device               %s\n", device->name);
    printf("waves per SIMD       %d of %d\n", occupancy->waves_per_simd, gpu->max_waves_per_simd);
    printf("limited by           %s\n", occupancy->limited_by);
    int resident = occupancy->resident_workgroups;
    const char *pool = gpu->simds_per_cu == SIMDS_PER_POOL ? "CU" : "pair of CUs";
    printf("resident workgroups  %s\n", resident < 0 ? "unknown"
                                        : resident
                                            ? arena_format(arena, "%d per %s", resident, pool)
                                            : "0: the kernel cannot launch");
    if (occupancy->next_waves_per_simd)
        printf("next step            %s\n", occupancy_advice(arena, occupancy));
}

static int run_occupancy(struct arena *arena, int argc, char **argv)
{
    static const struct option options[] = {SHARED_OPTIONS,
                                            {"arch", required_argument, NULL, 'A'},
                                            {"vgprs", required_argument, NULL, 'v'},
                                            {"agprs", required_argument, NULL, 'a'},
                                            {"sgprs", required_argument, NULL, 's'},
                                            {"lds", required_argument, NULL, 'l'},
                                            {"workgroup", required_argument, NULL, 'w'},
                                            {0}};
    struct query query = {arena, archdb_builtin(arena), NULL, false};
    struct kernel_usage usage = {.vgprs = -1, .workgroup_size = 256};
    for (int option; (option = next_own_option(&query, argc, argv, options)) != -1;)
        switch (option) {
        case 'v': usage.vgprs = option_count("--vgprs", 0, MAX_VGPRS); break;
        case 'a': usage.agprs = option_count("--agprs", 0, MAX_VGPRS); break;
        case 's': usage.sgprs = option_count("--sgprs", 0, MAX_SGPRS); break;
        case 'l': usage.lds_bytes = option_count("--lds", 0, 1 << 24); break;
        default: usage.workgroup_size = option_count("--workgroup", 1, MAX_WORKGROUP_SIZE);
        }
    const struct device *device = chosen_device(&query);
    if (!device->gpu)
        fail("%s is a CPU; occupancy is for GPUs", device->name);
    if (usage.vgprs < 0)
        fail("--vgprs is needed");
    const char *error = usage_error(arena, device->gpu, usage);
    if (error)
        fail("%s cannot run this kernel: %s", device->name, error);
    struct occupancy occupancy = occupancy_of(device->gpu, usage);
    if (!query.json) {
        print_occupancy(arena, device, &occupancy);
        return 0;
    }
    json_t *object = json_pack("{ss}", "device", device->name);
    json_object_update_new(object, occupancy_json(&occupancy));
    return print_json(arena, object);
}

const struct command occupancy_command = {
    "occupancy", "the waves that a GPU holds of a kernel with given resources",
    "Usage: tensoropt occupancy --arch DEVICE --vgprs N [OPTION]...\n\n"
    "  --arch DEVICE    a product, family or gfx name\n"
    "  --vgprs N, --agprs N, --sgprs N\n"
    "                   registers, as the compiler reports them\n"
    "  --lds BYTES      of one workgroup\n"
    "  --workgroup N    its threads; by default 256\n" SHARED_HELP "\nExample:\n"
    "  tensoropt occupancy --arch gfx942 --vgprs 65 --sgprs 40 --lds 4096 --workgroup 256\n",
    run_occupancy};
