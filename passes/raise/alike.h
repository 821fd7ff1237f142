/* Whether one statement is a copy of another, as unrolling by hand makes them. */
#ifndef TENSOROPT_RAISE_ALIKE_H
#define TENSOROPT_RAISE_ALIKE_H

#include "passes/raise/raising.h"

/* The copies have a loop each, or one loop, at `depth`.  The loops and the private scalars inside
   it may differ, but each has one counterpart throughout. */
struct likeness {
    struct arena *arena;
    int depth;
    const struct poly *shift; /* the counter of the second is that of the first less this */
    struct counterparts LIST(struct counterpart) counterparts;
};

bool statements_are_alike(struct likeness *likeness, const struct statement *a,
                          const struct statement *b);
/* The body of a loop, with a counter that runs `times` as far; empty unless all that it is used for
   steps by a multiple of that. */
struct statements stretch_loop(struct arena *arena, struct statements body, int depth, int times);

#endif
