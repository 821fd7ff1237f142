/* Loops as counters with bounds, and the variables that step with them. */
#include "passes/raise/raising.h"

struct loop *loop_new(struct raising *r, const char *name, const struct poly *lower,
                      const struct poly *upper, struct place place)
{
    struct loop *loop = NEW(r->arena, struct loop);
    loop->counter = symbol_new(r->arena, SYMBOL_COUNTER, name);
    loop->place = place;
    if (lower)
        PUSH(r->arena, loop->lower, lower);
    if (upper)
        PUSH(r->arena, loop->upper, upper);
    return loop;
}

static _Noreturn void refuse_step(struct raising *r, const struct ssa_value *phi)
{
    refuse(r, phi, "'%s' does not advance by the same amount in each round",
           "compute it from the loop counters");
}

static struct index step_of(struct raising *r, const struct ssa_value *phi);

static struct index add_indices(struct index a, struct index b, bool cannot_wrap)
{
    return (struct index){poly_add(a.poly, b.poly), a.is_exact && b.is_exact && cannot_wrap};
}

static struct index growth(struct raising *r, const struct ssa_value *value,
                           const struct ssa_value *phi);

/* A pointer that an inner loop bumps has moved by that loop's step times its rounds. */
static struct index growth_through_loop(struct raising *r, const struct ssa_value *inner,
                                        const struct ssa_value *phi)
{
    struct context *scope = context_of(r, inner);
    bound_loop(r, scope);
    struct index moved = step_of(r, inner);
    if (poly_uses(moved.poly, scope->counter))
        refuse_step(r, inner);
    moved.poly = poly_mul(moved.poly, poly_sub(scope->last, scope->start));
    return add_indices(growth(r, phi_operand(inner, outline_of(r, scope->loop)->entry), phi), moved,
                       true);
}

static struct index growth_through_join(struct raising *r, const struct ssa_value *join,
                                        const struct ssa_value *phi)
{
    struct index first = growth(r, join->operands.at[0], phi);
    for (int o = 1; o < join->operands.count; o++) {
        struct index other = growth(r, join->operands.at[o], phi);
        if (!poly_equal(first.poly, other.poly))
            refuse_step(r, phi);
        first.is_exact &= other.is_exact;
    }
    return first;
}

/* value - phi, at the end of a round of the loop of `phi`. */
static struct index growth(struct raising *r, const struct ssa_value *value,
                           const struct ssa_value *phi)
{
    if (value == phi)
        return (struct index){poly_constant(r->arena, 0), true};
    if (!grows_from(r, value, phi))
        refuse_step(r, phi);
    if (is_loop_phi(value))
        return growth_through_loop(r, value, phi);
    if (value->kind == SSA_PHI)
        return growth_through_join(r, value, phi);
    int link = ssa_is_op(value, OP_ADD) && grows_from(r, value->operands.at[1], phi);
    struct index before = growth(r, value->operands.at[link], phi);
    if (value->operands.count == 1)
        return (struct index){before.poly, before.is_exact && value->kind == SSA_COPY};
    struct index added = index_at(r, value->operands.at[!link], context_of(r, phi));
    if (value->op == OP_SUB)
        added.poly = poly_negate(added.poly);
    return add_indices(before, added, value->cannot_wrap);
}

static struct index step_of(struct raising *r, const struct ssa_value *phi)
{
    struct value_note *note = note_of(r, phi);
    if (!note->step.poly) {
        descend(r);
        note->step = growth(r, phi_operand(phi, outline_of(r, phi->block->loop)->latch), phi);
        r->depth--;
    }
    return note->step;
}

/* The variable that the loop's test looks at. */
static const struct ssa_value *tested_phi(const struct ssa_value *value,
                                          const struct ssa_block *header, int room)
{
    if (value->kind == SSA_PHI)
        return value->block == header ? value : NULL;
    if (!room || (value->kind != SSA_OP && value->kind != SSA_COPY))
        return NULL;
    FOR_EACH (operand, value->operands) {
        const struct ssa_value *phi = tested_phi(*operand, header, room - 1);
        if (phi)
            return phi;
    }
    return NULL;
}

