/* Bounds on a polynomial over the points of a context, by eliminating counters from the inside
   out.  Unlike isl, this copes with the products of counters and sizes that addresses are. */
#include "passes/raise/raising.h"

enum { MAX_LIMITS = 10 };

/* Each polynomial is >= 0, and stands at the level of its innermost counter. */
struct domain {
    int depth;
    const struct loop *loop[MAX_DEPTH];
    struct polys bounds[MAX_DEPTH];
    struct polys conditions[MAX_DEPTH]; /* with what inner loops need to have any points */
    bool has_conditions;
};

static void add_condition(struct raising *r, struct domain *domain, const struct poly *condition)
{
    int d = domain->depth - 1;
    while (d >= 0 && !poly_uses(condition, domain->loop[d]->counter))
        d--;
    condition = poly_tighten(condition);
    if (d < 0 || domain->conditions[d].count == MAX_LIMITS ||
        polys_hold(domain->bounds[d], condition) || polys_hold(domain->conditions[d], condition))
        return;
    PUSH(r->arena, domain->conditions[d], condition);
    domain->has_conditions = true;
}

static struct polys limits_at(struct raising *r, const struct domain *domain, int d)
{
    struct polys limits = {0};
    FOR_EACH (condition, domain->conditions[d])
        PUSH(r->arena, limits, *condition);
    FOR_EACH (bound, domain->bounds[d])
        PUSH(r->arena, limits, *bound);
    return limits;
}

static int64_t constant_coefficient(const struct poly *poly, const struct symbol *counter)
{
    enum { MAX_COEFFICIENT = 1 << 16 };
    const struct poly *coefficient = poly_coefficient(poly, counter);
    int64_t number;
    return coefficient && poly_is_constant(coefficient, &number) && number < MAX_COEFFICIENT &&
                   number > -MAX_COEFFICIENT
               ? number
               : 0;
}

static void project(struct raising *r, struct domain *domain, int d)
{
    struct polys limits = limits_at(r, domain, d);
    FOR_EACH (lower, limits) {
        int64_t rise = constant_coefficient(*lower, domain->loop[d]->counter);
        for (int u = 0; rise > 0 && u < limits.count; u++) {
            int64_t fall = -constant_coefficient(limits.at[u], domain->loop[d]->counter);
            spend(r, 1);
            if (fall > 0)
                add_condition(r, domain,
                              poly_add(poly_scale(*lower, fall), poly_scale(limits.at[u], rise)));
        }
    }
}

static struct domain *make_domain(struct raising *r, const struct context *context,
                                  const struct poly *extra)
{
    struct domain *domain = NEW(r->arena, struct domain);
    domain->depth = context_loops(context, domain->loop);
    for (int d = 0; d < domain->depth; d++) {
        const struct poly *counter = poly_symbol(r->arena, domain->loop[d]->counter);
        FOR_EACH (lower, domain->loop[d]->lower)
            PUSH(r->arena, domain->bounds[d], poly_sub(counter, *lower));
        FOR_EACH (upper, domain->loop[d]->upper)
            PUSH(r->arena, domain->bounds[d], poly_offset(poly_sub(*upper, counter), -1));
    }
    if (extra)
        add_condition(r, domain, extra);
    for (; context; context = context->parent)
        FOR_EACH (condition, context->conditions)
            add_condition(r, domain, *condition);
    for (int d = domain->depth - 1; d > 0; d--)
        project(r, domain, d);
    return domain;
}

struct search {
    struct raising *r;
    const struct domain *domain;
    bool uses_conditions, may_assume;
};

static const struct poly *least_of(const struct search *s, const struct poly *poly);

/* The sign that it has throughout, or that the guard will insist on; 0 if unknown. */
static int sign_of(const struct search *s, const struct poly *poly)
{
    int sign = poly_leading_sign(poly);
    if (poly_is_constant(poly, NULL))
        return sign;
    if (is_nonnegative(s->r, poly_scale(poly, -sign)))
        return -sign;
    const struct poly *magnitude = least_of(s, poly_scale(poly, sign));
    if (magnitude && s->may_assume)
        assume(s->r, magnitude, "subscripts move in the expected direction");
    return magnitude && (s->may_assume || is_nonnegative(s->r, magnitude)) ? sign : 0;
}

