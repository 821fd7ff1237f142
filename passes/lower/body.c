/* The loops and conditions inside a tile.

   A constraint on rows or lanes is tested at the frame's corners.  Where it holds all over, the
   code runs as if it were not there; where it holds in part, a second, ragged copy runs, which
   skips rows and masks lanes. */
#include "passes/lower/frame.h"

#include "passes/lower/streams.h"
#include "passes/plan/records.h"
#include "passes/plan/tile.h"

enum { RUN_LENGTH = 4, UNROLLED_STEPS = 7, UNROLLED_SIZE = 600 };

value constraints_hold(struct frame *frame, struct polys constraints, bool somewhere)
{
    struct builder *b = frame->b;
    value all = NULL;
    FOR_EACH (constraint, constraints)
        all = both(
            b, all,
            binary(b, OP_GE, evaluate(b, at_corner(frame, *constraint, somewhere)), integer(b, 0)));
    return all ? all : constant(b, SCALAR_BOOL, 1, true);
}

/* The conditions that all the statements have, and that no loop from `depth` in bears on. */
static struct polys shared_conditions(const struct frame *frame, struct statements statements,
                                      int depth)
{
    struct polys shared = {0};
    FOR_EACH (condition, statements.at[0]->conditions) {
        bool is_shared = !polys_hold(frame->proven, *condition);
        for (int d = depth; d < statements.at[0]->depth; d++)
            is_shared &= !poly_uses(*condition, statements.at[0]->loop[d]->counter);
        FOR_EACH (statement, statements)
            is_shared = is_shared && polys_hold((*statement)->conditions, *condition);
        if (is_shared)
            PUSH(frame->b->arena, shared, *condition);
    }
    return shared;
}

struct polys frame_outline(const struct frame *frame)
{
    struct polys outline = {0}, shared = shared_conditions(frame, frame->tile->statements, 0);
    FOR_EACH (condition, shared)
        if (poly_uses(*condition, frame->tile->lane.counter) ||
            poly_uses(*condition, frame->row_counter))
            PUSH(frame->b->arena, outline, *condition);
    return outline;
}

static void lower_step(struct frame *frame, struct statements body, int depth,
                       const struct poly *at)
{
    struct stand_ins outer = frame->stand_ins;
    frame->stand_ins.capacity = frame->stand_ins.count;
    PUSH(frame->b->arena, frame->stand_ins,
         ((struct stand_in){body.at[0]->loop[depth]->counter, at}));
    lower_body(frame, body, depth + 1, NULL);
    frame->stand_ins = outer;
}

/* The read that the longest run of steps would transpose, or null. */
static const struct access *transposed_read(const struct frame *frame, struct statements body,
                                            int depth)
{
    const struct access *found = NULL;
    int longest = 0;
    FOR_EACH (statement, body) {
        if ((*statement)->depth != depth + 1)
            return NULL;
        struct accesses reads = statement_reads(frame->b->arena, *statement);
        FOR_EACH (read, reads) {
            int span = transposed_span(frame, *read, body.at[0]->loop[depth]->counter);
            if (span > longest && (span <= RUN_LENGTH ||
                                   (!frame->live_lanes && allows_long_runs(frame->tile, body)))) {
                found = *read;
                longest = span;
            }
        }
    }
    return found;
}

static void lower_run(struct frame frame, struct statements body, int depth, value first,
                      int length)
{
    const struct poly *at = poly_of(frame.b, first, "step");
    struct run run = {body.at[0]->loop[depth]->counter, length, 0, frame.b->open.count, {0}};
    frame.run = &run;
    for (; run.position < length; run.position++)
        lower_step(&frame, body, depth, poly_offset(at, run.position));
}

/* Its lanes cannot be spread out for hardware prefetch, as those of other rows are. */
static bool is_band(const struct frame *frame, const struct loop *loop)
{
    return frame->rows == 1 && loop->lower.count > 1 && loop->upper.count > 1;
}

static void lower_runs(struct frame frame, struct statements body, int depth, value first,
                       value stop, int length)
{
    const struct loop *loop = body.at[0]->loop[depth];
    const struct access *band = is_band(&frame, loop) ? transposed_read(&frame, body, depth) : NULL;
    value next = band ? find_next_rows(&frame, band, loop->counter, first) : NULL;
    value at = begin_for(frame.b, first, stop, integer(frame.b, length));
    if (next)
        prefetch_onwards(frame.b, next,
                         length * frame.lanes * frame.vectors * scalar_bytes(band->tensor->type));
    lower_run(frame, body, depth, at, length);
    end_block(frame.b);
}

/* Rows that are a multiple of a page apart fall in one set of the cache, which holds only half a
   frame's rows.  The second half then runs some way behind the first.  Null if it cannot. */
