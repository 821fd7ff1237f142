/* Values as expressions.  A value becomes part of the expression that uses it, unless a write in
   between would change it, or it is too dear to repeat: then it is kept in a private scalar. */
#include "passes/raise/values.h"

enum { MAX_EXPRESSION = 200, MAX_REPEATED = 16, MAX_MOVED_INTO_LOOP = 8 };

struct point point_of(struct raising *r, const struct ssa_value *value)
{
    struct context *context = context_of(r, value);
    return (struct point){context, context->scope, note_of(r, value)->position};
}

bool sets_errno(const struct ssa_value *value)
{
    return value->kind == SSA_CALL && value->callee->errno_values;
}

const struct expr *retyped(struct arena *arena, const struct expr *expr, enum scalar type)
{
    return expr->type == type ? expr : expr_op(arena, OP_CONVERT, type, expr, NULL, NULL);
}

static bool calls(const struct expr *expr, bool with_errno)
{
    if (expr->kind == EXPR_CALL && (!with_errno || expr->callee->errno_values))
        return true;
    for (int o = 0; o < expr->arity; o++)
        if (calls(expr->operand[o], with_errno))
            return true;
    return false;
}

static bool is_heavy(const struct expr *expr)
{
    if (expr->kind == EXPR_CALL ||
        (expr->kind == EXPR_OP &&
         (expr->op == OP_DIV || expr->op == OP_REM || expr->op == OP_SQRT)))
        return true;
    for (int o = 0; o < expr->arity; o++)
        if (is_heavy(expr->operand[o]))
            return true;
    return false;
}

static bool differ_in_one_round(const struct access *a, const struct access *b)
{
    int64_t gap;
    for (int d = 0; d < b->tensor->rank; d++)
        if (poly_is_constant(poly_sub(a->subscript[d], b->subscript[d]), &gap) && gap)
            return true;
    return false;
}

static bool is_changed_by(const struct expr *expr, const struct write *write)
{
    if (!write->access)
        return calls(expr, true);
    if (expr->kind == EXPR_READ)
        return (expr->access->twin ?: expr->access->tensor) == write->access->tensor &&
               !differ_in_one_round(expr->access, write->access);
    for (int o = 0; o < expr->arity; o++)
        if (is_changed_by(expr->operand[o], write))
            return true;
    return false;
}

