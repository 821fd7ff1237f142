/* How often a statement runs, at the sizes that the symbols hold. */
#include "passes/plan/cost.h"

#include <math.h>

enum { TYPICAL_TRIPS = 64, SAMPLES = 3, MOST_SAMPLED_LOOPS = 3 };

struct span {
    double lower, upper;
};

struct sampler {
    int depth;
    struct symbol *counter[MAX_DEPTH];
    struct bounds bounds[MAX_DEPTH];
    bool is_sampled[MAX_DEPTH]; /* inner loops' bounds depend on it */
    double entered[MAX_DEPTH];  /* the steps of each loop, in all */
    double middle[MAX_DEPTH];   /* the sum of the counter over those steps */
};

static int64_t as_size(double value)
{
    return (int64_t)floor(fmax(fmin(value, 1e15), -1e15));
}

static struct span span_of(struct bounds bounds)
{
    struct span span = {-INFINITY, INFINITY};
    FOR_EACH (lower, bounds.lower)
        span.lower = fmax(span.lower, poly_estimate(*lower));
    FOR_EACH (upper, bounds.upper)
        span.upper = fmin(span.upper, poly_estimate(*upper));
    /* Sizes that are assumed one by one may leave a loop empty. */
    const struct poly *lower = bounds.lower.at[0], *upper = bounds.upper.at[0];
    if (span.upper <= span.lower && poly_estimate(upper) <= poly_estimate(lower) &&
        !poly_varies(lower) && !poly_varies(upper) &&
        !poly_is_constant(poly_sub(upper, lower), NULL))
        span.upper = span.lower + TYPICAL_TRIPS;
    return span;
}

static struct bounds axis_bounds(const struct axis *axis)
{
    struct range *range = (struct range *)&axis->range;
    return (struct bounds){{&range->lower, 1, 1}, {&range->upper, 1, 1}};
}

double measure_axis(struct axis axis)
{
    struct span span = span_of(axis_bounds(&axis));
    axis.counter->size = as_size((span.lower + span.upper) / 2);
    return fmax(span.upper - span.lower, 1);
}

/* The midpoint rule, on a few slices of each loop that others depend on. */
static void sample(struct sampler *s, int level, double weight)
{
    if (level == s->depth)
        return;
    struct span span = span_of(s->bounds[level]);
    double trips = span.upper - span.lower;
    if (trips <= 0)
        return;
    s->entered[level] += weight * trips;
    s->middle[level] += weight * trips * (span.lower + span.upper) / 2;
    int slices = s->is_sampled[level] ? (int)fmin(trips, SAMPLES) : 1;
    for (int slice = 0; slice < slices; slice++) {
        s->counter[level]->size = as_size(span.lower + trips * (slice + 0.5) / slices);
        sample(s, level + 1, weight * trips / slices);
    }
}

static bool bounds_use(struct bounds bounds, const struct symbol *counter)
{
    FOR_EACH (lower, bounds.lower)
        if (poly_uses(*lower, counter))
            return true;
    FOR_EACH (upper, bounds.upper)
        if (poly_uses(*upper, counter))
            return true;
    return false;
}

/* Each condition bounds the innermost loop that it holds. */
static void add_conditions(struct arena *arena, struct sampler *s, struct polys conditions)
{
    FOR_EACH (condition, conditions) {
        int level = s->depth - 1;
        while (level >= 0 && !poly_uses(*condition, s->counter[level]))
            level--;
        int direction = level >= 0 ? bound_direction(*condition, s->counter[level]) : 0;
        if (!direction)
            continue;
        struct polys *side = direction > 0 ? &s->bounds[level].lower : &s->bounds[level].upper;
        side->capacity = side->count;
        PUSH(arena, *side, bound_from(*condition, s->counter[level]));
    }
}

struct measure measure(struct arena *arena, struct axes axes, const struct statement *statement)
{
    struct sampler s = {.depth = axes.count + statement->depth};
    for (int d = 0; d < s.depth; d++) {
        const struct loop *loop = d < axes.count ? NULL : statement->loop[d - axes.count];
        s.counter[d] = loop ? loop->counter : axes.at[d].counter;
        s.bounds[d] = loop ? (struct bounds){loop->lower, loop->upper} : axis_bounds(&axes.at[d]);
    }
    add_conditions(arena, &s, statement->conditions);
    for (int d = 0, sampled = 0; d < s.depth && sampled < MOST_SAMPLED_LOOPS;
         sampled += s.is_sampled[d++])
        for (int inner = d + 1; inner < s.depth; inner++)
            s.is_sampled[d] |= bounds_use(s.bounds[inner], s.counter[d]);
    sample(&s, 0, 1);

    struct measure m = {.depth = s.depth, .points = 1};
    for (int d = 0; d < s.depth; d++) {
        m.counter[d] = s.counter[d];
        m.trips[d] = fmax(s.entered[d] / m.points, 1);
        m.points *= m.trips[d];
        s.counter[d]->size = s.entered[d] > 0 ? as_size(s.middle[d] / s.entered[d]) : 0;
    }
    return m;
}
