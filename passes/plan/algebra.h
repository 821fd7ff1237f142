/* Other ways to compute the same values, where the flags let rounding differ. */
#ifndef TENSOROPT_PLAN_ALGEBRA_H
#define TENSOROPT_PLAN_ALGEBRA_H

#include "passes/analyse/privatise.h"

/* Each statement with fewer or cheaper operations.  `changes` gets a word for each kind made. */
struct statements simplify_statements(struct arena *arena, struct statements statements,
                                      const struct permissions *permissions,
                                      struct strings *changes);

/* Without the scalars that only hold what an array has just been given.  This needs no flag. */
struct statements forward_stores(struct arena *arena, struct statements all);

struct rechaining {
    struct statements statements; /* none if there is no chain */
    const struct poly *saving;    /* >= 0 where they do clearly less work */
};

/* (A B) V as A (B V), or the other way round, for the first such pair of products. */
struct rechaining rechain_products(struct arena *arena, struct privatised privatised);

/* The factors of a product, or the expression alone. */
void collect_factors(struct arena *arena, const struct expr *expr, struct exprs *factors);
const struct expr *product_of(struct arena *arena, struct exprs factors);
void name_once(struct arena *arena, struct strings *names, const char *name);

#endif
