/* Blocks a triangular, dependent nest.

       for (k) for (i > k) { a[i][k] /= a[k][k];  for (j > k) a[i][j] -= a[i][k] * a[k][j]; }

   No dependence runs backwards along k, so k can go in blocks.  Within one, each statement is cut
   where i or j leaves the block.  The pieces are analysed afresh, and the one with both outside,
   which holds nearly all the work, turns out to be a plain matrix product. */
#include "passes/plan/cost.h"
#include "passes/plan/search.h"
#include "passes/plan/strip.h"
#include "passes/plan/tile.h"

enum { MOST_MEMBERS = 10, MOST_PIECES = 24 };
/* A block is a few times the rows of a tile. */
enum { UNIT = 6, MOST_UNITS = 4, EXTENT_FOR_A_UNIT = 448, FIXED_BLOCK = 2 * UNIT };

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
    FOR_EACH (link, fragment->links) {
        const struct dependence *dependence = link->dependence;
        int shared = statements_common_depth(fragment->members.at[link->from].statement,
                                             fragment->members.at[link->to].statement);
        is_dependent |= dependence->levels & ((1U << shared) - 1) && dependence->from_access &&
                        !access_equal(dependence->from_access, dependence->to_access);
    }
    FOR_EACH (member, fragment->members)
        triangular |= is_dependent && is_triangular(fragment->planner->arena, member->statement);
    return triangular && !fragment->is_cut && !fragment->in_strip &&
           fragment->members.count <= MOST_MEMBERS;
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

static void swap_last_two(const struct poly **dimensions, int rank)
{
    const struct poly *last = dimensions[rank - 1];
    dimensions[rank - 1] = dimensions[rank - 2];
    dimensions[rank - 2] = last;
}

static const struct access *transposed(const struct access *access, void *arena)
{
    struct access *changed = CLONE(arena, struct access, access);
    swap_last_two(changed->subscript, access->tensor->rank);
    return changed;
}

/* Whether the scalar's last but one subscript is the one that runs along what it is stored to. */
static bool lies_across_memory(struct arena *arena, struct statements statements,
                               const struct tensor *tensor)
{
    FOR_EACH (statement, statements) {
        struct accesses reads = statement_reads(arena, *statement);
        FOR_EACH (read, reads)
            if ((*read)->tensor == tensor && !(*read)->address && (*statement)->write->address &&
                is_contiguous(arena, (*statement)->write,
                              poly_as_symbol((*read)->subscript[tensor->rank - 2])))
                return true;
    }
    return false;
}

/* A scalar that the pieces hand on becomes an array.  In `for (s) for (i) x[i][s] = rest` it is
   best laid out as x is, not as the loops are. */
static void lay_scalars_along_memory(struct fragment *whole, struct statements pieces)
{
    struct arena *arena = whole->planner->arena;
    FOR_EACH (local, whole->locals) {
        struct tensor *tensor = (*local)->tensor;
        if (tensor->rank < 2 || tensor->rank != tensor->scope_rank ||
            !lies_across_memory(arena, pieces, tensor))
            continue;
        struct buffer *buffer = CLONE(arena, struct buffer, *local);
        swap_last_two(buffer->origin, tensor->rank);
        swap_last_two(buffer->extent, tensor->rank);
        *local = buffer;
        FOR_EACH (piece, pieces)
            *piece = statement_redirect(arena, *piece, tensor, transposed, arena);
    }
}

/* A small block leaves less to the dependent pieces; a large one makes fewer passes over what a
   large matrix has outside it. */
static const struct poly *growing_height(struct range range)
{
    struct arena *arena = range.upper->arena;
    const struct poly *units =
        poly_quotient(poly_sub(range.upper, range.lower), poly_constant(arena, EXTENT_FOR_A_UNIT));
    return poly_scale(poly_min(poly_offset(units, 1), poly_constant(arena, MOST_UNITS)), UNIT);
}

static const struct node *blocks_along(const struct fragment *fragment,
                                       const struct alignment *alignment, int height)
{
    struct arena *arena = fragment->planner->arena;
    struct strip *strip = strip_along(fragment, alignment);
    if (!strip)
        return NULL;
    /* Heights are worked out once, before all loops. */
    if (poly_varies(poly_sub(strip->range.upper, strip->range.lower)))
        height = FIXED_BLOCK;
    if (height || fragment->planner->request->knobs.value[KNOB_PIVOT_BLOCK])
        strip->height =
            poly_constant(arena, knob(fragment->planner, KNOB_PIVOT_BLOCK, height, 2, 512));
    else
        set_height(strip, growing_height(strip->range));
    centre_strip(strip);
    struct buffers sliding = {0};
    struct fragment whole = strip_body(fragment, alignment, strip, &sliding);
    struct statements pieces = {0};
    FOR_EACH (member, whole.members)
        cut(&whole, strip, member->statement, 0, &pieces);
    if (pieces.count <= whole.members.count || pieces.count > MOST_PIECES)
        return NULL;
    whole.is_cut = true;
    lay_scalars_along_memory(&whole, pieces);
    struct fragment body = fragment_of(&whole, pieces);
    settle_in_caches(&body);
    return plan_repeated(fragment, &body, strip);
}

const struct node *plan_blocks(const struct fragment *fragment)
{
    struct alignments alignments =
        may_gain(fragment) ? find_alignments(fragment, ALIGN_BLOCKS) : (struct alignments){0};
    const struct node *best = NULL;
    const struct alignment *chosen = NULL;
    FOR_EACH (alignment, alignments) {
        const struct node *earlier = best;
        best = cheaper(fragment, best, blocks_along(fragment, alignment, 0));
        chosen = best != earlier ? alignment : chosen;
    }
    /* Where lanes run along the block, a constant width gives them frames that fit. */
    return chosen ? cheaper(fragment, best, blocks_along(fragment, chosen, FIXED_BLOCK)) : NULL;
}
