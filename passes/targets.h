/* The instruction sets that a function's kernels are built for. */
#ifndef TENSOROPT_TARGETS_H
#define TENSOROPT_TARGETS_H

#include "archdb/archdb.h"
#include "passes/ir/target.h"
#include "passes/optimize.h"

struct targets {
    int count;
    const struct kernel_target *at[MAX_TARGETS]; /* widest first */
    const struct device *host;                   /* the CPU behind the first */
};

/* The function's own instruction set; or, where that lacks AVX, those to pick from at run time. */
struct targets choose_targets(struct arena *arena, struct devices table,
                              const struct processor *processor);

/* The width that GCC's own vectoriser uses. */
int gcc_vector_bytes(const struct processor *processor);

#endif
