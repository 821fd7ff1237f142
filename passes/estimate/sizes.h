/* The values that estimates and the cost model take for run-time sizes. */
#ifndef TENSOROPT_SIZES_H
#define TENSOROPT_SIZES_H

#include "passes/ir/poly.h"

struct region; /* the plugin includes this, and GCC has a `struct loop` of its own */

struct size {
    const char *name;
    int64_t value;
    enum size_origin origin;
};

/* Where a name comes twice, the later one holds. */
struct sizes LIST(struct size);

const struct size *sizes_find(struct sizes sizes, const char *name); /* or null */
const char *size_origin_name(enum size_origin origin);               /* "assumed" */

int64_t assumed_extent(int dimensions); /* of each loop of a nest that deep */

/* Sets `size` and `size_origin` on each parameter of the region that is not an address: from
   `given` by name, and otherwise from the part that it plays. */
void assume_sizes(struct arena *arena, const struct region *region, struct sizes given);

#endif
