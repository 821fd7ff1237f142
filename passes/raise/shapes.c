/* Splits the offsets of a written tensor into subscripts.

       c[i * ldc + j]  becomes  c[i][j], if the values of j span less than ldc

   Any split is right once the guard has tested those spans; the art is to find one that passes. */
#include "passes/raise/groups.h"

enum { MIN_GUESSED_EXTENT = 5, HALO = 8 };

/* stride * variable: a counter, or an affine quotient by a constant. */
struct step {
    const struct poly *stride;
    struct symbol *variable;
};

/* An offset in elements. */
struct walk {
    struct member *member;
    struct steps LIST(struct step) steps;
    const struct poly *fixed;
};

struct walks LIST(struct walk);

static _Noreturn void refuse_shape(struct raising *r, const struct member *member)
{
    refuse(r, member->touch->value,
           "'%s' may hit one element twice, as its subscript is not linear in the counters",
           "loop over the elements that are written, and compute the subscripts that are read");
}

static bool is_variable(const struct symbol *symbol)
{
    return symbol->kind == SYMBOL_COUNTER ||
           (symbol->kind == SYMBOL_QUOTIENT && poly_is_constant(symbol->right, NULL) &&
            poly_is_affine(symbol->left));
}

static struct walk walk_of(struct raising *r, struct member *member, const struct poly *offset)
{
    struct walk walk = {.member = member, .fixed = offset};
    while (poly_varies(walk.fixed)) {
        struct symbol *variable = poly_varying_factor(walk.fixed, SYMBOL_COUNTER);
        if (!variable)
            variable = poly_varying_factor(walk.fixed, SYMBOL_QUOTIENT);
        const struct poly *stride = variable ? poly_split(walk.fixed, variable, &walk.fixed) : NULL;
        if (!stride || poly_varies(stride) || !is_variable(variable))
            refuse_shape(r, member);
        PUSH(r->arena, walk.steps, ((struct step){stride, variable}));
    }
    return walk;
}

/* The terms that all the offsets share only move the origin. */
static const struct poly *shared_offset(const struct group *group, int hop, int64_t unit)
{
    const struct poly *first = poly_fixed_part(group->members.at[0]->hop[hop].offset);
    const struct poly *shared = poly_constant(first->arena, 0);
    FOR_EACH (term, *first) {
        const struct poly *part = poly_term(first->arena, term);
        bool is_shared = term->degree;
        FOR_EACH (member, group->members) {
            const struct poly *offset = (*member)->hop[hop].offset;
            is_shared &= poly_sub(offset, part)->count < offset->count;
        }
        if (is_shared)
            shared = poly_add(shared, part);
        else if (!term->degree && term->coefficient % unit)
            shared = poly_add(
                shared,
                poly_term(first->arena, &(struct term){.coefficient = term->coefficient % unit}));
    }
    return shared;
}

/* A stride in bytes, as NumPy and ggml have, is taken for a whole number of elements. */
static const struct poly *in_whole_elements(struct raising *r, const struct poly *offset,
                                            int64_t unit)
{
    const struct poly *whole = poly_constant(r->arena, 0);
    FOR_EACH (term, *offset) {
        const struct poly *part = poly_term(r->arena, term);
        int64_t lacking = unit / greatest_common_divisor(unit, term->coefficient);
        int f = term->degree - 1;
        while (f >= 0 && symbol_varies(term->factor[f]))
            f--;
        if (lacking > 1 && f >= 0) {
            const struct poly *bytes = poly_symbol(r->arena, term->factor[f]);
            const struct poly *rounded =
                poly_scale(poly_quotient(bytes, poly_constant(r->arena, lacking)), lacking);
            assume_equal(r, bytes, rounded, "a stride is a whole number of elements");
            part = poly_substitute(part, term->factor[f], rounded);
        }
        whole = poly_add(whole, part);
    }
    return whole;
}

static struct walks find_walks(struct raising *r, const struct group *group, int hop, int64_t unit)
{
    const struct poly *shared = shared_offset(group, hop, unit);
    struct walks walks = {0};
    FOR_EACH (member, group->members) {
        const struct poly *offset = poly_divide_exactly(
            in_whole_elements(r, poly_sub((*member)->hop[hop].offset, shared), unit),
            poly_constant(r->arena, unit));
        if (!offset)
            refuse(r, (*member)->touch->value,
                   "'%s' is not a whole number of elements from its "
                   "neighbours",
                   NULL);
        PUSH(r->arena, walks, walk_of(r, *member, offset));
    }
    return walks;
}

