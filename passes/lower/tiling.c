/* The loops around a tile's frames: cache blocks, the filling of panels, and the sums that are
   carried from one block to the next.  passes/plan/node.h shows their order. */
#include "passes/lower/sweep.h"

#include "archdb/cpu.h"
#include "passes/plan/cost.h"
#include "passes/plan/tile.h"

enum { FILL_STEPS = 16, IN_PLACE_STEPS = 16, TRANSPOSED_BLOCK_BYTES = 2048 };

struct blocking {
    struct lowering *lowering;
    struct builder *b;
    const struct tile *tile;
    struct statements before, loop, after; /* the blocked loop, and what is around it */
    struct tensors carried;
    int64_t carry_bytes; /* for one frame */

    value steps, frames; /* in a block */
    value in_place;      /* whether the lane panels' operands are read where they are */
    value frame_bytes;   /* of the lane panels */
    struct range block;
    value is_first, is_last;
    value carry; /* for the present rows */
};

static value bytes_per_step(const struct blocking *k, struct panels panels, int count)
{
    const struct poly *bytes = poly_constant(k->b->arena, 0);
    for (int p = 0; p < count; p++)
        bytes = poly_add(bytes, panels.at[p].step_bytes);
    return evaluate(k->b, bytes);
}

/* Divisions are slow next to a small product, so they are done only where the limit binds. */
static value limited(struct builder *b, value wanted, value each, int64_t budget)
{
    value result = copy_of(b, wanted);
    begin_if(b,
             binary(b, OP_GT,
                    binary(b, OP_MUL, binary(b, OP_MIN, wanted, integer(b, budget + 1)), each),
                    integer(b, budget)),
             0);
    assign(b, result,
           binary(b, OP_MAX, binary(b, OP_DIV, integer(b, budget), each), integer(b, 1)));
    end_block(b);
    return result;
}

static value divide_up(struct builder *b, value x, value y)
{
    return binary(b, OP_DIV, binary(b, OP_ADD, x, binary(b, OP_SUB, y, integer(b, 1))), y);
}

/* The size of the fewest equal parts that are no larger than `most`. */
static value even_share(struct builder *b, value total, value most)
{
    value share = copy_of(b, binary(b, OP_MAX, total, integer(b, 1)));
    begin_if(b, binary(b, OP_GT, total, most), 0);
    assign(b, share, divide_up(b, total, divide_up(b, total, most)));
    end_block(b);
    return share;
}

static value length_of(struct builder *b, struct range range)
{
    return evaluate(b, poly_sub(range.upper, range.lower));
}

static void split_statements(struct blocking *k)
{
    struct statements all = k->tile->statements;
    int first = 0;
    while (!all.at[first]->depth || all.at[first]->loop[0] != k->tile->blocked)
        first++;
    int end = loop_end(all, first, 0);
    k->before = (struct statements){all.at, first, 0};
    k->loop = (struct statements){all.at + first, end - first, 0};
    k->after = (struct statements){all.at + end, all.count - end, 0};
    FOR_EACH (tensor, k->tile->registers) {
        bool is_set = false, is_needed = false;
        for (int s = 0; s < all.count; s++) {
            const struct statement *statement = all.at[s];
            bool is_in_loop = s >= first && s < end;
            is_set |= s < end && statement->write->tensor == *tensor &&
                      !(is_in_loop && access_uses(statement->write, k->tile->blocked->counter));
            is_needed |= s >= first && statement_touches(statement, *tensor);
        }
        if (is_set && is_needed)
            PUSH(k->b->arena, k->carried, *tensor);
    }
    k->carry_bytes = (int64_t)k->carried.count * k->tile->rows * k->tile->vectors * k->tile->lanes *
                     k->tile->lane_bytes;
}

