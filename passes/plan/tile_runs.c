/* Plans each run of neighbouring groups that can be one register tile.

   A run is open while it may still grow.  Once the budget for an exact search is spent, only a few
   stay open, and a long one is planned at ever fewer of its lengths. */
#include "passes/plan/runs.h"
#include "passes/plan/search.h"
#include "passes/plan/tile.h"

#include <math.h>

enum { BEAM = 2, LONG_RUN = 12 };

struct open_run {
    int first;
    double cycles; /* with the best plan for what comes before it */
};

struct open_runs LIST(struct open_run);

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
static bool holds_its_scalars(const struct runs *runs, const struct fragment *run, int first,
                              int end)
{
    FOR_EACH (local, runs->fragment->locals) {
        bool is_local = (*local)->tensor->storage != STORAGE_PRIVATE, is_touched = false;
        FOR_EACH (own, run->locals)
            is_local |= *own == *local;
        FOR_EACH (member, run->members)
            is_touched |= member_touches(member, (*local)->tensor);
        if (is_touched && !is_local)
            return false;
    }
    return end - first == 1 || (touches_a_scalar(runs->groups.at[first], run) &&
                                touches_a_scalar(runs->groups.at[end - 1], run));
}

static const struct node *plan_as_tile(const struct runs *runs, int first, int end, bool *may_grow)
{
    struct fragment run = run_fragment(runs, first, end);
    const struct node *best = plan_tile(&run) ?: plan_serial(&run);
    if (!best && run.members.at->tile) {
        FOR_EACH (member, run.members)
            member->tile = 0;
        *may_grow = false;
        return plan_fragment(&run);
    }
    *may_grow =
        !run.members.at->tile && (best || fragment_outer_loop(&run) || has_like_loops(&run));
    if (!fragment_outer_loop(&run))
        return best;
    if (end - first == 1 && outer_loop_carries(&run) && fragment_cycles(&run).count == 1) {
        best = cheaper(&run, best, plan_loop(&run));
        best = cheaper(&run, best, plan_waves(&run));
    }
    if (end - first == 1)
        best = cheaper(&run, best, plan_pivots(&run));
    return holds_its_scalars(runs, &run, first, end) ? cheaper(&run, best, plan_blocks(&run))
                                                     : best;
}

static bool is_due(const struct runs *runs, int first, int end)
{
    int length = end - first;
    if (is_exact(runs->fragment->planner) || length <= LONG_RUN || end == runs->groups.count)
        return true;
    int stride = 1 << (30 - __builtin_clz((unsigned)length));
    return length % stride == 0 || is_whole_loop(runs, first, end);
}

/* The oldest run stays, since a loop can only be shared by all that the source has in it. */
static void narrow(struct planner *planner, struct open_runs *open)
{
    while (!is_exact(planner) && open->count > BEAM) {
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

void add_tile_runs(struct runs *runs)
{
    struct planner *planner = runs->fragment->planner;
    double *least = NEW_ARRAY(planner->arena, double, runs->groups.count + 1);
    struct open_runs open = {0};
    for (int end = 1; end <= runs->groups.count && !is_over_budget(planner); end++) {
        PUSH(planner->arena, open, ((struct open_run){end - 1, 0}));
        least[end] = INFINITY;
        int kept = 0;
        FOR_EACH (run, open) {
            bool may_grow = true;
            const struct node *node = is_due(runs, run->first, end)
                                          ? plan_as_tile(runs, run->first, end, &may_grow)
                                          : NULL;
            double cycles = node ? least[run->first] + node->cycles : INFINITY;
            least[end] = fmin(least[end], cycles);
            if (node)
                set_run_node(runs, add_run(runs, RUN_TILE, run->first, end, 0), node);
            if (may_grow)
                open.at[kept++] = (struct open_run){run->first, cycles};
        }
        open.count = kept;
        narrow(planner, &open);
    }
}
