#include "passes/estimate/meaning.h"

#include "passes/ir/function.h"
#include "passes/plan/tile.h"
#include "passes/raise/algebra.h"

#include <math.h>
#include <string.h>

enum { STEPS = 400 }; /* for one parameter */

struct explainer {
    struct arena *arena;
    const struct region *region;
    const struct ssa_function *function;
    struct sizes given;
    struct symbols leaves; /* the region's parameters, then the symbols made here */
    /* The part of a loop that a team is handed: from `start` to `end`. */
    const struct ssa_value *start, *end;
    const struct poly *iterations;
    /* Of the parameter in hand. */
    int steps;
    bool is_share, has_new_leaf, has_given_leaf;
};

/* A size is taken to be no less than zero. */
static const struct poly *combine(enum op op, const struct poly *a, const struct poly *b)
{
    int64_t shift;
    if (!a || (op_arity(op) > 1 && !b))
        return NULL;
    switch (op) {
    case OP_CONVERT: return a;
    case OP_NEG: return poly_negate(a);
    case OP_NOT: return poly_offset(poly_negate(a), -1);
    case OP_ADD: return poly_add(a, b);
    case OP_SUB: return poly_sub(a, b);
    case OP_MUL: return poly_mul(a, b);
    case OP_DIV: return poly_quotient(a, b);
    case OP_REM: return poly_sub(a, poly_mul(poly_quotient(a, b), b));
    case OP_MIN: return poly_min(a, b);
    case OP_MAX: return poly_is(b, 0) && !poly_varies(a) ? a : poly_max(a, b);
    case OP_SHL:
    case OP_SHR:
        if (!poly_is_constant(b, &shift) || shift < 0 || shift > 30)
            return NULL;
        return combine(op == OP_SHL ? OP_MUL : OP_DIV, a, poly_constant(a->arena, 1 << shift));
    default: return NULL;
    }
}

static bool is_integer(enum scalar type)
{
    return !scalar_is_float(type) && scalar_bytes(type) >= 4;
}

const struct poly *expr_as_poly(struct arena *arena, const struct expr *expr)
{
    if (!expr || !is_integer(expr->type))
        return NULL;
    if (expr->kind == EXPR_CONSTANT)
        return poly_constant(arena, expr->type == SCALAR_U32 ? (int32_t)expr->constant.integer
                                                             : expr->constant.integer);
    if (expr->kind != EXPR_OP)
        return expr->kind == EXPR_INDEX ? expr->index : NULL;
    return combine(expr->op, expr_as_poly(arena, expr->operand[0]),
                   expr->arity > 1 ? expr_as_poly(arena, expr->operand[1]) : NULL);
}

static const struct poly *leaf_named(struct explainer *e, const char *name)
{
    e->has_given_leaf |= sizes_find(e->given, name) != NULL;
    int at = 0;
    while (at < e->leaves.count &&
           (!e->leaves.at[at]->name || strcmp(e->leaves.at[at]->name, name) != 0))
        at++;
    if (at == e->leaves.count)
        PUSH(e->arena, e->leaves, symbol_new(e->arena, SYMBOL_ARGUMENT, name));
    e->has_new_leaf |= at >= e->region->parameters.count;
    return poly_symbol(e->arena, e->leaves.at[at]);
}

static const struct poly *value_meaning(struct explainer *e, const struct ssa_value *value);

/* The operand that a PHI takes, where the branch before it is decided. */
static const struct ssa_value *chosen_operand(struct explainer *e, const struct ssa_value *phi)
{
    for (int p = 0; phi->operands.count == 2 && p < 2; p++) {
        const struct ssa_block *from = phi->block->predecessors.at[p], *next = phi->block;
        if (!from->condition && from->predecessors.count == 1) {
            next = from;
            from = from->predecessors.at[0];
        }
        const struct ssa_value *test = from->condition;
        if (!test || test->kind != SSA_OP || test->op < OP_LT || test->op > OP_GE)
            return NULL;
        const struct poly *excess = combine(OP_SUB, value_meaning(e, test->operands.at[0]),
                                            value_meaning(e, test->operands.at[1]));
        int64_t by;
        if (!excess || !poly_is_constant(excess, &by))
            return NULL;
        bool holds = test->op == OP_LT   ? by < 0
                     : test->op == OP_LE ? by <= 0
                     : test->op == OP_GT ? by > 0
                                         : by >= 0;
        if (from->successors.at[!holds] == next)
            return phi->operands.at[p];
    }
    return NULL;
}

