/* What follows from the tests that the guard has made so far.  It spares the guard tests, and
   whatever it fails to prove is simply tested. */
#include "passes/raise/raising.h"

enum { PROOF_DEPTH = 3 };

static bool prove(struct raising *r, const struct poly *poly, int room);

static bool find_floor(struct raising *r, const struct symbol *symbol, int room, int64_t *least)
{
    FOR_EACH (floor, r->floors)
        if (floor->symbol == symbol) {
            *least = floor->least;
            return true;
        }
    *least = 0;
    if (symbol->kind == SYMBOL_QUOTIENT)
        return room && prove(r, symbol->left, room - 1);
    return !symbol->right && !scalar_is_signed(symbol->type) && symbol->type != SCALAR_U64;
}

void learn(struct raising *r, const struct poly *nonnegative)
{
    const struct poly *fact = poly_tighten(nonnegative);
    if (poly_is_constant(fact, NULL) || polys_hold(r->region->known, fact))
        return;
    PUSH(r->arena, r->region->known, fact);
    int64_t least = -poly_constant_term(fact);
    const struct symbol *symbol = poly_as_symbol(poly_offset(fact, least));
    if (!symbol)
        return;
    FOR_EACH (floor, r->floors)
        if (floor->symbol == symbol) {
            floor->least = least > floor->least ? least : floor->least;
            return;
        }
    PUSH(r->arena, r->floors, ((struct floor){symbol, least}));
}

/* For c - n, the type of n may be enough. */
static bool follows_from_type(const struct poly *poly)
{
    const struct term *term = &poly->at[poly->count - 1];
    if (poly->count != 2 || poly->at->degree || term->degree != 1 || term->factor[0]->right ||
        scalar_bytes(term->factor[0]->type) > 4 ||
        (term->coefficient != 1 && term->coefficient != -1))
        return false;
    enum scalar type = term->factor[0]->type;
    int64_t limit = (int64_t)1 << (8 * scalar_bytes(type) - scalar_is_signed(type));
    return poly->at->coefficient >= limit - (term->coefficient < 0);
}

static const struct poly *shifted(const struct poly *poly, struct symbol *symbol, int64_t shift)
{
    const struct poly *sum = poly_constant(poly->arena, 0);
    const struct poly *moved = poly_offset(poly_symbol(poly->arena, symbol), shift);
    FOR_EACH (term, *poly) {
        struct term others = {.coefficient = term->coefficient};
        for (int f = 0; f < term->degree; f++)
            if (term->factor[f] != symbol)
                others.factor[others.degree++] = term->factor[f];
        const struct poly *product = poly_term(poly->arena, &others);
        for (int power = others.degree; power < term->degree; power++)
            product = poly_mul(product, moved);
        sum = poly_add(sum, product);
    }
    return sum;
}

static struct symbols factors_of(const struct poly *poly)
{
    struct symbols factors = {0};
    FOR_EACH (term, *poly)
        for (int f = 0; f < term->degree; f++)
            if (!symbols_hold(factors, term->factor[f]))
                PUSH(poly->arena, factors, term->factor[f]);
    return factors;
}

/* Counts each symbol from its least value; then no coefficient may be negative. */
static bool follows_from_floors(struct raising *r, const struct poly *poly, int room)
{
    enum { MAX_EXPANDED_DEGREE = 4, MAX_EXPANDED_TERMS = 12, MAX_FLOOR = 256 };
    if (poly_leading_sign(poly) < 0)
        return false;
    struct symbols factors = factors_of(poly);
    int64_t *floors = NEW_ARRAY(r->arena, int64_t, factors.count);
    for (int f = 0; f < factors.count; f++)
        if (!find_floor(r, factors.at[f], room, &floors[f]) || floors[f] < -MAX_FLOOR)
            return false;
    if (poly_degree(poly) > MAX_EXPANDED_DEGREE || poly->count > MAX_EXPANDED_TERMS)
        for (int f = 0; f < factors.count; f++) {
            if (floors[f] < 0)
                return false;
            floors[f] = 0;
        }
    for (int f = 0; f < factors.count; f++)
        if (floors[f] < 0 || (floors[f] && poly_has_negative_term(poly)))
            poly = shifted(poly, factors.at[f], floors[f] < MAX_FLOOR ? floors[f] : MAX_FLOOR);
    return !poly_has_negative_term(poly);
}

static bool same_monomial(const struct term *a, const struct term *b)
{
    for (int f = 0; f < a->degree && a->degree == b->degree; f++)
        if (a->factor[f] != b->factor[f])
            return false;
    return a->degree == b->degree;
}

