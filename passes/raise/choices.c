/* Branches and operations as expressions. */
#include "passes/raise/raising.h"

/* Whether it may be evaluated where the source would not. */
static bool is_harmless(const struct expr *expr)
{
    if (expr->kind == EXPR_READ || expr->kind == EXPR_CALL || scalar_is_float(expr->type) ||
        (expr->kind == EXPR_OP && (expr->op == OP_DIV || expr->op == OP_REM)) ||
        (expr->kind == EXPR_INDEX && poly_varying_factor(expr->index, SYMBOL_LOADED)))
        return false;
    for (int o = 0; o < expr->arity; o++)
        if (!is_harmless(expr->operand[o]))
            return false;
    return true;
}

const struct expr *expr_both(struct arena *arena, const struct expr *a, const struct expr *b)
{
    if (!a || !b)
        return a ? a : b;
    if (is_harmless(b))
        return expr_op(arena, OP_AND, SCALAR_BOOL, a, b, NULL);
    return expr_op(arena, OP_SELECT, SCALAR_BOOL, a, b, expr_integer(arena, SCALAR_BOOL, 0));
}

static const struct expr *expr_either(struct arena *arena, const struct expr *a,
                                      const struct expr *b)
{
    if (!a)
        return b;
    if (is_harmless(b))
        return expr_op(arena, OP_OR, SCALAR_BOOL, a, b, NULL);
    return expr_op(arena, OP_SELECT, SCALAR_BOOL, a, expr_integer(arena, SCALAR_BOOL, 1), b);
}

static bool is_negation(const struct expr *expr)
{
    return expr->kind == EXPR_OP && expr->op == OP_NOT;
}

static const struct expr *expr_not(struct arena *arena, const struct expr *expr)
{
    if (is_negation(expr))
        return expr->operand[0];
    return expr_op(arena, OP_NOT, SCALAR_BOOL, expr, NULL, NULL);
}

const struct expr *select_expr(struct arena *arena, const struct expr *test,
                               const struct expr *then, const struct expr *otherwise)
{
    if (is_negation(test))
        return expr_op(arena, OP_SELECT, otherwise->type, test->operand[0], otherwise, then);
    return expr_op(arena, OP_SELECT, otherwise->type, test, then, otherwise);
}

const struct expr *test_expr(struct raising *r, struct leaves leaves, struct test test,
                             struct context *from)
{
    const struct expr *expr = leaves.leaf(leaves.state, test.value, from);
    return test.holds ? expr : expr_not(r->arena, expr);
}

static const struct expr *paths_expr(struct raising *r, struct leaves leaves, struct contexts paths,
                                     struct context *ancestor);

const struct expr *path_expr(struct raising *r, struct leaves leaves, struct context *path,
                             struct context *ancestor)
{
    if (path == ancestor)
        return NULL;
    spend(r, 1);
    const struct expr *before = path_expr(r, leaves, path->parent, ancestor);
    if (path->kind == CONTEXT_ANY)
        return expr_both(r->arena, before, any_expr(r, leaves, path));
    struct test test = {path->block->condition, path->taken};
    return expr_both(r->arena, before, test_expr(r, leaves, test, path->parent));
}

static const struct expr *paths_expr(struct raising *r, struct leaves leaves, struct contexts paths,
                                     struct context *ancestor)
{
    const struct expr *any = NULL;
    FOR_EACH (path, paths) {
        if (*path == ancestor)
            refuse(r, NULL, "a value depends on which test ends an inner loop", NULL);
        any = expr_either(r->arena, any, path_expr(r, leaves, *path, ancestor));
    }
    return any;
}

const struct expr *any_expr(struct raising *r, struct leaves leaves, struct context *any)
{
    return paths_expr(r, leaves, any->members, any->parent);
}

/* One of the values that a join may take, and the paths on which it does. */
struct arm {
    const struct expr *value;
    struct contexts paths;
};

struct arms LIST(struct arm);

static int arm_cost(const struct arm *arm)
{
    int cost = 0;
    FOR_EACH (path, arm->paths)
        cost += (*path)->length + 1;
    return cost;
}

/* The arm with the simplest test comes first, and the others are chosen among themselves. */
static const struct expr *select_among(struct raising *r, struct leaves leaves, struct arm *arms,
                                       int count)
{
    if (count == 1)
        return arms->value;
    struct context *ancestor = arms->paths.at[0];
    struct arm *simplest = arms;
    for (struct arm *arm = arms; arm < arms + count; arm++) {
        FOR_EACH (path, arm->paths)
            ancestor = common_context(ancestor, *path);
        if (arm_cost(arm) < arm_cost(simplest))
            simplest = arm;
    }
    struct arm first = *simplest;
    *simplest = *arms;
    const struct expr *test = paths_expr(r, leaves, first.paths, ancestor);
    const struct expr *others = select_among(r, leaves, arms + 1, count - 1);
    return select_expr(r->arena, test, first.value, others);
}

const struct expr *choice_expr(struct raising *r, struct leaves leaves,
                               const struct ssa_block *join, const struct expr *const *values)
{
    struct arms arms = {0};
    for (int p = 0; p < join->predecessors.count; p++) {
        int a = 0;
        while (a < arms.count && !expr_equal(arms.at[a].value, values[p]))
            a++;
        if (a == arms.count)
            PUSH(r->arena, arms, (struct arm){.value = values[p]});
        PUSH(r->arena, arms.at[a].paths, edge_context(r, join->predecessors.at[p], join));
    }
    FOR_EACH (arm, arms)
        arm->paths = contexts_merge(r, arm->paths);
    return select_among(r, leaves, arms.at, arms.count);
}

const struct expr *constant_expr(struct arena *arena, const struct ssa_value *value)
{
    return scalar_is_float(value->type) ? expr_real(arena, value->type, value->constant.real)
                                        : expr_integer(arena, value->type, value->constant.integer);
}

/* Fortran lets nothing regroup a sum or fuse a product across parentheses. */
static void honour_barrier(struct raising *r, const struct ssa_value *barrier,
                           const struct expr *inside)
{
    r->region->permissions.reassociate = false;
    if (inside->kind != EXPR_OP || (inside->op != OP_MUL && inside->op != OP_NEG))
        return;
    FOR_EACH (user, barrier->users)
        if (ssa_is_op(*user, OP_ADD) || ssa_is_op(*user, OP_SUB) || ssa_is_op(*user, OP_NEG))
            r->region->permissions.contract = false;
}

const struct expr *operation_expr(struct raising *r, const struct ssa_value *value,
                                  const struct expr *const *operands)
{
    if (value->is_barrier)
        honour_barrier(r, value, operands[0]);
    if (value->kind == SSA_COPY)
        return operands[0];
    if (value->kind == SSA_CALL)
        return expr_call(r->arena, value->callee, value->type, value->operands.count, operands);
    return expr_op(r->arena, value->op, value->type, operands[0], operands[1], operands[2]);
}
