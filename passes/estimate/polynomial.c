#include "passes/estimate/polynomial.h"

#include <stdlib.h>
#include <string.h>

static void keep_integer(struct arena *arena, mpz_t kept, const mpz_t value)
{
    mp_size_t limbs = (mp_size_t)mpz_size(value);
    mpz_roinit_n(kept,
                 arena_copy(arena, mpz_limbs_read(value), sizeof(mp_limb_t) * mpz_size(value)),
                 mpz_sgn(value) < 0 ? -limbs : limbs);
}

static void keep(struct algebra *algebra, mpq_t kept, const mpq_t value)
{
    keep_integer(algebra->arena, mpq_numref(kept), mpq_numref(value));
    keep_integer(algebra->arena, mpq_denref(kept), mpq_denref(value));
}

static int compare_monomials(const void *left, const void *right)
{
    const struct monomial *a = left, *b = right;
    for (int f = 0; a->degree == b->degree && f < a->degree; f++)
        if (a->factor[f] != b->factor[f])
            return a->factor[f] - b->factor[f];
    return a->degree - b->degree;
}

/* Takes the monomials over: sorts them, adds like ones and drops zeros. */
static const struct polynomial *canonical(struct algebra *algebra, struct monomial *at, int count)
{
    algebra->steps_left -= count + 1;
    if (algebra->steps_left < 0)
        count = 0;
    if (count > 1)
        qsort(at, (size_t)count, sizeof *at, compare_monomials);
    int kept = 0;
    for (int next = 0; next < count;) {
        struct monomial first = at[next++];
        for (; next < count && !compare_monomials(&first, &at[next]); next++) {
            mpq_add(algebra->scratch, first.coefficient, at[next].coefficient);
            keep(algebra, first.coefficient, algebra->scratch);
        }
        if (mpq_sgn(first.coefficient))
            at[kept++] = first;
    }
    struct polynomial *result = NEW(algebra->arena, struct polynomial);
    *result = (struct polynomial){algebra, kept, at};
    return result;
}

/* The factors of `like`, times the algebra's scratch number. */
static const struct polynomial *term_of_scratch(struct algebra *algebra,
                                                const struct monomial *like)
{
    struct monomial *monomial = CLONE(algebra->arena, struct monomial, like);
    keep(algebra, monomial->coefficient, algebra->scratch);
    return canonical(algebra, monomial, 1);
}

static const struct polynomial *term_of(struct algebra *algebra, const struct monomial *monomial)
{
    return canonical(algebra, CLONE(algebra->arena, struct monomial, monomial), 1);
}

static const struct polynomial *ratio(struct algebra *algebra, int64_t top, int64_t bottom)
{
    mpq_set_si(algebra->scratch, top, (unsigned long)bottom);
    return term_of_scratch(algebra, &(struct monomial){0});
}

const struct polynomial *polynomial_integer(struct algebra *algebra, int64_t value)
{
    return ratio(algebra, value, 1);
}

const struct polynomial *polynomial_variable(struct algebra *algebra, int variable)
{
    mpq_set_si(algebra->scratch, 1, 1);
    return term_of_scratch(algebra, &(struct monomial){.degree = 1, .factor = {(short)variable}});
}

const struct polynomial *polynomial_atom(struct algebra *algebra, const struct formula *formula)
{
    const char *text = formula_text(algebra->arena, formula);
    algebra->steps_left -= formula->size;
    FOR_EACH (atom, algebra->atoms)
        if (!strcmp(atom->text, text))
            return polynomial_variable(algebra,
                                       COUNTER_VARIABLES + (int)(atom - algebra->atoms.at));
    const char *digits = formula_evaluate(algebra->arena, formula, algebra->sizes).digits;
    if (!digits || algebra->atoms.count == MAX_ATOMS) {
        algebra->steps_left = -1;
        return polynomial_integer(algebra, 0);
    }
    mpq_set_str(algebra->scratch, digits, 10);
    const struct polynomial *value = term_of_scratch(algebra, &(struct monomial){0});
    PUSH(algebra->arena, algebra->atoms, ((struct atom){formula, text, value}));
    return polynomial_variable(algebra, COUNTER_VARIABLES + algebra->atoms.count - 1);
}

const struct polynomial *polynomial_add(const struct polynomial *a, const struct polynomial *b)
{
    if ((!a->count || !b->count) && a->algebra->steps_left >= 0)
        return a->count ? a : b;
    struct monomial *at = NEW_ARRAY(a->algebra->arena, struct monomial, a->count + b->count);
    for (int m = 0; m < a->count + b->count; m++)
        at[m] = m < a->count ? a->at[m] : b->at[m - a->count];
    return canonical(a->algebra, at, a->count + b->count);
}

