/* How a streaming tile stores a long row: in aligned vectors, and past the caches if it is huge. */
#ifndef TENSOROPT_LONG_ROWS_H
#define TENSOROPT_LONG_ROWS_H

#include "passes/lower/frame.h"

/* The lanes to take first, so that the rest are stored in aligned vectors: none, or between one and
   two vectors. */
value unaligned_head(const struct frame *rows, value first, value end);
/* The write that may go past the caches, or null. */
const struct access *uncached_output(const struct frame *rows);
/* Whether it should, for these lanes. */
value overflows_caches(const struct frame *rows, const struct access *output, value first,
                       value end);

#endif
