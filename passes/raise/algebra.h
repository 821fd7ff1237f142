/* What raising asks of polynomials, beyond arithmetic. */
#ifndef TENSOROPT_RAISE_ALGEBRA_H
#define TENSOROPT_RAISE_ALGEBRA_H

#include "passes/analyse/bounds.h"
#include "passes/ir/expr.h"

int64_t integer_floor(int64_t a, int64_t b);

const struct poly *poly_negate(const struct poly *a);
int poly_degree(const struct poly *a);
int64_t poly_constant_term(const struct poly *a);
int poly_leading_sign(const struct poly *a); /* of the term of highest degree; 0 for zero */
bool poly_has_negative_term(const struct poly *a);
int64_t poly_content(const struct poly *a); /* the gcd of its coefficients */
/* As much of `a` as is a multiple of `b`, divided by `b`.  `rest` may be null. */
const struct poly *poly_divide(const struct poly *a, const struct poly *b,
                               const struct poly **rest);
const struct poly *poly_divide_exactly(const struct poly *a, const struct poly *b); /* or null */
/* The smallest coefficients that give the same integer solutions of a >= 0. */
const struct poly *poly_tighten(const struct poly *a);

bool term_varies(const struct term *term);
const struct poly *poly_fixed_part(const struct poly *a); /* the terms that hold no counter */
int poly_varying_terms(const struct poly *a);
/* Whether each term holds at most one counter, and nothing else that varies. */
bool poly_is_linear(const struct poly *a);
/* The same, and the counters have constant coefficients. */
bool poly_is_affine(const struct poly *a);
/* The newest factor of this kind that varies, or null. */
struct symbol *poly_varying_factor(const struct poly *a, enum symbol_kind kind);
/* a = coefficient * symbol + rest, for a symbol that is a factor; null if it is squared. */
const struct poly *poly_split(const struct poly *a, const struct symbol *symbol,
                              const struct poly **rest);
/* Appends the symbols that are new to the list, each after those that it is derived from. */
void poly_collect_symbols(const struct poly *a, struct symbols *symbols);
void expr_collect_symbols(const struct expr *expr, struct symbols *symbols);

#endif
