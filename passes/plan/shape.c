/* Tries each way of laying a tile's axes across rows and lanes, and keeps the cheapest. */
#include "passes/plan/cost.h"
#include "passes/plan/records.h"
#include "passes/plan/search.h"
#include "passes/plan/tile.h"

#include <math.h>

enum {
    CODE_BUDGET = 1100, /* operations in one copy of the tile */
    CALL_SIZE = 300,
    FLAGGED_BYTES = 1024, /* of a frame that keeps flags, and what they were worked out from */
    GATHERED_LANES = 64,  /* in a frame: each has an address to keep, on the stack */
    LANE_FACTOR_LIMIT = 1 << 20,
    TRANSPOSED_ROWS = 8,
    STREAMED_VECTOR_BYTES = 32,
    SHORT_AXIS = 100,
    LONG_AXIS = 3840, /* which every shape divides */
    SHORT_CHAIN = 32, /* steps that the processor overlaps with the next frame's */
};

static const double BATCH_RISK = 1.2;

/* What a tile needs, for one choice of axes. */
struct demand {
    int widest; /* bytes in a lane */
    int size;   /* operations for each row and vector */
    int accumulators, lane_loads, deepest;
    double longest_loop;
    bool has_loops, shares_operands, gathers_in_loops, transposes_steps, transposes_rows;
    bool keeps_flags;
    bool gathers_each_row; /* so that no panel can hold what it gathers */
};

static bool varies_with(const struct tile *tile, const struct expr *expr, const struct symbol *lane,
                        struct demand *demand)
{
    bool varies = false;
    for (int o = 0; o < expr->arity; o++)
        varies |= varies_with(tile, expr->operand[o], lane, demand);
    if (!expr->arity)
        varies = expr_uses(expr, lane) ||
                 (expr->kind == EXPR_READ && tensors_hold(tile->registers, expr->access->tensor));
    if (varies && scalar_bytes(expr->type) > demand->widest)
        demand->widest = scalar_bytes(expr->type);
    if (varies)
        demand->size += expr->kind == EXPR_CALL && !expr->callee->is_sqrt ? CALL_SIZE : 1;
    return varies;
}

static void survey_reads(struct arena *arena, const struct tile *tile,
                         const struct statement *statement, struct accesses *lane_reads,
                         struct demand *demand)
{
    struct accesses reads = statement_reads(arena, statement);
    FOR_EACH (read, reads) {
        if (tensors_hold(tile->registers, (*read)->tensor) ||
            !access_uses(*read, tile->lane.counter))
            continue;
        bool is_strided =
            !is_contiguous(arena, *read, tile->lane.counter) && statement->depth == demand->deepest;
        demand->gathers_in_loops |= is_strided && statement->depth;
        demand->gathers_each_row |= is_strided && statement->depth && tile->row.counter &&
                                    access_uses(*read, tile->row.counter);
        demand->transposes_steps |=
            is_strided && statement->depth &&
            is_contiguous(arena, *read, statement->loop[statement->depth - 1]->counter) &&
            is_far(arena, *read, tile->lane.counter);
        demand->transposes_rows |= is_strided && scalar_bytes((*read)->tensor->type) >= 4 &&
                                   is_contiguous(arena, *read, tile->row.counter);
        if (statement->depth && !accesses_hold(*lane_reads, *read) &&
            !(tile->row.counter && access_uses(*read, tile->row.counter)))
            PUSH(arena, *lane_reads, *read);
    }
}

static struct demand survey(struct arena *arena, const struct tile *tile)
{
    struct demand demand = {.widest = 4};
    struct accesses lane_reads = {0};
    struct tensors carried = {0};
    FOR_EACH (statement, tile->statements)
        demand.deepest =
            (*statement)->depth > demand.deepest ? (*statement)->depth : demand.deepest;
    for (int s = 0; s < tile->statements.count; s++) {
        const struct statement *statement = tile->statements.at[s];
        struct tensor *written = statement->write->tensor;
        if (s && !statements_common_depth(tile->statements.at[s - 1], statement))
            carried.count = lane_reads.count = 0;
        varies_with(tile, statement->value, tile->lane.counter, &demand);
        varies_with(tile, expr_read(arena, statement->write), tile->lane.counter, &demand);
        if (statement->predicate)
            varies_with(tile, statement->predicate, tile->lane.counter, &demand);
        survey_reads(arena, tile, statement, &lane_reads, &demand);
        demand.has_loops |= statement->depth > 0;
        demand.keeps_flags |= written->type == SCALAR_BOOL;
        demand.shares_operands |= lane_reads.count > 0;
        if (statement->depth) {
            struct measure m = measure(arena, tile_axes(arena, tile), statement);
            for (int d = 0; d < m.depth - statement->depth; d++)
                m.points /= m.trips[d];
            /* A single window of unknown width may be a long filter. */
            const struct loop *loop = statement->loop[0];
            bool is_open = statement->depth == 1 &&
                           !poly_is_constant(poly_sub(loop->upper.at[0], loop->lower.at[0]), NULL);
            demand.longest_loop = fmax(demand.longest_loop, is_open ? INFINITY : m.points);
        }
        if (statement->depth && tensors_hold(tile->registers, written) &&
            !tensors_hold(carried, written) &&
            !access_uses(statement->write, statement->loop[statement->depth - 1]->counter))
            PUSH(arena, carried, written);
        demand.accumulators =
            carried.count > demand.accumulators ? carried.count : demand.accumulators;
        demand.lane_loads =
            lane_reads.count > demand.lane_loads ? lane_reads.count : demand.lane_loads;
    }
    return demand;
}

