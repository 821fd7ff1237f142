/* Counters are summed out one at a time, with a case for each pair of bounds that may be the
   tightest, as in Pugh's "Counting solutions to Presburger formulas". */
#include "passes/estimate/census.h"

#include <isl/constraint.h>
#include <isl/id.h>
#include <isl/options.h>
#include <isl/space.h>
#include <isl/val.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A step is the making of one monomial. */
enum { REGION_STEPS = 200000, QUESTION_STEPS = 60000, QUESTION_ISL_OPERATIONS = 100000 };
enum { SHORT_FORMULA_ISL_OPERATIONS = 25000 }; /* past which a number is the better answer */
enum { MOST_REMAINDERS = 32 };

void census_open(struct census *census, struct arena *arena)
{
    *census = (struct census){
        .algebra = {.arena = &census->scratch, .formulas = arena, .steps_left = INT64_MAX},
        .isl = isl_ctx_alloc(),
        .steps_left = REGION_STEPS};
    mpq_init(census->algebra.scratch);
    isl_options_set_on_error(census->isl, ISL_ON_ERROR_CONTINUE);
}

void census_close(struct census *census)
{
    isl_ctx_free(census->isl);
    mpq_clear(census->algebra.scratch);
    arena_free(&census->scratch);
}

/* Once the region's steps are spent, what is left is enough for a bound. */
static int64_t allowance(const struct census *census, int64_t full)
{
    return census->steps_left > 0 ? full : full / 5;
}

void census_begin(struct census *census)
{
    census->algebra.steps_left = allowance(census, QUESTION_STEPS);
    int64_t operations = census->method == METHOD_SHORT_FORMULA ? SHORT_FORMULA_ISL_OPERATIONS
                                                                : QUESTION_ISL_OPERATIONS;
    isl_ctx_set_max_operations(census->isl, (unsigned long)allowance(census, operations));
}

bool census_end(struct census *census)
{
    bool sufficed = census->algebra.steps_left >= 0;
    census->steps_left -= allowance(census, QUESTION_STEPS) - census->algebra.steps_left;
    /* The sums and formulas made between questions are as small as the answers. */
    census->algebra.steps_left = INT64_MAX;
    isl_ctx_reset_operations(census->isl);
    return sufficed;
}

struct tally tally_zero(struct census *census)
{
    const struct polynomial *zero = polynomial_integer(&census->algebra, 0);
    return (struct tally){zero, zero};
}

struct tally tally_add(struct tally a, struct tally b, int64_t b_times)
{
    return (struct tally){polynomial_add(a.expanded, polynomial_scale(b.expanded, b_times)),
                          polynomial_add(a.factored, polynomial_scale(b.factored, b_times))};
}

const struct formula *tally_formula(struct tally tally)
{
    const struct formula *expanded = polynomial_formula(tally.expanded);
    const struct formula *factored = polynomial_formula(tally.factored);
    return factored->size < expanded->size ? factored : expanded;
}

/* Adds a constraint in its lowest terms, unless a tighter one of the same slope is there. */
static void constrain(struct polynomials *constraints, const struct polynomial *constraint)
{
    constraint = polynomial_floor(constraint, polynomial_content(constraint));
    FOR_EACH (old, *constraints)
        if (polynomial_same_slope(*old, constraint)) {
            if (polynomial_sign(polynomial_sub(constraint, *old)) < 0 &&
                constraint->algebra->steps_left >= 0)
                *old = constraint;
            return;
        }
    if (constraint->algebra->steps_left >= 0)
        PUSH(constraint->algebra->arena, *constraints, constraint);
}

bool census_decide(struct census *census, const struct polynomial *polynomial)
{
    bool holds = polynomial_sign(polynomial) >= 0;
    if (!polynomial_is_number(polynomial))
        constrain(&census->conditions,
                  holds ? polynomial : polynomial_offset(polynomial_scale(polynomial, -1), -1));
    return holds;
}

