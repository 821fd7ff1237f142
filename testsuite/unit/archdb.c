/* The device table, and its arithmetic against LLVM's answers and a simulation of the banks. */
#include "archdb/occupancy.h"
#include "archdb/roofline.h"

#include "testsuite/unit/support/check.h"

#include <math.h>

static struct arena arena;

/* The rows are what llc 22.1.8 printed for kernels that claim those resources. */
static void check_occupancy(struct devices table)
{
    FILE *oracle = fopen("testsuite/unit/data/occupancy-llvm.csv", "r");
    char row[100];
    CHECK(oracle && fgets(row, sizeof row, oracle));
    int rows = 0, cannot_launch = 0;
    for (; fgets(row, sizeof row, oracle); rows++) {
        const struct gpu *gpu = archdb_find(table, strtok(row, ","))->gpu;
        int cell[6];
        for (int c = 0; c < COUNT_OF(cell); c++)
            cell[c] = (int)strtol(strtok(NULL, ","), NULL, 10);
        struct kernel_usage usage = {cell[0], cell[1], cell[2], cell[3], cell[4]};
        struct occupancy occupancy = occupancy_of(gpu, usage);
        CHECK(!usage_error(&arena, gpu, usage));
        CHECK(occupancy.waves_per_simd == cell[5]);
        CHECK((cell[5] == gpu->max_waves_per_simd) == !strcmp(occupancy.limited_by, "none"));
        CHECK(cell[5] == gpu->max_waves_per_simd ||
              waves_per_simd(gpu, occupancy.next_usage) > cell[5]);
        cannot_launch += !occupancy.resident_workgroups;
    }
    fclose(oracle);
    CHECK(rows == 2284 && cannot_launch == 78);
}

/* The most distinct words that any bank is asked for, among the lanes that are served together. */
static int simulate_banks(const struct gpu *gpu, int row_elements, int element_bytes)
{
    int words_each = (element_bytes + 3) / 4, lanes = gpu->lds_banks / words_each, worst = 0;
    for (int first = 0; first < gpu->wave_size; first += lanes) {
        int asked[LDS_MAX_BANKS] = {0}, last_word[LDS_MAX_BANKS] = {0};
        for (int lane = first; lane < first + lanes && lane < gpu->wave_size; lane++)
            for (int part = 0; part < words_each; part++) {
                int word = lane * row_elements * element_bytes / 4 + part,
                    bank = word % gpu->lds_banks;
                asked[bank] += !asked[bank] || last_word[bank] != word;
                last_word[bank] = word;
                worst = asked[bank] > worst ? asked[bank] : worst;
            }
    }
    return worst;
}

static void check_banks(struct devices table)
{
    FOR_EACH (device, table)
        for (int bytes = 1; (*device)->gpu && bytes <= 8; bytes *= 2)
            for (int row = 1; row <= 300; row++) {
                const struct gpu *gpu = (*device)->gpu;
                int padding = bank_padding(gpu, row, bytes);
                CHECK(bank_conflict_ways(gpu, row, bytes) == simulate_banks(gpu, row, bytes));
                CHECK(simulate_banks(gpu, row + padding, bytes) == 1);
                CHECK(!padding || simulate_banks(gpu, row + padding - 1, bytes) > 1);
            }
    const struct gpu *gpu = archdb_find(table, "mi300x")->gpu;
    CHECK(bank_conflict_ways(gpu, 48, 4) == 16 && bank_padding(gpu, 64, 2) == 2);
}

static double attainable(struct devices table, const char *name, enum element element,
                         double intensity)
{
    struct work work = {element, UNIT_USUAL, 1e9 * intensity, 1e9, LEVEL_MEMORY, 0};
    return roofline_of(archdb_find(table, name), work).attainable_gflops;
}

static void check_rooflines(struct devices table)
{
    CHECK(attainable(table, "MI300X", ELEMENT_F32, 1000) == 163400);
    CHECK(attainable(table, "gfx942", ELEMENT_F64, 1000) == 81700);
    CHECK(attainable(table, "CDNA3", ELEMENT_F16, 1000) == 1307400);
    CHECK(attainable(table, "mi300x", ELEMENT_F32, 2) == 10600);
    CHECK(attainable(table, "mi250x", ELEMENT_F64, 1000) == 23900);
    CHECK(isnan(attainable(table, "RX 7900 XTX", ELEMENT_F64, 1000)));
    CHECK(isnan(attainable(table, "mi50", ELEMENT_F16, 1000)));
}

static const char *cpu_for(struct devices table, struct cpu_traits traits)
{
    return archdb_cpu_for(table, &traits)->name;
}

static void check_cpus(struct devices table)
{
    CHECK_SAYS(cpu_for(table, (struct cpu_traits){.march = "znver2"}), "zen2");
    CHECK_SAYS(cpu_for(table, (struct cpu_traits){"znver3", true, true, false, 32}), "zen4");
    CHECK_SAYS(cpu_for(table, (struct cpu_traits){"znver3", true, true, false, 48}), "zen5");
    CHECK_SAYS(cpu_for(table, (struct cpu_traits){.march = "znver9"}), "zen5");
    CHECK_SAYS(cpu_for(table, (struct cpu_traits){.march = "haswell"}), "generic-avx2");
    CHECK_SAYS(cpu_for(table, (struct cpu_traits){.has_avx512 = true}), "generic-avx512");
}

static const char *add(struct devices *table, const char *device)
{
    const char *text = arena_format(&arena, "{\"format\": 1, \"devices\": [{%s}]}", device);
    return archdb_parse(&arena, table, "my.json", text, strlen(text));
}

static void check_files(struct devices table)
{
    CHECK(!add(&table, "\"name\": \"MI300X\", \"memory_gb_per_s\": {\"measured\": 4000}"));
    CHECK(attainable(table, "gfx942", ELEMENT_F32, 2) == 8000);
    CHECK(!add(&table, "\"name\": \"mine\", \"like\": \"zen4\", \"host\": true, \"clock_ghz\": 5"));
    CHECK(attainable(table, "mine", ELEMENT_F32, 1000) == 160);
    CHECK_SAYS(cpu_for(table, (struct cpu_traits){.march = "znver2"}), "mine");
    CHECK_SAYS(add(&table, "\"name\": \"x\", \"kind\": \"gpu\""),
               "my.json: device 'x': field 'memory_gb_per_s' is missing");
    CHECK_SAYS(add(&table, "\"name\": \"mi100\", \"wave_size\": 48"),
               "device 'mi100': field 'wave_size' must be a power of two from 32 to 64");
    CHECK_SAYS(add(&table, "\"name\": \"zen3\", \"clock_ghz\": -1"), "field 'clock_ghz' must be");
    CHECK_SAYS(add(&table, "\"name\": \"zen3\", \"l2_kb\": 1"), "did you mean 'l2_kib'?");
    CHECK_SAYS(add(&table, "\"name\": \"zen3\", \"like\": \"mi100\""), "field 'kind'");
    CHECK_SAYS(add(&table, "\"name\": "), "my.json:1:");
}

int main(void)
{
    struct devices table = archdb_builtin(&arena);
    CHECK(table.count == 20);
    check_occupancy(table);
    check_banks(table);
    check_rooflines(table);
    check_cpus(table);
    check_files(table);
    arena_free(&arena);
    return 0;
}
