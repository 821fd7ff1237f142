#include "passes/analyse/dependence.h"

#include "passes/analyse/bounds.h"

#include <math.h>

struct known_distance {
    const struct poly *from, *to;
    double least;
};

struct accesses statement_accesses(struct arena *arena, const struct statement *statement)
{
    struct accesses accesses = {0}, reads = statement_reads(arena, statement);
    PUSH(arena, accesses, statement->write);
    FOR_EACH (read, reads)
        PUSH(arena, accesses, *read);
    return accesses;
}

struct symbols statement_counters(struct arena *arena, const struct statement *statement)
{
    struct symbols counters = {0};
    for (int d = 0; d < statement->depth; d++)
        PUSH(arena, counters, statement->loop[d]->counter);
    return counters;
}

bool constant_span(const struct statement *statement, const struct poly *poly, int64_t *least,
                   int64_t *most)
{
    enum { LIMIT = 1 << 20 };
    *least = *most = 0;
    FOR_EACH (term, *poly) {
        int64_t first = 1, end = 2;
        int d = 0;
        while (term->degree == 1 && d < statement->depth &&
               statement->loop[d]->counter != term->factor[0])
            d++;
        if (term->degree > 1 ||
            (term->degree &&
             (d == statement->depth || !poly_is_constant(statement->loop[d]->lower.at[0], &first) ||
              !poly_is_constant(statement->loop[d]->upper.at[0], &end))))
            return false;
        if (term->coefficient < -LIMIT || term->coefficient > LIMIT || first < -LIMIT ||
            end > LIMIT || end <= first)
            return false;
        *least += term->coefficient * (term->coefficient > 0 ? first : end - 1);
        *most += term->coefficient * (term->coefficient > 0 ? end - 1 : first);
    }
    return true;
}

static bool uses_loops_of(const struct poly *poly, const struct statement *statement)
{
    for (int d = 0; d < statement->depth; d++)
        if (poly_uses(poly, statement->loop[d]->counter))
            return true;
    return false;
}

/* The `rest` of subscript = factor * position + rest, where it is the same at every instance. */
static const struct poly *fixed_rest(const struct statement *statement,
                                     const struct poly *subscript, const struct poly *position,
                                     int64_t factor)
{
    const struct poly *rest = poly_sub(subscript, poly_scale(position, factor));
    return uses_loops_of(rest, statement) ? NULL : rest;
}

/* Most distances can be read off a subscript: a[i] meets a[j - 1] only where j - i is 1. */
static bool read_off_distance(const struct dependences *dependences,
                              const struct dependence *dependence, const struct poly *from,
                              const struct poly *to, int64_t *distance)
{
    const struct access *a = dependence->from_access, *b = dependence->to_access;
    const struct symbol *counter = poly_as_symbol(from);
    for (int d = 0; a && counter && d < a->tensor->rank; d++) {
        int64_t factor;
        if (!poly_uses(a->subscript[d], counter))
            continue;
        const struct poly *coefficient = poly_coefficient(a->subscript[d], counter);
        if (!coefficient || !poly_is_constant(coefficient, &factor))
            continue;
        const struct statement *const *statements = dependences->statements.at;
        const struct poly *rest_a =
            fixed_rest(statements[dependence->from], a->subscript[d], from, factor);
        const struct poly *rest_b =
            fixed_rest(statements[dependence->to], b->subscript[d], to, factor);
        if (rest_a && rest_b && poly_is_constant(poly_sub(rest_a, rest_b), distance) &&
            *distance % factor == 0) {
            *distance /= factor;
            return true;
        }
    }
    return false;
}

static struct system meeting(const struct dependences *dependences,
                             const struct dependence *dependence)
{
    const struct statement *const *statements = dependences->statements.at;
    return system_meet(
        system_new(dependences->solver, statements[dependence->from], dependences->facts),
        dependence->from_access, statements[dependence->to], dependence->to_access);
}

static int shared_depth(const struct dependences *dependences, const struct dependence *dependence)
{
    return statements_common_depth(dependences->statements.at[dependence->from],
                                   dependences->statements.at[dependence->to]);
}

