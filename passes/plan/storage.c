#include "passes/plan/storage.h"

#include "passes/plan/cost.h"
#include "passes/plan/search.h"

#include <math.h>

/* Whether every access has `scale` times this subscript at a small constant offset from its
   statement's position. */
static bool follows(const struct fragment *fragment, struct round round,
                    const struct tensor *tensor, int dimension, int64_t scale, int64_t *least,
                    int64_t *most)
{
    *least = INT64_MAX;
    *most = INT64_MIN;
    for (int m = 0; m < fragment->members.count; m++)
        FOR_EACH (access, fragment->members.at[m].accesses) {
            int64_t low, high;
            if ((*access)->tensor != tensor)
                continue;
            if (!constant_span(
                    fragment->members.at[m].statement,
                    poly_sub(poly_scale((*access)->subscript[dimension], scale), round.position[m]),
                    &low, &high) ||
                high - low > WIDEST_WINDOW)
                return false;
            *least = low < *least ? low : *least;
            *most = high > *most ? high : *most;
        }
    return *least <= *most;
}

/* Of the counter in the position of the statement that first touches the tensor. */
static int64_t scale_of(const struct fragment *fragment, struct round round,
                        const struct tensor *tensor)
{
    for (int m = 0; m < fragment->members.count; m++)
        FOR_EACH (term, *round.position[m])
            if (term->degree == 1 && term->factor[0]->kind == SYMBOL_COUNTER &&
                member_touches(&fragment->members.at[m], tensor))
                return term->coefficient;
    return 1;
}

void narrow_locals(const struct fragment *fragment, struct round round, struct buffers *inside,
                   struct buffers *sliding)
{
    enum { MOST_HALO = 256 };
    struct arena *arena = fragment->planner->arena;
    FOR_EACH (local, fragment->locals)
        for (int d = 0; d < (*local)->tensor->rank; d++) {
            int64_t least, most, scale = scale_of(fragment, round, (*local)->tensor);
            if (scale < 1 || !follows(fragment, round, (*local)->tensor, d, scale, &least, &most) ||
                most - least > (scale > 1 ? 0 : MOST_HALO))
                continue;
            struct buffer *narrowed = CLONE(arena, struct buffer, *local);
            narrowed->origin[d] =
                poly_quotient(poly_offset(round.first, least), poly_constant(arena, scale));
            narrowed->extent[d] = poly_offset(round.height, most - least + (scale > 1));
            narrowed->halo = (int)(most - least);
            narrowed->sliding = d;
            struct buffers *kind = narrowed->halo ? sliding : inside;
            PUSH(arena, *kind, narrowed);
            break;
        }
}

static struct bounds subscript_bounds(const struct fragment *fragment, const struct tensor *tensor,
                                      int dimension, bool by_loops_alone)
{
    struct bounds hull = {0};
    bool is_first = true;
    FOR_EACH (member, fragment->members)
        FOR_EACH (access, member->accesses) {
            if ((*access)->tensor != tensor)
                continue;
            struct statement statement = *member->statement;
            statement.conditions.count *= !by_loops_alone;
            struct bounds own = position_bounds(&statement, (*access)->subscript[dimension]);
            hull = is_first ? own : bounds_union(fragment->planner->arena, hull, own);
            is_first = false;
        }
    return hull;
}

static double buffer_bytes(const struct buffer *buffer)
{
    double bytes = scalar_bytes(buffer->tensor->type);
    for (int d = 0; d < buffer->tensor->rank; d++)
        bytes *= fmax(poly_estimate(buffer->extent[d]), 1);
    return ceil(bytes / CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
}

const struct buffer *complete_buffer(const struct fragment *fragment, const struct buffer *local)
{
    struct buffer *buffer = CLONE(fragment->planner->arena, struct buffer, local);
    int open_ended = 0;
    bool is_fixed = true;
    for (int d = 0; d < local->tensor->rank; d++) {
        if (!buffer->origin[d]) {
            /* The conditions of many pieces can be too tangled to give a bound. */
            for (int attempt = 0; attempt < 2 && !buffer->extent[d]; attempt++) {
                struct bounds bounds = subscript_bounds(fragment, local->tensor, d, attempt);
                buffer->origin[d] = bounds_range(bounds).lower;
                buffer->extent[d] = invariant_extent(bounds, fragment->context);
            }
            if (!buffer->extent[d])
                return NULL;
            open_ended += !poly_is_constant(buffer->extent[d], NULL);
        }
        is_fixed &= poly_is_constant(buffer->extent[d], NULL);
    }
    /* A row fits at nearly any size that the run may bring; a whole matrix does not. */
    bool fits = fragment->planner->target->has_pool ? open_ended <= 1 : is_fixed;
    return fits && buffer_bytes(buffer) <= fragment->planner->room ? buffer : NULL;
}

/* The program's own array holds one round of the loops that it was expanded over. */
static bool own_memory_serves(const struct buffer *local)
{
    for (int d = 0; d < local->tensor->scope_rank; d++)
        if (!local->extent[d] || !poly_is(local->extent[d], 1))
            return false;
    return local->tensor->storage == STORAGE_TEMPORARY;
}

static bool has_shrunk(const struct buffer *local)
{
    for (int d = local->tensor->scope_rank; d < local->tensor->rank; d++)
        if (local->extent[d])
            return true;
    return false;
}

/* Null where it stays in the program's own memory, or has no home at all. */
static const struct buffer *whole_buffer(const struct fragment *fragment,
                                         const struct buffer *local)
{
    return own_memory_serves(local) && !has_shrunk(local) ? NULL : complete_buffer(fragment, local);
}

double whole_bytes(const struct fragment *fragment, const struct buffer *local)
{
    const struct buffer *buffer = whole_buffer(fragment, local);
    return buffer ? buffer_bytes(buffer) : own_memory_serves(local) ? 0 : INFINITY;
}

void add_buffer(struct arena *arena, struct node *node, const struct buffer *buffer)
{
    PUSH(arena, node->buffers, buffer);
    PUSH(arena, node->housed, buffer->tensor);
    node->scratch_bytes += buffer_bytes(buffer);
}

const struct node *house_locals(const struct fragment *fragment, const struct node *plan)
{
    struct arena *arena = fragment->planner->arena;
    struct node *owner = node_around(arena, NODE_SEQUENCE, plan);
    FOR_EACH (local, fragment->locals) {
        if (tensors_hold(plan->housed, (*local)->tensor))
            continue;
        const struct buffer *buffer = whole_buffer(fragment, *local);
        if (buffer)
            add_buffer(arena, owner, buffer);
        else if ((*local)->tensor->scope_rank) {
            owner->borrows_memory = true;
            PUSH(arena, owner->housed, (*local)->tensor);
        }
    }
    price_sequence(fragment, owner);
    return owner->housed.count > plan->housed.count ? owner : plan;
}
