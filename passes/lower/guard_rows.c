#include "passes/lower/guard_rows.h"

#include "passes/ir/target.h"
#include "passes/lower/system.h"

enum { FEW_PAIRS = 4096, WORD_BYTES = 8 };

struct row {
    value low, high;
};

static struct row row_at(struct builder *b, const struct span *span, value index)
{
    const struct poly *low = span->low, *high = span->high;
    for (int d = span->depth - 1; d >= 0; d--) {
        const struct loop *loop = &span->loop[d];
        value count = evaluate(b, loop->upper.at[0]);
        const struct poly *entry = poly_of(b, d ? binary(b, OP_REM, index, count) : index, "row");
        low = poly_substitute(low, loop->counter, entry);
        high = poly_substitute(high, loop->counter, entry);
        if (d)
            index = binary(b, OP_DIV, index, count);
    }
    value start = evaluate(b, low);
    return (struct row){start, evaluate(b, high)};
}

static value row_count(struct builder *b, const struct span *span)
{
    value count = integer(b, 1);
    for (int d = 0; d < span->depth; d++)
        count = binary(b, OP_MUL, count, evaluate(b, span->loop[d].upper.at[0]));
    return count;
}

void guard_rows_uniform(struct builder *b, const struct span *span, const char *reason)
{
    struct row row =
        row_at(b, span, begin_for(b, integer(b, 0), row_count(b, span), integer(b, 1)));
    give_up_if(b, binary(b, OP_NE, row.low, row.high), reason);
    end_block(b);
}

static value both(struct builder *b, value x, value y)
{
    return binary(b, OP_AND, x, y);
}

struct survey survey_rows(struct builder *b, const struct span *span)
{
    value yes = constant(b, SCALAR_BOOL, 1, true), one = integer(b, 1);
    struct row first = row_at(b, span, integer(b, 0));
    struct survey survey = {span, one, first.low, first.high, yes, yes};
    if (!span->depth)
        return survey;
    survey.count = row_count(b, span);
    value *carried[] = {&survey.low,   &survey.high, &survey.rises,
                        &survey.falls, &first.low,   &first.high};
    for (int c = 0; c < COUNT_OF(carried); c++)
        *carried[c] = copy_of(b, *carried[c]);
    struct row row = row_at(b, span, begin_for(b, one, survey.count, one));
    assign(b, survey.low, binary(b, OP_MIN, survey.low, row.low));
    assign(b, survey.high, binary(b, OP_MAX, survey.high, row.high));
    assign(b, survey.rises, both(b, survey.rises, binary(b, OP_GE, row.low, first.high)));
    assign(b, survey.falls, both(b, survey.falls, binary(b, OP_LE, row.high, first.low)));
    assign(b, first.low, row.low);
    assign(b, first.high, row.high);
    end_block(b);
    return survey;
}

static value overlap(struct builder *b, struct row x, struct row y)
{
    value starts_before = binary(b, OP_LT, x.low, y.high);
    return both(b, starts_before, binary(b, OP_LT, y.low, x.high));
}

/* Two rising tables are merged, in linear time.  Otherwise each row meets every other. */
static void compare_rows(struct builder *b, const struct survey *x, const struct survey *y,
                         value are_sorted, const char *reason)
{
    value one = integer(b, 1), next = copy_of(b, integer(b, 0));
    value index = begin_for(b, integer(b, 0), x->count, one);
    struct row own = row_at(b, x->span, index);
    assign(b, next,
           x == y ? binary(b, OP_ADD, index, one)
                  : ternary(b, OP_SELECT, are_sorted, next, integer(b, 0)));
    begin_loop(b);
    break_if(b, binary(b, OP_GE, next, y->count));
    struct row other = row_at(b, y->span, next);
    give_up_if(b, overlap(b, own, other), reason);
    break_if(b, both(b, are_sorted, binary(b, OP_GE, other.low, own.high)));
    assign(b, next, binary(b, OP_ADD, next, one));
    end_block(b);
    end_block(b);
}

void guard_rows_apart(struct builder *b, const struct survey *x, const struct survey *y,
                      bool is_deep, const char *reason)
{
    value may_meet = x == y
                         ? unary(b, OP_NOT, binary(b, OP_OR, x->rises, x->falls))
                         : overlap(b, (struct row){x->low, x->high}, (struct row){y->low, y->high});
    begin_if(b, may_meet, -1);
    value are_sorted = both(b, x->rises, y->rises);
    if (!is_deep && x->span->depth && y->span->depth) {
        value many = binary(b, OP_GT, binary(b, OP_MUL, x->count, y->count), integer(b, FEW_PAIRS));
        give_up_if(b, both(b, many, unary(b, OP_NOT, are_sorted)),
                   "its rows are not in order of address");
    }
    compare_rows(b, x, y, are_sorted, reason);
    end_block(b);
}

