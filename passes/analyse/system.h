/* Linear systems over one or two statement instances, solved by isl.

   Each product of symbols is an unknown of its own.  That admits more solutions than there are,
   which is the safe side for a dependence. */
#ifndef TENSOROPT_SYSTEM_H
#define TENSOROPT_SYSTEM_H

#include "passes/ir/region.h"

#include <isl/ctx.h>

/* Past its budget the solver answers as if it knew nothing. */
struct solver {
    struct arena *arena;
    isl_ctx *isl;
    int questions_left;
    struct answer *
        *answers; /* a hash table: bodies of loops and versions ask much the same again */
};

enum side { SIDE_SHARED, SIDE_FIRST, SIDE_SECOND };

struct system {
    struct solver *solver;
    const struct statement *statement[3];         /* by side */
    struct columns LIST(struct column) * columns; /* shared with its copies */
    struct rows LIST(const struct row *) rows;
    bool loose; /* it admits values of the second instance that are no solutions */
};

struct systems LIST(struct system);

struct solver *solver_new(struct arena *arena);
void solver_free(struct solver *solver);

/* One instance of `first`, in its domain, where the facts hold. */
struct system system_new(struct solver *solver, const struct statement *first, struct polys facts);
/* With an instance of `second` too, at which `b` meets the first's `a`; both may be null. */
struct system system_meet(struct system system, const struct access *a,
                          const struct statement *second, const struct access *b);
/* With the two instances equal in the `level` outer loops, and then `order` (1, 0 or -1) telling
   whether the second's next counter is greater, free or less. */
struct system system_order(struct system system, int level, int order);

bool system_is_empty(struct system system);
/* A lower bound on `second` at the second instance less `first` at the first:
   -INFINITY for none, INFINITY if there are no solutions. */
double system_least(struct system system, const struct poly *first, const struct poly *second);
/* Whether each solution of `whole` is the first instance of a solution of one of the parts, which
   were made from it. */
bool system_is_covered(struct system whole, struct systems parts);

#endif
