/* The inner nodes of a plan, and the scratch memory that they use. */
#include "passes/lower/lower.h"

#include "passes/lower/parallel.h"
#include "passes/lower/pool.h"
#include "passes/plan/boxes.h"

#include <assert.h>

_Static_assert(BUFFER_BYTES + PANEL_BYTES + CARRY_BYTES <= POOL_BLOCK_BYTES,
               "scratch fits a block");

const struct poly *address_of(const struct lowering *lowering, const struct access *access)
{
    FOR_EACH (placement, lowering->placements) {
        if (placement->buffer->tensor != access->tensor)
            continue;
        const struct poly *address = placement->base;
        for (int d = 0; d < access->tensor->rank; d++)
            address = poly_add(
                address, poly_mul(placement->stride[d],
                                  poly_sub(access->subscript[d], placement->buffer->origin[d])));
        return address;
    }
    assert(access->address);
    return access->address;
}

/* Sizes stop growing just past the limit, so that they cannot overflow. */
static value capped(struct builder *b, value bytes)
{
    return binary(b, OP_MIN, binary(b, OP_MAX, bytes, integer(b, 0)), integer(b, BUFFER_BYTES + 1));
}

static value whole_lines(struct builder *b, value bytes)
{
    value rounded = binary(b, OP_ADD, bytes, integer(b, CACHE_LINE_BYTES - 1));
    return binary(b, OP_MUL, binary(b, OP_DIV, rounded, integer(b, CACHE_LINE_BYTES)),
                  integer(b, CACHE_LINE_BYTES));
}

/* In the order of the subscripts, but with a sliding dimension outermost.  Returns the size. */
static value lay_out(struct builder *b, struct placement *placement)
{
    const struct buffer *buffer = placement->buffer;
    value bytes = integer(b, scalar_bytes(buffer->tensor->type));
    for (int next = buffer->tensor->rank - 1; next >= -(buffer->halo > 0); next--) {
        int d = next < 0 ? buffer->sliding : next;
        if (buffer->halo && next == buffer->sliding)
            continue;
        bool is_flat = poly_is(buffer->extent[d], 1);
        placement->stride[d] = is_flat ? poly_constant(b->arena, 0) : poly_of(b, bytes, "stride");
        if (!is_flat)
            bytes = capped(b, binary(b, OP_MUL, bytes, capped(b, evaluate(b, buffer->extent[d]))));
    }
    return whole_lines(b, bytes);
}

static void require(struct builder *b, value condition)
{
    begin_if(b, condition, 1);
    begin_else(b);
    emit_return(b, false);
    end_block(b);
}

static void bind_heights(struct builder *b, const struct node *node)
{
    for (const struct strip *strip = node->strip; strip && strip->height_value; strip = strip->slab)
        bind_symbol(b, poly_as_symbol(strip->height), evaluate(b, strip->height_value));
    FOR_EACH (child, node->children)
        bind_heights(b, *child);
}

/* Does all that can fail, before anything is stored.  Returns where the node's buffers end. */
static value prepare(struct lowering *lowering, const struct node *node, value offset,
                     bool *has_blocks)
{
    struct builder *b = lowering->b;
    if (node->tile) {
        *has_blocks |= node->tile->blocked != NULL;
        FOR_EACH (required, node->tile->required)
            require(b, binary(b, OP_GE, evaluate(b, *required), integer(b, 0)));
    }
    FOR_EACH (buffer, node->buffers)
        offset = binary(b, OP_ADD, offset, lay_out(b, &(struct placement){.buffer = *buffer}));
    value end = offset;
    FOR_EACH (child, node->children)
        end = binary(b, OP_MAX, end, prepare(lowering, *child, offset, has_blocks));
    return end;
}

static void lower_child(struct lowering *lowering, const struct node *node, value free_space)
{
    (lowering->team ? lower_share : lower_node)(lowering, node, free_space);
}

