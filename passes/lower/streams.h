/* Keeps memory busy: long rows are stored in aligned vectors, and past the caches if they are huge;
   short ones are fetched ahead. */
#ifndef TENSOROPT_STREAMS_H
#define TENSOROPT_STREAMS_H

#include "passes/lower/frame.h"

/* The lanes to take first, so that the rest are stored in aligned vectors: none, or between one and
   two vectors. */
value unaligned_head(const struct frame *rows, value first, value end);
/* The write that may go past the caches, or null. */
const struct access *uncached_output(const struct frame *rows);
/* Whether it should, for these lanes. */
value overflows_caches(const struct frame *rows, const struct access *output, value first,
                       value end);

/* Where the next frame's rows start, if each lane reads a short one from step `first` on; or null.
 */
value find_next_rows(const struct frame *frame, const struct access *access,
                     const struct symbol *counter, value first);
/* Moves `at` on past them. */
void prefetch_onwards(struct builder *b, value at, int bytes);

#endif
