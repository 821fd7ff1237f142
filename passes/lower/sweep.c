#include "passes/lower/sweep.h"

#include "passes/lower/streams.h"
#include "passes/plan/tile.h"

struct odometer odometer_new(struct builder *b, const struct tile *tile)
{
    struct odometer odometer = {.done = copy_of(b, constant(b, SCALAR_BOOL, 1, false))};
    FOR_EACH (axis, tile->shared)
        odometer.axis[odometer.count++] = axis;
    if (tile->row.counter)
        odometer.axis[odometer.count++] = &tile->row;
    for (int a = 0; a < odometer.count; a++)
        odometer.at[a] = copy_of(b, evaluate(b, odometer.axis[a]->range.lower));
    return odometer;
}

void odometer_assign(struct builder *b, const struct odometer *to, const struct odometer *from)
{
    for (int a = 0; a < to->count; a++)
        assign(b, to->at[a], from->at[a]);
    assign(b, to->done, from->done);
}

/* Zero where only the run can tell. */
static int64_t constant_length(struct axis axis)
{
    int64_t length;
    return poly_is_constant(poly_sub(axis.range.upper, axis.range.lower), &length) ? length : 0;
}

/* Frames in more sizes waste less at the edges, but each costs time to compile. */
static bool affords_more_sizes(struct arena *arena, const struct tile *tile)
{
    enum { BUDGET = 30, CONDITION_WEIGHT = 6 };
    int weight = 0;
    FOR_EACH (statement, tile->statements) {
        struct polys domain = statement_domain(arena, *statement);
        weight += (*statement)->value->size;
        FOR_EACH (constraint, domain)
            if (poly_uses(*constraint, tile->lane.counter) ||
                poly_uses(*constraint, tile->row.counter))
                weight += CONDITION_WEIGHT;
    }
    return tile->lane_panels.count && !tile->is_cold && weight <= BUDGET;
}

/* The rows of the smaller frame that takes what the full ones leave, or 0 if there is none. */
static int fewer_rows(struct arena *arena, const struct tile *tile)
{
    if (constant_length(tile->row) && constant_length(tile->row) % tile->rows == 0)
        return 0;
    return tile->whole_rows ? 1 : tile->rows > 4 && affords_more_sizes(arena, tile) ? 4 : 0;
}

static value rows_to_take(struct builder *b, const struct tile *tile, value left)
{
    value rows = integer(b, tile->rows), fewer = integer(b, fewer_rows(b->arena, tile));
    if (constant_length(tile->row) && constant_length(tile->row) % tile->rows == 0)
        return rows;
    if (tile->whole_rows)
        return ternary(b, OP_SELECT, binary(b, OP_GE, left, rows), rows, fewer);
    /* Eight rows go better as four and four than as six and two. */
    value halves = both(b, binary(b, OP_GT, left, rows),
                        binary(b, OP_LE, left, binary(b, OP_ADD, fewer, fewer)));
    return ternary(b, OP_SELECT, halves, fewer, binary(b, OP_MIN, left, rows));
}

void odometer_read(struct builder *b, const struct odometer *odometer, struct sweep *sweep)
{
    const struct tile *tile = sweep->tile;
    for (int a = 0; a < tile->shared.count; a++)
        bind_symbol(b, tile->shared.at[a].counter, odometer->at[a]);
    if (!tile->row.counter)
        return;
    sweep->first_row = odometer->at[odometer->count - 1];
    sweep->live_rows = rows_to_take(
        b, tile, binary(b, OP_SUB, evaluate(b, tile->row.range.upper), sweep->first_row));
}

void odometer_advance(struct builder *b, const struct odometer *odometer, const struct sweep *sweep)
{
    for (int a = odometer->count - 1; a >= 0; a--) {
        value at = odometer->at[a];
        assign(b, at,
               binary(b, OP_ADD, at,
                      odometer->axis[a] == &sweep->tile->row ? sweep->live_rows : integer(b, 1)));
        begin_if(b, binary(b, OP_GE, at, evaluate(b, odometer->axis[a]->range.upper)), -1);
        assign(b, at, evaluate(b, odometer->axis[a]->range.lower));
    }
    assign(b, odometer->done, constant(b, SCALAR_BOOL, 1, true));
    for (int a = 0; a < odometer->count; a++)
        end_block(b);
}

