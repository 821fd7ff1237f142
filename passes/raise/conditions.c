/* Branches on counters as conditions, and checks that can only abort as premises. */
#include "passes/raise/raising.h"

struct test plain_test(struct test test)
{
    while (test.value->kind == SSA_COPY || ssa_is_op(test.value, OP_NOT))
        test =
            (struct test){test.value->operands.at[0], test.holds == (test.value->kind == SSA_COPY)};
    return test;
}

enum op test_op(struct test test)
{
    const struct ssa_value *value = test.value;
    if (value->kind != SSA_OP || scalar_is_float(value->operands.at[0]->type))
        return OP_SELECT;
    switch (value->op) {
    case OP_LT: return test.holds ? OP_LT : OP_GE;
    case OP_LE: return test.holds ? OP_LE : OP_GT;
    case OP_GT: return test.holds ? OP_GT : OP_LE;
    case OP_GE: return test.holds ? OP_GE : OP_LT;
    case OP_EQ: return test.holds ? OP_EQ : OP_NE;
    case OP_NE: return test.holds ? OP_NE : OP_EQ;
    default: return OP_SELECT;
    }
}

const struct poly *comparison_slack(enum op op, const struct poly *left, const struct poly *right)
{
    const struct poly *gap =
        op == OP_LT || op == OP_LE ? poly_sub(right, left) : poly_sub(left, right);
    return poly_offset(gap, op == OP_LT || op == OP_GT ? -1 : 0);
}

/* A conjunction, sorted into what counters decide and what they do not. */
struct conjunction {
    struct polys conditions;
    struct tests tests;
};

static void assume_signed_range(struct raising *r, const struct ssa_value *comparison,
                                const struct poly *poly)
{
    enum scalar type = scalar_integer(scalar_bytes(comparison->operands.at[0]->type), true);
    add_premise(r, (struct premise){
                       .kind = PREMISE_IN_RANGE, .value = comparison, .poly = poly, .type = type});
}

/* Unsigned `row < height` is how 0 <= row && row < height is often written, and compiled. */
static bool add_unsigned_comparison(struct raising *r, struct conjunction *all,
                                    const struct ssa_value *value, enum op op)
{
    struct context *context = context_of(r, value);
    int low = op == OP_GT || op == OP_GE;
    const struct poly *lower = index_at(r, value->operands.at[low], context).poly;
    const struct poly *higher = index_at(r, value->operands.at[!low], context).poly;
    if (poly_varies(higher) && poly_has_negative_term(higher))
        return false;
    higher = exact_index(r, value->operands.at[!low], value, context);
    if (poly_varies(lower) && poly_has_negative_term(lower)) {
        assume_signed_range(r, value, lower);
        assume_signed_range(r, value, higher);
        PUSH(r->arena, all->conditions, lower);
    } else
        lower = exact_index(r, value->operands.at[low], value, context);
    PUSH(r->arena, all->conditions,
         poly_offset(poly_sub(higher, lower), op == OP_LT || op == OP_GT ? -1 : 0));
    return true;
}

static bool is_described(const struct context *context)
{
    for (; context->parent; context = context->parent)
        if (context->kind != CONTEXT_ANY && context->progress != FINISHED)
            return false;
    return true;
}

const struct poly *one_sided_gap(struct raising *r, const struct ssa_value *comparison,
                                 const struct poly *gap)
{
    struct context *context = context_of(r, comparison);
    if (!is_described(context) || flow_is_head(r->flow, comparison->block))
        return NULL;
    if (!holds_throughout(r, gap, context))
        gap = poly_negate(gap);
    return holds_throughout(r, gap, context) ? gap : NULL;
}

/* `i != 0` is `i > 0` in a loop that starts at 0. */
static bool add_inequality(struct raising *r, struct conjunction *all,
                           const struct ssa_value *value, const struct poly *gap)
{
    gap = one_sided_gap(r, value, gap);
    if (!gap)
        return false;
    assume_signed_range(r, value, gap);
    PUSH(r->arena, all->conditions, poly_offset(gap, -1));
    return true;
}

