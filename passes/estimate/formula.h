/* Formulas over named sizes: what counts come out as, and what users declare costs in.
   They are immutable, and evaluated exactly over the rationals, but for log2. */
#ifndef TENSOROPT_FORMULA_H
#define TENSOROPT_FORMULA_H

#include "passes/estimate/sizes.h"

#include <gmp.h>

enum formula_kind {
    FORMULA_NUMBER,
    FORMULA_NAME,
    FORMULA_IF, /* c ? a : b */
    FORMULA_OR,
    FORMULA_AND,
    FORMULA_EQ, /* truth is 1, falsehood 0 */
    FORMULA_NE,
    FORMULA_LE,
    FORMULA_LT,
    FORMULA_GE,
    FORMULA_GT,
    FORMULA_ADD,
    FORMULA_SUB,
    FORMULA_MUL,
    FORMULA_DIV, /* it does not round */
    FORMULA_NEG,
    FORMULA_MIN,
    FORMULA_MAX,
    FORMULA_ABS,
    FORMULA_CEIL,
    FORMULA_FLOOR,
    FORMULA_LOG2,
    FORMULA_ELEM_BYTES, /* of a name; only in a declaration that is not yet bound to a call */
    FORMULA_KIND_COUNT,
};

struct formula {
    enum formula_kind kind;
    const char *text; /* a name; or a number, as "12" or "3/2" */
    const struct formula *operand[3];
    int size; /* nodes, counted as a tree */
};

struct formula_syntax {
    const char *spelling;
    int arity;
    int precedence; /* higher binds tighter; 0 for a function */
};

const struct formula_syntax *formula_syntax(enum formula_kind kind);

const struct formula *formula_leaf(struct arena *arena, enum formula_kind kind, const char *text);
const struct formula *formula_integer(struct arena *arena, int64_t value);
/* Operands past the arity are null. */
const struct formula *formula_new(struct arena *arena, enum formula_kind kind,
                                  const struct formula *a, const struct formula *b,
                                  const struct formula *c);

/* a op b, or b alone where a is null. */
const struct formula *formula_join(struct arena *arena, enum formula_kind kind,
                                   const struct formula *a, const struct formula *b);

/* "2*k*m*n".  A name is a C identifier, or several joined by `->` or `.`; any other name stands
   between backticks. */
const char *formula_text(struct arena *arena, const struct formula *formula);
/* The reverse; null if the text is no formula, or is past the limits. */
const struct formula *formula_parse(struct arena *arena, const char *text);

size_t formula_name_length(const char *text); /* of the plain name that the text starts with */
const char *formula_digits(struct arena *arena, const mpq_t value); /* the text of a number */

struct formula_value {
    double real;        /* NAN for a name without a size, or a division by zero */
    const char *digits; /* all of them, if it is an integer; otherwise null */
};

struct formula_value formula_evaluate(struct arena *arena, const struct formula *formula,
                                      struct sizes sizes);

#endif
