/* `tensoropt calibrate`: the rates of one core of this machine.  Each is a ceiling, so it is the
   best of many short trials, spread over the whole run, of every pattern that might reach it. */
#include <cpuid.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "archdb/archdb.h"
#include "cli/cli.h"
#include "passes/ir/file.h"
#include "passes/report/json.h"
#include "passes/report/replace.h"

enum { ROUNDS = 20, TRIALS = 12 }; /* long enough to outlast a busy spell of other cores */
enum { CHAINS = 12, STREAMS = 4, TRIAL_STEPS = 200000, TRIAL_BYTES = 32 << 20 };

#define VECTOR_CLOBBERS                                                                            \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",       \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc"

/* In assembly, so that the compiler's flags play no part.  A body is repeated with \r as each
   register number and \v as "ymm" or "zmm". */
#define FOR_WIDTH(width, registers, body)                                                          \
    ".irp v," width "\n.irp r," registers "\n" body "\n.endr\n.endr\n"
#define AT_EITHER_WIDTH(is_wide, registers, body, step, ...)                                       \
    if (is_wide)                                                                                   \
        __asm__ volatile("vzeroall\n1:" FOR_WIDTH("zmm", registers, body) step "\nvzeroupper"      \
                         : __VA_ARGS__                                                             \
                         : VECTOR_CLOBBERS);                                                       \
    else                                                                                           \
        __asm__ volatile("vzeroall\n1:" FOR_WIDTH("ymm", registers, body) step "\nvzeroupper"      \
                         : __VA_ARGS__                                                             \
                         : VECTOR_CLOBBERS)

#define ARITHMETIC(name, body)                                                                     \
    static void name(bool is_wide, long steps)                                                     \
    {                                                                                              \
        AT_EITHER_WIDTH(is_wide, "0,1,2,3,4,5,6,7,8,9,10,11", body, "dec %0\njnz 1b", "+r"(steps)  \
                        :);                                                                        \
    }
#define ACCUMULATE(instruction) instruction " %%\\v\\()14, %%\\v\\()15, %%\\v\\r"
#define MULTIPLY_ADD(multiply)                                                                     \
    multiply " %%\\v\\()14, %%\\v\\()15, %%\\v\\()13\nvpaddd %%\\v\\()13, %%\\v\\r, %%\\v\\r"

ARITHMETIC(fma_f32, ACCUMULATE("vfmadd231ps"))
ARITHMETIC(fma_f64, ACCUMULATE("vfmadd231pd"))
ARITHMETIC(add_integers, ACCUMULATE("vpaddd"))
ARITHMETIC(dot_i16, MULTIPLY_ADD("vpmaddwd"))
ARITHMETIC(dot_i8, MULTIPLY_ADD("vpmaddubsw"))
ARITHMETIC(vnni_i16, ACCUMULATE("vpdpwssd"))
ARITHMETIC(vnni_i8, ACCUMULATE("vpdpbusd"))

static const struct arithmetic_probe {
    void (*run)(bool is_wide, long steps);
    enum element element;
    float operations_per_byte;
    bool needs_vnni;
} arithmetic_probes[] = {
    {fma_f32, ELEMENT_F32, 0.5, false},        {fma_f64, ELEMENT_F64, 0.25, false},
    {add_integers, ELEMENT_I64, 0.125, false}, {add_integers, ELEMENT_I32, 0.25, false},
    {dot_i16, ELEMENT_I16, 1, false},          {dot_i8, ELEMENT_I8, 2, false},
    {vnni_i16, ELEMENT_I16, 1, true},          {vnni_i8, ELEMENT_I8, 2, true},
};

/* Each walks STREAMS equal parts of the data side by side, four vectors of each at a time. */
#define TRAFFIC(name, body)                                                                        \
    static void name(bool is_wide, char *data, long part)                                          \
    {                                                                                              \
        char *end = data + part, *second = data + 2 * part;                                        \
        long step = is_wide ? 256 : 128;                                                           \
        AT_EITHER_WIDTH(is_wide, "0,1,2,3",                                                        \
                        ".ifc \\v,zmm\n.set .Lat,64*\\r\n.else\n.set .Lat,32*\\r\n.endif\n" body,  \
                        "add %3, %0\nadd %3, %1\ncmp %4, %0\njb 1b", "+r"(data), "+r"(second)      \
                        : "r"(part), "r"(step), "r"(end));                                         \
    }
#define LOAD(stream) "vmovaps .Lat(" stream "), %%\\v\\r\n"
#define UPDATE(stream) LOAD(stream) "vmovaps %%\\v\\r, .Lat(" stream ")\n"

