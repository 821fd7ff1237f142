/* The table that the search works on: the groups of a fragment, and plans for runs of them. */
#ifndef TENSOROPT_RUNS_H
#define TENSOROPT_RUNS_H

#include "passes/plan/cost.h"
#include "passes/plan/join.h"

/* A local tensor of the fragment, and the groups first <= g < end that hold all its users. */
struct lifetime {
    struct tensor *tensor;
    int first, end;
    double bytes;       /* of scratch memory, if it is left whole; infinite if it cannot be */
    double risk_cycles; /* that it then costs if it is larger than was guessed */
};

struct runs {
    const struct fragment *fragment;
    struct groups groups;
    int *group_of;            /* by the index of a member */
    struct usages *usages;    /* by group; none inside a strip */
    struct run_plans *ending; /* by the cut at which they end */
    int count;
    struct lifetimes LIST(struct lifetime) lifetimes;
};

struct runs runs_new(const struct fragment *fragment);
struct fragment run_fragment(const struct runs *runs, int first, int end);
/* Unpriced, and with the memory that any plan for it needs. */
struct run_plan *add_run(struct runs *runs, enum run_kind kind, int first, int end, double bound);
/* A null node rules the run out. */
void set_run_node(const struct runs *runs, struct run_plan *run, const struct node *node);

bool shares_a_loop(const struct runs *runs, int first, int end);
bool is_whole_loop(const struct runs *runs, int first, int end); /* and nothing else does */
struct tensors locals_within(const struct runs *runs, int first, int end);
/* Whether the tensors that live and die in these runs may take more memory than there is. */
bool lacks_room(const struct runs *runs, const struct partial_plan *plan);

void add_tile_runs(struct runs *runs);

#endif
