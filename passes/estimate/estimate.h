/* How far a region, or a call with declared costs, can go on each device.
   NAN marks a figure that the device table cannot give. */
#ifndef TENSOROPT_ESTIMATE_H
#define TENSOROPT_ESTIMATE_H

#include "archdb/occupancy.h"
#include "archdb/roofline.h"
#include "passes/estimate/count.h"
#include "passes/estimate/meaning.h"
#include "passes/plan/plan.h"

/* One way of running the work, against each level of memory. */
struct prediction {
    double flops;
    double bytes[LEVEL_COUNT]; /* that each level delivers */
    const char *limit;         /* "compute", "chain", "calls", "launch", or a level's name */
    double seconds;
};

struct lds_tile {
    const char *tensor;
    int rows, row_elements, element_bytes;
    int conflict_ways; /* without the padding; 1 is none */
    int padding;       /* elements added to each row */
};

/* One launch of the region's GPU plan. */
struct gpu_launch {
    const char *name; /* of its kernel */
    int line;
    int workgroup[2], thread_tile[2]; /* columns, rows */
    struct lds_tiles LIST(struct lds_tile) tiles;
    struct occupancy occupancy;
    double launches, workgroups; /* workgroups: in each launch */
    double device_fill;          /* those, over the workgroups that the device holds at once */
    struct strings uncoalesced;  /* accesses, in the user's words */
};

struct gpu_estimate {
    struct gpu_launches LIST(struct gpu_launch) launches;
    const struct gpu_launch *heaviest; /* null if there is no plan */
    const char *no_plan;               /* why, then */
    double transfer_bytes, transfer_seconds;
    /* The least sizes, in the proportions of today's, at which the GPU with its transfers beats
       the CPU.  Empty if there are none. */
    struct sizes pays_from;
};

struct device_estimate {
    struct roofline roofline;                         /* of the counts; it names the device */
    const struct prediction *as_written, *as_planned; /* either may be null */
    const struct gpu_estimate *gpu;                   /* null for a CPU */
    double flops_saved; /* the share that the plan avoids, and the roofline's seconds leave out */
};

struct estimate {
    struct counts counts;
    bool is_all_threads; /* where the region is one OpenMP thread's share */
    struct device_estimates LIST(struct device_estimate) devices;
};

struct estimate_request {
    struct devices devices;
    const struct device *host;     /* the CPU compiled for */
    const struct offload *offload; /* or null */
};

/* `is_rewritten` says whether the plan is used. */
const struct estimate *estimate_region(struct arena *arena, struct explained explained,
                                       const struct plan *plan, bool is_rewritten,
                                       const struct estimate_request *request);
/* Rooflines alone, as for the result of `count_call`. */
const struct estimate *estimate_counts(struct arena *arena, struct counts counts,
                                       const struct estimate_request *request);

/* Writes the kernels behind a GPU's estimate as STEM.hip and STEM.cl.  Returns an error or null.
   A region without a plan writes nothing. */
const char *gpu_write_kernels(struct arena *arena, const struct region *region,
                              const struct device *device, const struct offload *offload,
                              const char *stem);

#endif