static bool never_meet(const struct dependences *dependences, const struct dependence *dependence)
{
    const struct access *a = dependence->from_access, *b = dependence->to_access;
    for (int d = 0; a && d < a->tensor->rank; d++) {
        int64_t apart;
        if (!uses_loops_of(a->subscript[d], dependences->statements.at[dependence->from]) &&
            !uses_loops_of(b->subscript[d], dependences->statements.at[dependence->to]) &&
            poly_is_constant(poly_sub(a->subscript[d], b->subscript[d]), &apart) && apart)
            return true;
    }
    return false;
}

/* Equal accesses under equal conditions meet wherever the subscripts do not rule it out. */
static bool surely_meet(const struct dependences *dependences, const struct dependence *dependence)
{
    const struct statement *from = dependences->statements.at[dependence->from];
    const struct statement *to = dependences->statements.at[dependence->to];
    if (!shared_depth(dependences, dependence))
        return true;
    if (!dependence->from_access || !access_equal(dependence->from_access, dependence->to_access))
        return false;
    for (int d = 0; d < dependence->from_access->tensor->rank; d++)
        if (!poly_as_symbol(dependence->from_access->subscript[d]) ||
            dependence->from_access->subscript[d]->at->factor[0]->left)
            return false;
    return from == to ? !from->conditions.count : !from->conditions.count || !to->conditions.count;
}

static unsigned find_levels(const struct dependences *dependences,
                            const struct dependence *dependence)
{
    struct arena *arena = dependences->solver->arena;
    const struct statement *from = dependences->statements.at[dependence->from];
    int shared = shared_depth(dependences, dependence);
    unsigned candidates = dependence->from < dependence->to ? 1U << shared : 0;
    for (int d = shared - 1; d >= 0; d--) {
        const struct poly *counter = poly_symbol(arena, from->loop[d]->counter);
        int64_t distance;
        if (!read_off_distance(dependences, dependence, counter, counter, &distance))
            candidates |= 1U << d;
        else if (distance)
            candidates = distance > 0 ? 1U << d : 0;
    }
    if (!candidates || surely_meet(dependences, dependence))
        return candidates;
    struct system system = meeting(dependences, dependence);
    if ((candidates & (candidates - 1)) && system_is_empty(system))
        return 0;
    for (int d = 0; d <= shared; d++)
        if ((candidates >> d & 1) && system_is_empty(system_order(system, d, d < shared)))
            candidates &= ~(1U << d);
    return candidates;
}

static void consider(struct dependences *dependences, struct dependence dependence)
{
    if (never_meet(dependences, &dependence))
        return;
    dependence.levels = find_levels(dependences, &dependence);
    if (dependence.levels)
        PUSH(dependences->solver->arena, dependences->all, dependence);
}

static int errno_values(const struct expr *expr)
{
    int values = expr && expr->kind == EXPR_CALL ? expr->callee->errno_values : 0;
    for (int o = 0; expr && o < expr->arity; o++)
        values |= errno_values(expr->operand[o]);
    return values;
}

int statement_errno_values(const struct statement *statement)
{
    return errno_values(statement->value) | errno_values(statement->predicate);
}

static bool writes_back_its_read(struct accesses accesses, int position)
{
    return position && access_equal(accesses.at[0], accesses.at[position]);
}