/* How many times the fact goes into the polynomial, judging by its leading term. */
static int64_t multiple_of(const struct poly *poly, const struct poly *fact)
{
    const struct term *lead = &fact->at[fact->count - 1];
    FOR_EACH (term, *poly)
        if (same_monomial(term, lead) && term->coefficient != INT64_MIN &&
            term->coefficient % lead->coefficient == 0)
            return term->coefficient / lead->coefficient;
    return 0;
}

static bool follows_from_a_fact(struct raising *r, const struct poly *poly)
{
    FOR_EACH (fact, r->region->known) {
        int64_t multiple = multiple_of(poly, *fact);
        if (multiple <= 0 || multiple > INT32_MAX)
            continue;
        const struct poly *rest = poly_sub(poly, poly_scale(*fact, multiple));
        if (!rest->count || follows_from_floors(r, rest, 0))
            return true;
    }
    return false;
}

static bool follows_by_cases(struct raising *r, const struct poly *poly, struct symbol *symbol,
                             int room)
{
    const struct poly *rest, *factor = poly_split(poly, symbol, &rest);
    if (!factor)
        return false;
    int sign = poly_leading_sign(factor);
    if (symbol->kind == SYMBOL_QUOTIENT) {
        /* left - right < right * quotient <= left */
        const struct poly *times = poly_divide_exactly(factor, symbol->right);
        const struct poly *bound =
            sign < 0 ? symbol->left : poly_offset(poly_sub(symbol->left, symbol->right), 1);
        return times && poly_is_constant(times, NULL) && poly_leading_sign(times) == sign &&
               prove(r, poly_add(rest, poly_mul(times, bound)), room);
    }
    bool either_will_do =
        poly_is_constant(factor, NULL) && (sign > 0) == (symbol->kind == SYMBOL_MAX);
    bool by_left = prove(r, poly_add(rest, poly_mul(factor, symbol->left)), room);
    if (by_left == either_will_do)
        return by_left;
    return prove(r, poly_add(rest, poly_mul(factor, symbol->right)), room);
}

static bool prove(struct raising *r, const struct poly *poly, int room)
{
    if (poly_is_constant(poly, NULL))
        return poly_constant_term(poly) >= 0;
    spend(r, poly->count);
    if (follows_from_type(poly) || follows_from_floors(r, poly, room) ||
        follows_from_a_fact(r, poly))
        return true;
    struct symbols factors = factors_of(poly);
    for (int f = factors.count - 1; room && f >= 0; f--)
        if (factors.at[f]->right)
            return follows_by_cases(r, poly, factors.at[f], room - 1);
    return false;
}

bool is_nonnegative(struct raising *r, const struct poly *invariant)
{
    bool had_overflowed = r->arena->overflowed;
    bool is_proved = prove(r, invariant, PROOF_DEPTH) && !r->arena->overflowed;
    r->arena->overflowed = had_overflowed;
    return is_proved;
}

bool is_hopeless(struct raising *r, const struct poly *invariant)
{
    enum { TINY = 2 };
    if (poly_is_constant(invariant, NULL))
        return poly_constant_term(invariant) < 0;
    struct symbols factors = factors_of(invariant);
    const struct poly *lack = poly_offset(poly_negate(invariant), -1);
    /* Only a size that is known to be positive is unlikely to be tiny. */
    FOR_EACH (factor, factors) {
        int64_t floor;
        if (!find_floor(r, *factor, 0, &floor) || floor < 1 || (*factor)->right ||
            poly_degree(lack) > 4 || lack->count > 12)
            return false;
        lack = shifted(lack, *factor, TINY);
    }
    return !poly_has_negative_term(lack);
}

static const struct poly *extreme(struct raising *r, const struct poly *a, const struct poly *b,
                                  int sign)
{
    const struct poly *lead = poly_scale(poly_sub(a, b), sign);
    if (is_nonnegative(r, lead))
        return a;
    if (is_nonnegative(r, poly_negate(lead)))
        return b;
    /* A base address stays outside, where it can be seen. */
    const struct symbol *base = address_base(a);
    const struct poly *shared = base && base == address_base(b)
                                    ? poly_symbol(r->arena, address_base(a))
                                    : poly_constant(r->arena, 0);
    return poly_add(shared,
                    (sign > 0 ? poly_max : poly_min)(poly_sub(a, shared), poly_sub(b, shared)));
}

const struct poly *smaller(struct raising *r, const struct poly *a, const struct poly *b)
{
    return extreme(r, a, b, -1);
}

const struct poly *larger(struct raising *r, const struct poly *a, const struct poly *b)
{
    return extreme(r, a, b, 1);
}
