#include "archdb/occupancy.h"

#include "passes/ir/scalar.h"

#include <limits.h>

enum { AGPR_ALIGNMENT = 4, SGPR_GRANULE = 16 };

static int least(int a, int b)
{
    return a < b ? a : b;
}

static int divide_up(int a, int b)
{
    return (a + b - 1) / b;
}

static int round_up(int a, int granule)
{
    return divide_up(a, granule) * granule;
}

const char *usage_error(struct arena *arena, const struct gpu *gpu, struct kernel_usage usage)
{
    if (usage.agprs && gpu->agpr_file == AGPRS_NONE)
        return "it has no AGPRs";
    if (usage.lds_bytes > gpu->lds_bytes_per_workgroup)
        return arena_format(arena, "a workgroup gets at most %d bytes of its LDS",
                            gpu->lds_bytes_per_workgroup);
    return NULL;
}

static int waves_by_vgprs(const struct gpu *gpu, struct kernel_usage usage)
{
    int registers = usage.vgprs > usage.agprs ? usage.vgprs : usage.agprs;
    if (gpu->agpr_file == AGPRS_SHARED && usage.agprs)
        registers = round_up(usage.vgprs, AGPR_ALIGNMENT) + usage.agprs;
    return gpu->vgprs_per_simd_lane / round_up(registers ? registers : 1, gpu->vgpr_granule);
}

/* LLVM's steps, which do not follow the hardware's granule. */
static int waves_by_sgprs(const struct gpu *gpu, int sgprs)
{
    if (!gpu->sgprs_per_simd)
        return INT_MAX;
    return sgprs <= 80 ? 10 : sgprs <= 88 ? 9 : sgprs <= 100 ? 8 : 7;
}

/* A workgroup of one wave needs no barrier. */
static int groups_by_slots(const struct gpu *gpu, int waves_per_simd, int group_waves)
{
    int groups = SIMDS_PER_POOL * waves_per_simd / group_waves;
    return group_waves > 1 ? least(groups, gpu->barriers_per_pool) : groups;
}

static int count_waves(const struct gpu *gpu, struct kernel_usage usage, const char **limited_by)
{
    int group_waves = divide_up(usage.workgroup_size, gpu->wave_size);
    int by_slots = groups_by_slots(gpu, gpu->max_waves_per_simd, group_waves);
    int by_lds = gpu->lds_bytes_per_pool / (usage.lds_bytes ? usage.lds_bytes : 1);
    const struct {
        const char *name;
        int waves;
    } limits[] = {
        {"none", gpu->max_waves_per_simd},
        {"vgprs", waves_by_vgprs(gpu, usage)},
        {"lds", divide_up(by_lds * group_waves, SIMDS_PER_POOL)},
        {"sgprs", waves_by_sgprs(gpu, usage.sgprs)},
        {"workgroup", divide_up(by_slots * group_waves, SIMDS_PER_POOL)},
    };
    int tightest = 0;
    for (int i = 1; i < COUNT_OF(limits); i++)
        if (limits[i].waves < limits[tightest].waves)
            tightest = i;
    *limited_by = limits[tightest].name;
    return limits[tightest].waves;
}

int waves_per_simd(const struct gpu *gpu, struct kernel_usage usage)
{
    const char *limited_by;
    return count_waves(gpu, usage, &limited_by);
}

static int resident_workgroups(const struct gpu *gpu, struct kernel_usage usage)
{
    int waves = least(gpu->max_waves_per_simd, waves_by_vgprs(gpu, usage));
    if (gpu->sgprs_per_simd && usage.sgprs)
        waves = least(waves, gpu->sgprs_per_simd / round_up(usage.sgprs, SGPR_GRANULE));
    int groups = groups_by_slots(gpu, waves, divide_up(usage.workgroup_size, gpu->wave_size));
    if (!groups || !usage.lds_bytes)
        return groups;
    if (!gpu->lds_granule_bytes)
        return -1;
    return least(groups,
                 gpu->lds_bytes_per_pool / round_up(usage.lds_bytes, gpu->lds_granule_bytes));
}

