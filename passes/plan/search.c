/* Splits a fragment into its dependence cycles, joins neighbouring cycles into register tiles,
   and then joins neighbouring tiles under shared loops.

   Both joins are one dynamic program.  A partial plan is the best plan for a prefix and one open
   run that may still grow; partial plans whose open runs start at the same place agree on all that
   a later piece can see, so only the cheapest of them is kept.  That is exact.  Once the step
   budget is spent, only the few cheapest open runs go on. */
#include "passes/plan/search.h"

#include "passes/plan/cost.h"
#include "passes/plan/storage.h"
#include "passes/plan/tile.h"

#include <math.h>

enum { EXACT_STEPS = 2500, LAST_STEP = 60000, BEAM = 2, MOST_IN_A_STRIP = 8 };

/* Steps differ in cost a hundredfold, so the memory that they take is budgeted too. */
enum { EXACT_BYTES = 64 << 20, LAST_BYTE = 256 << 20 };

static bool has_spent(const struct planner *planner, int64_t steps, size_t bytes)
{
    return planner->steps > steps || planner->arena->allocated - planner->allocated_before > bytes;
}

bool is_over_budget(const struct planner *planner)
{
    return has_spent(planner, LAST_STEP, LAST_BYTE);
}

const struct node *cheaper(const struct fragment *fragment, const struct node *a,
                           const struct node *b)
{
    if (!a || !b)
        return a ? a : b;
    struct planner *planner = fragment->planner;
    const struct node *loser = b->cycles < a->cycles ? a : b;
    planner->pruned++;
    if (fragment->is_whole && (!planner->runner_up || loser->cycles < planner->runner_up->cycles))
        planner->runner_up = loser;
    return loser == a ? b : a;
}

static void adopt(struct arena *arena, struct node *parent, const struct node *child)
{
    if (parent->kind == NODE_SEQUENCE && child->kind == NODE_SEQUENCE && !child->buffers.count)
        FOR_EACH (grandchild, child->children)
            PUSH(arena, parent->children, *grandchild);
    else
        PUSH(arena, parent->children, child);
    parent->borrows_memory |= child->borrows_memory;
    FOR_EACH (tensor, child->housed)
        PUSH(arena, parent->housed, *tensor);
}

struct node *node_around(struct arena *arena, enum node_kind kind, const struct node *body)
{
    struct node *node = NEW(arena, struct node);
    node->kind = kind;
    node->first_nest = body->first_nest;
    node->last_nest = body->last_nest;
    adopt(arena, node, body);
    return node;
}

struct node *node_choice(struct arena *arena, struct polys conditions, const struct node *special,
                         const struct node *general)
{
    struct node *node = CLONE(arena, struct node, general);
    node->kind = NODE_CHOICE;
    node->tile = NULL;
    node->strip = NULL;
    node->buffers = (struct buffers){0};
    node->conditions = conditions;
    node->children = (struct nodes){0};
    PUSH(arena, node->children, special);
    PUSH(arena, node->children, general);
    return node;
}

const struct node *followed_by(const struct fragment *fragment, const struct node *first,
                               const struct node *second)
{
    if (!first)
        return second;
    struct node *node = node_around(fragment->planner->arena, NODE_SEQUENCE, first);
    adopt(fragment->planner->arena, node, second);
    node->first_nest =
        second->first_nest < node->first_nest ? second->first_nest : node->first_nest;
    node->last_nest = second->last_nest > node->last_nest ? second->last_nest : node->last_nest;
    price_sequence(fragment, node);
    return node;
}

struct joiner {
    const struct fragment *fragment;
    struct groups groups;
    /* The plan for groups first <= g < end; clears `may_grow` if no longer run can have one. */
    const struct node *(*plan_run)(const struct joiner *joiner, int first, int end, bool *may_grow);
    const struct node **alone; /* of each group, where an earlier join has planned it */
    struct tensors storable;
};

struct prefix {
    const struct node *plan, *last_run;
    int last_start;
};

struct open_run {
    int first;
    double cycles;
};

struct open_runs LIST(struct open_run);

