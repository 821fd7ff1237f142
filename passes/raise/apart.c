/* The assumption that what is written overlaps nothing else that the region touches. */
#include "passes/raise/groups.h"

#include <string.h>

static bool any_may_alias(const struct touch *cell, const struct group *written)
{
    FOR_EACH (member, written->members)
        if ((*member)->touch->writes && may_alias(cell, (*member)->touch))
            return true;
    return false;
}

static bool seems_same_array(const struct touch *cell, const struct touch *write)
{
    const char *field = cell->value->field, *other = write->value->field;
    return scalar_bytes(cell->type) == scalar_bytes(write->type) &&
           scalar_is_float(cell->type) == scalar_is_float(write->type) &&
           (!field || !other || !strcmp(field, other) || poly_equal(cell->address, write->address));
}

static bool is_written_cell(struct raising *r, struct member *cell, const struct group *written)
{
    if (private_at(r, poly_as_symbol(cell->hop[0].origin)))
        return true;
    FOR_EACH (write, written->members)
        if ((*write)->touch->writes && same_hops(cell, *write) &&
            seems_same_array(cell->touch, (*write)->touch) && !members_never_meet(r, cell, *write))
            return true;
    return false;
}

/* A load was taken for an invariant, but the loops write that very array. */
void find_written_cells(struct raising *r, struct groups groups)
{
    bool has_found = false;
    FOR_EACH (cells, groups)
        for (int g = 0; g < groups.count && (*cells)->is_cell; g++)
            FOR_EACH (cell, (*cells)->members)
                if (groups.at[g]->is_written && is_written_cell(r, *cell, groups.at[g]))
                    has_found = hints_of(r, (*cell)->touch->value)->is_data = true;
    if (has_found)
        restart(r);
}

static _Noreturn void refuse_table(struct raising *r, const struct touch *touch)
{
    refuse(r, touch->value,
           "'%s' goes through a table whose entries are read only under a condition",
           "load the row pointer or index before the condition");
}

/* The load that fetches a hop's key. */
static const struct touch *table_load(struct raising *r, const struct member *member, int hop)
{
    const struct touch *best = NULL;
    FOR_EACH (at, r->touches) {
        const struct touch *load = *at;
        if (load->is_cell && poly_equal(load->address, member->hop[hop + 1].key->left) &&
            context_holds(load->context, member->touch->context) &&
            (!best || load->context->length < best->context->length))
            best = load;
    }
    return best;
}

/* The guard reads the entries from the first that the source reads to the last. */
static struct interval entries_of(struct raising *r, const struct member *member, int hop)
{
    const struct poly *offset = member->hop[hop].offset;
    const struct touch *load = table_load(r, member, hop);
    struct context *context = load ? load->context : member->touch->context;
    struct interval range = range_of(r, offset, context);
    if (!poly_varies(member->hop[hop + 1].key->left))
        return range;
    if (has_tests(context) || (member->hop_count > 2 && !is_rectangular(context)))
        refuse_table(r, member->touch);
    if (!is_rectangular(context) || !poly_is_linear(offset)) {
        assume_reached(r, context, poly_sub(range.least, offset), NULL);
        assume_reached(r, context, poly_sub(offset, range.greatest), NULL);
    }
    return range;
}

/* Adds a loop over a table, and returns the address of its entry.  Each entry of an outer table
   is followed, so there may be no gap between those that the source reads. */
static const struct poly *add_table(struct raising *r, const struct group *group, int hop,
                                    struct span *span)
{
    const struct poly *stride = poly_constant(r->arena, table_stride(group, hop));
    struct interval all = {0};
    FOR_EACH (member, group->members) {
        focus_on(r, (*member)->touch->value);
        struct interval own = entries_of(r, *member, hop);
        if ((*member)->hop_count > 2 && all.least &&
            (!poly_is_affine((*member)->hop[hop].offset) ||
             !poly_is_constant(poly_sub(own.least, all.least), NULL) ||
             !poly_is_constant(poly_sub(own.greatest, all.greatest), NULL)))
            refuse_table(r, (*member)->touch);
        all = interval_union(r, all, own);
    }
    const struct poly *count =
        poly_offset(floor_quotient(poly_sub(all.greatest, all.least), stride), 1);
    struct loop *loop = loop_new(r, "row", poly_constant(r->arena, 0), count, (struct place){0});
    span->loop[span->depth++] = *loop;
    return poly_add(all.least, poly_mul(poly_symbol(r->arena, loop->counter), stride));
}

