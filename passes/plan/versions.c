#include "passes/plan/versions.h"

#include "passes/plan/algebra.h"
#include "passes/plan/cost.h"
#include "passes/plan/search.h"
#include "passes/plan/tile.h"

/* An array that shrinks to a strip stays in cache, however wrong the guess at its size. */
static const double SHRUNK_GAIN = 1.05;

/* Another layout puts lanes along the rows, of which there may turn out to be few. */
static const double VERSION_GAIN = 1.02, LAYOUT_GAIN = 1.2;

/* Loops that are split or skewed take longer to compile, and have more edges. */
static const double RESTATED_GAIN = 1.15;

/* The operations that may be spent on one statement's reads of a temporary. */
enum { STENCIL_OPERATIONS = 16, VIEW_OPERATIONS = 3, CHAIN_LINKS = 2 };

struct fragment whole_region(struct planner *planner, struct privatised privatised)
{
    struct fragment outside = {.planner = planner, .context = planner->region->known};
    FOR_EACH (tensor, privatised.contained)
        PUSH(planner->arena, outside.locals,
             CLONE(planner->arena, struct buffer, &(struct buffer){.tensor = *tensor}));
    struct fragment whole = fragment_of(&outside, privatised.statements);
    whole.is_whole = true;
    if (!sizes_are_guessed(planner->region))
        settle_in_caches(&whole);
    return whole;
}

void tie_nests(bool *tied, int first, int last)
{
    for (int nest = first; nest < last; nest++)
        tied[nest] = true;
}

struct privatised without_dead_statements(struct arena *arena, struct privatised privatised)
{
    struct statements all = privatised.statements, live = {0};
    FOR_EACH (statement, all) {
        const struct tensor *tensor = (*statement)->write->tensor;
        bool is_live =
            !tensors_hold(privatised.contained, tensor) || statement_errno_values(*statement);
        for (int s = 0; s < all.count && !is_live; s++)
            is_live =
                expr_reads(all.at[s]->value, tensor) || expr_reads(all.at[s]->predicate, tensor);
        if (is_live)
            PUSH(arena, live, *statement);
    }
    struct privatised fewer = {.statements = live};
    FOR_EACH (tensor, privatised.contained)
        if (users_of_tensor(arena, live, *tensor).count)
            PUSH(arena, fewer.contained, *tensor);
    return live.count < all.count ? without_dead_statements(arena, fewer) : fewer;
}

/* Its lists and ties can be added to without changing the original's. */
static struct version draft_of(const struct planner *planner, struct version version)
{
    version.tied =
        arena_copy(planner->arena, version.tied, (size_t)planner->region->nest_count + 1);
    version.float_changes.capacity = version.eliminated.capacity = version.shrunk.capacity = 0;
    return version;
}

static const struct node *plan_version(struct planner *planner, struct privatised privatised)
{
    if (!privatised.statements.count)
        return NULL;
    struct fragment whole = whole_region(planner, privatised);
    return plan_fragment(&whole);
}

/* Whether the plan spends so much besides its arithmetic that another could gain by this factor. */
static bool leaves_room(const struct planner *planner, const struct node *root, double gain)
{
    struct cost least = {.spent[RESOURCE_CALLS] = root->cost.spent[RESOURCE_CALLS],
                         .spent[RESOURCE_ISSUE] = root->flops / planner->target->vector_bytes};
    return planner->request->force ||
           root->cycles > gain * cost_cycles(&least, planner->target->cpu);
}

static struct version better(const struct fragment *whole, struct version best,
                             struct version draft, double least_gain)
{
    if (!leaves_room(whole->planner, best.root, least_gain))
        return best;
    draft.root = plan_version(whole->planner, draft.privatised);
    if (draft.root && whole->planner->request->prefers_versions)
        return draft;
    if (draft.root && draft.root->cycles < best.root->cycles &&
        least_gain * draft.root->cycles > best.root->cycles)
        return best;
    return cheaper(whole, best.root, draft.root) == best.root ? best : draft;
}

/* With loops that are counted another way.  Later versions start from the same `statements`. */
static struct version with_loops(const struct fragment *whole, struct version best,
                                 struct statements *statements, struct statements other,
                                 double least_gain)
{
    struct planner *planner = whole->planner;
    if (!other.count)
        return best;
    struct version draft = draft_of(planner, best);
    draft.privatised = without_dead_statements(
        planner->arena, privatise(planner->solver, other, planner->region->known, false));
    draft = better(whole, best, draft, least_gain);
    if (draft.root != best.root)
        *statements = other;
    return draft;
}

/* Expanding an array over a loop frees that loop's rounds, but rules out plans that need the array
   whole, so both are tried. */
static struct version with_arrays_expanded(const struct fragment *whole, struct version best,
                                           struct statements statements)
{
    struct planner *planner = whole->planner;
    struct statements lent =
        privatise_workspaces(planner->solver, statements, planner->region->known);
    struct version draft = draft_of(planner, best);
    draft.privatised = privatise(planner->solver, lent, planner->region->known, true);
    if (!draft.privatised.expanded_memory && lent.count == statements.count)
        return best;
    draft.root = plan_version(planner, draft.privatised);
    bool is_safer = draft.root && !draft.root->borrows_memory && draft.privatised.expanded_memory &&
                    sizes_are_guessed(planner->region) &&
                    draft.root->cycles < SHRUNK_GAIN * best.root->cycles;
    return is_safer || cheaper(whole, best.root, draft.root) != best.root ? draft : best;
}