const struct polynomial *polynomial_sub(const struct polynomial *a, const struct polynomial *b)
{
    return polynomial_add(a, polynomial_scale(b, -1));
}

static void multiply_monomials(struct algebra *algebra, const struct monomial *a,
                               const struct monomial *b, struct monomial *product)
{
    if (a->degree + b->degree > MONOMIAL_MAX_DEGREE) {
        algebra->steps_left = -1;
        return;
    }
    for (int i = 0, j = 0; i < a->degree || j < b->degree;) {
        bool from_a = j == b->degree || (i < a->degree && a->factor[i] < b->factor[j]);
        product->factor[product->degree++] = from_a ? a->factor[i++] : b->factor[j++];
    }
    mpq_mul(algebra->scratch, a->coefficient, b->coefficient);
    keep(algebra, product->coefficient, algebra->scratch);
}

const struct polynomial *polynomial_mul(const struct polynomial *a, const struct polynomial *b)
{
    struct algebra *algebra = a->algebra;
    if ((int64_t)a->count * b->count > algebra->steps_left) {
        algebra->steps_left = -1;
        return canonical(algebra, NULL, 0);
    }
    struct monomial *at = NEW_ARRAY(algebra->arena, struct monomial, a->count * b->count);
    struct monomial *next = at;
    FOR_EACH (left, *a)
        FOR_EACH (right, *b)
            multiply_monomials(algebra, left, right, next++);
    return canonical(algebra, at, a->count * b->count);
}

const struct polynomial *polynomial_scale(const struct polynomial *a, int64_t factor)
{
    return factor == 1 ? a : polynomial_mul(a, polynomial_integer(a->algebra, factor));
}

const struct polynomial *polynomial_offset(const struct polynomial *a, int64_t addend)
{
    return addend ? polynomial_add(a, polynomial_integer(a->algebra, addend)) : a;
}

static int power_of(const struct monomial *monomial, int variable)
{
    int power = 0;
    for (int f = 0; f < monomial->degree; f++)
        power += monomial->factor[f] == variable;
    return power;
}

static int degree_in(const struct polynomial *a, int variable)
{
    int degree = 0;
    FOR_EACH (monomial, *a)
        if (power_of(monomial, variable) > degree)
            degree = power_of(monomial, variable);
    return degree;
}

/* What multiplies that power of the variable. */
static const struct polynomial *cofactor(const struct polynomial *a, int variable, int power)
{
    struct monomial *at = NEW_ARRAY(a->algebra->arena, struct monomial, a->count), *next = at;
    FOR_EACH (monomial, *a) {
        if (power_of(monomial, variable) != power)
            continue;
        *next = *monomial;
        next->degree = 0;
        for (int f = 0; f < monomial->degree; f++)
            if (monomial->factor[f] != variable)
                next->factor[next->degree++] = monomial->factor[f];
        next++;
    }
    return canonical(a->algebra, at, (int)(next - at));
}

const struct polynomial *polynomial_substitute(const struct polynomial *a, int variable,
                                               const struct polynomial *value)
{
    int power = degree_in(a, variable);
    const struct polynomial *result = power ? cofactor(a, variable, power) : a;
    while (power--)
        result = polynomial_add(polynomial_mul(result, value), cofactor(a, variable, power));
    return result;
}

/* Finds the g with g(x + 1) - g(x) = a(x), from the highest power down. */
const struct polynomial *polynomial_sum(const struct polynomial *a, int variable,
                                        const struct polynomial *first,
                                        const struct polynomial *last)
{
    const struct polynomial *x = polynomial_variable(a->algebra, variable);
    const struct polynomial *g = polynomial_integer(a->algebra, 0);
    for (int power = degree_in(a, variable); power >= 0; power--) {
        const struct polynomial *part =
            polynomial_mul(cofactor(a, variable, power), ratio(a->algebra, 1, power + 1));
        for (int p = 0; p <= power; p++)
            part = polynomial_mul(part, x);
        g = polynomial_add(g, part);
        if (power)
            a = polynomial_sub(polynomial_add(a, part),
                               polynomial_substitute(part, variable, polynomial_offset(x, 1)));
    }
    return polynomial_sub(polynomial_substitute(g, variable, polynomial_offset(last, 1)),
                          polynomial_substitute(g, variable, first));
}

