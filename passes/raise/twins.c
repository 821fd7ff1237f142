/* An input that may be the output too, as it is in softmax(x, x, rows, n).

       for (j) top = max(top, x[j]);
       for (j) y[j] = exp(x[j] - top);

   Each x[j] is read before y[j] is written, so a plan loses nothing by keeping that order, and is
   then right both where the two arrays are apart and where they are one.  In y[j] = x[j - 1] + x[j]
   the order would cost the vectors, so there the guard insists that they are apart. */
#include "passes/raise/groups.h"

/* The round of a write's loops in which it stores the element that a read fetches. */
struct pairing {
    const struct member *read, *write;
    struct rewritings rounds; /* for each loop of the write that the read is not in */
};

static const struct poly *in_read_terms(const struct pairing *pairing, const struct poly *poly)
{
    FOR_EACH (round, pairing->rounds)
        poly = poly_substitute(poly, round->symbol, round->value);
    return poly;
}

static const struct poly *stride_of(const struct member *member, const struct symbol *counter)
{
    int hop = member->hop_count - 1;
    while (hop && !poly_uses(member->hop[hop].offset, counter))
        hop--;
    return poly_coefficient(member->hop[hop].offset, counter);
}

/* 2 for equal strides, and 1 for those that may well be, as `ldx` and `ldy` may. */
static int likeness(const struct poly *a, const struct poly *b)
{
    if (!a || !b || !a->count || !b->count)
        return 0;
    return poly_equal(a, b) ? 2 : poly_degree(a) && poly_degree(a) == poly_degree(b);
}

/* Each loop of the read has to stand for one of the write, or it would fetch an element twice. */
static bool pair_loops(struct raising *r, struct pairing *pairing)
{
    const struct loop *reads[MAX_DEPTH], *writes[MAX_DEPTH];
    int unpaired = context_loops(pairing->read->touch->context, reads), depth = unpaired;
    for (int w = 0, count = context_loops(pairing->write->touch->context, writes); w < count; w++) {
        const struct poly *stride = stride_of(pairing->write, writes[w]->counter);
        bool is_shared = w < depth && reads[w] == writes[w];
        int best = -1, best_likeness = 0;
        for (int d = 0; d < depth; d++) {
            int own = reads[d] && (!is_shared || d == w)
                          ? likeness(stride, stride_of(pairing->read, reads[d]->counter))
                          : 0;
            best = own > best_likeness ? d : best;
            best_likeness = own > best_likeness ? own : best_likeness;
        }
        if (is_shared && best < 0)
            return false;
        const struct poly *round = best < 0 ? in_read_terms(pairing, writes[w]->lower.at[0])
                                            : poly_symbol(r->arena, reads[best]->counter);
        if (!is_shared)
            PUSH(r->arena, pairing->rounds, ((struct rewriting){writes[w]->counter, round}));
        if (best >= 0) {
            reads[best] = NULL;
            unpaired--;
        }
    }
    return !unpaired;
}

/* Then the guard's tests of the output's shape and extent hold for the input too. */
static bool is_within_write(struct raising *r, const struct pairing *pairing)
{
    struct context *read = pairing->read->touch->context;
    for (const struct context *write = pairing->write->touch->context; !context_holds(write, read);
         write = write->parent) {
        struct polys limits = polys_join(r->arena, (struct polys){0}, write->conditions);
        FOR_EACH (loop, write->loops)
            limits = polys_join(r->arena, limits,
                                bounds_constraints((struct bounds){(*loop)->lower, (*loop)->upper},
                                                   poly_symbol(r->arena, (*loop)->counter)));
        FOR_EACH (limit, limits)
            if (!holds_throughout(r, in_read_terms(pairing, *limit), read))
                return false;
    }
    return true;
}

/* Lists the invariants that make `gap` zero in every round if they all are.  False if one has a
   constant term: it is not zero in a call that simply passes one array twice. */
static bool add_gaps(struct raising *r, const struct poly *gap, struct polys *gaps)
{
    struct symbol *counter = poly_varying_factor(gap, SYMBOL_COUNTER);
    if (counter) {
        const struct poly *rest, *stride = poly_split(gap, counter, &rest);
        return stride && add_gaps(r, stride, gaps) && add_gaps(r, rest, gaps);
    }
    if (gap->count && !polys_hold(*gaps, gap))
        PUSH(r->arena, *gaps, gap);
    return !poly_varies(gap) && !poly_constant_term(gap);
}

static bool find_gaps(struct raising *r, const struct pairing *pairing, struct polys *gaps)
{
    for (int h = 0; h < pairing->read->hop_count; h++) {
        const struct hop *x = &pairing->read->hop[h], *y = &pairing->write->hop[h];
        const struct poly *target = poly_add(y->origin, in_read_terms(pairing, y->offset));
        if (!add_gaps(r, poly_sub(poly_add(x->origin, x->offset), target), gaps) ||
            (h &&
             (x->key->type != y->key->type || !add_gaps(r, poly_sub(x->scale, y->scale), gaps))))
            return false;
    }
    return true;
}