/* The oldest run stays, since a loop can only be shared by all that the source has in it. */
static void narrow(struct planner *planner, struct open_runs *open)
{
    while (has_spent(planner, EXACT_STEPS, EXACT_BYTES) && open->count > BEAM) {
        int worst = 1;
        for (int r = 2; r < open->count; r++)
            if (open->at[r].cycles >= open->at[worst].cycles)
                worst = r;
        open->count--;
        for (int r = worst; r < open->count; r++)
            open->at[r] = open->at[r + 1];
        planner->pruned++;
    }
}

static const struct prefix *join(const struct joiner *joiner)
{
    struct planner *planner = joiner->fragment->planner;
    struct prefix *best = NEW_ARRAY(planner->arena, struct prefix, joiner->groups.count + 1);
    struct open_runs open = {0};
    for (int end = 1; end <= joiner->groups.count && !is_over_budget(planner); end++) {
        if (end == 1 || best[end - 1].plan)
            PUSH(planner->arena, open, ((struct open_run){end - 1, 0}));
        struct fragment prefix = *joiner->fragment;
        prefix.is_whole &= end == joiner->groups.count;
        int kept = 0;
        FOR_EACH (run, open) {
            bool may_grow = true;
            const struct node *last = joiner->plan_run(joiner, run->first, end, &may_grow);
            const struct node *plan =
                last ? followed_by(&prefix, best[run->first].plan, last) : NULL;
            if (plan && cheaper(&prefix, best[end].plan, plan) == plan)
                best[end] = (struct prefix){plan, last, run->first};
            if (may_grow)
                open.at[kept++] = (struct open_run){run->first, plan ? plan->cycles : INFINITY};
        }
        open.count = kept;
        narrow(planner, &open);
    }
    return best;
}

static struct fragment run_of(const struct joiner *joiner, int first, int end)
{
    struct arena *arena = joiner->fragment->planner->arena;
    return fragment_part(joiner->fragment, groups_join(arena, joiner->groups, first, end));
}

static bool outer_loop_carries(const struct fragment *cycle)
{
    FOR_EACH (link, cycle->links)
        if (link->dependence->levels & 1 && cycle->members.at[link->from].statement->depth > 1)
            return true;
    return false;
}

static bool touches_a_scalar(struct members members, const struct fragment *fragment)
{
    FOR_EACH (local, fragment->locals)
        FOR_EACH (member, members)
            if ((*local)->tensor->storage == STORAGE_PRIVATE &&
                member_touches(member, (*local)->tensor))
                return true;
    return false;
}

/* Whether the run is one cycle and just the statements that set and use its scalars. */
static bool holds_its_scalars(const struct joiner *joiner, const struct fragment *run, int first,
                              int end)
{
    FOR_EACH (local, joiner->fragment->locals) {
        bool is_local = (*local)->tensor->storage != STORAGE_PRIVATE, is_touched = false;
        FOR_EACH (own, run->locals)
            is_local |= *own == *local;
        FOR_EACH (member, run->members)
            is_touched |= member_touches(member, (*local)->tensor);
        if (is_touched && !is_local)
            return false;
    }
    return end - first == 1 || (touches_a_scalar(joiner->groups.at[first], run) &&
                                touches_a_scalar(joiner->groups.at[end - 1], run));
}

static const struct node *plan_as_tile(const struct joiner *joiner, int first, int end,
                                       bool *may_grow)
{
    struct fragment run = run_of(joiner, first, end);
    const struct node *best = plan_tile(&run);
    if (!best && run.members.at->tile) {
        FOR_EACH (member, run.members)
            member->tile = 0;
        *may_grow = false;
        return plan_fragment(&run);
    }
    *may_grow = !run.members.at->tile && (best || fragment_outer_loop(&run));
    if (!fragment_outer_loop(&run))
        return best;
    if (end - first == 1 && outer_loop_carries(&run) && fragment_cycles(&run).count == 1) {
        best = cheaper(&run, best, plan_loop(&run));
        best = cheaper(&run, best, plan_waves(&run));
    }
    if (end - first == 1)
        best = cheaper(&run, best, plan_pivots(&run));
    return holds_its_scalars(joiner, &run, first, end) ? cheaper(&run, best, plan_blocks(&run))
                                                       : best;
}