/* Packing pays unless few rows share the panel, or the operand is in the first cache anyway. */
static value decide_in_place(struct blocking *k, value *has_few_rows)
{
    struct builder *b = k->b;
    const struct tile *tile = k->tile;
    bool can = tile->lane_panels.count > 0;
    FOR_EACH (panel, tile->lane_panels)
        can &= panel->original != NULL;
    *has_few_rows = constant(b, SCALAR_BOOL, 1, false);
    if (!can)
        return *has_few_rows;
    value rows = length_of(b, tile->row.range), lanes = length_of(b, tile->lane.range);
    FOR_EACH (axis, tile->shared)
        rows = binary(b, OP_MUL, rows, length_of(b, axis->range));
    int64_t elements =
        cache_bytes(k->lowering->plan->target->cpu, 0) / tile->lane_bytes / tile->lane_panels.count;
    value is_small = binary(b, OP_LE, binary(b, OP_MUL, lanes, length_of(b, tile->blocked_range)),
                            integer(b, elements));
    value is_wide = binary(b, OP_GE, lanes, integer(b, tile->lanes));
    *has_few_rows = both(b, both(b, is_wide, unary(b, OP_NOT, is_small)),
                         binary(b, OP_LE, rows, integer(b, 2 * (int64_t)tile->rows)));
    return binary(b, OP_OR, both(b, is_wide, is_small), *has_few_rows);
}

static void size_blocks(struct blocking *k)
{
    struct builder *b = k->b;
    const struct tile *tile = k->tile;
    value has_few_rows, most = evaluate(b, tile->steps_per_block);
    k->in_place = decide_in_place(k, &has_few_rows);
    most = ternary(b, OP_SELECT, has_few_rows, binary(b, OP_MIN, most, integer(b, IN_PLACE_STEPS)),
                   most);
    k->steps = even_share(b, length_of(b, tile->blocked_range), most);
    k->frame_bytes =
        binary(b, OP_MUL, k->steps, bytes_per_step(k, tile->lane_panels, tile->lane_panels.count));
    value frames = divide_up(b, length_of(b, tile->lane.range),
                             integer(b, (int64_t)tile->lanes * tile->vectors));
    value each = binary(b, OP_MAX, k->frame_bytes, integer(b, k->carry_bytes + 1));
    k->frames = even_share(b, frames, limited(b, frames, each, tile->panel_block_bytes));
}

static value aligned(struct builder *b, value bytes)
{
    return binary(b, OP_AND, binary(b, OP_ADD, bytes, integer(b, 63)), integer(b, -64));
}

/* The scratch memory holds the row panels of a few frames, and then the lane panels. */
static value row_share(const struct blocking *k, value slot)
{
    struct builder *b = k->b;
    struct panels panels = k->tile->row_panels;
    value bytes = aligned(b, binary(b, OP_MUL, k->steps, bytes_per_step(k, panels, panels.count)));
    return binary(b, OP_ADD, k->lowering->tile_scratch, binary(b, OP_MUL, slot, bytes));
}

static void bind_row_panels(const struct blocking *k, value slot)
{
    struct builder *b = k->b;
    for (int p = 0; p < k->tile->row_panels.count; p++)
        bind_symbol(b, k->tile->row_panels.at[p].base,
                    binary(b, OP_ADD, row_share(k, slot),
                           binary(b, OP_MUL, k->steps, bytes_per_step(k, k->tile->row_panels, p))));
}