static const struct poly *greatest_of(const struct search *s, const struct poly *poly)
{
    const struct poly *negated = least_of(s, poly_negate(poly));
    return negated ? poly_negate(negated) : NULL;
}

static const struct poly *least_with_extreme(const struct search *s, const struct poly *poly,
                                             const struct symbol *extreme)
{
    const struct poly *rest, *factor = poly_split(poly, extreme, &rest);
    if (!factor)
        return NULL;
    const struct poly *a = least_of(s, poly_add(rest, poly_mul(factor, extreme->left)));
    const struct poly *b = least_of(s, poly_add(rest, poly_mul(factor, extreme->right)));
    if (!a || !b)
        return NULL;
    bool exceeds_both =
        !poly_varies(factor) && sign_of(s, factor) == (extreme->kind == SYMBOL_MAX ? 1 : -1);
    return exceeds_both ? larger(s->r, a, b) : smaller(s->r, a, b);
}

static const struct symbol *innermost_counter(const struct domain *domain, const struct poly *poly)
{
    for (int d = domain->depth - 1; d >= 0; d--)
        if (poly_uses(poly, domain->loop[d]->counter))
            return domain->loop[d]->counter;
    return NULL;
}

/* rest + factor * q, with q = floor(left / right).  Where `rest` holds a multiple of `left`, that
   is a multiple of q and of the remainder, whose range is known. */
static const struct poly *least_with_quotient(const struct search *s, const struct poly *poly,
                                              const struct symbol *quotient)
{
    const struct poly *rest, *factor = poly_split(poly, quotient, &rest);
    const struct symbol *counter = innermost_counter(s->domain, quotient->left);
    if (!factor || !counter)
        return NULL;
    const struct poly *ignored, *in_left = poly_split(quotient->left, counter, &ignored);
    const struct poly *in_rest = poly_split(rest, counter, &ignored);
    const struct poly *times = in_left && in_rest ? poly_divide_exactly(in_rest, in_left) : NULL;
    const struct poly *straight = times ? poly_add(factor, poly_mul(times, quotient->right)) : NULL;
    if (times && times->count && !poly_varies(times) && !poly_varies(factor)) {
        int sign = sign_of(s, times);
        if (!sign)
            return NULL;
        rest = poly_sub(rest, poly_mul(times, quotient->left));
        if (sign < 0)
            rest = poly_add(rest, poly_mul(times, poly_offset(quotient->right, -1)));
        factor = straight;
    }
    int sign = sign_of(s, factor);
    const struct poly *end = (sign > 0 ? least_of : greatest_of)(s, quotient->left);
    if (!end || (!sign && factor->count))
        return NULL;
    return least_of(s, poly_add(rest, poly_mul(factor, floor_quotient(end, quotient->right))));
}

/* Whether it is >= 0, or is for large sizes and may be assumed. */
static bool is_plausible(const struct search *s, const struct poly *invariant)
{
    return is_nonnegative(s->r, invariant) ||
           (s->may_assume &&
            !poly_has_negative_term(poly_offset(invariant, -poly_constant_term(invariant))) &&
            poly_degree(invariant));
}

/* At one end of its loop, for what is quadratic in the counter and only rises or only falls. */
static const struct poly *least_at_an_end(const struct search *s, const struct poly *poly, int d)
{
    const struct loop *loop = s->domain->loop[d];
    const struct poly *rise = forward_difference(poly, loop->counter);
    const struct poly *first = loop->lower.at[0], *last = poly_offset(loop->upper.at[0], -1);
    for (int sign = 1; rise && sign >= -1; sign -= 2) {
        const struct poly *slope = poly_scale(rise, sign);
        const struct poly *ends[] = {
            least_of(s, poly_substitute(slope, loop->counter, first)),
            least_of(s, poly_substitute(slope, loop->counter, poly_offset(last, -1)))};
        if (!ends[0] || !ends[1])
            return NULL;
        if (!is_plausible(s, ends[0]) || !is_plausible(s, ends[1]))
            continue;
        for (int e = 0; e < 2; e++)
            assume(s->r, ends[e], "subscripts move in the expected direction");
        return least_of(s, poly_substitute(poly, loop->counter, sign > 0 ? first : last));
    }
    return NULL;
}