static const char *counter_name(struct raising *r, const struct ssa_loop *loop,
                                const struct ssa_value *phi, bool is_counter)
{
    if (!phi || !phi->name)
        return ssa_counter_name(r->arena, loop);
    return is_counter ? phi->name : arena_format(r->arena, "%s_step", phi->name);
}

/* The user's own variable is the counter if it rises by 1 from an affine start. */
static void choose_counter(struct raising *r, struct context *scope)
{
    enum { TEST_DEPTH = 6 };
    if (scope->counter)
        return;
    const struct outline *outline = outline_of(r, scope->loop);
    const struct ssa_value *test = outline->tests.at[0]->condition;
    const struct ssa_value *phi = tested_phi(test, scope->loop->header, TEST_DEPTH);
    const struct poly *start = NULL;
    if (phi && !phi->is_pointer && grows_from(r, phi_operand(phi, outline->latch), phi) &&
        poly_is(step_of(r, phi).poly, 1))
        start = index_at(r, phi_operand(phi, outline->entry), scope->parent).poly;
    bool is_own = start && (poly_is_affine(start) || poly_varying_factor(start, SYMBOL_MAX));
    struct loop *loop =
        loop_new(r, counter_name(r, scope->loop, phi, is_own), NULL, NULL, scope->loop->place);
    loop->may_reassociate = scope->loop->may_reassociate;
    PUSH(r->arena, scope->loops, loop);
    scope->counter = loop->counter;
    scope->start = is_own ? start : poly_constant(r->arena, 0);
}

/* An inner loop ends at max(end, start), which in a triangle is its end. */
static const struct poly *without_empty_rows(struct raising *r, const struct ssa_value *phi,
                                             const struct poly *step)
{
    const struct symbol *last = poly_varying_factor(step, SYMBOL_MAX);
    if (!last)
        return step;
    add_premise(r, (struct premise){.kind = PREMISE_NONNEGATIVE,
                                    .value = phi,
                                    .context = context_of(r, phi),
                                    .poly = poly_sub(last->left, last->right),
                                    .purpose = "no row has a negative length"});
    return poly_substitute(step, last, last->left);
}

struct index induction_index(struct raising *r, const struct ssa_value *phi)
{
    struct context *scope = context_of(r, phi);
    choose_counter(r, scope);
    const struct poly *rounds = poly_sub(poly_symbol(r->arena, scope->counter), scope->start);
    struct index cycling = cycling_index(r, phi, rounds);
    if (cycling.poly)
        return cycling;
    struct index step = step_of(r, phi);
    step.poly =
        poly_uses(step.poly, scope->counter)
            ? running_total(without_empty_rows(r, phi, step.poly), scope->counter, scope->start)
            : poly_mul(step.poly, rounds);
    if (!step.poly)
        refuse_step(r, phi);
    return add_indices(
        index_at(r, phi_operand(phi, outline_of(r, scope->loop)->entry), scope->parent), step,
        true);
}

static _Noreturn void refuse_test(struct raising *r, const struct ssa_value *test)
{
    refuse(r, test, "the rounds of the loop cannot be counted from its test, '%s'",
           "compare a counter with a bound that the loop does not change");
}

/* A test against min(a, b) is two tests.  `sign` is that of the coefficients to look for. */
static void add_each_side(struct raising *r, struct polys *list, const struct poly *poly, int sign)
{
    enum { MAX_BOUNDS = 4 };
    struct symbol *extreme = poly_varying_factor(poly, sign > 0 ? SYMBOL_MIN : SYMBOL_MAX);
    const struct poly *rest, *factor = extreme ? poly_split(poly, extreme, &rest) : NULL;
    if (factor && poly_is_constant(factor, NULL) && poly_leading_sign(factor) > 0 &&
        list->count < MAX_BOUNDS) {
        add_each_side(r, list, poly_add(rest, poly_mul(factor, extreme->left)), sign);
        add_each_side(r, list, poly_add(rest, poly_mul(factor, extreme->right)), sign);
    } else if (!polys_hold(*list, poly))
        PUSH(r->arena, *list, poly);
}

