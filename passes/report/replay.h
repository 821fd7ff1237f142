/* A region as C that stands alone, with every name replaced.  `tensoropt tune` builds it between
   the halves of cli/harness/, and its hash tells one structure from another. */
#ifndef TENSOROPT_REPLAY_H
#define TENSOROPT_REPLAY_H

#include "passes/ir/region.h"

struct replay {
    const char *code;     /* null if it cannot run on synthetic data */
    const char *flags;    /* that give it the region's permissions */
    const char *key;      /* 16 hexadecimal digits */
    struct symbols sizes; /* those that the code calls s0, s1, ... */
};

struct replay replay_region(struct arena *arena, const struct region *region);

#endif
