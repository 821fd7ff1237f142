/* Loads and stores of a frame's vectors, for any stride between lanes. */
#include "passes/lower/frame.h"

#include "passes/lower/shuffles.h"
#include "passes/plan/records.h"
#include "passes/plan/tile.h"

enum { UNROLLED_SPOTS = 8, PREFETCH_BYTES = 2560 };

/* An address, with its constant part kept apart for the instruction's displacement. */
struct reference {
    value base;
    int64_t offset;
};

/* The part that the tile's loops move is added last, so that rows and lanes share it and each needs
   only a base of its own. */
static struct reference refer(const struct frame *frame, const struct poly *address)
{
    struct builder *b = frame->b;
    int64_t offset = address->count && !address->at->degree ? address->at->coefficient : 0;
    if (offset < INT32_MIN / 2 || offset > INT32_MAX / 2)
        offset = 0;
    const struct poly *fixed = poly_offset(address, -offset), *moving = poly_constant(b->arena, 0);
    FOR_EACH (term, *address)
        for (int f = 0; f < term->degree; f++)
            if (term->factor[f]->id >= frame->first_inner_symbol) {
                moving = poly_add(moving, poly_term(b->arena, term));
                break;
            }
    fixed = poly_sub(fixed, moving);
    if (!fixed->count || !moving->count)
        return (struct reference){evaluate(b, poly_add(fixed, moving)), offset};
    value base = evaluate(b, fixed);
    return (struct reference){binary(b, OP_ADD, base, evaluate(b, moving)), offset};
}

static value load_at(const struct frame *frame, enum scalar type, int lanes,
                     const struct poly *address, value mask)
{
    struct builder *b = frame->b;
    struct reference from = refer(frame, address);
    value loaded = variable(b, type, lanes);
    emit(b, STEP_LOAD, loaded, (value[]){from.base, mask, NULL})->immediate = from.offset;
    return loaded;
}

static struct kernel_instruction *store_at(const struct frame *frame, const struct poly *address,
                                           value x, value mask)
{
    struct reference to = refer(frame, address);
    struct kernel_instruction *store =
        emit(frame->b, STEP_STORE, NULL, (value[]){to.base, x, mask, NULL});
    store->immediate = to.offset;
    return store;
}

static void prefetch(const struct frame *frame, const struct poly *address)
{
    struct reference line = refer(frame, address);
    emit(frame->b, STEP_PREFETCH, NULL, (value[]){line.base, NULL})->immediate = line.offset;
}

static value element_at(struct builder *b, value base, value index, enum scalar type)
{
    return binary(b, OP_ADD, base, binary(b, OP_MUL, index, integer(b, scalar_bytes(type))));
}

static value staged_masks(const struct frame *frame)
{
    return binary(frame->b, OP_ADD, frame->lowering->staging, integer(frame->b, STAGING_BYTES / 2));
}

value begin_lanes(struct frame *frame, value count, value staged_mask)
{
    struct builder *b = frame->b;
    value lane = begin_for(b, integer(b, 0), count, integer(b, 1));
    if (staged_mask) {
        value set =
            load(b, frame->mask_type, 1, element_at(b, staged_mask, lane, frame->mask_type), 0);
        begin_if(b, binary(b, OP_NE, set, constant(b, frame->mask_type, 1, 0)), 0);
    }
    return lane;
}

void end_lanes(struct frame *frame, value staged_mask)
{
    if (staged_mask)
        end_block(frame->b);
    end_block(frame->b);
}

static bool has_masked_moves(const struct frame *frame, enum scalar type)
{
    return frame->lowering->plan->target->has_masked_moves && scalar_bytes(type) >= 4 &&
           scalar_bytes(type) * frame->lanes >= PIECE_BYTES;
}

/* In elements; 0 where it is no constant. */
static int64_t stride_in(const struct poly *address, const struct symbol *counter, enum scalar type)
{
    const struct poly *stride = poly_coefficient(address, counter);
    int64_t bytes;
    if (!stride || !poly_is_constant(stride, &bytes) || bytes % scalar_bytes(type))
        return 0;
    return bytes / scalar_bytes(type);
}

static value fill_spare_lanes(struct frame *frame, value x)
{
    static const int first_lane[MAX_LANES];
    if (!frame->live_lanes || frame->masks_spare)
        return x;
    return ternary(frame->b, OP_SELECT, mask_for(frame, live_mask(frame), x->type), x,
                   shuffle(frame->b, x, x, first_lane));
}

