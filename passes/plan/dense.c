#include "passes/plan/dense.h"

#include "passes/analyse/bounds.h"
#include "passes/ir/assumptions.h"

#include <float.h>

/* The element of an input that is not zero just where the predicate holds; or null. */
static const struct access *tested_element(const struct expr *test)
{
    bool is_negated = test && expr_is_op(test, OP_NOT);
    test = is_negated ? test->operand[0] : test;
    if (!test || !expr_is_op(test, is_negated ? OP_EQ : OP_NE))
        return NULL;
    const struct expr *read = test->operand[0], *zero = test->operand[1];
    bool is_zero_test = read->kind == EXPR_READ && scalar_is_float(read->type) &&
                        zero->kind == EXPR_CONSTANT && zero->constant.real == 0;
    return is_zero_test && !read->access->tensor->written && !read->access->twin ? read->access
                                                                                 : NULL;
}

/* Null unless the loops that move the element are rectangular, and leave it work to be used for. */
static struct span *span_of(struct arena *arena, const struct statement *statement,
                            const struct access *element)
{
    struct span *span = NEW(arena, struct span);
    *span =
        (struct span){.name = access_text(arena, element),
                      .low = element->address,
                      .high = poly_offset(element->address, scalar_bytes(element->tensor->type))};
    for (int d = 0; d < statement->depth; d++) {
        const struct loop *loop = statement->loop[d];
        if (!poly_uses(element->address, loop->counter))
            continue;
        if (span->depth == MAX_TABLES || loop->lower.count + loop->upper.count > 2 ||
            poly_varies(loop->lower.at[0]) || poly_varies(loop->upper.at[0]))
            return NULL;
        span->loop[span->depth++] = *loop;
    }
    return span->depth && span->depth < statement->depth ? span : NULL;
}

/* A lower bound of the polynomial over the statement's loops; or null. */
static const struct poly *least_over_loops(const struct statement *statement,
                                           const struct poly *poly)
{
    for (int d = statement->depth - 1; d >= 0; d--) {
        const struct loop *loop = statement->loop[d];
        if (!poly_uses(poly, loop->counter))
            continue;
        const struct poly *coefficient = poly_coefficient(poly, loop->counter);
        int64_t slope;
        if (!coefficient || !poly_is_constant(coefficient, &slope))
            return NULL;
        poly = poly_substitute(poly, loop->counter,
                               slope > 0 ? loop->lower.at[0] : poly_offset(loop->upper.at[0], -1));
    }
    return poly;
}

/* The source reads every element that the guard scans only if no loop is ever empty. */
static bool assume_loops_run(struct arena *arena, const struct region *region,
                             const struct statement *statement, struct assumptions *assumptions)
{
    for (int d = 0; d < statement->depth; d++)
        FOR_EACH (lower, statement->loop[d]->lower)
            FOR_EACH (upper, statement->loop[d]->upper) {
                const struct poly *rounds = least_over_loops(statement, poly_sub(*upper, *lower));
                if (!rounds || implies(region->known, poly_scale(rounds, -1)))
                    return false;
                if (!implies(region->known, poly_offset(rounds, -1)))
                    PUSH(arena, *assumptions,
                         ((struct assumption){.kind = ASSUME_NONNEGATIVE,
                                              .poly = poly_offset(rounds, -1),
                                              .purpose = "every element is tested"}));
            }
    return !statement->conditions.count;
}

/* Whether the guard scans the element that the statement tests, in each of its rounds. */
static bool is_scanned(struct arena *arena, const struct assumptions *assumptions,
                       const struct statement *statement)
{
    const struct access *element = tested_element(statement->predicate);
    const struct span *own = element ? span_of(arena, statement, element) : NULL;
    for (int a = 0; own && assumptions && a < assumptions->count; a++) {
        const struct span *span = assumptions->at[a].span[0];
        bool is_same = assumptions->at[a].kind == ASSUME_NORMAL &&
                       assumptions->at[a].expr->type == element->tensor->type &&
                       poly_equal(span->low, own->low) && span->depth == own->depth;
        for (int d = 0; d < own->depth && is_same; d++)
            is_same = poly_equal(span->loop[d].lower.at[0], own->loop[d].lower.at[0]) &&
                      poly_equal(span->loop[d].upper.at[0], own->loop[d].upper.at[0]);
        if (is_same)
            return true;
    }
    return false;
}

const struct region *assume_dense(struct arena *arena, const struct region *region)
{
    if (!region->assumptions || region->is_ragged || region->boxes)
        return NULL;
    struct assumptions all = *region->assumptions;
    all.capacity = 0;
    FOR_EACH (statement, region->statements) {
        const struct access *element = tested_element((*statement)->predicate);
        const struct span *span = element ? span_of(arena, *statement, element) : NULL;
        enum scalar type = element ? element->tensor->type : SCALAR_BOOL;
        if (!span || (type != SCALAR_F32 && type != SCALAR_F64) ||
            is_scanned(arena, &all, *statement))
            continue;
        if (!assume_loops_run(arena, region, *statement, &all))
            return NULL;
        /* A program may have told the CPU to take subnormal numbers for zeros. */
        const struct expr *least = expr_real(arena, type, type == SCALAR_F32 ? FLT_MIN : DBL_MIN);
        PUSH(arena, all,
             ((struct assumption){.kind = ASSUME_NORMAL, .span = {span}, .expr = least}));
    }
    if (all.count == region->assumptions->count)
        return NULL;
    struct region *dense = CLONE(arena, struct region, region);
    dense->assumptions = CLONE(arena, struct assumptions, &all);
    return dense;
}

struct statements without_zero_tests(struct arena *arena, const struct region *region)
{
    struct statements plain = {0};
    FOR_EACH (statement, region->statements) {
        struct statement *untested = NULL;
        if (is_scanned(arena, region->assumptions, *statement)) {
            untested = CLONE(arena, struct statement, *statement);
            untested->predicate = NULL;
        }
        PUSH(arena, plain, untested ?: *statement);
    }
    return plain;
}
