/* Loops that skip the zeros of an operand, planned for an operand that has none. */
#ifndef TENSOROPT_PLAN_DENSE_H
#define TENSOROPT_PLAN_DENSE_H

#include "passes/ir/region.h"

/* The region with a guard that scans each such operand; or null. */
const struct region *assume_dense(struct arena *arena, const struct region *region);
/* Its statements without the tests that the guard settles. */
struct statements without_zero_tests(struct arena *arena, const struct region *region);

#endif
