/* Transcribes a function's GIMPLE into passes/ir/function.h.  Include it after GCC's headers. */
#ifndef TENSOROPT_READ_H
#define TENSOROPT_READ_H

extern "C" {
#include "passes/ir/function.h"
#include "passes/ir/library.h"
#include "passes/raise/text.h"
}

/* The tables live in the arena, where the garbage collector does not look. */
struct reading {
    struct ssa_function *function;
    /* By value.  A site's result is an SSA name.  An argument is an SSA name, the ADDR_EXPR of a
       variable (which may not be marked addressable yet), a variable, a constant, or the
       REALPART_EXPR or IMAGPART_EXPR of an SSA name: unshare and gimplify it. */
    struct reading_trees LIST(tree) values;
    struct reading_statements LIST(gimple *) statements; /* by value: where it comes from */
    struct reading_blocks LIST(basic_block) blocks;
    struct reading_trees callees; /* declarations, by handle */
};

/* Needs the loop tree, in any state, and changes nothing.  Null if there is no loop. */
struct reading *read_function(struct arena *arena, function *fun);

#endif
