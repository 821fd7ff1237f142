#include "passes/lower/frame.h"

struct frame frame_new(struct lowering *lowering, const struct tile *tile)
{
    return (struct frame){.lowering = lowering,
                          .b = lowering->b,
                          .tile = tile,
                          .rows = 1,
                          .vectors = 1,
                          .lanes = 1,
                          .mask_type = SCALAR_BOOL,
                          .first_inner_symbol = lowering->b->arena->symbols_made};
}

void frame_set_rows(struct frame *frame, value first, int count, value live)
{
    struct builder *b = frame->b;
    frame->row_counter = frame->tile->row.counter;
    frame->rows = count;
    frame->live_rows =
        live && !(live->is_constant && live->constant.integer >= count) ? live : NULL;
    frame->row_at[0] = poly_of(b, first, "row");
    value last = frame->live_rows ? binary(b, OP_SUB, live, integer(b, 1)) : NULL;
    for (int row = 1; row < count; row++)
        frame->row_at[row] =
            last ? poly_of(b, binary(b, OP_ADD, first, binary(b, OP_MIN, integer(b, row), last)),
                           "row")
                 : poly_offset(frame->row_at[0], row);
    frame->first_inner_symbol = b->arena->symbols_made;
}

void frame_set_lanes(struct frame *frame, struct symbol *counter, int lanes,
                     const struct poly *first, value length, int vectors, int certain)
{
    struct builder *b = frame->b;

    frame->lane_counter = counter;
    frame->lanes = lanes;
    frame->vectors = vectors;
    frame->mask_type = scalar_integer(frame->tile->lane_bytes, true);
    frame->live_lanes = certain < 0 ? length : NULL;
    frame->vector_at[0] = first;
    int first_slide = b->arena->symbols_made;
    frame->last_lane = poly_add(first, poly_offset(poly_of(b, length, "length"), -1));
    for (int v = 1; v < vectors; v++) {
        value offset = integer(b, (int64_t)v * lanes);
        if (v >= certain)
            offset = binary(b, OP_MIN, offset, binary(b, OP_SUB, length, integer(b, lanes)));
        frame->vector_at[v] = poly_add(first, poly_of(b, offset, "slide"));
    }
    for (int lane = 0; lane < lanes; lane++) {
        value offset = integer(b, lane);
        if (frame->live_lanes && lane)
            offset = ternary(b, OP_SELECT, binary(b, OP_LT, offset, length), offset, integer(b, 0));
        frame->lane_offset[lane] = poly_of(b, offset, "offset");
    }
    bool has_loops = false;
    FOR_EACH (statement, frame->tile->statements)
        has_loops |= (*statement)->depth && counter == frame->tile->lane.counter;
    frame->first_inner_symbol =
        has_loops || !poly_as_symbol(first) ? first_slide : poly_as_symbol(first)->id;
}

void frame_make_registers(struct frame *frame)
{
    struct builder *b = frame->b;
    frame->registers = (struct helds){0};
    FOR_EACH (tensor, frame->tile->registers) {
        struct held *held = NEW(b->arena, struct held);
        enum scalar type = (*tensor)->type == SCALAR_BOOL ? frame->mask_type : (*tensor)->type;
        held->tensor = *tensor;
        for (int row = 0; row < frame->rows; row++)
            for (int v = 0; v < frame->vectors; v++)
                held->at[row][v] = copy_of(b, constant(b, type, frame->lanes, 0));
        PUSH(b->arena, frame->registers, held);
    }
}

struct frame frame_half(const struct frame *frame, bool second)
{
    struct frame half = *frame;
    half.vectors = frame->vectors / 2;
    int skipped = second ? half.vectors : 0;
    for (int v = 0; v < half.vectors; v++)
        half.vector_at[v] = frame->vector_at[skipped + v];
    half.registers = (struct helds){0};
    FOR_EACH (held, frame->registers) {
        struct held *part = CLONE(frame->b->arena, struct held, *held);
        for (int v = 0; v < half.vectors; v++)
            part->at[0][v] = (*held)->at[0][skipped + v];
        PUSH(frame->b->arena, half.registers, part);
    }
    return half;
}

struct held *frame_register(const struct frame *frame, const struct tensor *tensor)
{
    FOR_EACH (held, frame->registers)
        if ((*held)->tensor == tensor)
            return *held;
    return NULL;
}

const struct poly *in_loops(const struct frame *frame, const struct poly *poly)
{
    FOR_EACH (stand_in, frame->stand_ins)
        poly = poly_substitute(poly, stand_in->counter, stand_in->value);
    return poly;
}