/* Moves the slices that the next strip still needs to the front. */
static void slide(struct lowering *lowering, const struct placement *placement,
                  const struct strip *strip)
{
    struct builder *b = lowering->b;
    const struct buffer *buffer = placement->buffer;
    const struct poly *slice = placement->stride[buffer->sliding];
    value to = evaluate(b, placement->base), distance = evaluate(b, poly_mul(slice, strip->height));
    value end = binary(b, OP_ADD, to, evaluate(b, poly_scale(slice, buffer->halo)));
    int bytes = scalar_bytes(buffer->tensor->type), wide = lowering->plan->target->vector_bytes;
    value at = copy_of(b, to);
    for (int lanes = wide / bytes; lanes; lanes = lanes > 1) {
        value step = integer(b, (int64_t)lanes * bytes);
        value here =
            begin_for(b, at, binary(b, OP_SUB, end, integer(b, (int64_t)lanes * bytes - 1)), step);
        store(b, here, 0,
              load(b, scalar_integer(bytes, true), lanes, binary(b, OP_ADD, here, distance), 0));
        assign(b, at, binary(b, OP_ADD, here, step));
        end_block(b);
    }
}

static void lower_strips(struct lowering *lowering, const struct node *node, value free_space)
{
    struct builder *b = lowering->b;
    const struct strip *strip = node->strip;
    bind_symbol(b, strip->first,
                begin_for(b, evaluate(b, strip->range.lower), evaluate(b, strip->range.upper),
                          evaluate(b, strip->height)));
    lower_child(lowering, node->children.at[0], free_space);
    for (int p = lowering->placements.count - node->buffers.count; p < lowering->placements.count;
         p++)
        slide(lowering, &lowering->placements.at[p], strip);
    end_block(b);
}

/* Returns the position of the first time step, which goes on until the last has left the range. */
static value begin_fronts(struct builder *b, const struct strip *strip, value steps)
{
    value lag =
        binary(b, OP_MUL, integer(b, strip->slope), binary(b, OP_SUB, steps, integer(b, 1)));
    return begin_for(b, evaluate(b, strip->range.lower),
                     binary(b, OP_ADD, evaluate(b, strip->range.upper), lag),
                     evaluate(b, strip->height));
}

static void follow_front(struct builder *b, const struct strip *strip, value front, value step)
{
    value first = binary(b, OP_SUB, front, binary(b, OP_MUL, integer(b, strip->slope), step));
    break_if(b, binary(b, OP_LE, binary(b, OP_ADD, first, evaluate(b, strip->height)),
                       evaluate(b, strip->range.lower)));
    bind_symbol(b, strip->first, first);
}

static void lower_waves(struct lowering *lowering, const struct node *node, value free_space)
{
    struct builder *b = lowering->b;
    const struct strip *strip = node->strip;
    int open = b->open.count;
    value most = evaluate(b, strip->steps), end_time = evaluate(b, strip->time.range.upper);
    value start = begin_for(b, evaluate(b, strip->time.range.lower), end_time, most);
    value steps = binary(b, OP_MIN, most, binary(b, OP_SUB, end_time, start));
    value side = strip->slab ? begin_fronts(b, strip->slab, steps) : NULL;
    value front = begin_fronts(b, strip, steps);
    value step = begin_for(b, integer(b, 0), steps, integer(b, 1));
    follow_front(b, strip, front, step);
    if (strip->slab)
        follow_front(b, strip->slab, side, step);
    bind_symbol(b, strip->time.counter, binary(b, OP_ADD, start, step));
    lower_child(lowering, node->children.at[0], free_space);
    end_blocks(b, open);
}

static void lower_choice(struct lowering *lowering, const struct node *node, value free_space)
{
    struct builder *b = lowering->b;
    value all = NULL;
    FOR_EACH (condition, node->conditions)
        all = both(b, all, binary(b, OP_GE, evaluate(b, *condition), integer(b, 0)));
    begin_if(b, all, 0);
    lower_child(lowering, node->children.at[0], free_space);
    begin_else(b);
    lower_child(lowering, node->children.at[1], free_space);
    end_block(b);
}

