/* The regions of a file that have been planned, so that an identical one need not be. */
#ifndef TENSOROPT_PRECEDENT_H
#define TENSOROPT_PRECEDENT_H

#include "passes/ir/identity.h"
#include "passes/optimize.h"
#include "passes/plan/plan.h"

struct precedent {
    struct identity identity;
    const struct plan *plan; /* for the widest target; it cannot be lowered again */
    struct rewrite rewrite;  /* with no kernels until the plan is lowered */
    struct precedent *next;
};

/* They stay in the arenas of their functions, which are kept for as long as there is room. */
struct precedents {
    struct precedent *first;
    bool has_new; /* in the present function */
    struct kept_arena *arenas;
    size_t bytes;
};

struct precedent *precedent_find(const struct precedents *precedents, struct identity identity);
struct precedent *precedent_add(struct precedents *precedents, struct arena *arena,
                                struct identity identity, const struct plan *plan);
/* Its plan, as that of an identical region. */
const struct plan *precedent_plan(const struct precedent *precedent, struct arena *arena,
                                  const struct region *region);
/* Frees the arena of a function, now or later. */
void precedents_take_arena(struct precedents *precedents, struct arena *arena);
void precedents_free(struct precedents *precedents);

#endif
