#include "passes/estimate/formula.h"

#include <ctype.h>
#include <gmp.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { TIGHTEST = 9 };

const struct formula_syntax *formula_syntax(enum formula_kind kind)
{
    static const struct formula_syntax table[FORMULA_KIND_COUNT] = {
        [FORMULA_NUMBER] = {"", 0, 0},
        [FORMULA_NAME] = {"", 0, 0},
        [FORMULA_IF] = {"?", 3, 1},
        [FORMULA_OR] = {"||", 2, 2},
        [FORMULA_AND] = {"&&", 2, 3},
        [FORMULA_EQ] = {"==", 2, 4},
        [FORMULA_NE] = {"!=", 2, 4},
        [FORMULA_LE] = {"<=", 2, 5},
        [FORMULA_LT] = {"<", 2, 5},
        [FORMULA_GE] = {">=", 2, 5},
        [FORMULA_GT] = {">", 2, 5},
        [FORMULA_ADD] = {"+", 2, 6},
        [FORMULA_SUB] = {"-", 2, 6},
        [FORMULA_MUL] = {"*", 2, 7},
        [FORMULA_DIV] = {"/", 2, 7},
        [FORMULA_NEG] = {"-", 1, 8},
        [FORMULA_MIN] = {"min", 2, 0},
        [FORMULA_MAX] = {"max", 2, 0},
        [FORMULA_ABS] = {"abs", 1, 0},
        [FORMULA_CEIL] = {"ceil", 1, 0},
        [FORMULA_FLOOR] = {"floor", 1, 0},
        [FORMULA_LOG2] = {"log2", 1, 0},
        [FORMULA_ELEM_BYTES] = {"elem_bytes", 1, 0},
    };
    return &table[kind];
}

const struct formula *formula_leaf(struct arena *arena, enum formula_kind kind, const char *text)
{
    struct formula *leaf = NEW(arena, struct formula);
    *leaf = (struct formula){.kind = kind, .text = text, .size = 1};
    return leaf;
}

const struct formula *formula_integer(struct arena *arena, int64_t value)
{
    return formula_leaf(arena, FORMULA_NUMBER, arena_format(arena, "%" PRId64, value));
}

const struct formula *formula_new(struct arena *arena, enum formula_kind kind,
                                  const struct formula *a, const struct formula *b,
                                  const struct formula *c)
{
    struct formula *formula = NEW(arena, struct formula);
    *formula = (struct formula){.kind = kind, .operand = {a, b, c}, .size = 1};
    for (int i = 0; i < COUNT_OF(formula->operand) && formula->operand[i]; i++)
        formula->size += formula->operand[i]->size;
    return formula;
}

const struct formula *formula_join(struct arena *arena, enum formula_kind kind,
                                   const struct formula *a, const struct formula *b)
{
    return a ? formula_new(arena, kind, a, b, NULL) : b;
}

size_t formula_name_length(const char *text)
{
    size_t length = 0;
    for (const char *at = text; isalpha((unsigned char)*at) || *at == '_' || *at == '$';) {
        while (isalnum((unsigned char)*at) || *at == '_' || *at == '$')
            at++;
        length = (size_t)(at - text);
        at += *at == '.' ? 1 : strncmp(at, "->", 2) ? 0 : 2;
    }
    return length;
}

static int precedence_of(const struct formula *formula)
{
    if (formula->kind == FORMULA_NUMBER && strpbrk(formula->text, "/-"))
        return formula_syntax(FORMULA_DIV)->precedence;
    int precedence = formula_syntax(formula->kind)->precedence;
    return precedence ? precedence : TIGHTEST;
}

static void write_formula(struct arena *arena, struct strings *out, const struct formula *formula,
                          int least_precedence)
{
    const struct formula_syntax *syntax = formula_syntax(formula->kind);
    const struct formula *const *operand = formula->operand;
    bool is_bracketed = precedence_of(formula) < least_precedence;
    PUSH(arena, *out, is_bracketed ? "(" : "");
    if (formula->kind == FORMULA_NAME && formula->text[formula_name_length(formula->text)]) {
        PUSH(arena, *out, arena_format(arena, "`%s`", formula->text));
    } else if (!syntax->arity) {
        PUSH(arena, *out, formula->text);
    } else if (!syntax->precedence) {
        PUSH(arena, *out, syntax->spelling);
        for (int i = 0; i < syntax->arity; i++) {
            PUSH(arena, *out, i ? ", " : "(");
            write_formula(arena, out, operand[i], 0);
        }
        PUSH(arena, *out, ")");
    } else if (syntax->arity == 1) {
        PUSH(arena, *out, syntax->spelling);
        write_formula(arena, out, operand[0], TIGHTEST);
    } else {
        bool is_tight = formula->kind == FORMULA_MUL || formula->kind == FORMULA_DIV;
        bool associates = formula->kind == FORMULA_ADD || formula->kind == FORMULA_MUL;
        write_formula(arena, out, operand[0], syntax->precedence + (formula->kind == FORMULA_IF));
        PUSH(arena, *out, arena_format(arena, is_tight ? "%s" : " %s ", syntax->spelling));
        write_formula(arena, out, operand[1], syntax->precedence + !associates);
        if (formula->kind == FORMULA_IF) {
            PUSH(arena, *out, " : ");
            write_formula(arena, out, operand[2], syntax->precedence);
        }
    }
    PUSH(arena, *out, is_bracketed ? ")" : "");
}

