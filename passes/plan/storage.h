/* Where the tensors live that do not outlast a fragment. */
#ifndef TENSOROPT_STORAGE_H
#define TENSOROPT_STORAGE_H

#include "passes/plan/fragment.h"

/* One round of a loop or strip: the members' positions are first <= position < first + height. */
struct round {
    const struct poly *const *position;
    const struct poly *first, *height;
};

/* Sorts out the locals whose elements follow the positions.  Those that no two rounds share go to
   `inside`; those that a round hands on to the next few go to `sliding`. */
void narrow_locals(const struct fragment *fragment, struct round round, struct buffers *inside,
                   struct buffers *sliding);
/* Gives every dimension its origin and extent; null if it would not fit in scratch memory. */
const struct buffer *complete_buffer(const struct fragment *fragment, const struct buffer *local);
/* The scratch memory that the local takes if it is held whole while the fragment runs; infinite if
   it cannot be. */
double whole_bytes(const struct fragment *fragment, const struct buffer *local);
void add_buffer(struct arena *arena, struct node *node, const struct buffer *buffer);
/* The plan, with a buffer for each local that needs one and has none. */
const struct node *house_locals(const struct fragment *fragment, const struct node *plan);

#endif
