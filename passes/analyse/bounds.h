/* Symbolic reasoning on constraints, each a polynomial that is >= 0.  Unlike isl it copes with
   products of sizes, and its results can be evaluated by a kernel. */
#ifndef TENSOROPT_BOUNDS_H
#define TENSOROPT_BOUNDS_H

#include "passes/ir/poly.h"

struct range {
    const struct poly *lower, *upper; /* upper is exclusive; null where unbounded */
};

struct bounds {
    struct polys lower, upper;
};

struct projection {
    struct polys constraints;
    /* The constraints hold just where some value of the symbols fits, provided that the
       invariants in `required` hold.  Otherwise they hold there and perhaps elsewhere. */
    bool exact;
    struct polys required;
};

struct polys polys_join(struct arena *arena, struct polys a, struct polys b);
bool polys_hold(struct polys list, const struct poly *poly);
bool symbols_hold(struct symbols list, const struct symbol *symbol);
bool poly_uses_any(const struct poly *poly, struct symbols symbols);
/* After how few steps it has the same value again, as the address of swapped pointers has; or 0. */
int poly_period(const struct poly *poly, struct symbol *counter);
/* Appends the counters that the polynomial uses and the list lacks. */
void collect_counters(const struct poly *poly, struct symbols *counters);

/* True only if it follows from the facts; it tries sums of up to two of them. */
bool implies(struct polys facts, const struct poly *constraint);
/* Without those that follow from the facts and the others. */
struct polys without_implied(struct arena *arena, struct polys constraints, struct polys facts);
struct projection project_out(struct arena *arena, struct polys constraints,
                              struct symbols symbols);

/* 1 or -1 where the constraint bounds the symbol from below or above by a polynomial; else 0. */
int bound_direction(const struct poly *constraint, const struct symbol *symbol);
/* The least value that the constraint allows, or the least that it forbids. */
const struct poly *bound_from(const struct poly *constraint, const struct symbol *symbol);
struct bounds bounds_on(struct arena *arena, struct polys constraints, const struct symbol *symbol);
struct range bounds_range(struct bounds bounds);
struct polys bounds_constraints(struct bounds bounds, const struct poly *value);
struct polys range_constraints(struct range range, const struct poly *value);
/* The values of `value`, or more, as the symbols take all that the constraints allow. */
struct bounds bounds_of(struct polys constraints, const struct poly *value, struct symbols symbols);
/* Bounds that allow whatever either does. */
struct bounds bounds_union(struct arena *arena, struct bounds a, struct bounds b);

#endif
