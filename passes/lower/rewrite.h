/* From a region's plans to all that stands in for it. */
#ifndef TENSOROPT_REWRITE_H
#define TENSOROPT_REWRITE_H

#include "passes/optimize.h"
#include "passes/plan/plan.h"

struct plans LIST(const struct plan *);

struct rewrite_request {
    struct plans plans; /* one for each target, widest first */
    bool only_times;    /* the original always runs; otherwise each plan has a root */
    bool parallel, force;
    struct profile *profile; /* or null */
};

struct rewrite lower_rewrite(struct arena *arena, const struct rewrite_request *request);

#endif
