/* From a region to its plan, and whether that plan is worth having. */
#include "passes/plan/plan.h"

#include "passes/ir/assumptions.h"
#include "passes/plan/algebra.h"
#include "passes/plan/boxes.h"
#include "passes/plan/cost.h"
#include "passes/plan/dense.h"
#include "passes/plan/search.h"
#include "passes/plan/summary.h"
#include "passes/plan/threshold.h"
#include "passes/plan/tile.h"
#include "passes/plan/versions.h"

#include <math.h>

/* The model is rough, so a small predicted gain is none.  Traffic that fusion saves is surer, and
   a lone loop may well be short and called often. */
static const double LEAST_GAIN = 1.2, FUSED_GAIN = 1.1, LONE_LOOP_GAIN = 1.7;
/* Below this, a kernel is not worth versions for special sizes. */
static const double MODEST_GAIN = 2;

enum { TRIVIAL_SIZE = 8 };

static const bool *find_ties(struct version version)
{
    const struct node *root = version.root;
    bool in_parts = root->kind == NODE_SEQUENCE && !root->buffers.count;
    struct nodes parts = in_parts ? root->children : (struct nodes){&root, 1, 1};
    FOR_EACH (part, parts)
        tie_nests(version.tied, (*part)->first_nest, (*part)->last_nest);
    return version.tied;
}

static int longest_tie(const struct region *region, const bool *tied)
{
    int longest = 0;
    for (int nest = 0, length = 1; nest + 1 < region->nest_count; nest++) {
        length = tied[nest] ? length + 1 : 1;
        longest = length > 1 && length > longest ? length : longest;
    }
    return longest;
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

/* The guard reads some operands once more, to see how large their elements are. */
static double scan_cycles(const struct fragment *whole)
{
    enum { BYTES_PER_CYCLE = 12 };
    const struct assumptions *assumptions = whole->planner->region->assumptions;
    double bytes = 0;
    for (int a = 0; assumptions && a < assumptions->count; a++) {
        const struct span *span = assumptions->at[a].span[0];
        if (assumptions->at[a].kind != ASSUME_MODERATE && assumptions->at[a].kind != ASSUME_NORMAL)
            continue;
        double own = poly_estimate(poly_sub(span->high, span->low));
        for (int d = 0; d < span->depth; d++)
            own *= fmax(
                poly_estimate(poly_sub(span->loop[d].upper.at[0], span->loop[d].lower.at[0])), 1);
        bytes += own;
    }
    return bytes / BYTES_PER_CYCLE + stream_cycles(whole, bytes, RESOURCE_L2_BYTES);
}

static bool pays(const struct fragment *whole, const struct plan *plan, const struct node *source,
                 const struct node *root)
{
    const struct region *region = whole->planner->region;
    FOR_EACH (size, plan->worthwhile)
        if (poly_is_constant(*size, NULL) && poly_estimate(*size) < 0)
            return false;

    double gain = is_lone_loop(region)     ? LONE_LOOP_GAIN
                  : region->nest_count > 1 ? FUSED_GAIN
                                           : LEAST_GAIN;
    return !is_trivial(region) && source->cycles >= gain * (root->cycles + scan_cycles(whole));
}

/* A run of nests that is too long to search may still fuse by halves. */
static const bool *tied_in_halves(struct arena *arena, const struct region *region)
{
    bool *tied = NEW_ARRAY(arena, bool, region->nest_count + 1);
    for (int nest = 0; nest < region->nest_count; nest++)
        tied[nest] = nest + 1 != region->nest_count / 2;
    return tied;
}

static uint64_t temporaries_among(struct tensors tensors)
{
    uint64_t ids = 0;
    FOR_EACH (tensor, tensors)
        if ((*tensor)->storage == STORAGE_TEMPORARY && (unsigned)(*tensor)->id < 64)
            ids |= UINT64_C(1) << (*tensor)->id;
    return ids;
}

static struct plan *plan_statements(struct arena *arena, const struct region *region,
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

    struct version version = {.tied = NEW_ARRAY(arena, bool, region->nest_count + 1)};
    struct statements statements = simplify_statements(
        arena, forward_stores(arena, share_twins(arena, without_zero_tests(arena, region))),
        &region->permissions, &version.float_changes);
    bool *is_gone = NEW_ARRAY(arena, bool, region->nest_count + 1);
    statements = drop_dead_fills(planner.solver, statements, region->known, is_gone);
    version.privatised = privatise(planner.solver, statements, region->known, false);
    plan->overwritten = temporaries_among(version.privatised.contained);
    size_caches(&planner, statements);
    struct fragment whole = whole_region(&planner, version.privatised);
    struct node source = price_as_written(&whole);
    plan->summary.as_written = source.cost;
    plan->summary.l1_bytes_as_written = source.l1_bytes;

    version.root = is_trivial(region) && !request->force ? NULL : plan_fragment(&whole);
    if (version.root) {
        version = best_version(&whole, version, statements);
        plan->summary.fused_loops = longest_tie(region, version.tied);
        for (int nest = 0; nest < region->nest_count; nest++)
            version.tied[nest] |= is_gone[nest];
        plan->tied = find_ties(version);
    }
    const struct node *root = version.root;
    if (!root && is_over_budget(&planner))
        plan->tied = tied_in_halves(arena, region);
    if (root && !request->force)
        plan->worthwhile = worthwhile_sizes(&whole, &source, root);
    if (arena->overflowed)
        plan->refusal = refuse(region->place, "its subscripts are too intricate", NULL);
    else if (!root && is_over_budget(&planner))
        plan->refusal = refuse(region->place, "the search for a plan is over its budget", NULL);
    else if (!root || !(request->force || pays(&whole, plan, &source, root)))
        plan->refusal = why_not(&whole);
    else {
        plan->root = add_variants(arena, root,
                                  source.cycles < MODEST_GAIN * root->cycles && !request->force);
        plan->is_bound_by_memory = !heaviest_tile(root)->tile->row.counter &&
                                   root->cost.spent[RESOURCE_ISSUE] < root->cycles / 2;
        plan->summary.float_changes = version.float_changes;
        plan->summary.eliminated = version.eliminated;
        plan->summary.shrunk = version.shrunk;
        describe_plan(&whole, plan->root, &plan->summary);
    }
    solver_free(planner.solver);
    return plan;
}

const struct plan *plan_region(struct arena *arena, const struct region *region,
                               const struct plan_request *request)
{
    struct open_box *box = NEW(arena, struct open_box);
    const struct region *opened = request->parallel ? NULL : open_boxes(arena, region, box);
    struct plan *plan = plan_statements(arena, opened ?: region, request);
    plan->region = region;
    if (opened) {
        plan->box = box;
        FOR_EACH (size, plan->worthwhile)
            *size = sum_over_boxes(box, *size);
    }
    return plan;
}
