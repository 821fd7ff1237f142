/* From a function in SSA form to its regions. */
#ifndef TENSOROPT_RAISE_H
#define TENSOROPT_RAISE_H

#include "passes/ir/region.h"

struct ssa_function;

struct refusals LIST(struct refusal);

struct raised {
    struct regions regions;   /* as large as they can be, disjoint, in source order */
    struct refusals refusals; /* one for each loop that is in no region */
};

struct raised raise_function(struct arena *arena, const struct ssa_function *function);
/* The top-level pieces first <= nest < end on their own, with a guard for them alone. */
struct raised raise_part(struct arena *arena, const struct region *region, int first, int end);
/* The region from the checked allocations of these arrays on, if it starts soon after; or null. */
struct region *raise_with_allocations(const struct region *region, struct strings arrays);
/* The regions in the bodies of its outermost loops, which become their context. */
struct raised raise_inside(struct arena *arena, const struct region *region);

#endif
