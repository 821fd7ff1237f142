/* The touches of a region, grouped by the tensor that they belong to. */
#ifndef TENSOROPT_RAISE_GROUPS_H
#define TENSOROPT_RAISE_GROUPS_H

#include "passes/raise/raising.h"

/* One step to an element: origin + scale * key + offset, where the key is what the step before
   leads to.  A plain array has one step, and an array of row pointers two. */
struct hop {
    const struct poly *origin, *scale, *offset;
    const struct symbol *key; /* null in the first */
};

struct member {
    struct touch *touch;
    int hop_count;
    struct hop hop[MAX_TABLES + 1];
    const struct swap *swap;
    const struct poly *side; /* which of those that change places it is in, from 0 */
    struct interval range;   /* of the last offset, once known */
    struct polys subscripts;
};

struct group {
    struct members LIST(struct member *) members;
    struct symbol *base; /* of the first hop */
    bool is_written, is_cell;
    const char *name;
    struct polys strides; /* by subscript, in elements; null for the index of a table */
    const struct span *span[MAX_SWAPPED]; /* one for each of those that change places */
    struct tensor *tensor;
    const struct group *twin; /* the output that this input may be, */
    struct polys gaps;        /* as it is where all these are zero */
};

struct groups LIST(struct group *);

/* tensors.c */
struct interval member_range(struct raising *r, struct member *member);
/* Whether no byte of one is a byte of the other, whatever the sizes; both have the same hops. */
bool members_never_meet(struct raising *r, struct member *a, struct member *b);
bool same_hops(const struct member *a, const struct member *b);
/* The greatest constant that divides all the steps between the entries of a table. */
int64_t table_stride(const struct group *group, int hop);

/* shapes.c: gives each member subscripts, unless it changes variables and returns false. */
bool shape_group(struct raising *r, struct group *group);
void assume_shape(struct raising *r, const struct group *group);

/* packed.c: the same for a triangle; false if it is none. */
bool shape_triangle(struct raising *r, struct group *group);

/* sizes.c: false if there is nothing to do. */
bool equate_symbols(struct raising *r, struct symbol *a, struct symbol *b, const char *tensor);
bool equate_bounds(struct raising *r, const struct group *group);

/* unblock.c */
void check_unblocking(struct raising *r, const struct group *group);

/* twins.c */
void find_twins(struct raising *r, struct groups groups);

/* apart.c */
bool are_disjoint(struct raising *r, const struct group *a, const struct group *b);
void find_written_cells(struct raising *r, struct groups groups);
void assume_apart(struct raising *r, struct groups groups);

#endif