const struct formula *census_conditions(struct census *census)
{
    const struct formula *all = NULL;
    FOR_EACH (condition, census->conditions) {
        const struct polynomial *negated = polynomial_scale(*condition, -1), **opposite = NULL;
        FOR_EACH (other, census->conditions)
            opposite = polynomial_equal(*other, negated) ? other : opposite;
        if (!opposite || opposite > condition)
            all = formula_join(census->algebra.formulas, FORMULA_AND, all,
                               polynomial_comparison(*condition, opposite));
    }
    return all;
}

/* The constraints on one counter, and those without it. */
struct sorted {
    struct polynomials lower, upper, others;
};

/* A plain bound comes first and so wins a tie: the last of some blocks then ends at n, whether or
   not it is full. */
static void add_bound(struct polynomials *bounds, const struct polynomial *bound)
{
    PUSH(bound->algebra->arena, *bounds, bound);
    if (polynomial_is_plain(bound)) {
        bounds->at[bounds->count - 1] = bounds->at[0];
        bounds->at[0] = bound;
    }
}

static struct sorted sort_by(struct polynomials constraints, int counter)
{
    struct sorted sorted = {0};
    FOR_EACH (constraint, constraints) {
        struct algebra *algebra = (*constraint)->algebra;
        int64_t slope = polynomial_coefficient(*constraint, counter);
        const struct polynomial *x = polynomial_variable(algebra, counter);
        if (slope > 0)
            add_bound(&sorted.lower, polynomial_sub(x, *constraint));
        else if (slope < 0)
            add_bound(&sorted.upper, polynomial_add(x, *constraint));
        else
            PUSH(algebra->arena, sorted.others, *constraint);
    }
    return sorted;
}

/* Before a counter has bounds that are polynomials, another that shares a constraint with it may
   have to be split by its remainder: 2*x <= y needs y = 2*y' + r. */
struct pick {
    int counter;
    double splits;
    int cases;
    int to_split;
    int64_t modulus;
};

static struct pick assess(struct polynomials constraints, int counter)
{
    struct pick pick = {.counter = counter, .splits = 1};
    int lowers = 0, uppers = 0;
    FOR_EACH (constraint, constraints) {
        int64_t slope = polynomial_coefficient(*constraint, counter);
        lowers += slope > 0;
        uppers += slope < 0;
        for (int other = 0; llabs(slope) > 1 && other < COUNTER_VARIABLES; other++) {
            int64_t modulus = llabs(slope) / greatest_common_divisor(
                                                 slope, polynomial_coefficient(*constraint, other));
            pick.splits *= (double)modulus;
            if (modulus > 1) {
                pick.to_split = other;
                pick.modulus = modulus;
            }
        }
    }
    pick.cases = lowers * uppers;
    return pick;
}

static struct pick pick_counter(struct polynomials constraints, uint32_t counters)
{
    struct pick best = {.splits = INFINITY};
    for (int counter = COUNTER_VARIABLES - 1; counter >= 0; counter--) {
        if (!(counters >> counter & 1))
            continue;
        struct pick pick = assess(constraints, counter);
        if (pick.splits < best.splits || (pick.splits == best.splits && pick.cases < best.cases))
            best = pick;
    }
    return best;
}

static const struct polynomial *sum_over(struct census *census, struct polynomials constraints,
                                         uint32_t counters, const struct polynomial *weight);

static const struct polynomial *sum_with(struct census *census, struct polynomials constraints,
                                         uint32_t counters, const struct polynomial *weight,
                                         int counter, const struct polynomial *value)
{
    struct polynomials changed = {0};
    FOR_EACH (constraint, constraints)
        constrain(&changed, polynomial_substitute(*constraint, counter, value));
    return sum_over(census, changed, counters, polynomial_substitute(weight, counter, value));
}

/* That bound `chosen` is the tightest, and the first of any that tie. */
static void require_tightest(struct polynomials *constraints, struct polynomials bounds, int chosen,
                             int sign)
{
    for (int other = 0; other < bounds.count; other++) {
        const struct polynomial *lead = polynomial_sub(bounds.at[chosen], bounds.at[other]);
        if (other != chosen)
            constrain(constraints,
                      polynomial_offset(polynomial_scale(lead, sign), -(other < chosen)));
    }
}

