/* Scratch memory: a small pool of blocks for the whole program. */
#ifndef TENSOROPT_POOL_H
#define TENSOROPT_POOL_H

#include "passes/lower/builder.h"

enum { POOL_BLOCK_BYTES = 6 << 20 };

struct pool_claim {
    value block; /* page-aligned */
    value slot;
};

/* The kernel returns false here if no block is to be had. */
struct pool_claim lower_pool_claim(struct builder *b);
void lower_pool_release(struct builder *b, struct pool_claim claim);

#endif
