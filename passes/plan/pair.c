/* Takes narrow integer products two at a time, as the dot-product instructions do.

       for (k = 0; k < n; k++) sum += a[k] * b[k];

   becomes a loop of dot2({a[2k], a[2k+1]}, {b[2k], b[2k+1]}, sum), and a last odd step.
   Integer sums wrap, so their order does not matter. */
#include "passes/plan/tile.h"

static bool is_word(enum scalar type)
{
    return type == SCALAR_I32 || type == SCALAR_U32;
}

static bool is_conversion(const struct expr *expr)
{
    return expr->kind == EXPR_OP && expr->op == OP_CONVERT &&
           !scalar_is_float(expr->operand[0]->type);
}

static const struct expr *within_words(const struct expr *expr)
{
    while (is_conversion(expr) && is_word(expr->operand[0]->type))
        expr = expr->operand[0];
    return expr;
}

/* What the factor was widened from, if that fits a signed half. */
static const struct expr *narrow_source(const struct expr *factor)
{
    factor = within_words(factor);
    if (!is_conversion(factor))
        return NULL;
    enum scalar type = factor->operand[0]->type;
    return type == SCALAR_I8 || type == SCALAR_U8 || type == SCALAR_I16 ? factor->operand[0] : NULL;
}

static const struct expr *narrow_product(const struct tile *tile, struct statements body,
                                         const struct statement *statement)
{
    const struct tensor *sum = statement->write->tensor;
    enum op op;
    const struct expr *term = accumulated_term(statement, &op);
    if (!term || op != OP_ADD || !is_word(sum->type) || !tensors_hold(tile->registers, sum) ||
        statement->predicate || statement->conditions.count ||
        statement->depth != body.at[0]->depth ||
        access_uses(statement->write, statement->loop[statement->depth - 1]->counter))
        return NULL;
    FOR_EACH (other, body)
        if (*other != statement && statement_touches(*other, sum))
            return NULL;
    term = within_words(term);
    bool fits = term->kind == EXPR_OP && term->op == OP_MUL && narrow_source(term->operand[0]) &&
                narrow_source(term->operand[1]);
    return fits ? term : NULL;
}

static const struct expr *as_word(struct arena *arena, const struct expr *expr)
{
    return expr->type == SCALAR_I32 ? expr
                                    : expr_op(arena, OP_CONVERT, SCALAR_I32, expr, NULL, NULL);
}

/* Neighbours in memory are read as one element of twice the size. */
static const struct expr *read_both(struct arena *arena, const struct access *first)
{
    struct access *both = CLONE(arena, struct access, first);
    both->tensor = CLONE(arena, struct tensor, first->tensor);
    both->tensor->type = scalar_integer(2 * scalar_bytes(first->tensor->type),
                                        scalar_is_signed(first->tensor->type));
    return expr_read(arena, both);
}

static const struct expr *pair_of(const struct expr *source, const struct symbol *counter,
                                  const struct poly *even)
{
    struct arena *arena = even->arena;
    const struct expr *low = expr_substitute(source, counter, even);
    if (source->kind == EXPR_READ && !source->access->tensor->written &&
        is_contiguous(arena, source->access, counter)) {
        const struct expr *both = read_both(arena, low->access);
        return both->type == SCALAR_I32 ? both
                                        : expr_op(arena, OP_BITCAST, SCALAR_I32, both, NULL, NULL);
    }
    const struct expr *high = expr_substitute(source, counter, poly_offset(even, 1));
    return expr_op(arena, OP_OR, SCALAR_I32,
                   expr_op(arena, OP_AND, SCALAR_I32, as_word(arena, low),
                           expr_integer(arena, SCALAR_I32, 0xffff), NULL),
                   expr_op(arena, OP_SHL, SCALAR_I32, as_word(arena, high),
                           expr_integer(arena, SCALAR_I32, 16), NULL),
                   NULL);
}

static const struct loop *loop_like(const struct loop *loop, const struct poly *lower,
                                    const struct poly *upper)
{
    struct loop *other = CLONE(lower->arena, struct loop, loop);
    other->lower = other->upper = (struct polys){0};
    PUSH(lower->arena, other->lower, lower);
    PUSH(lower->arena, other->upper, upper);
    return other;
}

static void pair_loop(struct arena *arena, const struct tile *tile, struct statements body,
                      struct statements *paired)
{
    int level = body.at[0]->depth - 1;
    const struct loop *loop = body.at[0]->loop[level];
    struct range range = bounds_range((struct bounds){loop->lower, loop->upper});
    const struct poly *zero = poly_constant(arena, 0);
    const struct poly *pairs =
        poly_quotient(poly_max(poly_sub(range.upper, range.lower), zero), poly_constant(arena, 2));
    const struct poly *even =
        poly_add(range.lower, poly_scale(poly_symbol(arena, loop->counter), 2));
    const struct loop *by_two = loop_like(loop, zero, pairs);
    const struct poly *odd = poly_add(range.lower, poly_scale(pairs, 2));
    FOR_EACH (statement, body) {
        const struct expr *product = narrow_product(tile, body, *statement);
        struct statement *twice = CLONE(arena, struct statement, *statement);
        twice->loop[level] = by_two;
        twice->value = expr_op(arena, OP_DOT2, twice->write->tensor->type,
                               pair_of(narrow_source(product->operand[0]), loop->counter, even),
                               pair_of(narrow_source(product->operand[1]), loop->counter, even),
                               expr_read(arena, twice->write));
        PUSH(arena, *paired, twice);
    }
    FOR_EACH (statement, body) {
        struct statement *last = statement_substitute(*statement, loop->counter, odd);
        last->depth = level;
        PUSH(arena, last->conditions, poly_offset(poly_sub(range.upper, odd), -1));
        PUSH(arena, *paired, last);
    }
}

static bool can_pair(struct arena *arena, const struct tile *tile, struct statements body)
{
    const struct loop *loop = body.at[0]->loop[body.at[0]->depth - 1];
    struct polys limits = loop_constraints(arena, loop);
    FOR_EACH (limit, limits)
        FOR_EACH (axis, tile->outer)
            if (poly_uses(*limit, axis->counter))
                return false;
    FOR_EACH (statement, body)
        if (!narrow_product(tile, body, *statement))
            return false;
    return true;
}

void pair_products(struct arena *arena, struct tile *tile)
{
    struct statements all = tile->statements, paired = {0};
    for (int s = 0; s < all.count; s++) {
        struct statements body = innermost_body(all, s);
        if (body.count && can_pair(arena, tile, body)) {
            pair_loop(arena, tile, body, &paired);
            s += body.count - 1;
        } else
            PUSH(arena, paired, all.at[s]);
    }
    tile->statements = paired;
}