/* For each lane, what is at the address or, unless `loads`, the address itself. */
static value gather_in_a_loop(struct frame *frame, enum scalar type, const struct poly *address,
                              struct spot spot, bool loads)
{
    struct builder *b = frame->b;
    value staging = frame->lowering->staging, masks = spot.mask ? staged_masks(frame) : NULL;
    store(b, staging, 0, constant(b, type, frame->lanes, 0));
    if (masks)
        store(b, masks, 0, spot.mask);
    value lane =
        begin_lanes(frame, frame->live_lanes ? frame->live_lanes : integer(b, frame->lanes), masks);
    const struct poly *at = poly_add(frame->vector_at[spot.vector], poly_of(b, lane, "lane"));
    address = at_lane(frame, address, spot.row, at);
    store(b, element_at(b, staging, lane, type), 0,
          loads ? load_at(frame, type, 1, address, NULL) : convert(b, type, evaluate(b, address)));
    end_lanes(frame, masks);
    return fill_spare_lanes(frame, load(b, type, frame->lanes, staging, 0));
}

value gather_index(struct frame *frame, enum scalar type, const struct poly *index,
                   struct spot spot)
{
    return gather_in_a_loop(frame, type, index, spot, false);
}

static value gather(struct frame *frame, enum scalar type, const struct poly *address,
                    struct spot spot)
{
    value elements[MAX_LANES];
    for (int lane = 0; lane < frame->lanes; lane++)
        elements[lane] = load_at(frame, type, 1, at_spot(frame, address, spot, lane), NULL);
    return build(frame->b, frame->lanes, elements);
}

int transposed_span(const struct frame *frame, const struct access *access,
                    const struct symbol *counter)
{
    enum scalar type = access->tensor->type;
    int span = PIECE_BYTES / scalar_bytes(type);
    if ((span < 4 ? span : 4) > frame->lanes || type == SCALAR_BOOL ||
        (span > 4 && scalar_is_float(type)) || frame_register(frame, access->tensor) ||
        !may_read_ahead(frame->tile, access))
        return 0;
    const struct poly *address = address_of(frame->lowering, access);
    bool is_strided =
        varies_by_lane(frame, address) && stride_in(address, frame->lane_counter, type) != 1;
    return is_strided && stride_in(address, counter, type) == 1 ? span : 0;
}

/* Loads 16 bytes for each lane and transposes them, which serves this step and the next few. */
static value load_transposed(struct frame *frame, enum scalar type, const struct poly *address,
                             struct spot spot, int position)
{
    struct builder *b = frame->b;
    int span = PIECE_BYTES / scalar_bytes(type);
    struct memo key = {.address = at_spot(frame, address, spot, 0),
                       .type = type,
                       .operand = {integer(b, spot.vector)}};
    value known = recall_memo(frame->run->transposed, key), vectors[4];
    if (known || position % span)
        return known;
    /* Each lane is in a page of its own, where hardware prefetch does not reach. */
    bool is_first_row = frame->run->counter == frame->row_counter && !frame->run->position;
    for (int lane = 0; lane < frame->lanes && is_first_row; lane++)
        prefetch(frame, poly_offset(at_spot(frame, address, spot, lane), 64));
    for (int v = 0; v < span; v++) {
        value pieces[MAX_LANES];
        for (int p = 0; p < frame->lanes / span; p++)
            pieces[p] =
                load_at(frame, type, span, at_spot(frame, address, spot, p * span + v), NULL);
        vectors[v] = build(b, frame->lanes / span, pieces);
    }
    transpose(b, vectors, span);
    for (int v = 0; v < span; v++) {
        keep_memo(b, &frame->run->transposed, key, vectors[v]);
        key.address = poly_offset(key.address, scalar_bytes(type));
    }
    return vectors[0];
}

/* Narrow elements are transposed as words, and shifted out of those. */
static value load_narrow_transposed(struct frame *frame, enum scalar type,
                                    const struct poly *address, struct spot spot)
{
    int offset = frame->run->position * scalar_bytes(type);
    value words =
        load_transposed(frame, SCALAR_I32, poly_offset(address, -(offset % 4)), spot, offset / 4);
    if (!words)
        return NULL;
    return narrow_word(frame, type, extend_within_word(frame->b, type, words, 8 * (offset % 4)));
}

static value parity_mask(struct frame *frame, enum scalar type, int parity)
{
    value lanes[MAX_LANES];
    for (int lane = 0; lane < frame->lanes; lane++)
        lanes[lane] =
            constant(frame->b, scalar_integer(scalar_bytes(type), true), 1, -(lane % 2 == parity));
    return build(frame->b, frame->lanes, lanes);
}

