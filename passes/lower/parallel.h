/* Spreading a plan over OpenMP's threads.  Each output is still computed by one lane of one
   thread, so the bits do not change. */
#ifndef TENSOROPT_PARALLEL_H
#define TENSOROPT_PARALLEL_H

#include "passes/lower/frame.h"

struct team {
    value index, count; /* of this thread, and of all */
    value shared;       /* memory that they all see */
};

/* As lower_plan, which it falls back on where there is nothing to share out.  With `force`, the
   team starts at any size. */
void lower_plan_in_parallel(struct builder *b, const struct plan *plan, bool force);

/* For lower.c.  Waits until every thread is ready to start; returns whether one never will be. */
value team_has_failed(struct builder *b, const struct team *team);
/* This thread's share of the node. */
void lower_share(struct lowering *lowering, const struct node *node, value free_space);

#endif