/* Masks are made from the first lane's value and a step, and whole tiles are tested at their
   corners, so conditions must be linear in both axes. */
static bool conditions_allow(struct arena *arena, struct tile *tile)
{
    FOR_EACH (statement, tile->statements) {
        struct polys domain = statement_domain(arena, *statement);
        FOR_EACH (constraint, domain) {
            const struct poly *by_row = poly_coefficient(*constraint, tile->row.counter);
            const struct poly *by_lane = poly_coefficient(*constraint, tile->lane.counter);
            if (!by_row || !by_lane || poly_varies(by_lane))
                return false;
            struct range limits = {poly_constant(arena, -LANE_FACTOR_LIMIT),
                                   poly_constant(arena, LANE_FACTOR_LIMIT)};
            if (by_lane->count)
                tile->required = polys_join(
                    arena, tile->required,
                    without_implied(arena, range_constraints(limits, by_lane), (struct polys){0}));
        }
    }
    return true;
}

static int constant_extent(struct axis axis)
{
    int64_t extent;
    bool is_known = poly_is_constant(poly_sub(axis.range.upper, axis.range.lower), &extent);
    return is_known && extent > 0 && extent < SHORT_AXIS ? (int)extent : LONG_AXIS;
}

/* The best shape that leaves registers for the operands. */
static void fill_registers(const struct planner *planner, struct demand demand, struct tile *tile)
{
    static const struct {
        int rows, vectors;
    } shapes[] = {{6, 4}, {5, 4}, {6, 3}, {4, 4}, {6, 2}, {4, 3}, {5, 2}, {4, 2}, {3, 2}, {2, 2}};
    int vectors = (constant_extent(tile->lane) + tile->lanes - 1) / tile->lanes,
        rows = constant_extent(tile->row);
    int accumulators = demand.accumulators ? demand.accumulators : 2;
    double best = INFINITY;
    tile->rows = tile->vectors = 2;
    for (int s = 0; s < COUNT_OF(shapes); s++) {
        int height = shapes[s].rows, width = shapes[s].vectors;
        /* Twice the cycles of one step over the whole of both axes. */
        double time = ceil((double)rows / height) * ceil((double)vectors / width) *
                      (fmax(height * width * accumulators, 8) + 0.5 * height + width);
        if (time < best &&
            (accumulators * height + 1) * width + 1 <= planner->target->vector_registers &&
            height * width * demand.size <= CODE_BUDGET &&
            (!demand.keeps_flags ||
             height * width * planner->target->vector_bytes <= FLAGGED_BYTES) &&
            (!demand.gathers_each_row || height * width * tile->lanes <= GATHERED_LANES)) {
            best = time;
            tile->rows = height;
            tile->vectors = width;
        }
    }
}

static int at_most(int wanted, int limit, int least)
{
    return wanted <= limit ? wanted : limit > least ? limit : least;
}

static bool choose_sizes(const struct planner *planner, struct tile *tile)
{
    if (tile->row.counter && tile->lane.counter && has_many_loops(tile))
        return false;
    struct demand demand = survey(planner->arena, tile);
    int copies = CODE_BUDGET / (demand.size + 1),
        chains =
            demand.accumulators && demand.longest_loop > SHORT_CHAIN ? 8 / demand.accumulators : 4;
    /* Rows pay by sharing an operand, by being transposed, or as chains where there are no lanes.
     */
    if (tile->row.counter && (demand.has_loops ? tile->lane.counter && !demand.shares_operands
                                               : !demand.transposes_rows))
        return false;
    if (!tile->lane.counter) {
        tile->rows = tile->row.counter ? at_most(4, copies, 2) : 1;
        return true;
    }
    tile->lane_bytes = demand.widest;
    int bytes = planner->target->vector_bytes;
    /* Each lane is a stream of its own, and the first cache has only so many ways. */
    if (demand.transposes_steps && !tile->row.counter && bytes > STREAMED_VECTOR_BYTES)
        bytes = STREAMED_VECTOR_BYTES;
    tile->lanes = bytes / demand.widest;
    while (tile->lanes > constant_extent(tile->lane) && tile->lanes * demand.widest > 16)
        tile->lanes /= 2;
    tile->whole_rows = tile->row.counter && !demand.has_loops;
    if (tile->whole_rows)
        tile->rows = demand.size * TRANSPOSED_ROWS * 2 <= CODE_BUDGET ? TRANSPOSED_ROWS : 4;
    if (tile->row.counter && demand.has_loops)
        fill_registers(planner, demand, tile);
    else if (demand.transposes_steps && demand.widest == 8 && demand.size <= CODE_BUDGET / 40)
        tile->vectors = 4;
    else if (tile->whole_rows || demand.gathers_in_loops)
        tile->vectors = 2;
    else
        tile->vectors = at_most(demand.has_loops ? chains : 4,
                                demand.has_loops ? copies : 48 / (demand.size + 1), 2);
    if (tile->row.counter && !tile->whole_rows)
        tile->rows = knob(planner, KNOB_TILE_ROWS, tile->rows, 2, MAX_TILE_ROWS);
    tile->vectors = knob(planner, KNOB_TILE_VECTORS, tile->vectors, 2, MAX_TILE_VECTORS);
    return true;
}

