/* Other ways to state a region.  The search prices each like the one that the user wrote. */
#ifndef TENSOROPT_VERSIONS_H
#define TENSOROPT_VERSIONS_H

#include "passes/plan/fragment.h"

struct version {
    struct privatised privatised;
    const struct node *root; /* null if it has no plan */
    struct strings float_changes, eliminated, shrunk;
    bool *tied; /* for each nest, whether work has moved between it and the next */
};

struct fragment whole_region(struct planner *planner, struct privatised privatised);
/* Returns the best version of `written`, which has its plan.  `statements` are its own before they
   were privatised. */
struct version best_version(const struct fragment *whole, struct version written,
                            struct statements statements);

/* Each of these returns no statements where it has nothing to offer. */

/* Splits the first loop that a test such as `j != i` leaves one step out of. */
struct statements split_at_skipped_step(const struct planner *planner, struct statements all);
/* Counts the inner loop of each sum such as `c[i + j] += ...` by its subscript. */
struct statements shift_scattered_sums(struct arena *arena, struct statements all);
/* Writes out all the inner loops that have a few steps, and keeps the elements that they pick
 * apart. */
struct statements unroll_short_loops(struct arena *arena, struct statements all);
/* Sweeps several rows at once where each step needs the one before, and each row the one above.
   `all` are the fragment's statements before they were privatised. */
struct statements skew_rows(const struct fragment *whole, struct statements all);
/* Computes the `wanted` temporaries again wherever they are read, in up to `most` operations. */
struct privatised recompute_temporaries(const struct planner *planner, struct privatised privatised,
                                        struct tensors wanted, int most, bool *tied);
/* Swaps the last two dimensions of a temporary, which becomes private. */
struct privatised transpose_temporary(struct arena *arena, struct privatised privatised,
                                      const struct tensor *tensor);
/* Finds a maximum and the sum of exponentials that it scales in one pass, where that is over more
   than `least_bytes`. */
struct privatised merge_softmax_passes(struct arena *arena, struct privatised privatised,
                                       double least_bytes, bool *tied);

/* Without those whose values nothing reads. */
struct privatised without_dead_statements(struct arena *arena, struct privatised privatised);
void tie_nests(bool *tied, int first, int last);

#endif
