/* Sizes that are almost surely equal, such as x->rows and y->rows, become one symbol: then the
   nests that use them have the same bounds, and can fuse. */
#include "passes/raise/groups.h"

bool equate_symbols(struct raising *r, struct symbol *a, struct symbol *b, const char *tensor)
{
    struct symbol *kept = a->id < b->id ? a : b, *dropped = a->id < b->id ? b : a;
    if (a == b || !is_replaceable(r, dropped) || symbol_uses(dropped, kept))
        return false;
    assume_equal(r, poly_symbol(r->arena, a), poly_symbol(r->arena, b),
                 arena_format(r->arena, "'%s' has one shape", tensor));
    rewrite_symbol(r, dropped, poly_symbol(r->arena, kept));
    return true;
}

/* The struct that a size is a member of, or null. */
static const void *owner_of(struct raising *r, const struct symbol *size)
{
    const struct ssa_value *value = argument_value(r, size);
    if (size->kind == SYMBOL_LOADED) {
        const struct symbol *base = address_base(size->left);
        value = base ? argument_value(r, base) : NULL;
        if (!value)
            return base;
    } else if (value && ssa_is_fetched(value) && value->field)
        value = value->operands.at[0];
    else
        return NULL;
    while (ssa_is_op(value, OP_ADD))
        value = value->operands.at[0];
    return value;
}

/* The n of a subscript that runs from 0 to n. */
static struct symbol *size_of(struct raising *r, const struct member *member, int d)
{
    const struct symbol *counter = poly_as_symbol(member->subscripts.at[d]);
    const struct loop *loops[MAX_DEPTH];
    if (r->region->is_fortran || has_tests(member->touch->context))
        return NULL;
    for (int l = context_loops(member->touch->context, loops) - 1; l >= 0; l--)
        if (loops[l]->counter == counter && loops[l]->upper.count == 1 &&
            poly_is(loops[l]->lower.at[0], 0))
            return poly_as_symbol(loops[l]->upper.at[0]);
    return NULL;
}

/* Two members of one struct are different sizes, or there would be only one. */
bool equate_bounds(struct raising *r, const struct group *group)
{
    for (int d = 0; d < group->strides.count; d++) {
        struct symbol *first = NULL;
        FOR_EACH (member, group->members) {
            struct symbol *size = size_of(r, *member, d);
            if (!size || !owner_of(r, size))
                continue;
            if (!first)
                first = size;
            else if (owner_of(r, size) != owner_of(r, first) &&
                     equate_symbols(r, first, size, group->name))
                return true;
        }
    }
    return false;
}

/* The index of `value`, if the region uses it or what it is a constant away from; or null. */
static const struct poly *index_in_use(struct raising *r, const struct ssa_value *value)
{
    if (note_of(r, value)->progress == FINISHED)
        return note_of(r, value)->index.poly;
    const struct poly *near = ssa_is_op(value, OP_ADD) && value->cannot_wrap &&
                                      value->operands.at[1]->kind == SSA_CONSTANT
                                  ? index_in_use(r, value->operands.at[0])
                                  : NULL;
    return near ? poly_offset(near, value->operands.at[1]->constant.integer) : NULL;
}

/* After `half = n / 2`, a loop over `half` that reads t[2 * i + 1] stays within the n that were
   written.  Only then can `t` shrink. */
void relate_fractions(struct raising *r)
{
    enum { MAX_DIVISOR = 64, MAX_SHIFT = 6 };
    FOR_EACH (argument, r->region->site.arguments) {
        const struct ssa_value *part = r->flow->function->values.at[argument->value];
        bool shifts = ssa_is_op(part, OP_SHR);
        if ((!shifts && !ssa_is_op(part, OP_DIV)) || part->operands.at[1]->kind != SSA_CONSTANT ||
            scalar_is_float(part->type) || note_of(r, part)->progress != FINISHED)
            continue;
        int64_t number = part->operands.at[1]->constant.integer;
        const struct poly *whole = index_in_use(r, part->operands.at[0]);
        const struct poly *index = note_of(r, part)->index.poly;
        if (whole && number > 0 && number <= (shifts ? MAX_SHIFT : MAX_DIVISOR) &&
            is_nonnegative(r, poly_offset(index, -1)))
            assume(r, poly_sub(whole, poly_scale(index, shifts ? 1 << number : number)), NULL);
    }
}
