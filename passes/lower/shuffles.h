/* Rearrangements of vectors, from the shuffles that x86 does quickly: those within 16 bytes. */
#ifndef TENSOROPT_SHUFFLES_H
#define TENSOROPT_SHUFFLES_H

#include "passes/lower/builder.h"

enum { PIECE_BYTES = 16 };

/* In place, and within each piece: one element of each of two or four vectors in turn. */
void transpose(struct builder *b, value *vectors, int count);
/* A shuffle whose selector takes every other lane. */
value every_other(struct builder *b, value low, value high, const int *selector);
/* One element of each of two to four vectors in turn, as vectors that follow each other. */
struct kernel_values weave(struct builder *b, value *vectors, int count);

#endif
