/* One statement over a frame, a row at a time. */
#include "passes/lower/frame.h"

#include "passes/plan/tile.h"

enum { MOST_VERSIONS = 2 };

/* The lanes where the constraint holds.  Its factor is small, so clamped it fits the lanes. */
static value lanes_where(struct frame *frame, const struct poly *constraint, struct spot spot)
{
    enum { FAR = 1 << 30 };
    struct builder *b = frame->b;
    enum scalar type = frame->mask_type;
    value first = evaluate(b, at_spot(frame, constraint, (struct spot){spot.row, 0, NULL}, 0));
    first = binary(b, OP_MAX, binary(b, OP_MIN, first, integer(b, FAR)), integer(b, -FAR));
    value step = evaluate(b, poly_scale(poly_coefficient(constraint, frame->lane_counter), -1));
    value offset = evaluate(b, poly_sub(frame->vector_at[spot.vector], frame->vector_at[0]));
    value lanes =
        binary(b, OP_ADD, lane_numbers(frame, type), widen(frame, convert(b, type, offset)));
    return binary(b, OP_GE, widen(frame, convert(b, type, first)),
                  binary(b, OP_MUL, widen(frame, convert(b, type, step)), lanes));
}

static void write_row(struct frame *frame, const struct statement *statement, int row,
                      const value *masks)
{
    struct builder *b = frame->b;
    value values[MAX_TILE_VECTORS] = {0};
    for (int v = 0; v < frame->vectors; v++)
        values[v] = widen(frame, compute(frame, statement->value, (struct spot){row, v, masks[v]}));
    struct held *held = frame_register(frame, statement->write->tensor);
    if (!held) {
        store_row(frame, statement->write, row, values, masks);
        return;
    }
    for (int v = 0; v < frame->vectors; v++) {
        value old = held->at[row][v];
        assign(b, old,
               masks[v]
                   ? ternary(b, OP_SELECT, mask_for(frame, masks[v], old->type), values[v], old)
                   : values[v]);
    }
}

static void begin_if_any(struct frame *frame, const value *masks)
{
    value any = masks[0];
    for (int v = 1; v < frame->vectors; v++)
        any = binary(frame->b, OP_OR, any, masks[v]);
    begin_if(frame->b, any_lane(frame->b, any), 0);
}

static void narrow_by_predicate(struct frame *frame, const struct expr *predicate, int row,
                                value *masks)
{
    if (masks[0] && needs_a_live_lane(frame, predicate, NULL))
        begin_if_any(frame, masks);
    if (is_uniform(frame, predicate, false)) {
        begin_if(frame->b, compute(frame, predicate, (struct spot){row, 0, NULL}), 0);
        return;
    }
    for (int v = 0; v < frame->vectors; v++)
        masks[v] =
            both(frame->b, masks[v], compute(frame, predicate, (struct spot){row, v, masks[v]}));
}

static void lower_row(struct frame *frame, const struct statement *statement, struct polys checks,
                      int row)
{
    struct builder *b = frame->b;
    const struct tensor *written = statement->write->tensor;
    bool in_memory = !frame_register(frame, written);
    int open = b->open.count, memos = frame->memos.count;
    /* A spare row would update its twin's element a second time. */
    if (row && frame->live_rows && in_memory &&
        (expr_reads(statement->value, written) || expr_reads(statement->predicate, written)))
        begin_if(b, binary(b, OP_LT, integer(b, row), frame->live_rows), 1);
    value masks[MAX_TILE_VECTORS] = {frame->masks_spare ? live_mask(frame) : NULL};
    FOR_EACH (check, checks)
        if (!varies_by_lane(frame, *check))
            begin_if(b,
                     binary(b, OP_GE,
                            evaluate(b, at_spot(frame, *check, (struct spot){row, 0, NULL}, 0)),
                            integer(b, 0)),
                     0);
    FOR_EACH (check, checks)
        for (int v = 0; v < frame->vectors && varies_by_lane(frame, *check); v++)
            masks[v] = both(b, masks[v], lanes_where(frame, *check, (struct spot){row, v, NULL}));
    if (statement->predicate)
        narrow_by_predicate(frame, statement->predicate, row, masks);
    /* Masked stores are slow on Zen, even with no lane set. */
    if (masks[0] && (in_memory || needs_a_live_lane(frame, statement->value, statement->predicate)))
        begin_if_any(frame, masks);
    write_row(frame, statement, row, masks);
    if (b->open.count > open)
        frame->memos.count = memos;
    end_blocks(b, open);
}