/* The stride without its constant factor, and positive. */
static const struct poly *primitive(const struct poly *stride)
{
    return poly_divide(
        stride, poly_constant(stride->arena, poly_content(stride) * poly_leading_sign(stride)),
        NULL);
}

static int symbol_order(struct raising *r, const struct symbol *a, const struct symbol *b)
{
    const struct ssa_value *x = argument_value(r, a), *y = argument_value(r, b);
    if (x && y)
        return x->id - y->id;
    if (a->kind == SYMBOL_LOADED && b->kind == SYMBOL_LOADED &&
        poly_is_constant(poly_sub(a->left, b->left), NULL))
        return poly_leading_sign(poly_sub(a->left, b->left));
    return a->id - b->id;
}

/* A guess at which is smaller.  Unrelated strides come in the order of an array descriptor. */
static bool precedes(struct raising *r, const struct poly *a, const struct poly *b)
{
    if (poly_degree(a) != poly_degree(b))
        return poly_degree(a) < poly_degree(b);
    if (poly_equal(primitive(a), primitive(b)))
        return poly_content(a) < poly_content(b);
    if (a->count != b->count)
        return a->count < b->count;
    const struct term *x = &a->at[a->count - 1], *y = &b->at[b->count - 1];
    for (int f = 0; f < x->degree; f++)
        if (x->factor[f] != y->factor[f])
            return symbol_order(r, x->factor[f], y->factor[f]) < 0;
    return poly_content(a) < poly_content(b);
}

static void insert_stride(struct raising *r, struct polys *strides, const struct poly *stride)
{
    if (polys_hold(*strides, stride))
        return;
    PUSH(r->arena, *strides, stride);
    for (int s = strides->count - 1; s > 0 && precedes(r, stride, strides->at[s - 1]); s--) {
        strides->at[s] = strides->at[s - 1];
        strides->at[s - 1] = stride;
    }
}

/* Divides, and rounds constant factors too: 2001 * i is i rows of 2000 and i more, and 1999 * i is
   i rows and i less. */
static const struct poly *whole_rows(const struct poly *offset, const struct poly *stride,
                                     const struct poly **rest)
{
    int64_t width = poly_content(stride);
    const struct poly *units = poly_divide(offset, primitive(stride), NULL);
    const struct poly *rows = poly_constant(offset->arena, 0);
    FOR_EACH (term, *units) {
        struct term rounded = *term;
        int64_t slack = term->coefficient < 0 ? -(width / HALO) : width / HALO;
        rounded.coefficient = (int64_t)(((__int128)term->coefficient + slack) / width);
        rows = poly_add(rows, poly_term(offset->arena, &rounded));
    }
    *rest = poly_sub(offset, poly_mul(rows, stride));
    return rows;
}

/* Writes a stride as constant multiples of those in `basis`, which rise. */
static bool express(struct polys basis, const struct poly *stride, int64_t *multiples)
{
    for (int d = basis.count - 1; d >= 0; d--) {
        const struct poly *rest, *times = whole_rows(stride, basis.at[d], &rest);
        multiples[d] = 0;
        if (poly_is_constant(times, &multiples[d]))
            stride = rest;
    }
    return !stride->count;
}

/* The constant by which `part` is a multiple of `unit`, or 0. */
static int64_t ratio(const struct poly *part, const struct poly *unit)
{
    const struct poly *times = poly_divide_exactly(part, unit);
    int64_t number;
    if (!times || !poly_is_constant(times, &number))
        return 0;
    return number < 0 ? -number : number;
}

/* The finest multiple of `unit` by which any counter steps, or any two offsets differ. */
static const struct poly *finest_stride(struct walks walks, const struct poly *unit)
{
    int64_t finest = 0;
    FOR_EACH (walk, walks) {
        FOR_EACH (step, walk->steps)
            finest = greatest_common_divisor(finest, ratio(step->stride, unit));
        finest = greatest_common_divisor(finest,
                                         poly_constant_term(poly_divide(walk->fixed, unit, NULL)));
    }
    return poly_scale(unit, finest);
}

