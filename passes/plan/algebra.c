#include "passes/plan/algebra.h"

#include <string.h>

struct simplifier {
    struct arena *arena;
    const struct permissions *permissions;
    const struct statement *statement;
    struct strings *changes;
};

void name_once(struct arena *arena, struct strings *names, const char *name)
{
    FOR_EACH (named, *names)
        if (!strcmp(*named, name))
            return;
    PUSH(arena, *names, name);
}

void collect_factors(struct arena *arena, const struct expr *expr, struct exprs *factors)
{
    for (int o = 0; o < 2 && expr_is_op(expr, OP_MUL); o++)
        collect_factors(arena, expr->operand[o], factors);
    if (!expr_is_op(expr, OP_MUL))
        PUSH(arena, *factors, expr);
}

const struct expr *product_of(struct arena *arena, struct exprs factors)
{
    const struct expr *product = factors.at[0];
    for (int f = 1; f < factors.count; f++)
        product = expr_op(arena, OP_MUL, product->type, product, factors.at[f], NULL);
    return product;
}

static unsigned loops_used(const struct simplifier *s, const struct expr *expr)
{
    unsigned used = 0;
    for (int d = 0; d < s->statement->depth; d++)
        used |= (unsigned)expr_uses(expr, s->statement->loop[d]->counter) << d;
    return used;
}

/* a[i][k] * b[k][j] * s is better as (a[i][k] * s) * b[k][j], whose first part has no j. */
static const struct expr *regroup(const struct simplifier *s, struct exprs factors)
{
    for (int f = factors.count - 1; f >= 0 && factors.count > 2; f--) {
        int host = -1;
        for (int other = 0; other < factors.count; other++)
            if (other != f && !(loops_used(s, factors.at[f]) & ~loops_used(s, factors.at[other])) &&
                (host < 0 || __builtin_popcount(loops_used(s, factors.at[other])) <
                                 __builtin_popcount(loops_used(s, factors.at[host]))))
                host = other;
        if (host < 0)
            continue;
        factors.at[host] =
            expr_op(s->arena, OP_MUL, factors.at[f]->type, factors.at[host], factors.at[f], NULL);
        factors.at[f] = factors.at[--factors.count];
    }
    return product_of(s->arena, factors);
}

/* a * b + a * c as a * (b + c); null if the two share nothing. */
static const struct expr *factor_out(const struct simplifier *s, enum op op, const struct expr *x,
                                     const struct expr *y)
{
    struct exprs left = {0}, right = {0}, common = {0};
    collect_factors(s->arena, x, &left);
    collect_factors(s->arena, y, &right);
    for (int l = left.count - 1; l >= 0 && left.count > 1; l--)
        for (int r = 0; r < right.count && right.count > 1; r++)
            if (expr_equal(left.at[l], right.at[r])) {
                PUSH(s->arena, common, left.at[l]);
                left.at[l] = left.at[--left.count];
                right.at[r] = right.at[--right.count];
                break;
            }
    if (!common.count)
        return NULL;
    name_once(s->arena, s->changes, "common factors pulled out");
    PUSH(s->arena, common,
         expr_op(s->arena, op, x->type, product_of(s->arena, left), product_of(s->arena, right),
                 NULL));
    return regroup(s, common);
}

static const struct expr *simplify_sum(const struct simplifier *s, const struct expr *sum)
{
    const struct expr *x = sum->operand[0], *y = sum->operand[1];
    const struct expr *factored = factor_out(s, sum->op, x, y);
    for (int side = 0; side < 2 && !factored && sum->op == OP_ADD; side++)
        for (int o = 0; o < 2 && !factored && expr_is_op(sum->operand[side], OP_ADD); o++) {
            const struct expr *inner = sum->operand[side];
            factored = factor_out(s, OP_ADD, inner->operand[o], sum->operand[!side]);
            if (factored)
                factored = expr_op(s->arena, OP_ADD, sum->type, inner->operand[!o], factored, NULL);
        }
    return factored ? factored : sum;
}

static const struct expr *as_extreme(const struct simplifier *s, const struct expr *select)
{
    const struct expr *test = select->operand[0];
    if (test->kind != EXPR_OP || test->op < OP_LT || test->op > OP_GE)
        return select;
    for (int side = 0; side < 2; side++)
        if (expr_equal(test->operand[side], select->operand[1]) &&
            expr_equal(test->operand[!side], select->operand[2]))
            return expr_op(s->arena, (test->op >= OP_GT) == side ? OP_MIN : OP_MAX, select->type,
                           select->operand[1], select->operand[2], NULL);
    return select;
}

static const struct expr *simplify(const struct expr *original, void *context)
{
    const struct simplifier *s = context;
    if (original->kind != EXPR_OP)
        return NULL;
    const struct expr *operands[3] = {0};
    for (int o = 0; o < original->arity; o++)
        operands[o] = expr_rewrite(s->arena, original->operand[o], simplify, context);
    const struct expr *expr =
        expr_op(s->arena, original->op, original->type, operands[0], operands[1], operands[2]);
    bool is_real = scalar_is_float(expr->type);
    if (expr->op == OP_SELECT && expr->type != SCALAR_BOOL && (!is_real || s->permissions->finite))
        return as_extreme(s, expr);
    if (!is_real)
        return expr;
    if (expr->op == OP_DIV && s->permissions->reciprocal && operands[0]->kind != EXPR_CONSTANT &&
        loops_used(s, operands[0]) & ~loops_used(s, operands[1])) {
        name_once(s->arena, s->changes, "division by a reciprocal");
        return expr_op(s->arena, OP_MUL, expr->type, operands[0],
                       expr_op(s->arena, OP_DIV, expr->type, expr_real(s->arena, expr->type, 1),
                               operands[1], NULL),
                       NULL);
    }
    if (!s->permissions->reassociate || expr->op > OP_MUL)
        return expr;
    struct exprs factors = {0};
    collect_factors(s->arena, expr, &factors);
    if (factors.count > 2)
        name_once(s->arena, s->changes, "products regrouped");
    return expr->op == OP_MUL ? regroup(s, factors) : simplify_sum(s, expr);
}

/* if (v > top) top = v; is a maximum too. */
static void absorb_predicate(const struct simplifier *s, struct statement *statement)
{
    if (!statement->predicate || statement->write->address)
        return;
    const struct expr *select =
        expr_op(s->arena, OP_SELECT, statement->value->type, statement->predicate, statement->value,
                expr_read(s->arena, statement->write));
    if (as_extreme(s, select) != select) {
        statement->value = select;
        statement->predicate = NULL;
    }
}

struct statements simplify_statements(struct arena *arena, struct statements statements,
                                      const struct permissions *permissions,
                                      struct strings *changes)
{
    struct statements simpler = {0};
    FOR_EACH (original, statements) {
        struct statement *statement = CLONE(arena, struct statement, *original);
        struct simplifier simplifier = {arena, permissions, statement, changes};
        absorb_predicate(&simplifier, statement);
        statement->value = expr_rewrite(arena, statement->value, simplify, &simplifier);
        PUSH(arena, simpler, statement);
    }
    return simpler;
}
