/* One helper for each operator is how people write tensor code, and GCC does not inline a loop
   that is called twice:

       matmul(t, x, w);  add_bias(t, b);  relu(y, t);

   These say which functions are such helpers, and which calls of them might fuse. */
#ifndef TENSOROPT_HELPERS_H
#define TENSOROPT_HELPERS_H

#include "passes/ir/function.h"

struct handles LIST(void *); /* the plugin's, which are only compared */

/* A call that is more than mathematics, allocation or a failed assert; or an access in a loop. */
struct sketch_step {
    bool is_call;
    void *call; /* null if its callee is not known */
    const struct ssa_loop *loop;
    struct handles sources; /* the variables and parameters that it reaches memory through */
};

/* As much of a function as there is to know before inlining. */
struct sketch {
    int statements;
    bool stores_in_loop, has_asm, has_alloca;
    struct sketch_steps LIST(struct sketch_step) steps; /* in the order of the source */
};

/* Two calls, or one twice where it meets the caller's own loops. */
struct neighbours {
    void *first, *second;
};

struct neighbours_list LIST(struct neighbours);

bool is_loop_helper(const struct sketch *sketch);
/* The second half of that test, as GCC takes long to work a frame out. */
bool helper_frame_fits(int64_t bytes);
/* The calls that follow each other and work on the same memory. */
struct neighbours_list find_neighbours(struct arena *arena, const struct sketch *sketch);

/* One with many would grow the program too much. */
bool helper_allows_callers(int count);

#endif
