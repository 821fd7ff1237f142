/* Polynomials with rational coefficients of any size, which sums over loops need.  They are
   immutable and canonical. */
#ifndef TENSOROPT_POLYNOMIAL_H
#define TENSOROPT_POLYNOMIAL_H

#include "passes/estimate/formula.h"

/* The first variables are the counters that are summed over.  The rest are atoms: sizes, and
   formulas of sizes that are no polynomials. */
enum { COUNTER_VARIABLES = 32, MAX_ATOMS = 1000, MONOMIAL_MAX_DEGREE = 23 };

struct atom {
    const struct formula *formula;
    const char *text;
    const struct polynomial *value; /* a number */
};

struct algebra {
    struct arena *arena;    /* for polynomials */
    struct arena *formulas; /* for what outlives them */
    struct sizes sizes;
    struct atoms LIST(struct atom) atoms;
    mpq_t scratch;
    int64_t steps_left; /* once it is negative, every result is void, and sums are zero */
};

struct monomial {
    mpq_t coefficient; /* read-only: its digits are in the arena */
    short degree, factor[MONOMIAL_MAX_DEGREE];
};

struct polynomial {
    struct algebra *algebra;
    int count;
    const struct monomial *at; /* by rising degree */
};

struct polynomials LIST(const struct polynomial *);

const struct polynomial *polynomial_integer(struct algebra *algebra, int64_t value);
const struct polynomial *polynomial_variable(struct algebra *algebra, int variable);
/* Equal formulas give one atom. */
const struct polynomial *polynomial_atom(struct algebra *algebra, const struct formula *formula);

const struct polynomial *polynomial_add(const struct polynomial *a, const struct polynomial *b);
const struct polynomial *polynomial_sub(const struct polynomial *a, const struct polynomial *b);
const struct polynomial *polynomial_mul(const struct polynomial *a, const struct polynomial *b);
const struct polynomial *polynomial_scale(const struct polynomial *a, int64_t factor);
const struct polynomial *polynomial_offset(const struct polynomial *a, int64_t addend);
const struct polynomial *polynomial_substitute(const struct polynomial *a, int variable,
                                               const struct polynomial *value);
/* Over first <= variable <= last, where last >= first - 1. */
const struct polynomial *polynomial_sum(const struct polynomial *a, int variable,
                                        const struct polynomial *first,
                                        const struct polynomial *last);
/* floor(a / divisor).  The coefficients are integers, and the divisor divides the counters'. */
const struct polynomial *polynomial_floor(const struct polynomial *a, int64_t divisor);

bool polynomial_equal(const struct polynomial *a, const struct polynomial *b);
/* Whether they differ only in their constant terms. */
bool polynomial_same_slope(const struct polynomial *a, const struct polynomial *b);
bool polynomial_is_plain(const struct polynomial *a); /* it holds nothing but sizes */
bool polynomial_is_number(const struct polynomial *a);
/* Of the term that is the variable alone or, for -1, of the constant term.  An integer. */
int64_t polynomial_coefficient(const struct polynomial *a, int variable);
uint32_t polynomial_counters(const struct polynomial *a); /* a bit for each that it uses */
/* The greatest common divisor of the coefficients of its counters or, without any, of its atoms. */
int64_t polynomial_content(const struct polynomial *a);

/* These are for polynomials without counters. */
const struct polynomial *polynomial_value(const struct polynomial *a); /* at the sizes */
int polynomial_sign(const struct polynomial *a);
const struct formula *polynomial_formula(const struct polynomial *a);
/* a >= 0, as "n >= 3"; or a == 0. */
const struct formula *polynomial_comparison(const struct polynomial *a, bool is_equality);
/* The same value, as a number times one atom. */
const struct polynomial *polynomial_bracket(const struct polynomial *a);

#endif
