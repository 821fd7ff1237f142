/* Puts statements on common axes.

       for (i) { for (j) c[i][j] *= beta;  for (p) for (j2) c[i][j2] += a[i][p] * b[p][j2]; }

   becomes, at each point of the axes i and j,

       c[i][j] *= beta;  for (p) c[i][j] += a[i][p] * b[p][j];

   No dependence crosses an axis, and the other loops keep their order, so this is legal. */
#include "passes/plan/align.h"
#include "passes/plan/tile.h"

#include <math.h>

struct renaming {
    struct symbol *from;
    const struct poly *to;
};

struct renamings LIST(struct renaming);

struct gathering {
    struct arena *arena;
    struct tile tile;
    struct renamings *renamings; /* what has been done to each member, in order */
};

/* The bounds of the loops that become axes turn into conditions. */
static struct statement *without_axes(struct arena *arena, const struct statement *statement,
                                      struct symbols axes)
{
    struct statement *inner = CLONE(arena, struct statement, statement), outer = {0};
    inner->depth = 0;
    for (int d = 0; d < statement->depth; d++) {
        struct statement *owner = symbols_hold(axes, statement->loop[d]->counter) ? &outer : inner;
        owner->loop[owner->depth++] = statement->loop[d];
    }
    inner->conditions = polys_join(arena, statement_domain(arena, &outer), statement->conditions);
    return inner;
}

static void rename_in(struct gathering *g, int first, int end, struct symbol *from,
                      const struct poly *to)
{
    struct statements all = g->tile.statements;
    struct statements changed =
        statements_substitute((struct statements){all.at + first, end - first, 0}, from, to);
    for (int s = first; s < end; s++) {
        all.at[s] = changed.at[s - first];
        PUSH(g->arena, g->renamings[s], ((struct renaming){from, to}));
    }
}

/* Statements that share a loop are renamed together, so that they go on sharing it. */
static void unify_axis(struct gathering *g, const struct alignment *alignment)
{
    struct statements all = g->tile.statements;
    const struct poly *axis = alignment->position[0];
    for (int first = 0, end; first < all.count; first = end) {
        end = loop_end(all, first, 0);
        struct symbols done = {0};
        for (int s = first; s < end; s++) {
            struct symbol *own = poly_as_symbol(alignment->position[s]);
            if (own != poly_as_symbol(axis) && !symbols_hold(done, own))
                rename_in(g, first, end, own, axis);
            PUSH(g->arena, done, own);
        }
    }
}

/* A lower bound that moves with the axes while the number of steps stays the same; null if there is
   none, or if fixed bounds leave far fewer steps, as those of a padded filter's taps do. */
static const struct poly *moving_start(struct bounds bounds, struct symbols axes,
                                       struct symbols serial)
{
    enum { FAR_FEWER = 4 };
    const struct poly *start = NULL;
    double fewest = INFINITY;
    FOR_EACH (lower, bounds.lower)
        FOR_EACH (upper, bounds.upper) {
            const struct poly *steps = poly_sub(*upper, *lower);
            if (poly_uses_any(*lower, serial) || poly_varies(steps))
                continue;
            bool moves = poly_uses_any(*lower, axes);
            double weight = poly_estimate(steps) * (moves ? 1 : FAR_FEWER);
            start = weight >= fewest ? start : moves ? *lower : NULL;
            fewest = fmin(fewest, weight);
        }
    return start;
}

/* for (k = i; k < i + taps; k++) is counted from 0, so that all lanes step together. */
static void straighten_loops(struct gathering *g, struct symbols axes)
{
    struct statements all = g->tile.statements;
    for (int s = 0; s < all.count; s++)
        for (int d = s ? statements_common_depth(all.at[s - 1], all.at[s]) : 0;
             d < all.at[s]->depth; d++) {
            const struct loop *loop = all.at[s]->loop[d];
            const struct poly *start =
                moving_start(bounds_on(g->arena,
                                       polys_join(g->arena, loop_constraints(g->arena, loop),
                                                  all.at[s]->conditions),
                                       loop->counter),
                             axes, statement_counters(g->arena, all.at[s]));
            if (start)
                rename_in(g, loop_start(all, s, 0), loop_end(all, s, 0), loop->counter,
                          poly_add(poly_symbol(g->arena, loop->counter), start));
        }
}

