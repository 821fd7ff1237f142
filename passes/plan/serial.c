/* Joins loops that have no parallel axis.

       for (i) r[i] -= alpha * q[i];                for (i) { r[i] -= alpha * q[i];
       for (i) norm += r[i] * r[i];                           norm += r[i] * r[i]; }

   The sum keeps its order, and the rest of the work is done while it waits for each addition.
   That is legal unless a step needs what a later step of an earlier loop makes. */
#include "passes/plan/cost.h"
#include "passes/plan/search.h"
#include "passes/plan/strip.h"
#include "passes/plan/tile.h"

#include <math.h>

static const struct statement *deepest_of(const struct fragment *fragment)
{
    const struct statement *deepest = fragment->members.at->statement;
    FOR_EACH (member, fragment->members)
        deepest = member->statement->depth > deepest->depth ? member->statement : deepest;
    return deepest;
}

static bool are_same(struct polys a, struct polys b)
{
    bool same = a.count == b.count;
    FOR_EACH (poly, a)
        same = same && polys_hold(b, *poly);
    return same;
}

bool has_like_loops(const struct fragment *fragment)
{
    const struct statement *deepest = deepest_of(fragment);
    FOR_EACH (member, fragment->members) {
        const struct statement *statement = member->statement;
        int shared = statements_common_depth(statement, deepest);
        if (statement->depth &&
            (statement->depth != deepest->depth || (shared && shared < deepest->depth)))
            return false;
        for (int d = 0; d < statement->depth; d++)
            if (!are_same(statement->loop[d]->lower, deepest->loop[d]->lower) ||
                !are_same(statement->loop[d]->upper, deepest->loop[d]->upper))
                return false;
    }
    return true;
}

static const struct poly *counter_of(const struct fragment *fragment, int member, int depth)
{
    const struct statement *statement = fragment->members.at[member].statement;
    return depth < statement->depth
               ? poly_symbol(fragment->planner->arena, statement->loop[depth]->counter)
               : NULL;
}

static bool may_share_steps(const struct fragment *fragment)
{
    bool has_chain = false;
    FOR_EACH (link, fragment->links) {
        const struct statement *from = fragment->members.at[link->from].statement;
        const struct statement *to = fragment->members.at[link->to].statement;
        int shared = statements_common_depth(from, to);
        has_chain |= shared && link->dependence->levels >> (shared - 1) & 1;
        for (int d = 0; d < from->depth && to->depth && shared < from->depth; d++)
            if (dependence_glance(fragment->dependences, link->dependence,
                                  counter_of(fragment, link->from, d),
                                  counter_of(fragment, link->to, d))
                    .least < 0)
                return false;
    }
    return has_chain;
}

static const struct node *plan_in_one_loop(const struct fragment *part,
                                           const struct alignment *alignment)
{
    (void)alignment;
    const struct statement *first = part->members.at->statement;
    struct statements joined = {0};
    FOR_EACH (member, part->members) {
        struct statement *statement =
            CLONE(part->planner->arena, struct statement, member->statement);
        for (int d = 0; d < first->depth; d++) {
            statement = statement_substitute(statement, member->statement->loop[d]->counter,
                                             counter_of(part, 0, d));
            statement->loop[d] = first->loop[d];
        }
        PUSH(part->planner->arena, joined, statement);
    }
    struct fragment loop = fragment_of(part, joined);
    struct node *node = CLONE(part->planner->arena, struct node, plan_tile(&loop));
    /* Scalar work is slow enough for its data to arrive meanwhile. */
    double *issue = &node->cost.spent[RESOURCE_ISSUE];
    if (!node->tile->reordered.count)
        *issue -= fmin(*issue, stream_cycles(part, node->cost.spent[RESOURCE_L3_BYTES],
                                             RESOURCE_L3_BYTES)) /
                  2;
    node->cycles = cost_cycles(&node->cost, part->planner->target->cpu);
    return node;
}

const struct node *plan_serial(const struct fragment *fragment)
{
    if (!has_like_loops(fragment) || !may_share_steps(fragment))
        return NULL;
    struct alignment alignment = {
        NEW_ARRAY(fragment->planner->arena, const struct poly *, fragment->members.count), 0};
    for (int m = 0; m < fragment->members.count; m++)
        alignment.position[m] = counter_of(fragment, m, 0);
    return plan_in_turns(fragment, &alignment, plan_in_one_loop);
}
