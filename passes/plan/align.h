/* Lines the loops of different statements up on common axes.  Every plan's legality rests on the
   distances that are checked here. */
#ifndef TENSOROPT_ALIGN_H
#define TENSOROPT_ALIGN_H

#include "passes/plan/fragment.h"

enum alignment_rule {
    /* No dependence crosses the axis, so its positions may run at once. */
    ALIGN_PARALLEL,
    /* None runs backwards once statements are shifted, so it may be cut into strips.  Members
       that have no place on it may be left out. */
    ALIGN_STRIPS,
    /* None runs backwards, with no shifts. */
    ALIGN_BLOCKS,
    /* None runs backwards once each round of the shared outer loop is shifted further too. */
    ALIGN_WAVES,
};

struct alignment {
    const struct poly *
        *position; /* of each member: a multiple of a counter or a constant, and its shift */
    int64_t slope;
};

struct alignments LIST(struct alignment);

/* One for each loop of the deepest member that can be an axis, outermost first. */
struct alignments find_alignments(const struct fragment *fragment, enum alignment_rule rule);

#endif
