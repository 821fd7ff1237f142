/* The run-time test of a region's assumptions. */
#ifndef TENSOROPT_GUARD_H
#define TENSOROPT_GUARD_H

#include "passes/ir/region.h"
#include "passes/lower/builder.h"

/* Opens a kernel, which returns false unless all that the region assumes holds.  Afterwards
   every invariant polynomial of the region may be evaluated anywhere, and none of its
   polynomials overflows on its domain.

   Each of `worthwhile` must be >= 0 too; they are tested as early as their symbols can be read,
   and saturate.  */
void lower_guard(struct builder *b, const struct region *region, struct polys worthwhile);
/* The start of that, up to the tests of sizes that have to be loaded.  False if it gets to none. */
bool lower_size_test(struct builder *b, const struct region *region, struct polys worthwhile);

#endif