/* Backwards, or every other element.  The masks keep off what lies between. */
static value load_and_shuffle(struct frame *frame, enum scalar type, const struct poly *address,
                              struct spot spot, int64_t stride)
{
    struct builder *b = frame->b;
    int selector[MAX_LANES], lanes = frame->lanes;
    for (int lane = 0; lane < lanes; lane++)
        selector[lane] = stride < 0 ? lanes - 1 - lane : 2 * lane + (2 * lane >= lanes);
    if (stride < 0) {
        value reversed =
            load_at(frame, type, lanes, at_spot(frame, address, spot, lanes - 1), NULL);
        return shuffle(b, reversed, reversed, selector);
    }
    const struct poly *first = at_spot(frame, address, spot, 0);
    /* Masked loads do not set off Zen's own prefetcher. */
    prefetch(frame, poly_offset(first, PREFETCH_BYTES));
    value low = load_at(frame, type, lanes, first, parity_mask(frame, type, 0));
    value high =
        load_at(frame, type, lanes, poly_offset(first, (int64_t)(lanes - 1) * scalar_bytes(type)),
                parity_mask(frame, type, 1));
    return every_other(b, low, high, selector);
}

/* All that lies between the lanes is read too, so whole vectors may be loaded. */
static value load_field(struct frame *frame, enum scalar type, const struct poly *address,
                        struct spot spot, struct record record)
{
    struct builder *b = frame->b;
    int bytes = scalar_bytes(type), all = record.fields * frame->lanes, selector[MAX_LANES];
    int width = frame->lanes * bytes < PIECE_BYTES ? PIECE_BYTES / bytes : frame->lanes;
    const struct poly *first =
        poly_offset(at_spot(frame, address, spot, 0), -(int64_t)record.field * bytes);
    value fields = load_at(frame, type, width, first, NULL);
    for (int done = width; done == width || done < all; done += width) {
        int start = done + width < all ? done : all - width;
        for (int lane = 0; lane < width; lane++) {
            int wanted = lane % frame->lanes * record.fields + record.field;
            selector[lane] = wanted >= done && wanted < start + width ? width + wanted - start
                             : done == width && wanted < width        ? wanted
                                                                      : lane;
        }
        value next = load_at(frame, type, width, poly_offset(first, (int64_t)start * bytes), NULL);
        fields = record.fields == 2 && bytes >= 4 ? every_other(b, fields, next, selector)
                                                  : shuffle(b, fields, next, selector);
    }
    return width > frame->lanes ? extract(b, fields, 0, frame->lanes) : fields;
}

static value load_strided(struct frame *frame, const struct access *access, enum scalar type,
                          const struct poly *address, struct spot spot)
{
    int64_t stride = stride_in(address, frame->lane_counter, type);
    struct record record = frame->statement && !frame->live_lanes && stride > 1
                               ? find_record(frame->b->arena, frame->tile->statements,
                                             frame->statement, access, frame->lane_counter)
                               : (struct record){0};
    if (record.fields && record.fields == stride &&
        stride * frame->lanes * scalar_bytes(type) >= PIECE_BYTES)
        return load_field(frame, type, address, spot, record);
    if (!frame->live_lanes && (stride == -1 || (stride == 2 && has_masked_moves(frame, type))))
        return load_and_shuffle(frame, type, address, spot, stride);
    const struct run *run = frame->run;
    int span = run && run->open_blocks == frame->b->open.count
                   ? transposed_span(frame, access, run->counter)
                   : 0;
    value transposed = !span || span > run->length ? NULL
                       : span > 4
                           ? load_narrow_transposed(frame, type, address, spot)
                           : load_transposed(frame, type, address, spot, frame->run->position);
    if (transposed)
        return transposed;
    bool is_hot = frame->stand_ins.count > (frame->tile->lane_first != NULL);
    if (frame->rows * frame->vectors <= UNROLLED_SPOTS || (is_hot && !frame->live_lanes))
        return gather(frame, type, address, spot);
    return gather_in_a_loop(frame, type, address, spot, true);
}