static const struct polynomial *sum_between(struct census *census, struct polynomials constraints,
                                            uint32_t counters, const struct polynomial *weight,
                                            int counter)
{
    struct sorted sorted = sort_by(constraints, counter);
    FOR_EACH (lower, sorted.lower)
        FOR_EACH (upper, sorted.upper)
            if (polynomial_equal(*lower, *upper))
                return sum_with(census, constraints, counters, weight, counter, *lower);
    if (!sorted.lower.count || !sorted.upper.count)
        census->algebra.steps_left = -1;
    const struct polynomial *total = polynomial_integer(&census->algebra, 0);
    for (int l = 0; l < sorted.lower.count; l++)
        for (int u = 0; u < sorted.upper.count; u++) {
            struct polynomials rest = {0};
            FOR_EACH (other, sorted.others)
                PUSH(census->algebra.arena, rest, *other);
            require_tightest(&rest, sorted.lower, l, 1);
            require_tightest(&rest, sorted.upper, u, -1);
            constrain(&rest, polynomial_sub(sorted.upper.at[u], sorted.lower.at[l]));
            const struct polynomial *summed =
                polynomial_sum(weight, counter, sorted.lower.at[l], sorted.upper.at[u]);
            total = polynomial_add(total, sum_over(census, rest, counters, summed));
        }
    return total;
}

/* Whether the sizes fail a constraint on them alone.  That is then all the reason needed. */
static bool is_ruled_out(struct census *census, struct polynomials constraints)
{
    const struct polynomial *reason = NULL;
    FOR_EACH (constraint, constraints)
        if (!polynomial_counters(*constraint) && polynomial_sign(*constraint) < 0 &&
            (!reason || polynomial_is_number(*constraint)))
            reason = *constraint;
    return reason && !census_decide(census, reason);
}

static const struct polynomial *sum_over(struct census *census, struct polynomials constraints,
                                         uint32_t counters, const struct polynomial *weight)
{
    struct algebra *algebra = &census->algebra;
    const struct polynomial *total = polynomial_integer(algebra, 0);
    if (algebra->steps_left < 0 || is_ruled_out(census, constraints))
        return total;
    if (!counters) {
        FOR_EACH (constraint, constraints)
            census_decide(census, *constraint);
        return weight;
    }
    struct pick pick = pick_counter(constraints, counters);
    if (pick.splits == 1)
        return sum_between(census, constraints, counters & ~(UINT32_C(1) << pick.counter), weight,
                           pick.counter);
    const struct polynomial *multiple =
        polynomial_scale(polynomial_variable(algebra, pick.to_split), pick.modulus);
    if (!pick.modulus || pick.modulus > MOST_REMAINDERS)
        algebra->steps_left = -1;
    for (int64_t remainder = 0; remainder < pick.modulus && algebra->steps_left >= 0; remainder++)
        total = polynomial_add(total, sum_with(census, constraints, counters, weight, pick.to_split,
                                               polynomial_offset(multiple, remainder)));
    return total;
}

/* The counters that constraints tie to the first of `counters`. */
static uint32_t tied_counters(struct polynomials constraints, uint32_t counters)
{
    uint32_t tied = counters & -counters;
    for (uint32_t before = 0; tied != before;) {
        before = tied;
        FOR_EACH (constraint, constraints)
            if (polynomial_counters(*constraint) & tied)
                tied |= polynomial_counters(*constraint);
    }
    return tied;
}

/* A product, with a factor for each group of counters that is independent of the rest. */
static struct tally count_points(struct census *census, struct polynomials constraints,
                                 int dimensions)
{
    struct algebra *algebra = &census->algebra;
    const struct polynomial *one = polynomial_integer(algebra, 1);
    struct tally product = {one, one};
    if (is_ruled_out(census, constraints))
        return tally_zero(census);
    uint32_t left = (uint32_t)((UINT64_C(1) << dimensions) - 1);
    for (bool is_last = false; !is_last && product.expanded->count;) {
        uint32_t tied = tied_counters(constraints, left);
        struct polynomials own = {0};
        FOR_EACH (constraint, constraints)
            if (tied ? polynomial_counters(*constraint) & tied : !polynomial_counters(*constraint))
                PUSH(algebra->arena, own, *constraint);
        const struct polynomial *factor = sum_over(census, own, tied, one);
        product.expanded = polynomial_mul(product.expanded, factor);
        product.factored = polynomial_mul(product.factored, polynomial_bracket(factor));
        is_last = !tied;
        left &= ~tied;
    }
    return product;
}