/* Term by term, for a counter that is squared. */
static const struct poly *least_of_powers(const struct search *s, const struct poly *poly,
                                          struct symbol *counter)
{
    const struct poly *alone = poly_symbol(poly->arena, counter);
    const struct poly *low = least_of(s, alone), *high = greatest_of(s, alone);
    const struct poly *sum = poly_constant(poly->arena, 0);
    if (!low || !high || !s->may_assume)
        return NULL;
    FOR_EACH (term, *poly) {
        const struct poly *part = poly_term(poly->arena, term);
        for (int f = 0; f < term->degree && poly_uses(part, counter); f++)
            if (sign_of(s, poly_symbol(poly->arena, term->factor[f])) <= 0)
                return NULL;
        sum = poly_add(sum, poly_substitute(part, counter, term->coefficient > 0 ? low : high));
    }
    return least_of(s, sum);
}

/* poly >= poly - k * limit for any k >= 0, and the right k removes the counter. */
static const struct poly *without_counter(const struct search *s, const struct poly *poly,
                                          const struct poly *coefficient, int sign,
                                          const struct poly *limit, const struct symbol *counter)
{
    const struct poly *slope = poly_coefficient(limit, counter);
    if (!slope || poly_leading_sign(slope) != sign)
        return NULL;
    const struct poly *times = poly_divide_exactly(coefficient, slope);
    if (!times ||
        (!poly_is_constant(slope, NULL) && !is_nonnegative(s->r, times) && sign_of(s, times) <= 0))
        return NULL;
    return poly_sub(poly, poly_mul(times, limit));
}

/* Goes on with the limit that leaves the fewest counters, or with all that leave none. */
static const struct poly *least_at_level(const struct search *s, const struct poly *poly, int d)
{
    struct symbol *counter = s->domain->loop[d]->counter;
    const struct poly *coefficient = poly_coefficient(poly, counter), *best = NULL;
    if (!coefficient)
        return least_at_an_end(s, poly, d)
                   ?: (poly_varying_factor(poly, SYMBOL_QUOTIENT)
                           ? NULL
                           : least_of_powers(s, poly, counter));
    int sign = sign_of(s, coefficient);
    struct polys limits = s->uses_conditions ? limits_at(s->r, s->domain, d) : s->domain->bounds[d];
    FOR_EACH (limit, limits) {
        const struct poly *next = without_counter(s, poly, coefficient, sign, *limit, counter);
        if (next && best && !poly_varies(next) && !poly_varies(best))
            best = larger(s->r, best, next);
        else if (next && (!best || poly_varying_terms(next) < poly_varying_terms(best)))
            best = next;
    }
    return best ? least_of(s, best) : NULL;
}

static const struct poly *least_by_loops(const struct search *s, const struct poly *poly)
{
    for (int d = s->domain->depth - 1; d >= 0; d--)
        if (poly_uses(poly, s->domain->loop[d]->counter))
            return least_at_level(s, poly, d);
    return NULL;
}

static const struct poly *least_of(const struct search *s, const struct poly *poly)
{
    if (!poly_varies(poly))
        return poly;
    spend(s->r, poly->count);
    if (poly_varying_factor(poly, SYMBOL_LOADED) || s->r->arena->overflowed)
        return NULL;
    const struct symbol *newest = NULL;
    for (enum symbol_kind kind = SYMBOL_QUOTIENT; kind <= SYMBOL_MAX; kind++) {
        const struct symbol *derived = poly_varying_factor(poly, kind);
        newest = derived && (!newest || derived->id > newest->id) ? derived : newest;
    }
    const struct poly *in_triangle = triangle_counter(newest) ? least_by_loops(s, poly) : NULL;
    if (in_triangle)
        return in_triangle;
    if (newest)
        return (newest->kind == SYMBOL_QUOTIENT ? least_with_quotient : least_with_extreme)(s, poly,
                                                                                            newest);
    return least_by_loops(s, poly);
}