int most_for_waves(const struct gpu *gpu, struct kernel_usage *usage, int *resource, int waves)
{
    int low = -1, high = *resource;
    while (low < high) {
        *resource = low + (high - low + 1) / 2;
        if (waves_per_simd(gpu, *usage) >= waves)
            low = *resource;
        else
            high = *resource - 1;
    }
    *resource = low < 0 ? 0 : low;
    return low;
}

/* Starts from nothing, and gives each resource back as far as the extra wave survives. */
static void find_next_step(const struct gpu *gpu, struct occupancy *occupancy)
{
    const struct kernel_usage *now = &occupancy->usage;
    struct kernel_usage next = {.workgroup_size = now->workgroup_size};
    int waves = occupancy->waves_per_simd + 1;
    while (waves_per_simd(gpu, next) < waves && next.workgroup_size > gpu->wave_size)
        next.workgroup_size = round_up(next.workgroup_size - gpu->wave_size, gpu->wave_size);
    if (waves_per_simd(gpu, next) < waves)
        return;
    next.vgprs = now->vgprs;
    most_for_waves(gpu, &next, &next.vgprs, waves);
    next.agprs = now->agprs;
    most_for_waves(gpu, &next, &next.agprs, waves);
    next.sgprs = now->sgprs;
    most_for_waves(gpu, &next, &next.sgprs, waves);
    next.lds_bytes = now->lds_bytes;
    most_for_waves(gpu, &next, &next.lds_bytes, waves);
    occupancy->next_usage = next;
    occupancy->next_waves_per_simd = waves_per_simd(gpu, next);
}

struct occupancy occupancy_of(const struct gpu *gpu, struct kernel_usage usage)
{
    struct occupancy occupancy = {
        .gpu = gpu, .usage = usage, .resident_workgroups = resident_workgroups(gpu, usage)};
    occupancy.waves_per_simd = count_waves(gpu, usage, &occupancy.limited_by);
    find_next_step(gpu, &occupancy);
    return occupancy;
}

const char *occupancy_advice(struct arena *arena, const struct occupancy *occupancy)
{
    const struct kernel_usage *now = &occupancy->usage, *next = &occupancy->next_usage;
    const struct {
        const char *name;
        int now, next;
    } resources[] = {{"VGPRs", now->vgprs, next->vgprs},
                     {"AGPRs", now->agprs, next->agprs},
                     {"SGPRs", now->sgprs, next->sgprs},
                     {"bytes of LDS", now->lds_bytes, next->lds_bytes},
                     {"threads in a workgroup", now->workgroup_size, next->workgroup_size}};
    struct strings needs = {0};
    for (int r = 0; r < COUNT_OF(resources); r++)
        if (resources[r].next < resources[r].now)
            PUSH(arena, needs, arena_format(arena, "%d %s", resources[r].next, resources[r].name));
    return arena_format(arena, "%d waves need at most %s", occupancy->next_waves_per_simd,
                        strings_join(arena, needs, " and "));
}

/* The LDS serves as many lanes at once as fill each bank once, and lanes that read one word
   share it.  Lanes a whole number of units apart come round to a bank every units / gcd lanes;
   rows of narrow elements that end inside a word need each lane's bank worked out. */
int bank_conflict_ways(const struct gpu *gpu, int row_elements, int element_bytes)
{
    int unit_bytes = element_bytes > LDS_BANK_BYTES ? element_bytes : LDS_BANK_BYTES;
    int units = gpu->lds_banks * LDS_BANK_BYTES / unit_bytes, lanes = least(units, gpu->wave_size);
    int row_bytes = row_elements * element_bytes;
    if (row_bytes % unit_bytes == 0)
        return divide_up(lanes * (int)greatest_common_divisor(units, row_bytes / unit_bytes),
                         units);
    int hits[LDS_MAX_BANKS] = {0}, ways = 1;
    for (int lane = 0, last_word = -1; lane < lanes; lane++) {
        int word = lane * row_bytes / unit_bytes;
        if (word != last_word && ++hits[word % units] > ways)
            ways++;
        last_word = word;
    }
    return ways;
}

int bank_padding(const struct gpu *gpu, int row_elements, int element_bytes)
{
    int padding = 0;
    while (bank_conflict_ways(gpu, row_elements + padding, element_bytes) > 1)
        padding++;
    return padding;
}