static void bind_lane_panels(const struct blocking *k, const struct frame *frame, value number,
                             bool filling)
{
    struct builder *b = k->b;
    const struct tile *tile = k->tile;
    value share = binary(b, OP_ADD, row_share(k, integer(b, ROW_PANELS_AT_ONCE)),
                         binary(b, OP_MUL, number, k->frame_bytes));
    for (int p = 0; p < tile->lane_panels.count; p++) {
        const struct panel *panel = &tile->lane_panels.at[p];
        value base = binary(b, OP_ADD, share,
                            binary(b, OP_MUL, k->steps, bytes_per_step(k, tile->lane_panels, p)));
        value pitch = evaluate(b, panel->step_bytes);
        if (panel->original && !filling && !k->in_place->is_constant) {
            const struct poly *address = address_of(k->lowering, panel->original);
            const struct poly *stride = poly_coefficient(address, tile->blocked->counter);
            address = poly_substitute(address, tile->blocked->counter, k->block.lower);
            base = ternary(b, OP_SELECT, k->in_place,
                           evaluate(b, at_spot(frame, address, (struct spot){0}, 0)), base);
            pitch = ternary(b, OP_SELECT, k->in_place, evaluate(b, stride), pitch);
        }
        bind_symbol(b, panel->base, base);
        if (panel->pitch)
            bind_symbol(b, panel->pitch, pitch);
    }
}

struct filling {
    const struct blocking *blocking;
    struct range steps;
};

static void fill_panels(struct frame *frame, struct panels panels, const struct range *steps)
{
    FOR_EACH (panel, panels) {
        frame->steps_ahead =
            panel->fill->depth == 1 && takes_long_steps(frame->b->arena, panel->fill) ? FILL_STEPS
                                                                                      : 0;
        lower_body(frame, (struct statements){&panel->fill, 1, 0}, 0, steps);
    }
}

static void fill_frame(struct frame *frame, value number, value vector, void *context)
{
    (void)vector;
    const struct filling *filling = context;
    bind_lane_panels(filling->blocking, frame, number, true);
    fill_panels(frame, frame->tile->lane_panels, &filling->steps);
}

/* Operands whose steps are far apart are copied a few steps at a time, for all the frames, so that
   memory is read in its own order.  Returns the steps to copy; the caller ends the block. */
static struct range begin_filling(const struct blocking *k, struct panels panels)
{
    struct builder *b = k->b;
    bool in_chunks = false;
    FOR_EACH (panel, panels)
        in_chunks |= panel->fill->depth == 1 && takes_long_steps(b->arena, panel->fill);
    if (!in_chunks) {
        begin_if(b, constant(b, SCALAR_BOOL, 1, true), 0);
        return k->block;
    }
    value first = begin_for(b, evaluate(b, k->block.lower), evaluate(b, k->block.upper),
                            integer(b, FILL_STEPS));
    const struct poly *lower = poly_of(b, first, "filled");
    return (struct range){lower, poly_min(poly_offset(lower, FILL_STEPS), k->block.upper)};
}

static void fill_lane_panels(const struct blocking *k, struct sweep sweep)
{
    struct builder *b = k->b;
    begin_if(b,
             k->in_place->is_constant ? constant(b, SCALAR_BOOL, 1, true)
                                      : unary(b, OP_NOT, k->in_place),
             1);
    struct filling filling = {k, begin_filling(k, k->tile->lane_panels)};
    sweep.first_row = sweep.live_rows = NULL;
    sweep.is_filling = true;
    sweep.lower_frame = fill_frame;
    sweep.context = &filling;
    sweep_lanes(&sweep);
    end_block(b);
    end_block(b);
}

static void fill_row_panels(const struct blocking *k, struct sweep sweep,
                            const struct odometer *start)
{
    struct builder *b = k->b;
    struct range steps = begin_filling(k, k->tile->row_panels);
    struct odometer odometer = odometer_new(b, k->tile);
    odometer_assign(b, &odometer, start);
    bind_row_panels(k, begin_for(b, integer(b, 0), integer(b, ROW_PANELS_AT_ONCE), integer(b, 1)));
    odometer_read(b, &odometer, &sweep);
    struct frame rows = row_frame(&sweep, k->tile->rows);
    fill_panels(&rows, k->tile->row_panels, &steps);
    odometer_advance(b, &odometer, &sweep);
    break_if(b, odometer.done);
    end_block(b);
    end_block(b);
}