/* The arrays of a version that its plan still keeps in memory. */
static struct tensors stored_temporaries(struct arena *arena, struct version version)
{
    struct tensors stored = {0};
    struct tiles tiles = {0};
    collect_tiles(arena, version.root, &tiles);
    FOR_EACH (tensor, version.privatised.contained) {
        bool is_stored = (*tensor)->rank > (*tensor)->scope_rank;
        FOR_EACH (tile, tiles)
            is_stored &= !tensors_hold((*tile)->registers, *tensor);
        if (is_stored)
            PUSH(arena, stored, *tensor);
    }
    return stored;
}

static struct version with_recomputation(const struct fragment *whole, struct version stored)
{
    static const int limits[] = {STENCIL_OPERATIONS, VIEW_OPERATIONS};
    struct arena *arena = whole->planner->arena;
    struct tensors wanted = stored_temporaries(arena, stored);
    struct version best = stored;
    for (int l = 0, tried = 0; l < COUNT_OF(limits); l++) {
        struct version draft = draft_of(whole->planner, stored);
        draft.privatised =
            recompute_temporaries(whole->planner, stored.privatised, wanted, limits[l], draft.tied);

        if (draft.privatised.statements.count == tried)
            continue;
        tried = draft.privatised.statements.count;
        FOR_EACH (tensor, stored.privatised.contained)
            if (tensor_is_allocated(*tensor) && !tensors_hold(draft.privatised.contained, *tensor))
                name_once(arena, &draft.eliminated, (*tensor)->name);
        best = better(whole, best, draft, VERSION_GAIN);
    }
    return best;
}

/* Whether some tile has its lanes along the tensor's last dimension but one. */
static bool is_walked_across(struct arena *arena, const struct node *root,
                             const struct tensor *tensor)
{
    struct tiles tiles = {0};
    collect_tiles(arena, root, &tiles);
    FOR_EACH (tile, tiles)
        FOR_EACH (statement, (*tile)->statements) {
            struct accesses accesses = statement_accesses(arena, *statement);
            FOR_EACH (access, accesses)
                if ((*access)->tensor == tensor && (*tile)->lane.counter &&
                    poly_uses((*access)->subscript[tensor->rank - 2], (*tile)->lane.counter))
                    return true;
        }
    return false;
}

static struct version with_layouts(const struct fragment *whole, struct version best)
{
    struct arena *arena = whole->planner->arena;
    struct tensors stored = stored_temporaries(arena, best);
    FOR_EACH (tensor, stored) {
        if ((*tensor)->rank < 2 || !tensors_hold(best.root->housed, *tensor) ||
            !is_walked_across(arena, best.root, *tensor))
            continue;
        struct version draft = draft_of(whole->planner, best);
        draft.privatised = transpose_temporary(arena, best.privatised, *tensor);
        if (tensor_is_allocated(*tensor))
            name_once(arena, &draft.shrunk, (*tensor)->name);
        return better(whole, best, draft, LAYOUT_GAIN);
    }
    return best;
}

static struct version with_one_pass_softmax(const struct fragment *whole, struct version best)
{
    const struct planner *planner = whole->planner;
    if (!planner->region->permissions.reassociate || !planner->region->permissions.finite)
        return best;
    struct version draft = draft_of(planner, best);
    draft.privatised =
        merge_softmax_passes(planner->arena, best.privatised,
                             planner->request->force ? 0 : planner->usable_cache[1], draft.tied);
    name_once(planner->arena, &draft.float_changes, "softmax in one pass");
    return better(whole, best, draft, VERSION_GAIN);
}

/* The sizes decide which order of a chain of products is less work, so the kernel has both. */
static const struct node *with_chains(struct planner *planner, struct privatised privatised,
                                      const struct node *as_written, int links)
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
    struct polys conditions = {0};
    PUSH(arena, conditions, other.saving);
    struct node *choice = node_choice(
        arena, conditions, with_chains(planner, privatised, reordered, links - 1), as_written);
    if (poly_estimate(other.saving) >= 0) {
        choice->cost = reordered->cost;
        choice->cycles = reordered->cycles;
        choice->flops = reordered->flops;
    }
    return choice;
}

struct version best_version(const struct fragment *whole, struct version written,
                            struct statements statements)
{
    struct arena *arena = whole->planner->arena;
    const double *spent = written.root->cost.spent;
    struct version best = written;
    if (spent[RESOURCE_CHAIN] > spent[RESOURCE_ISSUE] / 2 ||
        whole->planner->request->prefers_versions)
        best = with_loops(whole, best, &statements, skew_rows(whole, statements), RESTATED_GAIN);
    best =
        with_loops(whole, best, &statements, unroll_short_loops(arena, statements), VERSION_GAIN);
    best = with_loops(whole, best, &statements, split_at_skipped_step(whole->planner, statements),
                      RESTATED_GAIN);
    best = with_loops(whole, best, &statements, shift_scattered_sums(arena, statements),
                      RESTATED_GAIN);
    best = with_arrays_expanded(whole, best, statements);
    best = with_recomputation(whole, best);
    best = with_one_pass_softmax(whole, best);
    best = with_layouts(whole, best);
    const struct node *one_order = best.root;
    best.root = with_chains(whole->planner, written.privatised, one_order, CHAIN_LINKS);
    if (best.root != one_order)
        name_once(arena, &best.float_changes, "matrix chain reordered");
    return best;
}