static int first_write_after(const struct emitter *e, int position)
{
    int low = 0, high = e->writes.count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (e->writes.at[middle].position > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Whether `expr` is the same at a point as it was at `position`, in `scope`.  A point in a
   further loop comes after all the writes of that loop's earlier rounds. */
static bool survives(struct emitter *e, const struct expr *expr, struct context *scope,
                     int position, struct point at)
{
    struct context *entered = NULL;
    for (struct context *loop = at.scope; !context_holds(loop, scope); loop = loop->parent->scope)
        entered = loop;
    int end = entered ? entered->last_position + 1 : at.position;
    for (int w = first_write_after(e, position);
         w < e->writes.count && e->writes.at[w].position < end; w++) {
        const struct write *write = &e->writes.at[w];
        /* A branch inside that loop may go the other way in an earlier round. */
        bool is_elsewhere = contexts_exclude(write->context, at.given) &&
                            !(entered && context_holds(entered, write->context));
        spend(e->r, 1 + expr->size / 8);
        if (!is_elsewhere && is_changed_by(expr, write))
            return false;
    }
    return true;
}

/* The loop's last round ends at its test, so only its head has run in that round. */
static bool is_used_after_head(struct raising *r, const struct ssa_value *value, struct point at)
{
    return flow_is_head(r->flow, value->block) &&
           !context_holds(context_of(r, value)->scope, at.scope);
}

bool is_still_held(struct emitter *e, const struct ssa_value *value, struct point at)
{
    struct point from = point_of(e->r, value);
    const struct expr *read = variable_of(e->r, value)->read;
    if (is_used_after_head(e->r, value, at))
        return survives(e, read, from.scope->parent->scope, from.scope->last_position, at);
    return survives(e, read, from.scope, from.position, at);
}

static const struct expr *read_variable(struct variable *variable, struct point at)
{
    widen_scope(variable, at.scope);
    return variable->read;
}

static const struct expr *use_variable(struct emitter *e, const struct ssa_value *value,
                                       struct point at)
{
    struct raising *r = e->r;
    struct variable *variable = variable_of(r, value);
    if (is_still_held(e, value, at))
        return read_variable(variable, at);
    bool is_after = is_used_after_head(r, value, at);
    struct variable **copy = &usage_of(r, value)->copy[is_after];
    if (!*copy) {
        struct point from = point_of(r, value);
        if (is_after)
            from = (struct point){from.scope->parent, from.scope->parent->scope,
                                  from.scope->last_position};
        *copy = copy_new(e, value);
        widen_scope(*copy, from.scope);
        place_statement(e, from.given, from.position + 1, (*copy)->access,
                        read_variable(variable, from), place_near(r, value));
    }
    return read_variable(*copy, at);
}

const struct expr *spill(struct emitter *e, const struct ssa_value *value)
{
    struct usage *usage = usage_of(e->r, value);
    if (!usage->copy[0]) {
        const struct expr *formula = formula_of(e, value);
        struct point at = point_of(e->r, value);
        usage->copy[0] = copy_new(e, value);
        place_statement(e, at.given, at.position, usage->copy[0]->access, formula,
                        place_near(e->r, value));
    }
    return usage->copy[0]->read;
}

static const struct ssa_value *sink_of(struct raising *r, const struct ssa_value *value)
{
    if (!is_inside(r, value) || variable_of(r, value) || !value->users.count)
        return value;
    struct usage *usage = usage_of(r, value);
    if (usage->sink)
        return usage->sink;
    usage->sink = value;
    descend(r);
    const struct ssa_value *sink = sink_of(r, value->users.at[0]);
    FOR_EACH (user, value->users)
        if (sink_of(r, *user) != sink)
            sink = value;
    r->depth--;
    return usage->sink = sink;
}

static bool reads_written(const struct expr *expr)
{
    if (expr->kind == EXPR_READ)
        return expr->access->tensor->written;
    for (int o = 0; o < expr->arity; o++)
        if (reads_written(expr->operand[o]))
            return true;
    return false;
}

static bool can_be_inlined(struct emitter *e, const struct ssa_value *value,
                           const struct expr *formula, struct point at)
{
    struct point from = point_of(e->r, value);
    bool is_shared = value->users.count > 1 && sink_of(e->r, value) == value;
    if (formula->size > MAX_EXPRESSION || !context_holds(from.scope, at.scope) ||
        (is_shared && (formula->size > MAX_REPEATED || is_heavy(formula))))
        return false;
    if (at.scope != from.scope && formula->arity &&
        (formula->size > MAX_MOVED_INTO_LOOP || is_heavy(formula) || reads_written(formula)))
        return false;
    if (calls(formula, true) && (value->users.count > 1 || at.given != from.given))
        return false;
    return survives(e, formula, from.scope, from.position, at);
}

/* A call that sets errno must happen even where its result is not wanted. */
static const struct expr *use_lazily(struct emitter *e, const struct ssa_value *value,
                                     struct point at)
{
    const struct expr *expr = use(e, value, at);
    if (!calls(expr, true))
        return expr;
    spill(e, value);
    return use(e, value, at);
}

static const struct expr *operation_at(struct emitter *e, const struct ssa_value *value,
                                       struct point at)
{
    const struct expr *operands[MAX_OPERANDS] = {0};
    if (value->kind != SSA_OP && value->kind != SSA_COPY && value->kind != SSA_CALL)
        refuse(e->r, value, "'%s' is needed outside the place where a kernel can have it", NULL);
    for (int o = 0; o < value->operands.count; o++)
        operands[o] =
            (ssa_is_op(value, OP_SELECT) && o ? use_lazily : use)(e, value->operands.at[o], at);
    return operation_expr(e->r, value, operands);
}

const struct expr *use(struct emitter *e, const struct ssa_value *value, struct point at)
{
    struct raising *r = e->r;
    if (!is_inside(r, value))
        return outside_expr(r, value);
    if (has_index(r, value))
        return expr_index(value->type, rewritten(r, index_at(r, value, at.given).poly));
    if (variable_of(r, value))
        return use_variable(e, value, at);
    if (is_used_after_head(r, value, at)) {
        spend(r, 1);
        bool is_steady = value->kind == SSA_LOAD && !poly_varies(touch_of(r, value)->address) &&
                         !reads_written(formula_of(e, value));
        return is_steady ? formula_of(e, value) : operation_at(e, value, at);
    }
    struct usage *usage = usage_of(r, value);
    if (!usage->copy[0] && can_be_inlined(e, value, formula_of(e, value), at)) {
        struct context *home = context_of(r, value);
        if (home != at.given && context_holds(home, at.given))
            note_move(r, usage->formula, home);
        return usage->formula;
    }
    spill(e, value);
    return read_variable(usage->copy[0], at);
}

struct viewpoint {
    struct emitter *e;
    struct point at;
};

static const struct expr *use_test(void *state, const struct ssa_value *value, struct context *from)
{
    const struct viewpoint *view = state;
    return use_lazily(view->e, value, (struct point){from, view->at.scope, view->at.position});
}

static bool reads_own_array(const struct expr *expr)
{
    for (int o = 0; o < expr->arity; o++)
        if (reads_own_array(expr->operand[o]))
            return true;
    return expr->kind == EXPR_READ && expr->access->tensor->rank > expr->access->tensor->scope_rank;
}

/* The arm that counters alone lead to, if it reads an array of the region and all the others are
   one constant; or -1. */
static int padded_arm(struct raising *r, const struct ssa_block *join,
                      struct ssa_value *const *values, const struct expr *const *arms)
{
    int count = join->predecessors.count, inner = 0;
    while (inner < count && !reads_own_array(arms[inner]))
        inner++;
    for (int p = 0; p < count; p++)
        if (inner == count || count == 1 ||
            (p != inner && ((arms[p]->kind != EXPR_CONSTANT && arms[p]->kind != EXPR_ARGUMENT) ||
                            !expr_equal(arms[p], arms[!inner]))))
            return -1;
    const struct context *edge = edge_context(r, join->predecessors.at[inner], join);
    const struct context *around = block_note_of(r, join)->context;
    if (edge == around || context_of(r, values[inner]) != edge)
        return -1;
    for (; edge != around; edge = edge->parent)
        if (edge->kind != CONTEXT_BRANCH || edge->tests.count)
            return -1;
    return inner;
}

/* `x > 0 ? t[x - 1] : 0` is `v = 0; if (x > 0) v = t[x - 1]`.  In a select the test would be hidden
   from the analysis, which would then think that t[-1] is read, and never shrink `t`. */
static const struct expr *padding_expr(struct emitter *e, const struct ssa_block *join,
                                       const struct ssa_value *value, int inner,
                                       const struct expr *const *arms, int position)
{
    struct raising *r = e->r;
    const struct variable *copy = copy_new(e, value);
    place_statement(e, block_note_of(r, join)->context, position, copy->access, arms[!inner],
                    place_near(r, value));
    place_statement(e, edge_context(r, join->predecessors.at[inner], join), position, copy->access,
                    arms[inner], place_near(r, value));
    return copy->read;
}

const struct expr *join_expr(struct emitter *e, const struct ssa_block *join,
                             struct ssa_value *const *values, int position)
{
    struct raising *r = e->r;
    struct point at = {NULL, block_note_of(r, join)->context->scope, position};
    const struct expr **arms = NEW_ARRAY(r->arena, const struct expr *, join->predecessors.count);
    for (int p = 0; p < join->predecessors.count; p++) {
        at.given = edge_context(r, join->predecessors.at[p], join);
        arms[p] = use(e, values[p], at);
    }
    int inner = padded_arm(r, join, values, arms);
    if (inner >= 0)
        return padding_expr(e, join, values[inner], inner, arms, position);
    return choice_expr(r, (struct leaves){use_test, &(struct viewpoint){e, at}}, join, arms);
}

const struct expr *counted_choice_expr(struct emitter *e, const struct ssa_value *phi,
                                       struct counted_choice choice)
{
    struct raising *r = e->r;
    struct point at = point_of(r, phi);
    struct leaves leaves = {use_test, &(struct viewpoint){e, at}};
    const struct expr *value = use(e, choice.old, at);
    for (int p = 0; p < phi->operands.count; p++) {
        at.given = edge_context(r, phi->block->predecessors.at[p], phi->block);
        if (phi->operands.at[p] != choice.old)
            value = select_expr(r->arena, path_expr(r, leaves, at.given, choice.context),
                                use_lazily(e, phi->operands.at[p], at), value);
    }
    return value;
}

const struct expr *predicate_of(struct emitter *e, struct context *context, struct point at)
{
    if (!context->parent)
        return NULL;
    struct raising *r = e->r;
    struct leaves leaves = {use_test, &(struct viewpoint){e, at}};
    const struct expr *predicate = predicate_of(e, context->parent, at);
    if (context->kind == CONTEXT_ANY)
        return expr_both(r->arena, predicate, any_expr(r, leaves, context));
    FOR_EACH (test, context->tests)
        predicate = expr_both(r->arena, predicate, test_expr(r, leaves, *test, context->parent));
    return predicate;
}

static const struct expr *make_formula(struct emitter *e, const struct ssa_value *value)
{
    struct raising *r = e->r;
    struct point at = point_of(r, value);
    if (value->kind == SSA_PHI)
        return join_expr(e, value->block, value->operands.at, at.position);
    if (value->kind != SSA_LOAD)
        return operation_at(e, value, at);
    const struct touch *touch = touch_of(r, value);
    if (touch->is_cell)
        return fixed_expr(r, value);
    return retyped(r->arena, expr_read(r->arena, touch->access), value->type);
}

static const struct expr *as_one_operation(struct arena *arena, const struct expr *formula)
{
    if (!formula->arity || formula->written)
        return formula;
    struct expr *marked = CLONE(arena, struct expr, formula);
    marked->written = NEW(arena, struct written_op);
    return marked;
}

const struct expr *formula_of(struct emitter *e, const struct ssa_value *value)
{
    struct usage *usage = usage_of(e->r, value);
    if (!usage->formula) {
        descend(e->r);
        usage->formula = as_one_operation(e->r->arena, make_formula(e, value));
        e->r->depth--;
    }
    return usage->formula;
}
