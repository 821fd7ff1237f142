/* The part of the guard that walks tables of row pointers and indices. */
#ifndef TENSOROPT_GUARD_ROWS_H
#define TENSOROPT_GUARD_ROWS_H

#include "passes/ir/assumptions.h"
#include "passes/lower/builder.h"

/* What one pass over the rows of a span has found. */
struct survey {
    const struct span *span;
    value count, low, high;
    value rises, falls; /* each row lies wholly above, or below, the one before */
};

struct survey survey_rows(struct builder *b, const struct span *span);
void guard_magnitudes(struct builder *b, const struct assumption *assumption, const char *reason);
/* `rows` hold the plain spans, the written ones first. */
void guard_all_apart(struct builder *b, const struct survey *const *rows, int count, int written,
                     const char *reason);
void guard_rows_uniform(struct builder *b, const struct span *span, const char *reason);
/* Returns false from the kernel unless they are apart. */
void guard_rows_apart(struct builder *b, const struct survey *x, const struct survey *y,
                      bool is_deep, const char *reason);

#endif
