/* The plan for a region on a GPU.  The planner's own analysis groups the statements and finds their
   parallel axes; here the axes are spread over threads in place of vector lanes.  One thread
   computes each output, so sums keep their order, but for a lone one that may be reordered. */
#ifndef TENSOROPT_ESTIMATE_GPU_H
#define TENSOROPT_ESTIMATE_GPU_H

#include "passes/estimate/estimate.h"
#include "passes/plan/node.h"

enum { STAGED_STEPS = 16 }; /* of a loop, in one LDS tile */
enum thread_axis { ALONG_X, ALONG_Y, THREAD_AXES };

/* An operand that a workgroup copies into the LDS, some steps of a loop at a time. */
struct staging {
    const struct loop *loop;
    const struct access *read;
    enum thread_axis axis;          /* the only one that the read moves with */
    bool has_row_for_each_position; /* tile[position][step], as in memory; else tile[step][position]
                                     */
};

struct stagings LIST(struct staging);

struct host_loops LIST(const struct axis *);

struct gpu_kernel {
    const char *name;
    struct host_loops host_loops;                /* around its launch; neighbours may share them */
    struct axes outer;                           /* one position of each for a workgroup */
    struct axis axis[THREAD_AXES];               /* either may have no counter */
    int threads[THREAD_AXES], each[THREAD_AXES]; /* a thread computes each[X] by each[Y] points */
    struct statements statements;                /* for one point */
    struct tensors registers;
    struct stagings stagings;
};

/* A temporary that passes from one kernel to another. */
struct gpu_buffer {
    const struct tensor *tensor;
    struct symbol *base;
    const struct poly *origin[MAX_RANK], *extent[MAX_RANK], *elements;
};

struct gpu_plan {
    const struct region *region;
    const char *name;    /* of the function that launches the kernels */
    const char *refusal; /* why there is none, or null */
    struct gpu_kernels LIST(struct gpu_kernel) kernels;
    struct gpu_buffers LIST(struct gpu_buffer) buffers;
    struct polys required; /* each is >= 0 wherever the plan is right */
    int teams;             /* the most workgroups in a launch, or 0 */
};

const struct gpu_plan *plan_for_gpu(struct arena *arena, const struct region *region,
                                    const struct offload *offload);

/* The statements that add it up in parts, the first of which clears them; none if it is no sum over
   all its loops, must keep its order, or is short. */
struct statements split_sum(struct arena *arena, const struct statement *statement,
                            bool may_reorder);

/* One point for each thread, and no barriers: threads past the edge just leave. */
bool is_untiled(const struct gpu_kernel *kernel);
/* Whether all the threads of a workgroup take the same steps through the loop. */
bool is_taken_in_step(const struct gpu_kernel *kernel, const struct loop *loop);
bool is_written_by(const struct gpu_kernel *kernel, const struct tensor *tensor);
const struct staging *find_staging(const struct gpu_kernel *kernel,
                                   const struct statement *statement, const struct access *read);
struct lds_tile lds_tile_of(const struct gpu *gpu, const struct gpu_kernel *kernel,
                            const struct staging *staging);
struct axes kernel_axes(struct arena *arena, const struct gpu_kernel *kernel); /* outermost first */

/* Fills in the estimate's launches. */
const struct prediction *gpu_predict(struct arena *arena, const struct gpu_plan *plan,
                                     const struct roofline *roofline, const struct counts *counts,
                                     struct gpu_estimate *estimate);

#endif