/* So is an axis such as for (o = g * size; o < (g + 1) * size; o++), which makes a box of them. */
static void straighten_axes(struct gathering *g, struct symbols axes)
{
    struct statements all = g->tile.statements;
    for (int a = 1; a < axes.count; a++) {
        const struct poly *start =
            moving_start(bounds_on(g->arena, all.at[0]->conditions, axes.at[a]),
                         (struct symbols){axes.at, a, 0}, statement_counters(g->arena, all.at[0]));
        const struct poly *counter = poly_symbol(g->arena, axes.at[a]);
        FOR_EACH (statement, all)
            if (start && !polys_hold((*statement)->conditions, poly_sub(counter, start)))
                start = NULL;
        if (start)
            rename_in(g, 0, all.count, axes.at[a], poly_add(counter, start));
    }
}

static struct range axis_range(const struct fragment *fragment, struct statements statements,
                               struct symbols axes, struct symbol *axis)
{
    struct arena *arena = fragment->planner->arena;
    struct bounds hull = {0};
    for (int s = 0; s < statements.count; s++) {
        struct symbols counters = axes;
        counters.capacity = counters.count;
        for (int d = 0; d < statements.at[s]->depth; d++)
            PUSH(arena, counters, statements.at[s]->loop[d]->counter);
        const struct poly *counter = poly_symbol(arena, axis);
        struct bounds bounds =
            bounds_of(statement_domain(arena, statements.at[s]), counter, counters);
        bounds = bounds_on(
            arena, without_implied(arena, bounds_constraints(bounds, counter), fragment->context),
            axis);
        hull = s ? bounds_union(arena, hull, bounds) : bounds;
    }
    return bounds_range(hull);
}

static const struct access *renamed(struct renamings renamings, const struct access *access)
{
    FOR_EACH (renaming, renamings)
        access = access ? access_substitute(access, renaming->from, renaming->to) : NULL;
    return access;
}

/* The links in the tile's terms: their levels count only the loops that it has left. */
static struct links tile_links(struct gathering *g, const struct fragment *fragment)
{
    struct links links = {0};
    FOR_EACH (link, fragment->links) {
        const struct statement *source = fragment->members.at[link->from].statement;
        const struct statement *inner = g->tile.statements.at[link->from];
        struct dependence *dependence = CLONE(g->arena, struct dependence, link->dependence);
        dependence->from_access = renamed(g->renamings[link->from], dependence->from_access);
        dependence->to_access = renamed(g->renamings[link->to], dependence->to_access);
        dependence->levels = 0;
        for (int d = 0, kept = 0; d <= source->depth; d++) {
            dependence->levels |= (link->dependence->levels >> d & 1) << kept;
            kept += kept < inner->depth && inner->loop[kept]->counter == source->loop[d]->counter;
        }
        PUSH(g->arena, links, ((struct link){dependence, link->from, link->to}));
        for (int end = 0; end < 2 && dependence->from_access; end++) {
            const struct access *access = end ? dependence->to_access : dependence->from_access;
            if (!accesses_hold(g->tile.unstable, access))
                PUSH(g->arena, g->tile.unstable, access);
        }
    }
    return links;
}

static bool gather_on(struct gathering *g, const struct fragment *fragment,
                      struct alignments alignments)
{
    struct arena *arena = g->arena;
    g->tile = (struct tile){.rows = 1, .vectors = 1, .lanes = 1};
    g->renamings = NEW_ARRAY(arena, struct renamings, fragment->members.count);
    struct symbols axes = {0};
    g->tile.statements = fragment_statements(fragment);
    /* Backwards, to end on the first member, whose counters name the axes. */
    for (int m = fragment->members.count - 1; m >= 0; m--) {
        axes = (struct symbols){0};
        FOR_EACH (alignment, alignments)
            PUSH(arena, axes, poly_as_symbol(alignment->position[m]));
        g->tile.statements.at[m] = without_axes(arena, g->tile.statements.at[m], axes);
    }
    FOR_EACH (alignment, alignments)
        unify_axis(g, alignment);
    straighten_axes(g, axes);
    straighten_loops(g, axes);
    FOR_EACH (counter, axes) {
        struct axis axis = {*counter, axis_range(fragment, g->tile.statements, axes, *counter)};
        if (!axis.range.lower || !axis.range.upper)
            return false;
        PUSH(arena, g->tile.outer, axis);
    }
    return true;
}

struct tile gather_tile(const struct fragment *fragment, struct links *links)
{
    struct gathering g = {.arena = fragment->planner->arena};
    struct alignments alignments = find_alignments(fragment, ALIGN_PARALLEL);
    while (!gather_on(&g, fragment, alignments))
        alignments.count--;
    g.tile.statements = tighten_loops(
        g.arena, g.tile.statements,
        polys_join(g.arena, fragment->context, axes_constraints(g.arena, g.tile.outer)));
    *links = tile_links(&g, fragment);
    return g.tile;
}
