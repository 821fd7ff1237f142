/* Keeps elements in registers.

       for (p) c[i][j] += ...;      becomes      r = c[i][j];  for (p) r += ...;  c[i][j] = r;

   The load and the store run only where the source would write the element: with
   `if (p < valid[i]) c[i][j] += ...` there may be no c[i][j] to touch, so it stays in memory. */
#include "passes/plan/tile.h"

/* The statements first <= s < end, which share `depth` loops, and an element that is the same
   throughout one round of those loops. */
struct scope {
    int first, end, depth;
    const struct access *element;
};

struct promoter {
    struct arena *arena;
    struct tile *tile;
    struct polys facts;
    struct statements *before, *after; /* what is to be inserted around each statement */
};

static bool uses_element(struct arena *arena, const struct statement *statement,
                         const struct access *element)
{
    return statement_touches(statement, element->tensor) &&
           accesses_hold(statement_accesses(arena, statement), element);
}

static struct scope find_scope(struct arena *arena, struct statements statements, int writer)
{
    const struct statement *statement = statements.at[writer];
    struct scope scope = {writer, writer + 1, statement->depth, statement->write};
    while (scope.depth && !access_uses(scope.element, statement->loop[scope.depth - 1]->counter))
        scope.depth--;
    for (int s = 0; s < statements.count; s++)
        if (s != writer && statements_common_depth(statements.at[s], statement) >= scope.depth &&
            uses_element(arena, statements.at[s], scope.element)) {
            scope.first = s < scope.first ? s : scope.first;
            scope.end = s >= scope.end ? s + 1 : scope.end;
        }
    while (scope.first && statements_common_depth(statements.at[scope.first - 1],
                                                  statements.at[scope.first]) > scope.depth)
        scope.first--;
    scope.end = loop_end(statements, scope.end - 1, scope.depth);
    return scope;
}

/* Whether the element can be reached under another subscript in the same round of the loops.  A
   read that comes before it does no harm, since the store is only put off. */
static bool is_aliased(struct statements statements, struct links links, struct scope scope)
{
    FOR_EACH (link, links) {
        const struct dependence *dependence = link->dependence;
        if (!dependence->from_access || !(dependence->levels >> scope.depth) ||
            statements_common_depth(statements.at[link->from], statements.at[scope.first]) <
                scope.depth)
            continue;
        bool is_from = access_equal(dependence->from_access, scope.element);
        bool is_to = access_equal(dependence->to_access, scope.element);
        if (is_from ? !is_to : is_to && dependence->from_writes)
            return true;
    }
    return false;
}

/* The conditions on the outer `depth` loops under which the statement runs at least once. */
static struct projection reach(const struct promoter *promoter, const struct statement *statement,
                               int depth)
{
    struct arena *arena = promoter->arena;
    struct symbols inner = {0};
    struct statement outer = *statement;
    outer.depth = depth;
    outer.conditions = (struct polys){0};
    for (int d = depth; d < statement->depth; d++)
        PUSH(arena, inner, statement->loop[d]->counter);
    struct projection projection = project_out(arena, statement_domain(arena, statement), inner);
    projection.constraints =
        without_implied(arena, projection.constraints,
                        polys_join(arena, promoter->facts, statement_domain(arena, &outer)));
    FOR_EACH (counter, inner)
        projection.exact &= !statement->predicate || !expr_uses(statement->predicate, *counter);
    projection.exact &= !statement->predicate || is_stable(promoter->tile, statement->predicate);
    return projection;
}

static bool runs_only_where(const struct promoter *promoter, const struct statement *statement,
                            const struct statement *other, struct polys conditions, int depth)
{
    if (other->predicate &&
        (!statement->predicate || !expr_equal(other->predicate, statement->predicate)))
        return false;
    if (!conditions.count)
        return true;
    struct polys facts =
        polys_join(promoter->arena, promoter->facts, reach(promoter, statement, depth).constraints);
    return !without_implied(promoter->arena, conditions, facts).count;
}

/* A statement that copies the element, and runs exactly where any of its users does; or null. */
static struct statement *find_transfer(struct promoter *promoter, struct scope scope,
                                       struct statements users)
{
    FOR_EACH (writer, users) {
        if (!access_equal((*writer)->write, scope.element))
            continue;
        struct projection where = reach(promoter, *writer, scope.depth);
        FOR_EACH (user, users)
            where.exact = where.exact &&
                          runs_only_where(promoter, *user, *writer, where.constraints, scope.depth);
        if (!where.exact)
            continue;
        promoter->tile->required =
            polys_join(promoter->arena, promoter->tile->required, where.required);
        struct statement *transfer = CLONE(promoter->arena, struct statement, *writer);
        transfer->depth = scope.depth;
        transfer->conditions = where.constraints;
        return transfer;
    }
    return NULL;
}

