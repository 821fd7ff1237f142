/* From a region to its plan, and whether that plan is worth having. */
#include "passes/plan/plan.h"

#include "passes/plan/algebra.h"
#include "passes/plan/cost.h"
#include "passes/plan/search.h"
#include "passes/plan/summary.h"
#include "passes/plan/threshold.h"
#include "passes/plan/tile.h"

#include <math.h>

/* The model is rough, so a small predicted gain is none.  Traffic that fusion saves is surer, and
   a lone loop may well be short and called often. */
static const double LEAST_GAIN = 1.2, FUSED_GAIN = 1.1, LONE_LOOP_GAIN = 1.7;
/* Below this, a kernel is not worth versions for special sizes. */
static const double MODEST_GAIN = 2;

/* An array that shrinks to a strip stays in cache, however wrong the guess at its size. */
static const double SHRUNK_GAIN = 1.05;

enum { TRIVIAL_SIZE = 8, CHAIN_LINKS = 2 };

static struct fragment whole_region(struct planner *planner, struct privatised privatised)
{
    struct fragment outside = {.planner = planner, .context = planner->region->known};
    FOR_EACH (tensor, privatised.contained)
        PUSH(planner->arena, outside.locals,
             CLONE(planner->arena, struct buffer, &(struct buffer){.tensor = *tensor}));
    struct fragment whole = fragment_of(&outside, privatised.statements);
    whole.is_whole = true;
    size_caches(&whole);
    if (!sizes_are_guessed(planner->region))
        settle_in_caches(&whole);
    return whole;
}

/* Expanding an array over a loop frees that loop's rounds, but rules out plans that need the array
   whole, so both are tried. */
static const struct node *with_arrays_expanded(const struct fragment *as_written,
                                               struct statements statements,
                                               const struct node *root)
{
    struct planner *planner = as_written->planner;
    struct statements lent =
        privatise_workspaces(planner->solver, statements, planner->region->known);
    struct privatised privatised = privatise(planner->solver, lent, planner->region->known, true);
    if (!privatised.expanded_memory && lent.count == statements.count)
        return root;
    struct fragment whole = whole_region(planner, privatised);
    const struct node *expanded = plan_fragment(&whole);
    bool is_safer = expanded && !expanded->borrows_memory && privatised.expanded_memory &&
                    sizes_are_guessed(planner->region) &&
                    expanded->cycles < SHRUNK_GAIN * root->cycles;
    return is_safer ? expanded : cheaper(as_written, root, expanded);
}

/* The sizes decide which order of a chain of products is less work, so the kernel has both. */
static const struct node *with_chains(struct planner *planner, struct privatised privatised,
                                      const struct node *as_written, struct strings *changes,
                                      int links)
{
    struct arena *arena = planner->arena;
    struct rechaining other = links && planner->region->permissions.reassociate
                                  ? rechain_products(arena, privatised)
                                  : (struct rechaining){0};
    if (!other.statements.count)
        return as_written;
    privatised = privatise(planner->solver, other.statements, planner->region->known, false);
    struct fragment whole = whole_region(planner, privatised);
    whole.is_whole = false;
    const struct node *reordered = plan_fragment(&whole);
    if (!reordered)
        return as_written;
    name_once(arena, changes, "matrix chain reordered");
    struct polys conditions = {0};
    PUSH(arena, conditions, other.saving);
    struct node *choice =
        node_choice(arena, conditions,
                    with_chains(planner, privatised, reordered, changes, links - 1), as_written);
    if (poly_estimate(other.saving) >= 0) {
        choice->cost = reordered->cost;
        choice->cycles = reordered->cycles;
        choice->flops = reordered->flops;
    }
    return choice;
}

static const bool *find_ties(struct arena *arena, const struct region *region,
                             const struct node *root)
{
    bool *tied = NEW_ARRAY(arena, bool, region->nest_count + 1);
    bool in_parts = root->kind == NODE_SEQUENCE && !root->buffers.count;
    struct nodes parts = in_parts ? root->children : (struct nodes){&root, 1, 1};
    FOR_EACH (part, parts)
        for (int nest = (*part)->first_nest; nest < (*part)->last_nest; nest++)
            tied[nest] = true;
    return tied;
}

static bool is_lone_loop(const struct region *region)
{
    const struct loop *loop = NULL;
    FOR_EACH (statement, region->statements) {
        if ((*statement)->depth > 1 ||
            (loop && (*statement)->depth && (*statement)->loop[0] != loop))
            return false;
        loop = (*statement)->depth ? (*statement)->loop[0] : loop;
    }
    return true;
}

static bool is_trivial(const struct region *region)
{
    int size = 0;
    FOR_EACH (statement, region->statements)
        size += (*statement)->depth ? (*statement)->value->size : 0;
    return is_lone_loop(region) && size < TRIVIAL_SIZE;
}

static struct refusal refuse(struct place place, const char *cause, const char *remedy)
{
    return (struct refusal){.place = place, .cause = cause, .remedy = remedy};
}

