/* The search for the cheapest plan.  Each function returns null where it has no legal plan. */
#ifndef TENSOROPT_SEARCH_H
#define TENSOROPT_SEARCH_H

#include "passes/plan/fragment.h"

const struct node *plan_fragment(const struct fragment *fragment);

/* The members' common outer loop runs as written, around a plan for its body. */
const struct node *plan_loop(const struct fragment *fragment);
/* The members take turns on strips of a common axis, while the data is in cache. */
const struct node *plan_strips(const struct fragment *fragment);
/* Several rounds of the common outer loop take turns on such strips. */
const struct node *plan_waves(const struct fragment *fragment);
/* A triangular, dependent nest goes block by block, so that most of it becomes independent. */
const struct node *plan_blocks(const struct fragment *fragment);

/* Whether the members that are in loops at all are in nests with the same bounds. */
bool has_like_loops(const struct fragment *fragment);
/* Such nests become one, though a sum keeps its steps in order. */
const struct node *plan_serial(const struct fragment *fragment);
/* A nest is cut at the one step that changes what all its other steps read. */
const struct node *plan_pivots(const struct fragment *fragment);

/* Either may be null. */
const struct node *cheaper(const struct fragment *fragment, const struct node *a,
                           const struct node *b);
/* `first` may be null. */
const struct node *followed_by(const struct fragment *fragment, const struct node *first,
                               const struct node *second);
/* Priced as the general case. */
struct node *node_choice(struct arena *arena, struct polys conditions, const struct node *special,
                         const struct node *general);
struct node *node_around(struct arena *arena, enum node_kind kind, const struct node *body);

/* The body, in the strips or else in the fragment's outer loop. */
struct node *plan_repeated(const struct fragment *fragment, const struct fragment *body,
                           const struct strip *strip);

/* Whether the budget for an exact search still lasts. */
bool is_exact(const struct planner *planner);
/* Then no further plan is made. */
bool is_over_budget(const struct planner *planner);

#endif
