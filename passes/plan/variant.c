/* Most sizes are only assumed, so a hot tile gets other versions for the run to choose from: for a
   single row, for a few lanes, and for a stride of one or two. */
#include "passes/plan/cost.h"
#include "passes/plan/search.h"
#include "passes/plan/tile.h"

static const double HOT_SHARE = 0.2, COLD_SHARE = 0.04, LEAST_GAIN = 1.3;

static int axis_index(const struct tile *gathered, const struct symbol *counter)
{
    for (int a = 0; a < gathered->outer.count; a++)
        if (gathered->outer.at[a].counter == counter)
            return a;
    return -1;
}

/* For when the axis is at most `length` long.  It then runs as a plain loop, around a tile that
   has no rows, and so needs no panels. */
static const struct node *if_short(const struct node *general, const struct node *rest,
                                   struct axis axis, int length)
{
    const struct fragment *fragment = &general->origin->fragment;
    const struct tile *gathered = &general->origin->gathered;
    struct arena *arena = fragment->planner->arena;
    const struct poly *slack = poly_offset(poly_sub(axis.range.lower, axis.range.upper), length);
    if (poly_is_constant(slack, NULL))
        return rest;
    int index = axis_index(gathered, axis.counter);
    struct tile narrow = *gathered;
    narrow.outer.at = arena_copy(arena, narrow.outer.at, sizeof axis * (size_t)narrow.outer.count);
    narrow.outer.at[index].range.upper = poly_offset(axis.range.lower, length);
    struct node usual = {.tile = general->tile};
    struct tile *as_planned = CLONE(arena, struct tile, general->tile);
    *(axis.counter == as_planned->lane.counter ? &as_planned->lane : &as_planned->row) =
        narrow.outer.at[index];
    usual.tile = as_planned;
    price_tile(fragment, &usual);
    const struct node *best = NULL;
    for (int lane = narrow.outer.count - 1; lane >= 0; lane--)
        if (lane != index)
            best = cheaper(fragment, best, shape_tile(fragment, &narrow, lane, -1));
    if (!best || usual.cycles < LEAST_GAIN * best->cycles)
        return rest;
    best = shape_tile(fragment, gathered, axis_index(gathered, best->tile->lane.counter), -1);
    return best
               ? node_choice(arena, (struct polys){arena_copy(arena, &slack, sizeof(void *)), 1, 1},
                             best, rest)
               : rest;
}

/* The size, if any, by which the tile's loads step from lane to lane. */
static struct symbol *lane_stride(struct arena *arena, const struct tile *tile)
{
    FOR_EACH (statement, tile->statements) {
        struct accesses accesses = statement_accesses(arena, *statement);
        FOR_EACH (access, accesses) {
            const struct poly *stride =
                (*access)->address ? poly_coefficient((*access)->address, tile->lane.counter)
                                   : NULL;
            if (stride && stride->count == 1 && stride->at->degree == 1 &&
                stride->at->coefficient == scalar_bytes((*access)->tensor->type) &&
                poly_estimate(stride) <= 4.0 * (double)stride->at->coefficient &&
                !poly_varies(stride))
                return stride->at->factor[0];
        }
    }
    return NULL;
}

static const struct node *if_stride(const struct node *general, const struct node *rest,
                                    struct symbol *stride, int value)
{
    const struct fragment *fragment = &general->origin->fragment;
    struct arena *arena = fragment->planner->arena;
    const struct poly *number = poly_constant(arena, value);
    struct tile known = general->origin->gathered;
    known.statements = statements_substitute(known.statements, stride, number);
    known.unstable = (struct accesses){0};
    FOR_EACH (access, general->origin->gathered.unstable)
        PUSH(arena, known.unstable, access_substitute(*access, stride, number));
    const struct node *special =
        shape_tile(fragment, &known, axis_index(&known, general->tile->lane.counter),
                   axis_index(&known, general->tile->row.counter));
    struct range only = {number, poly_offset(number, 1)};
    return special ? node_choice(arena, range_constraints(only, poly_symbol(arena, stride)),
                                 special, rest)
                   : rest;
}

static const struct node *tile_variants(struct arena *arena, const struct node *general)
{
    const struct tile *tile = general->tile;
    const struct node *node = general;
    if (!tile->lane.counter || general->origin->fragment.is_cut)
        return node;
    struct symbol *stride = lane_stride(arena, tile);
    if (stride)
        return if_stride(general, if_stride(general, node, stride, 2), stride, 1);
    FOR_EACH (statement, tile->statements)
        if ((*statement)->conditions.count)
            return node;
    if (!tile->lane_panels.count || tile->shared.count || general->origin->fragment.in_strip ||
        poly_equal(tile->row.range.upper, tile->lane.range.upper))
        return node;
    /* A kernel that is picked at run time has a twin, and so half the room for versions. */
    if (!general->origin->fragment.planner->target->attribute)
        node = if_short(general, node, tile->lane, 2);
    return if_short(general, node, tile->row, 1);
}

/* `share` is the node's part in the whole plan's time. */
static const struct node *vary(struct arena *arena, const struct node *node, double share,
                               bool is_plain)
{
    struct node *changed = CLONE(arena, struct node, node);
    if (node->tile && share < COLD_SHARE) {
        struct tile *cold = CLONE(arena, struct tile, node->tile);
        cold->is_cold = true;
        changed->tile = cold;
    }
    if (node->tile)
        return share >= HOT_SHARE && !is_plain ? tile_variants(arena, node) : changed;
    changed->children = (struct nodes){0};
    FOR_EACH (child, node->children) {
        double part = node->kind == NODE_SEQUENCE ? (*child)->cycles / node->cycles : 1;
        PUSH(arena, changed->children,
             vary(arena, *child, share * part, is_plain || node->kind == NODE_LOOP));
    }
    return changed;
}

const struct node *add_variants(struct arena *arena, const struct node *node, bool is_plain)
{
    return vary(arena, node, 1, is_plain);
}