static struct refusal why_not(const struct fragment *whole)
{
    struct arena *arena = whole->planner->arena;
    const struct statement *heaviest = heaviest_statement(arena, fragment_statements(whole));
    const struct region *region = whole->planner->region;
    FOR_EACH (link, whole->links) {
        const struct dependence *dependence = link->dependence;
        const struct statement *to = whole->members.at[link->to].statement;
        if (!heaviest->depth || whole->members.at[link->from].statement != heaviest ||
            statements_common_depth(heaviest, to) < heaviest->depth ||
            !(dependence->levels >> (heaviest->depth - 1) & 1))
            continue;
        const char *counter = symbol_text(arena, heaviest->loop[heaviest->depth - 1]->counter);
        if (!dependence->from_access)
            return refuse(heaviest->place,
                          arena_format(arena,
                                       "calls may set errno to different values, so the "
                                       "loop over '%s' keeps its order",
                                       counter),
                          "compile with -fno-math-errno");
        enum op op;
        bool is_sum = accumulated_term(heaviest, &op) && scalar_is_float(heaviest->value->type) &&
                      access_equal(dependence->from_access, dependence->to_access) &&
                      !region->permissions.reassociate;
        return refuse(
            heaviest->place,
            arena_format(arena,
                         "'%s' depends on an earlier step, so the loop over '%s' keeps its order",
                         access_text(arena, dependence->to_access), counter),
            is_sum ? "allow reordering with -ffast-math or '#pragma omp simd reduction'" : NULL);
    }
    return refuse(region->place, "GCC's own code is predicted to be about as fast", NULL);
}

static bool pays(const struct region *region, const struct plan *plan, const struct node *source,
                 const struct node *root)
{
    FOR_EACH (size, plan->worthwhile)
        if (poly_is_constant(*size, NULL) && poly_estimate(*size) < 0)
            return false;

    double gain = is_lone_loop(region)     ? LONE_LOOP_GAIN
                  : region->nest_count > 1 ? FUSED_GAIN
                                           : LEAST_GAIN;
    return !is_trivial(region) && source->cycles >= gain * root->cycles;
}

/* A run of nests that is too long to search may still fuse by halves. */
static const bool *tied_in_halves(struct arena *arena, const struct region *region)
{
    bool *tied = NEW_ARRAY(arena, bool, region->nest_count + 1);
    for (int nest = 0; nest < region->nest_count; nest++)
        tied[nest] = nest + 1 != region->nest_count / 2;
    return tied;
}

const struct plan *plan_region(struct arena *arena, const struct region *region,
                               const struct plan_request *request)
{
    struct planner planner = {arena,
                              region,
                              request,
                              request->target,
                              solver_new(arena),
                              .room = request->target->has_pool ? BUFFER_BYTES : STACK_BUFFER_BYTES,
                              .allocated_before = arena->allocated};
    struct plan *plan = NEW(arena, struct plan);
    *plan = (struct plan){.region = region,
                          .target = request->target,
                          .tied = NEW_ARRAY(arena, bool, region->nest_count + 1)};
    describe_region(arena, region, &plan->summary);

    struct strings changes = {0};
    struct statements statements =
        simplify_statements(arena, forward_stores(arena, share_twins(arena, region->statements)),
                            &region->permissions, &changes);
    struct privatised privatised = privatise(planner.solver, statements, region->known, false);
    struct fragment whole = whole_region(&planner, privatised);
    struct node source = price_as_written(&whole);
    plan->summary.as_written = source.cost;
    plan->summary.l1_bytes_as_written = source.l1_bytes;

    const struct node *root = is_trivial(region) && !request->force ? NULL : plan_fragment(&whole);
    if (root) {
        root = with_arrays_expanded(&whole, statements, root);
        root = with_chains(&planner, privatised, root, &changes, CHAIN_LINKS);
        plan->tied = find_ties(arena, region, root);
    }
    if (!root && is_over_budget(&planner))
        plan->tied = tied_in_halves(arena, region);
    if (root && !request->force)
        plan->worthwhile = worthwhile_sizes(&whole, &source, root);
    if (arena->overflowed)
        plan->refusal = refuse(region->place, "its subscripts are too intricate", NULL);
    else if (!root && is_over_budget(&planner))
        plan->refusal = refuse(region->place, "the search for a plan is over its budget", NULL);
    else if (!root || !(request->force || pays(region, plan, &source, root)))
        plan->refusal = why_not(&whole);
    else {
        plan->root = add_variants(arena, root,
                                  source.cycles < MODEST_GAIN * root->cycles && !request->force);
        plan->is_bound_by_memory = !heaviest_tile(root)->tile->row.counter &&
                                   root->cost.spent[RESOURCE_ISSUE] < root->cycles / 2;
        plan->summary.float_changes = changes;
        describe_plan(&whole, plan->root, &plan->summary);
    }
    solver_free(planner.solver);
    return plan;
}
