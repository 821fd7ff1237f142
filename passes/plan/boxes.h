/* A thread's share of a collapsed loop is a few boxes of one nest.  One plan, with the corner and
   the lengths of its box left open, runs on each in turn. */
#ifndef TENSOROPT_BOXES_H
#define TENSOROPT_BOXES_H

#include "passes/plan/plan.h"

struct open_box {
    const struct boxes *boxes;
    struct symbol *first[MAX_DEPTH], *count[MAX_DEPTH];
};

/* The region with the open box in place of all its boxes, or null if it is more than those. */
const struct region *open_boxes(struct arena *arena, const struct region *region,
                                struct open_box *open);
/* A constant and a count over the open box, as that constant and the count over all the boxes. */
const struct poly *sum_over_boxes(const struct open_box *open, const struct poly *poly);

#endif
