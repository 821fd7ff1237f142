/* Plans that repeat a body: as a loop, or over strips.

       for (y) a[y] = f(x[y]);                for (first = ...; first < ...; first += height) {
       for (y) b[y] = a[y - 1] + a[y + 1];        for (y in strip)     a[y] = f(x[y]);
                                                  for (y + 1 in strip) b[y] = a[y - 1] + a[y + 1];
                                              }

   Without the shift of one, b[y] would read an a[y + 1] that the next strip has yet to write. */
#include "passes/plan/strip.h"

#include "passes/plan/cost.h"
#include "passes/plan/search.h"
#include "passes/plan/storage.h"
#include "passes/plan/tile.h"

#include <math.h>

enum { TILE_HEIGHT = 16 };

static const double LOST_OVERLAP = 0.1, LOST_PREFETCH = 0.02;

static bool rounds_are_independent(const struct fragment *fragment,
                                   const struct poly *const *position)
{
    FOR_EACH (link, fragment->links) {
        struct distance distance = dependence_glance(fragment->dependences, link->dependence,
                                                     position[link->from], position[link->to]);
        if (distance.least != 0 || distance.most != 0)
            return false;
    }
    return true;
}

static bool has_own_scratch(const struct fragment *fragment, const struct node *node)
{
    FOR_EACH (local, fragment->locals)
        if (!tensors_hold(node->housed, (*local)->tensor) &&
            ((*local)->tensor->scope_rank || (*local)->tensor->storage == STORAGE_PRIVATE))
            return false;
    return !node->borrows_memory;
}

const struct node *plan_loop(const struct fragment *fragment)
{
    struct arena *arena = fragment->planner->arena;
    const struct loop *loop = fragment_outer_loop(fragment);
    const struct poly *counter = poly_symbol(arena, loop->counter);
    const struct poly **position = NEW_ARRAY(arena, const struct poly *, fragment->members.count);
    struct bounds bounds = {0};
    for (int m = 0; m < fragment->members.count; m++) {
        position[m] = counter;
        struct statement outermost = *fragment->members.at[m].statement;
        struct symbols inner = statement_counters(arena, &outermost);
        struct polys limits = {0};
        outermost.depth = 1;
        struct polys domain = statement_domain(arena, &outermost);
        FOR_EACH (limit, domain)
            if (!poly_uses_any(*limit, (struct symbols){inner.at + 1, inner.count - 1, 0}))
                PUSH(arena, limits, *limit);
        struct bounds own = bounds_on(arena, limits, loop->counter);
        bounds = m ? bounds_union(arena, bounds, own) : own;
    }
    struct axis axis = {loop->counter, bounds_range(bounds)};
    measure_axis(axis);

    struct fragment around = *fragment;
    struct buffers sliding = {0};
    around.context = polys_join(arena, fragment->context, bounds_constraints(bounds, counter));
    around.locals = (struct buffers){0};
    around.in_strip = false;
    narrow_locals(fragment, (struct round){position, counter, poly_constant(arena, 1)},
                  &around.locals, &sliding);
    struct fragment body = fragment_of(&around, fragment_loop_body(fragment));
    settle_in_caches(&body);
    struct node *node = plan_repeated(fragment, &body, NULL);
    if (!node)
        return NULL;
    node->loop = axis;
    node->is_parallel =
        rounds_are_independent(fragment, position) && has_own_scratch(fragment, node);
    return node;
}

struct strip *strip_along(const struct fragment *fragment, const struct alignment *alignment)
{
    struct arena *arena = fragment->planner->arena;
    struct bounds hull = {0};
    for (int m = 0; m < fragment->members.count; m++) {
        struct bounds own =
            position_bounds(fragment->members.at[m].statement, alignment->position[m]);
        hull = m ? bounds_union(arena, hull, own) : own;
    }
    struct strip strip = {.first = symbol_new(arena, SYMBOL_COUNTER, "strip"),
                          .range = bounds_range(hull),
                          .slope = alignment->slope};
    return strip.range.lower && strip.range.upper ? CLONE(arena, struct strip, &strip) : NULL;
}

void centre_strip(const struct strip *strip)
{
    double height = poly_estimate(strip->height);
    double length = measure_axis((struct axis){strip->first, strip->range});
    strip->first->size -= (int64_t)(fmin(height, length) / 2);
}