struct frame row_frame(const struct sweep *sweep, int rows)
{
    struct frame frame = frame_new(sweep->lowering, sweep->tile);
    if (sweep->first_row)
        frame_set_rows(&frame, sweep->first_row, rows,
                       sweep->tile->whole_rows ? NULL : sweep->live_rows);
    return frame;
}

/* A frame that takes lengths of more than `certain` vectors, up to `vectors`. */
struct size {
    int vectors, certain;
};

struct position {
    const struct frame *rows; /* with all the rows, made once for the whole sweep */
    value first, length, number;
    const struct poly *start; /* `first` again */
};

/* With the rows, and with the place that panels are laid out from, but no lanes yet. */
static struct frame within_frame(struct position at)
{
    struct frame frame = *at.rows;
    frame.stand_ins.capacity = frame.stand_ins.count;
    if (frame.tile->lane_first)
        PUSH(frame.b->arena, frame.stand_ins,
             ((struct stand_in){frame.tile->lane_first, at.start}));
    return frame;
}

static void lower_sized(const struct sweep *sweep, int rows, struct position at, struct size size)
{
    struct frame frame = within_frame(at);
    frame.rows = rows;
    frame_set_lanes(&frame, sweep->tile->lane.counter, sweep->tile->lanes, at.start, at.length,
                    size.vectors, size.certain);
    sweep->lower_frame(&frame, at.number, integer(frame.b, 0), sweep->context);
}

static void lower_size(const struct sweep *sweep, struct position at, struct size size)
{
    struct builder *b = sweep->lowering->b;
    const struct tile *tile = sweep->tile;
    int fewer = sweep->first_row && (tile->whole_rows || size.vectors == tile->vectors)
                    ? fewer_rows(b->arena, tile)
                    : 0;
    if (fewer)
        begin_if(b, binary(b, OP_GT, sweep->live_rows, integer(b, fewer)), 1);
    lower_sized(sweep, at.rows->rows, at, size);
    if (fewer) {

        begin_else(b);
        lower_sized(sweep, fewer, at, size);
        end_block(b);
    }
}

/* The last frame is at least one vector long, so the one before it may have to leave some over. */
static int64_t next_length(int64_t left, int64_t width, int lanes)
{
    return left <= width ? left : left < width + lanes ? width - lanes : width;
}

static value emit_next_length(struct builder *b, value left, int64_t width, int lanes)
{
    value long_one = ternary(b, OP_SELECT, binary(b, OP_LT, left, integer(b, width + lanes)),
                             integer(b, width - lanes), integer(b, width));
    return ternary(b, OP_SELECT, binary(b, OP_LE, left, integer(b, width)), left, long_one);
}

/* Constant sizes get only the frames that they use. */
static bool is_used(const struct tile *tile, struct size size, int64_t width)
{
    int64_t left = constant_length(tile->lane), lanes = tile->lanes;
    if (left <= 0)
        return true;
    if (left > 3 * width)
        left = left % width + 2 * width;
    for (int64_t length; left; left -= length) {
        length = next_length(left, width, tile->lanes);
        if (size.certain < 0 ? length < lanes
                             : length >= lanes && length > size.certain * lanes &&
                                   length <= size.vectors * lanes)
            return true;
    }
    return false;
}

/* Its rows are those of an image, and often just a few vectors long. */
static bool has_window(const struct tile *tile)
{
    FOR_EACH (statement, tile->statements)
        if ((*statement)->depth > 1)
            return !tile->whole_rows;
    return false;
}

static int smaller_size(const struct sweep *sweep, int vectors)
{
    if (sweep->tile->is_cold)
        return 0;
    if (!sweep->first_row || sweep->tile->whole_rows)
        return sweep->is_filling                         ? 0
               : vectors > 4                             ? 3
               : vectors == 4 && has_window(sweep->tile) ? 2
                                                         : 0;
    return affords_more_sizes(sweep->lowering->b->arena, sweep->tile) ? vectors - 1
           : vectors > 2                                              ? 2
                                                                      : 0;
}

