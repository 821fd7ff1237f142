/* Copies of a loop's statements for a part of its range. */
#ifndef TENSOROPT_RAISE_SEGMENTS_H
#define TENSOROPT_RAISE_SEGMENTS_H

#include "passes/raise/raising.h"

struct segment {
    int depth; /* of the first loop that changes */
    int fixed; /* how many loops from there on stay at one round */
    const struct poly *round[MAX_DEPTH];
    struct range range;   /* of the next */
    struct polys dropped; /* conditions that hold throughout */
    bool is_peeled;
    bool is_main; /* it keeps the private scalars, and the others get their own */
};

void append_segment(struct raising *r, struct segment segment, struct statements old,
                    struct statements *all);
/* The statements from `first` on that share its loop at `depth`; it alone if it has none. */
struct statements loop_body(struct statements statements, int first, int depth);

#endif