static value load_vector(struct frame *frame, const struct access *access, enum scalar type,
                         const struct poly *address, struct spot spot)
{
    struct builder *b = frame->b;
    const struct poly *first = at_spot(frame, address, spot, 0);
    bool is_dense = stride_in(address, frame->lane_counter, type) == 1;
    /* A panel is whole vectors wide.  One that is read in place has no conditions. */
    if (is_panel(access) || (is_dense && !spot.mask && !frame->live_lanes))
        return load_at(frame, type, frame->lanes, first, NULL);
    if (!is_dense && !spot.mask)
        return load_strided(frame, access, type, address, spot);
    if (!is_dense || !has_masked_moves(frame, type))
        return gather_in_a_loop(frame, type, address, spot, true);
    value mask = mask_for(frame, both(b, spot.mask, live_mask(frame)), type);
    return fill_spare_lanes(frame, load_at(frame, type, frame->lanes, first, mask));
}

/* Once for each cache line that the frame reads. */
static void prefetch_ahead(struct frame *frame, const struct access *access,
                           const struct poly *address, struct spot spot)
{
    const struct poly *stride =
        frame->steps_ahead ? poly_coefficient(address, frame->tile->blocked->counter) : NULL;
    int bytes = spot.vector * frame->lanes * scalar_bytes(access->tensor->type);
    if (!stride || poly_is_constant(stride, NULL) || is_panel(access) || spot.row || bytes % 64)
        return;
    prefetch(frame,
             at_spot(frame, poly_add(address, poly_scale(stride, frame->steps_ahead)), spot, 0));
}

/* The lane counter stays in it: the same first lane with another stride is another vector. */
static const struct poly *vector_key(const struct frame *frame, const struct poly *address,
                                     struct spot spot)
{
    const struct poly *lane = poly_symbol(frame->b->arena, frame->lane_counter);
    return at_lane(frame, address, spot.row, poly_add(frame->vector_at[spot.vector], lane));
}

value load_element(struct frame *frame, const struct access *access, struct spot spot)
{
    struct builder *b = frame->b;
    const struct poly *address = address_of(frame->lowering, access);
    bool by_lane = varies_by_lane(frame, address), is_flag = access->tensor->type == SCALAR_BOOL;
    enum scalar type = by_lane && is_flag ? SCALAR_U8 : access->tensor->type;
    struct memo key = {.address = by_lane ? vector_key(frame, address, spot)
                                          : at_spot(frame, address, spot, 0),
                       .type = type,
                       .mask = by_lane ? spot.mask : NULL};
    value loaded = recall_memo(frame->memos, key);
    if (loaded)
        return loaded;
    prefetch_ahead(frame, access, address, spot);
    loaded = by_lane ? load_vector(frame, access, type, address, spot)
                     : load_at(frame, type, 1, key.address, NULL);
    if (by_lane && is_flag)
        loaded = unary(b, OP_NEG, convert(b, frame->mask_type, loaded));
    return keep_memo(b, &frame->memos, key, loaded);
}

static void scatter_in_a_loop(struct frame *frame, const struct poly *address, int row,
                              const value *values, const value *masks)
{
    struct builder *b = frame->b;
    enum scalar type = values[0]->type;
    value staging = frame->lowering->staging, staged = masks[0] ? staged_masks(frame) : NULL;
    const struct poly *first = frame->vector_at[0];
    for (int v = 0; v < frame->vectors; v++) {
        value offset = evaluate(b, poly_sub(frame->vector_at[v], first));
        store(b, element_at(b, staging, offset, type), 0, values[v]);
        if (staged)
            store(b, element_at(b, staged, offset, frame->mask_type), 0, masks[v]);
    }
    value lane =
        begin_lanes(frame, evaluate(b, poly_offset(poly_sub(frame->last_lane, first), 1)), staged);
    store_at(frame, at_lane(frame, address, row, poly_add(first, poly_of(b, lane, "lane"))),
             load(b, type, 1, element_at(b, staging, lane, type), 0), NULL);
    end_lanes(frame, staged);
}

static int64_t staged_row(const struct frame *frame, int row, enum scalar type)
{
    return (int64_t)row * frame->vectors * frame->lanes * scalar_bytes(type);
}

static value staged_vector(struct frame *frame, int vector, enum scalar type)
{
    value offset = evaluate(frame->b, poly_sub(frame->vector_at[vector], frame->vector_at[0]));
    return element_at(frame->b, frame->lowering->staging, offset, type);
}

bool moves_in_one_loop(const struct frame *frame, const struct access *access)
{
    enum scalar type = access->tensor->type;
    if (!frame->lane_counter || frame->rows == 1 || type == SCALAR_BOOL ||
        frame_register(frame, access->tensor) ||
        staged_row(frame, frame->rows, type) > STAGING_BYTES)
        return false;
    const struct poly *address = address_of(frame->lowering, access);
    return varies_by_lane(frame, address) && poly_uses(address, frame->row_counter) &&
           stride_in(address, frame->lane_counter, type) != 1;
}

