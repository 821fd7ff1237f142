#include "passes/plan/threshold.h"

#include "passes/raise/algebra.h"
#include "passes/plan/cost.h"
#include "passes/plan/summary.h"
#include "passes/plan/tile.h"

#include <math.h>

/* Cycles to set out on each part of a kernel, at sizes where nothing hides them. */
enum { CALL_CYCLES = 180, TILE_CYCLES = 120, BLOCKED_TILE_CYCLES = 400, STRIP_CYCLES = 150 };
enum { RAGGED_TILE_CYCLES = 600, WAVE_CYCLES = 1500 };

/* GCC writes out a short loop of fixed length, and does far better than the model thinks. */
enum { WINDOW_STEPS = 16 };
static const double WINDOW_SAVING = 0.25; /* cycles for each step */

static bool has_fixed_window(const struct statement *statement)
{
    const struct loop *loop = statement->depth > 1 ? statement->loop[statement->depth - 1] : NULL;
    int64_t steps;
    return loop && poly_is_constant(poly_sub(loop->upper.at[0], loop->lower.at[0]), &steps) &&
           steps <= WINDOW_STEPS;
}

static double compute_cycles(const struct node *node)
{
    return node->cost.spent[RESOURCE_ISSUE] + node->cost.spent[RESOURCE_CHAIN];
}

/* Short rows are then all edge, and run under masks. */
static bool has_ragged_lanes(const struct tile *tile)
{
    FOR_EACH (statement, tile->statements)
        FOR_EACH (condition, (*statement)->conditions)
            if (tile->lane.counter && poly_uses(*condition, tile->lane.counter))
                return true;
    return false;
}

/* Also lists the counters of the loops that repeat the whole of it. */
static double setup_cycles(struct arena *arena, const struct node *node, struct symbols *repeats)
{
    if (node->tile)
        return (node->tile->blocked ? BLOCKED_TILE_CYCLES : TILE_CYCLES) +
               (has_ragged_lanes(node->tile) ? RAGGED_TILE_CYCLES : 0);
    if (node->kind == NODE_LOOP && repeats)
        PUSH(arena, *repeats, node->loop.counter);
    double cycles = !node->strip ? 0 : node->strip->steps ? WAVE_CYCLES : STRIP_CYCLES;
    for (int c = node->kind == NODE_CHOICE; c < node->children.count; c++)
        cycles +=
            setup_cycles(arena, node->children.at[c],
                         node->kind == NODE_SEQUENCE && node->children.count > 1 ? NULL : repeats);
    return cycles;
}

static const struct poly *count_points(const struct fragment *whole,
                                       const struct statement *statement, struct symbols but)
{
    enum { MOST_TERMS = 16 };
    struct arena *arena = whole->planner->arena;
    const struct poly *points = poly_constant(arena, 1);
    for (int d = 0; d < statement->depth; d++) {
        struct symbol *counter = statement->loop[d]->counter;
        const struct poly *extent = invariant_extent(
            position_bounds(statement, poly_symbol(arena, counter)), whole->context);
        if (extent && extent->count * points->count <= MOST_TERMS && !symbols_hold(but, counter))
            points = poly_mul(points, extent);
    }
    return points;
}

/* Which statement is heaviest depends on sizes that are not known yet, so the deepest of each nest
   counts, up to a few. */
static const struct poly *count_work(const struct fragment *whole, struct symbols but)
{
    enum { MOST_COUNTED = 6 };
    struct arena *arena = whole->planner->arena;
    struct statements all = fragment_statements(whole);
    struct polys counts = {0};
    for (int depth = MAX_DEPTH; depth > 0; depth--)
        for (int first = 0, end; first < all.count && counts.count < MOST_COUNTED; first = end) {
            end = loop_end(all, first, 0);
            const struct statement *deepest = all.at[first];
            for (int s = first; s < end; s++)
                deepest = all.at[s]->depth > deepest->depth ? all.at[s] : deepest;
            const struct poly *points =
                deepest->depth == depth ? count_points(whole, deepest, but) : NULL;
            if (points && !polys_hold(counts, points))
                PUSH(arena, counts, points);
        }
    const struct poly *work = poly_constant(arena, 0);
    FOR_EACH (count, counts)
        work = poly_add(work, *count);
    return work;
}

/* Enough work to repay the set-up or, where the plan only saves traffic, more data than the second
   cache holds. */
static const struct poly *enough_work(const struct fragment *whole, const struct node *source,
                                      const struct node *root)
{
    struct arena *arena = whole->planner->arena;
    struct statements statements = fragment_statements(whole);
    struct symbols repeats = {0};
    double saved = compute_cycles(source) - compute_cycles(root), least;
    if (root->l1_bytes < 0.8 * source->l1_bytes)
        saved = fmax(saved, compute_cycles(source) / 6);
    if (saved > compute_cycles(source) / 8) {
        saved /= poly_estimate(count_work(whole, (struct symbols){0}));
        if (has_fixed_window(heaviest_statement(arena, statements)))
            saved = fmin(saved, WINDOW_SAVING);
        least = (CALL_CYCLES + setup_cycles(arena, root, &repeats)) / saved;
    } else {
        const struct statement *heaviest = heaviest_statement(arena, statements);
        for (int d = 0; d < heaviest->depth; d++)
            if (!moves_through_memory(arena, heaviest, heaviest->loop[d]->counter))
                PUSH(arena, repeats, heaviest->loop[d]->counter);
        least = cache_bytes(whole->planner->target->cpu, 1) /
                footprint(arena, statements, (struct tensors){0});
        least *= poly_estimate(count_work(whole, repeats));
    }
    return poly_offset(count_work(whole, repeats), -(int64_t)fmin(fmax(least, 1), 1e6));
}

