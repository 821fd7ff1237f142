#include "passes/analyse/privatise.h"

#include "passes/analyse/dependence.h"

bool tensors_hold(struct tensors tensors, const struct tensor *tensor)
{
    FOR_EACH (held, tensors)
        if (*held == tensor)
            return true;
    return false;
}

bool expr_reads(const struct expr *expr, const struct tensor *tensor)
{
    for (int o = 0; expr && o < expr->arity; o++)
        if (expr_reads(expr->operand[o], tensor))
            return true;
    return expr && expr->kind == EXPR_READ && expr->access->tensor == tensor;
}

bool statement_touches(const struct statement *statement, const struct tensor *tensor)
{
    return statement->write->tensor == tensor || expr_reads(statement->value, tensor) ||
           expr_reads(statement->predicate, tensor);
}

struct redirection {
    struct arena *arena;
    const struct tensor *tensor;
    access_replacer *replace;
    void *context;
};

static const struct expr *redirect_read(const struct expr *expr, void *context)
{
    const struct redirection *r = context;
    if (expr->kind != EXPR_READ || expr->access->tensor != r->tensor)
        return NULL;
    return expr_read(r->arena, r->replace(expr->access, r->context));
}

struct statement *statement_redirect(struct arena *arena, const struct statement *statement,
                                     const struct tensor *tensor, access_replacer *replace,
                                     void *context)
{
    struct redirection redirection = {arena, tensor, replace, context};
    struct statement *changed = CLONE(arena, struct statement, statement);
    changed->value = expr_rewrite(arena, statement->value, redirect_read, &redirection);
    changed->predicate = expr_rewrite(arena, statement->predicate, redirect_read, &redirection);
    if (statement->write->tensor == tensor)
        changed->write = replace(statement->write, context);
    return changed;
}

static const struct expr *share_read(const struct expr *expr, void *arena)
{
    if (expr->kind != EXPR_READ || !expr->access->twin)
        return NULL;
    struct access *shared = CLONE(arena, struct access, expr->access);
    shared->tensor = expr->access->twin;
    shared->twin = expr->access->tensor;
    return expr_read(arena, shared);
}

struct statements share_twins(struct arena *arena, struct statements statements)
{
    return statements_rewrite(arena, statements, share_read, arena);
}

/* Whether the read always finds a value stored in the same round of the `scope` outer loops. */
static bool is_covered(struct solver *solver, struct statements users, int reader,
                       const struct access *read, int scope, struct polys facts)
{
    struct system reads = system_new(solver, users.at[reader], facts);
    struct systems fed = {0};
    for (int w = 0; w < users.count; w++) {
        const struct statement *writer = users.at[w];
        if (writer->write->tensor != read->tensor || writer->predicate)
            continue;
        struct system meetings = system_meet(reads, read, writer, writer->write);
        int shared = statements_common_depth(writer, users.at[reader]);
        if (w < reader)
            PUSH(solver->arena, fed, system_order(meetings, shared, 0));
        for (int level = scope; level < shared; level++)
            PUSH(solver->arena, fed, system_order(meetings, level, -1));
    }
    return fed.count && system_is_covered(reads, fed);
}

static bool is_contained(struct solver *solver, struct statements users,
                         const struct tensor *tensor, int scope, struct polys facts)
{
    for (int s = 0; s < users.count; s++) {
        struct accesses reads = statement_reads(solver->arena, users.at[s]);
        FOR_EACH (read, reads)
            if ((*read)->tensor == tensor && !is_covered(solver, users, s, *read, scope, facts))
                return false;
    }
    return true;
}

bool is_always_set(struct solver *solver, struct statements users, const struct tensor *tensor,
                   struct polys facts)
{
    return is_contained(solver, users, tensor, 0, facts);
}

struct expansion {
    struct tensor *tensor;
    struct polys counters; /* the new subscripts, which follow those of the old scope */
    int old_scope;
};

static const struct access *expand_access(const struct access *access, void *context)
{
    const struct expansion *expansion = context;
    struct access *expanded = CLONE(expansion->counters.at[0]->arena, struct access, access);
    expanded->tensor = expansion->tensor;
    int rank = expansion->old_scope;
    FOR_EACH (counter, expansion->counters)
        expanded->subscript[rank++] = *counter;
    for (int d = expansion->old_scope; d < access->tensor->rank; d++)
        expanded->subscript[rank++] = access->subscript[d];
    return expanded;
}