static void move_carried(const struct blocking *k, const struct frame *frame, value address,
                         bool saving)
{
    int64_t offset = 0;
    FOR_EACH (tensor, k->carried)
        for (int row = 0; row < frame->rows; row++)
            for (int v = 0; v < frame->vectors; v++) {
                value x = frame_register(frame, *tensor)->at[row][v];
                if (saving)
                    store(k->b, address, offset, x);
                else
                    assign(k->b, x, load(k->b, x->type, x->lanes, address, offset));
                offset += (int64_t)x->lanes * scalar_bytes(x->type);
            }
}

static void lower_blocked_frame(struct frame *frame, value number, value vector, void *context)
{
    const struct blocking *k = context;
    struct builder *b = k->b;

    bind_lane_panels(k, frame, number, false);
    value carry =
        binary(b, OP_ADD, k->carry, binary(b, OP_MUL, number, integer(b, k->carry_bytes)));
    carry = binary(b, OP_ADD, carry,
                   binary(b, OP_MUL, vector, integer(b, k->carry_bytes / k->tile->vectors)));
    frame_make_registers(frame);
    begin_if(b, k->is_first, 0);
    lower_body(frame, k->before, 0, NULL);
    begin_else(b);
    move_carried(k, frame, carry, false);
    end_block(b);
    lower_body(frame, k->loop, 0, &k->block);
    begin_if(b, k->is_last, 0);
    lower_body(frame, k->after, 0, NULL);
    begin_else(b);
    move_carried(k, frame, carry, true);
    end_block(b);
}

/* As many rows as there is room to carry sums for, from where the odometer stands. */
static void lower_row_block(struct blocking *k, struct sweep sweep, const struct odometer *odometer)
{
    struct builder *b = k->b;
    value start =
        binary(b, OP_ADD, k->lowering->tile_scratch, integer(b, PANEL_BYTES + SLACK_BYTES));
    value row_bytes =
        binary(b, OP_MUL, binary(b, OP_ADD, k->frames, integer(b, 1)), integer(b, k->carry_bytes));
    value last = binary(b, OP_SUB, binary(b, OP_ADD, start, integer(b, CARRY_BYTES - SLACK_BYTES)),
                        row_bytes);
    value advance =
        ternary(b, OP_SELECT, both(b, k->is_first, k->is_last), integer(b, 0), row_bytes);
    k->carry = copy_of(b, start);
    value slot = copy_of(b, integer(b, 0));
    begin_loop(b);
    if (k->tile->row_panels.count) {
        begin_if(b, binary(b, OP_LE, slot, integer(b, 0)), 0);
        fill_row_panels(k, sweep, odometer);
        end_block(b);
        bind_row_panels(k, slot);
        assign(b, slot,
               binary(b, OP_AND, binary(b, OP_ADD, slot, integer(b, 1)),
                      integer(b, ROW_PANELS_AT_ONCE - 1)));
    }
    odometer_read(b, odometer, &sweep);
    sweep_lanes(&sweep);
    odometer_advance(b, odometer, &sweep);
    assign(b, k->carry, binary(b, OP_ADD, k->carry, advance));
    break_if(b, odometer->done);
    break_if(b, binary(b, OP_GT, k->carry, last));
    end_block(b);
}

/* There is one block even where the loop is empty, for what is around it. */
static void lower_blocks(struct blocking *k, struct sweep sweep)
{
    struct builder *b = k->b;
    const struct tile *tile = k->tile;
    value lowest = evaluate(b, tile->blocked_range.lower),
          highest = evaluate(b, tile->blocked_range.upper);
    struct odometer start = odometer_new(b, tile), odometer = odometer_new(b, tile);
    sweep.lower_frame = lower_blocked_frame;
    sweep.context = k;
    begin_loop(b);
    value first = copy_of(b, lowest);
    begin_loop(b);
    value end = binary(b, OP_MIN, binary(b, OP_ADD, first, k->steps), highest);
    k->block = (struct range){poly_of(b, first, "block"), poly_of(b, end, "block_end")};
    k->is_first = binary(b, OP_LE, first, lowest);
    k->is_last = binary(b, OP_GE, end, highest);
    if (tile->block_first)
        bind_symbol(b, tile->block_first, evaluate(b, k->block.lower));
    if (tile->lane_panels.count)
        fill_lane_panels(k, sweep);
    odometer_assign(b, &odometer, &start);
    lower_row_block(k, sweep, &odometer);
    assign(b, first, end);
    break_if(b, k->is_last);
    end_block(b);
    odometer_assign(b, &start, &odometer);
    break_if(b, odometer.done);
    end_block(b);
}

