/* Joins plans for runs of neighbouring groups into the best plan for them all.

   A partial plan covers the groups up to some cut.  Those that end at one cut leave the same
   tensors alive, and so agree on all that a later run can see: they are one compatibility group.
   Of these only the Pareto front over time and scratch memory is kept, which loses no optimum. */
#ifndef TENSOROPT_JOIN_H
#define TENSOROPT_JOIN_H

#include "passes/plan/fragment.h"

enum run_kind { RUN_TILE, RUN_STRIPS, RUN_LOOP };

/* One way to run the groups first <= g < end. */
struct run_plan {
    int first, end;
    enum run_kind kind;
    const struct node *node; /* null until it is priced; the figures are then lower bounds */
    double cycles;           /* infinite once it is ruled out */
    /* Tensors that are left whole keep their memory throughout; the rest take turns. */
    double whole_bytes, passing_bytes;
};

struct run_plans LIST(struct run_plan *);

struct partial_plan {
    struct run_plan *last; /* null where it covers nothing */
    const struct partial_plan *before;
    double cycles, whole_bytes, passing_bytes;
    int runs;
};

struct front LIST(const struct partial_plan *);

/* The fronts for the groups from `first` up to each cut as far as `end`, by cut - first.  `ending`
   lists the runs that end at each cut.  No plan takes more than `room` bytes. */
struct front *join_runs(struct planner *planner, const struct run_plans *ending, int first, int end,
                        double room);
const struct partial_plan *fastest_of(struct front front); /* null if it is empty */
struct run_plans runs_of(struct arena *arena, const struct partial_plan *plan); /* in order */

#endif