const struct polynomial *polynomial_floor(const struct polynomial *a, int64_t divisor)
{
    struct algebra *algebra = a->algebra;
    if (divisor == 1)
        return a;
    const struct polynomial *whole = polynomial_integer(algebra, 0);
    FOR_EACH (monomial, *a) {
        mpq_set(algebra->scratch, monomial->coefficient);
        mpz_fdiv_q_ui(mpq_numref(algebra->scratch), mpq_numref(monomial->coefficient),
                      (unsigned long)divisor);
        whole = polynomial_add(whole, term_of_scratch(algebra, monomial));
    }
    const struct polynomial *rest = polynomial_sub(a, polynomial_scale(whole, divisor));
    if (polynomial_is_number(rest))
        return whole;
    /* floor(-n/32) reads better, and meets its like, as -floor((n + 31)/32). */
    if (mpq_cmp_si(rest->at[rest->count - 1].coefficient, divisor, 2) > 0)
        return polynomial_scale(
            polynomial_floor(polynomial_offset(polynomial_scale(a, -1), divisor - 1), divisor), -1);
    int64_t common = greatest_common_divisor(divisor, polynomial_content(rest));
    const struct formula *quotient = formula_new(
        algebra->formulas, FORMULA_DIV, polynomial_formula(polynomial_floor(rest, common)),
        formula_integer(algebra->formulas, divisor / common), NULL);
    return polynomial_add(whole,
                          polynomial_atom(algebra, formula_new(algebra->formulas, FORMULA_FLOOR,
                                                               quotient, NULL, NULL)));
}

bool polynomial_equal(const struct polynomial *a, const struct polynomial *b)
{
    for (int m = 0; a->count == b->count && m < a->count; m++)
        if (compare_monomials(&a->at[m], &b->at[m]) ||
            !mpq_equal(a->at[m].coefficient, b->at[m].coefficient))
            return false;
    return a->count == b->count;
}

static struct polynomial without_constant(const struct polynomial *a)
{
    int skipped = a->count && !a->at->degree;
    return (struct polynomial){a->algebra, a->count - skipped, skipped ? a->at + 1 : a->at};
}

bool polynomial_same_slope(const struct polynomial *a, const struct polynomial *b)
{
    struct polynomial left = without_constant(a), right = without_constant(b);
    return polynomial_equal(&left, &right);
}

bool polynomial_is_number(const struct polynomial *a)
{
    return !a->count || !a->at[a->count - 1].degree;
}

static int64_t small_integer(struct algebra *algebra, const struct monomial *monomial)
{
    if (mpz_sizeinbase(mpq_numref(monomial->coefficient), 2) < 63)
        return mpz_get_si(mpq_numref(monomial->coefficient));
    algebra->steps_left = -1;
    return 1;
}

int64_t polynomial_coefficient(const struct polynomial *a, int variable)
{
    FOR_EACH (monomial, *a)
        if (monomial->degree == (variable >= 0) &&
            (variable < 0 || monomial->factor[0] == variable))
            return small_integer(a->algebra, monomial);
    return 0;
}

uint32_t polynomial_counters(const struct polynomial *a)
{
    uint32_t counters = 0;
    FOR_EACH (monomial, *a)
        for (int f = 0; f < monomial->degree && monomial->factor[f] < COUNTER_VARIABLES; f++)
            counters |= UINT32_C(1) << monomial->factor[f];
    return counters;
}

int64_t polynomial_content(const struct polynomial *a)
{
    bool has_counters = polynomial_counters(a);
    int64_t content = 0;
    FOR_EACH (monomial, *a)
        if (monomial->degree && (!has_counters || monomial->factor[0] < COUNTER_VARIABLES))
            content = greatest_common_divisor(content, small_integer(a->algebra, monomial));
    return content ? content : 1;
}

static const struct atom *atom_of(const struct algebra *algebra, int variable)
{
    return &algebra->atoms.at[variable - COUNTER_VARIABLES];
}

bool polynomial_is_plain(const struct polynomial *a)
{
    FOR_EACH (monomial, *a)
        for (int f = 0; f < monomial->degree; f++)
            if (monomial->factor[f] < COUNTER_VARIABLES ||
                atom_of(a->algebra, monomial->factor[f])->formula->kind != FORMULA_NAME)
                return false;
    return true;
}

const struct polynomial *polynomial_value(const struct polynomial *a)
{
    const struct polynomial *sum = polynomial_integer(a->algebra, 0);
    FOR_EACH (monomial, *a) {
        struct monomial number = *monomial;
        number.degree = 0;
        const struct polynomial *product = term_of(a->algebra, &number);
        for (int f = 0; f < monomial->degree; f++)
            product = polynomial_mul(product, atom_of(a->algebra, monomial->factor[f])->value);
        sum = polynomial_add(sum, product);
    }
    return sum;
}

int polynomial_sign(const struct polynomial *a)
{
    const struct polynomial *value = polynomial_value(a);
    return value->count ? mpq_sgn(value->at->coefficient) : 0;
}

/* A monomial as it is printed. */
struct printed {
    const struct formula *magnitude;
    const char *factors;
    int degree;
    bool is_negative;
};

