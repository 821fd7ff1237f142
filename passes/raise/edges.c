/* An index that is clamped, mirrored or wraps round is a plain one away from the edges.

                                                    for (j = 0; j < 1; j++) y[j] = x[max(j - 1, 0)];
       for (j = 0; j < n; j++)              to      for (j = 1; j < n; j++) y[j] = x[j - 1];
           y[j] = x[max(j - 1, 0)];

   So the interior needs no gathers.  Only a loop that walks along rows is worth the copies. */
#include "passes/raise/segments.h"

enum { MAX_COPIED_STATEMENTS = 16, LEAST_INTERIOR = 8 };

struct interior {
    struct raising *r;
    int depth;
    struct range range; /* as narrowed so far */
    const struct statement *statement;
    struct rewritings plain; /* what each clamp or quotient is within it */
};

/* Where the limit holds whatever the inner loops do, as a constraint on this one; or null. */
static const struct poly *at_worst(const struct interior *in, const struct poly *limit)
{
    for (int d = in->statement->depth - 1; d > in->depth; d--) {
        const struct loop *loop = in->statement->loop[d];
        const struct poly *slope = poly_coefficient(limit, loop->counter);
        if (!slope || !poly_is_constant(slope, NULL))
            return NULL;
        limit = poly_substitute(limit, loop->counter,
                                poly_leading_sign(slope) < 0 ? poly_offset(loop->upper.at[0], -1)
                                                             : loop->lower.at[0]);
    }
    return limit;
}

static bool narrow(struct interior *in, const struct poly *limit)
{
    const struct symbol *counter = in->statement->loop[in->depth]->counter;
    const struct poly *worst = at_worst(in, poly_tighten(limit));
    const struct poly *slope = worst ? poly_coefficient(worst, counter) : NULL;
    const struct poly *rest = slope ? poly_fixed_part(worst) : NULL;
    if (!slope || poly_varying_terms(worst) != 1 || !(poly_is(slope, 1) || poly_is(slope, -1)))
        return false;
    if (poly_is(slope, 1))
        in->range.lower = larger(in->r, in->range.lower, poly_negate(rest));
    else
        in->range.upper = smaller(in->r, in->range.upper, poly_offset(rest, 1));
    return true;
}

static const struct poly *within(const struct interior *in, const struct poly *poly)
{
    FOR_EACH (known, in->plain)
        poly = poly_substitute(poly, known->symbol, known->value);
    return poly;
}

/* What the clamp or quotient is in the interior, which is narrowed to suit; or null. */
static const struct poly *straighten(struct interior *in, const struct symbol *bend)
{
    const struct poly *left = bend->left, *right = bend->right;
    if (bend->kind == SYMBOL_QUOTIENT)
        return narrow(in, left) && narrow(in, poly_offset(poly_sub(right, left), -1))
                   ? poly_constant(in->r->arena, 0)
                   : NULL;
    const struct poly *slope = poly_coefficient(left, in->statement->loop[in->depth]->counter);
    const struct poly *index = slope && poly_leading_sign(slope) > 0 ? left : right;
    const struct poly *lead = poly_sub(index, index == left ? right : left);
    return narrow(in, bend->kind == SYMBOL_MAX ? lead : poly_negate(lead)) ? index : NULL;
}

/* The innermost clamp or quotient of the counter, or null. */
static struct symbol *find_bend(const struct poly *address, const struct symbol *counter)
{
    struct symbols symbols = {0};
    poly_collect_symbols(address, &symbols);
    FOR_EACH (symbol, symbols)
        if ((*symbol)->right && symbol_uses(*symbol, counter))
            return *symbol;
    return NULL;
}

/* False unless the read goes from one element to the next in the interior. */
static bool straighten_read(struct interior *in, const struct access *read)
{
    const struct symbol *counter = in->statement->loop[in->depth]->counter;
    if (!read->address || !find_bend(read->address, counter))
        return true;
    const struct poly *address = within(in, read->address);
    for (struct symbol *bend; (bend = find_bend(address, counter));) {
        const struct poly *value = read->tensor->written ? NULL : straighten(in, bend);
        if (!value)
            return false;
        PUSH(in->r->arena, in->plain, ((struct rewriting){bend, value}));
        address = poly_substitute(address, bend, value);
        spend(in->r, 1);
    }
    const struct poly *stride = poly_coefficient(address, counter);
    return stride && poly_is(stride, scalar_bytes(read->tensor->type));
}

static bool find_interior(struct interior *in, struct statements body)
{
    FOR_EACH (statement, body) {
        struct accesses reads = statement_reads(in->r->arena, *statement);
        in->statement = *statement;
        FOR_EACH (read, reads)
            if (!straighten_read(in, *read))
                return false;
    }
    const struct poly *length = poly_sub(in->range.upper, in->range.lower);
    return in->plain.count && !is_hopeless(in->r, poly_offset(length, -1)) &&
           (!poly_is_constant(length, NULL) || poly_constant_term(length) >= LEAST_INTERIOR);
}

/* Returns false if the loop stays whole. */
static bool peel(struct raising *r, struct statements body, int depth, struct statements *all)
{
    const struct loop *loop = body.at[0]->loop[depth];
    struct range whole = {loop->lower.at[0], loop->upper.at[0]};
    struct interior in = {.r = r, .depth = depth, .range = whole};
    if (body.count > MAX_COPIED_STATEMENTS || loop->lower.count + loop->upper.count > 2 ||
        poly_varies(whole.lower) || poly_varies(whole.upper) || !find_interior(&in, body))
        return false;
    assume(r, poly_offset(poly_sub(in.range.upper, in.range.lower), -1),
           arena_format(r->arena, "the loop over '%s' has an interior", loop->counter->name));
    struct statements plain = {0};
    FOR_EACH (at, body) {
        const struct statement *statement = *at;
        FOR_EACH (known, in.plain)
            statement = statement_substitute(statement, known->symbol, known->value);
        PUSH(r->arena, plain, statement);
    }
    struct range parts[] = {{whole.lower, in.range.lower}, in.range, {in.range.upper, whole.upper}};
    for (int p = 0; p < COUNT_OF(parts); p++)
        if (!poly_equal(parts[p].lower, parts[p].upper))
            append_segment(
                r,
                (struct segment){
                    .depth = depth, .range = parts[p], .is_peeled = true, .is_main = p == 1},
                p == 1 ? plain : body, all);
    return true;
}

static void peel_at(struct raising *r, struct statements statements, int depth,
                    struct statements *all)
{
    for (int first = 0; first < statements.count;) {
        struct statements body = loop_body(statements, first, depth);
        if (body.at[0]->depth == depth)
            PUSH(r->arena, *all, body.at[0]);
        else if (!peel(r, body, depth, all))
            peel_at(r, body, depth + 1, all);
        first += body.count;
    }
}

void peel_edges(struct raising *r)
{
    bool has_bends = false;
    FOR_EACH (touch, r->touches)
        for (enum symbol_kind kind = SYMBOL_QUOTIENT; kind <= SYMBOL_MAX; kind++)
            has_bends |= poly_varying_factor((*touch)->address, kind) != NULL;
    struct statements all = {0};
    if (!has_bends)
        return;
    peel_at(r, r->region->statements, 0, &all);
    r->region->statements = all;
}