/* Whether the steps finer than `stride`, which is a constant multiple of `finer`, seem to stay
   within it.  They do in a[100 * i + j], but not in a[2 * i + j] or a[i] and a[8 * i]. */
static bool is_dimension(struct raising *r, struct walks walks, const struct poly *stride,
                         const struct poly *finer)
{
    int64_t extent = ratio(stride, finer);
    bool has_both = false;
    FOR_EACH (walk, walks) {
        const struct poly *inner = poly_constant(r->arena, 0);
        bool has_stride = false;
        FOR_EACH (step, walk->steps) {
            int64_t times = ratio(step->stride, finer);
            has_stride |= times == extent;
            if (times && times < extent)
                inner = poly_add(inner, poly_scale(poly_symbol(r->arena, step->variable), times));
        }
        if (!has_stride || !inner->count)
            continue;
        struct interval range = range_of(r, inner, walk->member->touch->context);
        int64_t span;
        if (poly_is_constant(poly_sub(range.greatest, range.least), &span)
                ? span >= extent
                : extent < MIN_GUESSED_EXTENT)
            return false;
        has_both = true;
    }
    return has_both;
}

static struct polys find_basis(struct raising *r, struct walks walks)
{
    struct polys strides = {0}, basis = {0};
    FOR_EACH (walk, walks)
        FOR_EACH (step, walk->steps)
            insert_stride(r, &strides, poly_scale(step->stride, poly_leading_sign(step->stride)));
    PUSH(r->arena, basis, poly_constant(r->arena, 1));
    FOR_EACH (stride, strides) {
        int64_t multiples[MAX_RANK];
        if (basis.count >= MAX_RANK - MAX_TABLES - 1)
            refuse_shape(r, walks.at->member);
        if (!express(basis, *stride, multiples))
            insert_stride(r, &basis, finest_stride(walks, primitive(*stride)));
        int d = basis.count - 1;
        while (d >= 0 && !ratio(*stride, basis.at[d]))
            d--;
        if (d >= 0 && ratio(*stride, basis.at[d]) > 1 &&
            is_dimension(r, walks, *stride, basis.at[d]))
            insert_stride(r, &basis, *stride);
    }
    return basis;
}

/* Whether a loop that steps by `finer` covers just one `stride`. */
static bool fits_tightly(struct raising *r, struct walks walks, const struct poly *finer,
                         const struct poly *stride)
{
    FOR_EACH (walk, walks)
        FOR_EACH (step, walk->steps) {
            if (ratio(step->stride, finer) != 1)
                continue;
            struct interval range =
                range_of(r, poly_symbol(r->arena, step->variable), walk->member->touch->context);
            if (poly_equal(poly_mul(poly_offset(poly_sub(range.greatest, range.least), 1), finer),
                           stride))
                return true;
        }
    return false;
}

static int claim_to_be_next(struct raising *r, struct walks walks, struct polys basis, int d,
                            int candidate)
{
    const struct poly *stride = basis.at[candidate];
    for (int other = d; other < basis.count; other++)
        if (other != candidate && poly_divide_exactly(stride, basis.at[other]))
            return 0;
    if (fits_tightly(r, walks, basis.at[d - 1], stride))
        return 3;
    return poly_divide_exactly(stride, basis.at[d - 1]) ? 2 : 1;
}

/* In out[t * C + h * hs + i] with i < hs, the stride after 1 is hs, whatever C is. */
static void order_basis(struct raising *r, struct walks walks, struct polys basis)
{
    for (int d = 1; d + 1 < basis.count; d++) {
        int best = d, best_claim = 0;
        for (int candidate = d; candidate < basis.count; candidate++) {
            int claim = claim_to_be_next(r, walks, basis, d, candidate);
            best = claim > best_claim ? candidate : best;
            best_claim = claim > best_claim ? claim : best_claim;
        }
        const struct poly *next = basis.at[best];
        for (; best > d; best--)
            basis.at[best] = basis.at[best - 1];
        basis.at[d] = next;
    }
}