static void copy_staged(struct frame *frame, const struct access *access, bool inward)
{
    struct builder *b = frame->b;
    enum scalar type = access->tensor->type;
    const struct poly *first = frame->vector_at[0];
    value lane =
        begin_lanes(frame, evaluate(b, poly_offset(poly_sub(frame->last_lane, first), 1)), NULL);
    value slot = element_at(b, frame->lowering->staging, lane, type);
    const struct poly *at = poly_add(first, poly_of(b, lane, "lane"));
    for (int row = 0; row < frame->rows; row++) {
        const struct poly *address = at_lane(frame, address_of(frame->lowering, access), row, at);
        if (inward)
            store(b, slot, staged_row(frame, row, type), load_at(frame, type, 1, address, NULL));
        else
            store_at(frame, address, load(b, type, 1, slot, staged_row(frame, row, type)), NULL);
    }
    end_lanes(frame, NULL);
}

void gather_frame(struct frame *frame, const struct access *access)
{
    struct builder *b = frame->b;
    enum scalar type = access->tensor->type;
    copy_staged(frame, access, true);
    for (int row = 0; row < frame->rows; row++)
        for (int v = 0; v < frame->vectors; v++) {
            struct memo key = {.address = vector_key(frame, address_of(frame->lowering, access),
                                                     (struct spot){row, v, NULL}),
                               .type = type};
            value staged = load(b, type, frame->lanes, staged_vector(frame, v, type),
                                staged_row(frame, row, type));
            keep_memo(b, &frame->memos, key, fill_spare_lanes(frame, staged));
        }
}

void scatter_frame(struct frame *frame, const struct access *access, const struct held *values)
{
    enum scalar type = access->tensor->type;
    for (int row = 0; row < frame->rows; row++)
        for (int v = 0; v < frame->vectors; v++)
            store(frame->b, staged_vector(frame, v, type), staged_row(frame, row, type),
                  values->at[row][v]);
    copy_staged(frame, access, false);
}

void store_row(struct frame *frame, const struct access *access, int row, const value *values,
               const value *masks)
{
    struct builder *b = frame->b;
    const struct poly *address = address_of(frame->lowering, access);
    if (!frame->lane_counter) {
        store_at(frame, at_lane(frame, address, row, NULL), values[0], NULL);
        return;
    }
    value data[MAX_TILE_VECTORS] = {0};
    for (int v = 0; v < frame->vectors; v++)
        data[v] = access->tensor->type == SCALAR_BOOL
                      ? convert(b, SCALAR_U8, unary(b, OP_NEG, values[v]))
                      : values[v];
    enum scalar type = data[0]->type;
    bool is_dense = stride_in(address, frame->lane_counter, type) == 1;
    bool is_whole = is_panel(access) || (!masks[0] && !frame->live_lanes);
    if (is_dense ? !is_whole && !has_masked_moves(frame, type)
                 : !is_whole || frame->rows * frame->vectors > UNROLLED_SPOTS / 2) {
        scatter_in_a_loop(frame, address, row, data, masks);
        return;
    }
    for (int v = 0; v < frame->vectors; v++) {
        struct spot spot = {row, v, NULL};
        value mask = is_whole ? NULL : mask_for(frame, both(b, masks[v], live_mask(frame)), type);
        for (int lane = 0; lane < (is_dense ? 1 : frame->lanes); lane++)
            store_at(frame, at_spot(frame, address, spot, lane),
                     is_dense ? data[v] : extract(b, data[v], lane, 1), mask)
                ->uncached = is_dense && !mask && access == frame->uncached;
    }
}

void store_record(struct frame *frame, struct statements fields)
{
    enum scalar type = fields.at[0]->write->tensor->type;
    const struct poly *address = address_of(frame->lowering, fields.at[0]->write);
    for (int row = 0; row < frame->rows; row++)
        for (int v = 0; v < frame->vectors; v++) {
            value vectors[MOST_FIELDS];
            for (int f = 0; f < fields.count; f++)
                vectors[f] = frame_register(frame, fields.at[f]->value->access->tensor)->at[row][v];
            struct kernel_values pieces = weave(frame->b, vectors, fields.count);
            const struct poly *to = at_spot(frame, address, (struct spot){row, v, NULL}, 0);
            FOR_EACH (piece, pieces) {
                store_at(frame, to, *piece, NULL);
                to = poly_offset(to, (int64_t)(*piece)->lanes * scalar_bytes(type));
            }
        }
}
