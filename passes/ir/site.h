/* Where a region stands in its function, in the indices of passes/ir/function.h. */
#ifndef TENSOROPT_SITE_H
#define TENSOROPT_SITE_H

#include "passes/ir/scalar.h"

struct site_edge {
    int from, to; /* blocks */
};

struct site_value {
    int value;
    enum scalar type;
};

struct site_values LIST(struct site_value);

/* Memory that is zeroed before a region, which alone uses it.  If the kernel has no need of the
   zeros, the stores go and the fallback zeroes it instead. */
struct site_fill {
    int allocation;
    struct site_values stores;
    uint64_t tensors; /* that lie in it, as a set of ids */
};

struct site_fills LIST(struct site_fill);

enum { RESULT_CELL_BYTES = 8 };

/* When the kernel reports that it ran, control goes from `entry` straight to `exit`.  The exit
   of one region may be the entry of the next. */
struct site {
    struct site_edge entry, exit;
    struct site_values arguments; /* available on the entry edge */
    /* Defined inside and used outside.  If there are any, the kernel takes one more argument,
       the address of a cell for each, and statements store them there. */
    struct site_values results;
    struct site_fills fills;
};

#endif
