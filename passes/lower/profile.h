/* Timing a region in the user's program.  Counts gather in a static table, and are appended to a
   file as JSON Lines when the program ends. */
#ifndef TENSOROPT_PROFILE_H
#define TENSOROPT_PROFILE_H

#include "passes/ir/region.h"
#include "passes/lower/builder.h"

struct profile;

/* `number` tells it from the others in this object. */
struct profile *profile_new(struct arena *arena, const struct region *region, const char *path,
                            int number);

/* Before the guard.  Adds the stopwatch to the kernel's arguments. */
void profile_open(struct profile *profile, struct builder *b);
/* After the guard, when the sizes can be read. */
void profile_start(struct profile *profile, struct builder *b);
/* Last: each `return false` so far becomes a fallback, which is counted and not timed. */
void profile_count_fallbacks(struct profile *profile, struct builder *b);

const struct kernel *profile_stop(struct arena *arena, const struct kernel_target *target);
/* After every kernel of the region is built. */
const struct kernel *profile_at_exit(const struct profile *profile,
                                     const struct kernel_target *target);

#endif