/* The simplest of the strides that hold a size. */
static const struct poly *row_stride(const struct poly *offset)
{
    const struct poly *stride = NULL, *rest;
    for (struct symbol *counter; (counter = poly_varying_factor(offset, SYMBOL_COUNTER));
         offset = rest) {
        const struct poly *own = poly_split(offset, counter, &rest);
        if (!own || poly_varies(own))
            return NULL;
        if (poly_degree(own) && (!stride || poly_degree(own) < poly_degree(stride)))
            stride = poly_scale(own, poly_leading_sign(own));
    }
    return stride;
}

/* Only a leading dimension that no loop runs over leaves room for another block. */
static void find_columns(struct raising *r, const struct group *group, struct span *span,
                         const struct poly *origin)
{
    const struct poly *stride = row_stride(group->members.at[0]->hop[0].offset), *column;
    struct interval all = {0};
    if (!stride)
        return;
    FOR_EACH (member, group->members) {
        poly_divide((*member)->hop[0].offset, stride, &column);
        if (!poly_is_affine(column))
            return;
        struct interval own = range_of(r, column, (*member)->touch->context);
        own.greatest = poly_offset(own.greatest, scalar_bytes((*member)->touch->type));
        all = interval_union(r, all, own);
    }
    const struct poly *width = poly_sub(all.greatest, all.least);
    if (poly_is_constant(poly_sub(stride, width), NULL))
        return;
    span->stride = stride;
    span->phase = poly_add(origin, all.least);
    span->width = width;
}

static const struct span *span_of(struct raising *r, struct group *group, int side)
{
    if (group->span[side])
        return group->span[side];
    const struct member *first = group->members.at[0];
    struct span *span = NEW(r->arena, struct span);
    const struct poly *row =
        side ? poly_symbol(r->arena, first->swap->base[side]) : first->hop[0].origin;
    for (int h = 1; h < first->hop_count; h++) {
        const struct hop *hop = &first->hop[h];
        const struct poly *entry = poly_add(row, add_table(r, group, h - 1, span));
        struct symbol *key = symbol_derive(SYMBOL_LOADED, hop->key->type, entry, NULL);
        row = poly_add(hop->origin, poly_mul(hop->scale, poly_symbol(r->arena, key)));
    }
    struct interval all = {0};
    FOR_EACH (member, group->members) {
        struct interval own = member_range(r, *member);
        own.greatest = poly_offset(own.greatest, scalar_bytes((*member)->touch->type));
        all = interval_union(r, all, own);
    }
    span->name = first->swap ? symbol_text(r->arena, first->swap->base[side]) : group->name;
    span->twin = group->twin ? group->twin->name : NULL;
    span->gaps = group->gaps;
    span->low = poly_add(row, all.least);
    span->high = poly_add(row, all.greatest);
    if (!span->depth)
        find_columns(r, group, span, row);
    return group->span[side] = span;
}

bool are_disjoint(struct raising *r, const struct group *a, const struct group *b)
{
    if (!same_hops(a->members.at[0], b->members.at[0]))
        return a->members.at[0]->hop_count == 1 && b->members.at[0]->hop_count == 1 &&
               !a->members.at[0]->swap && !b->members.at[0]->swap &&
               are_different_objects(r, a->base, b->base);
    FOR_EACH (x, a->members)
        FOR_EACH (y, b->members) {
            spend(r, 1);
            if (!members_never_meet(r, *x, *y))
                return false;
        }
    return true;
}