/* A choice that is always made, and the same way all over the frame. */
static const struct expr *uniform_choice(const struct frame *frame, const struct expr *expr)
{
    bool is_select = expr->kind == EXPR_OP && expr->op == OP_SELECT;
    if (is_select && is_uniform(frame, expr->operand[0], true) && !is_uniform(frame, expr, true))
        return expr;
    for (int o = 0; o < sure_operands(expr); o++) {
        const struct expr *choice = uniform_choice(frame, expr->operand[o]);
        if (choice)
            return choice;
    }
    return NULL;
}

struct decision {
    struct arena *arena;
    const struct expr *condition;
    int arm;
};

static const struct expr *decide(const struct expr *expr, void *context)
{
    const struct decision *decision = context;
    if (expr->kind != EXPR_OP || expr->op != OP_SELECT ||
        !expr_equal(expr->operand[0], decision->condition))
        return NULL;
    return expr_rewrite(decision->arena, expr->operand[decision->arm], decide, context);
}

/* Returns whether it has also done the statement's store. */
static bool move_whole_frame(struct frame *frame, const struct statement *statement)
{
    struct accesses reads = {0};
    collect_sure_reads(frame->b->arena, statement->value, &reads);
    FOR_EACH (read, reads)
        if (!statement->depth && moves_in_one_loop(frame, *read))
            gather_frame(frame, *read);
    if (!moves_in_one_loop(frame, statement->write))
        return false;
    struct held values;
    for (int row = 0; row < frame->rows; row++)
        for (int v = 0; v < frame->vectors; v++)
            values.at[row][v] =
                widen(frame, compute(frame, statement->value, (struct spot){row, v, NULL}));
    scatter_frame(frame, statement->write, &values);
    return true;
}

static void lower_rows(struct frame *frame, const struct statement *statement, struct polys checks)
{
    struct run across_rows = {frame->row_counter, frame->rows, 0, frame->b->open.count, {0}},
               *outer = frame->run;
    bool transposes = frame->tile->whole_rows && frame->rows > 1;
    if (transposes)
        frame->run = &across_rows;
    bool is_plain = !checks.count && !statement->predicate && !frame->masks_spare && !transposes;
    frame->statement = statement;
    bool is_done = is_plain && move_whole_frame(frame, statement);
    for (int row = 0; row < frame->rows && !is_done; row++) {
        across_rows.position = row;
        lower_row(frame, statement, checks, row);
    }
    frame->run = outer;
    frame->statement = NULL;
    frame->memos.count = 0;
}

/* Branches once for the whole frame, not once for each of its vectors. */
static void lower_versions(struct frame *frame, const struct statement *statement, int versions)
{
    struct builder *b = frame->b;
    struct statement version = *statement;
    const struct expr *choice =
        versions && !statement->predicate ? uniform_choice(frame, statement->value) : NULL;
    const struct expr *condition = choice ? choice->operand[0] : statement->predicate;
    if (!condition || !is_uniform(frame, condition, true)) {
        lower_rows(frame, statement, (struct polys){0});
        return;
    }
    begin_if(b, compute(frame, condition, (struct spot){0}), 0);
    frame->memos.count = 0;
    version.predicate = NULL;
    for (int arm = 1; arm <= (choice ? 2 : 1); arm++) {
        if (arm == 2)
            begin_else(b);
        version.value = expr_rewrite(b->arena, statement->value, decide,
                                     &(struct decision){b->arena, condition, arm});
        lower_versions(frame, &version, versions - (choice != NULL));
    }
    end_block(b);
}

void lower_statement(struct frame *frame, const struct statement *statement)
{
    struct polys checks = {0}, domain = statement_domain(frame->b->arena, statement);
    frame->b->place = statement->place;
    FOR_EACH (constraint, domain)
        if (frame->is_ragged && varies_in_frame(frame, *constraint) &&
            !polys_hold(frame->proven, *constraint))
            PUSH(frame->b->arena, checks, *constraint);
    if (checks.count || frame->masks_spare)
        lower_rows(frame, statement, checks);
    else
        lower_versions(frame, statement, MOST_VERSIONS);
}
