/* Counts the integer points of a set as a polynomial in the sizes.

   Such a count has cases: a triangle in a rectangle depends on which side is longer.  A census
   follows only the case that the present sizes fall in, which keeps it quick and its formulas
   short, and notes the conditions under which they hold. */
#ifndef TENSOROPT_CENSUS_H
#define TENSOROPT_CENSUS_H

#include "passes/estimate/polynomial.h"
#include "passes/ir/region.h"

#include <isl/aff.h>
#include <isl/set.h>

struct census {
    struct algebra algebra;
    struct arena scratch;
    isl_ctx *isl;
    int64_t steps_left; /* for the whole region */
    /* Past the formulas, accesses are taken at the present sizes alone.  A scan visits every row.
     */
    enum method { METHOD_FORMULA, METHOD_SHORT_FORMULA, METHOD_NUMBER, METHOD_SCAN } method;
    struct polynomials conditions; /* each >= 0 */
    struct meanings LIST(struct meaning) meanings;
};

/* Formulas go to `arena`. */
void census_open(struct census *census, struct arena *arena);
void census_close(struct census *census);
/* These bracket one question, with a budget of its own.  The second says whether it sufficed. */
void census_begin(struct census *census);
bool census_end(struct census *census);

/* A count both multiplied out, and with its factors kept as atoms.  One of them reads better. */
struct tally {
    const struct polynomial *expanded, *factored;
};

struct tally tally_zero(struct census *census);
struct tally tally_add(struct tally a, struct tally b, int64_t b_times);
const struct formula *tally_formula(struct tally tally);

/* Whether the polynomial, which has no counters, is >= 0.  The answer becomes a condition. */
bool census_decide(struct census *census, const struct polynomial *polynomial);
const struct formula *census_conditions(struct census *census); /* null if there are none */
/* Takes the set, whose parameters carry their polynomials.  If that is null, or too hard, the
   algebra's steps run out. */
struct tally census_count(struct census *census, isl_set *set);

/* From a region to sets.  A size that multiplies a counter is fixed at its value, as a condition.
   These give null where a polynomial is not affine even so. */
const struct polynomial *census_invariant(struct census *census, const struct poly *poly);
bool census_can_take(const struct poly *poly);
/* Takes the set, which is of the statement's counters. */
isl_set *census_constrain(struct census *census, const struct statement *statement, isl_set *set,
                          struct polys constraints);
/* Conditions that depend on data are left out, and clear `is_exact`. */
isl_set *census_domain(struct census *census, const struct statement *statement, bool *is_exact);
/* From the domain, which it takes, to the values of the subscripts. */
isl_map *census_access(struct census *census, const struct statement *statement, isl_set *domain,
                       struct polys subscripts);

#endif