static bool has_stride(const struct walk *walk, const struct poly *stride)
{
    FOR_EACH (step, walk->steps)
        if (ratio(step->stride, stride))
            return true;
    return false;
}

/* The one factor of the leading term of `a` that `b` lacks. */
static struct symbol *odd_factor(const struct poly *a, const struct poly *b)
{
    const struct term *lead = &a->at[a->count - 1];
    for (int f = 0; f < lead->degree; f++)
        if (!poly_uses(b, lead->factor[f]))
            return lead->factor[f];
    return NULL;
}

/* Rows that are `a->cols` apart in one access and `n` apart in another. */
static bool equate_strides(struct raising *r, const struct group *group, struct walks walks,
                           struct polys basis)
{
    for (int d = 2; d < basis.count; d++) {
        const struct poly *a = basis.at[d - 1], *b = basis.at[d];
        struct symbol *x = odd_factor(a, b), *y = odd_factor(b, a);
        bool are_rivals = x && y && poly_equal(poly_substitute(a, x, poly_symbol(r->arena, y)), b);
        FOR_EACH (walk, walks)
            are_rivals &= !has_stride(walk, a) || !has_stride(walk, b);
        if (are_rivals && equate_symbols(r, x, y, group->name))
            return true;
    }
    return false;
}

/* The row that a subscript's values lie in, where that is plainly not row 0. */
static int64_t stray_rows(struct raising *r, struct interval range, const struct poly *extent)
{
    int64_t width, low, high;
    bool has_low = poly_is_constant(range.least, &low);
    bool has_high = poly_is_constant(range.greatest, &high);
    if (poly_is_constant(extent, &width) && (has_low || has_high)) {
        int64_t halo = width / 2 < HALO ? width / 2 : HALO;
        if (has_low && has_high)
            return high - low < width ? integer_floor(low + (high - low) / 2, width) : 0;
        return integer_floor(has_low ? low + halo : high - halo, width);
    }
    if (is_nonnegative(r, poly_offset(poly_negate(range.greatest), -1)))
        return -1;
    return is_nonnegative(r, poly_sub(range.least, extent));
}

/* By rising stride.  a[i * n + n - 1] is a[i][n - 1], and not a[i + 1][-1]. */
static struct polys split_walk(struct raising *r, const struct walk *walk, struct polys basis)
{
    struct polys subscripts = {NEW_ARRAY(r->arena, const struct poly *, basis.count), basis.count,
                               0};
    const struct poly *rest = walk->fixed;
    for (int d = basis.count - 1; d >= 0; d--)
        subscripts.at[d] = whole_rows(rest, basis.at[d], &rest);
    FOR_EACH (step, walk->steps) {
        int64_t multiples[MAX_RANK];
        if (!express(basis, step->stride, multiples))
            refuse_shape(r, walk->member);
        for (int d = 0; d < basis.count; d++)
            subscripts.at[d] = poly_add(
                subscripts.at[d], poly_scale(poly_symbol(r->arena, step->variable), multiples[d]));
    }
    for (int d = 0; d + 1 < basis.count; d++) {
        const struct poly *extent = poly_divide_exactly(basis.at[d + 1], basis.at[d]);
        if (!extent)
            continue;
        struct interval range = range_of(r, subscripts.at[d], walk->member->touch->context);
        int64_t rows = stray_rows(r, range, extent);
        subscripts.at[d] = poly_sub(subscripts.at[d], poly_scale(extent, rows));
        subscripts.at[d + 1] = poly_offset(subscripts.at[d + 1], rows);
    }
    return subscripts;
}

static bool is_near(const struct poly *a, const struct poly *b)
{
    int64_t gap;
    return poly_is_constant(poly_sub(a, b), &gap) && (gap <= 0 || !poly_is_constant(a, NULL));
}

/* Whether a subscript that reaches `top` looks like one of those that stay in a row. */
static bool stays_in_row(struct raising *r, const struct group *group, int d,
                         const struct poly *top, const struct poly *extent)
{
    if (is_near(top, poly_offset(extent, -1)) ||
        (poly_is_constant(top, NULL) && poly_degree(extent)))
        return true;
    FOR_EACH (member, group->members)
        if (poly_varies((*member)->subscripts.at[d + 1]) &&
            is_near(top, greatest(r, (*member)->subscripts.at[d], (*member)->touch->context)))
            return true;
    return is_nonnegative(r, poly_offset(poly_sub(extent, top), -1));
}