static int side_count(const struct group *group)
{
    return group->members.at[0]->swap ? group->members.at[0]->swap->count : 1;
}

static void assume_spans_apart(struct raising *r, const struct span *a, const struct span *b)
{
    add_assumption(r, (struct assumption){.kind = ASSUME_APART, .span = {a, b}});
}

static void assume_pair(struct raising *r, struct group *written, struct group *other)
{
    if (are_disjoint(r, written, other))
        return;
    if (private_at(r, written->base) || private_at(r, other->base)) {
        if (written->base != other->base)
            return;
        refuse(r, written->members.at[0]->touch->value, "'%s' is used with more than one type",
               "give each type an array of its own");
    }
    for (int w = 0; w < side_count(written); w++)
        for (int o = 0; o < side_count(other); o++)
            assume_spans_apart(r, span_of(r, written, w), span_of(r, other, o));
}

/* The cells of one struct are tested together, unless the tensor is in that struct too. */
static void assume_cells_unwritten(struct raising *r, struct group *written, struct group *cells)
{
    bool is_exposed = false;
    FOR_EACH (cell, cells->members) {
        if (!any_may_alias((*cell)->touch, written))
            continue;
        is_exposed = true;
        if (written->base != cells->base)
            break;
        struct group *alone = NEW(r->arena, struct group);
        *alone = (struct group){.base = cells->base, .name = text_of(r, (*cell)->touch->value)};
        PUSH(r->arena, alone->members, *cell);
        assume_pair(r, written, alone);
    }
    if (is_exposed && written->base != cells->base)
        assume_pair(r, written, cells);
}

/* Many arrays are compared in a loop, or the guard would take longer to compile than the kernel.
   Its table has to fit the stack. */
static void gather_pairs(struct raising *r, int first)
{
    enum { MANY_PAIRS = 48, MAX_SPANS = 72 };
    struct assumption all = {.kind = ASSUME_ALL_APART};
    struct assumptions kept = {0};
    struct symbols bases = {0};
    for (int side = 0; side < 2; side++) {
        all.written = all.spans.count;
        for (int a = first; a < r->assumptions->count; a++) {
            const struct assumption *pair = &r->assumptions->at[a];
            const struct span *span = pair->span[side];
            if (pair->kind != ASSUME_APART || span->depth || pair->span[!side]->depth) {
                if (side)
                    PUSH(r->arena, kept, *pair);
                continue;
            }
            int s = 0;
            while (s < all.spans.count && all.spans.at[s] != span)
                s++;
            if (s < all.spans.count)
                continue;
            if (symbols_hold(bases, address_base(span->low)))
                return;
            PUSH(r->arena, bases, address_base(span->low));
            PUSH(r->arena, all.spans, span);
        }
    }
    if (r->assumptions->count - first - kept.count < MANY_PAIRS || all.spans.count > MAX_SPANS)
        return;
    r->assumptions->count = first;
    FOR_EACH (assumption, kept)
        add_assumption(r, *assumption);
    add_assumption(r, all);
}

void assume_apart(struct raising *r, struct groups groups)
{
    int first = r->assumptions->count;
    for (int w = 0; w < groups.count; w++) {
        struct group *written = groups.at[w];
        if (!written->is_written)
            continue;
        if (written->members.at[0]->hop_count > 1)
            assume_spans_apart(r, span_of(r, written, 0), span_of(r, written, 0));
        for (int side = 1; side < side_count(written); side++)
            for (int other = 0; other < side; other++)
                assume_spans_apart(r, span_of(r, written, other), span_of(r, written, side));
        for (int o = 0; o < groups.count; o++)
            if (groups.at[o]->is_cell)
                assume_cells_unwritten(r, written, groups.at[o]);
            else if (o > w || !groups.at[o]->is_written)
                assume_pair(r, written, groups.at[o]);
    }
    gather_pairs(r, first);
}
