#include "passes/plan/runs.h"

#include "passes/plan/storage.h"

#include <math.h>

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

static struct lifetime lifetime_of(const struct runs *runs, const struct buffer *local)
{
    struct lifetime life = {local->tensor, runs->groups.count, 0,
                            whole_bytes(runs->fragment, local), 0};
    FOR_EACH (member, runs->fragment->members)
        if (member_touches(member, local->tensor)) {
            int group = runs->group_of[member->index];
            life.first = group < life.first ? group : life.first;
            life.end = group >= life.end ? group + 1 : life.end;
        }
    const struct fragment *fragment = runs->fragment;
    if (fragment->in_strip || !fragment->fits[CACHE_LEVELS - 1] || life.bytes > 0 ||
        !sizes_are_guessed(fragment->planner->region) || complete_buffer(fragment, local))
        return life;
    struct cost cost = {0};
    for (int g = life.first; g < life.end; g++)
        FOR_EACH (usage, runs->usages[g])
            cost.spent[RESOURCE_DRAM_BYTES] += usage->tensor == local->tensor ? usage->bytes : 0;
    life.risk_cycles = cost_cycles(&cost, fragment->planner->target->cpu);
    return life;
}

struct runs runs_new(const struct fragment *fragment)
{
    struct arena *arena = fragment->planner->arena;
    struct runs runs = {.fragment = fragment, .groups = first_groups(fragment)};
    runs.group_of = NEW_ARRAY(arena, int, fragment->dependences->statements.count);
    runs.usages = NEW_ARRAY(arena, struct usages, runs.groups.count);
    runs.ending = NEW_ARRAY(arena, struct run_plans, runs.groups.count + 1);
    for (int g = 0; g < runs.groups.count; g++)
        FOR_EACH (member, runs.groups.at[g]) {
            runs.group_of[member->index] = g;
            if (!fragment->in_strip)
                add_usages(arena, &runs.usages[g],
                           usages_of(arena, (struct statements){&member->statement, 1, 1}));
        }
    FOR_EACH (local, fragment->locals)
        PUSH(arena, runs.lifetimes, lifetime_of(&runs, *local));
    return runs;
}

struct fragment run_fragment(const struct runs *runs, int first, int end)
{
    struct arena *arena = runs->fragment->planner->arena;
    return fragment_part(runs->fragment, groups_join(arena, runs->groups, first, end));
}

/* A tensor is charged to the run in which its life begins. */
static void charge_tensors_left_whole(const struct runs *runs, struct run_plan *run)
{
    run->whole_bytes = 0;
    FOR_EACH (life, runs->lifetimes)
        if (life->first >= run->first && life->first < run->end &&
            (run->node ? !tensors_hold(run->node->housed, life->tensor)
                       : life->end > run->end || isinf(run->cycles))) {
            run->whole_bytes += life->bytes;
            run->cycles += life->risk_cycles;
        }
}

struct run_plan *add_run(struct runs *runs, enum run_kind kind, int first, int end, double bound)
{
    struct arena *arena = runs->fragment->planner->arena;
    struct run_plan *run = NEW(arena, struct run_plan);
    *run = (struct run_plan){.first = first, .end = end, .kind = kind, .cycles = bound};
    charge_tensors_left_whole(runs, run);
    PUSH(arena, runs->ending[end], run);
    runs->count++;
    return run;
}

void set_run_node(const struct runs *runs, struct run_plan *run, const struct node *node)
{
    run->node = node;
    run->cycles = node ? node->cycles : INFINITY;
    run->passing_bytes = node ? node->scratch_bytes : 0;
    charge_tensors_left_whole(runs, run);
}

/* A loop's statements are neighbours in the source, and so are their groups. */
bool shares_a_loop(const struct runs *runs, int first, int end)
{
    if (first < 0 || end > runs->groups.count)
        return false;
    struct members last = runs->groups.at[end - 1];
    return statements_common_depth(runs->groups.at[first].at->statement,
                                   last.at[last.count - 1].statement);
}

bool is_whole_loop(const struct runs *runs, int first, int end)
{
    return shares_a_loop(runs, first, end) && !shares_a_loop(runs, first - 1, end) &&
           !shares_a_loop(runs, first, end + 1);
}

struct tensors locals_within(const struct runs *runs, int first, int end)
{
    struct tensors locals = {0};
    FOR_EACH (life, runs->lifetimes)
        if (life->first >= first && life->end <= end)
            PUSH(runs->fragment->planner->arena, locals, life->tensor);
    return locals;
}

bool lacks_room(const struct runs *runs, const struct partial_plan *plan)
{
    int first = 0, end = plan->last->end;
    struct tensors housed = {0};
    for (; plan->last; plan = plan->before) {
        first = plan->last->first;
        FOR_EACH (tensor, plan->last->node->housed)
            PUSH(runs->fragment->planner->arena, housed, *tensor);
    }
    double bytes = 0;
    FOR_EACH (life, runs->lifetimes)
        if (life->first >= first && life->end <= end && !tensors_hold(housed, life->tensor))
            bytes += life->risk_cycles > 0 ? INFINITY : life->bytes;
    return bytes > runs->fragment->planner->room;
}
