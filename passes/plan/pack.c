/* Finds the operands that tiles share, and moves them to panels.

       for (p) r += alpha * a[i][p] * b[j][p];

   `b[j][p]` is the same for every row i, and `alpha * a[i][p]` for every lane j.  Each is computed
   once, into scratch memory laid out in the order in which the tile reads it.  A panel is filled
   only where the statement would evaluate the operand for some row or lane. */
#include "passes/plan/cost.h"
#include "passes/plan/tile.h"

#include <math.h>

enum { MAX_PANELS = 6, DEPTH_BYTES = 2048, STREAMS = 8, FAR_BYTES = 256, SMALL_BYTES = 16 << 10 };

struct packer {
    const struct fragment *fragment;
    struct arena *arena;
    struct tile *tile;
    const struct statement *statement; /* that is being searched */
    struct exprs packed, reads;        /* of that statement: each operand, and its stand-in */
    const struct poly *depth;          /* the most elements of a panel for a step and a lane */
};

static bool uses_a_loop(const struct expr *expr, const struct statement *statement)
{
    for (int d = 0; d < statement->depth; d++)
        if (expr_uses(expr, statement->loop[d]->counter))
            return true;
    return false;
}

static bool belongs_to(const struct packer *packer, const struct expr *expr, struct axis side,
                       struct axis other)
{
    return expr->type != SCALAR_BOOL && expr_uses(expr, side.counter) &&
           !expr_uses(expr, other.counter) && uses_a_loop(expr, packer->statement) &&
           is_stable(packer->tile, expr);
}

bool is_far(struct arena *arena, const struct access *access, const struct symbol *counter)
{
    const struct poly *stride = access_stride(arena, access, counter);
    return !is_panel(access) && (!stride || fabs(poly_estimate(stride)) > FAR_BYTES);
}

static bool is_long_step(struct arena *arena, const struct statement *statement,
                         const struct access *access)
{
    return is_far(arena, access, statement->loop[statement->depth - 1]->counter);
}

bool takes_long_steps(struct arena *arena, const struct statement *statement)
{
    struct accesses reads = statement_reads(arena, statement);
    FOR_EACH (read, reads)
        if (is_long_step(arena, statement, *read))
            return true;
    return false;
}

/* A plain read is broadcast from where it is, unless each step takes it to another page. */
static bool is_worth_a_row_panel(const struct packer *packer, const struct expr *expr)
{
    if (expr->kind != EXPR_READ)
        return expr->arity;
    return is_long_step(packer->arena, packer->statement, expr->access);
}

/* The largest such operands that are evaluated whenever the statement runs. */
static void find_operands(const struct packer *packer, const struct expr *expr, bool by_lane,
                          struct exprs *found)
{
    const struct tile *tile = packer->tile;
    if (by_lane ? belongs_to(packer, expr, tile->lane, tile->row)
                : belongs_to(packer, expr, tile->row, tile->lane) &&
                      is_worth_a_row_panel(packer, expr)) {
        FOR_EACH (earlier, *found)
            if (expr_equal(*earlier, expr))
                return;
        PUSH(packer->arena, *found, expr);
        return;
    }
    for (int o = 0; o < sure_operands(expr); o++)
        find_operands(packer, expr->operand[o], by_lane, found);
}

static struct exprs operands_of(struct packer *packer, const struct statement *statement,
                                bool by_lane)
{
    struct exprs found = {0};
    if (!statement->depth || statement->loop[0] != packer->tile->blocked)
        return found;
    packer->statement = statement;
    bool is_fixed = true;
    if (statement->predicate) {
        struct axes axes = tile_axes(packer->arena, packer->tile);
        is_fixed = is_stable(packer->tile, statement->predicate) &&
                   !uses_a_loop(statement->predicate, statement);
        FOR_EACH (axis, axes)
            is_fixed &= !expr_uses(statement->predicate, axis->counter);
    }
    find_operands(packer, is_fixed ? statement->value : statement->predicate, by_lane, &found);
    packer->statement = is_fixed ? statement : NULL;
    return found;
}

/* The outer axes that no lane operand depends on move inside, where they share its panel. */
static void find_shared_axes(struct packer *packer)
{
    struct tile *tile = packer->tile;
    struct axes all = tile->outer;
    tile->outer = (struct axes){0};
    FOR_EACH (axis, all) {
        bool is_used = false, any = false;
        FOR_EACH (statement, tile->statements) {
            struct exprs operands = operands_of(packer, *statement, true);
            any |= operands.count > 0;
            FOR_EACH (operand, operands)
                is_used |= expr_uses(*operand, axis->counter);
        }
        struct axes *side = any && !is_used ? &tile->shared : &tile->outer;
        PUSH(packer->arena, *side, *axis);
    }
}

