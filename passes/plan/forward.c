/* Lets a scalar live in the array that it is stored to.

       e = expf(x[i]);  p[i] = e;  sum += e;      becomes      p[i] = expf(x[i]);  sum += p[i];

   The statements can then run in loops of their own, with no array of `e` between them. */
#include "passes/plan/algebra.h"
#include "passes/plan/tile.h"

static const struct access *to_home(const struct access *access, void *home)
{
    (void)access;
    return home;
}

static bool always_follows(const struct statement *first, const struct statement *second)
{
    return first->depth == second->depth && !second->predicate && !second->conditions.count &&
           statements_common_depth(first, second) == first->depth;
}

static bool is_stored_at_once(const struct statement *set, const struct statement *store)
{
    const struct tensor *scalar = set->write->tensor;
    return scalar->storage == STORAGE_PRIVATE && scalar->rank == scalar->scope_rank && set->depth &&
           access_uses(store->write, set->loop[set->depth - 1]->counter) &&
           !expr_reads(set->value, scalar) && always_follows(set, set) &&
           always_follows(set, store) && store->write->address &&
           store->write->tensor->type == scalar->type && store->value->kind == EXPR_READ &&
           access_equal(store->value->access, set->write);
}

/* Whether all other uses of the scalar read it later in the same step, while the array holds it.
   One must be a sum, which is what may want a loop of its own. */
static bool stays_at_home(struct statements all, int set)
{
    const struct tensor *scalar = all.at[set]->write->tensor,
                        *home = all.at[set + 1]->write->tensor;
    bool is_held = true, has_sum = false;
    const struct symbol *counter = all.at[set]->loop[all.at[set]->depth - 1]->counter;
    for (int s = 0; s < all.count; s++) {
        if (s == set || s == set + 1)
            continue;
        const struct statement *other = all.at[s];
        bool is_later = s > set && other->depth == all.at[set]->depth &&
                        statements_common_depth(all.at[set], other) == other->depth;
        if (statement_touches(other, scalar) &&
            (!is_later || !is_held || other->write->tensor == scalar))
            return false;
        is_held &= s < set || other->write->tensor != home;
        has_sum |= statement_touches(other, scalar) && !access_uses(other->write, counter);
    }
    return has_sum;
}

/* Moves the store up past the one statement that may stand between, if that leaves its array alone.
 */
static void bring_store_forward(struct statements all, int set)
{
    if (set + 2 >= all.count || !is_stored_at_once(all.at[set], all.at[set + 2]))
        return;
    const struct statement *between = all.at[set + 1], *store = all.at[set + 2];
    if (always_follows(all.at[set], between) && !statement_touches(between, store->write->tensor) &&
        between->write->tensor != all.at[set]->write->tensor) {
        all.at[set + 1] = store;
        all.at[set + 2] = between;
    }
}

struct statements forward_stores(struct arena *arena, struct statements all)
{
    struct statements shorter = {0};
    all.at = arena_copy(arena, all.at, sizeof(void *) * (size_t)all.count);
    for (int s = 0; s < all.count; s++) {
        bring_store_forward(all, s);
        if (s + 1 == all.count || !is_stored_at_once(all.at[s], all.at[s + 1]) ||
            !stays_at_home(all, s)) {
            PUSH(arena, shorter, all.at[s]);
            continue;
        }
        const struct tensor *scalar = all.at[s]->write->tensor;
        struct statement *store = CLONE(arena, struct statement, all.at[s + 1]);
        store->value = all.at[s]->value;
        all.at[s + 1] = store;
        for (int later = s + 2; later < all.count; later++)
            if (statement_touches(all.at[later], scalar))
                all.at[later] =
                    statement_redirect(arena, all.at[later], scalar, to_home, (void *)store->write);
    }
    return shorter;
}
