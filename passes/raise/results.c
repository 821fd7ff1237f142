/* The values that the code after a region uses. */
#include "passes/raise/values.h"

/* Whether the only way along an edge is by a failed check in the region. */
static bool follows_a_failure(struct raising *r, const struct ssa_block *from,
                              const struct ssa_block *to)
{
    spend(r, 1);
    if (block_note_of(r, from))
        return flow_edge_fails(r->flow, from, to);
    if (!r->flow->fails[from->id] || !from->predecessors.count)
        return false;
    FOR_EACH (before, from->predecessors)
        if (!follows_a_failure(r, *before, from))
            return false;
    return true;
}

static bool is_used_later(struct raising *r, const struct ssa_value *value)
{
    FOR_EACH (at, value->users) {
        const struct ssa_value *user = *at;
        if (is_inside(r, user))
            continue;
        if (user->kind != SSA_PHI && !follows_a_failure(r, user->block, NULL))
            return true;
        for (int p = 0; user->kind == SSA_PHI && p < user->operands.count; p++)
            if (user->operands.at[p] == value &&
                !follows_a_failure(r, user->block->predecessors.at[p], user->block))
                return true;
    }
    return false;
}

static bool is_last_value(struct raising *r, const struct ssa_value *value)
{
    return is_inside(r, value) && usage_of(r, value)->is_last_value;
}

static const struct ssa_value *handed_by(struct raising *r, const struct ssa_value *phi)
{
    return is_loop_phi(phi) ? phi_operand(phi, outline_of(r, phi->block->loop)->latch)
                            : phi->operands.at[0];
}

static bool could_hand_on(struct raising *r, const struct ssa_value *value)
{
    if (value->kind != SSA_PHI || has_index(r, value) || !is_rectangular(context_of(r, value)))
        return false;
    return is_loop_phi(value) ? !outline_of(r, value->block->loop)->tests_last
                              : value->operands.count == 1;
}

static bool is_only_handed_on(struct raising *r, const struct ssa_value *phi)
{
    FOR_EACH (user, phi->users)
        if (is_inside(r, *user) && !is_last_value(r, *user))
            return false;
    if (!is_loop_phi(phi))
        return true;
    const struct ssa_value *next = handed_by(r, phi);
    while (is_last_value(r, next) && !is_loop_phi(next))
        next = handed_by(r, next);
    return !is_last_value(r, next) || context_of(r, next)->parent == context_of(r, phi);
}

/* C89 code declares `j` and `sum` outside its loops.  If it reads them afterwards, each has a PHI
   in every loop, which would tie all the rounds together; but only the last round counts. */
void find_last_values(struct raising *r)
{
    struct ssa_values phis = {0};
    FOR_EACH (block, r->blocks)
        FOR_EACH (phi, (*block)->values)
            if (could_hand_on(r, *phi)) {
                usage_of(r, *phi)->is_last_value = true;
                PUSH(r->arena, phis, *phi);
            }
    for (bool has_changed = true; has_changed; spend(r, phis.count)) {
        has_changed = false;
        FOR_EACH (phi, phis)
            if (is_last_value(r, *phi) && !is_only_handed_on(r, *phi)) {
                usage_of(r, *phi)->is_last_value = false;
                has_changed = true;
            }
    }
}

static struct context *last_round(struct raising *r, struct context *scope)
{
    const struct loop *loops[MAX_DEPTH];
    struct context *last = context_new(r, CONTEXT_BRANCH, scope);
    for (int d = 0, depth = context_loops(scope, loops); d < depth; d++)
        PUSH(r->arena, last->conditions,
             poly_offset(poly_sub(poly_symbol(r->arena, loops[d]->counter), loops[d]->upper.at[0]),
                         1));
    return last;
}

static void store_result(struct emitter *e, const struct ssa_value *value,
                         const struct access *cell)
{
    struct raising *r = e->r;
    struct point at = {r->root, r->root, r->root->last_position};
    const struct ssa_value *source = value;
    for (; is_last_value(r, source); source = handed_by(r, source)) {
        struct context *scope = context_of(r, source);
        if (is_loop_phi(source))
            at = (struct point){
                scope, scope,
                block_note_of(r, outline_of(r, source->block->loop)->latch)->last_position};
    }
    const struct expr *result = use(e, source, at);
    FOR_EACH (memory, r->privates)
        if (!(*memory)->scope->parent)
            result = expr_substitute(result, (*memory)->base, poly_constant(r->arena, 0));
    if (result->kind == EXPR_CONSTANT ||
        (result->kind == EXPR_INDEX && !poly_varies(result->index)))
        at = (struct point){r->root, r->root, r->root->last_position};
    place_statement(e, at.scope->parent ? last_round(r, at.scope) : r->root, at.position, cell,
                    result, place_near(r, value));
}

static const struct poly *result_address(struct raising *r, const struct ssa_value *value)
{
    struct site_values *results = &r->region->site.results;
    if (value->home)
        return outside_expr(r, value->home)->index;
    if (!value->can_return || value->kind == SSA_MARK)
        refuse(r, value, "a kernel cannot hand back '%s', which is used after the nest", NULL);
    if (!r->results) {
        r->results = symbol_new(r->arena, SYMBOL_ARGUMENT, "results");
        r->results->is_address = true;
    }
    PUSH(r->arena, *results, ((struct site_value){value->id, value->type}));
    return poly_offset(poly_symbol(r->arena, r->results),
                       (int64_t)RESULT_CELL_BYTES * (results->count - 1));
}

void emit_results(struct emitter *e)
{
    struct raising *r = e->r;
    FOR_EACH (block, r->blocks)
        FOR_EACH (value, (*block)->values) {
            if (!is_used_later(r, *value))
                continue;
            focus_on(r, *value);
            struct access *cell = NEW(r->arena, struct access);
            cell->address = result_address(r, *value);
            cell->tensor = tensor_new(r, text_of(r, *value), (*value)->type);
            cell->tensor->written = true;
            store_result(e, *value, cell);
        }
}