/* The range of one of the statement's loops over the whole tile, but for one point of the outer
   axes. */
static struct bounds loop_hull(const struct packer *packer, const struct statement *statement,
                               struct symbol *counter)
{
    struct arena *arena = packer->arena;
    struct axes axes = tile_axes(arena, packer->tile);
    struct symbols counters = {0};
    FOR_EACH (axis, axes)
        PUSH(arena, counters, axis->counter);
    struct statement loops = *statement;
    loops.conditions = (struct polys){0};
    loops.depth = 0;
    do
        PUSH(arena, counters, statement->loop[loops.depth]->counter);
    while (statement->loop[loops.depth++]->counter != counter);
    const struct loop *own = statement->loop[loops.depth - 1];
    struct bounds fixed = {0};
    FOR_EACH (lower, own->lower)
        if (!poly_uses_any(*lower, counters))
            PUSH(arena, fixed.lower, *lower);
    FOR_EACH (upper, own->upper)
        if (!poly_uses_any(*upper, counters))
            PUSH(arena, fixed.upper, *upper);
    if (fixed.lower.count && fixed.upper.count)
        return fixed;
    return bounds_of(
        polys_join(arena, statement_domain(arena, &loops), axes_constraints(arena, axes)),
        poly_symbol(arena, counter), counters);
}

/* Gives `fill` a loop for each counter that the operand uses.  Returns the element's place within
   one step of the blocked loop, and their number in `size`; or null if that has no bound. */
static const struct poly *lay_out(const struct packer *packer, const struct statement *statement,
                                  struct statement *fill, const struct poly **size)
{
    struct arena *arena = packer->arena;
    const struct poly *place = poly_constant(arena, 0);
    *size = poly_constant(arena, 1);
    for (int d = 0; d < statement->depth; d++) {
        struct symbol *counter = statement->loop[d]->counter;
        if (d && !expr_uses(fill->value, counter))
            continue;
        struct bounds hull = loop_hull(packer, statement, counter);
        const struct poly *extent = invariant_extent(hull, packer->fragment->context);
        if (d && !extent)
            return NULL;
        struct loop loop = {.counter = counter,
                            .lower = hull.lower,
                            .upper = hull.upper,
                            .place = statement->loop[d]->place};
        fill->loop[fill->depth++] = CLONE(arena, struct loop, &loop);
        if (!d)
            continue;
        if (!implies(packer->fragment->context, poly_offset(extent, -1)))
            extent = poly_max(extent, poly_constant(arena, 1));
        place = poly_add(poly_mul(place, extent),
                         poly_sub(poly_symbol(arena, counter), bounds_range(hull).lower));
        *size = poly_mul(*size, extent);
    }
    return place;
}

static bool find_conditions(struct packer *packer, const struct statement *statement,
                            struct statement *fill, bool by_lane)
{
    struct arena *arena = packer->arena;
    struct tile *tile = packer->tile;
    struct axes hidden = by_lane ? tile->shared : (struct axes){0};
    hidden.capacity = hidden.count;
    PUSH(arena, hidden, by_lane ? tile->row : tile->lane);
    struct symbols counters = {0};
    FOR_EACH (axis, hidden)
        PUSH(arena, counters, axis->counter);
    for (int d = 1; d < statement->depth; d++)
        if (!expr_uses(fill->value, statement->loop[d]->counter))
            PUSH(arena, counters, statement->loop[d]->counter);
    struct polys domain = statement_domain(arena, statement);
    struct axes bounded = {0}; /* an axis that bounds nothing has a point whenever the tile runs */
    FOR_EACH (axis, hidden) {
        bool is_used = false;
        FOR_EACH (constraint, domain)
            is_used |= poly_uses(*constraint, axis->counter);
        if (is_used)
            PUSH(arena, bounded, *axis);
    }
    struct projection where =
        project_out(arena, polys_join(arena, domain, axes_constraints(arena, bounded)), counters);
    if (where.exact)
        tile->required = polys_join(arena, tile->required, where.required);
    fill->conditions = where.constraints;
    return where.exact;
}

static const struct poly *local(struct packer *packer, struct symbol **symbol, const char *name)
{
    if (!*symbol)
        *symbol = symbol_new(packer->arena, SYMBOL_LOCAL, name);
    return poly_symbol(packer->arena, *symbol);
}