static void require_at_loop(struct raising *r, struct context *scope, const struct ssa_value *test,
                            const struct poly *poly, const char *what)
{
    add_premise(r, (struct premise){.kind = PREMISE_NONNEGATIVE,
                                    .value = test,
                                    .context = scope->parent,
                                    .poly = poly,
                                    .purpose = arena_format(r->arena, "the loop over '%s' %s",
                                                            scope->counter->name, what)});
}

/* `slack` falls by `fall` in each round, and the loop goes on while it is >= 0. */
static void add_limit(struct raising *r, struct context *scope, const struct ssa_value *test,
                      const struct poly *slack)
{
    const struct poly *rise = poly_coefficient(slack, scope->counter);
    if (!rise || poly_leading_sign(rise) >= 0 || poly_varies(rise) ||
        poly_varying_factor(slack, SYMBOL_LOADED))
        refuse_test(r, test);
    const struct poly *fall = poly_negate(rise), *zero = poly_constant(r->arena, 0);
    add_premise(r, (struct premise){.kind = PREMISE_DIVISOR, .value = test, .poly = fall});
    if (outline_of(r, scope->loop)->tests_last)
        slack = poly_add(slack, fall);
    const struct poly *at_zero = poly_substitute(slack, scope->counter, zero);
    PUSH(r->arena, scope->continues, slack);
    PUSH(r->arena, scope->loops.at[0]->upper, floor_quotient(poly_add(at_zero, fall), fall));
}

const struct poly *row_length(struct raising *r, const struct ssa_value *value,
                              const struct poly *difference)
{
    const struct poly *ends = poly_constant(r->arena, 0);
    FOR_EACH (term, *difference)
        if (term->degree == 1 && term->factor[0]->kind == SYMBOL_LOADED &&
            term->factor[0]->is_address && term_varies(term))
            ends = poly_add(ends, poly_term(r->arena, term));
    if (ends->count != 2 || ends->at[0].coefficient + ends->at[1].coefficient)
        return difference;
    const struct poly *first = ends;
    for (struct context *scope = context_of(r, value)->scope; scope->parent;
         scope = scope->parent->scope)
        if (scope->counter)
            first = poly_substitute(first, scope->counter, scope->start);
    add_premise(
        r, (struct premise){.kind = PREMISE_UNIFORM, .value = value, .poly = ends, .first = first});
    return poly_add(poly_sub(difference, ends), first);
}

/* `a != b` ends the loop only if the counter meets its bound exactly, and before it wraps. */
static const struct poly *slack_until_equal(struct raising *r, struct context *scope,
                                            const struct ssa_value *test)
{
    const struct ssa_value *left = test->operands.at[0], *right = test->operands.at[1];
    const struct poly *gap = index_at(r, left, scope).poly;
    gap = row_length(r, test, poly_sub(index_at(r, right, scope).poly, gap));
    const struct poly *rise = poly_coefficient(gap, scope->counter);
    if (!rise || !rise->count || poly_varies(rise))
        refuse_test(r, test);
    gap = poly_scale(gap, -poly_leading_sign(rise));
    const struct poly *fall = poly_scale(rise, poly_leading_sign(rise));
    const struct poly *first = poly_substitute(gap, scope->counter, scope->start);
    const struct poly *whole = poly_mul(floor_quotient(first, fall), fall);
    require_at_loop(r, scope, test, first, "ends");
    require_at_loop(r, scope, test, poly_sub(whole, first), "meets its bound");
    add_premise(r, (struct premise){.kind = PREMISE_IN_RANGE,
                                    .value = test,
                                    .context = scope->parent,
                                    .poly = first,
                                    .type = scalar_integer(scalar_bytes(left->type), false)});
    return poly_sub(gap, fall);
}