static value find_lag(const struct frame *frame, struct statements body, const struct access *read,
                      value steps)
{
    enum { PAGE_BYTES = 4096, LAG_BYTES = 1024 };
    struct builder *b = frame->b;
    const struct poly *stride =
        poly_coefficient(address_of(frame->lowering, read), frame->lane_counter);
    FOR_EACH (statement, body)
        if (!frame_register(frame, (*statement)->write->tensor))
            return NULL;
    if (frame->rows > 1 || frame->vectors % 2 || frame->tile->is_cold || !stride ||
        poly_varies(stride))
        return NULL;
    value lag = integer(b, LAG_BYTES / scalar_bytes(read->tensor->type));
    value collide =
        binary(b, OP_LE, binary(b, OP_AND, evaluate(b, stride), integer(b, PAGE_BYTES - 1)),
               integer(b, 0));
    return ternary(b, OP_SELECT,
                   both(b, collide, binary(b, OP_GE, steps, binary(b, OP_ADD, lag, lag))), lag,
                   integer(b, 0));
}

/* Takes a few steps at a time, so that one transposition serves them all. */
static value lower_transposed(struct frame *frame, struct statements body, int depth,
                              const struct access *read, value first, value end)
{
    struct builder *b = frame->b;
    int length = transposed_span(frame, read, body.at[0]->loop[depth]->counter);
    length = length < RUN_LENGTH ? RUN_LENGTH : length;
    value steps = binary(b, OP_AND, binary(b, OP_MAX, binary(b, OP_SUB, end, first), integer(b, 0)),
                         integer(b, -length));
    value stop = binary(b, OP_ADD, first, steps),
          lag = length == RUN_LENGTH && !is_band(frame, body.at[0]->loop[depth])
                    ? find_lag(frame, body, read, steps)
                    : NULL;
    if (!lag) {
        lower_runs(*frame, body, depth, first, stop, length);
        return stop;
    }
    struct frame ahead = frame_half(frame, false), behind = frame_half(frame, true);
    lower_runs(ahead, body, depth, first, binary(b, OP_ADD, first, lag), length);
    value at = begin_for(b, binary(b, OP_ADD, first, lag), stop, integer(b, length));
    lower_run(ahead, body, depth, at, length);
    lower_run(behind, body, depth, binary(b, OP_SUB, at, lag), length);
    end_block(b);
    lower_runs(behind, body, depth, binary(b, OP_SUB, stop, lag), stop, length);
    return stop;
}

static void lower_steps(struct frame *frame, struct statements body, int depth, value first,
                        value end)
{
    struct builder *b = frame->b;
    FOR_EACH (loop, frame->tile->reordered)
        if (*loop == body.at[0]->loop[depth] && !frame->is_ragged)
            first = lower_reordered(frame, body, first, end);
    const struct access *read = frame->is_ragged || (frame->live_lanes && frame->tile->is_cold)
                                    ? NULL
                                    : transposed_read(frame, body, depth);
    if (read)
        first = lower_transposed(frame, body, depth, read, first, end);
    lower_step(frame, body, depth, poly_of(b, begin_for(b, first, end, integer(b, 1)), "step"));
    end_block(b);
}

/* The steps at which every point of the frame is in the loop, or at which any is. */
static void find_steps(struct frame *frame, const struct loop *loop, const struct range *block,
                       bool every, value *first, value *end)
{
    struct bounds bounds = {0};
    FOR_EACH (lower, loop->lower)
        PUSH(frame->b->arena, bounds.lower, at_corner(frame, *lower, every));
    FOR_EACH (upper, loop->upper)
        PUSH(frame->b->arena, bounds.upper, at_corner(frame, *upper, !every));
    struct range range = bounds_range(bounds);
    const struct range *whole = &frame->tile->blocked_range;
    if (block && whole->lower && poly_equal(range.lower, whole->lower) &&
        poly_equal(range.upper, whole->upper))
        range = *block;
    else if (block)
        range = (struct range){poly_max(range.lower, block->lower),
                               poly_min(range.upper, block->upper)};
    *first = evaluate(frame->b, range.lower);
    *end = evaluate(frame->b, range.upper);
}

static void lower_rolled(struct frame *frame, struct statements body, int depth,
                         const struct range *block)
{
    struct builder *b = frame->b;
    struct polys limits = loop_constraints(b->arena, body.at[0]->loop[depth]);
    bool varies = false;
    FOR_EACH (limit, limits)
        varies |= varies_in_frame(frame, *limit);
    value first, end, first_whole, end_whole;
    find_steps(frame, body.at[0]->loop[depth], block, false, &first, &end);
    if (!varies || frame->is_ragged) {
        lower_steps(frame, body, depth, first, end);
        return;
    }
    find_steps(frame, body.at[0]->loop[depth], block, true, &first_whole, &end_whole);
    struct frame whole = *frame, ragged = *frame;
    whole.proven = polys_join(b->arena, frame->proven, limits);
    ragged.is_ragged = true;
    value next = variable(b, SCALAR_I64, 1), at = begin_for(b, first, end, next);
    begin_if(b, both(b, binary(b, OP_GE, at, first_whole), binary(b, OP_LT, at, end_whole)), 1);
    lower_steps(&whole, body, depth, at, end_whole);
    assign(b, next, binary(b, OP_SUB, end_whole, at));
    begin_else(b);
    lower_step(&ragged, body, depth, poly_of(b, at, "step"));
    assign(b, next, integer(b, 1));
    end_block(b);
    end_block(b);
}