/* Solved for the counter, so that they become the bounds of its loop. */
static struct polys positions_within(struct range window, const struct poly *position)
{
    struct arena *arena = position->arena;
    FOR_EACH (term, *position)
        if (term->degree == 1 && term->factor[0]->kind == SYMBOL_COUNTER && term->coefficient > 1) {
            const struct poly *scale = poly_constant(arena, term->coefficient);
            const struct poly *rounding =
                poly_offset(poly_sub(poly_term(arena, term), position), term->coefficient - 1);
            window = (struct range){poly_quotient(poly_add(window.lower, rounding), scale),
                                    poly_quotient(poly_add(window.upper, rounding), scale)};
            return range_constraints(window, poly_symbol(arena, term->factor[0]));
        }
    return range_constraints(window, position);
}

struct fragment strip_body(const struct fragment *fragment, const struct alignment *alignment,
                           const struct strip *strip, struct buffers *sliding)
{
    struct arena *arena = fragment->planner->arena;
    const struct poly *first = poly_symbol(arena, strip->first);
    struct range window = {first, poly_add(first, strip->height)};
    struct fragment body = *fragment;
    body.members = (struct members){0};
    for (int m = 0; m < fragment->members.count; m++) {
        struct member member = fragment->members.at[m];
        member.statement = statement_restrict(arena, member.statement,
                                              positions_within(window, alignment->position[m]));
        PUSH(arena, body.members, member);
    }
    body.context =
        polys_join(arena, body.context,
                   (struct polys){(const struct poly *[]){poly_offset(strip->height, -1)}, 1, 1});

    body.in_strip = true;
    body.locals = (struct buffers){0};
    if (strip->time.counter)
        return body;
    body.context = polys_join(arena, body.context, range_constraints(strip->range, first));
    narrow_locals(fragment, (struct round){alignment->position, first, strip->height}, &body.locals,
                  sliding);
    return body;
}

/* The bytes of one access at one position: the product of its other loops' extents. */
static const struct poly *slice_bytes(const struct fragment *fragment,
                                      const struct statement *statement,
                                      const struct access *access, const struct poly *position,
                                      int first_loop)
{
    const struct poly *bytes = poly_constant(position->arena, scalar_bytes(access->tensor->type));
    bool moves = false;
    for (int d = first_loop; d < statement->depth; d++) {
        struct symbol *counter = statement->loop[d]->counter;
        if (!access_uses(access, counter))
            continue;
        moves |= poly_uses(position, counter);
        const struct poly *extent = invariant_extent(
            position_bounds(statement, poly_symbol(position->arena, counter)), fragment->context);
        if (extent && !poly_uses(position, counter))
            bytes = poly_mul(bytes, extent);
    }
    return moves ? bytes : NULL;
}

const struct poly *position_bytes(const struct fragment *fragment,
                                  const struct alignment *alignment, int first_loop)
{
    struct arena *arena = fragment->planner->arena;
    struct arrays LIST(const struct tensor *) seen = {0};
    struct polys largest = {0};
    for (int m = 0; m < fragment->members.count; m++)
        FOR_EACH (access, fragment->members.at[m].accesses) {
            const struct poly *bytes = slice_bytes(fragment, fragment->members.at[m].statement,
                                                   *access, alignment->position[m], first_loop);
            int t = 0;
            while (t < seen.count && seen.at[t] != access_array(*access))
                t++;
            if (bytes && t == seen.count) {
                PUSH(arena, seen, access_array(*access));
                PUSH(arena, largest, bytes);
            } else if (bytes && poly_estimate(bytes) > poly_estimate(largest.at[t]))
                largest.at[t] = bytes;
        }
    const struct poly *sum = poly_constant(arena, 0);
    FOR_EACH (bytes, largest)
        sum = poly_add(sum, *bytes);
    return poly_max(sum, poly_constant(arena, 1));
}

const struct poly *positions_in(int budget, const struct poly *bytes)
{
    return poly_quotient(poly_constant(bytes->arena, budget), bytes);
}

void set_height(struct strip *strip, const struct poly *height)
{
    struct arena *arena = height->arena;
    strip->height_value = poly_max(height, poly_constant(arena, 1));
    struct symbol *symbol = symbol_new(arena, SYMBOL_LOCAL, "height");
    symbol->size = (int64_t)poly_estimate(strip->height_value);
    strip->height = poly_symbol(arena, symbol);
}

