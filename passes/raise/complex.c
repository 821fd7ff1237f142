/* C's complex product calls a library function where both halves of the plain formula are NaN,
   to recover an infinity.  That changes nothing while the operands are far from overflowing, which
   the guard can see for itself: it reads each element once, and the nest many times. */
#include "passes/raise/raising.h"

#include <math.h>
#include <string.h>

static _Noreturn void refuse_product(struct raising *r, const struct ssa_value *operand)
{
    refuse(r, operand, "the complex product with '%s' may have to recover an infinity",
           "compile with -fcx-fortran-rules or -fcx-limited-range");
}

/* The product of two such numbers, and a few sums of those, are finite. */
static double moderate_limit(enum scalar type)
{
    return ldexp(1, type == SCALAR_F32 ? 56 : 500);
}

static void assume_moderate_value(struct raising *r, const struct ssa_value *value)
{
    const struct expr *size =
        expr_op(r->arena, OP_ABS, value->type, outside_expr(r, value), NULL, NULL);
    const struct expr *limit = expr_real(r->arena, value->type, moderate_limit(value->type));
    add_assumption(
        r, (struct assumption){.kind = ASSUME_TRUE,
                               .expr = expr_op(r->arena, OP_UNLT, SCALAR_BOOL, size, limit, NULL),
                               .purpose = "complex products need no care"});
}

/* The two parts of a number are scanned as one. */
static bool absorbs(struct span *span, const struct span *part)
{
    bool is_alike = span->depth == part->depth;
    for (int d = 0; d < span->depth && is_alike; d++)
        is_alike = span->loop[d].counter == part->loop[d].counter;
    bool is_single = poly_equal(poly_sub(span->high, span->low), poly_sub(part->high, part->low));
    if (is_alike && is_single && poly_equal(span->high, part->low))
        span->high = part->high;
    else if (is_alike && is_single && poly_equal(span->low, part->high))
        span->low = part->low;
    return is_alike && (poly_equal(span->low, part->low) || poly_equal(span->high, part->high));
}

/* Without the ".re" or ".im". */
static const char *number_name(struct arena *arena, const char *part)
{
    int length = (int)strlen(part) - 3;
    bool has_suffix = length > 0 &&
                      (!strcmp(part + length + 1, "re") || !strcmp(part + length + 1, "im")) &&
                      strchr(".%", part[length]);
    return has_suffix ? arena_format(arena, "%.*s", length, part) : part;
}

static void assume_moderate_elements(struct raising *r, const struct ssa_value *load)
{
    const struct touch *touch = touch_of(r, load);
    const struct loop *loops[MAX_DEPTH];
    int depth = context_loops(touch->context, loops), used = 0;
    struct span *span = NEW(r->arena, struct span);
    *span = (struct span){.name = number_name(r->arena, text_of(r, load)), .low = touch->address};
    if (!touch->access || touch->access->tensor->written || !is_rectangular(touch->context))
        refuse_product(r, load);
    for (int d = 0; d < depth; d++)
        if (poly_uses(touch->address, loops[d]->counter) && used++ < MAX_TABLES)
            span->loop[span->depth++] = *loops[d];
    if (used > MAX_TABLES)
        refuse_product(r, load);
    span->high = poly_offset(span->low, scalar_bytes(load->type));
    FOR_EACH (earlier, r->scanned)
        if (absorbs(*earlier, span))
            return;
    PUSH(r->arena, r->scanned, span);
    add_assumption(r, (struct assumption){
                          .kind = ASSUME_MODERATE,
                          .span = {span},
                          .expr = expr_real(r->arena, load->type, moderate_limit(load->type))});
}

/* Returns how many moderate numbers it is a product of.  `room` bounds the sums on the way. */
static int assume_moderate(struct raising *r, const struct ssa_value *value, int room)
{
    spend(r, 1);
    if (value->kind == SSA_CONSTANT && fabs(value->constant.real) < moderate_limit(value->type))
        return 1;
    if (!is_inside(r, value) || value->kind == SSA_LOAD) {
        (is_inside(r, value) ? assume_moderate_elements : assume_moderate_value)(r, value);
        return 1;
    }
    bool is_sum = ssa_is_op(value, OP_ADD) || ssa_is_op(value, OP_SUB);
    if (!room || (!is_sum && value->kind != SSA_COPY && !ssa_is_op(value, OP_NEG) &&
                  !ssa_is_op(value, OP_MUL)))
        refuse_product(r, value);
    int degree = 0;
    FOR_EACH (operand, value->operands) {
        int own = assume_moderate(r, *operand, room - 1);
        degree = !is_sum ? degree + own : own > degree ? own : degree;
    }
    return degree;
}

void assume_products_plain(struct raising *r)
{
    enum { MAX_STEPS = 8, MAX_DEGREE = 2 };
    FOR_EACH (block, r->blocks)
        FOR_EACH (product, (*block)->values)
            for (int o = 0; (*product)->needs_finite && o < 2; o++)
                if (assume_moderate(r, (*product)->operands.at[o], MAX_STEPS) > MAX_DEGREE)
                    refuse_product(r, (*product)->operands.at[o]);
}