/* Where an axis further in would share the panels just as well, the outermost is a batch.  Whatever
   size is assumed for it, it is often 1 or 2, and would leave most rows idle. */
static bool has_batch_as_rows(const struct fragment *fragment, const struct tile *tile, int row)
{
    return row == 0 && tile->shared.count && constant_extent(tile->row) == LONG_AXIS &&
           sizes_are_guessed(fragment->planner->region);
}

const struct node *shape_tile(const struct fragment *fragment, const struct tile *gathered,
                              int lane, int row)
{
    struct arena *arena = fragment->planner->arena;
    struct tile *tile = CLONE(arena, struct tile, gathered);
    tile->outer = (struct axes){0};
    for (int a = 0; a < gathered->outer.count; a++)
        if (a == lane)
            tile->lane = gathered->outer.at[a];
        else if (a == row)
            tile->row = gathered->outer.at[a];
        else
            PUSH(arena, tile->outer, gathered->outer.at[a]);
    if (!choose_sizes(fragment->planner, tile) || !conditions_allow(arena, tile))
        return NULL;
    if (tile->lane.counter)
        group_stored_fields(arena, tile);
    if (tile->lane.counter && !tile->row.counter)
        hoist_invariants(fragment, tile);
    if (tile->lane.counter)
        pack_operands(fragment, tile);
    else
        reorder_sums(fragment, tile);

    struct node *node = NEW(arena, struct node);
    *node = (struct node){.kind = NODE_TILE, .tile = tile};
    FOR_EACH (local, fragment->locals)
        if (tensors_hold(tile->registers, (*local)->tensor))
            PUSH(arena, node->housed, (*local)->tensor);
    node->first_nest = fragment->members.at[0].statement->nest;
    node->last_nest = fragment->members.at[fragment->members.count - 1].statement->nest;
    price_tile(fragment, node);
    if (has_batch_as_rows(fragment, tile, row)) {
        node->cost.spent[RESOURCE_ISSUE] *= BATCH_RISK;
        node->cycles = cost_cycles(&node->cost, fragment->planner->target->cpu);
    }
    return node;
}

struct ranking {
    const struct node *best, *second, *lightest;
};

/* Returns whether it has a place. */
static bool rank_shape(const struct fragment *fragment, struct ranking *ranking,
                       const struct node *node)
{
    const struct planner *planner = fragment->planner;
    const struct node *winner = cheaper(fragment, ranking->best, node);
    const struct node *loser = winner == node ? ranking->best : node;
    ranking->best = winner;
    if (loser && (!ranking->second || loser->cycles < ranking->second->cycles))
        ranking->second = loser;
    if (!ranking->lightest || cycles_in_cache(planner, node, RESOURCE_L3_BYTES) <
                                  cycles_in_cache(planner, ranking->lightest, RESOURCE_L3_BYTES))
        ranking->lightest = node;
    return node == ranking->best || node == ranking->second || node == ranking->lightest;
}

const struct node *plan_tile(const struct fragment *fragment)
{
    struct arena *arena = fragment->planner->arena;
    struct links links;
    struct tile gathered = gather_tile(fragment, &links);
    if (!gathered.outer.count && fragment->members.count > 1 && !fragment_outer_loop(fragment))
        return NULL;
    promote_to_registers(fragment, links, &gathered);
    coalesce_axes(fragment, &gathered);
    unroll_fields(arena, &gathered);
    pair_products(arena, &gathered);
    struct ranking ranking = {0};
    /* Inner axes come first, and so win ties. */
    for (int lane = gathered.outer.count - 1; lane >= -1; lane--)
        for (int row = gathered.outer.count - 1; row >= -1; row--) {
            struct arena_mark mark = arena_mark(arena);
            const struct node *node =
                lane != row || lane < 0 ? shape_tile(fragment, &gathered, lane, row) : NULL;
            if (!node || !rank_shape(fragment, &ranking, node))
                arena_release(arena, mark);
        }
    struct node *chosen = CLONE(arena, struct node, ranking.best);
    chosen->runner_up = ranking.second;
    chosen->in_cache = &ranking.lightest->cost;
    struct tile_origin origin = {*fragment, gathered};

    chosen->origin = CLONE(arena, struct tile_origin, &origin);
    return chosen;
}