static const struct poly *worked_out(struct explainer *e, const struct ssa_value *value)
{
    struct ssa_value *const *operand = value->operands.at;
    if (value->is_thread_count || value->is_thread_number || value == e->start || value == e->end) {
        e->is_share = true;
        return value == e->end ? e->iterations : poly_constant(e->arena, value->is_thread_count);
    }
    switch (value->kind) {
    case SSA_CONSTANT:
        return expr_as_poly(e->arena, expr_integer(e->arena, value->type, value->constant.integer));
    case SSA_COPY: return value_meaning(e, operand[0]);
    case SSA_PHI: return value_meaning(e, chosen_operand(e, value));
    case SSA_OP:
        return combine(value->op, value_meaning(e, operand[0]),
                       value->operands.count > 1 ? value_meaning(e, operand[1]) : NULL);
    default: return NULL;
    }
}

static const struct poly *value_meaning(struct explainer *e, const struct ssa_value *value)
{
    if (!value || !is_integer(value->type) || value->is_pointer || e->steps++ > STEPS)
        return NULL;
    const struct poly *meaning = sizes_find(e->given, value->name) ? NULL : worked_out(e, value);
    bool has_name = value->kind == SSA_LOAD || (value->name && value->kind != SSA_OPAQUE);
    return meaning || !has_name ? meaning : leaf_named(e, ssa_value_text(e->arena, value));
}

static const struct poly *formula_meaning(struct explainer *e, const struct formula *formula)
{
    static const enum op ops[] = {[FORMULA_ADD] = OP_ADD,
                                  [FORMULA_SUB] = OP_SUB,
                                  [FORMULA_MUL] = OP_MUL,
                                  [FORMULA_DIV] = OP_DIV};
    if (formula->kind == FORMULA_NAME)
        return leaf_named(e, formula->text);
    double number = formula_evaluate(e->arena, formula, (struct sizes){0}).real;
    if (fabs(number) < 0x1p53)
        return poly_constant(e->arena, (int64_t)number);
    if (formula->kind == FORMULA_FLOOR)
        return formula_meaning(e, formula->operand[0]);
    if (formula->kind < FORMULA_ADD || formula->kind > FORMULA_DIV)
        return NULL;
    return combine(ops[formula->kind], formula_meaning(e, formula->operand[0]),
                   formula_meaning(e, formula->operand[1]));
}

static bool is_unnamed_load(const struct ssa_value *value)
{
    return value->kind == SSA_LOAD && !value->name && !value->field;
}

/* `distribute parallel for` passes a team its two ends in members that have no names. */
static void find_team_share(struct explainer *e, const struct formula *iterations)
{
    e->iterations = formula_meaning(e, iterations);
    FOR_EACH (each, e->function->values) {
        const struct ssa_value *value = *each;
        if (e->iterations && !e->end && value->kind == SSA_OP && value->op == OP_SUB &&
            is_unnamed_load(value->operands.at[0]) && is_unnamed_load(value->operands.at[1])) {
            e->end = value->operands.at[0];
            e->start = value->operands.at[1];
        }
    }
}

/* Of a Fortran array and dimension, such as "(a,2)". */
static const struct poly *upper_bound_meaning(struct explainer *e, const char *dimension)
{
    const struct poly *lower = leaf_named(e, arena_format(e->arena, "lbound%s", dimension));
    return poly_offset(poly_add(lower, leaf_named(e, arena_format(e->arena, "size%s", dimension))),
                       -1);
}

/* Null where the parameter is best left as it is. */
static const struct poly *parameter_meaning(struct explainer *e, struct symbol *parameter)
{
    e->steps = 0;
    e->is_share = e->has_new_leaf = e->has_given_leaf = false;
    const struct poly *meaning = NULL;
    if (parameter->is_address || sizes_find(e->given, parameter->name))
        return NULL;
    const struct expr *expr = parameter->expr;
    /* A vector's length is a size in its own right. */
    FOR_EACH (other, e->region->parameters)
        if (expr && (*other)->is_address && expr_uses(expr, *other))
            return NULL;
    if (expr) /* the other arm of a select is for when the region skips it */
        return expr_as_poly(e->arena, expr->kind == EXPR_OP && expr->op == OP_SELECT &&
                                              expr->operand[2]->kind == EXPR_CONSTANT
                                          ? expr->operand[1]
                                          : expr);
    if (parameter->name && !strncmp(parameter->name, "ubound(", strlen("ubound(")))
        meaning = upper_bound_meaning(e, strchr(parameter->name, '('));
    else if (parameter->kind == SYMBOL_ARGUMENT)
        meaning = worked_out(
            e, e->function->values.at[e->region->site.arguments.at[parameter->argument].value]);
    /* A profile knows the parameters alone, so other names come in only for a reason. */
    return meaning && !poly_uses(meaning, parameter) &&
                   (!e->has_new_leaf || e->has_given_leaf || e->is_share)
               ? meaning
               : NULL;
}

