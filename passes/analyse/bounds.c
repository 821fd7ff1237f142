#include "passes/analyse/bounds.h"

enum { MAX_CONSTRAINTS = 64 };

struct polys polys_join(struct arena *arena, struct polys a, struct polys b)
{
    a.capacity = a.count; /* so that the first push copies it */
    FOR_EACH (poly, b)
        if (!polys_hold(a, *poly))
            PUSH(arena, a, *poly);
    return a;
}

bool polys_hold(struct polys list, const struct poly *poly)
{
    FOR_EACH (held, list)
        if (poly_equal(*held, poly))
            return true;
    return false;
}

bool symbols_hold(struct symbols list, const struct symbol *symbol)
{
    FOR_EACH (held, list)
        if (*held == symbol)
            return true;
    return false;
}

bool poly_uses_any(const struct poly *poly, struct symbols symbols)
{
    FOR_EACH (symbol, symbols)
        if (poly_uses(poly, *symbol))
            return true;
    return false;
}

int poly_period(const struct poly *poly, struct symbol *counter)
{
    enum { LONGEST_PERIOD = 4 };
    const struct poly *now = poly_symbol(poly->arena, counter);
    if (poly_coefficient(poly, counter))
        return !poly_uses(poly, counter);
    for (int steps = 2; steps <= LONGEST_PERIOD; steps++)
        if (!poly_uses(poly_substitute(poly, counter, poly_scale(now, steps)), counter))
            return steps;
    return 0;
}

void collect_counters(const struct poly *poly, struct symbols *counters)
{
    FOR_EACH (term, *poly)
        for (int f = 0; f < term->degree; f++) {
            struct symbol *symbol = term->factor[f];
            if (symbol->kind == SYMBOL_COUNTER && !symbols_hold(*counters, symbol))
                PUSH(poly->arena, *counters, symbol);
            if (symbol->left)
                collect_counters(symbol->left, counters);
            if (symbol->right)
                collect_counters(symbol->right, counters);
        }
}

/* Blind to the constant term, and the print of a sum is the sum of the prints. */
static uint64_t fingerprint(const struct poly *poly)
{
    uint64_t sum = 0;
    FOR_EACH (term, *poly) {
        uint64_t print = term->degree ? (uint64_t)term->coefficient : 0;
        for (int f = 0; f < term->degree; f++) {
            uint64_t mixed = (uint64_t)(term->factor[f]->id + 1) * 0x9e3779b97f4a7c15U;
            print *= (mixed ^ mixed >> 29) | 1;
        }
        sum += print;
    }
    return sum;
}

static bool is_natural(const struct poly *poly)
{
    int64_t number;
    return poly_is_constant(poly, &number) && number >= 0;
}

bool implies(struct polys facts, const struct poly *constraint)
{
    if (is_natural(constraint))
        return true;
    uint64_t prints[2 * MAX_CONSTRAINTS], wanted = fingerprint(constraint);
    int count = facts.count < COUNT_OF(prints) ? facts.count : COUNT_OF(prints);
    for (int a = 0; a < count; a++) {
        prints[a] = fingerprint(facts.at[a]);
        if (prints[a] == wanted && is_natural(poly_sub(constraint, facts.at[a])))
            return true;
        for (int b = 0; b <= a; b++)
            if (prints[a] + prints[b] == wanted &&
                is_natural(poly_sub(constraint, poly_add(facts.at[a], facts.at[b]))))
                return true;
    }
    return false;
}

struct polys without_implied(struct arena *arena, struct polys constraints, struct polys facts)
{
    struct polys all = {0};
    FOR_EACH (fact, facts)
        PUSH(arena, all, *fact);
    FOR_EACH (constraint, constraints)
        PUSH(arena, all, *constraint);
    const struct poly *zero = poly_constant(arena, 0);
    for (int c = all.count - 1; c >= facts.count; c--) {
        const struct poly *constraint = all.at[c];
        all.at[c] = zero;
        if (!implies(all, constraint))
            all.at[c] = constraint;
    }
    struct polys kept = {0};
    for (int c = facts.count; c < all.count; c++)
        if (all.at[c] != zero)
            PUSH(arena, kept, all.at[c]);
    return kept;
}

