/* A scalar that loops carry is one variable, however many PHIs it passes through. */
#include "passes/raise/values.h"

struct usage *usage_of(struct raising *r, const struct ssa_value *value)
{
    struct value_note *note = note_of(r, value);
    if (!note->usage)
        note->usage = NEW(r->arena, struct usage);
    return note->usage;
}

bool has_index(struct raising *r, const struct ssa_value *value)
{
    return note_of(r, value)->progress == FINISHED;
}

static struct variable *variable_new(struct emitter *e, const struct ssa_value *value)
{
    struct raising *r = e->r;
    struct variable *variable = NEW(r->arena, struct variable);
    PUSH(r->arena, variable->members, (struct ssa_value *)value);
    variable->scope = context_of(r, value)->scope;
    PUSH(r->arena, e->variables, variable);
    return variable;
}

struct variable *variable_of(struct raising *r, const struct ssa_value *value)
{
    struct variable *variable = is_inside(r, value) ? usage_of(r, value)->variable : NULL;
    while (variable && variable->merged)
        variable = variable->merged;
    return variable;
}

void widen_scope(struct variable *variable, struct context *context)
{
    variable->scope = common_context(variable->scope, context)->scope;
}

static bool have_phis_together(const struct variable *a, const struct variable *b)
{
    FOR_EACH (x, a->members)
        FOR_EACH (y, b->members)
            if ((*x)->kind == SSA_PHI && (*y)->kind == SSA_PHI && (*x)->block == (*y)->block)
                return true;
    return false;
}

static void merge(struct raising *r, struct variable *into, struct variable *other)
{
    spend(r, 1 + into->members.count * other->members.count / 16);
    if (into == other || have_phis_together(into, other))
        return;
    FOR_EACH (member, other->members)
        PUSH(r->arena, into->members, *member);
    widen_scope(into, other->scope);
    other->merged = into;
}

struct counted_choice find_counted_choice(struct raising *r, const struct ssa_value *phi)
{
    struct counted_choice choice = {0};
    if (is_loop_phi(phi))
        return choice;
    FOR_EACH (operand, phi->operands)
        if (is_inside(r, *operand) && is_loop_phi(*operand) &&
            (*operand)->block->loop == phi->block->loop && !has_index(r, *operand))
            choice.old = *operand;
    struct context *around = context_of(r, phi), *changes = NULL;
    for (int p = 0; p < phi->operands.count && choice.old; p++) {
        struct context *edge = edge_context(r, phi->block->predecessors.at[p], phi->block);
        if (phi->operands.at[p] != choice.old && phi->operands.at[p]->kind == SSA_PHI)
            return choice;
        if (phi->operands.at[p] != choice.old)
            changes = changes ? common_context(changes, edge) : edge;
    }
    struct context *counted = changes;
    for (struct context *at = changes; at && at->length > around->length; at = at->parent)
        if (at->kind != CONTEXT_BRANCH || at->tests.count)
            counted = at->parent;
    choice.context = counted != changes && counted->length > around->length ? counted : NULL;
    return choice;
}

/* `if (i < n) sum += x` stays a statement with a condition, and a loop under a branch updates its
   variable in place.  Any other join is a select. */
static bool joins_statements(struct raising *r, const struct ssa_value *phi)
{
    bool keeps_old = false, is_counted = false;
    for (int p = 0; p < phi->operands.count; p++) {
        const struct ssa_value *operand = phi->operands.at[p];
        struct context *edge = edge_context(r, phi->block->predecessors.at[p], phi->block);
        if (is_inside(r, operand) && !ssa_loop_holds(operand->block->loop, phi->block->loop))
            return true;
        if (is_inside(r, operand) && operand->kind == SSA_PHI && !is_loop_phi(operand) &&
            operand->block->loop == phi->block->loop && joins_statements(r, operand) &&
            !context_holds(context_of(r, operand), context_of(r, phi)))
            return true;
        keeps_old |= operand->kind == SSA_PHI && is_inside(r, operand);
        is_counted |= edge != context_of(r, phi) && edge->conditions.count && !edge->tests.count;
    }
    spend(r, 1);
    return (keeps_old && is_counted) || find_counted_choice(r, phi).context;
}