static void substitute(struct region *region, const struct symbol *symbol, const struct poly *value)
{
    region->statements = statements_substitute(region->statements, symbol, value);
    struct polys known = {0};
    FOR_EACH (fact, region->known)
        PUSH(value->arena, known, poly_substitute(*fact, symbol, value));
    region->known = known;
}

/* Whether it holds at the worst corner of the loops, when sizes are positive. */
static bool always_holds(const struct statement *statement, const struct poly *condition)
{
    for (int d = statement->depth - 1; d >= 0; d--) {
        const struct loop *loop = statement->loop[d];
        const struct poly *slope = poly_coefficient(condition, loop->counter);
        if (!slope || slope->count > 1)
            return false;
        condition = poly_substitute(
            condition, loop->counter,
            poly_has_negative_term(slope) ? poly_offset(loop->upper.at[0], -1) : loop->lower.at[0]);
    }
    return poly_is_constant(condition, NULL) && !poly_has_negative_term(condition);
}

/* Collapsed loops are left with the traces of a share that may start and end inside a row. */
static void widen_to_whole_rows(struct arena *arena, struct region *region)
{
    struct symbols used = {0};
    FOR_EACH (statement, region->statements)
        for (int d = 0; d < (*statement)->depth; d++)
            poly_collect_symbols((*statement)->loop[d]->upper.at[0], &used);
    FOR_EACH (symbol, used)
        if ((*symbol)->kind == SYMBOL_QUOTIENT && poly_is((*symbol)->left, -1))
            substitute(region, *symbol, (*symbol)->left);
    FOR_EACH (statement, region->statements) {
        struct statement *changed = CLONE(arena, struct statement, *statement);
        changed->conditions = (struct polys){0};
        FOR_EACH (condition, (*statement)->conditions)
            if (!always_holds(*statement, *condition))
                PUSH(arena, changed->conditions, *condition);
        *statement = changed;
    }
}

/* The whole loop has no partial first or last row. */
static void drop_idle_statements(struct arena *arena, struct region *region)
{
    struct statements running = {0};
    FOR_EACH (each, region->statements) {
        bool runs = true;
        for (int d = 0; d < (*each)->depth; d++) {
            const struct loop *loop = (*each)->loop[d];
            const struct poly *extent = poly_sub(loop->upper.at[0], loop->lower.at[0]);
            runs &= poly_varies(extent) || poly_estimate(extent) > 0;
        }
        if (runs)
            PUSH(arena, running, *each);
    }
    if (running.count)
        region->statements = running;
}

struct explained explain_region(struct arena *arena, const struct region *region,
                                const struct ssa_function *function, const struct offload *offload,
                                struct sizes given)
{
    struct symbols parameters = region->parameters;
    arena->overflowed = false;
    struct explainer e = {
        arena,     region, function, given, {parameters.at, parameters.count, parameters.count},
        .steps = 0};
    if (offload && offload->iterations)
        find_team_share(&e, offload->iterations);
    struct region *view = CLONE(arena, struct region, region);
    struct explained explained = {view, false};
    const struct poly **meaning = NEW_ARRAY(arena, const struct poly *, parameters.count);
    for (int p = 0; p < parameters.count; p++) {
        meaning[p] = parameter_meaning(&e, parameters.at[p]);
        explained.is_all_threads |= meaning[p] && e.is_share;
    }
    /* First, as substitution copies the loads that depend on a parameter, with their sizes. */
    assume_sizes(arena, region, given);
    /* Parameters come after those that they are computed from. */
    for (int p = parameters.count - 1; p >= 0; p--)
        if (meaning[p])
            substitute(view, parameters.at[p], meaning[p]);
    if (view->statements.at == region->statements.at)
        return explained;
    if (explained.is_all_threads)
        widen_to_whole_rows(arena, view);
    view->parameters = e.leaves;
    if (arena->overflowed)
        explained = (struct explained){region, false};
    assume_sizes(arena, explained.region, given);
    if (explained.is_all_threads) {
        drop_idle_statements(arena, view);
        assume_sizes(arena, view, given);
    }
    for (int p = 0; p < parameters.count && !arena->overflowed; p++)
        if (meaning[p]) {
            parameters.at[p]->size = (int64_t)fmax(
                fmin(poly_estimate(parameters.at[p]->usual ?: meaning[p]), 0x1p62), -0x1p62);
            parameters.at[p]->size_origin = SIZE_ASSUMED;
        }
    arena->overflowed = false;
    return explained;
}