const char *formula_text(struct arena *arena, const struct formula *formula)
{
    struct strings out = {0};
    write_formula(arena, &out, formula, 0);
    return strings_join(arena, out, "");
}

static bool compare(enum formula_kind kind, int order)
{
    switch (kind) {
    case FORMULA_EQ: return order == 0;
    case FORMULA_NE: return order != 0;
    case FORMULA_LE: return order <= 0;
    case FORMULA_LT: return order < 0;
    case FORMULA_GE: return order >= 0;
    default: return order > 0;
    }
}

static double log2_of(const mpz_t value)
{
    long exponent;
    double fraction = mpz_get_d_2exp(&exponent, value);
    return log2(fraction) + (double)exponent;
}

/* a = a op b.  Returns whether that has a value. */
static bool apply(enum formula_kind kind, mpq_t a, const mpq_t b)
{
    switch (kind) {
    case FORMULA_ADD: mpq_add(a, a, b); return true;
    case FORMULA_SUB: mpq_sub(a, a, b); return true;
    case FORMULA_MUL: mpq_mul(a, a, b); return true;
    case FORMULA_NEG: mpq_neg(a, a); return true;
    case FORMULA_ABS: mpq_abs(a, a); return true;
    case FORMULA_DIV:
        if (mpq_sgn(b))
            mpq_div(a, a, b);
        return mpq_sgn(b);
    case FORMULA_MIN:
    case FORMULA_MAX:
        if ((mpq_cmp(a, b) > 0) == (kind == FORMULA_MIN))
            mpq_set(a, b);
        return true;
    case FORMULA_CEIL:
    case FORMULA_FLOOR:
        (kind == FORMULA_CEIL ? mpz_cdiv_q : mpz_fdiv_q)(mpq_numref(a), mpq_numref(a),
                                                         mpq_denref(a));
        mpz_set_ui(mpq_denref(a), 1);
        return true;
    case FORMULA_LOG2:
        if (mpq_sgn(a) <= 0)
            return false;
        mpq_set_d(a, log2_of(mpq_numref(a)) - log2_of(mpq_denref(a)));
        return true;
    case FORMULA_AND:
    case FORMULA_OR: mpq_set_ui(a, mpq_sgn(b) != 0, 1); return true;
    case FORMULA_ELEM_BYTES: return false;
    default: mpq_set_ui(a, compare(kind, mpq_cmp(a, b)), 1); return true;
    }
}

static bool evaluate(mpq_t value, const struct formula *formula, struct sizes sizes)
{
    enum formula_kind kind = formula->kind;
    if (kind == FORMULA_NUMBER)
        return !mpq_set_str(value, formula->text, 10);
    if (kind == FORMULA_NAME) {
        const struct size *size = sizes_find(sizes, formula->text);
        mpq_set_si(value, size ? size->value : 0, 1);
        return size;
    }
    if (!evaluate(value, formula->operand[0], sizes))
        return false;
    bool is_true = mpq_sgn(value);
    if (kind == FORMULA_IF)
        return evaluate(value, formula->operand[is_true ? 1 : 2], sizes);
    if (kind == (is_true ? FORMULA_OR : FORMULA_AND)) {
        mpq_set_ui(value, is_true, 1);
        return true;
    }
    mpq_t other;
    mpq_init(other);
    bool has_value = (!formula->operand[1] || evaluate(other, formula->operand[1], sizes)) &&
                     apply(kind, value, other);
    mpq_clear(other);
    return has_value;
}

const char *formula_digits(struct arena *arena, const mpq_t value)
{
    size_t length = mpz_sizeinbase(mpq_numref(value), 10) + mpz_sizeinbase(mpq_denref(value), 10);
    return mpq_get_str(arena_alloc(arena, length + 3), 10, value);
}

struct formula_value formula_evaluate(struct arena *arena, const struct formula *formula,
                                      struct sizes sizes)
{
    struct formula_value result = {.real = NAN};
    mpq_t value;
    mpq_init(value);
    /* mpq_get_d may trap on what no double holds. */
    if (evaluate(value, formula, sizes) &&
        mpz_sizeinbase(mpq_numref(value), 2) < mpz_sizeinbase(mpq_denref(value), 2) + 1000) {
        result.real = mpq_get_d(value);
        if (!mpz_cmp_ui(mpq_denref(value), 1))
            result.digits = formula_digits(arena, value);
    }
    mpq_clear(value);
    return result;
}
