/* Variables that go round: the indices of a collapsed loop, and pointers that swap. */
#include "passes/raise/raising.h"

static const struct ssa_value *uncopied(const struct ssa_value *value)
{
    while (value->kind == SSA_COPY)
        value = value->operands.at[0];
    return value;
}

static const struct ssa_value *next_of(struct raising *r, const struct ssa_value *phi)
{
    return uncopied(phi_operand(phi, outline_of(r, phi->block->loop)->latch));
}

static const struct poly *first_of(struct raising *r, const struct ssa_value *phi)
{
    return exact_index(r, phi_operand(phi, outline_of(r, phi->block->loop)->entry), phi,
                       context_of(r, phi)->parent);
}

static bool is_increment(const struct ssa_value *value, const struct ssa_value *phi)
{
    return ssa_is_op(value, OP_ADD) && uncopied(value->operands.at[0]) == phi &&
           value->operands.at[1]->kind == SSA_CONSTANT &&
           value->operands.at[1]->constant.integer == 1;
}

/* One wheel of an odometer: `if (turns) { if (++phi >= limit) phi = reset; }`. */
struct wheel {
    struct context *turns, *wraps;
    const struct ssa_value *limit, *reset; /* null for the last wheel, which never wraps */
    int beyond;                            /* what the test has taken off the limit */
};

struct outcomes {
    struct contexts stays, rises, resets;
    const struct ssa_value *reset;
};

static bool sort_outcomes(struct raising *r, const struct ssa_value *phi,
                          const struct ssa_value *value, struct context *from,
                          struct outcomes *outcomes)
{
    value = uncopied(value);
    spend(r, 1);
    if (value->kind == SSA_PHI && !is_loop_phi(value) && value->block->loop == phi->block->loop) {
        if (!context_holds(context_of(r, value), from) || context_of(r, value) != from)
            return false;
        for (int p = 0; p < value->operands.count; p++)
            if (!sort_outcomes(r, phi, value->operands.at[p],
                               edge_context(r, value->block->predecessors.at[p], value->block),
                               outcomes))
                return false;
    } else if (value == phi)
        PUSH(r->arena, outcomes->stays, from);
    else if (is_increment(value, phi))
        PUSH(r->arena, outcomes->rises, from);
    else {
        const struct ssa_value *old = outcomes->reset;
        bool is_same = !old || old == value ||
                       (old->kind == SSA_CONSTANT && value->kind == SSA_CONSTANT &&
                        old->constant.integer == value->constant.integer);
        outcomes->reset = value;
        PUSH(r->arena, outcomes->resets, from);
        return is_same && nature_of(r, value) == NATURE_FIXED;
    }
    return true;
}

static struct context *only(struct raising *r, struct contexts contexts)
{
    contexts = contexts_merge(r, contexts);
    return contexts.count == 1 ? contexts.at[0] : NULL;
}

static bool find_wheel(struct raising *r, const struct ssa_value *phi, struct wheel *wheel)
{
    struct outcomes outcomes = {0};
    if (phi->is_pointer || scalar_is_float(phi->type) || next_of(r, phi)->kind != SSA_PHI ||
        !sort_outcomes(r, phi, next_of(r, phi), context_of(r, phi), &outcomes))
        return false;
    struct context *rises = only(r, outcomes.rises), *wraps = only(r, outcomes.resets);
    *wheel = (struct wheel){.turns = rises};
    if (!rises || !outcomes.reset)
        return rises;
    if (!wraps || wraps->parent != rises->parent || !contexts_exclude(wraps, rises))
        return false;
    struct test test = plain_test((struct test){wraps->block->condition, wraps->taken});
    enum op op = test_op(test);
    if (!op_is_comparison(op) || op == OP_NE)
        return false;
    const struct ssa_value *left = uncopied(test.value->operands.at[0]);
    int side = left != phi && !is_increment(left, phi);
    const struct ssa_value *tested = uncopied(test.value->operands.at[side]);
    bool is_strict = op == (side ? OP_LT : OP_GT);
    *wheel = (struct wheel){wraps->parent, wraps, test.value->operands.at[!side], outcomes.reset,
                            is_strict + (tested == phi)};
    return (tested == phi || is_increment(tested, phi)) &&
           nature_of(r, wheel->limit) == NATURE_FIXED &&
           (is_strict || op == OP_EQ || op == (side ? OP_LE : OP_GE));
}

/* The wheel's place, counted from `reset` as if it never wrapped; and how many places it has. */
struct travel {
    const struct poly *distance, *places, *reset;
};

static const struct poly *turns_of(struct raising *r, const struct ssa_value *phi,
                                   const struct wheel *wheel, const struct poly *rounds);