static void lower_sizes(const struct sweep *sweep, struct position at, int most, bool may_be_short)
{
    struct builder *b = sweep->lowering->b;
    int lanes = sweep->tile->lanes, count = 0;
    struct size sizes[MAX_TILE_VECTORS + 1];
    for (int vectors = most; vectors; vectors = smaller_size(sweep, vectors))
        sizes[count++] = (struct size){vectors, smaller_size(sweep, vectors)};
    if (may_be_short)
        sizes[count++] = (struct size){1, -1};
    int kept = 0;
    for (int s = 0; s < count; s++)
        if (is_used(sweep->tile, sizes[s], (int64_t)most * lanes))
            sizes[kept++] = sizes[s];
    for (int s = 0; s < kept; s++) {
        int64_t least = sizes[s].certain ? (int64_t)sizes[s].certain * lanes + 1 : lanes;
        if (s + 1 < kept)
            begin_if(b, binary(b, OP_GE, at.length, integer(b, least)), 1);
        lower_size(sweep, at, sizes[s]);
        if (s + 1 < kept)
            begin_else(b);
    }
    for (int s = 1; s < kept; s++)
        end_block(b);
}

/* One small frame takes all that straddles the tile's outline, a vector at a time. */
static void lower_straddling(const struct sweep *sweep, struct position at, struct polys outline)
{
    struct builder *b = sweep->lowering->b;
    const struct tile *tile = sweep->tile;
    struct frame frame = within_frame(at);
    frame.is_ragged = frame.masks_spare = true;
    if (tile->whole_rows)
        frame_set_rows(&frame, sweep->first_row, tile->rows, sweep->live_rows);
    value lanes = integer(b, tile->lanes), done = begin_for(b, integer(b, 0), at.length, lanes);
    frame_set_lanes(&frame, tile->lane.counter, tile->lanes,
                    poly_add(at.start, poly_of(b, done, "done")),
                    binary(b, OP_MIN, binary(b, OP_SUB, at.length, done), lanes), 1, -1);
    begin_if(b, constraints_hold(&frame, outline, true), 0);
    sweep->lower_frame(&frame, at.number, binary(b, OP_DIV, done, lanes), sweep->context);
    end_block(b);
    end_block(b);
}

static bool fills_across_rows(const struct sweep *sweep)
{
    FOR_EACH (panel, sweep->tile->lane_panels)
        if (panel->fill->depth == 1 && takes_long_steps(sweep->lowering->b->arena, panel->fill))
            return false;
    return sweep->is_filling;
}

/* Where each lane of a panel comes from a row of its own, one vector's rows are enough at a time.
   The last vector slides back, and fills some lanes twice. */
static void lower_vector_by_vector(const struct sweep *sweep, struct position at)
{
    struct builder *b = sweep->lowering->b;
    const struct tile *tile = sweep->tile;
    value lanes = integer(b, tile->lanes);
    begin_if(b, binary(b, OP_GE, at.length, lanes), 1);
    struct frame frame = within_frame(at);
    value done = begin_for(b, integer(b, 0), at.length, lanes);
    const struct poly *first = poly_add(
        at.start, poly_of(b, binary(b, OP_MIN, done, binary(b, OP_SUB, at.length, lanes)), "done"));
    frame_set_lanes(&frame, tile->lane.counter, tile->lanes, first, lanes, 1, 1);
    sweep->lower_frame(&frame, at.number, integer(b, 0), sweep->context);
    end_block(b);
    begin_else(b);
    if (is_used(tile, (struct size){1, -1}, (int64_t)tile->lanes * tile->vectors))
        lower_sized(sweep, at.rows->rows, at, (struct size){1, -1});
    end_block(b);
}

static void lower_position(const struct sweep *sweep, struct position at, int most)
{
    struct builder *b = sweep->lowering->b;
    struct polys outline = sweep->is_filling ? (struct polys){0} : frame_outline(at.rows);
    if (fills_across_rows(sweep)) {
        lower_vector_by_vector(sweep, at);
        return;
    }
    if (!outline.count) {
        lower_sizes(sweep, at, most, true);
        return;
    }
    struct frame extent = *at.rows, inside = *at.rows;
    struct position whole = at;
    whole.rows = &inside;
    inside.proven = outline;
    frame_set_lanes(&extent, sweep->tile->lane.counter, sweep->tile->lanes, at.start, at.length, 1,
                    1);
    begin_if(b,
             both(b, constraints_hold(&extent, outline, false),
                  binary(b, OP_GE, at.length, integer(b, sweep->tile->lanes))),
             1);
    lower_sizes(sweep, whole, most, false);
    begin_else(b);
    begin_if(b, constraints_hold(&extent, outline, true), 0);
    lower_straddling(sweep, at, outline);
    end_block(b);
    end_block(b);
}

