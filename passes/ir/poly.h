/* Polynomials with integer coefficients: every bound, subscript and address is one.
   They are immutable and canonical, and denote mathematical integers. */
#ifndef TENSOROPT_POLY_H
#define TENSOROPT_POLY_H

#include "passes/ir/scalar.h"

enum symbol_kind {
    SYMBOL_ARGUMENT, /* an integer or address that the kernel is passed */
    SYMBOL_COUNTER,  /* of a loop */
    SYMBOL_LOADED,   /* the `type` at address `left`, which the region never writes; where `left`
                        holds counters, a row pointer or an entry of an index table */
    SYMBOL_QUOTIENT, /* floor(left / right), right > 0 */
    SYMBOL_MIN,      /* of left and right */
    SYMBOL_MAX,
    SYMBOL_COMPUTED, /* an invariant integer that is no polynomial: the value of `expr` */
    SYMBOL_LOCAL,    /* made by the planner or the lowering, which give it its value */
};

enum size_origin { SIZE_NONE, SIZE_ASSUMED, SIZE_DECLARED, SIZE_MEASURED };

struct symbol {
    int id;
    enum symbol_kind kind;
    const char *name; /* as the user would write it: "n", "a->rows" */
    enum scalar type; /* in the source */
    bool is_address;
    int argument; /* SYMBOL_ARGUMENT: its position */
    const struct poly *left, *right;
    const struct expr *expr;
    int64_t size; /* the value that estimates take for it; never relied on for correctness */
    enum size_origin size_origin;
    const struct poly *usual; /* if not null, what plans take for that size */
    struct symbol *next_derived;
    const struct poly *alone; /* as a polynomial, if that has this very symbol */
};

enum { POLY_MAX_DEGREE = 8, POLY_MAX_TERMS = 256 };

struct term {
    int64_t coefficient;
    int degree;
    struct symbol *factor[POLY_MAX_DEGREE]; /* by rising id; a square lists its symbol twice */
};

struct poly {
    struct arena *arena; /* where results go; past a limit its `overflowed` is set */
    int count;
    const struct term *at; /* the constant term, if any, comes first */
};

struct polys LIST(const struct poly *);
struct symbols LIST(struct symbol *);

struct symbol *symbol_new(struct arena *arena, enum symbol_kind kind, const char *name);
/* The one symbol of this kind, type and operands; `right` is null for SYMBOL_LOADED.  Its name
   is null until the caller gives it one. */
struct symbol *symbol_derive(enum symbol_kind kind, enum scalar type, const struct poly *left,
                             const struct poly *right);
char *symbol_text(struct arena *arena, const struct symbol *symbol);
/* Whether `symbol` is `other`, or is derived from it. */
bool symbol_uses(const struct symbol *symbol, const struct symbol *other);
/* Whether it is a counter, or is derived from one. */
bool symbol_varies(const struct symbol *symbol);

const struct poly *poly_constant(struct arena *arena, int64_t value);
const struct poly *poly_symbol(struct arena *arena, struct symbol *symbol);
const struct poly *poly_term(struct arena *arena, const struct term *term);
const struct poly *poly_add(const struct poly *a, const struct poly *b);
const struct poly *poly_sub(const struct poly *a, const struct poly *b);
const struct poly *poly_mul(const struct poly *a, const struct poly *b);
const struct poly *poly_scale(const struct poly *a, int64_t factor);
const struct poly *poly_offset(const struct poly *a, int64_t addend);
/* These fold where they can, and otherwise make a derived symbol. */
const struct poly *poly_quotient(const struct poly *a, const struct poly *b);
const struct poly *poly_min(const struct poly *a, const struct poly *b);
const struct poly *poly_max(const struct poly *a, const struct poly *b);
const struct poly *poly_is_positive(const struct poly *a); /* 1 where it is, and otherwise 0 */
/* Replaces the symbol inside derived symbols too. */
const struct poly *poly_substitute(const struct poly *a, const struct symbol *symbol,
                                   const struct poly *value);

/* Whether `divisor` divides `term` whatever the symbols hold. */
bool term_divide(const struct term *term, const struct term *divisor, struct term *quotient);

bool poly_equal(const struct poly *a, const struct poly *b);
bool poly_is_constant(const struct poly *a, int64_t *value); /* `value` may be null */
bool poly_is(const struct poly *a, int64_t value);
struct symbol *poly_as_symbol(const struct poly *a);               /* or null */
bool poly_uses(const struct poly *a, const struct symbol *symbol); /* at any depth */
bool poly_varies(const struct poly *a);
/* The `c` of a = c * symbol + rest, where neither uses the symbol; null if there is none. */
const struct poly *poly_coefficient(const struct poly *a, const struct symbol *symbol);
/* With each symbol at its `size`; quotients, minima and maxima are worked out. */
double poly_estimate(const struct poly *a);
char *poly_text(const struct poly *a);
typedef const char *symbol_namer(const struct symbol *symbol, void *context);
char *poly_text_with(const struct poly *a, symbol_namer *name, void *context);

#endif