/* Whether each local tensor that the run touches has a home, in the plan or outside it. */
static const struct node *if_housed(const struct joiner *joiner, const struct fragment *run,
                                    const struct node *plan)
{
    FOR_EACH (local, joiner->fragment->locals) {
        const struct tensor *tensor = (*local)->tensor;
        if (!plan || tensors_hold(joiner->storable, tensor) || tensors_hold(plan->housed, tensor))
            continue;
        FOR_EACH (member, run->members)
            if (member_touches(member, tensor))
                return NULL;
    }
    return plan;
}

static bool is_in_loop(const struct joiner *joiner, int group, const struct loop *loop)
{
    if (group < 0 || group >= joiner->groups.count)
        return false;
    struct members members = joiner->groups.at[group];
    FOR_EACH (member, members)
        if (!member->statement->depth || member->statement->loop[0] != loop)
            return false;
    return true;
}

static bool houses_all(const struct fragment *run, const struct node *plan)
{
    FOR_EACH (local, run->locals)
        if (!tensors_hold(plan->housed, (*local)->tensor))
            return false;
    return true;
}

static const struct node *plan_as_fused(const struct joiner *joiner, int first, int end,
                                        bool *may_grow)
{
    struct fragment run = run_of(joiner, first, end);
    const struct loop *loop = run.in_strip ? NULL : fragment_outer_loop(&run);
    const struct node *apart = NULL;
    for (int g = first; g < end; g++)
        apart = followed_by(&run, apart, joiner->alone[g]);
    const struct node *best = end - first == 1 ? if_housed(joiner, &run, apart) : NULL;
    /* Sharing a loop gains nothing unless it saves traffic or memory. */
    bool may_gain = end - first > 1 && !run.fits[1] && !run.is_cut;
    *may_grow = loop || (!run.in_strip && end - first < MOST_IN_A_STRIP);
    if (!may_gain &&
        (run.is_cut ? if_housed(joiner, &run, apart) != NULL : houses_all(&run, apart)))
        return best;
    if (!run.in_strip && end - first <= MOST_IN_A_STRIP)
        best = cheaper(&run, best, if_housed(joiner, &run, plan_strips(&run)));
    if (loop && !is_in_loop(joiner, end, loop) && (!best || !is_in_loop(joiner, first - 1, loop)))
        best = cheaper(&run, best, if_housed(joiner, &run, plan_loop(&run)));
    return best;
}

/* A strip keeps the tiles that were chosen without it, and only shapes them anew. */
static struct groups first_groups(const struct fragment *fragment)
{
    if (!fragment->members.at->tile)
        return fragment_cycles(fragment);
    struct groups groups = {0};
    for (int tile = 1, placed = 0; placed < fragment->members.count; tile++) {
        struct members members = {0};
        FOR_EACH (member, fragment->members)
            if (member->tile == tile)
                PUSH(fragment->planner->arena, members, *member);
        if (members.count)
            PUSH(fragment->planner->arena, groups, members);
        placed += members.count;
    }
    return groups;
}

const struct node *plan_fragment(const struct fragment *fragment)
{
    struct arena *arena = fragment->planner->arena;
    struct fragment draft = *fragment;
    draft.is_whole = false;
    struct joiner tiles = {&draft, first_groups(fragment), .plan_run = plan_as_tile};
    const struct prefix *tiled = join(&tiles);
    if (!tiled[tiles.groups.count].plan)
        return NULL;

    int count = 0;
    for (int end = tiles.groups.count; end; end = tiled[end].last_start)
        count++;
    struct joiner loops = {fragment,
                           {NEW_ARRAY(arena, struct members, count), count, count},
                           plan_as_fused,
                           NEW_ARRAY(arena, const struct node *, count),
                           storable_locals(fragment)};
    for (int end = tiles.groups.count, g = count - 1; end; end = tiled[end].last_start, g--) {
        loops.groups.at[g] = groups_join(arena, tiles.groups, tiled[end].last_start, end);
        loops.alone[g] = tiled[end].last_run;
        FOR_EACH (member, loops.groups.at[g])
            member->tile = g + 1;
    }
    const struct node *plan = join(&loops)[count].plan;
    if (fragment->is_whole && !fragment->planner->runner_up && plan)
        fragment->planner->runner_up = plan->runner_up;
    return plan ? house_locals(fragment, plan) : NULL;
}