TRAFFIC(read_all, LOAD("%0") LOAD("%0,%2") LOAD("%1") LOAD("%1,%2"))
TRAFFIC(update_half, LOAD("%0") UPDATE("%0,%2") LOAD("%1") UPDATE("%1,%2"))
TRAFFIC(update_all, UPDATE("%0") UPDATE("%0,%2") UPDATE("%1") UPDATE("%1,%2"))

static const struct traffic_probe {
    void (*run)(bool is_wide, char *data, long part);
    int parts_moved; /* as a report counts bytes: a read and a write are one each */
} traffic_probes[] = {{read_all, 4}, {update_half, 6}, {update_all, 8}};

struct machine {
    bool is_wide, has_vnni;
    int cache_kib[LEVEL_MEMORY];
    double clock_ghz, gflops[ELEMENT_COUNT], gb_per_s[LEVEL_COUNT];
};

static void measure_clock(struct machine *machine)
{
    long steps = TRIAL_STEPS, sum = 0;
    double start = seconds_now();
    __asm__ volatile("1:.rept 32\nadd %0, %1\n.endr\ndec %0\njnz 1b"
                     : "+r"(steps), "+r"(sum)
                     :
                     : "cc");
    machine->clock_ghz = fmax(machine->clock_ghz, 32e-9 * TRIAL_STEPS / (seconds_now() - start));
}

static void measure_arithmetic(struct machine *machine, const struct arithmetic_probe *probe)
{
    if (probe->needs_vnni && !machine->has_vnni)
        return;
    double start = seconds_now();
    probe->run(machine->is_wide, TRIAL_STEPS);
    double bytes = (double)TRIAL_STEPS * CHAINS * (machine->is_wide ? 64 : 32);
    double *best = &machine->gflops[probe->element];
    *best = fmax(*best, 1e-9 * bytes * probe->operations_per_byte / (seconds_now() - start));
}

/* Just enough to overflow the level before it: the best case that this level's ceiling covers. */
static long working_set(const struct machine *machine, enum level level)
{
    const int *kib = machine->cache_kib;
    double wanted = level == LEVEL_MEMORY ? fmin(fmax(3.0 * kib[LEVEL_L3], 64 << 10), 1 << 20)
                    : level == LEVEL_L3   ? fmin(1.5 * kib[LEVEL_L2], kib[LEVEL_L3] / 2.0)
                                          : kib[level] / 2.0;
    return (long)wanted << 10;
}

static void measure_traffic(struct machine *machine, const struct traffic_probe *probe,
                            enum level level, char *data)
{
    /* Parts a whole number of pages apart would fight for the same sets. */
    long part = working_set(machine, level) / STREAMS / 256 * 256 - 768;
    long passes = 1 + TRIAL_BYTES / (STREAMS * part);
    double start = seconds_now();
    for (long pass = 0; pass < passes; pass++)
        probe->run(machine->is_wide, data, part);
    double bytes = (double)passes * (double)part * probe->parts_moved;
    machine->gb_per_s[level] =
        fmax(machine->gb_per_s[level], 1e-9 * bytes / (seconds_now() - start));
}

static void show_progress(int done)
{
    static const char bar[ROUNDS + 1] = "####################";
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\rcalibrating [%-*.*s] %3d%%", ROUNDS, done, bar, 100 * done / ROUNDS);
    else
        fputs(!done ? "calibrating [" : done < ROUNDS ? "#" : "#]", stderr);
    fputs(done == ROUNDS ? "\n" : "", stderr);
}

static void measure(struct machine *machine)
{
    size_t bytes = (size_t)working_set(machine, LEVEL_MEMORY);
    char *data = aligned_alloc(4096, bytes);
    if (!data)
        fail("cannot allocate %zu MiB to measure the memory", bytes >> 20);
    show_progress(0);
    memset(data, 1, bytes);
    for (int round = 0; round < ROUNDS; round++) {
        for (int again = 0; again < TRIALS; again++) {
            measure_clock(machine);
            for (int p = 0; p < COUNT_OF(arithmetic_probes); p++)
                measure_arithmetic(machine, &arithmetic_probes[p]);
            for (int level = 0; level < LEVEL_COUNT; level++)
                for (int p = 0; p < COUNT_OF(traffic_probes); p++)
                    measure_traffic(machine, &traffic_probes[p], level, data);
        }
        show_progress(round + 1);
    }
    free(data);
}