/* Whether one subscript is this counter in every access: then its loop is already apart. */
static bool separates(struct arena *arena, struct statements users, const struct tensor *tensor,
                      struct symbol *counter)
{
    unsigned everywhere = ~0U;
    FOR_EACH (user, users) {
        struct accesses accesses = statement_accesses(arena, *user);
        FOR_EACH (access, accesses)
            for (int d = 0; (*access)->tensor == tensor && d < MAX_RANK; d++)
                if (d >= tensor->rank || poly_as_symbol((*access)->subscript[d]) != counter)
                    everywhere &= ~(1U << d);
    }
    return everywhere & ((1U << MAX_RANK) - 1);
}

struct statements users_of_tensor(struct arena *arena, struct statements statements,
                                  const struct tensor *tensor)
{
    struct statements users = {0};
    FOR_EACH (statement, statements)
        if (statement_touches(*statement, tensor))
            PUSH(arena, users, *statement);
    return users;
}

static bool is_dead_fill(struct solver *solver, struct statements all, int s, struct polys facts)
{
    const struct statement *fill = all.at[s];
    const struct tensor *tensor = fill->write->tensor;
    if (tensor->storage == STORAGE_VISIBLE || fill->value->kind != EXPR_CONSTANT ||
        (!fill->depth && tensor->rank) || fill->predicate ||
        (s && statements_common_depth(all.at[s - 1], fill)) || s + 1 == all.count ||
        statements_common_depth(fill, all.at[s + 1]))
        return false;
    struct statements users = users_of_tensor(solver->arena, all, tensor);
    return users.at[0] == fill && users.count > 1 && !expr_reads(users.at[1]->value, tensor) &&
           is_contained(solver, (struct statements){users.at + 1, users.count - 1, 0}, tensor, 0,
                        facts);
}

struct statements drop_dead_fills(struct solver *solver, struct statements statements,
                                  struct polys facts, bool *is_gone)
{
    struct statements kept = {0};
    for (int s = 0; s < statements.count; s++)
        if (is_dead_fill(solver, statements, s, facts))
            is_gone[statements.at[s]->nest] |= statements.at[s]->depth > 0;
        else
            PUSH(solver->arena, kept, statements.at[s]);
    FOR_EACH (statement, kept)
        is_gone[(*statement)->nest] &= !(*statement)->depth;
    return kept;
}

int scope_of(struct solver *solver, struct statements users, const struct tensor *tensor,
             struct polys facts)
{
    int scope = statements_common_depth(users.at[0], users.at[users.count - 1]);
    while (scope &&
           (separates(solver->arena, users, tensor, users.at[0]->loop[scope - 1]->counter) ||
            !is_contained(solver, users, tensor, scope, facts)))
        scope--;
    return scope;
}

/* Returns the tensor as it now is, if it is contained. */
static struct tensor *expand(struct solver *solver, struct statements statements,
                             struct tensor *tensor, struct polys facts, bool may_expand)
{
    struct arena *arena = solver->arena;
    struct statements users = users_of_tensor(arena, statements, tensor);
    int scope = may_expand ? scope_of(solver, users, tensor, facts) : 0;
    struct expansion expansion = {.old_scope = tensor->scope_rank};
    for (int d = 0; d < scope; d++)
        if (!separates(arena, users, tensor, users.at[0]->loop[d]->counter))
            PUSH(arena, expansion.counters, poly_symbol(arena, users.at[0]->loop[d]->counter));
    if (!expansion.counters.count || tensor->rank + expansion.counters.count > MAX_RANK) {
        bool contained = scope || tensor->storage == STORAGE_PRIVATE ||
                         is_contained(solver, users, tensor, 0, facts);
        return contained ? tensor : NULL;
    }
    expansion.tensor = CLONE(arena, struct tensor, tensor);
    expansion.tensor->rank += expansion.counters.count;
    expansion.tensor->scope_rank += expansion.counters.count;
    FOR_EACH (statement, statements)
        if (statement_touches(*statement, tensor))
            *statement = statement_redirect(arena, *statement, tensor, expand_access, &expansion);
    return expansion.tensor;
}

struct privatised privatise(struct solver *solver, struct statements statements, struct polys facts,
                            bool expand_memory)
{
    struct arena *arena = solver->arena;
    struct privatised result = {0};
    struct tensors candidates = {0};
    FOR_EACH (statement, statements) {
        struct tensor *tensor = (*statement)->write->tensor;
        PUSH(arena, result.statements, *statement);
        if (tensor->storage != STORAGE_VISIBLE && !tensors_hold(candidates, tensor))
            PUSH(arena, candidates, tensor);
    }
    FOR_EACH (tensor, candidates) {
        bool has_memory = (*tensor)->storage == STORAGE_TEMPORARY;
        struct tensor *contained =
            expand(solver, result.statements, *tensor, facts, expand_memory || !has_memory);
        result.expanded_memory |= has_memory && contained && contained != *tensor;
        if (contained)
            PUSH(arena, result.contained, contained);
    }
    return result;
}
