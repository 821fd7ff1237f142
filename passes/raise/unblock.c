/* Undoes the tiling that an author did by hand, so that the planner can choose its own.

       for (ii = 0; ii < n; ii += B)               for (j = 0; j < n; j++)
           for (j = 0; j < n; j++)          to         for (i = 0; i < n; i++)
               for (i = ii; i < min(ii + B, n); i++)

   The loop over tiles sinks past those in between.  That keeps the order of the updates of each
   element if its own loop picks the element, or if all those others do.  In c[i] += a[j][k] the
   loop over tiles of k may not pass the loop over j. */
#include "passes/raise/groups.h"

struct tiling {
    struct context *tiles, *points;
    const struct poly *width, *end; /* the points of all tiles together are 0 <= point < end */
};

static bool is_single_loop(const struct context *context)
{
    return context->loop && context->loops.count == 1 && !context->conditions.count &&
           context->loops.at[0]->lower.count == 1;
}

static const struct poly *tile_start(struct raising *r, const struct tiling *tiling)
{
    return poly_mul(poly_symbol(r->arena, tiling->tiles->counter), tiling->width);
}

static bool find_extent(struct raising *r, struct tiling *tiling)
{
    const struct loop *tiles = tiling->tiles->loops.at[0], *points = tiling->points->loops.at[0];
    const struct poly *rest = NULL;
    if (!poly_is(tiles->lower.at[0], 0) || tiles->upper.count > 1 || points->upper.count > 2 ||
        poly_varies(tiles->upper.at[0]) || !tiling->tiles->is_entered)
        return false;
    FOR_EACH (upper, points->upper) {
        const struct poly *count = poly_sub(*upper, points->lower.at[0]);
        *(poly_varies(count) ? &rest : &tiling->width) = count;
    }
    if (!tiling->width || (points->upper.count == 2) != (rest != NULL) ||
        !is_nonnegative(r, poly_offset(tiling->width, -1)))
        return false;
    tiling->end =
        rest ? poly_add(rest, tile_start(r, tiling)) : poly_mul(tiles->upper.at[0], tiling->width);
    return !rest || poly_equal(tiling->tiles->continues.at[0], poly_offset(rest, -1));
}

/* Whether a block on the way to the points does nothing but count. */
static bool only_counts(struct raising *r, const struct ssa_block *block,
                        const struct context *points)
{
    FOR_EACH (at, block->values) {
        const struct ssa_value *value = *at;
        if (note_of(r, value)->progress == FINISHED || value->kind == SSA_DEATH)
            continue;
        if (is_loop_phi(value) ||
            (value->kind != SSA_OP && value->kind != SSA_COPY && value->kind != SSA_PHI))
            return false;
        FOR_EACH (user, value->users)
            if (!is_inside(r, *user) || (context_holds(points, context_of(r, *user)) &&
                                         note_of(r, *user)->progress != FINISHED))
                return false;
    }
    return true;
}

static bool holds_only_points(struct raising *r, const struct tiling *tiling)
{
    FOR_EACH (block, r->blocks) {
        const struct context *context = block_note_of(r, *block)->context;
        bool is_in_points = context_holds(tiling->points, context);
        if (!context_holds(tiling->tiles, context))
            continue;
        FOR_EACH (value, (*block)->values)
            if (((*value)->kind == SSA_CALL && (*value)->callee->errno_values) ||
                (is_loop_phi(*value) && context == tiling->points &&
                 note_of(r, *value)->progress != FINISHED))
                return false;
        if (!is_in_points && !only_counts(r, *block, tiling->points))
            return false;
    }
    return true;
}

/* Whether all that is written there is one element in each round, which the counter picks. */
static bool picks_element(struct raising *r, const struct context *scope,
                          const struct symbol *counter)
{
    FOR_EACH (write, r->touches)
        if ((*write)->writes && context_holds(scope, (*write)->context) &&
            !poly_uses((*write)->address, counter))
            return false;
    return true;
}

static bool updates_in_place(struct raising *r, const struct context *scope)
{
    FOR_EACH (write, r->touches) {
        if (!(*write)->writes || !context_holds(scope, (*write)->context))
            continue;
        const struct symbol *base = address_base((*write)->address);
        if (!base || private_at(r, base) || r->swaps.count)
            return false;
        FOR_EACH (other, r->touches) {
            const struct symbol *other_base = address_base((*other)->address);
            bool is_related =
                other_base == base ||
                (base->left && other_base && other_base->left && symbol_varies(base) &&
                 address_base(base->left) == address_base(other_base->left));
            if (is_related && context_holds(scope, (*other)->context) &&
                !poly_equal((*other)->address, (*write)->address))
                return false;
        }
    }
    return true;
}

