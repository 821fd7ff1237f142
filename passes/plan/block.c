/* Blocks a triangular, dependent nest.

       for (k) for (i > k) { a[i][k] /= a[k][k];  for (j > k) a[i][j] -= a[i][k] * a[k][j]; }

   No dependence runs backwards along k, so k can go in blocks.  Within one, each statement is cut
   where i or j leaves the block.  The pieces are analysed afresh, and the one with both outside,
   which holds nearly all the work, turns out to be a plain matrix product. */
#include "passes/plan/cost.h"
#include "passes/plan/search.h"
#include "passes/plan/strip.h"

enum { MOST_MEMBERS = 10, MOST_PIECES = 24, BLOCK = 48 };

static bool is_triangular(struct arena *arena, const struct statement *statement)
{
    struct symbols counters = statement_counters(arena, statement);
    struct polys domain = statement_domain(arena, statement);
    FOR_EACH (constraint, domain) {
        int bounded = 0;
        FOR_EACH (counter, counters)
            bounded += bound_direction(*constraint, *counter) != 0;
        if (bounded > 1)
            return true;
    }
    return false;
}

static bool may_gain(const struct fragment *fragment)
{
    bool is_dependent = false, triangular = false;
    FOR_EACH (link, fragment->links)
        is_dependent |= link->dependence->from_access &&
                        !access_equal(link->dependence->from_access, link->dependence->to_access);
    FOR_EACH (member, fragment->members)
        triangular |= is_dependent && is_triangular(fragment->planner->arena, member->statement);
    return triangular && !fragment->is_cut && fragment->members.count <= MOST_MEMBERS;
}

/* The statement where the constraint holds; null if that is nowhere. */
static const struct statement *where(const struct fragment *body, const struct statement *statement,
                                     const struct poly *constraint)
{
    const struct statement *piece =
        statement_restrict(constraint->arena, statement, (struct polys){&constraint, 1, 1});
    return system_is_empty(system_new(body->planner->solver, piece, body->context)) ? NULL : piece;
}

static const struct poly *negated(const struct poly *constraint)
{
    return poly_offset(poly_scale(constraint, -1), -1);
}

/* What the inner loops need of the outer ones is spelt out, so that none runs in vain. */
static const struct statement *with_outer_bounds(const struct fragment *body,
                                                 const struct statement *piece)
{
    struct arena *arena = body->planner->arena;
    struct symbols counters = statement_counters(arena, piece);
    struct polys implied = statement_domain(arena, piece);
    for (int d = piece->depth - 1; d > 0; d--) {
        implied = project_out(arena, implied, (struct symbols){counters.at + d, 1, 0}).constraints;
        struct statement outer = *piece;
        outer.depth = d;
        outer.conditions = (struct polys){0};
        struct polys news = without_implied(
            arena, implied, polys_join(arena, body->context, statement_domain(arena, &outer)));
        FOR_EACH (constraint, news)
            if (bound_direction(*constraint, counters.at[d - 1]))
                piece = statement_restrict(arena, piece, (struct polys){constraint, 1, 1});
    }
    return piece;
}

/* A counter that can leave the block on both sides has nothing to do with it. */
static void cut(const struct fragment *body, const struct strip *strip,
                const struct statement *statement, int depth, struct statements *pieces)
{
    struct arena *arena = body->planner->arena;
    if (depth == statement->depth) {
        PUSH(arena, *pieces, with_outer_bounds(body, statement));
        return;
    }
    const struct poly *offset = poly_sub(poly_symbol(arena, statement->loop[depth]->counter),
                                         poly_symbol(arena, strip->first));
    const struct poly *is_before = negated(offset), *is_after = poly_sub(offset, strip->height);
    const struct statement *before = where(body, statement, is_before);
    const struct statement *after = where(body, statement, is_after);
    const struct statement *within = statement;
    if (!before != !after) {
        cut(body, strip, before ? before : after, depth + 1, pieces);
        within = where(body, statement, negated(before ? is_before : is_after));
    }
    if (within)
        cut(body, strip, within, depth + 1, pieces);
}

static const struct node *blocks_along(const struct fragment *fragment,
                                       const struct alignment *alignment, int height)
{
    struct arena *arena = fragment->planner->arena;
    struct strip *strip = strip_along(fragment, alignment);
    if (!strip)
        return NULL;
    strip->height = poly_constant(arena, knob(fragment->planner, KNOB_PIVOT_BLOCK, height, 2, 512));
    centre_strip(strip);
    struct buffers sliding = {0};
    struct fragment whole = strip_body(fragment, alignment, strip, &sliding);
    struct statements pieces = {0};
    FOR_EACH (member, whole.members)
        cut(&whole, strip, member->statement, 0, &pieces);
    if (pieces.count <= whole.members.count || pieces.count > MOST_PIECES)
        return NULL;
    whole.is_cut = true;
    struct fragment body = fragment_of(&whole, pieces);
    settle_in_caches(&body);
    const struct node *inner = plan_fragment(&body);
    if (!inner)
        return NULL;
    struct node *node = node_around(arena, NODE_STRIP, inner);
    node->strip = strip;
    price_repetition(fragment, &body, node);
    return node;
}

const struct node *plan_blocks(const struct fragment *fragment)
{
    struct alignments alignments =
        may_gain(fragment) ? find_alignments(fragment, ALIGN_BLOCKS) : (struct alignments){0};
    const struct node *best = NULL;
    const struct alignment *chosen = NULL;
    FOR_EACH (alignment, alignments) {
        const struct node *earlier = best;
        best = cheaper(fragment, best, blocks_along(fragment, alignment, BLOCK));
        chosen = best != earlier ? alignment : chosen;
    }
    /* Less is left to the dependent pieces, but the product is thinner. */
    return chosen ? cheaper(fragment, best, blocks_along(fragment, chosen, BLOCK / 3)) : NULL;
}
