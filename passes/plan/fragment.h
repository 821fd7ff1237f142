/* What the search works on: some statements of a region, inside loops that are already decided. */
#ifndef TENSOROPT_FRAGMENT_H
#define TENSOROPT_FRAGMENT_H

#include "passes/analyse/dependence.h"
#include "passes/analyse/privatise.h"
#include "passes/plan/node.h"

enum { CACHE_LEVELS = 3 };

struct planner {
    struct arena *arena;
    const struct region *region;
    const struct plan_request *request;
    const struct kernel_target *target;
    struct solver *solver;
    double usable_cache[CACHE_LEVELS]; /* in bytes */
    double room;                       /* bytes of scratch memory for buffers */
    bool is_exhaustive;                /* the search never narrows: for tests */
    int64_t steps;                     /* statements priced so far */
    size_t allocated_before;           /* in the arena */
    int64_t considered, pruned;
    const struct node *runner_up;
};

struct member {
    const struct statement *statement;
    struct accesses accesses;
    int index; /* in the dependences */
    int tile;  /* from 1, once the members have been joined into tiles */
};

struct members LIST(struct member);

/* A dependence between two members, by their places in the fragment. */
struct link {
    struct dependence *dependence;
    int from, to;
};

struct links LIST(struct link);

struct fragment {
    struct planner *planner;
    struct members members; /* in source order */
    struct dependences *dependences;
    struct links links;
    struct polys context; /* facts on invariants and on the counters outside */
    /* The tensors that live and die in one run of the fragment.  The loops outside have given
       some of their dimensions an origin and an extent. */
    struct buffers locals;
    bool fits[CACHE_LEVELS]; /* whether its data stays in each cache from run to run */
    bool is_whole;           /* it is the region itself */
    bool in_strip;           /* it is the body of a strip */
    bool is_cut;             /* its statements are pieces of a dependent nest */
};

/* With its dependences found afresh; all else is taken from `outer`. */
struct fragment fragment_of(const struct fragment *outer, struct statements statements);
/* `members` come from the fragment, in order, and may have gained conditions. */
struct fragment fragment_part(const struct fragment *fragment, struct members members);
struct statements fragment_statements(const struct fragment *fragment);
bool member_touches(const struct member *member, const struct tensor *tensor);
/* The outermost loop if every member has it, or null. */
const struct loop *fragment_outer_loop(const struct fragment *fragment);
/* The members without that loop. */
struct statements fragment_loop_body(const struct fragment *fragment);

/* A fragment as groups of members that can run one after another. */
struct groups LIST(struct members);

/* The finest such groups: the cycles of its dependences. */
struct groups fragment_cycles(const struct fragment *fragment);
/* The groups first <= g < end together, in source order. */
struct members groups_join(struct arena *arena, struct groups groups, int first, int end);

struct statement *statement_restrict(struct arena *arena, const struct statement *statement,
                                     struct polys conditions);
/* The range of `position` over the statement, in terms of the counters outside it. */
struct bounds position_bounds(const struct statement *statement, const struct poly *position);
/* At least the number of values within the bounds, wherever the context holds, in invariants
   alone; null if there is no such bound. */
const struct poly *invariant_extent(struct bounds bounds, struct polys context);

#endif
