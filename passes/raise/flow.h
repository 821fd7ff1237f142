/* What control flow alone says of a function's loops, whichever regions they end up in. */
#ifndef TENSOROPT_FLOW_H
#define TENSOROPT_FLOW_H

#include "passes/ir/function.h"
#include "passes/ir/region.h"

struct outline {
    /* Its own blocks and the headers of the loops just inside it, each after its predecessors. */
    struct ssa_blocks members;
    struct ssa_blocks tests;         /* the blocks that can end it, in order */
    struct ssa_block *entry, *latch; /* the predecessors of the header */
    struct ssa_block *after;
    bool tests_last;         /* as a do-while does */
    int height;              /* the most loops around a block of it, from itself inwards */
    int size;                /* values, with those of inner loops */
    int flops;               /* in its deepest body */
    bool sums_products;      /* there */
    struct refusal obstacle; /* with a cause if it cannot be raised whole */
};

struct flow {
    struct arena *arena;
    const struct ssa_function *function;
    struct outline *outline; /* by loop */
    bool *fails; /* by block: it leads only to an abort or throw, or follows a failed malloc */
    bool is_irreducible;
};

struct flow *flow_new(struct arena *arena, const struct ssa_function *function);
bool flow_is_test(const struct flow *flow, const struct ssa_block *block);
/* Whether the edge is taken only when a check such as an assert fails. */
bool flow_edge_fails(const struct flow *flow, const struct ssa_block *from,
                     const struct ssa_block *to);
/* Whether the block runs once more than the body of its loop. */
bool flow_is_head(const struct flow *flow, const struct ssa_block *block);
const struct ssa_value *flow_first_opaque(const struct ssa_block *block);

#endif