static int compare_atoms(const void *left, const void *right)
{
    const struct atom *a = left, *b = right;
    int order = (a->formula->kind != FORMULA_NAME) - (b->formula->kind != FORMULA_NAME);
    return order ? order : strcmp(a->text, b->text);
}

static int compare_printed(const void *left, const void *right)
{
    const struct printed *a = left, *b = right;
    return a->degree != b->degree ? b->degree - a->degree : strcmp(a->factors, b->factors);
}

static struct printed print_monomial(struct algebra *algebra, const struct monomial *monomial)
{
    struct atom atoms[MONOMIAL_MAX_DEGREE];
    for (int f = 0; f < monomial->degree; f++)
        atoms[f] = *atom_of(algebra, monomial->factor[f]);
    qsort(atoms, (size_t)monomial->degree, sizeof *atoms, compare_atoms);
    struct printed printed = {NULL, "", monomial->degree, mpq_sgn(monomial->coefficient) < 0};
    mpq_abs(algebra->scratch, monomial->coefficient);
    if (!monomial->degree || mpq_cmp_ui(algebra->scratch, 1, 1))
        printed.magnitude = formula_leaf(algebra->formulas, FORMULA_NUMBER,
                                         formula_digits(algebra->formulas, algebra->scratch));
    for (const struct atom *atom = atoms; atom < atoms + monomial->degree; atom++) {
        printed.factors = arena_format(algebra->arena, "%s%s ", printed.factors, atom->text);
        printed.magnitude =
            formula_join(algebra->formulas, FORMULA_MUL, printed.magnitude, atom->formula);
    }
    return printed;
}

static const struct formula *integral_formula(const struct polynomial *a)
{
    struct arena *formulas = a->algebra->formulas;
    if (!a->count)
        return formula_integer(formulas, 0);
    struct printed *terms = NEW_ARRAY(a->algebra->arena, struct printed, a->count);
    for (int m = 0; m < a->count; m++)
        terms[m] = print_monomial(a->algebra, &a->at[m]);
    qsort(terms, (size_t)a->count, sizeof *terms, compare_printed);
    int first = 0;
    while (first < a->count - 1 && terms[first].is_negative)
        first++;
    const struct formula *sum = terms[first].magnitude;
    if (terms[first].is_negative)
        sum = formula_new(formulas, FORMULA_NEG, sum, NULL, NULL);
    for (int m = 0; m < a->count; m++)
        if (m != first)
            sum = formula_join(formulas, terms[m].is_negative ? FORMULA_SUB : FORMULA_ADD, sum,
                               terms[m].magnitude);
    return sum;
}

static const struct polynomial *common_denominator(const struct polynomial *a)
{
    struct algebra *algebra = a->algebra;
    mpq_set_ui(algebra->scratch, 1, 1);
    FOR_EACH (monomial, *a)
        mpz_lcm(mpq_numref(algebra->scratch), mpq_numref(algebra->scratch),
                mpq_denref(monomial->coefficient));
    return term_of_scratch(algebra, &(struct monomial){0});
}

/* Over one denominator, so that integer division gives the same value. */
const struct formula *polynomial_formula(const struct polynomial *a)
{
    const struct polynomial *denominator = common_denominator(a);
    const struct formula *top = integral_formula(polynomial_mul(a, denominator));
    if (!denominator->count || !mpq_cmp_ui(denominator->at->coefficient, 1, 1))
        return top;
    return formula_join(a->algebra->formulas, FORMULA_DIV, top, integral_formula(denominator));
}

const struct polynomial *polynomial_bracket(const struct polynomial *a)
{
    const struct polynomial *denominator = common_denominator(a);
    int64_t divisor = polynomial_coefficient(denominator, -1);
    if (a->count < 2 || !divisor)
        return a;
    const struct formula *top = integral_formula(polynomial_mul(a, denominator));
    return polynomial_mul(polynomial_atom(a->algebra, top), ratio(a->algebra, 1, divisor));
}

const struct formula *polynomial_comparison(const struct polynomial *a, bool is_equality)
{
    const struct polynomial *gains = polynomial_integer(a->algebra, 0);
    FOR_EACH (monomial, *a)
        if (mpq_sgn(monomial->coefficient) > 0)
            gains = polynomial_add(gains, term_of(a->algebra, monomial));
    const struct formula *more = polynomial_formula(gains);
    const struct formula *less = polynomial_formula(polynomial_sub(gains, a));
    return polynomial_is_number(gains)
               ? formula_join(a->algebra->formulas, is_equality ? FORMULA_EQ : FORMULA_LE, less,
                              more)
               : formula_join(a->algebra->formulas, is_equality ? FORMULA_EQ : FORMULA_GE, more,
                              less);
}
