/* The statements of a region: its stores, the assignments to its scalars, and its results. */
#include "passes/raise/values.h"

#include <stdlib.h>
#include <string.h>

/* Those that the loops and the branches above do not imply. */
static void add_conditions(struct raising *r, struct context *context, struct polys *conditions)
{
    if (!context->parent)
        return;
    add_conditions(r, context->parent, conditions);
    FOR_EACH (condition, context->conditions)
        if (!polys_hold(*conditions, *condition) &&
            (context->kind == CONTEXT_LOOP || !holds_throughout(r, *condition, context->parent)))
            PUSH(r->arena, *conditions, *condition);
}

void note_move(struct raising *r, const struct expr *formula, struct context *home)
{
    if (!formula->written || formula->written->is_moved)
        return;
    for (const struct context *context = home; context; context = context->parent)
        if (context->tests.count || context->kind == CONTEXT_ANY)
            return;
    const struct loop *loops[MAX_DEPTH];
    struct polys conditions = {0};
    add_conditions(r, home, &conditions);
    *formula->written = (struct written_op){true, context_loops(home, loops), conditions.count};
}

void place_statement(struct emitter *e, struct context *context, int position,
                     const struct access *write, const struct expr *value, struct place place)
{
    struct raising *r = e->r;
    struct statement *statement = NEW(r->arena, struct statement);
    statement->depth = context_loops(context, statement->loop);
    add_conditions(r, context, &statement->conditions);
    statement->predicate =
        predicate_of(e, context, (struct point){context, context->scope, position});
    statement->write = write;
    statement->value = retyped(r->arena, value, write->tensor->type);
    statement->place = place;
    PUSH(r->arena, e->placed, ((struct placed){position, e->placed.count, statement}));
}

/* The store that ends a block, if nothing after it looks at memory. */
static const struct ssa_value *closing_store(const struct ssa_block *block)
{
    for (int v = block->values.count - 1; v >= 0 && block->successors.count == 1; v--) {
        enum ssa_kind kind = block->values.at[v]->kind;
        if (kind != SSA_OP && kind != SSA_COPY)
            return kind == SSA_STORE ? block->values.at[v] : NULL;
    }
    return NULL;
}

/* Where each way into a join ends by storing to one element, that is one store of a select. */
static const struct touch *common_store(struct raising *r, const struct ssa_block *join)
{
    const struct touch *first = NULL;
    if (join->predecessors.count < 2 || join == join->loop->header || join == r->blocks.at[0])
        return NULL;
    FOR_EACH (from, join->predecessors) {
        const struct ssa_value *store = closing_store(*from);
        if (!store || (first && (store->type != first->type ||
                                 !access_equal(touch_of(r, store)->access, first->access))))
            return NULL;
        first = first ? first : touch_of(r, store);
    }
    return first;
}

static void log_write(struct emitter *e, struct context *context, int position,
                      const struct access *access)
{
    PUSH(e->r->arena, e->writes, ((struct write){context, position, access}));
}

static struct point edge_point(struct raising *r, const struct ssa_value *phi, int p)
{
    const struct ssa_block *from = phi->block->predecessors.at[p];
    struct context *context = edge_context(r, from, phi->block);
    int index = 0;
    while (phi->block->values.at[index] != phi)
        index++;
    return (struct point){context, context->scope, edge_position(r, from, phi->block, index)};
}

/* Where the join is one assignment of a select; null where it is one on each edge. */
static struct context *single_assignment(struct raising *r, const struct ssa_value *phi)
{
    struct counted_choice choice = find_counted_choice(r, phi);
    return choice.context && !hints_of(r, phi)->is_solitary &&
                   variable_of(r, choice.old) == variable_of(r, phi)
               ? choice.context
               : NULL;
}

static void log_assignments(struct emitter *e, const struct ssa_value *value)
{
    struct raising *r = e->r;
    const struct variable *variable = variable_of(r, value);
    struct context *single =
        value->kind == SSA_PHI ? single_assignment(r, value) : context_of(r, value);
    if (single) {
        log_write(e, single, note_of(r, value)->position, variable->access);
        return;
    }
    for (int p = 0; p < value->operands.count; p++) {
        struct point at = edge_point(r, value, p);
        if (hints_of(r, value)->is_solitary || variable_of(r, value->operands.at[p]) != variable)
            log_write(e, at.given, at.position, variable->access);
    }
}