/* A loop that need not cover whole rows would get ragged ends, for the sake of another nest. */
static void keep_nests_apart(struct raising *r, const struct group *group,
                             const struct member *flat, int d)
{
    int nest = block_note_of(r, flat->touch->value->block)->nest;
    const struct member *rival = NULL;
    FOR_EACH (member, group->members) {
        if (!poly_varies((*member)->subscripts.at[d + 1]))
            continue;
        if (block_note_of(r, (*member)->touch->value->block)->nest == nest)
            return;
        rival = !rival || touch_position(r, (*member)->touch) < touch_position(r, rival->touch)
                    ? *member
                    : rival;
    }
    if (rival)
        refuse(r,
               (touch_position(r, rival->touch) > touch_position(r, flat->touch) ? rival : flat)
                   ->touch->value,
               "'%s' has another shape in the nest before", NULL);
}

/* A loop over rows * cols elements, where others go by rows. */
static bool split_flat_loop(struct raising *r, const struct group *group, struct polys basis,
                            const struct member *member, int d)
{
    const struct poly *subscript = member->subscripts.at[d];
    const struct poly *extent = poly_divide_exactly(basis.at[d + 1], basis.at[d]);
    struct symbol *counter = poly_as_symbol(poly_sub(subscript, poly_fixed_part(subscript)));
    if (!extent || !counter || counter->kind != SYMBOL_COUNTER ||
        !poly_uses(member->touch->address, counter))
        return false;
    const struct poly *top = greatest(r, subscript, member->touch->context);
    const struct poly *rows = poly_divide_exactly(poly_offset(top, 1), extent);
    bool covers_rows = rows && !poly_is(rows, 1) && rows->count;
    if (!covers_rows &&
        (poly_varies(member->subscripts.at[d + 1]) || stays_in_row(r, group, d, top, extent)))
        return false;
    const struct symbol *count = poly_as_symbol(poly_offset(top, 1));
    bool is_a_size = count && (count->kind == SYMBOL_QUOTIENT ||
                               (count->expr && count->expr->kind == EXPR_INDEX) ||
                               polys_hold(basis, poly_mul(poly_offset(top, 1), basis.at[d])));
    if (!covers_rows && !is_a_size)
        keep_nests_apart(r, group, member, d);
    return split_loop(r, member->touch->context, counter, poly_fixed_part(subscript), extent,
                      is_a_size);
}

static bool split_flat_loops(struct raising *r, const struct group *group, struct polys basis)
{
    for (int d = 0; d + 1 < basis.count; d++)
        FOR_EACH (member, group->members) {
            focus_on(r, (*member)->touch->value);
            if (split_flat_loop(r, group, basis, *member, d))
                return true;
        }
    return false;
}

static bool is_needless(const struct group *group, int d)
{
    const struct poly *first = group->members.at[0]->subscripts.at[d];
    FOR_EACH (member, group->members)
        if (poly_varies(first) || !poly_equal((*member)->subscripts.at[d], first))
            return false;
    return true;
}

static struct polys table_subscripts(struct raising *r, const struct group *group, int hop)
{
    struct walks walks = find_walks(r, group, hop, table_stride(group, hop));
    struct polys subscripts = {0};
    FOR_EACH (walk, walks) {
        const struct poly *subscript = walk->fixed;
        FOR_EACH (step, walk->steps) {
            if (!poly_is_constant(step->stride, NULL))
                refuse_shape(r, walk->member);
            subscript =
                poly_add(subscript, poly_mul(step->stride, poly_symbol(r->arena, step->variable)));
        }
        PUSH(r->arena, subscripts, subscript);
    }
    return subscripts;
}

