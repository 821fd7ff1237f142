/* The promise that a kernel takes at most 4 KiB of stack.  Only GCC's register allocator knows what
   one spills, so it is checked after that. */
#ifndef TENSOROPT_STACK_H
#define TENSOROPT_STACK_H

#include "passes/optimize.h"

/* In bytes. */
struct kernel_frame {
    int64_t own;            /* variables, spills and outgoing arguments */
    int64_t deepest_kernel; /* the depth of any that it calls */
    bool makes_calls;
};

int64_t stack_depth(struct kernel_frame frame);
bool stack_allows(int64_t depth);
/* Corrects a rewrite's record, once its kernel for the named target has been made to decline.
   Returns the note, or null if there is none to print. */
const char *unit_drop_kernel(struct unit *unit, int record, const char *target);

#endif
