/* What a region's parameters mean to the user.

   A kernel takes `out_h` as it finds it, but whoever gives a size for `h` expects `out_h` to
   follow. And the bounds of an OpenMP loop are one thread's share, while estimates are for all of
   it. */
#ifndef TENSOROPT_MEANING_H
#define TENSOROPT_MEANING_H

#include "passes/estimate/offload.h"
#include "passes/ir/region.h"

struct ssa_function;

struct explained {
    const struct region *region; /* the same loops in the user's terms: for estimates only */
    bool is_all_threads;         /* where the original is one thread's share */
};

/* Gives sizes to the parameters of both regions.  `offload` may be null. */
struct explained explain_region(struct arena *arena, const struct region *region,
                                const struct ssa_function *function, const struct offload *offload,
                                struct sizes given);

/* The value of integer arithmetic on indices, if nothing wraps; null for any other expression. */
const struct poly *expr_as_poly(struct arena *arena, const struct expr *expr);

#endif
