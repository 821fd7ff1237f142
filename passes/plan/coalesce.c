/* Makes one axis of two that walk memory as one, such as b and t in x[(b * tokens + t) * in + i].
   Tiles then fill up however short the inner one is. */
#include "passes/plan/tile.h"

struct merger {
    const struct tile *tile;
    struct axis outer, inner;
};

static bool steps_evenly(const struct merger *merger, const struct poly *poly)
{
    const struct poly *by_outer = poly_coefficient(poly, merger->outer.counter);
    const struct poly *by_inner = poly_coefficient(poly, merger->inner.counter);
    const struct poly *length = poly_sub(merger->inner.range.upper, merger->inner.range.lower);
    return by_outer && by_inner && !poly_uses(by_inner, merger->outer.counter) &&
           poly_equal(by_outer, poly_mul(by_inner, length));
}

/* A temporary may yet be moved to a buffer, which is laid out by its subscripts. */
static bool access_allows(const struct merger *merger, const struct access *access)
{
    const struct tensor *tensor = access->tensor;
    if (tensors_hold(merger->tile->registers, tensor))
        return true;
    return (!tensor->written || tensor->storage == STORAGE_VISIBLE) &&
           steps_evenly(merger, access->address);
}

static bool expr_allows(const struct merger *merger, const struct expr *expr)
{
    for (int o = 0; o < expr->arity; o++)
        if (!expr_allows(merger, expr->operand[o]))
            return false;
    return expr->kind == EXPR_INDEX
               ? steps_evenly(merger, expr->index)
               : expr->kind != EXPR_READ || access_allows(merger, expr->access);
}

static bool can_merge(struct arena *arena, const struct merger *merger)
{
    FOR_EACH (statement, merger->tile->statements) {
        struct polys domain = statement_domain(arena, *statement);
        FOR_EACH (constraint, domain)
            if (!steps_evenly(merger, *constraint))
                return false;
        if (!access_allows(merger, (*statement)->write) ||
            !expr_allows(merger, (*statement)->value) ||
            ((*statement)->predicate && !expr_allows(merger, (*statement)->predicate)))
            return false;
    }
    return true;
}

static const struct poly *length_of(struct range range, struct polys context)
{
    const struct poly *length = poly_sub(range.upper, range.lower);
    return implies(context, length) ? length : poly_max(length, poly_constant(length->arena, 0));
}

static void merge(const struct fragment *fragment, struct tile *tile, int outer, int inner)
{
    struct arena *arena = fragment->planner->arena;
    struct axis gone = tile->outer.at[outer];
    struct range *range = &tile->outer.at[inner].range;
    range->upper = poly_add(range->lower, poly_mul(length_of(*range, fragment->context),
                                                   length_of(gone.range, fragment->context)));
    tile->statements = statements_substitute(tile->statements, gone.counter, gone.range.lower);
    FOR_EACH (access, tile->unstable)
        *access = access_substitute(*access, gone.counter, gone.range.lower);
    struct axes kept = {0};
    FOR_EACH (axis, tile->outer)
        if (axis->counter != gone.counter)
            PUSH(arena, kept, *axis);
    tile->outer = kept;
}

void coalesce_axes(const struct fragment *fragment, struct tile *tile)
{
    for (int inner = 0; inner < tile->outer.count; inner++)
        for (int outer = 0; outer < tile->outer.count; outer++)
            if (outer != inner &&
                can_merge(fragment->planner->arena,
                          &(struct merger){tile, tile->outer.at[outer], tile->outer.at[inner]})) {
                merge(fragment, tile, outer, inner);
                coalesce_axes(fragment, tile);
                return;
            }
}
