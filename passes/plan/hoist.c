/* Moves what is the same at every step of a tile's loop, and costly, to a register before it.
   GCC cannot: for all it knows, any store in the loop changes the operands. */
#include "passes/plan/tile.h"

struct hoister {
    struct arena *arena;
    struct tile *tile;
    const struct statement *statement;
    struct exprs hoisted, held;
};

static bool is_costly(const struct hoister *hoister, const struct expr *expr)
{
    if (expr->kind == EXPR_READ)
        return !is_contiguous(hoister->arena, expr->access, hoister->tile->lane.counter);
    return expr->arity > 0 && expr->type != SCALAR_BOOL;
}

static void find_invariants(struct hoister *hoister, const struct expr *expr)
{
    const struct statement *statement = hoister->statement;
    bool is_invariant =
        is_stable(hoister->tile, expr) && expr_uses(expr, hoister->tile->lane.counter);
    for (int d = 0; d < statement->depth; d++)
        is_invariant = is_invariant && !expr_uses(expr, statement->loop[d]->counter);
    if (is_invariant && is_costly(hoister, expr)) {
        FOR_EACH (earlier, hoister->hoisted)
            if (expr_equal(*earlier, expr))
                return;
        PUSH(hoister->arena, hoister->hoisted, expr);
        return;
    }
    for (int o = 0; o < sure_operands(expr); o++)
        find_invariants(hoister, expr->operand[o]);
}

static const struct expr *read_held(const struct expr *expr, void *context)
{
    const struct hoister *hoister = context;
    for (int h = 0; h < hoister->held.count; h++)
        if (expr_equal(expr, hoister->hoisted.at[h]))
            return hoister->held.at[h];
    return NULL;
}

/* Finds the points of the tile's axes at which it runs at least once. */
static bool find_reach(struct arena *arena, const struct statement *statement, struct polys facts,
                       struct polys *reach)
{
    if (statement->predicate || statement->conditions.count)
        return false;
    struct projection where = project_out(arena, statement_domain(arena, statement),
                                          statement_counters(arena, statement));
    *reach = without_implied(arena, where.constraints, facts);
    return where.exact && !where.required.count;
}

void hoist_invariants(const struct fragment *fragment, struct tile *tile)
{
    struct arena *arena = fragment->planner->arena;
    struct statements all = tile->statements, changed = {0};
    struct polys facts =
        polys_join(arena, fragment->context, axes_constraints(arena, tile_axes(arena, tile)));
    tile->registers.capacity = tile->registers.count;
    for (int first = 0, end; first < all.count; first = end) {
        end = loop_end(all, first, 0);
        struct hoister hoister = {.arena = arena, .tile = tile};
        struct polys reach = {0};
        for (int s = first; s < end && all.at[s]->depth; s++) {
            int before = hoister.hoisted.count;
            hoister.statement = all.at[s];
            find_invariants(&hoister, all.at[s]->value);
            /* Only a statement directly in the loop runs wherever any other in it does. */
            if (hoister.hoisted.count > before && (!find_reach(arena, all.at[s], facts, &reach) ||
                                                   (reach.count && all.at[s]->depth > 1)))
                hoister.hoisted.count = before;
            for (int h = before; h < hoister.hoisted.count; h++) {
                const struct expr *invariant = hoister.hoisted.at[h];
                struct statement load = {
                    .conditions = reach,
                    .write = new_register(arena, tile, "invariant", invariant->type),
                    .value = invariant,
                    .place = all.at[first]->place};
                PUSH(arena, changed, CLONE(arena, struct statement, &load));
                PUSH(arena, hoister.held, expr_read(arena, load.write));
            }
        }
        for (int s = first; s < end; s++) {
            struct statement *statement = CLONE(arena, struct statement, all.at[s]);
            statement->value = expr_rewrite(arena, statement->value, read_held, &hoister);
            PUSH(arena, changed, statement);
        }
    }
    tile->statements = changed;
}
