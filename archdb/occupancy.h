/* How many waves of a kernel a GPU holds, and how its LDS serves them. */
#ifndef TENSOROPT_OCCUPANCY_H
#define TENSOROPT_OCCUPANCY_H

#include "archdb/gpu.h"
#include "passes/ir/arena.h"

struct kernel_usage {
    int vgprs, agprs, sgprs, lds_bytes, workgroup_size;
};

struct occupancy {
    const struct gpu *gpu;
    struct kernel_usage usage;
    int waves_per_simd; /* as compilers print it */
    /* "vgprs", "sgprs", "lds", "workgroup" or, at the maximum, "none" */
    const char *limited_by;
    /* What the hardware admits to one CU (on RDNA, to a pair): whole workgroups, with their LDS
       and SGPRs rounded up.  0 if the kernel cannot launch; -1 if the table cannot tell. */
    int resident_workgroups;
    /* The nearest usage that gives more waves, and how many; 0 waves if there is none. */
    struct kernel_usage next_usage;
    int next_waves_per_simd;
};

/* Why this GPU, unlike others, can run no kernel with that usage; or null. */
const char *usage_error(struct arena *arena, const struct gpu *gpu, struct kernel_usage usage);
struct occupancy occupancy_of(const struct gpu *gpu, struct kernel_usage usage);
/* "5 waves need at most 96 VGPRs"; there must be a next step. */
const char *occupancy_advice(struct arena *arena, const struct occupancy *occupancy);
int waves_per_simd(const struct gpu *gpu, struct kernel_usage usage);
/* Lowers `resource`, a member of `usage`, to the most that leaves room for that many waves.
   Returns it, or -1 if not even zero does. */
int most_for_waves(const struct gpu *gpu, struct kernel_usage *usage, int *resource, int waves);

/* How many lanes wait on one bank when a wave walks down a column of an LDS array; 1 is none. */
int bank_conflict_ways(const struct gpu *gpu, int row_elements, int element_bytes);
/* The fewest elements to add to each row so that none do. */
int bank_padding(const struct gpu *gpu, int row_elements, int element_bytes);

#endif