static const struct access *panel_access(struct packer *packer, struct panel *panel,
                                         const struct poly *place, bool by_lane)
{
    struct arena *arena = packer->arena;
    struct tile *tile = packer->tile;
    const struct expr *operand = panel->fill->value;
    int bytes = scalar_bytes(operand->type);
    int width = by_lane ? tile->lanes * tile->vectors : tile->rows;
    const struct poly *step = poly_sub(poly_symbol(arena, tile->blocked->counter),
                                       local(packer, &tile->block_first, "block"));
    const struct poly *across = by_lane ? poly_sub(poly_symbol(arena, tile->lane.counter),
                                                   local(packer, &tile->lane_first, "tile"))
                                        : local(packer, &tile->row_slot, "row");
    panel->step_bytes = poly_scale(panel->step_bytes, (int64_t)width * bytes);
    const struct poly *pitch =
        panel->original ? local(packer, &panel->pitch, "pitch") : panel->step_bytes;
    const struct poly *offset = poly_scale(poly_add(poly_scale(place, width), across), bytes);
    struct tensor tensor = {
        .id = -1, .name = "panel", .type = operand->type, .storage = STORAGE_TEMPORARY};
    struct access access = {.tensor = CLONE(arena, struct tensor, &tensor),
                            .address = poly_add(local(packer, &panel->base, "panel"),
                                                poly_add(poly_mul(step, pitch), offset)),
                            .text = arena_format(arena, "packed(%s)", expr_text(arena, operand))};
    return CLONE(arena, struct access, &access);
}

static void make_panel(struct packer *packer, const struct statement *statement,
                       const struct expr *operand, bool by_lane)
{
    struct arena *arena = packer->arena;
    struct tile *tile = packer->tile;
    struct statement *fill = NEW(arena, struct statement);
    *fill = (struct statement){.value = operand,
                               .predicate = packer->statement ? statement->predicate : NULL,
                               .place = statement->place};
    struct panel panel = {.fill = fill};
    const struct poly *place = lay_out(packer, statement, fill, &panel.step_bytes);
    if (!place || tile->lane_panels.count + tile->row_panels.count == MAX_PANELS ||
        !find_conditions(packer, statement, fill, by_lane))
        return;
    packer->depth = poly_max(packer->depth, panel.step_bytes);
    if (by_lane && fill->depth == 1 && operand->kind == EXPR_READ &&
        is_contiguous(arena, operand->access, tile->lane.counter) &&
        access_stride(arena, operand->access, tile->blocked->counter) &&
        !statement->conditions.count && statement->loop[0]->lower.count == 1 &&
        poly_equal(statement->loop[0]->lower.at[0], tile->blocked_range.lower) &&
        poly_equal(bounds_range((struct bounds){{0}, statement->loop[0]->upper}).upper,
                   tile->blocked_range.upper))
        panel.original = operand->access;
    fill->write = panel_access(packer, &panel, place, by_lane);
    struct polys facts = polys_join(arena, packer->fragment->context,
                                    axes_constraints(arena, tile_axes(arena, tile)));
    panel.fill = tighten_loops(arena, (struct statements){&panel.fill, 1, 1}, facts).at[0];
    struct panels *panels = by_lane ? &tile->lane_panels : &tile->row_panels;
    PUSH(arena, *panels, panel);
    PUSH(arena, packer->packed, operand);
    PUSH(arena, packer->reads, expr_read(arena, fill->write));
}

static const struct expr *read_panel(const struct expr *expr, void *context)
{
    const struct packer *packer = context;
    for (int p = 0; p < packer->packed.count; p++)
        if (expr_equal(expr, packer->packed.at[p]))
            return packer->reads.at[p];
    return NULL;
}

static bool run_alike(const struct statement *a, const struct statement *b)
{
    return a->depth == b->depth && statements_common_depth(a, b) == a->depth &&
           !a->conditions.count && !a->predicate && !b->conditions.count && !b->predicate;
}

static void make_panels(struct packer *packer)
{
    struct statements all = packer->tile->statements;
    packer->tile->statements = (struct statements){0};
    for (int s = 0; s < all.count; s++) {
        if (s && !run_alike(all.at[s - 1], all.at[s]))
            packer->packed = packer->reads = (struct exprs){0};
        for (int by_lane = 0; by_lane < 2; by_lane++) {
            struct exprs operands = operands_of(packer, all.at[s], by_lane);
            FOR_EACH (operand, operands)
                if (!read_panel(*operand, packer))
                    make_panel(packer, all.at[s], *operand, by_lane);
        }
        struct statement *reader = CLONE(packer->arena, struct statement, all.at[s]);
        reader->value = expr_rewrite(packer->arena, reader->value, read_panel, packer);
        reader->predicate = expr_rewrite(packer->arena, reader->predicate, read_panel, packer);
        PUSH(packer->arena, packer->tile->statements, reader);
    }
}

/* Whether each step of the loop jumps to another row of something that is read along the lanes.
   Hardware prefetch follows only a few such rows at a time. */