struct replacement {
    const struct access *element, *held;
};

static const struct access *replace_element(const struct access *access, void *context)
{
    const struct replacement *replacement = context;
    return access_equal(access, replacement->element) ? replacement->held : access;
}

static void promote(struct promoter *promoter, struct scope scope)
{
    struct arena *arena = promoter->arena;
    struct statements all = promoter->tile->statements, users = {0};
    for (int s = scope.first; s < scope.end; s++)
        if (uses_element(arena, all.at[s], scope.element))
            PUSH(arena, users, all.at[s]);
    if (!users.count || (users.count == 1 && users.at[0]->depth == scope.depth))
        return;
    struct statement *store = find_transfer(promoter, scope, users);
    if (!store)
        return;
    struct replacement replacement = {
        scope.element, new_register(arena, promoter->tile,
                                    arena_format(arena, "%s_held", scope.element->tensor->name),
                                    scope.element->tensor->type)};
    const struct statement *first = users.at[0];
    if (first->depth > scope.depth || accesses_hold(statement_reads(arena, first), scope.element) ||
        !runs_only_where(promoter, store, first, first->conditions, scope.depth)) {
        struct statement *load = CLONE(arena, struct statement, store);
        load->write = replacement.held;
        load->value = expr_read(arena, scope.element);
        PUSH(arena, promoter->before[scope.first], load);
    }
    store->value = expr_read(arena, replacement.held);
    PUSH(arena, promoter->after[scope.end - 1], store);
    for (int s = scope.first; s < scope.end; s++)
        all.at[s] = statement_redirect(arena, all.at[s], scope.element->tensor, replace_element,
                                       &replacement);
}

/* A tensor that lives and dies in the tile needs no memory if one element is alive at a time. */
static bool needs_no_memory(struct arena *arena, struct statements statements,
                            const struct tensor *tensor)
{
    int writer = 0;
    while (writer < statements.count && statements.at[writer]->write->tensor != tensor)
        writer++;
    if (writer == statements.count)
        return false;
    struct scope scope = find_scope(arena, statements, writer);
    for (int s = 0; s < statements.count; s++) {
        if (!statement_touches(statements.at[s], tensor))
            continue;
        struct accesses accesses = statement_accesses(arena, statements.at[s]);
        FOR_EACH (access, accesses)
            if ((*access)->tensor == tensor &&
                (s < scope.first || s >= scope.end || !access_equal(*access, scope.element)))
                return false;
    }
    /* Each round of the loops around it must have an element of its own. */
    for (int d = 0; d < scope.depth; d++) {
        bool separates = false;
        for (int r = 0; r < tensor->rank; r++)
            separates |= poly_as_symbol(scope.element->subscript[r]) ==
                         statements.at[writer]->loop[d]->counter;
        if (!separates)
            return false;
    }
    return true;
}

/* Loads go outermost first and stores innermost first, so that each lands in its own loop. */
static struct statements with_transfers(const struct promoter *promoter)
{
    struct statements all = promoter->tile->statements, merged = {0};
    for (int s = 0; s < all.count; s++) {
        for (int depth = 0; depth <= all.at[s]->depth; depth++)
            FOR_EACH (load, promoter->before[s])
                if ((*load)->depth == depth)
                    PUSH(promoter->arena, merged, *load);
        PUSH(promoter->arena, merged, all.at[s]);
        for (int depth = all.at[s]->depth; depth >= 0; depth--)
            FOR_EACH (store, promoter->after[s])
                if ((*store)->depth == depth)
                    PUSH(promoter->arena, merged, *store);
    }
    return merged;
}

void promote_to_registers(const struct fragment *fragment, struct links links, struct tile *tile)
{
    struct arena *arena = fragment->planner->arena;
    struct statements all = tile->statements;
    struct promoter promoter = {
        arena, tile, polys_join(arena, fragment->context, axes_constraints(arena, tile->outer)),
        NEW_ARRAY(arena, struct statements, all.count),
        NEW_ARRAY(arena, struct statements, all.count)};
    FOR_EACH (local, fragment->locals)
        if (needs_no_memory(arena, all, (*local)->tensor))
            PUSH(arena, tile->registers, (*local)->tensor);
    for (int s = 0; s < all.count; s++) {
        if (tensors_hold(tile->registers, all.at[s]->write->tensor))
            continue;
        struct scope scope = find_scope(arena, all, s);
        if (!is_aliased(all, links, scope))
            promote(&promoter, scope);
    }
    tile->statements = with_transfers(&promoter);
}
