/* What a region takes for granted, in the order in which the guard may test it. */
#ifndef TENSOROPT_ASSUMPTIONS_H
#define TENSOROPT_ASSUMPTIONS_H

#include "passes/ir/region.h"

enum { MAX_TABLES = 3 };

/* The bytes low <= address < high.  Where they are reached through tables of pointers or
   indices, there is one such row for each value of the loops' counters. */
struct span {
    const char *name;
    const struct poly *low, *high;
    int depth;
    struct loop loop[MAX_TABLES]; /* each has one invariant bound on either side */
    /* If not null: all its bytes lie in the `width` that starts at `phase`, give or take multiples
       of `stride`, as those of a block of a larger matrix do. */
    const struct poly *stride, *phase, *width;
    /* An input is the output of this name where all the gaps are zero, and then needs no test. */
    const char *twin;
    struct polys gaps;
};

enum assumption_kind {
    ASSUME_NONNEGATIVE, /* `poly` */
    ASSUME_BOUNDED,     /* `poly` does not overflow */
    ASSUME_TRUE,        /* `expr` */
    ASSUME_READABLE,    /* from here on `poly`, which loads or divides, may be evaluated */
    ASSUME_UNIFORM,     /* `low` and `high` of the first span are equal, in each of its rows */
    ASSUME_MODERATE,    /* each row of the first span holds numbers of less magnitude than `expr` */
    ASSUME_NORMAL,      /* likewise, of no less magnitude than `expr` */
    ASSUME_APART,       /* the two spans share no byte; or, if they are one, its rows share none */
    ASSUME_ALL_APART,   /* none of the first `written` of `spans` shares a byte with another */
};

struct assumption {
    enum assumption_kind kind;
    const struct poly *poly;
    const struct expr *expr;
    const struct expr *when; /* if not null, it is needed only where this holds */
    const struct span *span[2];
    struct spans LIST(const struct span *) spans;
    int written;
    const char *purpose; /* "the loop over 'i' runs", or null */
};

struct assumptions {
    struct assumption *at;
    int count, capacity;
    bool is_deep; /* the work dwarfs a comparison of every row with every other */
};

/* Null for one that only orders the others. */
const char *assumption_text(struct arena *arena, const struct assumption *assumption);
/* One sentence for each test that a user might see fail. */
struct strings assumptions_text(struct arena *arena, const struct assumptions *assumptions);

#endif
