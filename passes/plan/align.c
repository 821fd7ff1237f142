#include "passes/plan/align.h"

#include <math.h>

enum { MAX_SHIFT = 64, MAX_SCALE = 4 };

struct aligner {
    const struct fragment *fragment;
    enum alignment_rule rule;
    const struct links *links_of; /* by member */
    struct alignments found;
    const struct poly **position;
    int largest_scale; /* of a counter in a position */
};

static double least_distance(const struct aligner *aligner, const struct link *link)
{
    const struct dependences *dependences = aligner->fragment->dependences;
    const struct poly *from = aligner->position[link->from], *to = aligner->position[link->to];
    if (aligner->rule == ALIGN_BLOCKS || aligner->rule == ALIGN_WAVES)
        return dependence_least(dependences, link->dependence, from, to);
    struct distance distance = dependence_glance(dependences, link->dependence, from, to);
    return aligner->rule == ALIGN_PARALLEL && distance.most != 0 ? -INFINITY : distance.least;
}

static bool links_allow(const struct aligner *aligner, int member)
{
    bool shifts = aligner->rule == ALIGN_STRIPS || aligner->rule == ALIGN_WAVES;
    FOR_EACH (link, aligner->links_of[member])
        if (aligner->position[link->from] && aligner->position[link->to] &&
            least_distance(aligner, link) < (shifts ? -MAX_SHIFT : 0))
            return false;
    return true;
}

static bool has_counter(const struct statement *statement, const struct poly *position)
{
    for (int d = 0; d < statement->depth; d++)
        if (statement->loop[d]->counter == poly_as_symbol(position))
            return true;
    return false;
}

/* A tile keeps the source's order in the loops that are not axes, so a loop that two statements
   share is the same axis for both, or no axis.  No loop is two axes. */
static bool suits_tile(const struct aligner *aligner, int member)
{
    const struct members members = aligner->fragment->members;
    const struct poly *mine = aligner->position[member];
    for (int m = 0; m < members.count; m++) {
        const struct poly *theirs = aligner->position[m];
        if (theirs && !poly_equal(mine, theirs) &&
            (has_counter(members.at[m].statement, mine) ||
             has_counter(members.at[member].statement, theirs)))
            return false;
    }
    FOR_EACH (earlier, aligner->found)
        if (poly_equal(earlier->position[member], mine))
            return false;
    return true;
}

static bool walk_alike(const struct member *a, const struct poly *position_a,
                       const struct member *b, const struct poly *position_b)
{
    const struct symbol *x = poly_as_symbol(position_a), *y = poly_as_symbol(position_b);
    if (x == y || !x || !y)
        return x && x == y;
    FOR_EACH (mine, a->accesses)
        FOR_EACH (theirs, b->accesses) {
            if (access_array(*mine) != access_array(*theirs) || !(*mine)->address)
                continue;
            const struct poly *stride = poly_coefficient((*mine)->address, x);
            const struct poly *other = poly_coefficient((*theirs)->address, y);
            if (stride && other && stride->count && poly_equal(stride, other))
                return true;
        }
    return false;
}

/* Whether anything ties the member's position to those that are settled. */
static bool is_tied(const struct aligner *aligner, int member, bool by_dependence)
{
    const struct members members = aligner->fragment->members;
    if (by_dependence) {
        FOR_EACH (link, aligner->links_of[member])
            if (link->from != link->to && aligner->position[link->from + link->to - member])
                return true;
        return false;
    }
    for (int m = 0; m < members.count; m++)
        if (m != member && aligner->position[m] &&
            walk_alike(&members.at[m], aligner->position[m], &members.at[member],
                       aligner->position[member]))
            return true;
    return false;
}

static struct polys candidates(const struct aligner *aligner, const struct statement *statement)
{
    struct arena *arena = aligner->fragment->planner->arena;
    struct polys positions = {0};
    bool shifts = aligner->rule == ALIGN_STRIPS || aligner->rule == ALIGN_WAVES;
    for (int scale = 1; scale <= aligner->largest_scale; scale++)
        for (int d = aligner->rule == ALIGN_WAVES; d < statement->depth; d++)
            PUSH(arena, positions,
                 poly_scale(poly_symbol(arena, statement->loop[d]->counter), scale));
    /* The edge of a stencil is written at one fixed position. */
    for (int d = 0; shifts && d < statement->write->tensor->rank; d++)
        if (!poly_varies(statement->write->subscript[d]))
            PUSH(arena, positions, statement->write->subscript[d]);
    return positions;
}

static bool try_position(struct aligner *aligner, int member, const struct poly *position)
{
    aligner->position[member] = position;
    if ((aligner->rule != ALIGN_PARALLEL || suits_tile(aligner, member)) &&
        links_allow(aligner, member))
        return true;
    aligner->position[member] = NULL;
    return false;
}

static bool place_member(struct aligner *aligner, int member, bool by_dependence)
{
    if (aligner->position[member] || (by_dependence && !is_tied(aligner, member, true)))
        return false;
    struct polys positions = candidates(aligner, aligner->fragment->members.at[member].statement);
    for (int alike = 1; alike >= !by_dependence; alike--)
        FOR_EACH (position, positions) {
            aligner->position[member] = *position;
            if ((!alike || is_tied(aligner, member, false)) &&
                try_position(aligner, member, *position))
                return true;
        }
    aligner->position[member] = NULL;
    return false;
}