static bool runs_along(const struct strip *strip, struct axis axis)
{
    return axis.counter && poly_uses(axis.range.upper, strip->first);
}

/* Strips hold whole tiles, as far as their buffers have room. */
static void round_to_tiles(struct strip *strip, const struct node *body, const struct poly *bytes)
{
    struct arena *arena = bytes->arena;
    struct tiles tiles = {0};
    collect_tiles(arena, body, &tiles);
    int64_t granule = 1;
    FOR_EACH (tile, tiles) {
        int64_t own = runs_along(strip, (*tile)->lane)  ? (*tile)->lanes * (*tile)->vectors
                      : runs_along(strip, (*tile)->row) ? (*tile)->rows
                                                        : 1;
        for (int64_t step = granule; granule % own;)
            granule += step;
    }
    if (granule == 1)
        return;
    const struct poly *size = poly_constant(arena, granule);
    const struct poly *whole = poly_scale(poly_quotient(strip->height_value, size), granule);
    const struct poly *room = poly_max(positions_in(BUFFER_BYTES, bytes), poly_constant(arena, 1));
    strip->height_value = poly_min(poly_max(whole, size), room);
}

/* Whether a strip takes a short piece of each of many rows, which memory delivers slowly. */
static bool cuts_rows(const struct fragment *fragment, const struct alignment *alignment)
{
    struct arena *arena = fragment->planner->arena;
    for (int m = 0; m < fragment->members.count; m++) {
        const struct statement *statement = fragment->members.at[m].statement;
        FOR_EACH (access, fragment->members.at[m].accesses) {
            bool is_along = false, has_rows = false;
            for (int d = 0; d < statement->depth && (*access)->address; d++) {
                const struct symbol *counter = statement->loop[d]->counter;
                is_along |= poly_uses(alignment->position[m], counter) &&
                            is_contiguous(arena, *access, counter);
                has_rows |= is_far(arena, *access, counter);
            }
            if (is_along && has_rows)
                return true;
        }
    }
    return false;
}

static const struct node *strips_of(const struct fragment *fragment,
                                    const struct alignment *alignment, const struct poly *bytes,
                                    int budget)
{
    struct arena *arena = fragment->planner->arena;
    struct strip *strip = strip_along(fragment, alignment);
    if (!strip)
        return NULL;
    strip->budget_bytes = budget;
    set_height(strip, positions_in(budget, bytes));
    /* It is priced with room for a tile, to which it will be rounded up. */
    int64_t *height = &poly_as_symbol(strip->height)->size;
    *height = (int64_t)fmax((double)*height,
                            fmin(TILE_HEIGHT, BUFFER_BYTES / 2.0 / poly_estimate(bytes)));
    centre_strip(strip);
    struct buffers sliding = {0};
    struct fragment body = strip_body(fragment, alignment, strip, &sliding);
    settle_in_caches(&body);
    struct node *node = plan_repeated(fragment, &body, strip);
    if (!node)
        return NULL;
    round_to_tiles(strip, node, bytes);
    node->is_parallel = !sliding.count && rounds_are_independent(fragment, alignment->position) &&
                        has_own_scratch(fragment, node);
    FOR_EACH (local, sliding) {
        const struct buffer *buffer = complete_buffer(fragment, *local);
        if (buffer)
            add_buffer(arena, node, buffer);
    }
    if (node->buffers.count)
        price_repetition(fragment, &body, node);
    struct cost *cost = &node->cost;
    for (int r = RESOURCE_L3_BYTES; r <= RESOURCE_DRAM_BYTES && cuts_rows(fragment, alignment); r++)
        cost->spent[r] *= COLUMN_WALK_PENALTY;
    /* Memory lies idle while the tiles that find their data in cache run, and each stream starts
     * anew. */
    double streaming = stream_cycles(fragment, cost->spent[RESOURCE_L3_BYTES], RESOURCE_L3_BYTES);
    cost->spent[RESOURCE_ISSUE] +=
        LOST_OVERLAP * fmin(cost->spent[RESOURCE_ISSUE], streaming) + LOST_PREFETCH * streaming;
    node->cycles = cost_cycles(cost, fragment->planner->target->cpu);
    return node;
}