static int compare_writes(const void *left, const void *right)
{
    return ((const struct write *)left)->position - ((const struct write *)right)->position;
}

/* Calls keep their order only if it can show in errno. */
bool errno_values_differ(struct raising *r)
{
    int values = 0;
    FOR_EACH (block, r->blocks)
        FOR_EACH (value, (*block)->values)
            values |= sets_errno(*value) ? (*value)->callee->errno_values : 0;
    return values & (values - 1);
}

static void log_writes(struct emitter *e)
{
    struct raising *r = e->r;
    bool orders_calls = errno_values_differ(r);
    FOR_EACH (block, r->blocks) {
        const struct block_note *note = block_note_of(r, *block);
        const struct touch *common = common_store(r, *block);
        if (common)
            log_write(e, note->context, note->first_position + 1, common->access);
        for (int p = 0; common && p < (*block)->predecessors.count; p++)
            usage_of(r, closing_store((*block)->predecessors.at[p]))->is_merged = true;
        FOR_EACH (value, (*block)->values) {
            if (variable_of(r, *value))
                log_assignments(e, *value);
            if (orders_calls && sets_errno(*value))
                log_write(e, note->context, note_of(r, *value)->position, NULL);
        }
    }
    FOR_EACH (touch, r->touches)
        if ((*touch)->writes && !usage_of(r, (*touch)->value)->is_merged)
            log_write(e, (*touch)->context, note_of(r, (*touch)->value)->position,
                      (*touch)->access);
    if (e->writes.count)
        qsort(e->writes.at, (size_t)e->writes.count, sizeof *e->writes.at, compare_writes);
}

static void emit_edge(struct emitter *e, const struct ssa_value *phi, int p)
{
    struct raising *r = e->r;
    const struct ssa_value *operand = phi->operands.at[p];
    struct variable *variable = variable_of(r, phi);
    struct point at = edge_point(r, phi, p);
    for (int other = 0; other < p; other++)
        if (edge_point(r, phi, other).given == at.given && !is_loop_phi(phi)) {
            if (phi->operands.at[other] == operand)
                return;
            refuse(r, phi, "'%s' depends on which test ends an inner loop", NULL);
        }
    widen_scope(variable, at.scope);
    if (hints_of(r, phi)->is_solitary || variable_of(r, operand) != variable)
        place_statement(e, at.given, at.position, variable->access, use(e, operand, at),
                        place_near(r, is_inside(r, operand) ? operand : phi));
    else if (!is_still_held(e, operand, at))
        e->must_restart = hints_of(r, phi)->is_solitary = true;
}

static void emit_counted_choice(struct emitter *e, const struct ssa_value *phi)
{
    struct raising *r = e->r;
    struct counted_choice choice = find_counted_choice(r, phi);
    struct point at = point_of(r, phi);
    if (!is_still_held(e, choice.old, at))
        e->must_restart = hints_of(r, phi)->is_solitary = true;
    widen_scope(variable_of(r, phi), at.scope);
    place_statement(e, choice.context, at.position, variable_of(r, phi)->access,
                    counted_choice_expr(e, phi, choice), place_near(r, phi));
}

static void emit_assignments(struct emitter *e, const struct ssa_value *value)
{
    struct point at = point_of(e->r, value);
    if (value->kind != SSA_PHI)
        place_statement(e, at.given, at.position, variable_of(e->r, value)->access,
                        formula_of(e, value), place_near(e->r, value));
    else if (single_assignment(e->r, value))
        emit_counted_choice(e, value);
    else
        for (int p = 0; p < value->operands.count; p++)
            emit_edge(e, value, p);
}