const struct poly *at_lane(const struct frame *frame, const struct poly *poly, int row,
                           const struct poly *lane)
{
    poly = in_loops(frame, poly);
    if (frame->row_counter)
        poly = poly_substitute(poly, frame->row_counter, frame->row_at[row]);
    if (frame->tile->row_slot)
        poly = poly_substitute(poly, frame->tile->row_slot, poly_constant(poly->arena, row));
    return frame->lane_counter ? poly_substitute(poly, frame->lane_counter, lane) : poly;
}

const struct poly *at_spot(const struct frame *frame, const struct poly *poly, struct spot spot,
                           int lane)
{
    return at_lane(frame, poly, spot.row,
                   frame->lane_counter
                       ? poly_add(frame->vector_at[spot.vector], frame->lane_offset[lane])
                       : NULL);
}

static const struct poly *at_end(const struct poly *poly, const struct symbol *counter,
                                 const struct poly *first, const struct poly *last, bool greatest)
{
    if (!counter || !poly_uses(poly, counter))
        return poly;
    const struct poly *slope = poly_coefficient(poly, counter);
    const struct poly *rise = poly_mul(slope, poly_sub(last, first));
    const struct poly *zero = poly_constant(poly->arena, 0);
    int64_t factor;
    if (poly_is_constant(slope, &factor))
        rise = (factor > 0) == greatest ? rise : zero;
    else
        rise = greatest ? poly_max(rise, zero) : poly_min(rise, zero);
    return poly_add(poly_substitute(poly, counter, first), rise);
}

const struct poly *at_corner(const struct frame *frame, const struct poly *poly, bool greatest)
{
    poly = at_end(in_loops(frame, poly), frame->row_counter, frame->row_at[0],
                  frame->row_at[frame->rows - 1], greatest);
    return at_end(poly, frame->lane_counter, frame->vector_at[0], frame->last_lane, greatest);
}

bool varies_by_lane(const struct frame *frame, const struct poly *poly)
{
    return frame->lane_counter && poly_uses(poly, frame->lane_counter);
}

bool varies_in_frame(const struct frame *frame, const struct poly *poly)
{
    return varies_by_lane(frame, poly) ||
           (frame->rows > 1 && (poly_uses(poly, frame->row_counter) ||
                                (frame->tile->row_slot && poly_uses(poly, frame->tile->row_slot))));
}

static value count_up(const struct frame *frame, enum scalar type)
{
    value numbers[MAX_LANES];
    for (int lane = 0; lane < frame->lanes; lane++)
        numbers[lane] = constant(frame->b, type, 1, lane);
    return build(frame->b, frame->lanes, numbers);
}

value live_mask(const struct frame *frame)
{
    struct builder *b = frame->b;
    if (!frame->live_lanes)
        return NULL;
    return binary(b, OP_LT, count_up(frame, frame->mask_type),
                  broadcast(b, frame->lanes, convert(b, frame->mask_type, frame->live_lanes)));
}

value lane_numbers(const struct frame *frame, enum scalar type)
{
    if (!frame->live_lanes)
        return count_up(frame, type);
    return convert(frame->b, type,
                   binary(frame->b, OP_AND, count_up(frame, frame->mask_type), live_mask(frame)));
}

value mask_for(const struct frame *frame, value mask, enum scalar data)
{
    return convert(frame->b, scalar_integer(scalar_bytes(data), true), mask);
}

value both(struct builder *b, value x, value y)
{
    return x && y ? binary(b, OP_AND, x, y) : x ? x : y;
}

static bool same_value(value x, value y)
{
    return x == y || (x && y && x->is_constant && y->is_constant && x->type == y->type &&
                      x->lanes == y->lanes && x->constant.integer == y->constant.integer);
}

/* What was computed without a mask serves under any. */
value recall_memo(struct memos memos, struct memo wanted)
{
    for (int m = memos.count - 1; m >= 0; m--) {
        const struct memo *memo = &memos.at[m];
        if (memo->op == wanted.op && memo->type == wanted.type &&
            same_value(memo->operand[0], wanted.operand[0]) &&
            same_value(memo->operand[1], wanted.operand[1]) &&
            same_value(memo->operand[2], wanted.operand[2]) &&
            (!memo->mask || memo->mask == wanted.mask) && !memo->address == !wanted.address &&
            (!memo->address || poly_equal(memo->address, wanted.address)))
            return memo->result;
    }
    return NULL;
}

value keep_memo(struct builder *b, struct memos *memos, struct memo memo, value result)
{
    memo.result = result;
    PUSH(b->arena, *memos, memo);
    return result;
}