static bool has_panels(struct arena *arena, const struct node *node)
{
    struct tiles tiles = {0};
    collect_tiles(arena, node, &tiles);
    FOR_EACH (tile, tiles)
        if ((*tile)->lane_panels.count)
            return true;
    return false;
}

/* A strip is priced in the middle of its range, which must be typical of all that matters. */
static bool spans_alike(const struct fragment *fragment, const struct alignment *alignment)
{
    struct arena *arena = fragment->planner->arena;
    double longest = 0, most_work = 0, *length = NEW_ARRAY(arena, double, fragment->members.count);
    double *work = NEW_ARRAY(arena, double, fragment->members.count);
    for (int m = 0; m < fragment->members.count; m++) {
        struct measure own = measure(arena, (struct axes){0}, fragment->members.at[m].statement);
        for (int d = 0; d < own.depth; d++)
            length[m] =
                poly_uses(alignment->position[m], own.counter[d]) ? own.trips[d] : length[m];
        longest = fmax(longest, length[m]);
        most_work = fmax(most_work, work[m] = own.points);
    }
    for (int m = 0; m < fragment->members.count; m++)
        if (length[m] < longest / 5 && work[m] > most_work / 50)
            return false;
    return true;
}

/* Panels are packed anew for each strip, so there a strip larger than the cache may pay. */
static const struct node *best_strips(const struct fragment *fragment,
                                      const struct alignment *alignment)
{
    const struct planner *planner = fragment->planner;
    if (!spans_alike(fragment, alignment))
        return NULL;
    const struct poly *bytes = position_bytes(fragment, alignment, 0);
    int usual = cache_bytes(planner->target->cpu, 1) / 2048;
    int budget = 1024 * knob(planner, KNOB_STRIP_KIB, usual, 1, BUFFER_BYTES / 1024);
    const struct node *best = strips_of(fragment, alignment, bytes, budget);
    if (best && has_panels(planner->arena, best) && !planner->request->knobs.value[KNOB_STRIP_KIB])
        best = cheaper(fragment, best, strips_of(fragment, alignment, bytes, BUFFER_BYTES));
    return best;
}

enum turn { BEFORE, WITHIN, AFTER };

/* Members without a position run before the strips unless they need what those make. */
static bool take_turns(const struct fragment *fragment, const struct alignment *alignment,
                       enum turn *turn)
{
    for (int m = 0; m < fragment->members.count; m++)
        turn[m] = alignment->position[m] ? WITHIN : BEFORE;
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH (link, fragment->links)
            if (turn[link->from] > turn[link->to]) {
                if (turn[link->to] == WITHIN)
                    return false;
                turn[link->to] = AFTER;
                changed = true;
            }
    }
    return true;
}

const struct node *plan_in_turns(const struct fragment *fragment, const struct alignment *alignment,
                                 aligned_planner *plan_aligned)
{
    struct arena *arena = fragment->planner->arena;
    enum turn *turn = NEW_ARRAY(arena, enum turn, fragment->members.count);
    if (!take_turns(fragment, alignment, turn))
        return NULL;
    struct members members[AFTER + 1] = {0};
    struct polys positions = {0};
    for (int m = 0; m < fragment->members.count; m++) {
        PUSH(arena, members[turn[m]], fragment->members.at[m]);
        if (turn[m] == WITHIN)
            PUSH(arena, positions, alignment->position[m]);
    }
    /* A shorter run would do the same. */
    if (members[WITHIN].count < 2 || turn[0] != WITHIN ||
        turn[fragment->members.count - 1] != WITHIN)
        return NULL;
    const struct node *plan = NULL;
    for (enum turn t = BEFORE; t <= AFTER; t++) {
        if (!members[t].count)
            continue;
        struct fragment part = fragment_part(fragment, members[t]);
        part.in_strip = true;
        const struct node *next = t == WITHIN
                                      ? plan_aligned(&part, &(struct alignment){positions.at, 0})
                                      : plan_fragment(&part);
        if (!next)
            return NULL;
        plan = followed_by(fragment, plan, next);
    }
    return plan;
}

const struct node *plan_strips(const struct fragment *fragment)
{
    struct alignments alignments = find_alignments(fragment, ALIGN_STRIPS);
    const struct node *best = NULL;
    FOR_EACH (alignment, alignments)
        best = cheaper(fragment, best, plan_in_turns(fragment, alignment, best_strips));
    return best;
}
