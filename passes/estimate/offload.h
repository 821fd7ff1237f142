/* `omp target` constructs. */
#ifndef TENSOROPT_OFFLOAD_H
#define TENSOROPT_OFFLOAD_H

#include "passes/estimate/formula.h"

struct offload {
    int line;
    int teams, thread_limit;          /* 0 where absent or not constant */
    const struct formula *map_bytes;  /* both ways together; null if unknown */
    const struct formula *iterations; /* of the loop that threads share; null if unknown */
};

struct offloads LIST(struct offload);

/* It travels from one pass of GCC to another as text. */
const char *offload_text(struct arena *arena, const struct offload *offload);
const struct offload *offload_parse(struct arena *arena, const char *text);

#endif