static bool add_comparison(struct raising *r, struct conjunction *all, struct test test)
{
    const struct ssa_value *value = test.value;
    enum op op = test_op(test);
    if (!op_is_comparison(op) || !is_inside(r, value))
        return false;
    const struct ssa_value *a = value->operands.at[0], *b = value->operands.at[1];
    if (nature_of(r, value) == NATURE_FIXED || nature_of(r, a) == NATURE_DATA ||
        nature_of(r, b) == NATURE_DATA)
        return false;
    struct context *context = context_of(r, value);
    const struct poly *left = index_at(r, a, context).poly, *right = index_at(r, b, context).poly;
    if (!poly_is_linear(left) || !poly_is_linear(right))
        return false;
    if (op == OP_NE)
        return add_inequality(r, all, value, poly_sub(left, right));
    if (op != OP_EQ && !scalar_is_signed(a->type))
        return add_unsigned_comparison(r, all, value, op);
    if (op == OP_EQ) {
        /* A difference that fits the type is a multiple of its range only if it is zero. */
        assume_signed_range(r, value, poly_sub(left, right));
        PUSH(r->arena, all->conditions, poly_sub(right, left));
    } else {
        left = exact_index(r, a, value, context);
        right = exact_index(r, b, value, context);
    }
    PUSH(r->arena, all->conditions, comparison_slack(op, left, right));
    return true;
}

static void add_conjunct(struct raising *r, struct conjunction *all, struct test test,
                         struct context *from)
{
    test = is_inside(r, plain_test(test).value) ? plain_test(test) : test;
    bool is_seen = context_holds(context_of(r, test.value), from);
    spend(r, 1);
    if (is_seen && ssa_is_op(test.value, test.holds ? OP_AND : OP_OR) &&
        nature_of(r, test.value) != NATURE_FIXED) {
        FOR_EACH (operand, test.value->operands)
            add_conjunct(r, all, (struct test){*operand, test.holds}, from);
    } else if (!is_seen || !add_comparison(r, all, test))
        PUSH(r->arena, all->tests, test);
}

void split_branch(struct raising *r, struct context *branch)
{
    if (branch->progress == UNDER_WAY)
        refuse(r, branch->block->condition, "the test '%s' depends on itself", NULL);
    if (branch->progress == FINISHED)
        return;
    branch->progress = UNDER_WAY;
    struct conjunction all = {0};
    add_conjunct(r, &all, (struct test){branch->block->condition, branch->taken}, branch->parent);
    branch->progress = FINISHED;
    branch->tests = all.tests;
    FOR_EACH (condition, all.conditions) {
        PUSH(r->arena, branch->conditions, poly_tighten(*condition));
        add_premise(r, (struct premise){.kind = PREMISE_IN_RANGE,
                                        .value = branch->block->condition,
                                        .poly = *condition,
                                        .type = SCALAR_I64});
    }
}

bool has_tests(const struct context *context)
{
    for (; context; context = context->parent)
        if (context->tests.count || context->kind == CONTEXT_ANY)
            return true;
    return false;
}

static void assume_fixed_test(struct raising *r, const struct ssa_value *check, struct test test)
{
    if (nature_of(r, test.value) != NATURE_FIXED)
        refuse(r, test.value, "the check of '%s' depends on data, and may stop the program",
               r->region->is_fortran ? "check it before the nest"
                                     : "check it before the nest, or compile with -DNDEBUG");
    const struct expr *expr = fixed_expr(r, test.value);
    const struct expr *when = fixed_path_expr(r, context_of(r, check));
    add_premise(r, (struct premise){.kind = PREMISE_REACHED,
                                    .value = check,
                                    .when = when,
                                    .is_harmless = !can_fault(expr)});
    add_premise(
        r, (struct premise){
               .kind = PREMISE_TRUE,
               .value = check,
               .expr = test.holds ? expr : expr_op(r->arena, OP_NOT, SCALAR_BOOL, expr, NULL, NULL),
               .when = when,
               .purpose = "a check passes"});
}

void assume_check_passes(struct raising *r, const struct ssa_block *block)
{
    struct conjunction all = {0};
    struct test test = {block->condition, flow_edge_fails(r->flow, block, block->successors.at[1])};
    const struct ssa_value *failure = flow_first_opaque(block->successors.at[test.holds]);
    if (failure && failure->is_unreachable)
        return;
    add_conjunct(r, &all, test, context_of(r, test.value));
    FOR_EACH (condition, all.conditions)
        add_premise(r, (struct premise){.kind = PREMISE_NONNEGATIVE,
                                        .value = test.value,
                                        .poly = *condition,
                                        .purpose = "a check passes"});
    FOR_EACH (rest, all.tests)
        if (!is_allocation_check(r, *rest))
            assume_fixed_test(r, test.value, *rest);
}