int bound_direction(const struct poly *constraint, const struct symbol *symbol)
{
    int64_t factor;
    if (!poly_uses(constraint, symbol))
        return 0;
    const struct poly *coefficient = poly_coefficient(constraint, symbol);
    bool is_unit = coefficient && poly_is_constant(coefficient, &factor) && factor * factor == 1;
    return is_unit ? (int)factor : 0;
}

static const struct poly *without(const struct poly *poly, const struct symbol *symbol)
{
    return poly_substitute(poly, symbol, poly_constant(poly->arena, 0));
}

const struct poly *bound_from(const struct poly *constraint, const struct symbol *symbol)
{
    const struct poly *rest = without(constraint, symbol);
    return bound_direction(constraint, symbol) > 0 ? poly_scale(rest, -1) : poly_offset(rest, 1);
}

struct bounds bounds_on(struct arena *arena, struct polys constraints, const struct symbol *symbol)
{
    struct bounds bounds = {0};
    FOR_EACH (constraint, constraints) {
        int direction = bound_direction(*constraint, symbol);
        struct polys *side = direction > 0 ? &bounds.lower : &bounds.upper;
        if (direction)
            PUSH(arena, *side, bound_from(*constraint, symbol));
    }
    return bounds;
}

struct range bounds_range(struct bounds bounds)
{
    struct range range = {0};
    FOR_EACH (lower, bounds.lower)
        range.lower = range.lower ? poly_max(range.lower, *lower) : *lower;
    FOR_EACH (upper, bounds.upper)
        range.upper = range.upper ? poly_min(range.upper, *upper) : *upper;
    return range;
}

struct polys bounds_constraints(struct bounds bounds, const struct poly *value)
{
    struct polys constraints = {0};
    FOR_EACH (lower, bounds.lower)
        PUSH(value->arena, constraints, poly_sub(value, *lower));
    FOR_EACH (upper, bounds.upper)
        PUSH(value->arena, constraints, poly_offset(poly_sub(*upper, value), -1));
    return constraints;
}

struct polys range_constraints(struct range range, const struct poly *value)
{
    return bounds_constraints((struct bounds){{&range.lower, 1, 1}, {&range.upper, 1, 1}}, value);
}

/* Constraints such as r*stride + u >= 0 are tried at the better end of the symbol's range.  That
   is exact for one of them, and for two that leave a gap no narrower than the stride. */
static void project_strided(struct projection *result, struct polys strided,
                            const struct symbol *symbol, struct bounds bounds)
{
    struct range range = bounds_range(bounds);
    if (!range.lower || !range.upper || poly_varies(range.lower) || poly_varies(range.upper)) {
        result->exact = false;
        return;
    }
    struct arena *arena = range.lower->arena;
    const struct poly *stride = NULL;
    FOR_EACH (constraint, strided) {
        stride = poly_coefficient(*constraint, symbol);
        if (!stride || poly_varies(stride)) {
            result->exact = false;
            continue;
        }
        const struct poly *best =
            poly_max(poly_mul(stride, range.lower), poly_mul(stride, poly_offset(range.upper, -1)));
        PUSH(arena, result->constraints, poly_add(without(*constraint, symbol), best));
    }
    if (strided.count == 1 || !result->exact)
        return;
    const struct poly *gap = poly_offset(poly_add(strided.at[0], strided.at[1]), 1);
    result->exact = strided.count == 2 && !poly_varies(gap);
    if (result->exact) {
        PUSH(arena, result->required, poly_sub(gap, stride));
        PUSH(arena, result->required, poly_add(gap, stride));
    }
}

static int64_t constant_coefficient(const struct poly *constraint, const struct symbol *symbol)
{
    const struct poly *coefficient = poly_coefficient(constraint, symbol);
    int64_t factor;
    return coefficient && poly_is_constant(coefficient, &factor) ? factor : 0;
}

