/* Most sizes are only assumed, so a hot tile gets other versions for the run to choose from: for a
   single row, for a few lanes, for a stride of one or two, and for short rows in lanes. */
#include "passes/plan/cost.h"
#include "passes/plan/search.h"
#include "passes/plan/summary.h"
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

/* The size, if any, by which the tile's loads step from lane to lane; it counts elements or bytes.
   `unit` gets its value for one element. */
static struct symbol *lane_stride(struct arena *arena, const struct tile *tile, int *unit)
{
    FOR_EACH (statement, tile->statements) {
        struct accesses accesses = statement_accesses(arena, *statement);
        FOR_EACH (access, accesses) {
            const struct poly *stride =
                (*access)->address ? poly_coefficient((*access)->address, tile->lane.counter)
                                   : NULL;
            int bytes = scalar_bytes((*access)->tensor->type);
            if (!stride || stride->count != 1 || stride->at->degree != 1 || poly_varies(stride) ||
                poly_estimate(stride) > 4.0 * bytes)
                continue;
            *unit = stride->at->coefficient == 1 ? bytes : 1;
            if (*unit * stride->at->coefficient == bytes)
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
    struct tile known = tile_substitute(general->origin->gathered, stride, number);
    const struct node *special =
        shape_tile(fragment, &known, axis_index(&known, general->tile->lane.counter),
                   axis_index(&known, general->tile->row.counter));
    struct range only = {number, poly_offset(number, 1)};
    return special ? node_choice(arena, range_constraints(only, poly_symbol(arena, stride)),
                                 special, rest)
                   : rest;
}

/* The bytes from lane to lane, where each lane reads along a row of its own; or null. */
static const struct poly *row_bytes(struct arena *arena, const struct tile *tile)
{
    const struct poly *bytes = NULL;
    FOR_EACH (statement, tile->statements) {
        struct polys domain = statement_domain(arena, *statement);
        FOR_EACH (constraint, domain)
            if (poly_uses(*constraint, tile->lane.counter))
                return NULL;
        struct accesses reads = statement_reads(arena, *statement);
        FOR_EACH (read, reads)
            if ((*statement)->depth == 1 && (*read)->address &&
                is_far(arena, *read, tile->lane.counter) &&
                is_contiguous(arena, *read, (*statement)->loop[0]->counter))
                bytes = access_stride(arena, *read, tile->lane.counter);
    }
    return bytes && !poly_varies(bytes) ? bytes : NULL;
}

/* A short row ends before hardware prefetch has found it.  So each lane takes a long run of rows,
   one after another, and the usual tile takes those that are left. */
static const struct node *with_lanes_spread(const struct node *general, const struct poly *bytes)
{
    enum { SHORTEST_ROW = 256, LONGEST_ROW = 4000, LEAST_RUN = 5 };
    const struct fragment *fragment = &general->origin->fragment;
    struct arena *arena = fragment->planner->arena;
    struct axis lane = general->tile->lane;
    int width = general->tile->lanes * general->tile->vectors;
    const struct poly *zero = poly_constant(arena, 0);
    /* It is odd, so that the lanes fall in different sets of the cache. */
    const struct poly *run =
        poly_quotient(poly_offset(poly_sub(lane.range.upper, lane.range.lower), -width),
                      poly_constant(arena, 2 * (int64_t)width));
    run = poly_offset(poly_scale(run, 2), 1);
    const struct poly *margin = poly_min(poly_min(poly_offset(bytes, -SHORTEST_ROW),
                                                  poly_offset(poly_scale(bytes, -1), LONGEST_ROW)),
                                         poly_offset(run, -LEAST_RUN));
    run = poly_min(poly_max(run, zero),
                   poly_scale(poly_is_positive(poly_offset(margin, 1)), INT32_MAX));
    if (poly_is(run, 0))
        return general;

    if (poly_as_symbol(run))
        poly_as_symbol(run)->name = "turns";
    struct axis turn = {symbol_new(arena, SYMBOL_COUNTER, "turn"), {zero, run}};
    const struct poly *row = poly_add(poly_add(lane.range.lower, poly_symbol(arena, turn.counter)),
                                      poly_mul(run, poly_symbol(arena, lane.counter)));
    struct tile spread = tile_substitute(general->origin->gathered, lane.counter, row);
    spread.outer = general->tile->outer;
    spread.outer.capacity = 0;
    PUSH(arena, spread.outer, turn);
    PUSH(arena, spread.outer, ((struct axis){lane.counter, {zero, poly_constant(arena, width)}}));
    const struct node *first = shape_tile(fragment, &spread, spread.outer.count - 1, -1);
    if (!first)
        return general;
    struct tile *rest = CLONE(arena, struct tile, general->tile);
    rest->lane.range.lower = poly_add(lane.range.lower, poly_scale(run, width));
    struct node *second = CLONE(arena, struct node, general),
                *both = node_around(arena, NODE_SEQUENCE, first);
    second->tile = rest;
    PUSH(arena, both->children, second);
    both->cost = general->cost;
    both->cycles = general->cycles;
    both->flops = general->flops;
    both->l1_bytes = general->l1_bytes;
    return both;
}

static const struct node *tile_variants(struct arena *arena, const struct node *general)
{
    const struct tile *tile = general->tile;
    const struct node *node = general;
    if (!tile->lane.counter || general->origin->fragment.is_cut || has_many_loops(tile))
        return node;
    int unit;
    struct symbol *stride = lane_stride(arena, tile, &unit);
    if (stride)
        return if_stride(general, if_stride(general, node, stride, 2 * unit), stride, unit);
    const struct fragment *fragment = &general->origin->fragment;
    const struct poly *bytes =
        tile->row.counter || tile->blocked || fragment->fits[1] || fragment->in_strip
            ? NULL
            : row_bytes(arena, tile);
    if (bytes && !poly_varies(tile->lane.range.lower) && !poly_varies(tile->lane.range.upper))
        return with_lanes_spread(general, bytes);
    FOR_EACH (statement, tile->statements)
        if ((*statement)->conditions.count)
            return node;
    if (!tile->lane_panels.count || tile->shared.count || general->origin->fragment.in_strip ||
        poly_equal(tile->row.range.upper, tile->lane.range.upper))
        return node;
    /* A kernel that is picked at run time has a twin, and so half the room for versions. */
    if (!general->origin->fragment.planner->target->attribute && !tile->outer.count)
        node = if_short(general, node, tile->lane, 2);
    return if_short(general, node, tile->row, 1);
}

static int depth_of(struct arena *arena, const struct tile *tile)
{
    int deepest = 0;
    FOR_EACH (statement, tile->statements)
        deepest = (*statement)->depth > deepest ? (*statement)->depth : deepest;
    return tile_axes(arena, tile).count + deepest;
}

struct weighing {
    double share;   /* the node's part in the whole plan's time */
    bool is_modest; /* the plan is not predicted to gain much */
    bool in_loop;
    int heaviest_depth;
};

static const struct node *vary_tile(struct arena *arena, const struct node *node,
                                    struct weighing weighing)
{
    /* Sizes are guessed one by one, so a tile deeper than the heaviest may be the one that matters.
     */
    bool is_deeper = sizes_are_guessed(node->origin->fragment.planner->region) &&
                     depth_of(arena, node->tile) > weighing.heaviest_depth;
    if (!weighing.in_loop && (is_deeper || (weighing.share >= HOT_SHARE && !weighing.is_modest)))
        return tile_variants(arena, node);
    struct node *changed = CLONE(arena, struct node, node);
    struct tile *tile = CLONE(arena, struct tile, node->tile);
    tile->is_cold = weighing.share < COLD_SHARE && !is_deeper;
    changed->tile = tile;
    return changed;
}

static const struct node *vary(struct arena *arena, const struct node *node,
                               struct weighing weighing)
{
    if (node->tile)
        return vary_tile(arena, node, weighing);
    struct node *changed = CLONE(arena, struct node, node);
    changed->children = (struct nodes){0};
    FOR_EACH (child, node->children) {
        struct weighing inner = weighing;
        inner.share *= node->kind == NODE_SEQUENCE ? (*child)->cycles / node->cycles : 1;
        inner.in_loop |= node->kind == NODE_LOOP;
        PUSH(arena, changed->children, vary(arena, *child, inner));
    }
    return changed;
}

const struct node *add_variants(struct arena *arena, const struct node *node, bool is_modest)
{
    return vary(arena, node,
                (struct weighing){1, is_modest, false, depth_of(arena, heaviest_tile(node)->tile)});
}
