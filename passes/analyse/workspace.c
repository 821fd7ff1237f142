/* A row that the caller lends as a workspace is visible, but only its last contents are.

       for (r) { for (p) sum[p] = ...;  for (p) use(sum[p]); }

   The statements work on a private copy, and the last round stores that in `sum`. */
#include "passes/analyse/bounds.h"
#include "passes/analyse/dependence.h"
#include "passes/analyse/privatise.h"

/* Reads back what the writer wrote, in loops of its own, in the last round of the scope. */
static struct statement *final_copy(struct arena *arena, const struct statement *writer, int scope)
{
    struct statement *copy = CLONE(arena, struct statement, writer);
    copy->value = expr_read(arena, writer->write);
    copy->conditions.capacity = copy->conditions.count;
    for (int d = 0; d < scope; d++) {
        const struct loop *loop = writer->loop[d];
        const struct poly *last =
            poly_offset(bounds_range((struct bounds){loop->lower, loop->upper}).upper, -1);
        PUSH(arena, copy->conditions, poly_sub(poly_symbol(arena, loop->counter), last));
    }
    if (writer->depth == scope)
        return copy;
    struct loop *own = CLONE(arena, struct loop, writer->loop[scope]);
    own->counter = symbol_new(arena, SYMBOL_COUNTER, own->counter->name);
    copy->loop[scope] = own;
    return statement_substitute(copy, writer->loop[scope]->counter,
                                poly_symbol(arena, own->counter));
}

/* None unless together they store every element that any round writes. */
static struct statements final_copies(struct solver *solver, struct statements users,
                                      const struct tensor *tensor, int scope, struct polys facts)
{
    struct statements copies = {0};
    FOR_EACH (user, users)
        if ((*user)->write->tensor == tensor && (*user)->depth <= scope + 1 &&
            !(*user)->predicate && !expr_reads((*user)->value, tensor) && !copies.count)
            PUSH(solver->arena, copies, final_copy(solver->arena, *user, scope));
    FOR_EACH (user, users) {
        if ((*user)->write->tensor != tensor)
            continue;
        struct system writes = system_new(solver, *user, facts);
        struct systems stored = {0};
        FOR_EACH (copy, copies)
            PUSH(solver->arena, stored, system_meet(writes, (*user)->write, *copy, (*copy)->write));
        if (!stored.count || !system_is_covered(writes, stored))
            return (struct statements){0};
    }
    return copies;
}

static const struct access *in_private(const struct access *access, void *tensor)
{
    struct access *moved = CLONE(access->address->arena, struct access, access);
    moved->tensor = tensor;
    moved->address = NULL;
    return moved;
}

/* An input that may be the same array shares the tensor, at an address of its own. */
static bool has_one_base(struct arena *arena, struct statements users, const struct tensor *tensor)
{
    const struct poly *base = NULL;
    FOR_EACH (user, users) {
        struct accesses accesses = statement_accesses(arena, *user);
        FOR_EACH (access, accesses) {
            if ((*access)->tensor != tensor)
                continue;
            const struct poly *own =
                poly_sub((*access)->address,
                         poly_scale((*access)->subscript[0], scalar_bytes(tensor->type)));
            if (base && !poly_equal(base, own))
                return false;
            base = own;
        }
    }
    return true;
}

static struct statements lend(struct solver *solver, struct statements all,
                              const struct tensor *tensor, struct polys facts)
{
    struct arena *arena = solver->arena;
    struct statements users = users_of_tensor(arena, all, tensor), changed = {0};
    int scope = users.count > 1 && has_one_base(arena, users, tensor)
                    ? scope_of(solver, users, tensor, facts)
                    : 0;
    struct statements copies =
        scope ? final_copies(solver, users, tensor, scope, facts) : (struct statements){0};
    if (!copies.count)
        return all;
    struct tensor *private = CLONE(arena, struct tensor, tensor);
    private->storage = STORAGE_PRIVATE;
    bool is_due = false;
    for (int s = 0; s < all.count; s++) {
        PUSH(arena, changed, statement_redirect(arena, all.at[s], tensor, in_private, private));
        is_due |= all.at[s] == users.at[users.count - 1];
        if (!is_due ||
            (s + 1 < all.count && statements_common_depth(all.at[s], all.at[s + 1]) > scope))
            continue;
        is_due = false;
        struct statement *copy =
            statement_redirect(arena, copies.at[0], tensor, in_private, private);
        copy->write = copies.at[0]->write;
        PUSH(arena, changed, copy);
    }
    return changed;
}

struct statements privatise_workspaces(struct solver *solver, struct statements statements,
                                       struct polys facts)
{
    struct tensors tried = {0};
    for (int s = 0; s < statements.count; s++) {
        struct tensor *tensor = statements.at[s]->write->tensor;
        if (tensor->storage == STORAGE_VISIBLE && tensor->rank == 1 &&
            statements.at[s]->depth > 1 && !tensors_hold(tried, tensor)) {
            PUSH(solver->arena, tried, tensor);
            statements = lend(solver, statements, tensor, facts);
        }
    }
    return statements;
}
