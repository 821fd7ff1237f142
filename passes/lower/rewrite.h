/* From a region's plans to all that stands in for it. */
#ifndef TENSOROPT_REWRITE_H
#define TENSOROPT_REWRITE_H

#include "passes/optimize.h"
#include "passes/plan/plan.h"

struct plans LIST(const struct plan *);

/* There is a plan for each target, widest first, and each has a root. */
struct rewrite lower_rewrite(struct arena *arena, struct plans plans);

#endif
