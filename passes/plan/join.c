#include "passes/plan/join.h"

#include <math.h>

static bool dominates(const struct partial_plan *a, const struct partial_plan *b)
{
    return a->cycles <= b->cycles && a->whole_bytes <= b->whole_bytes &&
           a->whole_bytes + a->passing_bytes <= b->whole_bytes + b->passing_bytes;
}

static void offer(struct arena *arena, struct front *front, struct partial_plan plan)
{
    FOR_EACH (held, *front)
        if (dominates(*held, &plan))
            return;
    int kept = 0;
    FOR_EACH (held, *front)
        if (!dominates(&plan, *held))
            front->at[kept++] = *held;
    front->count = kept;
    PUSH(arena, *front, CLONE(arena, struct partial_plan, &plan));
}

struct front *join_runs(struct planner *planner, const struct run_plans *ending, int first, int end,
                        double room)
{
    struct front *fronts = NEW_ARRAY(planner->arena, struct front, end - first + 1);
    offer(planner->arena, fronts, (struct partial_plan){0});
    for (int cut = first + 1; cut <= end; cut++)
        FOR_EACH (each, ending[cut]) {
            struct run_plan *run = *each;
            if (run->first < first || isinf(run->cycles))
                continue;
            FOR_EACH (before, fronts[run->first - first]) {
                struct partial_plan plan = {run,
                                            *before,
                                            (*before)->cycles + run->cycles,
                                            (*before)->whole_bytes + run->whole_bytes,
                                            fmax((*before)->passing_bytes, run->passing_bytes),
                                            (*before)->runs + 1};
                if (plan.whole_bytes + plan.passing_bytes <= room)
                    offer(planner->arena, &fronts[cut - first], plan);
            }
        }
    return fronts;
}

const struct partial_plan *fastest_of(struct front front)
{
    const struct partial_plan *fastest = NULL;
    FOR_EACH (plan, front)
        if (!fastest || (*plan)->cycles < fastest->cycles)
            fastest = *plan;
    return fastest;
}

struct run_plans runs_of(struct arena *arena, const struct partial_plan *plan)
{
    struct run_plans runs = {NEW_ARRAY(arena, struct run_plan *, plan->runs), plan->runs,
                             plan->runs};
    for (; plan->last; plan = plan->before)
        runs.at[plan->runs - 1] = plan->last;
    return runs;
}
