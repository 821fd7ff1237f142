#include "passes/raise/algebra.h"

int64_t integer_floor(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

const struct poly *poly_negate(const struct poly *a)
{
    return poly_scale(a, -1);
}

int poly_degree(const struct poly *a)
{
    return a->count ? a->at[a->count - 1].degree : 0;
}

int64_t poly_constant_term(const struct poly *a)
{
    return a->count && !a->at->degree ? a->at->coefficient : 0;
}

int poly_leading_sign(const struct poly *a)
{
    if (!a->count)
        return 0;
    return a->at[a->count - 1].coefficient > 0 ? 1 : -1;
}

bool poly_has_negative_term(const struct poly *a)
{
    FOR_EACH (term, *a)
        if (term->coefficient < 0)
            return true;
    return false;
}

int64_t poly_content(const struct poly *a)
{
    int64_t content = 0;
    FOR_EACH (term, *a)
        content = greatest_common_divisor(content, term->coefficient);
    return content;
}

const struct poly *poly_divide(const struct poly *a, const struct poly *b, const struct poly **rest)
{
    if (poly_leading_sign(b) < 0)
        return poly_negate(poly_divide(a, poly_negate(b), rest));
    const struct poly *quotient = poly_constant(a->arena, 0);
    struct term part;
    int steps = 0;
    for (int t = a->count - 1; t >= 0 && b->count && steps < POLY_MAX_TERMS; t--)
        if (term_divide(&a->at[t], &b->at[b->count - 1], &part)) {
            quotient = poly_add(quotient, poly_term(a->arena, &part));
            a = poly_sub(a, poly_mul(b, poly_term(a->arena, &part)));
            t = a->count;
            steps++;
        }
    if (rest)
        *rest = a;
    return quotient;
}

const struct poly *poly_divide_exactly(const struct poly *a, const struct poly *b)
{
    const struct poly *rest, *quotient = poly_divide(a, b, &rest);
    return rest->count ? NULL : quotient;
}

const struct poly *poly_tighten(const struct poly *a)
{
    int64_t constant = poly_constant_term(a);
    const struct poly *others = poly_sub(a, poly_constant(a->arena, constant));
    int64_t content = poly_content(others);
    if (content <= 1)
        return a;
    return poly_offset(poly_divide(others, poly_constant(a->arena, content), NULL),
                       integer_floor(constant, content));
}

bool term_varies(const struct term *term)
{
    for (int f = 0; f < term->degree; f++)
        if (symbol_varies(term->factor[f]))
            return true;
    return false;
}

const struct poly *poly_fixed_part(const struct poly *a)
{
    struct term *terms = NEW_ARRAY(a->arena, struct term, a->count);
    int count = 0;
    FOR_EACH (term, *a)
        if (!term_varies(term))
            terms[count++] = *term;
    return CLONE(a->arena, struct poly, (&(struct poly){a->arena, count, terms}));
}

int poly_varying_terms(const struct poly *a)
{
    int count = 0;
    FOR_EACH (term, *a)
        count += term_varies(term);
    return count;
}

bool poly_is_linear(const struct poly *a)
{
    FOR_EACH (term, *a) {
        int counters = 0;
        for (int f = 0; f < term->degree; f++)
            if (symbol_varies(term->factor[f]) &&
                (term->factor[f]->kind != SYMBOL_COUNTER || counters++))
                return false;
    }
    return true;
}

bool poly_is_affine(const struct poly *a)
{
    FOR_EACH (term, *a)
        if (term_varies(term) && (term->degree > 1 || term->factor[0]->kind != SYMBOL_COUNTER))
            return false;
    return true;
}

struct symbol *poly_varying_factor(const struct poly *a, enum symbol_kind kind)
{
    struct symbol *newest = NULL;
    FOR_EACH (term, *a)
        for (int f = 0; f < term->degree; f++) {
            struct symbol *factor = term->factor[f];
            if (factor->kind == kind && (!newest || factor->id > newest->id) &&
                symbol_varies(factor))
                newest = factor;
        }
    return newest;
}

const struct poly *poly_split(const struct poly *a, const struct symbol *symbol,
                              const struct poly **rest)
{
    const struct poly *coefficient = poly_constant(a->arena, 0);
    *rest = a;
    FOR_EACH (term, *a) {
        struct term others = {.coefficient = term->coefficient};
        for (int f = 0; f < term->degree; f++)
            if (term->factor[f] != symbol)
                others.factor[others.degree++] = term->factor[f];
        if (term->degree - others.degree > 1)
            return NULL;
        if (term->degree > others.degree) {
            coefficient = poly_add(coefficient, poly_term(a->arena, &others));
            *rest = poly_sub(*rest, poly_term(a->arena, term));
        }
    }
    return coefficient;
}

void expr_collect_symbols(const struct expr *expr, struct symbols *symbols)
{
    if (expr->kind == EXPR_INDEX)
        poly_collect_symbols(expr->index, symbols);
    if (expr->kind == EXPR_READ && expr->access->address)
        poly_collect_symbols(expr->access->address, symbols);
    for (int d = 0;
         expr->kind == EXPR_READ && !expr->access->address && d < expr->access->tensor->rank; d++)
        poly_collect_symbols(expr->access->subscript[d], symbols);
    for (int o = 0; o < expr->arity; o++)
        expr_collect_symbols(expr->operand[o], symbols);
}

void poly_collect_symbols(const struct poly *a, struct symbols *symbols)
{
    FOR_EACH (term, *a)
        for (int f = 0; f < term->degree; f++) {
            struct symbol *symbol = term->factor[f];
            if (symbols_hold(*symbols, symbol))
                continue;
            if (symbol->left)
                poly_collect_symbols(symbol->left, symbols);
            if (symbol->right)
                poly_collect_symbols(symbol->right, symbols);
            if (symbol->expr)
                expr_collect_symbols(symbol->expr, symbols);
            PUSH(a->arena, *symbols, symbol);
        }
}
