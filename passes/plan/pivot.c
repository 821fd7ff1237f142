/* Cuts a nest at an element that it both reads throughout and writes once.

       for (j) d[i][j] = min(d[i][j], d[i][k] + d[k][j]);

   Only the step j == k changes d[i][k].  The steps before it are independent of one another, and so
   are those after it. */
#include "passes/plan/search.h"

enum { MOST_MEMBERS = 3, MOST_PIVOTS = 2 };

struct pivot {
    const struct poly *offset; /* a subscript of the write, less the one that is read */
    int member;
};

struct pivots LIST(struct pivot);

static bool varies_in(struct arena *arena, const struct poly *poly,
                      const struct statement *statement)
{
    return poly_uses_any(poly, statement_counters(arena, statement));
}

static struct pivots find_pivots(const struct fragment *fragment)
{
    struct arena *arena = fragment->planner->arena;
    struct pivots pivots = {0};
    struct polys seen = {0};
    FOR_EACH (link, fragment->links) {
        const struct dependence *dependence = link->dependence;
        if (!dependence->from_access || !dependence->from_writes || link->from != link->to)
            continue;
        const struct statement *statement = fragment->members.at[link->from].statement;
        for (int d = 0; d < dependence->from_access->tensor->rank; d++) {
            const struct poly *written = dependence->from_access->subscript[d],
                              *read = dependence->to_access->subscript[d];
            const struct poly *offset = poly_sub(written, read);
            if (varies_in(arena, written, statement) && !varies_in(arena, read, statement) &&
                !polys_hold(seen, offset)) {
                PUSH(arena, seen, offset);
                PUSH(arena, pivots, ((struct pivot){offset, link->from}));
            }
        }
    }
    return pivots;
}

static struct statements cut_at(struct statements pieces, const struct poly *offset)
{
    struct arena *arena = offset->arena;
    const struct poly *opposite = poly_scale(offset, -1);
    const struct poly *sides[][2] = {
        {poly_offset(opposite, -1)}, {offset, opposite}, {poly_offset(offset, -1)}};
    struct statements finer = {0};
    FOR_EACH (piece, pieces)
        for (int side = 0; side < COUNT_OF(sides); side++)
            PUSH(arena, finer,
                 statement_restrict(arena, *piece,
                                    (struct polys){sides[side], sides[side][1] ? 2 : 1, 0}));
    return finer;
}

const struct node *plan_pivots(const struct fragment *fragment)
{
    struct pivots pivots = fragment->is_cut || fragment->members.count > MOST_MEMBERS
                               ? (struct pivots){0}
                               : find_pivots(fragment);
    if (!pivots.count || pivots.count > MOST_PIVOTS)
        return NULL;
    struct statements all = {0};
    for (int m = 0; m < fragment->members.count; m++) {
        struct statements pieces = {&fragment->members.at[m].statement, 1, 1};
        FOR_EACH (pivot, pivots)
            if (pivot->member == m)
                pieces = cut_at(pieces, pivot->offset);
        FOR_EACH (piece, pieces)
            PUSH(fragment->planner->arena, all, *piece);
    }
    struct fragment cut = fragment_of(fragment, all);
    cut.is_cut = true;
    return plan_fragment(&cut);
}