static bool never_share_an_element(struct raising *r, struct member *a, struct member *b)
{
    for (int d = 0; d < a->subscripts.count; d++) {
        if (poly_equal(a->subscripts.at[d], b->subscripts.at[d]))
            continue;
        struct interval x = range_of(r, a->subscripts.at[d], a->touch->context);
        struct interval y = range_of(r, b->subscripts.at[d], b->touch->context);
        if (is_nonnegative(r, poly_offset(poly_sub(x.least, y.greatest), -1)) ||
            is_nonnegative(r, poly_offset(poly_sub(y.least, x.greatest), -1)))
            return true;
    }
    return a != b && members_never_meet(r, a, b);
}

/* Whether the read comes first, wherever it meets the write. */
static bool comes_before(struct raising *r, const struct member *read, const struct member *write)
{
    const struct loop *loops[MAX_DEPTH];
    struct context *a = read->touch->context, *b = write->touch->context;
    for (int l = context_loops(common_context(a, b), loops) - 1; l >= 0; l--) {
        bool is_same_round = false;
        for (int d = 0; d < read->subscripts.count; d++) {
            const struct poly *subscript = read->subscripts.at[d];
            is_same_round |= poly_equal(subscript, write->subscripts.at[d]) &&
                             poly_is_affine(subscript) && poly_varying_terms(subscript) == 1 &&
                             poly_uses(subscript, loops[l]->counter);
        }
        if (!is_same_round)
            return false;
    }
    return touch_position(r, read->touch) < touch_position(r, write->touch) ||
           contexts_exclude(a, b);
}

/* A product in between may want to read the input as it goes, well after the first stores. */
static bool has_deeper_nest_between(struct raising *r, const struct touch *read,
                                    const struct touch *write)
{
    const struct loop *loops[MAX_DEPTH];
    int depth = context_loops(write->context, loops);
    if (read->context->scope == write->context->scope)
        return false;
    spend(r, r->touches.count / 8);
    FOR_EACH (other, r->touches)
        if (touch_position(r, *other) > touch_position(r, read) &&
            touch_position(r, *other) < touch_position(r, write) &&
            context_loops((*other)->context, loops) > depth)
            return true;
    return false;
}

static bool are_same_gaps(struct polys a, struct polys b)
{
    FOR_EACH (gap, b)
        if (!polys_hold(a, *gap))
            return false;
    return true;
}

/* Gives the read the subscripts that it has if its array is the output.  The first read says what
   must be equal for that, and the others have to agree. */
static bool pair_read(struct raising *r, struct member *read, struct member *write,
                      const struct group *output, struct polys *agreed)
{
    struct pairing pairing = {.read = read, .write = write};
    struct polys gaps = {0};
    spend(r, 1);
    if (!pair_loops(r, &pairing) || !find_gaps(r, &pairing, &gaps) || !gaps.count ||
        (agreed->count && !are_same_gaps(*agreed, gaps)) ||
        has_deeper_nest_between(r, read->touch, write->touch) || !is_within_write(r, &pairing))
        return false;
    read->subscripts = (struct polys){0};
    FOR_EACH (subscript, write->subscripts)
        PUSH(r->arena, read->subscripts, in_read_terms(&pairing, *subscript));
    FOR_EACH (other, output->members)
        if ((*other)->touch->writes && !comes_before(r, read, *other) &&
            !never_share_an_element(r, write, *other))
            return false;
    *agreed = agreed->count ? *agreed : gaps;
    return true;
}

static bool pair_groups(struct raising *r, struct group *input, const struct group *output)
{
    const struct member *x = input->members.at[0], *y = output->members.at[0];
    struct polys agreed = {0};
    if (x->touch->type != y->touch->type || x->hop_count != y->hop_count || x->swap || y->swap ||
        !y->subscripts.count || private_at(r, output->base) || is_temporary(r, output->base) ||
        are_disjoint(r, input, output))
        return false;
    /* The last read is the likeliest to be in all the loops of the write. */
    for (int m = input->members.count - 1; m >= 0; m--) {
        bool is_paired = false;
        FOR_EACH (write, output->members)
            is_paired = is_paired || ((*write)->touch->writes &&
                                      pair_read(r, input->members.at[m], *write, output, &agreed));
        if (!is_paired)
            return false;
    }
    input->gaps = agreed;
    return true;
}

/* Outputs take turns, so that in f(re, im, out_re, out_im) each gets its own input. */
void find_twins(struct raising *r, struct groups groups)
{
    enum { MAX_PAIRS = 256 };
    int next = 0;
    FOR_EACH (at, groups) {
        struct group *input = *at;
        if (input->is_written || input->is_cell || private_at(r, input->base))
            continue;
        for (int turn = 0; turn < groups.count && !input->twin; turn++) {
            int o = (next + turn) % groups.count;
            const struct group *output = groups.at[o];
            if (output->is_written && input->members.count * output->members.count <= MAX_PAIRS &&
                pair_groups(r, input, output)) {
                input->twin = output;
                next = o + 1;
            }
        }
    }
}
