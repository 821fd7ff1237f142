/* The search for the cheapest plan for a fragment.

   Its dependence cycles are the groups, and a plan cuts them into runs.  A run is one register
   tile, or several that share strips or a loop.  Tiles are all priced.  Sharing starts at a lower
   bound, and is priced only when it turns up in the best plan so far.  When that plan holds no more
   bounds, no other can beat it.

   Past a budget of steps the search narrows: strips take the tiles that are best in cache, and only
   a few more plans are priced. */
#include "passes/plan/search.h"

#include "passes/plan/cost.h"
#include "passes/plan/runs.h"
#include "passes/plan/storage.h"

#include <math.h>

enum { EXACT_STEPS = 2500, LAST_STEP = 60000, NARROW_ROUNDS = 4 };
enum { MOST_SHARING_TILES = 16, MOST_SHARING_GROUPS = 96 };

/* Steps differ in cost a hundredfold, so the memory that they take is budgeted too. */
enum { EXACT_BYTES = 64 << 20, LAST_BYTE = 256 << 20 };

/* A strip or a loop is never free, and a narrow search prices only what promises a clear gain. */
static const double SHARING_FACTOR = 1.001, NARROW_FACTOR = 1.03;

static bool has_spent(const struct planner *planner, int64_t steps, size_t bytes)
{
    return planner->steps > steps || planner->arena->allocated - planner->allocated_before > bytes;
}

bool is_over_budget(const struct planner *planner)
{
    return has_spent(planner, LAST_STEP, LAST_BYTE);
}

bool is_exact(const struct planner *planner)
{
    return planner->is_exhaustive || !has_spent(planner, EXACT_STEPS, EXACT_BYTES);
}

struct search {
    struct runs runs;
    struct run_plans *resident; /* the tiles again, priced as if their data were in cache */
    bool is_narrow;
};

static struct run_plans *price_in_cache(const struct runs *runs, enum resource first_free)
{
    struct planner *planner = runs->fragment->planner;
    struct run_plans *ending = NEW_ARRAY(planner->arena, struct run_plans, runs->groups.count + 1);
    for (int end = 1; end <= runs->groups.count; end++)
        FOR_EACH (tile, runs->ending[end]) {
            struct run_plan run = {(*tile)->first, end, RUN_TILE, (*tile)->node,
                                   .cycles = cycles_in_cache(planner, (*tile)->node, first_free)};
            PUSH(planner->arena, ending[end], CLONE(planner->arena, struct run_plan, &run));
        }
    return ending;
}

static void add_bound(struct runs *runs, enum run_kind kind, int first, int end, double cycles)
{
    add_run(runs, kind, first, end, SHARING_FACTOR * cycles);
}

/* Sharing can at best leave the work of the tiles in cache, and one pass over their data. */
static void add_sharing_runs(struct search *search)
{
    struct runs *runs = &search->runs;
    const struct fragment *fragment = runs->fragment;
    struct planner *planner = fragment->planner;
    const struct run_plans *in_first = price_in_cache(runs, RESOURCE_L2_BYTES);
    search->resident = price_in_cache(runs, RESOURCE_L3_BYTES);
    for (int first = 0; first < runs->groups.count; first++) {
        int last = (int)fmin(runs->groups.count, first + MOST_SHARING_GROUPS);
        const struct front *tiled = join_runs(planner, search->resident, first, last, 0);
        const struct front *rows = join_runs(planner, in_first, first, last, 0);
        struct usages usages = {0};
        for (int end = first + 1; end <= last && tiled[end - first].count; end++) {
            const struct partial_plan *tiles = fastest_of(tiled[end - first]);
            add_usages(planner->arena, &usages, runs->usages[end - 1]);
            bool is_needed = lacks_room(runs, tiles);
            if (!is_needed && (fragment->is_cut || fragment->fits[1] || tiles->runs == 1))
                continue;
            double bytes = streamed_bytes(usages, locals_within(runs, first, end));
            if (tiles->runs <= MOST_SHARING_TILES)
                add_bound(runs, RUN_STRIPS, first, end,
                          tiles->cycles + stream_cycles(fragment, bytes, RESOURCE_L3_BYTES));
            if (is_whole_loop(runs, first, end))
                add_bound(runs, RUN_LOOP, first, end,
                          fastest_of(rows[end - first])->cycles +
                              stream_cycles(fragment, bytes, RESOURCE_L2_BYTES));
        }
    }
}

static const struct partial_plan *best_plan(const struct runs *runs, const struct run_plans *ending,
                                            int first, int end, double room)
{
    return fastest_of(join_runs(runs->fragment->planner, ending, first, end, room)[end - first]);
}

static const struct partial_plan *best_of_all(const struct runs *runs)
{
    return best_plan(runs, runs->ending, 0, runs->groups.count, runs->fragment->planner->room);
}

