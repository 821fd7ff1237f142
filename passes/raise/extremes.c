/* A choice between indices by comparing them, as a minimum or maximum:

       r < 0 ? 0 : r >= h ? h - 1 : r  is  max(0, min(h - 1, r)), if h >= 1

   or as a remainder: i == 0 ? n - 1 : i - 1  is  (i - 1) mod n. */
#include "passes/raise/raising.h"

#include <math.h>

/* 1 if `taken` is the greater just where `slack` >= 0, -1 if it is the lesser, or else 0. */
static int order_by(const struct poly *slack, const struct poly *taken, const struct poly *other)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        const struct poly *tie = poly_sub(poly_scale(poly_sub(taken, other), sign), slack);
        const struct poly *mirrored = poly_sub(tie, slack); /* as in p >= n ? 2 * n - 2 - p : p */
        if (poly_is(tie, 0) || poly_is(tie, 1) || poly_is(mirrored, 0) || poly_is(mirrored, 1) ||
            poly_is(mirrored, 2))
            return sign;
    }
    return 0;
}

/* The same, against one operand of a minimum or maximum: a guess, which needs a test. */
static int likely_order(const struct poly *slack, const struct poly *const *arm)
{
    for (int side = 0; side < 2; side++) {
        const struct symbol *extreme = poly_as_symbol(arm[side]);
        if (!extreme || (extreme->kind != SYMBOL_MIN && extreme->kind != SYMBOL_MAX))
            continue;
        const struct poly *plain[] = {arm[0], arm[1]};
        plain[side] = poly_varies(extreme->left) ? extreme->left : extreme->right;
        return order_by(slack, plain[0], plain[1]);
    }
    return 0;
}

/* `index` is taken where `slack` >= 0, and `other` one period away from it; or else null. */
static const struct poly *wrapped(struct raising *r, const struct ssa_value *test,
                                  const struct poly *slack, const struct poly *index,
                                  const struct poly *other)
{
    int sign = poly_varies(poly_sub(index, slack)) ? -1 : 1; /* 1 if it wraps below its range */
    const struct poly *edge = poly_sub(index, poly_scale(slack, sign));
    const struct poly *beyond = poly_varies(other) ? index : poly_offset(edge, -sign);
    const struct poly *period = poly_scale(poly_sub(other, beyond), sign);
    if (!poly_varies(index) || !poly_is_affine(index) || poly_varies(edge) || poly_varies(period) ||
        poly_leading_sign(period) <= 0 || poly_is(period, 1) || flow_is_head(r->flow, test->block))
        return NULL;
    const struct poly *limits[] = {poly_offset(poly_sub(period, slack), -1),
                                   poly_varies(other) ? poly_add(slack, period)
                                                      : poly_offset(slack, 1)};
    /* i + d may well pass the other end too, where a second test brings it back. */
    if (poly_varying_terms(index) > 1 && !one_sided_gap(r, test, limits[0]))
        return NULL;
    add_premise(r, (struct premise){.kind = PREMISE_DIVISOR, .value = test, .poly = period});
    for (int l = 0; l < COUNT_OF(limits); l++)
        add_premise(r, (struct premise){.kind = PREMISE_NONNEGATIVE,
                                        .value = test,
                                        .poly = limits[l],
                                        .purpose = "an index wraps round only once"});
    const struct poly *origin = sign > 0 ? edge : poly_offset(poly_sub(edge, period), 1);
    return poly_sub(index, poly_mul(period, poly_quotient(poly_sub(index, origin), period)));
}

/* How far an arm is from being just a counter. */
static double strays(const struct poly *arm)
{
    const struct poly *fixed = poly_fixed_part(arm);
    if (!poly_varies(arm))
        return INFINITY;
    return poly_degree(fixed) ? 0x1p64 * fixed->count : fabs((double)poly_constant_term(fixed));
}

/* `sides` are where each arm is taken, or null for a select. */
static const struct poly *extreme_of(struct raising *r, struct test test,
                                     const struct poly *const *arm, struct context *const *sides)
{
    test = plain_test(test);
    enum op op = test_op(test);
    if (!op_is_comparison(op) || !is_inside(r, test.value))
        return NULL;
    struct context *context = context_of(r, test.value);
    const struct poly *left = exact_index(r, test.value->operands.at[0], test.value, context);
    const struct poly *right = exact_index(r, test.value->operands.at[1], test.value, context);
    const struct poly *slack = comparison_slack(op, left, right);
    if (op == OP_EQ || op == OP_NE) {
        /* GCC makes r == -1 of r < 0, where it knows r >= -1. */
        const struct poly *gap = one_sided_gap(r, test.value, slack);
        if (!gap)
            return NULL;
        slack = op == OP_EQ ? poly_negate(gap) : poly_offset(gap, -1);
    }
    int sign = order_by(slack, arm[0], arm[1]);
    if (!sign && sides && !flow_is_head(r->flow, test.value->block) &&
        (sign = likely_order(slack, arm)))
        for (int side = 0; side < 2; side++)
            add_premise(
                r, (struct premise){.kind = PREMISE_NONNEGATIVE,
                                    .value = test.value,
                                    .context = sides[side],
                                    .poly = poly_scale(poly_sub(arm[side], arm[!side]), sign)});
    if (sign)
        return (sign > 0 ? poly_max : poly_min)(arm[0], arm[1]);
    bool plain = strays(arm[0]) > strays(arm[1]);
    return wrapped(r, test.value, plain ? poly_offset(poly_negate(slack), -1) : slack, arm[plain],
                   arm[!plain]);
}

/* Joins the two sides of one branch, and moves the last arm into the gap. */
static bool join_a_pair(struct raising *r, struct polys *arms, struct context **edges)
{
    for (int a = 0; a < arms->count; a++)
        for (int b = a + 1; b < arms->count; b++) {
            if (edges[a]->parent != edges[b]->parent || !contexts_exclude(edges[a], edges[b]))
                continue;
            arms->at[a] = extreme_of(r, (struct test){edges[a]->block->condition, edges[a]->taken},
                                     (const struct poly *[]){arms->at[a], arms->at[b]},
                                     (struct context *[]){edges[a], edges[b]});
            edges[a] = edges[a]->parent;
            edges[b] = edges[--arms->count];
            arms->at[b] = arms->at[arms->count];
            return arms->at[a];
        }
    return false;
}

struct index extreme_index(struct raising *r, const struct ssa_value *choice, struct polys arms)
{
    if (choice->kind != SSA_PHI)
        return (struct index){
            extreme_of(r, (struct test){choice->operands.at[0], true}, arms.at, NULL), false};
    struct context **edges = NEW_ARRAY(r->arena, struct context *, arms.count);
    for (int a = 0; a < arms.count; a++)
        edges[a] = edge_context(r, choice->block->predecessors.at[a], choice->block);
    while (arms.count > 1)
        if (!join_a_pair(r, &arms, edges))
            return (struct index){0};
    return (struct index){arms.at[0], false};
}