/* One step of Fourier-Motzkin elimination. */
static void project_symbol(struct arena *arena, struct projection *result,
                           const struct symbol *symbol)
{
    struct polys all = result->constraints, linear = {0}, strided = {0};
    result->constraints = (struct polys){0};
    FOR_EACH (constraint, all) {
        struct polys *kind = !poly_uses(*constraint, symbol)             ? &result->constraints
                             : constant_coefficient(*constraint, symbol) ? &linear
                                                                         : &strided;
        PUSH(arena, *kind, *constraint);
    }
    if (strided.count)
        project_strided(result, strided, symbol, bounds_on(arena, linear, symbol));
    FOR_EACH (below, linear) {
        int64_t rise = constant_coefficient(*below, symbol);
        result->exact &= !strided.count || rise * rise == 1;
        FOR_EACH (above, linear) {
            int64_t fall = -constant_coefficient(*above, symbol);
            if (rise < 0 || fall < 0)
                continue;
            const struct poly *sum = poly_add(poly_scale(*below, fall), poly_scale(*above, rise));
            if (rise == 1 || fall == 1)
                PUSH(arena, result->constraints, sum);
            else if (rise == fall && !poly_varies(sum))
                PUSH(arena, result->required, poly_offset(poly_add(*below, *above), 1 - rise));
            else
                result->exact = false;
        }
    }
    if (result->constraints.count > MAX_CONSTRAINTS) {
        result->constraints.count = MAX_CONSTRAINTS;
        result->exact = false;
    }
    if (linear.count)
        result->constraints = without_implied(arena, result->constraints, (struct polys){0});
}

struct projection project_out(struct arena *arena, struct polys constraints, struct symbols symbols)
{
    struct projection result = {.constraints = constraints, .exact = true};
    for (int s = symbols.count - 1; s >= 0; s--)
        project_symbol(arena, &result, symbols.at[s]);
    return result;
}

struct bounds bounds_of(struct polys constraints, const struct poly *value, struct symbols symbols)
{
    struct arena *arena = value->arena;
    struct symbol *subject = poly_as_symbol(value);
    if (!subject || !symbols_hold(symbols, subject)) {
        subject = symbol_new(arena, SYMBOL_COUNTER, NULL);
        struct range only = {value, poly_offset(value, 1)};
        constraints =
            polys_join(arena, constraints, range_constraints(only, poly_symbol(arena, subject)));
    }
    struct symbols others = {0};
    FOR_EACH (symbol, symbols)
        if (*symbol != subject)
            PUSH(arena, others, *symbol);
    return bounds_on(arena, project_out(arena, constraints, others).constraints, subject);
}

typedef const struct poly *poly_chooser(const struct poly *, const struct poly *);

/* Bounds that differ by a constant pair up, which keeps the result linear. */
static struct polys looser(struct arena *arena, struct polys a, struct polys b, poly_chooser *loose,
                           poly_chooser *tight)
{
    struct polys paired = {0};
    if (!a.count || !b.count)
        return paired;
    const struct poly *tightest_a = a.at[0], *tightest_b = b.at[0];
    FOR_EACH (x, a)
        FOR_EACH (y, b)
            if (fingerprint(*x) == fingerprint(*y))
                PUSH(arena, paired, loose(*x, *y));
    if (paired.count >= a.count || paired.count >= b.count)
        return paired;
    for (int i = 1; i < a.count; i++)
        tightest_a = tight(tightest_a, a.at[i]);
    for (int i = 1; i < b.count; i++)
        tightest_b = tight(tightest_b, b.at[i]);
    PUSH(arena, paired, loose(tightest_a, tightest_b));
    return paired;
}

struct bounds bounds_union(struct arena *arena, struct bounds a, struct bounds b)
{
    return (struct bounds){looser(arena, a.lower, b.lower, poly_min, poly_max),
                           looser(arena, a.upper, b.upper, poly_max, poly_min)};
}
