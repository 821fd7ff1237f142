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

/* Whether it runs at least once at every point of the tile's axes. */
static bool always_runs(struct arena *arena, const struct statement *statement, struct polys facts)
{
    if (statement->predicate || statement->conditions.count)
        return false;
    struct projection where = project_out(arena, statement_domain(arena, statement),
                                          statement_counters(arena, statement));
    return where.exact && !where.required.count &&
           !without_implied(arena, where.constraints, facts).count;
}

void hoist_invariants(const struct fragment *fragment, struct tile *tile)
{
    struct arena *arena = fragment->planner->arena;
    struct statements all = tile->statements, changed = {0};
    tile->registers.capacity = tile->registers.count;
    for (int first = 0, end; first < all.count; first = end) {
        end = loop_end(all, first, 0);
        struct hoister hoister = {.arena = arena, .tile = tile};
        for (int s = first; s < end && all.at[s]->depth; s++) {
            int before = hoister.hoisted.count;
            hoister.statement = all.at[s];
            find_invariants(&hoister, all.at[s]->value);
            if (hoister.hoisted.count > before && !always_runs(arena, all.at[s], fragment->context))
                hoister.hoisted.count = before;
        }
        FOR_EACH (invariant, hoister.hoisted) {
            struct statement load = {.write =
                                         new_register(arena, tile, "invariant", (*invariant)->type),
                                     .value = *invariant,
                                     .place = all.at[first]->place};
            PUSH(arena, changed, CLONE(arena, struct statement, &load));
            PUSH(arena, hoister.held, expr_read(arena, load.write));
        }
        for (int s = first; s < end; s++) {
            struct statement *statement = CLONE(arena, struct statement, all.at[s]);
            statement->value = expr_rewrite(arena, statement->value, read_held, &hoister);
            PUSH(arena, changed, statement);
        }
    }
    tile->statements = changed;
}
