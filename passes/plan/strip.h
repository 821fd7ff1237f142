/* The parts of a strip that fused nests and blocked ones share. */
#ifndef TENSOROPT_STRIP_H
#define TENSOROPT_STRIP_H

#include "passes/plan/align.h"

/* Over all the members' positions, with no height yet; null if they have no bounds. */
struct strip *strip_along(const struct fragment *fragment, const struct alignment *alignment);
void set_height(struct strip *strip, const struct poly *height); /* worked out at run time */
/* Places it in the middle of its range, for the estimates inside it. */
void centre_strip(const struct strip *strip);
/* The members, each confined to one strip. */
struct fragment strip_body(const struct fragment *fragment, const struct alignment *alignment,
                           const struct strip *strip, struct buffers *sliding);

/* Of the data at one position, over the loops from `first_loop` in.  Each tensor counts once, by
   its largest access. */
const struct poly *position_bytes(const struct fragment *fragment,
                                  const struct alignment *alignment, int first_loop);
const struct poly *positions_in(int budget, const struct poly *bytes);

typedef const struct node *aligned_planner(const struct fragment *part,
                                           const struct alignment *alignment);
/* Plans the members that have a position that way, and the others before and after them. */
const struct node *plan_in_turns(const struct fragment *fragment, const struct alignment *alignment,
                                 aligned_planner *plan_aligned);

#endif
