/* How much data statements touch, and how much of it misses each cache. */
#include "passes/plan/cost.h"
#include "passes/plan/records.h"
#include "passes/plan/tile.h"

#include "archdb/cpu.h"

#include <math.h>

static const struct tensors NO_TENSORS;

int cache_bytes(const struct cpu *cpu, int level)
{
    /* The last level is shared with other cores, and with whatever the program does between runs.
     */
    int bytes[CACHE_LEVELS] = {cpu->l1d_kib << 10, cpu->l2_kib << 10, cpu->l3_mib << 19};
    static const int typical[CACHE_LEVELS] = {32 << 10, 512 << 10, 8 << 20};
    return bytes[level] > 0 ? bytes[level] : typical[level];
}

/* Over the loops from `first` inwards.  Loops with one stride, as in x[i + k], overlap.  What lies
   between the elements comes too, unless an outer loop uses it and `by_lines` is false. */
static double access_footprint(struct arena *arena, const struct access *access,
                               const struct measure *m, int first, bool by_lines)
{
    double stride[MAX_DEPTH], trips[MAX_DEPTH], elements = 1, finest = CACHE_LINE_BYTES;
    int count = 0, bytes = scalar_bytes(access->tensor->type);
    for (int d = by_lines ? first : 0; d < m->depth; d++) {
        if (!access_uses(access, m->counter[d]))
            continue;
        const struct poly *step = access_stride(arena, access, m->counter[d]);
        stride[count] = step ? fabs(poly_estimate(step)) : 1e9 + d;
        if (d < first) {
            finest = fmin(finest, stride[count]);
            continue;
        }
        /* Arrays that trade places at each step. */
        if (!step && access->address && poly_period(access->address, m->counter[d])) {
            elements *= poly_period(access->address, m->counter[d]);
            continue;
        }
        finest = fmin(finest, stride[count]);
        int same = 0;
        while (same < count && stride[same] != stride[count])
            same++;
        trips[same] = same == count ? m->trips[d] : trips[same] + m->trips[d] - 1;
        count += same == count;
    }
    for (int d = 0; d < count; d++)
        elements *= trips[d];
    return elements *
           (count && (by_lines || finest <= MOST_FIELDS * bytes) ? fmax(finest, bytes) : bytes);
}

static void use(struct arena *arena, struct usages *usages, const struct tensor *tensor,
                double bytes, bool written)
{
    FOR_EACH (usage, *usages)
        if (usage->tensor == tensor) {
            *usage = (struct usage){tensor, fmax(usage->bytes, bytes), usage->written || written};
            return;
        }
    PUSH(arena, *usages, ((struct usage){tensor, bytes, written}));
}

/* What is written crosses the cache's edge twice. */
static double total(struct usages usages, bool both_ways, struct tensors but)
{
    double bytes = 0;
    FOR_EACH (usage, usages)
        if (!tensors_hold(but, usage->tensor))
            bytes += usage->bytes * (both_ways && usage->written ? 2 : 1);
    return bytes;
}

struct usages usages_of(struct arena *arena, struct statements statements)
{
    struct usages usages = {0};
    FOR_EACH (statement, statements) {
        struct measure m = measure(arena, (struct axes){0}, *statement);
        struct accesses accesses = statement_accesses(arena, *statement);
        FOR_EACH (access, accesses)
            if ((*access)->address || (*access)->tensor->rank > (*access)->tensor->scope_rank)
                use(arena, &usages, access_array(*access),
                    access_footprint(arena, *access, &m, 0, false), access == accesses.at);
    }
    return usages;
}

void add_usages(struct arena *arena, struct usages *usages, struct usages more)
{
    FOR_EACH (usage, more)
        use(arena, usages, usage->tensor, usage->bytes, usage->written);
}

double streamed_bytes(struct usages usages, struct tensors but)
{
    return total(usages, true, but);
}

double footprint(struct arena *arena, struct statements statements, struct tensors but)
{
    return total(usages_of(arena, statements), false, but);
}

double stream_cycles(const struct fragment *fragment, double bytes, enum resource nearest)
{
    struct cost cost = {0};
    for (int r = nearest; r < RESOURCE_COUNT && !fragment->fits[r - RESOURCE_L2_BYTES]; r++)
        cost.spent[r] = bytes;
    return cost_cycles(&cost, fragment->planner->target->cpu);
}

double cycles_in_cache(const struct planner *planner, const struct node *node,
                       enum resource first_free)
{
    struct cost cost = node->in_cache ? *node->in_cache : node->cost;
    for (int r = first_free; r < RESOURCE_COUNT; r++)
        cost.spent[r] = 0;
    return cost_cycles(&cost, planner->target->cpu);
}

bool moves_through_memory(struct arena *arena, const struct statement *statement,
                          const struct symbol *counter)
{
    struct accesses accesses = statement_accesses(arena, statement);
    FOR_EACH (access, accesses)
        if ((*access)->address && poly_uses((*access)->address, counter) &&
            poly_coefficient((*access)->address, counter))
            return true;
    return false;
}

bool sizes_are_guessed(const struct region *region)
{
    FOR_EACH (parameter, region->parameters)
        if ((*parameter)->size_origin == SIZE_ASSUMED && !(*parameter)->is_address)
            return true;
    return false;
}

/* Real arrays are often far larger than assumed ones, so a plan made on a guess does not count on
   the last level to hold them. */