struct counting {
    struct census *census;
    struct tally total;
    struct polynomials constraints;
};

static const struct polynomial *integer_of(struct algebra *algebra, isl_val *value)
{
    if (!value || fabs(isl_val_get_d(value)) > 0x1p62)
        algebra->steps_left = -1;
    int64_t integer = algebra->steps_left < 0 ? 0 : isl_val_get_num_si(value);
    isl_val_free(value);
    return polynomial_integer(algebra, integer);
}

static isl_stat take_constraint(isl_constraint *constraint, void *context)
{
    struct counting *counting = context;
    struct algebra *algebra = &counting->census->algebra;
    isl_space *space = isl_constraint_get_space(constraint);
    const struct polynomial *sum = integer_of(algebra, isl_constraint_get_constant_val(constraint));
    const enum isl_dim_type types[] = {isl_dim_param, isl_dim_set};
    for (const enum isl_dim_type *type = types; type < types + COUNT_OF(types); type++)
        for (int d = 0; d < isl_space_dim(space, *type); d++) {
            if (isl_constraint_involves_dims(constraint, *type, (unsigned)d, 1) == isl_bool_false)
                continue;
            const struct polynomial *variable = polynomial_variable(algebra, d);
            if (*type == isl_dim_param) {
                isl_id *id = isl_space_get_dim_id(space, *type, (unsigned)d);
                variable = isl_id_get_user(id);
                isl_id_free(id);
            }
            isl_val *slope = isl_constraint_get_coefficient_val(constraint, *type, d);
            sum = polynomial_add(sum, polynomial_mul(variable, integer_of(algebra, slope)));
        }
    constrain(&counting->constraints, sum);
    if (isl_constraint_is_equality(constraint))
        constrain(&counting->constraints, polynomial_scale(sum, -1));
    isl_constraint_free(constraint);
    bool is_read = space;
    isl_space_free(space);
    return is_read ? isl_stat_ok : isl_stat_error;
}

/* Each quotient becomes a counter that takes just one value. */
static isl_stat count_piece(isl_basic_set *piece, void *context)
{
    struct counting *counting = context;
    piece = isl_basic_set_lift(piece);
    int dimensions = isl_basic_set_dim(piece, isl_dim_set);
    counting->constraints = (struct polynomials){0};
    isl_stat status = isl_stat_error;
    if (dimensions >= 0 && dimensions <= COUNTER_VARIABLES)
        status = isl_basic_set_foreach_constraint(piece, take_constraint, counting);
    isl_basic_set_free(piece);
    if (status == isl_stat_ok)
        counting->total = tally_add(
            counting->total, count_points(counting->census, counting->constraints, dimensions), 1);
    return counting->census->algebra.steps_left < 0 ? isl_stat_error : status;
}

/* isl gives a short count when its budget runs out, and says so only in its context. */
static struct tally scan(struct census *census, isl_set *set)
{
    isl_ctx_reset_error(census->isl);
    const struct polynomial *points = integer_of(&census->algebra, isl_set_count_val(set));
    if (isl_ctx_last_error(census->isl) != isl_error_none)
        census->algebra.steps_left = -1;
    isl_set_free(set);
    return (struct tally){points, points};
}

struct tally census_count(struct census *census, isl_set *set)
{
    if (census->method == METHOD_SCAN)
        return scan(census, set);
    struct counting counting = {census, tally_zero(census), {0}};
    set = isl_set_compute_divs(set);
    if (isl_set_n_basic_set(set) > 1)
        set = isl_set_compute_divs(isl_set_make_disjoint(isl_set_coalesce(set)));
    if (isl_set_foreach_basic_set(set, count_piece, &counting) != isl_stat_ok)
        census->algebra.steps_left = -1;
    isl_set_free(set);
    return counting.total;
}