static void lower_full_frames(const struct sweep *sweep, struct position at, value stop,
                              value width)
{
    struct builder *b = sweep->lowering->b;
    at.first = begin_for(b, at.first, stop, width);
    at.start = poly_of(b, at.first, "lane");
    at.length = width;
    lower_size(sweep, at, (struct size){sweep->tile->vectors, sweep->tile->vectors});
    end_block(b);
}

/* With so little work in a frame, the full ones get a loop with no tests in it.  It leaves nothing,
   or at least one vector. */
static value sweep_full_frames(const struct sweep *sweep, struct position at, value end)
{
    struct builder *b = sweep->lowering->b;
    const struct tile *tile = sweep->tile;
    value width = integer(b, (int64_t)tile->lanes * tile->vectors), first = at.first;
    value over = convert(b, SCALAR_I64,
                         binary(b, OP_REM, convert(b, SCALAR_U64, binary(b, OP_SUB, end, first)),
                                constant(b, SCALAR_U64, 1, (double)width->constant.integer)));
    value is_sliver = both(b, binary(b, OP_GT, over, integer(b, 0)),
                           binary(b, OP_LT, over, integer(b, tile->lanes)));
    over = ternary(b, OP_SELECT, is_sliver, binary(b, OP_ADD, over, width), over);
    value stop = binary(b, OP_MAX, binary(b, OP_SUB, end, over), first);
    const struct access *output = uncached_output(at.rows);
    if (output) {
        begin_if(b, overflows_caches(at.rows, output, first, stop), -1);
        struct frame rows = *at.rows;
        rows.uncached = output;
        struct position past_caches = at;
        past_caches.rows = &rows;
        lower_full_frames(sweep, past_caches, stop, width);
        emit(b, STEP_FENCE, NULL, (value[]){NULL});
        begin_else(b);
    }
    lower_full_frames(sweep, at, stop, width);
    if (output)
        end_block(b);
    return stop;
}

static void sweep_frames(const struct sweep *sweep, struct position at, value end, int most)
{
    struct builder *b = sweep->lowering->b;
    int lanes = sweep->tile->lanes;
    at.length = variable(b, SCALAR_I64, 1);
    at.first = begin_for(b, at.first, end, at.length);
    at.start = poly_of(b, at.first, "lane");
    assign(b, at.length,
           emit_next_length(b, binary(b, OP_SUB, end, at.first), (int64_t)most * lanes, lanes));
    lower_position(sweep, at, most);
    assign(b, at.number, binary(b, OP_ADD, at.number, integer(b, 1)));
    end_block(b);
}

void sweep_lanes(const struct sweep *sweep)
{
    struct builder *b = sweep->lowering->b;
    struct frame rows = row_frame(sweep, sweep->tile->rows);
    struct position at = {&rows, sweep->first_lane, NULL, copy_of(b, integer(b, 0)), NULL};
    if (!is_streaming(sweep->tile) || sweep->tile->is_cold || frame_outline(&rows).count) {
        sweep_frames(sweep, at, sweep->end_lane,
                     is_streaming(sweep->tile) ? 2 : sweep->tile->vectors);
        return;
    }
    value head = constant_length(sweep->tile->lane)
                     ? integer(b, 0)
                     : unaligned_head(&rows, sweep->first_lane, sweep->end_lane);
    value length = binary(b, OP_SUB, sweep->end_lane, sweep->first_lane);
    value stretch =
        copy_of(b, ternary(b, OP_SELECT, binary(b, OP_GT, head, integer(b, 0)), head, length));
    value step = variable(b, SCALAR_I64, 1);
    at.first = begin_for(b, sweep->first_lane, sweep->end_lane, step);
    assign(b, step, stretch);
    value end = binary(b, OP_ADD, at.first, step);
    assign(b, stretch, binary(b, OP_SUB, sweep->end_lane, end));
    at.first = sweep_full_frames(sweep, at, end);
    sweep_frames(sweep, at, end, 2);
    end_block(b);
}
