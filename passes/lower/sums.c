/* A loop whose sums run across lanes: each lane keeps a partial sum, and they are added last. */
#include "passes/lower/frame.h"

#include "passes/plan/tile.h"

static bool is_sum(const struct frame *frame, const struct statement *statement, enum op *op)
{
    const struct symbol *counter = statement->loop[statement->depth - 1]->counter;
    if (!frame_register(frame, statement->write->tensor) || access_uses(statement->write, counter))
        return false;
    if (!is_exact_extreme(statement, op))
        accumulated_term(statement, op);
    *op = *op == OP_SUB ? OP_ADD : *op;
    return true;
}

static value neutral(struct builder *b, enum op op, value sum, int lanes)
{
    if (op == OP_MUL)
        return constant(b, sum->type, lanes, 1);
    return op == OP_ADD || op == OP_XOR ? constant(b, sum->type, lanes, -0.0)
                                        : broadcast(b, lanes, sum);
}

static value fold_lanes(struct builder *b, enum op op, value x)
{
    while (x->lanes * scalar_bytes(x->type) > 16)
        x = binary(b, op, extract(b, x, 0, x->lanes / 2),
                   extract(b, x, x->lanes / 2, x->lanes / 2));
    for (int apart = x->lanes / 2; apart; apart /= 2) {
        int selector[MAX_LANES];
        for (int lane = 0; lane < x->lanes; lane++)
            selector[lane] = lane ^ apart;
        x = binary(b, op, x, shuffle(b, x, x, selector));
    }
    return extract(b, x, 0, 1);
}

/* What the body writes becomes vectors; what it only reads stays as it is. */
static void spread_registers(struct frame *wide, const struct frame *frame, struct statements body)
{
    frame_make_registers(wide);
    FOR_EACH (held, wide->registers) {
        const struct held *scalar = frame_register(frame, (*held)->tensor);
        const struct statement *writer = NULL;
        FOR_EACH (statement, body)
            if ((*statement)->write->tensor == scalar->tensor)
                writer = *statement;
        enum op op;
        for (int row = 0; row < wide->rows; row++)
            for (int v = 0; v < wide->vectors; v++)
                if (!writer)
                    (*held)->at[row][v] = scalar->at[row][0];
                else if (is_sum(frame, writer, &op))
                    assign(wide->b, (*held)->at[row][v],
                           neutral(wide->b, op, scalar->at[row][0], wide->lanes));
    }
}

static value lower_vectors(struct frame wide, struct statements body, int vectors, value first,
                           value end)
{
    struct builder *b = wide.b;
    int depth = body.at[0]->depth;
    value step = integer(b, (int64_t)vectors * wide.lanes);
    value stop = binary(b, OP_SUB, end, binary(b, OP_REM, binary(b, OP_SUB, end, first), step));
    frame_set_lanes(&wide, body.at[0]->loop[depth - 1]->counter, wide.lanes,
                    poly_of(b, begin_for(b, first, stop, step), "lane"), step, vectors, vectors);
    lower_body(&wide, body, depth, NULL);
    end_block(b);
    return stop;
}

static value lanes_folded(const struct frame *wide, const struct tensor *sum, int row, enum op op)
{
    const value *parts = frame_register(wide, sum)->at[row];
    value all = parts[0];
    for (int v = 1; v < wide->vectors; v++)
        all = binary(wide->b, op, all, parts[v]);
    return fold_lanes(wide->b, op, all);
}

/* Whether no exact extreme starts from a NaN or, given their `wide` results, ends on a zero. */
static value order_is_hidden(const struct frame *frame, const struct frame *wide,
                             struct statements body)
{
    struct builder *b = frame->b;
    value all = constant(b, SCALAR_BOOL, 1, true);
    FOR_EACH (statement, body) {
        const struct tensor *sum = (*statement)->write->tensor;
        enum op op;
        for (int row = 0; row < frame->rows && is_sum(frame, *statement, &op) &&
                          is_exact_extreme(*statement, &op);
             row++) {
            value start = frame_register(frame, sum)->at[row][0];
            all = both(b, all,
                       wide ? binary(b, OP_NE, lanes_folded(wide, sum, row, op),
                                     constant(b, sum->type, 1, 0))
                            : binary(b, OP_EQ, start, start));
        }
    }
    return all;
}

value lower_reordered(struct frame *frame, struct statements body, value first, value end)
{
    struct builder *b = frame->b;
    struct frame wide = *frame;
    wide.lanes = frame->tile->reordered_lanes;
    wide.vectors = frame->tile->vectors;
    wide.mask_type = scalar_integer(frame->tile->lane_bytes, true);
    value stop = copy_of(b, first);
    begin_if(b,
             both(b, binary(b, OP_GE, binary(b, OP_SUB, end, first), integer(b, wide.lanes)),
                  order_is_hidden(frame, NULL, body)),
             1);
    spread_registers(&wide, frame, body);
    value reached =
        lower_vectors(wide, body, 1, lower_vectors(wide, body, wide.vectors, first, end), end);
    begin_if(b, order_is_hidden(frame, &wide, body), 1);
    assign(b, stop, reached);
    FOR_EACH (statement, body) {
        const struct tensor *tensor = (*statement)->write->tensor;
        enum op op;
        for (int row = 0; row < frame->rows && is_sum(frame, *statement, &op); row++) {
            value sum = frame_register(frame, tensor)->at[row][0];
            assign(b, sum, binary(b, op, sum, lanes_folded(&wide, tensor, row, op)));
        }
    }
    end_block(b);
    end_block(b);
    return stop;
}