static void lower_plain_frame(struct frame *frame, value number, value vector, void *context)
{
    (void)number, (void)vector, (void)context;
    frame_make_registers(frame);
    lower_body(frame, frame->tile->statements, 0, NULL);
}

static void lower_rows(struct sweep sweep)
{
    struct builder *b = sweep.lowering->b;
    const struct tile *tile = sweep.tile;
    struct odometer odometer = odometer_new(b, tile);
    sweep.lower_frame = lower_plain_frame;
    if (odometer.count)
        begin_loop(b);
    odometer_read(b, &odometer, &sweep);
    if (tile->lane.counter)
        sweep_lanes(&sweep);
    else {
        struct frame frame = row_frame(&sweep, tile->rows);
        lower_plain_frame(&frame, NULL, NULL, NULL);
    }
    if (odometer.count) {
        odometer_advance(b, &odometer, &sweep);
        break_if(b, odometer.done);
        end_block(b);
    }
}

/* The last block takes up to one frame more, so that no block is shorter than a frame. */
static void begin_lane_blocks(struct sweep *sweep, value frames)
{
    struct builder *b = sweep->lowering->b;
    value width = integer(b, (int64_t)sweep->tile->lanes * sweep->tile->vectors);
    value size = binary(b, OP_MUL, frames, width), step = variable(b, SCALAR_I64, 1);
    value first = begin_for(b, sweep->first_lane, sweep->end_lane, step);
    value left = binary(b, OP_SUB, sweep->end_lane, first);
    assign(
        b, step,
        ternary(b, OP_SELECT, binary(b, OP_LT, left, binary(b, OP_ADD, size, width)), left, size));
    sweep->first_lane = first;
    sweep->end_lane = binary(b, OP_ADD, first, step);
}

void lower_tile(struct lowering *lowering, const struct tile *tile)
{
    struct builder *b = lowering->b;
    struct sweep sweep = {.lowering = lowering, .tile = tile};
    int open = b->open.count;
    b->place = tile->statements.at[0]->place;
    struct axes axes = tile_axes(b->arena, tile);
    FOR_EACH (axis, axes)
        begin_if(
            b, binary(b, OP_LT, evaluate(b, axis->range.lower), evaluate(b, axis->range.upper)), 1);
    struct blocking blocking = {.lowering = lowering, .b = b, .tile = tile};
    if (tile->blocked) {
        split_statements(&blocking);
        size_blocks(&blocking);
    }
    FOR_EACH (axis, tile->outer)
        bind_symbol(b, axis->counter,
                    begin_for(b, evaluate(b, axis->range.lower), evaluate(b, axis->range.upper),
                              integer(b, 1)));
    if (tile->lane.counter) {
        sweep.first_lane = evaluate(b, tile->lane.range.lower);
        sweep.end_lane = evaluate(b, tile->lane.range.upper);
    }
    if (tile->blocked)
        begin_lane_blocks(&sweep, blocking.frames);
    else if (tile->whole_rows)
        begin_lane_blocks(&sweep,
                          integer(b, 1 + TRANSPOSED_BLOCK_BYTES /
                                             (tile->lanes * tile->vectors * tile->lane_bytes)));
    if (tile->blocked)
        lower_blocks(&blocking, sweep);
    else
        lower_rows(sweep);
    end_blocks(b, open);
}