/* The element whose every byte is that of a memset. */
static const struct expr *fill_value(struct emitter *e, const struct touch *touch)
{
    struct raising *r = e->r;
    const struct ssa_value *fill = touch->value;
    if (fill->kind == SSA_FILL && fill->operands.at[1]->kind != SSA_CONSTANT)
        return use(e, fill->operands.at[1],
                   (struct point){touch->context, touch->context, note_of(r, fill)->position});
    uint8_t byte = fill->kind == SSA_FILL ? (uint8_t)fill->operands.at[1]->constant.integer : 0;
    if (!byte && scalar_is_float(touch->type))
        return expr_real(r->arena, touch->type, 0);
    enum scalar bits = scalar_integer(scalar_bytes(touch->type), false);
    uint64_t pattern = UINT64_MAX / UINT8_MAX * byte >> (64 - 8 * scalar_bytes(bits));
    const struct expr *element = expr_integer(r->arena, bits, (int64_t)pattern);
    if (scalar_is_float(touch->type))
        return expr_op(r->arena, OP_BITCAST, touch->type, element, NULL, NULL);
    return byte ? element : expr_integer(r->arena, touch->type, 0);
}

static const struct expr *stored_value(struct emitter *e, const struct touch *touch)
{
    struct raising *r = e->r;
    const struct ssa_value *value = touch->value;
    if (value->kind == SSA_STORE)
        return use(e, value->operands.at[1], point_of(r, value));
    if (value->kind != SSA_MOVE)
        return fill_value(e, touch);
    const struct access *source = note_of(r, value)->source->access;
    if (value->may_overlap && source->tensor == touch->access->tensor)
        refuse(r, value, "'%s' moves elements within one array", "write it as a loop");
    return expr_read(r->arena, source);
}

static void emit_common_store(struct emitter *e, const struct ssa_block *join,
                              const struct touch *common)
{
    struct raising *r = e->r;
    const struct block_note *note = block_note_of(r, join);
    struct ssa_values values = {0};
    FOR_EACH (from, join->predecessors)
        PUSH(r->arena, values, closing_store(*from)->operands.at[1]);
    place_statement(e, note->context, note->first_position + 1, common->access,
                    join_expr(e, join, values.at, note->first_position + 1), common->value->place);
}

static void emit_block(struct emitter *e, const struct ssa_block *block)
{
    struct raising *r = e->r;
    *r->culprit = block_note_of(r, block)->nest;
    const struct touch *common = common_store(r, block);
    if (common)
        emit_common_store(e, block, common);
    FOR_EACH (value, block->values) {
        const struct value_note *note = note_of(r, *value);
        if (variable_of(r, *value))
            emit_assignments(e, *value);
        else if (note->touch && note->touch->writes && !usage_of(r, *value)->is_merged)
            place_statement(e, note->touch->context, note->position, note->touch->access,
                            stored_value(e, note->touch), (*value)->place);
    }
}

static int compare_placed(const void *left, const void *right)
{
    const struct placed *a = left, *b = right;
    return a->position != b->position ? a->position - b->position : a->order - b->order;
}

static void list_statements(struct emitter *e)
{
    struct raising *r = e->r;
    if (e->placed.count)
        qsort(e->placed.at, (size_t)e->placed.count, sizeof *e->placed.at, compare_placed);
    int b = 0;
    FOR_EACH (placed, e->placed) {
        /* What sets up the scalars of a nest goes with it. */
        while (b + 1 < r->blocks.count &&
               block_note_of(r, r->blocks.at[b + 1])->first_position <= placed->position)
            b++;
        placed->statement->nest = block_note_of(r, r->blocks.at[b])->nest;
        PUSH(r->arena, r->region->statements, placed->statement);
    }
}

void make_statements(struct raising *r)
{
    struct emitter e = {.r = r};
    find_last_values(r);
    find_variables(&e);
    log_writes(&e);
    FOR_EACH (block, r->blocks)
        emit_block(&e, *block);
    if (e.must_restart)
        restart(r);
    emit_results(&e);
    for (int b = r->blocks.count - 1; b >= 0; b--)
        FOR_EACH (value, r->blocks.at[b]->values)
            if (sets_errno(*value) && !usage_of(r, *value)->formula)
                spill(&e, *value);
    expand_variables(&e);
    list_statements(&e);
}