static struct travel travel_of(struct raising *r, const struct ssa_value *phi,
                               const struct wheel *wheel, const struct poly *turns)
{
    struct context *outside = context_of(r, phi)->parent;
    const struct poly *reset = exact_index(r, wheel->reset, phi, outside);
    const struct poly *places =
        poly_offset(poly_sub(exact_index(r, wheel->limit, phi, outside), reset), wheel->beyond);
    const struct poly *start = poly_sub(first_of(r, phi), reset);
    const struct poly *tests[] = {start, poly_offset(poly_sub(places, start), -1)};
    add_premise(r, (struct premise){.kind = PREMISE_DIVISOR, .value = phi, .poly = places});
    add_premise(r, (struct premise){.kind = PREMISE_IN_RANGE,
                                    .value = phi,
                                    .context = outside,
                                    .poly = poly_add(reset, places),
                                    .type = phi->type});
    for (int t = 0; t < COUNT_OF(tests); t++)
        add_premise(r, (struct premise){.kind = PREMISE_NONNEGATIVE,
                                        .value = phi,
                                        .context = outside,
                                        .poly = tests[t]});
    return (struct travel){poly_add(start, turns), places, reset};
}

/* A wheel turns in each round, or each time that the one before it wraps. */
static const struct poly *turns_of(struct raising *r, const struct ssa_value *phi,
                                   const struct wheel *wheel, const struct poly *rounds)
{
    if (wheel->turns == context_of(r, phi))
        return rounds;
    FOR_EACH (other, phi->block->values) {
        struct wheel before;
        if ((*other)->kind != SSA_PHI || !find_wheel(r, *other, &before) ||
            before.wraps != wheel->turns)
            continue;
        const struct poly *turns = turns_of(r, *other, &before, rounds);
        if (!turns)
            return NULL;
        struct travel travel = travel_of(r, *other, &before, turns);
        return poly_quotient(travel.distance, travel.places);
    }
    return NULL;
}

static struct index wheel_index(struct raising *r, const struct ssa_value *phi,
                                const struct poly *rounds)
{
    struct wheel wheel;
    const struct poly *turns = find_wheel(r, phi, &wheel) ? turns_of(r, phi, &wheel, rounds) : NULL;
    if (!turns)
        return (struct index){0};
    if (!wheel.wraps)
        return (struct index){poly_add(first_of(r, phi), turns), false};
    struct travel travel = travel_of(r, phi, &wheel, turns);
    const struct poly *wraps = poly_quotient(travel.distance, travel.places);
    const struct poly *place = poly_sub(travel.distance, poly_mul(wraps, travel.places));
    return (struct index){poly_add(travel.reset, place), true};
}

/* What `phi` holds in each of its first rounds, if others hand their values round to it. */
static struct polys rotated_values(struct raising *r, const struct ssa_value *phi)
{
    struct ssa_values ring = {0};
    struct polys values = {0};
    for (const struct ssa_value *at = phi; at != phi || !ring.count; at = next_of(r, at)) {
        if (ring.count == MAX_SWAPPED || at->kind != SSA_PHI || at->block != phi->block)
            return values;
        PUSH(r->arena, ring, (struct ssa_value *)at);
    }
    for (int m = 0; m < ring.count && ring.count > 1; m++) {
        PUSH(r->arena, values, first_of(r, ring.at[m]));
        if (poly_varies(values.at[m]))
            return (struct polys){0};
    }
    return values;
}

static void note_swap(struct raising *r, struct polys values)
{
    struct swap swap = {0};
    FOR_EACH (value, values) {
        struct symbol *base = address_base(*value);
        if (!base || symbols_hold((struct symbols){swap.base, swap.count, 0}, base))
            return;
        swap.base[swap.count++] = base;
    }
    PUSH(r->arena, r->swaps, swap);
}

/* How many times the rounds since `start` have come full circle. */
static const struct poly *laps(struct raising *r, const struct poly *rounds, int start, int period)
{
    const struct poly *count =
        poly_quotient(poly_offset(rounds, -start), poly_constant(r->arena, period));
    PUSH(r->arena, r->parities, count);
    return count;
}

/* `t = u; u = v; v = t` in each round: u is u0 in the even rounds, and v0 in the odd.  So it is
   with three or four. */
static struct index swapped_index(struct raising *r, const struct ssa_value *phi,
                                  const struct poly *rounds)
{
    struct polys values = rotated_values(r, phi);
    int period = values.count;
    if (!period)
        return (struct index){0};
    note_swap(r, values);
    const struct poly *place = poly_sub(rounds, poly_scale(laps(r, rounds, 0, period), period));
    const struct poly *index = values.at[0];
    for (int turn = period - 1; turn > 0; turn--) {
        const struct poly *is_due =
            turn == 1 ? place
                      : poly_sub(laps(r, rounds, turn, period), laps(r, rounds, turn + 1, period));
        place = poly_sub(place, poly_scale(is_due, turn));
        index = poly_add(index, poly_mul(is_due, poly_sub(values.at[turn], values.at[0])));
    }
    return (struct index){index, true};
}

struct index cycling_index(struct raising *r, const struct ssa_value *phi,
                           const struct poly *rounds)
{
    struct index swapped = swapped_index(r, phi, rounds);
    return swapped.poly ? swapped : wheel_index(r, phi, rounds);
}
