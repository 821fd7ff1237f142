/* Copies of a loop's body, for the versions of a region that run its steps in several places. */
#ifndef TENSOROPT_COPIES_H
#define TENSOROPT_COPIES_H

#include "passes/ir/region.h"

/* Whether it is private, and lives for one step of the loop at `depth` or less. */
bool is_of_one_step(const struct tensor *tensor, int depth);
/* Gives the statements such tensors of their own, in place, now that they are in so many more
 * loops. */
void copy_tensors(struct arena *arena, struct statements body, int depth, int more_loops);
/* Gives the statements of one loop new counters from `depth` in. */
struct statements copy_loop(struct arena *arena, struct statements body, int depth);
/* The statements of an innermost loop at one of its steps, without that loop, and with new private
   tensors. */
struct statements copy_step(struct statements body, const struct poly *step);
/* With the statements first <= s < end replaced. */
struct statements statements_splice(struct arena *arena, struct statements all, int first, int end,
                                    struct statements others);

#endif