static const struct poly *length_of(struct range range)
{
    return poly_sub(range.upper, range.lower);
}

static void need(struct polys *sizes, const struct poly *amount, int least)
{
    if (!poly_varies(amount) && !poly_is_constant(amount, NULL))
        PUSH(amount->arena, *sizes, poly_offset(amount, -least));
}

/* In `for (p = j - m; p <= j; p++)` all lanes j run together for only m steps less the frame's
   width. A filter's few taps have such bounds too, but those bind only at the edges. */
static void add_overlaps(const struct tile *tile, const struct loop *loop, struct polys *sizes)
{
    const struct poly *overlap = NULL;
    FOR_EACH (lower, loop->lower)
        FOR_EACH (upper, loop->upper) {
            const struct poly *steps = poly_sub(*upper, *lower);
            if (poly_varies(steps))
                continue;
            if (poly_uses(*lower, tile->lane.counter))
                overlap = steps;
            else if (poly_estimate(steps) <= WINDOW_STEPS)
                return;
        }
    if (overlap)
        need(sizes, overlap, 2 * tile->lanes * tile->vectors);
}

/* However many tiles there are, each must be large enough for its own set-up. */
static void add_tile_sizes(struct arena *arena, const struct tile *tile, struct polys *sizes)
{
    enum { LEAST_PRODUCT = 100, LEAST_SCALAR_STEPS = 16 };
    const struct statement *heaviest = heaviest_statement(arena, tile->statements);
    const struct loop *inner = heaviest->depth ? heaviest->loop[heaviest->depth - 1] : NULL;
    if (inner && !tile->lane.counter && !tile->row.counter && !tile->reordered.count)
        need(sizes, poly_sub(inner->upper.at[0], inner->lower.at[0]), LEAST_SCALAR_STEPS);
    if (!tile->lane.counter)
        return;
    if (inner && !tile->row.counter)
        add_overlaps(tile, inner, sizes);
    const struct poly *outputs = length_of(tile->lane.range);
    /* Without rows to share them, masked vectors that are half empty lose to scalars. */
    if (!tile->row.counter || tile->whole_rows)
        need(sizes, outputs, tile->whole_rows ? tile->lanes : tile->lanes > 4 ? 5 : 3);
    if (!tile->lane_panels.count || tile->shared.count || tile->lane_panels.at->fill->depth > 1)
        return;
    outputs = poly_mul(outputs, length_of(tile->row.range));
    need(sizes, outputs, 3);
    need(sizes, length_of(tile->blocked_range), 2);
    if (tile->outer.count)
        need(sizes, poly_mul(outputs, length_of(tile->blocked_range)), LEAST_PRODUCT);
}

static bool have_like_lanes(const struct tile *a, const struct tile *b)
{
    return a->lane.counter && b->lane.counter && !a->row.counter && !b->row.counter &&
           poly_equal(length_of(a->lane.range), length_of(b->lane.range));
}

/* A tile's bounds may hold the height of a strip, which has no value until the guard has passed. */
static struct polys known_at_entry(const struct fragment *whole, struct polys sizes)
{
    struct arena *arena = whole->planner->arena;
    struct symbols given = {0};
    FOR_EACH (member, whole->members) {
        struct polys domain = statement_domain(arena, member->statement);
        FOR_EACH (constraint, domain)
            poly_collect_symbols(*constraint, &given);
    }
    struct polys known = {0};
    FOR_EACH (size, sizes) {
        struct symbols used = {0};
        poly_collect_symbols(*size, &used);
        bool is_known = true;
        FOR_EACH (symbol, used)
            is_known &= (*symbol)->kind != SYMBOL_LOCAL || symbols_hold(given, *symbol);
        if (is_known)
            PUSH(arena, known, *size);
    }
    return known;
}

struct polys worthwhile_sizes(const struct fragment *whole, const struct node *source,
                              const struct node *root)
{
    struct arena *arena = whole->planner->arena;
    struct polys sizes = {0};
    struct tiles tiles = {0};
    PUSH(arena, sizes, enough_work(whole, source, root));
    collect_tiles(arena, root, &tiles);
    /* Among many nests, which one matters is not known before the run. */
    const struct tile *heaviest = heaviest_tile(root)->tile;
    bool stands_for_all = true;
    FOR_EACH (tile, tiles)
        stands_for_all &= *tile == heaviest || have_like_lanes(*tile, heaviest);
    if (root->kind != NODE_CHOICE && !whole->planner->region->is_ragged &&
        (stands_for_all || whole->planner->region->nest_count == 1))
        add_tile_sizes(arena, heaviest, &sizes);
    return known_at_entry(whole, sizes);
}
