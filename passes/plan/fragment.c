#include "passes/plan/fragment.h"

#include <stdlib.h>

static void find_links(struct fragment *fragment)
{
    struct arena *arena = fragment->planner->arena;
    int *place = NEW_ARRAY(arena, int, fragment->dependences->statements.count);
    for (int m = 0; m < fragment->members.count; m++)
        place[fragment->members.at[m].index] = m + 1;
    fragment->links = (struct links){0};
    FOR_EACH (dependence, fragment->dependences->all)
        if (place[dependence->from] && place[dependence->to])
            PUSH(arena, fragment->links,
                 ((struct link){dependence, place[dependence->from] - 1,
                                place[dependence->to] - 1}));
}

struct fragment fragment_of(const struct fragment *outer, struct statements statements)
{
    struct arena *arena = outer->planner->arena;
    struct fragment fragment = *outer;
    fragment.is_whole = false;
    fragment.members = (struct members){0};
    for (int s = 0; s < statements.count; s++)
        PUSH(
            arena, fragment.members,
            ((struct member){statements.at[s], statement_accesses(arena, statements.at[s]), s, 0}));
    fragment.dependences = find_dependences(outer->planner->solver, statements, outer->context);
    find_links(&fragment);
    return fragment;
}

bool member_touches(const struct member *member, const struct tensor *tensor)
{
    FOR_EACH (access, member->accesses)
        if ((*access)->tensor == tensor)
            return true;
    return false;
}

static int count_users(struct members members, const struct tensor *tensor)
{
    int users = 0;
    FOR_EACH (member, members)
        users += member_touches(member, tensor);
    return users;
}

struct fragment fragment_part(const struct fragment *fragment, struct members members)
{
    struct fragment part = *fragment;
    part.members = members;
    part.is_whole = false;
    part.locals = (struct buffers){0};
    FOR_EACH (local, fragment->locals) {
        int users = count_users(members, (*local)->tensor);
        if (users && users == count_users(fragment->members, (*local)->tensor))
            PUSH(fragment->planner->arena, part.locals, *local);
    }
    find_links(&part);
    return part;
}

struct statements fragment_statements(const struct fragment *fragment)
{
    struct statements statements = {0};
    FOR_EACH (member, fragment->members)
        PUSH(fragment->planner->arena, statements, member->statement);
    return statements;
}

const struct loop *fragment_outer_loop(const struct fragment *fragment)
{
    const struct statement *first = fragment->members.at[0].statement;
    const struct statement *last = fragment->members.at[fragment->members.count - 1].statement;
    return statements_common_depth(first, last) ? first->loop[0] : NULL;
}

struct statements fragment_loop_body(const struct fragment *fragment)
{
    struct statements body = {0};
    FOR_EACH (member, fragment->members) {
        struct statement *inner =
            CLONE(fragment->planner->arena, struct statement, member->statement);
        inner->depth--;
        for (int d = 0; d < inner->depth; d++)
            inner->loop[d] = inner->loop[d + 1];
        PUSH(fragment->planner->arena, body, inner);
    }
    return body;
}

/* Tarjan's algorithm, walking dependences backwards from each member in source order, so that
   a group is listed after all that it needs and otherwise as early as the source has it. */
struct cycle_search {
    const struct fragment *fragment;
    const bool *needs; /* [to * count + from] */
    int *order, *lowest, *stack, *group;
    int visited, depth, groups;
};

static void visit(struct cycle_search *search, int member)
{
    int count = search->fragment->members.count;
    search->order[member] = search->lowest[member] = ++search->visited;
    search->stack[search->depth++] = member;
    for (int other = 0; other < count; other++) {
        if (!search->needs[member * count + other])
            continue;
        if (!search->order[other])
            visit(search, other);
        if (!search->group[other] && search->lowest[other] < search->lowest[member])
            search->lowest[member] = search->lowest[other];
    }
    if (search->lowest[member] != search->order[member])
        return;
    search->groups++;
    while (!search->group[member])
        search->group[search->stack[--search->depth]] = search->groups;
}

struct groups fragment_cycles(const struct fragment *fragment)
{
    struct arena *arena = fragment->planner->arena;
    int count = fragment->members.count;
    bool *needs = NEW_ARRAY(arena, bool, count *count);
    FOR_EACH (link, fragment->links)
        needs[link->to * count + link->from] = true;
    struct cycle_search search = {.fragment = fragment,
                                  .needs = needs,
                                  .order = NEW_ARRAY(arena, int, count),
                                  .lowest = NEW_ARRAY(arena, int, count),
                                  .stack = NEW_ARRAY(arena, int, count),
                                  .group = NEW_ARRAY(arena, int, count)};
    for (int m = 0; m < count; m++)
        if (!search.order[m])
            visit(&search, m);
    struct groups groups = {NEW_ARRAY(arena, struct members, search.groups), search.groups,
                            search.groups};
    for (int m = 0; m < count; m++)
        PUSH(arena, groups.at[search.group[m] - 1], fragment->members.at[m]);
    return groups;
}

static int compare_members(const void *a, const void *b)
{
    return ((const struct member *)a)->index - ((const struct member *)b)->index;
}

struct members groups_join(struct arena *arena, struct groups groups, int first, int end)
{
    struct members members = {0};
    for (int g = first; g < end; g++)
        FOR_EACH (member, groups.at[g])
            PUSH(arena, members, *member);
    if (members.count > 1)
        qsort(members.at, (size_t)members.count, sizeof *members.at, compare_members);
    return members;
}

struct statement *statement_restrict(struct arena *arena, const struct statement *statement,
                                     struct polys conditions)
{
    struct statement *restricted = CLONE(arena, struct statement, statement);
    restricted->conditions = polys_join(arena, statement->conditions, conditions);
    return restricted;
}

struct bounds position_bounds(const struct statement *statement, const struct poly *position)
{
    struct arena *arena = position->arena;
    return bounds_of(statement_domain(arena, statement), position,
                     statement_counters(arena, statement));
}

const struct poly *invariant_extent(struct bounds bounds, struct polys context)
{
    const struct poly *least = NULL;
    for (int widen = 0; widen < 2 && !least; widen++)
        FOR_EACH (lower, bounds.lower)
            FOR_EACH (upper, bounds.upper) {
                const struct poly *extent = poly_sub(*upper, *lower);
                if (widen) {
                    struct symbols outside = {0};
                    FOR_EACH (fact, context)
                        collect_counters(*fact, &outside);
                    extent = bounds_range(bounds_of(context, extent, outside)).upper;
                }
                if (extent && !poly_varies(extent))
                    least = least ? poly_min(least, extent) : extent;
            }
    return least;
}