/* The steps of a loop that is, or is expected to be, short enough to write out; else none. */
static int fixed_steps(const struct frame *frame, struct statements body, int depth,
                       struct range *range)
{
    const struct loop *loop = body.at[0]->loop[depth];
    int size = 0;
    FOR_EACH (statement, body)
        size += (*statement)->depth == depth + 1 ? (*statement)->value->size : UNROLLED_SIZE;
    FOR_EACH (lower, loop->lower)
        FOR_EACH (upper, loop->upper) {
            const struct poly *length = poly_sub(*upper, *lower);
            double steps = poly_estimate(length);
            *range = (struct range){*lower, *upper};
            if (!poly_varies(length) && !poly_varies(*lower) && steps > 1 &&
                steps <= UNROLLED_STEPS &&
                steps * size * frame->rows * frame->vectors <= UNROLLED_SIZE)
                return (int)steps;
        }
    return 0;
}

static void lower_loop(struct frame *frame, struct statements body, int depth,
                       const struct range *block)
{
    struct builder *b = frame->b;
    const struct loop *loop = body.at[0]->loop[depth];
    struct range range;
    /* With rows there are too few registers for GCC to keep an unrolled loop in them. */
    bool stays_rolled = frame->is_ragged || frame->live_lanes || frame->rows > 1;
    int steps = block || stays_rolled ? 0 : fixed_steps(frame, body, depth, &range);
    if (!steps) {
        lower_rolled(frame, body, depth, block);
        return;
    }
    const struct poly *first = range.lower;
    struct polys limits = loop_constraints(b->arena, loop), at_ends = {0};
    PUSH(b->arena, at_ends, poly_offset(poly_sub(first, range.upper), steps));
    FOR_EACH (limit, limits)
        PUSH(b->arena, at_ends,
             poly_substitute(
                 *limit, loop->counter,
                 poly_offset(first, bound_direction(*limit, loop->counter) > 0 ? 0 : steps - 1)));
    at_ends = without_implied(b->arena, at_ends, frame->proven);
    struct frame whole = *frame;
    whole.proven = polys_join(b->arena, frame->proven, limits);
    begin_if(b, constraints_hold(frame, at_ends, false), 1);
    for (int step = 0; step < steps; step++)
        lower_step(&whole, body, depth, poly_offset(in_loops(frame, first), step));
    begin_else(b);
    if (at_ends.count)
        lower_rolled(frame, body, depth, NULL);
    end_block(b);
}

static void lower_unconditioned(struct frame *frame, struct statements item, int depth,
                                const struct range *block)
{
    if (item.at[0]->depth == depth)
        lower_statement(frame, item.at[0]);
    else
        lower_loop(frame, item, depth, block);
}

/* One statement, or one loop. */
static void lower_item(struct frame *frame, struct statements item, int depth,
                       const struct range *block)
{
    struct builder *b = frame->b;
    struct polys shared = shared_conditions(frame, item, depth), uniform = {0}, varying = {0};
    if (!shared.count) {
        lower_unconditioned(frame, item, depth, block);
        return;
    }
    FOR_EACH (condition, shared) {
        struct polys *kind = varies_in_frame(frame, *condition) ? &varying : &uniform;
        PUSH(b->arena, *kind, *condition);
    }
    struct frame whole = *frame, ragged = *frame;
    whole.proven = polys_join(b->arena, frame->proven, shared);
    ragged.proven = polys_join(b->arena, frame->proven, uniform);
    ragged.is_ragged = true;
    bool has_both = varying.count && !frame->is_ragged;
    if (has_both || !varying.count) {
        begin_if(b, constraints_hold(frame, shared, false), 1);
        lower_unconditioned(&whole, item, depth, block);
    }
    if (has_both)
        begin_else(b);
    if (varying.count) {
        begin_if(b, constraints_hold(frame, shared, true), 0);
        lower_unconditioned(&ragged, item, depth, block);
    }
    if (has_both)
        end_block(b);
    end_block(b);
}

/* The statements from `first` on that store whole records here, or none. */
static struct statements record_at(const struct frame *frame, struct statements all, int first,
                                   int depth)
{
    if (all.at[first]->depth != depth || frame->is_ragged || frame->live_lanes ||
        frame->lane_counter != frame->tile->lane.counter)
        return (struct statements){0};
    struct statements fields = {all.at + first,
                                stored_fields(frame->b->arena, frame->tile, all, first), 0};
    return fields.count &&
                   !shared_conditions(frame, (struct statements){fields.at, 1, 0}, depth).count
               ? fields
               : (struct statements){0};
}

void lower_body(struct frame *frame, struct statements statements, int depth,
                const struct range *block)
{
    for (int first = 0, end; first < statements.count; first = end) {
        struct statements fields = record_at(frame, statements, first, depth);
        end = fields.count ? first + fields.count : loop_end(statements, first, depth);
        if (fields.count)
            store_record(frame, fields);
        else
            lower_item(frame, (struct statements){statements.at + first, end - first, 0}, depth,
                       block);
    }
}