static void take_operands(struct emitter *e, const struct ssa_value *phi);

static void take_operand(struct emitter *e, const struct ssa_value *phi, int p)
{
    struct raising *r = e->r;
    const struct ssa_value *operand = phi->operands.at[p];
    const struct ssa_block *from = phi->block->predecessors.at[p];
    if (!is_inside(r, operand) || has_index(r, operand))
        return;
    bool is_new = !variable_of(r, operand);
    if (is_new) {
        bool is_latch = is_loop_phi(phi) && ssa_loop_holds(phi->block->loop, from->loop);
        bool is_on_the_edge = context_of(r, operand) == edge_context(r, from, phi->block) &&
                              !flow_is_head(r->flow, operand->block) &&
                              (is_latch || operand->users.count == 1);
        bool is_join = operand->kind == SSA_PHI && joins_statements(r, operand);
        if (!is_join && (!is_on_the_edge || operand->kind == SSA_PHI))
            return;
        usage_of(r, operand)->variable = variable_new(e, operand);
    }
    merge(r, variable_of(r, phi), variable_of(r, operand));
    if (is_new && operand->kind == SSA_PHI)
        take_operands(e, operand);
}

static void take_operands(struct emitter *e, const struct ssa_value *phi)
{
    descend(e->r);
    struct counted_choice choice = find_counted_choice(e->r, phi);
    for (int p = 0; p < phi->operands.count && !hints_of(e->r, phi)->is_solitary; p++)
        if (!choice.context || phi->operands.at[p] == choice.old)
            take_operand(e, phi, p);
    e->r->depth--;
}

static void give_tensor(struct raising *r, struct variable *variable)
{
    const char *name = NULL;
    bool adds = false;
    FOR_EACH (member, variable->members) {
        name = name ? name : (*member)->name;
        adds |= ssa_is_op(*member, OP_ADD) && variable->members.count > 1;
    }
    variable->access = NEW(r->arena, struct access);
    struct tensor *tensor = variable->access->tensor = tensor_new(
        r,
        name ? name
             : arena_format(r->arena, adds ? "sum_%d" : "value_%d", r->region->tensors.count),
        variable->members.at[0]->type);
    tensor->storage = STORAGE_PRIVATE;
    tensor->written = true;
    variable->read = expr_read(r->arena, variable->access);
}

struct variable *copy_new(struct emitter *e, const struct ssa_value *value)
{
    struct variable *copy = variable_new(e, value);
    give_tensor(e->r, copy);
    return copy;
}

void find_variables(struct emitter *e)
{
    struct raising *r = e->r;
    FOR_EACH (block, r->blocks)
        FOR_EACH (phi, (*block)->values)
            if (is_loop_phi(*phi) && !has_index(r, *phi) && !usage_of(r, *phi)->is_last_value) {
                struct variable *variable = usage_of(r, *phi)->variable = variable_new(e, *phi);
                widen_scope(variable, context_of(r, *phi)->parent);
            }
    for (int v = e->variables.count - 1; v >= 0; v--)
        take_operands(e, e->variables.at[v]->members.at[0]);
    FOR_EACH (variable, e->variables)
        if (!(*variable)->merged)
            give_tensor(r, *variable);
}

void expand_variables(struct emitter *e)
{
    FOR_EACH (at, e->variables) {
        const struct variable *variable = *at;
        if (variable->merged)
            continue;
        const struct loop *loops[MAX_DEPTH];
        struct tensor *tensor = variable->access->tensor;
        tensor->rank = tensor->scope_rank = context_loops(variable->scope, loops);
        for (int d = 0; d < tensor->rank; d++)
            variable->access->subscript[d] = poly_symbol(e->r->arena, loops[d]->counter);
    }
}