void lower_node(struct lowering *lowering, const struct node *node, value free_space)
{
    struct builder *b = lowering->b;
    FOR_EACH (buffer, node->buffers) {
        struct placement placement = {.buffer = *buffer, .base = poly_of(b, free_space, "buffer")};
        free_space = binary(b, OP_ADD, free_space, lay_out(b, &placement));
        PUSH(b->arena, lowering->placements, placement);
    }
    switch (node->kind) {
    case NODE_SEQUENCE:
        FOR_EACH (child, node->children)
            lower_child(lowering, *child, free_space);
        break;
    case NODE_LOOP:
        bind_symbol(b, node->loop.counter,
                    begin_for(b, evaluate(b, node->loop.range.lower),
                              evaluate(b, node->loop.range.upper), integer(b, 1)));
        lower_child(lowering, node->children.at[0], free_space);
        end_block(b);
        break;
    case NODE_STRIP:
        (node->strip->time.counter ? lower_waves : lower_strips)(lowering, node, free_space);
        break;
    case NODE_CHOICE: lower_choice(lowering, node, free_space); break;
    case NODE_TILE:
        begin_roots(lowering, node->tile);
        lower_tile(lowering, node->tile);
        end_roots(lowering);
        break;
    }
    lowering->placements.count -= node->buffers.count;
}

/* Opens two blocks, which run for each box that is not empty. */
static void begin_boxes(struct builder *b, const struct open_box *open)
{
    struct box_list boxes = open->boxes->list;
    value number = begin_for(b, integer(b, 0), integer(b, boxes.count), integer(b, 1)),
          has_rounds = NULL;
    for (int d = 0; d < open->boxes->counters.count; d++) {
        value first = integer(b, 0), count = first;
        for (int each = 0; each < boxes.count; each++) {
            value is_it = binary(b, OP_EQ, number, integer(b, each));
            first = ternary(b, OP_SELECT, is_it, evaluate(b, boxes.at[each].first[d]), first);
            count = ternary(b, OP_SELECT, is_it, evaluate(b, boxes.at[each].count[d]), count);
        }
        bind_symbol(b, open->first[d], first);
        bind_symbol(b, open->count[d], count);
        has_rounds = both(b, has_rounds, binary(b, OP_GT, count, integer(b, 0)));
    }
    begin_if(b, has_rounds, 0);
}

static void lower_root(struct lowering *lowering, value free_space)
{
    struct builder *b = lowering->b;
    int open = b->open.count;
    if (lowering->team)
        begin_if(b, unary(b, OP_NOT, team_has_failed(b, lowering->team)), 1);
    if (lowering->plan->box) {
        begin_boxes(b, lowering->plan->box);
        bind_heights(b, lowering->plan->root);
    }
    lower_child(lowering, lowering->plan->root, free_space);
    end_blocks(b, open);
}

void lower_plan(struct builder *b, const struct plan *plan, const struct team *team)
{
    struct lowering lowering = {.b = b, .plan = plan, .team = team};
    bool has_blocks = false;
    int open = b->open.count;
    if (plan->box)
        begin_boxes(b, plan->box);
    bind_heights(b, plan->root);
    value bytes = prepare(&lowering, plan->root, integer(b, 0), &has_blocks);
    require(b, binary(b, OP_LE, bytes, integer(b, BUFFER_BYTES)));
    end_blocks(b, open);
    if (!has_blocks && bytes->is_constant && bytes->constant.integer <= STACK_BUFFER_BYTES) {
        int size = (int)bytes->constant.integer;
        lowering.staging = stack_bytes(b, STAGING_BYTES);
        lower_root(&lowering, size ? stack_bytes(b, size) : bytes);
        return;
    }
    struct pool_claim claim = lower_pool_claim(b);
    /* Larger kernels need the stack for their spills. */
    lowering.staging =
        binary(b, OP_ADD, claim.block, integer(b, PANEL_BYTES + SLACK_BYTES - STAGING_BYTES));
    lowering.tile_scratch = claim.block;
    lower_root(&lowering, binary(b, OP_ADD, claim.block, integer(b, PANEL_BYTES + CARRY_BYTES)));
    lower_pool_release(b, claim);
}
