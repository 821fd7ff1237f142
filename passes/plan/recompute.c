/* Computes a temporary again wherever it is read.

       for (i) for (j) t[j][i] = q[i][j] * s[i];
       for (j) for (i) y[j] += t[j][i] * x[i];       becomes       y[j] += q[i][j] * s[i] * x[i];

   Each value comes from the same operations on the same operands, provided that nothing writes
   those in between: after `t[i] = a[i];  a[i] = 0;` there is no getting t[i] back. */
#include "passes/plan/tile.h"
#include "passes/plan/versions.h"

enum { MOST_NODES = 160 };

struct recomputer {
    const struct planner *planner;
    struct privatised privatised;
    const struct tensor *tensor; /* whose reads are being replaced */
    int first, end;              /* the statements between which its operands must keep still */
    bool has_failed;
};

/* The one statement that gives a contained tensor all its values, or -1. */
static int sole_writer(const struct planner *planner, struct privatised privatised,
                       const struct tensor *tensor)
{
    int writer = -1, writers = 0;
    for (int s = 0; s < privatised.statements.count; s++)
        if (privatised.statements.at[s]->write->tensor == tensor) {
            writer = s;
            writers++;
        }
    if (writers != 1 || !tensors_hold(privatised.contained, tensor))
        return -1;
    const struct statement *statement = privatised.statements.at[writer];
    bool is_plain = !statement->predicate && !statement_errno_values(statement) &&
                    !expr_reads(statement->value, tensor);
    /* A program may read what it never set, and ignore it.  Computing that could run off an array.
     */
    bool may_be_unset = tensor->storage == STORAGE_PRIVATE &&
                        (tensor->rank > tensor->scope_rank || statement->conditions.count);
    if (is_plain && may_be_unset)
        is_plain = is_always_set(planner->solver,
                                 users_of_tensor(planner->arena, privatised.statements, tensor),
                                 tensor, planner->region->known);
    return is_plain ? writer : -1;
}

/* The value of the writer's counter at the instance that wrote what `read` finds; or null. */
static const struct poly *counter_at(struct arena *arena, const struct statement *writer,
                                     struct symbol *counter, const struct access *read)
{
    for (int d = 0; d < read->tensor->rank; d++) {
        const struct poly *offset =
            poly_sub(writer->write->subscript[d], poly_symbol(arena, counter));
        if (!poly_varies(offset))
            return poly_sub(read->subscript[d], offset);
    }
    return NULL;
}

/* The user's spelling of an access no longer holds once its counters have changed. */
static const struct expr *without_text(const struct expr *expr, void *arena)
{
    if (expr->kind != EXPR_READ || !expr->access->address || !poly_varies(expr->access->address))
        return NULL;
    struct access *access = CLONE(arena, struct access, expr->access);
    access->text = NULL;
    return expr_read(arena, access);
}

/* The writer and the reader may share counters, so all are first given new names. */
static const struct expr *value_at(struct arena *arena, const struct statement *writer,
                                   const struct access *read)
{
    const struct expr *value = writer->value;
    struct symbol *stand_in[MAX_DEPTH];
    for (int d = 0; d < writer->depth; d++) {
        stand_in[d] = symbol_new(arena, SYMBOL_COUNTER, writer->loop[d]->counter->name);
        value = expr_substitute(value, writer->loop[d]->counter, poly_symbol(arena, stand_in[d]));
    }
    for (int d = 0; d < writer->depth; d++) {
        const struct poly *at = counter_at(arena, writer, writer->loop[d]->counter, read);
        if (!at && expr_uses(value, stand_in[d]))
            return NULL;
        value = at ? expr_substitute(value, stand_in[d], at) : value;
    }
    return expr_rewrite(arena, value, without_text, arena);
}

static bool is_written_between(const struct recomputer *r, const struct tensor *tensor)
{
    for (int s = r->first; s < r->end; s++)
        if (r->privatised.statements.at[s]->write->tensor == tensor)
            return true;
    return false;
}

/* An operand that is made in the same nest is computed again too. */
static const struct expr *recomputed(const struct expr *expr, void *context)
{
    struct recomputer *r = context;
    if (expr->kind != EXPR_READ || r->has_failed ||
        (r->tensor ? expr->access->tensor != r->tensor
                   : !is_written_between(r, expr->access->tensor)))
        return NULL;
    struct statements all = r->privatised.statements;
    int writer = sole_writer(r->planner, r->privatised, expr->access->tensor);
    const struct expr *value =
        writer < 0 ? NULL : value_at(r->planner->arena, all.at[writer], expr->access);
    struct recomputer inner = *r;
    inner.tensor = NULL;
    inner.privatised.contained = (struct tensors){0};
    for (int s = 0; s < writer; s++)
        if (tensors_hold(r->privatised.contained, all.at[s]->write->tensor))
            PUSH(r->planner->arena, inner.privatised.contained, all.at[s]->write->tensor);
    value = expr_rewrite(r->planner->arena, value, recomputed, &inner);
    r->has_failed = !value || inner.has_failed || value->size > MOST_NODES;
    return r->has_failed ? NULL : value;
}

static int count_operations(const struct expr *expr)
{
    int count = expr && expr->arity;
    for (int o = 0; expr && o < expr->arity; o++)
        count += count_operations(expr->operand[o]);
    return count;
}

static int count_reads(struct arena *arena, const struct statement *statement,
                       const struct tensor *tensor)
{
    struct accesses reads = statement_reads(arena, statement);
    int count = 0;
    FOR_EACH (read, reads)
        count += (*read)->tensor == tensor;
    return count;
}

/* Returns no statements unless all its readers can do without it. */
static struct statements without_reads(const struct planner *planner, struct privatised privatised,
                                       const struct tensor *tensor, int most, bool *tied)
{
    struct arena *arena = planner->arena;
    struct statements all = privatised.statements, changed = {0};
    int writer = sole_writer(planner, privatised, tensor), last = all.count - 1;
    while (writer >= 0 && !statement_touches(all.at[last], tensor))
        last--;
    if (writer < 0 || last == writer)
        return changed;
    struct recomputer r = {
        planner, privatised, tensor, loop_start(all, writer, 0), loop_end(all, last, 0), false};
    for (int s = 0; s < all.count; s++) {
        int reads = count_reads(arena, all.at[s], tensor);
        struct statement *reader = reads ? CLONE(arena, struct statement, all.at[s]) : NULL;
        if (reader) {
            reader->value = expr_rewrite(arena, reader->value, recomputed, &r);
            reader->predicate = expr_rewrite(arena, reader->predicate, recomputed, &r);
            if (r.has_failed || s < writer || reader->value->size > MOST_NODES ||
                (reads - 1) * count_operations(all.at[writer]->value) > most)
                return (struct statements){0};
        }
        PUSH(arena, changed, reader ?: all.at[s]);
    }
    tie_nests(tied, all.at[writer]->nest, all.at[last]->nest);
    return changed;
}

struct privatised recompute_temporaries(const struct planner *planner, struct privatised privatised,
                                        struct tensors wanted, int most, bool *tied)
{
    struct privatised changed = {0};
    for (int t = wanted.count - 1; t >= 0; t--) {
        struct statements next = without_reads(planner, privatised, wanted.at[t], most, tied);
        if (!next.count)
            continue;
        privatised.statements = next;
        changed = privatised = without_dead_statements(planner->arena, privatised);
    }
    return changed;
}