/* GCC writes `i < 1` as `i == 0`. */
static const struct poly *slack_while_equal(struct raising *r, struct context *scope,
                                            const struct ssa_value *test)
{
    const struct poly *gap = poly_sub(index_at(r, test->operands.at[0], scope).poly,
                                      index_at(r, test->operands.at[1], scope).poly);
    const struct poly *rounds = poly_sub(poly_symbol(r->arena, scope->counter), scope->start);
    if (outline_of(r, scope->loop)->tests_last ||
        (!poly_equal(gap, rounds) && !poly_equal(gap, poly_negate(rounds))))
        refuse_test(r, test);
    return poly_negate(rounds);
}

static void add_test(struct raising *r, struct context *scope, struct test test)
{
    test = plain_test(test);
    const struct ssa_value *value = test.value;
    if (ssa_is_op(value, test.holds ? OP_AND : OP_OR) && !outline_of(r, scope->loop)->tests_last) {
        FOR_EACH (operand, value->operands)
            add_test(r, scope, (struct test){*operand, test.holds});
        return;
    }
    enum op op = test_op(test);
    if (!op_is_comparison(op) || !is_inside(r, value))
        refuse_test(r, value);
    struct polys slacks = {0};
    if (op == OP_NE || op == OP_EQ)
        PUSH(r->arena, slacks,
             (op == OP_NE ? slack_until_equal : slack_while_equal)(r, scope, value));
    else {
        const struct poly *left = exact_index(r, value->operands.at[0], value, scope);
        const struct poly *right = exact_index(r, value->operands.at[1], value, scope);
        add_each_side(r, &slacks, comparison_slack(op, left, right), 1);
    }
    FOR_EACH (slack, slacks)
        add_limit(r, scope, value, *slack);
}

/* The clean-up loop after an unrolled one is often empty. */
static bool is_remainder(const struct poly *rounds)
{
    FOR_EACH (term, *rounds)
        for (int f = 0; f < term->degree; f++)
            if (term->coefficient < 0 && term->factor[f]->right)
                return true;
    return false;
}

static bool is_unconditional(const struct context *context)
{
    for (; context->parent; context = context->parent)
        if (context->kind != CONTEXT_LOOP)
            return false;
    return true;
}

static void assume_entered(struct raising *r, struct context *scope)
{
    const struct outline *outline = outline_of(r, scope->loop);
    struct polys first = {0};
    scope->is_entered = is_unconditional(scope);
    FOR_EACH (slack, scope->continues) {
        const struct poly *at_start = poly_substitute(*slack, scope->counter, scope->start);
        PUSH(r->arena, first, at_start);
        scope->is_entered &= !poly_varies(at_start) && !is_remainder(at_start);
    }
    if (scope->is_entered || outline->tests_last)
        FOR_EACH (slack, first)
            require_at_loop(r, scope, outline->tests.at[0]->condition, *slack, "runs");
}

void bound_loop(struct raising *r, struct context *scope)
{
    if (scope->progress == FINISHED)
        return;
    const struct outline *outline = outline_of(r, scope->loop);
    if (scope->progress == UNDER_WAY)
        refuse_test(r, outline->tests.at[0]->condition);
    scope->progress = UNDER_WAY;
    choose_counter(r, scope);
    struct loop *loop = scope->loops.at[0];
    add_each_side(r, &loop->lower, scope->start, -1);
    FOR_EACH (block, outline->tests)
        add_test(r, scope,
                 (struct test){(*block)->condition, (*block)->successors.at[0] != outline->after});
    assume_entered(r, scope);
    const struct poly *end = loop->upper.at[0];
    FOR_EACH (upper, loop->upper)
        end = poly_min(end, *upper);
    if (outline->tests_last)
        scope->last = poly_offset(end, -1);
    else
        scope->last = scope->is_entered ? end : poly_max(end, scope->start);
    scope->progress = FINISHED;
}