/* The strip then only shapes them anew. */
static void fix_tiles(const struct search *search, const struct run_plan *run,
                      struct fragment *part)
{
    const struct runs *runs = &search->runs;
    struct run_plans tiles =
        runs_of(part->planner->arena, best_plan(runs, search->resident, run->first, run->end, 0));
    FOR_EACH (member, part->members)
        for (member->tile = 1; tiles.at[member->tile - 1]->end <= runs->group_of[member->index];)
            member->tile++;
}

static void price_sharing(struct search *search, struct run_plan *run)
{
    const struct runs *runs = &search->runs;
    struct fragment part = run_fragment(runs, run->first, run->end);
    if (search->is_narrow && run->kind == RUN_STRIPS)
        fix_tiles(search, run, &part);
    part.planner->steps++;
    set_run_node(runs, run, run->kind == RUN_LOOP ? plan_loop(&part) : plan_strips(&part));
    /* Part of a loop is kept as written only to give its scalars a home. */
    if (run->kind == RUN_STRIPS && isinf(run->whole_bytes) &&
        !is_whole_loop(runs, run->first, run->end) && shares_a_loop(runs, run->first, run->end))
        set_run_node(runs, run, plan_loop(&part));
}

/* `is_cut` says where runs may still begin and end; null for nowhere. */
static void narrow_bounds(const struct runs *runs, const bool *is_cut)
{
    for (int end = 1; end <= runs->groups.count; end++)
        FOR_EACH (run, runs->ending[end]) {
            bool stays =
                is_cut && ((*run)->kind == RUN_LOOP || (is_cut[(*run)->first] && is_cut[end]));
            if (!(*run)->node)
                (*run)->cycles *= stays ? NARROW_FACTOR : INFINITY;
        }
}

static void narrow_search(struct search *search)
{
    const struct runs *runs = &search->runs;
    int count = runs->groups.count;
    bool *is_cut = NEW_ARRAY(runs->fragment->planner->arena, bool, count + 1);
    is_cut[0] = true;
    for (const struct partial_plan *plan = best_plan(runs, search->resident, 0, count, 0);
         plan && plan->last; plan = plan->before)
        is_cut[plan->last->end] = true;
    for (int end = 1; end < count; end++)
        is_cut[end] |= !shares_a_loop(runs, end - 1, end + 1);
    narrow_bounds(runs, is_cut);
    search->is_narrow = true;
}

static const struct partial_plan *price_until_settled(struct search *search)
{
    const struct runs *runs = &search->runs;
    struct planner *planner = runs->fragment->planner;
    for (int rounds = 0;;) {
        if (!search->is_narrow && !is_exact(planner) && search->resident)
            narrow_search(search);
        if (rounds == NARROW_ROUNDS || is_over_budget(planner))
            narrow_bounds(runs, NULL);
        const struct partial_plan *best = best_of_all(runs);
        bool is_settled = true, is_feasible = true;
        for (const struct partial_plan *plan = best; plan && plan->last; plan = plan->before)
            if (!plan->last->node) {
                is_settled = false;
                price_sharing(search, plan->last);
                is_feasible &= plan->last->node && isfinite(plan->last->whole_bytes);
            }
        if (is_settled)
            return best;
        rounds += search->is_narrow && is_feasible;
    }
}

static const struct node *assemble(const struct fragment *fragment, const struct partial_plan *plan)
{
    const struct node *node = NULL;
    struct run_plans runs = runs_of(fragment->planner->arena, plan);
    FOR_EACH (run, runs)
        node = followed_by(fragment, node, (*run)->node);
    return node;
}

/* The best plan that does without the winner's longest run, or else that run's next best shape. */
static void note_runner_up(const struct runs *runs, const struct partial_plan *best)
{
    struct run_plan *longest = best->last;
    for (const struct partial_plan *plan = best; plan->last; plan = plan->before)
        longest = plan->last->cycles > longest->cycles ? plan->last : longest;
    narrow_bounds(runs, NULL);
    longest->cycles = INFINITY;
    const struct partial_plan *second = best_of_all(runs);
    const struct node *node = second ? assemble(runs->fragment, second) : longest->node->runner_up;
    const struct node **held = &runs->fragment->planner->runner_up;
    if (node && (!*held || node->cycles < (*held)->cycles))
        *held = node;
}

const struct node *plan_fragment(const struct fragment *fragment)
{
    struct search search = {.runs = runs_new(fragment)};
    add_tile_runs(&search.runs);
    if (!fragment->in_strip)
        add_sharing_runs(&search);
    const struct partial_plan *best = price_until_settled(&search);
    fragment->planner->considered += search.runs.count;
    fragment->planner->pruned += search.runs.count - (best ? best->runs : 0);
    if (!best)
        return NULL;
    const struct node *plan = house_locals(fragment, assemble(fragment, best));
    if (fragment->is_whole)
        note_runner_up(&search.runs, best);
    return plan;
}