/* Spreads from the placed members along dependences, and failing that along shared data.  Returns
 * how many have a place. */
static int place_all(struct aligner *aligner)
{
    int count = aligner->fragment->members.count, placed = 1;
    for (int before = 0; placed > before;) {
        before = placed;
        for (int m = 0; m < count; m++)
            placed += place_member(aligner, m, true);
        for (int m = count - 1; m >= 0; m--)
            placed += place_member(aligner, m, true);
        for (int m = 0; m < count && placed == before; m++)
            placed += place_member(aligner, m, false);
    }
    return placed;
}

static bool is_placed(const struct aligner *aligner, const struct link *link)
{
    return aligner->position[link->from] && aligner->position[link->to];
}

/* `sum = 0` waits for the statement that adds to it, so that no scalar outlives a strip. */
static void delay_scalars(const struct aligner *aligner, double *shift)
{
    for (int m = aligner->fragment->members.count - 1; m >= 0; m--) {
        double latest = INFINITY;
        FOR_EACH (link, aligner->links_of[m])
            if (link->from == m && link->to != m && is_placed(aligner, link))
                latest = fmin(latest, shift[link->to] + least_distance(aligner, link));
        if (!aligner->fragment->members.at[m].statement->write->address && isfinite(latest))
            shift[m] = fmax(shift[m], latest);
    }
}

/* Delays each statement until what it needs is done: longest paths, by Bellman and Ford. */
static bool find_shifts(const struct aligner *aligner, struct alignment *alignment)
{
    const struct fragment *fragment = aligner->fragment;
    unsigned by_time = aligner->rule == ALIGN_WAVES;
    double *shift = NEW_ARRAY(fragment->planner->arena, double, fragment->members.count);
    bool changed = true;
    for (int round = 0; changed; round++) {
        changed = false;
        FOR_EACH (link, fragment->links) {
            if (!is_placed(aligner, link) || !(link->dependence->levels & ~by_time))
                continue;
            double needed = shift[link->from] - least_distance(aligner, link);
            changed |= needed > shift[link->to];
            shift[link->to] = fmax(shift[link->to], needed);
        }
        if (round > fragment->members.count)
            return false;
    }
    delay_scalars(aligner, shift);
    FOR_EACH (link, fragment->links)
        if (link->dependence->levels & by_time)
            alignment->slope =
                (int64_t)fmax((double)alignment->slope,
                              shift[link->from] - shift[link->to] - least_distance(aligner, link));
    for (int m = 0; m < fragment->members.count; m++)
        if (aligner->position[m])
            aligner->position[m] = poly_offset(aligner->position[m], (int64_t)shift[m]);
    return true;
}

/* Whether some statement takes every second, third or fourth of the rows that another makes. */
static bool has_subsampling(const struct fragment *fragment)
{
    FOR_EACH (link, fragment->links) {
        const struct access *access = link->dependence->to_access;
        for (int d = 0; access && d < access->tensor->rank; d++)
            FOR_EACH (term, *access->subscript[d])
                if (term->degree == 1 && term->factor[0]->kind == SYMBOL_COUNTER &&
                    term->coefficient > 1 && term->coefficient <= MAX_SCALE)
                    return true;
    }
    return false;
}

/* At the least scale of the seed that gives the most members a place.  Returns their number. */
static int place_from(struct aligner *aligner, int seed, struct symbol *counter)
{
    struct arena *arena = aligner->fragment->planner->arena;
    int count = aligner->fragment->members.count, most = 0;
    const struct poly **best = NULL;
    for (int scale = 1; scale <= aligner->largest_scale && most < count; scale++) {
        aligner->position = NEW_ARRAY(arena, const struct poly *, count);
        int placed = try_position(aligner, seed, poly_scale(poly_symbol(arena, counter), scale))
                         ? place_all(aligner)
                         : 0;
        best = placed > most ? aligner->position : best;
        most = placed > most ? placed : most;
    }
    aligner->position = best;
    return most;
}

struct alignments find_alignments(const struct fragment *fragment, enum alignment_rule rule)
{
    struct arena *arena = fragment->planner->arena;
    int count = fragment->members.count, seed = 0;
    struct links *links_of = NEW_ARRAY(arena, struct links, count);
    FOR_EACH (link, fragment->links) {
        PUSH(arena, links_of[link->from], *link);
        if (link->to != link->from)
            PUSH(arena, links_of[link->to], *link);
    }
    for (int m = 0; m < count; m++)
        if (fragment->members.at[m].statement->depth > fragment->members.at[seed].statement->depth)
            seed = m;
    struct aligner aligner = {
        .fragment = fragment,
        .rule = rule,
        .links_of = links_of,
        .largest_scale = rule == ALIGN_STRIPS && has_subsampling(fragment) ? MAX_SCALE : 1};
    const struct statement *deepest = fragment->members.at[seed].statement;
    for (int d = rule == ALIGN_WAVES; d < deepest->depth; d++) {
        int placed = place_from(&aligner, seed, deepest->loop[d]->counter);
        struct alignment alignment = {aligner.position, 0};
        if ((rule == ALIGN_STRIPS ? placed > 0 : placed == count) &&
            (rule == ALIGN_PARALLEL || find_shifts(&aligner, &alignment)))
            PUSH(arena, aligner.found, alignment);
    }
    return aligner.found;
}