bool walks_down_columns(struct arena *arena, const struct tile *tile,
                        const struct statement *statement)
{
    if (!statement->depth)
        return false;
    struct accesses accesses = statement_accesses(arena, statement);
    FOR_EACH (access, accesses)
        if ((is_contiguous(arena, *access, tile->lane.counter) ||
             is_backwards(arena, *access, tile->lane.counter)) &&
            !tensors_hold(tile->registers, (*access)->tensor) &&
            is_long_step(arena, statement, *access))
            return true;
    return false;
}

static const struct statement *heaviest_in_a_loop(struct arena *arena, const struct tile *tile)
{
    const struct statement *heaviest = NULL;
    double most = 0;
    FOR_EACH (statement, tile->statements) {
        double weight = (*statement)->depth
                            ? measure(arena, tile_axes(arena, tile), *statement).points *
                                  (*statement)->value->size
                            : 0;
        if (weight > most) {
            most = weight;
            heaviest = *statement;
        }
    }
    return heaviest;
}

/* Constant sizes can show that packing would only get in the way. */
static bool is_small_and_dense(struct arena *arena, const struct tile *tile,
                               const struct statement *statement)
{
    int64_t lanes, steps;
    struct accesses reads = statement_reads(arena, statement);
    FOR_EACH (read, reads)
        if (access_uses(*read, tile->lane.counter) &&
            !tensors_hold(tile->registers, (*read)->tensor) &&
            !is_contiguous(arena, *read, tile->lane.counter))
            return false;
    return statement->depth == 1 &&
           poly_is_constant(poly_sub(tile->lane.range.upper, tile->lane.range.lower), &lanes) &&
           poly_is_constant(poly_sub(tile->blocked_range.upper, tile->blocked_range.lower),
                            &steps) &&
           (double)lanes * (double)steps * tile->lane_bytes <= SMALL_BYTES;
}

static void choose_block_sizes(struct packer *packer, bool streams)
{
    struct arena *arena = packer->arena;
    struct tile *tile = packer->tile;
    const struct planner *planner = packer->fragment->planner;
    const struct poly *bytes = poly_constant(arena, 0), *one = poly_constant(arena, 1);
    FOR_EACH (panel, tile->lane_panels)
        bytes = poly_add(bytes, panel->step_bytes);
    FOR_EACH (panel, tile->row_panels)
        bytes = poly_add(bytes, poly_scale(panel->step_bytes, ROW_PANELS_AT_ONCE));
    int depth =
        knob(planner, KNOB_DEPTH_BLOCK,
             streams ? STREAMS
                     : (tile->row_panels.count ? DEPTH_BYTES / 2 : DEPTH_BYTES) / tile->lane_bytes,
             1, 4096);
    tile->block_depth = depth;
    tile->steps_per_block = poly_quotient(poly_constant(arena, depth), packer->depth);
    tile->panel_block_bytes =
        1024 * knob(planner, KNOB_PANEL_KIB, cache_bytes(planner->target->cpu, 1) / 2048, 1,
                    PANEL_BYTES / 2048);
    if (bytes->count) {
        const struct poly *room = poly_constant(arena, PANEL_BYTES / 2);
        tile->steps_per_block = poly_min(tile->steps_per_block, poly_quotient(room, bytes));
        PUSH(arena, tile->required, poly_sub(room, bytes));
    }
    tile->steps_per_block = poly_max(tile->steps_per_block, one);
}

void pack_operands(const struct fragment *fragment, struct tile *tile)
{
    struct arena *arena = fragment->planner->arena;
    const struct statement *heaviest = tile->lane.counter ? heaviest_in_a_loop(arena, tile) : NULL;
    if (!heaviest || !fragment->planner->target->has_pool)
        return;
    struct packer packer = {
        .fragment = fragment, .arena = arena, .tile = tile, .depth = poly_constant(arena, 1)};
    tile->required.capacity = tile->required.count;
    tile->blocked = heaviest->loop[0];
    tile->blocked_range = bounds_range(loop_hull(&packer, heaviest, tile->blocked->counter));
    bool is_bounded = tile->blocked_range.lower && tile->blocked_range.upper;
    if (is_bounded && tile->row.counter && !is_small_and_dense(arena, tile, heaviest)) {
        find_shared_axes(&packer);
        make_panels(&packer);
    }
    bool has_panels = tile->lane_panels.count || tile->row_panels.count;
    int64_t steps;
    bool is_short =
        is_bounded &&
        poly_is_constant(poly_sub(tile->blocked_range.upper, tile->blocked_range.lower), &steps) &&
        steps <= STREAMS;
    bool streams = !has_panels && !is_short && heaviest->depth == 1 &&
                   walks_down_columns(arena, tile, heaviest);
    if (is_bounded && (has_panels || streams))
        choose_block_sizes(&packer, streams);
    else
        tile->blocked = NULL;
}