/* CPUID gives AMD's L3 for the whole socket; the kernel gives what one core can use. */
static int cache_kib(struct arena *arena, int index, int otherwise)
{
    struct file_text size;
    const char *path =
        arena_format(arena, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
    int kib = file_read(arena, path, 64, &size) ? 0 : (int)strtol(size.text, NULL, 10);
    return kib >= 16 ? kib : otherwise;
}

static const struct device *identify(struct arena *arena, struct machine *machine)
{
    unsigned signature = 0, unused;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    unsigned model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    const char *march = family > 0x17 ? "znver3" : model >= 0x30 ? "znver2" : "znver1";
    machine->is_wide = host_has_avx512();
    machine->has_vnni = machine->is_wide && __builtin_cpu_supports("avx512vnni");
    struct cpu_traits traits = {.march = __builtin_cpu_is("amd") && family >= 0x17 ? march : NULL,
                                .has_avx2 = true,
                                .has_avx512 = machine->is_wide,
                                .has_vp2intersect = __builtin_cpu_supports("avx512vp2intersect"),
                                .l1d_kib = cache_kib(arena, 0, 0)};
    const struct device *like = archdb_cpu_for(archdb_builtin(arena), &traits);
    machine->cache_kib[LEVEL_L1] = cache_kib(arena, 0, like->cpu->l1d_kib);
    machine->cache_kib[LEVEL_L2] = cache_kib(arena, 2, like->cpu->l2_kib);
    machine->cache_kib[LEVEL_L3] = cache_kib(arena, 3, like->cpu->l3_mib << 10);
    return like;
}

static void set_measured(json_t *device, const char *field, double value)
{
    json_object_set_new(device, field, json_pack("{sf}", "measured", round(value * 100) / 100));
}

static json_t *device_json(struct arena *arena, const struct machine *machine,
                           const struct device *like)
{
    static const char *const levels[LEVEL_COUNT] = {"l1", "l2", "l3", "memory"};
    json_t *device = json_pack("{ss ss sb ss ss si si si}", "name", "host", "like", like->name,
                               "host", true, "source", "tensoropt calibrate", "notes",
                               "Figures are for one core, with the others idle.", "l1d_kib",
                               machine->cache_kib[LEVEL_L1], "l2_kib", machine->cache_kib[LEVEL_L2],
                               "l3_mib", (machine->cache_kib[LEVEL_L3] + 1023) >> 10);
    set_measured(device, "clock_ghz", machine->clock_ghz);
    for (int level = 0; level < LEVEL_COUNT; level++)
        set_measured(device, arena_format(arena, "%s_gb_per_s", levels[level]),
                     machine->gb_per_s[level]);
    for (int element = 0; element < ELEMENT_COUNT; element++)
        if (machine->gflops[element] > 0)
            set_measured(device, arena_format(arena, "%s_vector_gflops", element_name(element)),
                         machine->gflops[element]);
    return device;
}

static int run_calibrate(struct arena *arena, int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"json", no_argument, NULL, 'j'}, {0}};
    const char *path = NULL, *name;
    bool as_json = false;
    for (int option; (option = next_option(argc, argv, "o:", options)) != -1;)
        if (option == 'o')
            path = optarg;
        else
            as_json = true;
    if (optind < argc)
        fail("unexpected argument '%s'; name the output with -o", argv[optind]);
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        fail("calibration needs a processor with AVX2 and FMA");
    struct machine machine = {0};
    const struct device *like = identify(arena, &machine);
    measure(&machine);
    json_t *device = device_json(arena, &machine, like), *figure;
    json_auto_t *document = json_pack("{si s[o]}", "format", 1, "devices", device);
    const char *text = arena_format(arena, "%s\n", json_dumped(arena, document, JSON_INDENT(1)));
    if (as_json)
        fputs(text, stdout);
    else
        printf("One core of this machine, which is like %s:\n", like->name);
    json_object_foreach (as_json ? NULL : device, name, figure)
        if (json_is_object(figure))
            printf("  %-20s%8.1f\n", name, json_number_at(figure, "measured"));
    if (path)
        fail_on(file_replace(arena, path, text));
    return 0;
}

const struct command calibrate_command = {
    "calibrate", "measure this machine, for archdb=",
    "Usage: tensoropt calibrate [-o FILE] [--json]\n"
    "\n"
    "Measures one core in a few seconds: its clock, its peak rate for each type, and\n"
    "its bandwidth at each level of memory. Run it while the machine is idle.\n"
    "\n"
    "  -o, --output FILE  write a device file, whose device is called 'host'\n"
    "  --json             print that file in place of the table\n"
    "\n"
    "Example:\n"
    "  tensoropt calibrate -o host.json\n"
    "  gcc -O2 -fplugin=tensoropt.so -fplugin-arg-tensoropt-archdb=host.json -c gemm.c\n",
    run_calibrate};
