/* The plan for a region: how its statements are fused, tiled and stored. */
#ifndef TENSOROPT_PLAN_H
#define TENSOROPT_PLAN_H

#include "passes/ir/region.h"
#include "passes/ir/target.h"

/* Choices that tuning may make in the cost model's place.  Zero leaves one to the model.  Any
   value gives a correct kernel: they only steer the search, among plans that are legal. */
enum knob {
    KNOB_TILE_ROWS,
    KNOB_TILE_VECTORS,
    KNOB_DEPTH_BLOCK, /* steps of a reduction in one cache block */
    KNOB_PANEL_KIB,   /* the packed block */
    KNOB_STRIP_KIB,   /* the data of one strip of fused nests */
    KNOB_TIME_STEPS,  /* in one tile of a stencil */
    KNOB_PIVOT_BLOCK, /* of a factorisation or a solve */
    KNOB_COUNT,
};

struct knobs {
    int value[KNOB_COUNT];
};

/* What a run of the region spends.  Predicted time is a weighted sum of these. */
enum resource {
    RESOURCE_ISSUE,    /* cycles of the busiest execution unit */
    RESOURCE_CHAIN,    /* further cycles spent waiting on a dependent chain */
    RESOURCE_CALLS,    /* of special functions, in calls of expf */
    RESOURCE_L2_BYTES, /* bytes that come from each level */
    RESOURCE_L3_BYTES,
    RESOURCE_DRAM_BYTES,
    RESOURCE_COUNT,
};

struct cost {
    double spent[RESOURCE_COUNT];
};

/* What reports say of a plan.  Costs are at the sizes that the symbols hold. */
struct plan_summary {
    const char *kind;       /* of the heaviest part: "matmul", "convolution", "stencil", ... */
    const char *operations; /* "matmul f32 + bias + relu" */
    const char *shape;      /* "6x16 tile" */
    int fused_loops;        /* source nests that now share a loop; 0 if none do */
    struct strings eliminated, shrunk; /* temporaries */
    struct strings float_changes;      /* "multiply-add contracted", ... */
    struct cost as_written, as_planned;
    double flops_as_planned, l1_bytes_as_written, l1_bytes_as_planned;
    int64_t scratch_bytes; /* at most */
    int64_t plans_considered, plans_pruned;
    const char *runner_up; /* or null */
    double runner_up_cycles;
    struct knobs knobs; /* as chosen; zero where one has no bearing */
    const char *text;   /* the loops after the rewrite, as readable C */
};

struct plan {
    const struct region *region;
    const struct kernel_target *target;
    const struct node *root;    /* passes/plan/node.h; null where the region is best left alone */
    struct refusal refusal;     /* why, then */
    const struct open_box *box; /* passes/plan/boxes.h; null unless the root runs once for each */
    struct polys worthwhile;    /* each >= 0 at the sizes where the kernel beats the original */
    /* For each nest, whether the plan ties it to the next.  Where it does not, the two are better
       off in regions of their own. */
    const bool *tied;
    uint64_t overwritten;    /* the ids of the temporaries whose earlier contents are never read */
    bool is_bound_by_memory; /* so that narrower vectors would do as well */
    struct plan_summary summary;
};

struct plan_request {
    const struct kernel_target *target;
    struct knobs knobs;
    int gcc_vector_bytes; /* of GCC's own loop vectoriser in this function; 0 if it is off */

    bool force;            /* rewrite whatever is legal, at any size: for tests */
    bool prefers_versions; /* to the statements as written, whatever they cost: for tests */
    bool parallel;         /* spread large regions over OpenMP threads */
};

/* Never null, and the summary's `kind` and `as_written` are always filled in. */
const struct plan *plan_region(struct arena *arena, const struct region *region,
                               const struct plan_request *request);

double cost_cycles(const struct cost *cost, const struct cpu *cpu);

#endif