/* Takes whole vectors from `at` on, and keeps the extreme bits in each lane.  Without their signs,
   numbers are in the order of their bits. */
static void scan_magnitudes(struct builder *b, value at, value end, enum op keep, value extreme)
{
    int size = scalar_bytes(extreme->type);
    int64_t bytes = (int64_t)extreme->lanes * size;
    value here = begin_for(b, at, binary(b, OP_SUB, end, integer(b, bytes - 1)), integer(b, bytes));
    value unsigned_part = exact_constant(b, extreme->type, extreme->lanes,
                                         (union number){.integer = INT64_MAX >> (64 - 8 * size)});
    value bits = binary(b, OP_AND, load(b, extreme->type, extreme->lanes, here, 0), unsigned_part);
    assign(b, extreme, binary(b, keep, extreme, bits));
    assign(b, at, binary(b, OP_ADD, here, integer(b, bytes)));
    end_block(b);
}

/* Each run is judged at its end, so that a sparse operand is given up at once. */
void guard_magnitudes(struct builder *b, const struct assumption *assumption, const char *reason)
{
    const struct span *span = assumption->span[0];
    enum scalar bits = scalar_integer(scalar_bytes(assumption->expr->type), true);
    int lanes = b->kernel->target->vector_bytes / scalar_bytes(bits), open = b->open.count;
    bool is_floor = assumption->kind == ASSUME_NORMAL;
    enum op keep = is_floor ? OP_MIN : OP_MAX, exceeds = is_floor ? OP_LT : OP_GE;
    value limit = bitcast(b, bits, evaluate_invariant(b, assumption->expr));
    const struct poly *low = span->low, *width = poly_sub(span->high, span->low);
    bool is_run = false;
    for (int d = 0; d < span->depth; d++) {
        const struct loop *loop = &span->loop[d];
        const struct poly *stride = poly_coefficient(span->low, loop->counter),
                          *first = loop->lower.at[0];
        if (!is_run && stride && poly_equal(stride, width)) {
            is_run = true;
            width = poly_mul(width, poly_sub(loop->upper.at[0], first));
        } else
            first = poly_of(
                b, begin_for(b, evaluate(b, first), evaluate(b, loop->upper.at[0]), integer(b, 1)),
                NULL);
        low = poly_substitute(low, loop->counter, first);
    }
    value at = copy_of(b, evaluate(b, low)), end = evaluate(b, poly_add(low, width));
    value harmless = is_floor ? limit : constant(b, bits, 1, 0);
    if (is_run) {
        value in_lanes = copy_of(b, broadcast(b, lanes, harmless));
        scan_magnitudes(b, at, end, keep, in_lanes);
        give_up_if(b, any_lane(b, binary(b, exceeds, in_lanes, broadcast(b, lanes, limit))),
                   reason);
    }
    value alone = copy_of(b, harmless);
    scan_magnitudes(b, at, end, keep, alone);
    give_up_if(b, binary(b, exceeds, alone, limit), reason);
    end_blocks(b, open);
}

static struct row stored_row(struct builder *b, value address)
{
    value low = load(b, SCALAR_I64, 1, address, 0);
    return (struct row){low, load(b, SCALAR_I64, 1, address, WORD_BYTES)};
}

void guard_all_apart(struct builder *b, const struct survey *const *rows, int count, int written,
                     const char *reason)
{
    enum { ROW_BYTES = 2 * WORD_BYTES };
    value table = stack_bytes(b, ROW_BYTES * count), step = integer(b, ROW_BYTES);
    for (int s = 0; s < count; s++) {
        store(b, table, (int64_t)ROW_BYTES * s, rows[s]->low);
        store(b, table, (int64_t)ROW_BYTES * s + WORD_BYTES, rows[s]->high);
    }
    value end = binary(b, OP_ADD, table, integer(b, (int64_t)ROW_BYTES * count));
    value at = begin_for(b, table,
                         binary(b, OP_ADD, table, integer(b, (int64_t)ROW_BYTES * written)), step);
    struct row own = stored_row(b, at);
    struct row other = stored_row(b, begin_for(b, binary(b, OP_ADD, at, step), end, step));
    give_up_if(b, overlap(b, own, other), reason);
    end_block(b);
    end_block(b);
}