/* A condition may give a much tighter bound than the loops do, or a much looser one. */
static const struct poly *search_least(struct raising *r, const struct poly *poly,
                                       struct context *context, bool may_assume)
{
    if (!poly_varies(poly))
        return poly;
    if (!context->domain)
        context->domain = make_domain(r, context, NULL);
    const struct poly *by_loops =
        least_of(&(struct search){r, context->domain, false, may_assume}, poly);
    if (!context->domain->has_conditions)
        return by_loops;
    const struct poly *by_all =
        least_of(&(struct search){r, context->domain, true, may_assume}, poly);
    if (by_loops && by_all)
        return larger(r, by_all, by_loops);
    return by_all ? by_all : by_loops;
}

const struct poly *least(struct raising *r, const struct poly *poly, struct context *context)
{
    const struct poly *bound = search_least(r, poly, context, true);
    if (!bound || r->arena->overflowed)
        refuse(r, r->focus, "the range of '%s' cannot be known before the loops run",
               "make its subscript a sum of counters times sizes");
    return bound;
}

const struct poly *greatest(struct raising *r, const struct poly *poly, struct context *context)
{
    return poly_negate(least(r, poly_negate(poly), context));
}

struct interval range_of(struct raising *r, const struct poly *poly, struct context *context)
{
    const struct poly *low = least(r, poly, context);
    return (struct interval){low, greatest(r, poly, context)};
}

struct interval interval_union(struct raising *r, struct interval a, struct interval b)
{
    if (!a.least)
        return b;
    const struct poly *low = smaller(r, a.least, b.least);
    return (struct interval){low, larger(r, a.greatest, b.greatest)};
}

bool holds_throughout(struct raising *r, const struct poly *poly, struct context *context)
{
    const struct poly *bound = search_least(r, poly, context, false);
    return bound && !r->arena->overflowed && is_nonnegative(r, bound);
}

static const struct poly *at_point(const struct poly *poly, const struct domain *domain,
                                   const struct poly *const *point, int depth)
{
    for (int d = depth - 1; d >= 0; d--)
        poly = poly_substitute(poly, domain->loop[d]->counter, point[d]);
    return poly;
}

static const struct poly *first_value(struct raising *r, const struct domain *domain,
                                      const struct poly *const *point, int d)
{
    struct symbol *counter = domain->loop[d]->counter;
    const struct poly *first = NULL, *zero = poly_constant(r->arena, 0);
    struct polys limits = limits_at(r, domain, d);
    FOR_EACH (limit, limits) {
        const struct poly *placed = at_point(*limit, domain, point, d);
        const struct poly *slope = poly_coefficient(placed, counter);
        if (!slope || poly_leading_sign(slope) <= 0)
            continue;
        assume(r, poly_offset(slope, -1), "it can divide");
        const struct poly *from =
            poly_negate(floor_quotient(poly_substitute(placed, counter, zero), slope));
        first = first ? larger(r, first, from) : from;
    }
    return first;
}

/* Guesses the first point.  It meets the loops' lower bounds by construction, and the tests are
   all the rest. */
struct polys witness_tests(struct raising *r, struct context *context, const struct poly *extra)
{
    const struct domain *domain = make_domain(r, context, extra);
    const struct poly *point[MAX_DEPTH];
    for (int d = 0; d < domain->depth; d++)
        point[d] = first_value(r, domain, point, d);
    struct polys limits = {0}, tests = {0};
    if (extra)
        PUSH(r->arena, limits, extra);
    for (; context; context = context->parent) {
        FOR_EACH (slack, context->continues)
            PUSH(r->arena, limits, *slack);
        FOR_EACH (condition, context->conditions)
            PUSH(r->arena, limits, *condition);
    }
    for (int l = limits.count - 1; l >= 0; l--)
        PUSH(r->arena, tests, at_point(limits.at[l], domain, point, domain->depth));
    return tests;
}

bool is_rectangular(const struct context *context)
{
    for (; context->parent; context = context->parent) {
        if (!context->is_entered || context->conditions.count)
            return false;
        FOR_EACH (loop, context->loops)
            if ((*loop)->lower.count + (*loop)->upper.count > 2 ||
                poly_varies((*loop)->lower.at[0]) || poly_varies((*loop)->upper.at[0]))
                return false;
    }
    return true;
}