static bool may_sink(struct raising *r, const struct tiling *tiling)
{
    bool others_pick = true;
    for (const struct context *between = tiling->points->parent; between != tiling->tiles;
         between = between->parent) {
        if (between->kind != CONTEXT_LOOP)
            return false;
        FOR_EACH (loop, between->loops)
            others_pick &= picks_element(r, tiling->tiles, (*loop)->counter);
    }
    return (others_pick || picks_element(r, tiling->tiles, tiling->points->loops.at[0]->counter)) &&
           updates_in_place(r, tiling->tiles) && holds_only_points(r, tiling);
}

static bool is_free_of(struct polys polys, struct rewriting change, const struct symbol *symbol)
{
    FOR_EACH (poly, polys)
        if (poly_uses(poly_substitute(*poly, change.symbol, change.value), symbol))
            return false;
    return true;
}

/* Whether nothing would be left that asks for the tile. */
static bool hides_tile(struct raising *r, const struct tiling *tiling, struct rewriting change)
{
    struct polys polys = {0};
    FOR_EACH (touch, r->touches)
        PUSH(r->arena, polys, (*touch)->address);
    FOR_EACH (context, r->contexts) {
        if (*context == tiling->points || *context == tiling->tiles)
            continue;
        polys = polys_join(r->arena, polys, (*context)->conditions);
        FOR_EACH (loop, (*context)->loops)
            polys =
                polys_join(r->arena, polys_join(r->arena, polys, (*loop)->lower), (*loop)->upper);
    }
    return is_free_of(polys, change, tiling->tiles->counter);
}

static bool unblock(struct raising *r, struct tiling tiling)
{
    if (!find_extent(r, &tiling) || poly_varies(tiling.end))
        return false;
    const struct loop *points = tiling.points->loops.at[0];
    struct loop *whole =
        loop_new(r, points->counter->name, poly_constant(r->arena, 0), tiling.end, points->place);
    const struct poly *point = poly_symbol(r->arena, whole->counter);
    struct rewriting change = {
        points->counter, poly_add(poly_sub(point, tile_start(r, &tiling)), points->lower.at[0])};
    spend(r, r->touches.count + r->contexts.count);
    if (!hides_tile(r, &tiling, change) || !may_sink(r, &tiling))
        return false;
    whole->may_reassociate = points->may_reassociate;
    tiling.points->loops.at[0] = whole;
    tiling.points->continues = (struct polys){0};
    PUSH(r->arena, tiling.points->continues, poly_offset(poly_sub(tiling.end, point), -1));
    tiling.points->is_entered = true;
    tiling.tiles->loops.count = tiling.tiles->continues.count = 0;
    tiling.tiles->is_unblocked = true;
    learn(r, poly_offset(tiling.end, -1));
    rewrite_symbol(r, change.symbol, change.value);
    rewrite_symbol(r, tiling.tiles->counter, poly_quotient(point, tiling.width));
    return true;
}

static const struct ssa_value *test_of(struct raising *r, const struct context *scope)
{
    return r->flow->outline[scope->loop->id].tests.at[0]->condition;
}

static bool unblock_one(struct raising *r)
{
    FOR_EACH (points, r->contexts) {
        if (!is_single_loop(*points))
            continue;
        const struct loop *loop = (*points)->loops.at[0];
        for (struct context *tiles = (*points)->parent; tiles->parent; tiles = tiles->parent)
            if (is_single_loop(tiles) && tiles->loops.at[0]->counter == tiles->counter &&
                (poly_uses(loop->lower.at[0], tiles->counter) || loop->upper.count > 1) &&
                !hints_of(r, test_of(r, tiles))->keeps_tiles &&
                unblock(r, (struct tiling){.tiles = tiles, .points = *points}))
                return true;
    }
    return false;
}

void unblock_loops(struct raising *r)
{
    while (unblock_one(r))
        spend(r, r->contexts.count);
}

/* In c[i + k] both counters seem to pick the element, and neither does. */
void check_unblocking(struct raising *r, const struct group *group)
{
    FOR_EACH (member, group->members) {
        bool is_mixed = false;
        FOR_EACH (subscript, (*member)->subscripts)
            is_mixed |= poly_varying_terms(*subscript) > 1 || !poly_is_affine(*subscript);
        bool has_found = false;
        for (const struct context *scope = (*member)->touch->context; is_mixed && scope;
             scope = scope->parent)
            if (scope->is_unblocked)
                has_found = hints_of(r, test_of(r, scope))->keeps_tiles = true;
        if (has_found)
            restart(r);
    }
}
