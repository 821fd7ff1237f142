/* Tells whether two regions are the same in all but where they stand. */
#ifndef TENSOROPT_IDENTITY_H
#define TENSOROPT_IDENTITY_H

#include "passes/ir/region.h"
#include "passes/ir/target.h"

struct identity {
    const char *bytes;
    size_t count;
};

/* Of the region, as compiled for the targets with the `settings`.  Two can be compared only while
   the arenas of both live. */
struct identity region_identity(struct arena *arena, const struct region *region,
                                const struct kernel_target *const *targets, int target_count,
                                int settings);
bool identity_equal(struct identity a, struct identity b);

#endif
