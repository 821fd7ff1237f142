/* From a plan to a kernel. */
#ifndef TENSOROPT_LOWER_H
#define TENSOROPT_LOWER_H

#include "passes/lower/builder.h"
#include "passes/plan/plan.h"

struct team;

/* Emits the work of the plan, after the guard.  It may return false before its first store, for
   want of scratch memory; otherwise it falls off its end.  With a team, it is one thread's share.
 */
void lower_plan(struct builder *b, const struct plan *plan, const struct team *team);

#endif