struct dependences *find_dependences(struct solver *solver, struct statements statements,
                                     struct polys facts)
{
    struct arena *arena = solver->arena;
    struct dependences *dependences = NEW(arena, struct dependences);
    *dependences = (struct dependences){.solver = solver, .statements = statements, .facts = facts};
    struct accesses *accesses = NEW_ARRAY(arena, struct accesses, statements.count);
    int *sets_errno = NEW_ARRAY(arena, int, statements.count);
    for (int s = 0; s < statements.count; s++) {
        accesses[s] = statement_accesses(arena, statements.at[s]);
        sets_errno[s] = statement_errno_values(statements.at[s]);
    }
    for (int from = 0; from < statements.count; from++)
        for (int to = 0; to < statements.count; to++) {
            if (from > to && !statements_common_depth(statements.at[from], statements.at[to]))
                continue;
            /* Calls that all set one value leave the same errno in any order. */
            if (sets_errno[from] && sets_errno[to] &&
                (sets_errno[from] | sets_errno[to]) == (SETS_EDOM | SETS_ERANGE))
                consider(dependences, (struct dependence){.from = from, .to = to});
            for (int a = 0; a < accesses[from].count; a++)
                for (int b = 0; b < (a ? 1 : accesses[to].count); b++)
                    if (accesses[from].at[a]->tensor == accesses[to].at[b]->tensor &&
                        !writes_back_its_read(accesses[from], a) &&
                        !writes_back_its_read(accesses[to], b))
                        consider(dependences,
                                 (struct dependence){.from = from,
                                                     .to = to,
                                                     .from_access = accesses[from].at[a],
                                                     .to_access = accesses[to].at[b],
                                                     .from_writes = !a});
        }
    return dependences;
}

/* With a window of constant size, as in a[y + dy], the distance lies between two constants. */
static struct distance window_distance(const struct dependences *dependences,
                                       const struct dependence *dependence, const struct poly *from,
                                       const struct poly *to)
{
    const struct access *a = dependence->from_access, *b = dependence->to_access;
    for (int d = 0; a && d < a->tensor->rank; d++) {
        int64_t least_a, most_a, least_b, most_b;
        if (constant_span(dependences->statements.at[dependence->from],
                          poly_sub(a->subscript[d], from), &least_a, &most_a) &&
            constant_span(dependences->statements.at[dependence->to], poly_sub(b->subscript[d], to),
                          &least_b, &most_b) &&
            most_a - least_a + most_b - least_b <= WIDEST_WINDOW)
            return (struct distance){(double)(least_a - most_b), (double)(most_a - least_b)};
    }
    return (struct distance){-INFINITY, INFINITY};
}

struct distance dependence_glance(const struct dependences *dependences,
                                  const struct dependence *dependence, const struct poly *from,
                                  const struct poly *to)
{
    int64_t scale = from->count == 1 && to->count == 1 && from->at->degree && to->at->degree
                        ? greatest_common_divisor(from->at->coefficient, to->at->coefficient)
                        : 1;
    if (scale > 1) {
        const struct poly *divisor = poly_constant(from->arena, scale);
        struct distance steps = dependence_glance(
            dependences, dependence, poly_quotient(from, divisor), poly_quotient(to, divisor));
        return (struct distance){steps.least * (double)scale, steps.most * (double)scale};
    }
    const struct statement *statement = dependences->statements.at[dependence->from];
    const struct symbol *counter = poly_equal(from, to) ? poly_as_symbol(from) : NULL;
    int shared = shared_depth(dependences, dependence), level = 0;
    while (level < shared && statement->loop[level]->counter != counter)
        level++;
    bool outer_loops_agree = level < shared && !(dependence->levels & ((1U << level) - 1));
    if (outer_loops_agree && !(dependence->levels >> level & 1))
        return (struct distance){0, 0};
    int64_t distance;
    if (read_off_distance(dependences, dependence, from, to, &distance))
        return (struct distance){(double)distance, (double)distance};
    if (outer_loops_agree)
        return (struct distance){0, INFINITY};

    return shared ? (struct distance){-INFINITY, INFINITY}
                  : window_distance(dependences, dependence, from, to);
}

double dependence_least(const struct dependences *dependences, struct dependence *dependence,
                        const struct poly *from, const struct poly *to)
{
    double least = dependence_glance(dependences, dependence, from, to).least;
    if (least > -INFINITY)
        return least;
    FOR_EACH (known, dependence->distances)
        if (poly_equal(known->from, from) && poly_equal(known->to, to))
            return known->least;
    struct system system = meeting(dependences, dependence);
    int shared = shared_depth(dependences, dependence);
    least = INFINITY;
    for (int d = 0; d <= shared && least > -INFINITY; d++)
        if (dependence->levels >> d & 1)
            least = fmin(least, system_least(system_order(system, d, d < shared), from, to));
    PUSH(from->arena, dependence->distances, ((struct known_distance){from, to, least}));
    return least;
}