/* Puts the tables first and the finest stride last. */
static void order_subscripts(struct raising *r, struct group *group, struct polys basis)
{
    struct polys *ordered = NEW_ARRAY(r->arena, struct polys, group->members.count);
    if (group->members.at[0]->swap) {
        PUSH(r->arena, group->strides, NULL);
        for (int m = 0; m < group->members.count; m++)
            PUSH(r->arena, ordered[m], group->members.at[m]->side);
    }
    for (int hop = 0; hop + 1 < group->members.at[0]->hop_count; hop++) {
        struct polys subscripts = table_subscripts(r, group, hop);
        PUSH(r->arena, group->strides, NULL);
        for (int m = 0; m < group->members.count; m++)
            PUSH(r->arena, ordered[m], subscripts.at[m]);
    }
    for (int d = basis.count - 1; d >= 0; d--) {
        if (is_needless(group, d))
            continue;
        PUSH(r->arena, group->strides, basis.at[d]);
        for (int m = 0; m < group->members.count; m++)
            PUSH(r->arena, ordered[m], group->members.at[m]->subscripts.at[d]);
    }
    for (int m = 0; m < group->members.count; m++)
        group->members.at[m]->subscripts = ordered[m];
}

bool shape_group(struct raising *r, struct group *group)
{
    const struct member *first = group->members.at[0];
    int hop = first->hop_count - 1;
    focus_on(r, first->touch->value);
    if (shape_triangle(r, group))
        return true;
    struct walks walks = find_walks(r, group, hop, scalar_bytes(first->touch->type));
    struct polys basis = find_basis(r, walks);
    if (equate_strides(r, group, walks, basis))
        return false;
    order_basis(r, walks, basis);
    FOR_EACH (walk, walks)
        walk->member->subscripts = split_walk(r, walk, basis);
    if (split_flat_loops(r, group, basis))
        return false;
    order_subscripts(r, group, basis);
    if (hop && !first->hop[hop].key->is_address && !group->strides.at[group->strides.count - 1])
        refuse(r, first->touch->value,
               "'%s' may hit one element twice, so the loops keep their order", NULL);
    return true;
}

/* How many values lie from the least of a subscript to its greatest.  The blame for a span that
   cannot fit goes to the last nest. */
static const struct poly *span_of(struct raising *r, const struct group *group, int d)
{
    struct interval all = {0};
    const struct ssa_value *last = group->members.at[0]->touch->value;
    FOR_EACH (member, group->members) {
        const struct touch *touch = (*member)->touch;
        focus_on(r, touch->value);
        all = interval_union(r, all, range_of(r, (*member)->subscripts.at[d], touch->context));
        last =
            note_of(r, touch->value)->position > note_of(r, last)->position ? touch->value : last;
    }
    focus_on(r, last);
    return poly_offset(poly_sub(all.greatest, all.least), 1);
}

/* How many of the leading strides have nothing to do with each other, as those of a view. */
static int count_unrelated(struct polys strides)
{
    enum { MAX_UNRELATED = 5 };
    for (int d = 0; d < strides.count; d++) {
        if (!strides.at[d] || d == MAX_UNRELATED)
            return d;
        for (int before = 0; before < d; before++)
            if (poly_divide_exactly(strides.at[before], strides.at[d]))
                return d;
    }
    return strides.count;
}

/* >= 0 where one step of subscript `outer` clears all those of `inner`. */
static const struct poly *room_for(struct raising *r, const struct group *group, int inner,
                                   int outer)
{
    const struct poly *const *stride = group->strides.at, *span = span_of(r, group, inner);
    const struct poly *extent = poly_divide_exactly(stride[outer], stride[inner]);
    return extent ? poly_sub(extent, span) : poly_sub(stride[outer], poly_mul(stride[inner], span));
}

/* Unrelated strides may come in any order.  Fortran's hardly do, but for a transposed matrix. */
void assume_shape(struct raising *r, const struct group *group)
{
    const char *purpose = arena_format(r->arena, "the rows of '%s' do not overlap", group->name);
    const struct poly *const *stride = group->strides.at;
    int finest = group->strides.count - 1;
    int unrelated = r->region->is_fortran && finest > 1 ? 0 : count_unrelated(group->strides);
    for (int d = finest; d >= 0 && stride[d]; d--) {
        if (d == finest || unrelated > finest)
            assume(r, poly_offset(stride[d], -1), purpose);
        for (int outer = d <= unrelated ? 0 : d - 1; outer < d && stride[outer]; outer++) {
            const struct poly *room = room_for(r, group, d, outer);
            assume(r, d < unrelated ? larger(r, room, room_for(r, group, outer, d)) : room,
                   purpose);
        }
    }
}