void size_caches(struct planner *planner, struct statements statements)
{
    enum { GUESSED_LIMIT = 3 << 20 };

    double *usable = planner->usable_cache;
    for (int level = 0; level < CACHE_LEVELS; level++)
        usable[level] = cache_bytes(planner->target->cpu, level);
    if (sizes_are_guessed(planner->region)) {
        double bytes = footprint(planner->arena, statements, NO_TENSORS);
        usable[2] = fmin(usable[2], fmin(GUESSED_LIMIT, fmax(usable[1], bytes / 2)));
    }
}

void settle_in_caches(struct fragment *body)
{
    const struct planner *planner = body->planner;
    double bytes = footprint(planner->arena, fragment_statements(body), NO_TENSORS);
    for (int level = 0; level < CACHE_LEVELS; level++)
        body->fits[level] |= bytes <= planner->usable_cache[level];
}

/* The outermost loop whose body fits the cache is the last that gets any reuse from it. */
static int reuse_depth(struct arena *arena, struct accesses accesses, const struct measure *m,
                       double capacity, bool by_lines)
{
    for (int first = 1; first < m->depth; first++) {
        struct usages usages = {0};
        FOR_EACH (access, accesses)
            use(arena, &usages, access_array(*access),
                access_footprint(arena, *access, m, first, by_lines), false);
        if (total(usages, false, NO_TENSORS) <= capacity)
            return first - 1;
    }
    return m->depth ? m->depth - 1 : 0;
}

static struct accesses memory_accesses(struct arena *arena, const struct tile *tile,
                                       const struct statement *statement)
{
    struct accesses all = statement_accesses(arena, statement), in_memory = {0};
    FOR_EACH (access, all)
        if (!is_panel(*access) && !tensors_hold(tile->registers, (*access)->tensor))
            PUSH(arena, in_memory, *access);
    return in_memory;
}

/* A frame then takes a short piece of each row, which shares a line with the next frame's. */
static bool stores_down_columns(struct arena *arena, const struct tile *tile,
                                const struct statement *statement)
{
    return statement->depth && !tile->row.counter && statement->write->address &&
           is_contiguous(arena, statement->write, tile->lane.counter) &&
           is_far(arena, statement->write, statement->loop[statement->depth - 1]->counter);
}

static double misses(struct arena *arena, const struct tile *tile, struct statements statements,
                     double capacity)
{
    struct axes axes = tile_axes(arena, tile);
    bool as_written = tile->is_source;
    struct usages usages = {0};
    double bytes = 0;
    for (int s = 0, loops = 0; s < statements.count; s++) {
        const struct statement *statement = statements.at[s];
        struct measure m = measure(arena, axes, statement);
        struct accesses accesses = memory_accesses(arena, tile, statement);
        int first =
            tile->lane_panels.count ? 0 : reuse_depth(arena, accesses, &m, capacity, as_written);
        int shared = s ? statements_common_depth(statements.at[s - 1], statement) : 0;
        /* Cache blocks keep the data of one loop only. */
        bool starts_anew =
            tile->lane_panels.count
                ? statement->depth && !shared && s < tile->statements.count && loops++
                : (as_written || statement->depth) && axes.count + shared <= first;
        if (starts_anew) {
            bytes += total(usages, true, NO_TENSORS);
            usages = (struct usages){0};
        }
        double repeats = 1;
        for (int d = 0; d < first; d++)
            repeats *= m.trips[d];
        if (walks_down_columns(arena, tile, statement) && statement->loop[0] != tile->blocked &&
            m.trips[m.depth - 1] > 16 && !tile->lane_panels.count)
            repeats *= COLUMN_WALK_PENALTY;
        else if (stores_down_columns(arena, tile, statement))
            repeats *=
                1 + (double)CACHE_LINE_BYTES / (tile->lanes * tile->vectors * tile->lane_bytes);
        FOR_EACH (access, accesses)
            use(arena, &usages, access_array(*access),
                repeats * access_footprint(arena, *access, &m, first, as_written),
                *access == statement->write);
    }
    return bytes + total(usages, true, NO_TENSORS);
}

void charge_traffic(const struct fragment *fragment, const struct tile *tile, struct cost *cost)
{
    struct arena *arena = fragment->planner->arena;
    struct statements statements = tile->statements;
    statements.capacity = statements.count;
    FOR_EACH (panel, tile->lane_panels)
        PUSH(arena, statements, panel->fill);
    FOR_EACH (panel, tile->row_panels)
        PUSH(arena, statements, panel->fill);
    for (int level = 0; level < CACHE_LEVELS && !fragment->fits[level]; level++)
        cost->spent[RESOURCE_L2_BYTES + level] +=
            misses(arena, tile, statements, fragment->planner->usable_cache[level]);
}

static double work_of(const struct fragment *fragment)
{
    double work = 0;
    FOR_EACH (member, fragment->members)
        work += measure(fragment->planner->arena, (struct axes){0}, member->statement).points;
    return work;
}

/* The body is priced at one typical round, and repeated until it has done all the work. */
void price_repetition(const struct fragment *fragment, const struct fragment *body,
                      struct node *node)
{
    const struct planner *planner = fragment->planner;
    const struct node *child = node->children.at[0];
    double one_round = work_of(body), trips = fmax(work_of(fragment) / one_round, 1);
    for (int r = 0; r < RESOURCE_COUNT; r++)
        node->cost.spent[r] = trips * child->cost.spent[r];
    node->l1_bytes = trips * child->l1_bytes;
    node->flops = trips * child->flops;
    double streamed =
        streamed_bytes(usages_of(planner->arena, fragment_statements(fragment)), node->housed);
    for (int level = 0; level < CACHE_LEVELS; level++)
        if (body->fits[level] && !fragment->fits[level])
            node->cost.spent[RESOURCE_L2_BYTES + level] = streamed;
    node->cycles = cost_cycles(&node->cost, planner->target->cpu);
}
