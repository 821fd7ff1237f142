/* Expressions at one spot of a frame.

   Lanes that a mask turns off still go through the arithmetic, so their operands are first made
   harmless: 0, or 1 for a divisor.  They then raise no exception that the source would not. */
#include "passes/lower/frame.h"

#include "passes/plan/tile.h"

#include <math.h>

static const struct permissions *permissions(const struct frame *frame)
{
    return &frame->lowering->plan->region->permissions;
}

value widen(const struct frame *frame, value x)
{
    struct builder *b = frame->b;
    if (x->type == SCALAR_BOOL && frame->lanes > 1)
        x = unary(b, OP_NEG, convert(b, frame->mask_type, x));
    return broadcast(b, frame->lanes, x);
}

/* The same, but shared between the operations that need it. */
static value widened(struct frame *frame, value x)
{
    if (x->lanes == frame->lanes || x->is_constant)
        return widen(frame, x);
    struct memo key = {.op = OP_BITCAST, .type = x->type, .operand = {x, x}};
    value known = recall_memo(frame->memos, key);
    return known ? known : keep_memo(frame->b, &frame->memos, key, widen(frame, x));
}

bool is_uniform(const struct frame *frame, const struct expr *expr, bool across_rows)
{
    for (int o = 0; o < expr->arity; o++)
        if (!is_uniform(frame, expr->operand[o], across_rows))
            return false;
    if (expr->kind != EXPR_READ && expr->kind != EXPR_INDEX)
        return true;
    const struct held *held = expr->access ? frame_register(frame, expr->access->tensor) : NULL;
    if (held)
        return held->at[0][0]->lanes == 1 && (!across_rows || frame->rows == 1);
    const struct poly *poly =
        expr->access ? address_of(frame->lowering, expr->access) : expr->index;
    return !(across_rows ? varies_in_frame(frame, poly) : varies_by_lane(frame, poly));
}

static bool looks_up_a_table(const struct poly *poly)
{
    FOR_EACH (term, *poly)
        for (int f = 0; f < term->degree; f++)
            if (term->factor[f]->left && symbol_varies(term->factor[f]))
                return true;
    return false;
}

/* An arm that the condition has computed already needs no mask of its own. */
static bool is_at_hand(const struct frame *frame, const struct expr *arm, const struct expr *in)
{
    if (arm->kind < EXPR_INDEX || expr_equal(arm, in) ||
        (arm->kind == EXPR_READ && frame_register(frame, arm->access->tensor)))
        return true;
    for (int o = 0; o < sure_operands(in); o++)
        if (is_at_hand(frame, arm, in->operand[o]))
            return true;
    return false;
}

bool needs_a_live_lane(const struct frame *frame, const struct expr *expr, const struct expr *test)
{
    if ((expr->kind == EXPR_READ && frame_register(frame, expr->access->tensor)) ||
        (test && is_at_hand(frame, expr, test)))
        return false;
    if (expr->kind == EXPR_INDEX)
        return looks_up_a_table(expr->index);
    if (expr->kind == EXPR_READ && looks_up_a_table(address_of(frame->lowering, expr->access)))
        return true;
    if (expr->kind == EXPR_CALL ? !expr->callee->is_sqrt || is_uniform(frame, expr, false)
                                : expr->kind >= EXPR_READ && is_uniform(frame, expr, false))
        return true;
    for (int o = 0; o < expr->arity; o++)
        if (needs_a_live_lane(frame, expr->operand[o], test))
            return true;
    return false;
}

/* A moderate constant that meets only zeros gives an exact result. */
static bool is_moderate(value x)
{
    return x->is_constant && scalar_is_float(x->type) && fabs(x->constant.real) > 1e-30 &&
           fabs(x->constant.real) < 1e30;
}

static value harmless(struct frame *frame, value x, value mask, bool is_divisor)
{
    struct builder *b = frame->b;
    struct memo key = {
        .op = OP_SELECT, .type = x->type, .operand = {x, mask, integer(b, is_divisor)}};
    value known = recall_memo(frame->memos, key);
    if (known)
        return known;
    value lanes = mask_for(frame, mask, x->type);
    value safe = is_divisor
                     ? ternary(b, OP_SELECT, lanes, x, constant(b, x->type, x->lanes, 1))
                     : bitcast(b, x->type, binary(b, OP_AND, bitcast(b, lanes->type, x), lanes));
    return keep_memo(b, &frame->memos, key, safe);
}

/* A register holds no stray bits in any lane, so adding zero to it raises nothing. */
static bool is_held(const struct frame *frame, value x)
{
    FOR_EACH (held, frame->registers)
        for (int row = 0; row < frame->rows; row++)
            for (int v = 0; v < frame->vectors; v++)
                if ((*held)->at[row][v] == x)
                    return true;
    return false;
}

static bool may_raise(const struct frame *frame, enum op op, enum scalar result,
                      enum scalar operand)
{
    if (!scalar_is_float(result) && !scalar_is_float(operand))
        return op == OP_DIV || op == OP_REM;
    bool is_quiet = op == OP_NEG || op == OP_ABS || op == OP_COPYSIGN || op == OP_BITCAST ||
                    op == OP_SELECT || (op >= OP_EQ && op <= OP_UNGE);
    return !is_quiet && !permissions(frame)->speculate;
}

/* Each byte of a 16-bit value, extended by that value's sign into a half of a 32-bit one. */
static value spread_bytes(struct builder *b, value x)
{
    enum scalar byte = scalar_integer(1, scalar_is_signed(x->type));
    if (x->lanes > 1)
        return bitcast(b, SCALAR_I32, convert(b, SCALAR_I16, bitcast(b, byte, x)));
    value low = convert(b, SCALAR_I32, convert(b, SCALAR_U16, convert(b, byte, x)));
    value high = binary(b, OP_SHR, convert(b, SCALAR_I32, x), constant(b, SCALAR_I32, 1, 8));
    return binary(b, OP_OR, low, binary(b, OP_SHL, high, constant(b, SCALAR_I32, 1, 16)));
}

static value apply(struct frame *frame, enum op op, enum scalar type, const value *operands,
                   value mask);

static struct memo word_of(value narrow)
{
    return (struct memo){.op = OP_CONVERT, .type = SCALAR_I32, .operand = {narrow}};
}

value narrow_word(struct frame *frame, enum scalar type, value word)
{
    value narrow = convert(frame->b, type, word);
    keep_memo(frame->b, &frame->memos, word_of(narrow), word);
    return narrow;
}

value extend_within_word(struct builder *b, enum scalar type, value word, int low_bit)
{
    enum scalar own = scalar_integer(4, scalar_is_signed(type));
    int spare = 32 - 8 * scalar_bytes(type);
    value at_top =
        binary(b, OP_SHL, bitcast(b, own, word), constant(b, own, word->lanes, spare - low_bit));
    return bitcast(b, SCALAR_I32, binary(b, OP_SHR, at_top, constant(b, own, word->lanes, spare)));
}

/* Works on words where the first operand has one, and where x86 has no instruction for bytes.
   Otherwise it returns null. */
static value apply_to_words(struct frame *frame, enum op op, enum scalar type,
                            const value *operands, value mask)
{
    enum scalar from = operands[0]->type;
    if (scalar_bytes(from) >= 4 || scalar_is_float(from) || from == SCALAR_BOOL ||
        type == SCALAR_BOOL || operands[0]->lanes == 1)
        return NULL;
    value word = recall_memo(frame->memos, word_of(operands[0]));
    bool keeps_range = op == OP_AND || op == OP_OR || op == OP_XOR || op == OP_SHR;
    bool lacks_instruction =
        scalar_bytes(from) == 1 && (op == OP_SHR || op == OP_SHL || op == OP_MUL);
    if (word && op == OP_CONVERT && (scalar_bytes(type) >= 4 || scalar_is_float(type)))
        return apply(frame, op, type, &word, mask);
    if (!lacks_instruction && !(word && (keeps_range || op == OP_CONVERT)))
        return NULL;
    value words[2] = {0};
    for (int o = 0; o < op_arity(op); o++)
        words[o] = apply(frame, OP_CONVERT, SCALAR_I32, &operands[o], NULL);
    word = op == OP_CONVERT ? words[0] : apply(frame, op, SCALAR_I32, words, NULL);
    return narrow_word(frame, type,
                       keeps_range ? word : extend_within_word(frame->b, type, word, 0));
}

static value apply(struct frame *frame, enum op op, enum scalar type, const value *operands,
                   value mask)
{
    struct builder *b = frame->b;
    int arity = op_arity(op);
    bool in_lanes = false;
    for (int o = 0; o < arity; o++)
        in_lanes |= operands[o]->lanes > 1;
    if (!in_lanes || !may_raise(frame, op, type, operands[0]->type))
        mask = NULL;
    struct memo key = {.op = op, .type = type, .mask = mask};
    for (int o = 0; o < arity; o++)
        key.operand[o] = operands[o];
    value result = recall_memo(frame->memos, key), x[3] = {0};
    if (result)
        return result;
    result = apply_to_words(frame, op, type, operands, mask);
    if (result)
        return result;
    for (int o = 0; o < arity; o++) {
        x[o] = in_lanes ? widened(frame, operands[o]) : operands[o];
        bool meets_zeros =
            op == OP_DIV ? o == 1 : op != OP_FMA || o == 2 || !operands[1 - o]->is_constant;
        bool is_zero = x[o]->is_constant && !x[o]->constant.integer && op != OP_DIV && op != OP_REM;
        if (mask && !is_zero && !(meets_zeros && is_moderate(x[o])) &&
            !(op == OP_FMA && o == 2 && is_held(frame, x[o])))
            x[o] = harmless(frame, x[o], mask, o == 1 && (op == OP_DIV || op == OP_REM));
    }
    if (op == OP_BITCAST && scalar_bytes(type) != scalar_bytes(x[0]->type))
        result = spread_bytes(b, x[0]);
    else if (op == OP_DOT2)
        result = convert(b, type, ternary(b, op, x[0], x[1], convert(b, SCALAR_I32, x[2])));
    else if (op == OP_CONVERT || op == OP_BITCAST)
        result = op == OP_CONVERT ? convert(b, type, x[0]) : bitcast(b, type, x[0]);
    else if (op == OP_SELECT)
        result = ternary(b, op, in_lanes ? mask_for(frame, x[0], x[1]->type) : x[0], x[1], x[2]);
    else
        result = arity == 1   ? unary(b, op, x[0])
                 : arity == 2 ? binary(b, op, x[0], x[1])
                              : ternary(b, op, x[0], x[1], x[2]);
    if (in_lanes && op_is_comparison(op))
        result = convert(b, frame->mask_type, result);
    return keep_memo(b, &frame->memos, key, result);
}

static value compute_arm(struct frame *frame, const struct expr *arm, const struct expr *test,
                         struct spot spot)
{
    struct builder *b = frame->b;
    if (!needs_a_live_lane(frame, arm, test))
        return compute(frame, arm, spot);
    enum scalar type = arm->type == SCALAR_BOOL ? frame->mask_type : arm->type;
    value result = copy_of(b, constant(b, type, frame->lanes, 0));
    int memos = frame->memos.count;
    begin_if(b, any_lane(b, spot.mask), 0);
    assign(b, result, widen(frame, compute(frame, arm, spot)));
    end_block(b);
    frame->memos.count = memos;
    return result;
}

static value compute_branch(struct frame *frame, const struct expr *select, value condition,
                            struct spot spot)
{
    struct builder *b = frame->b;
    bool in_lanes = !is_uniform(frame, select, false);
    enum scalar type = in_lanes && select->type == SCALAR_BOOL ? frame->mask_type : select->type;
    value result = variable(b, type, in_lanes ? frame->lanes : 1);
    int memos = frame->memos.count;
    begin_if(b, condition, 0);
    for (int arm = 1; arm <= 2; arm++) {
        if (arm == 2)
            begin_else(b);
        value x = compute(frame, select->operand[arm], spot);
        assign(b, result, in_lanes ? widen(frame, x) : x);
        frame->memos.count = memos;
    }
    end_block(b);
    return result;
}

/* An arm that only chooses among values at hand needs neither a mask nor a branch. */
static bool is_free(const struct frame *frame, const struct expr *arm, const struct expr *in)
{
    bool chooses =
        arm->kind == EXPR_OP &&
        (arm->op == OP_SELECT || (op_is_comparison(arm->op) &&
                                  !may_raise(frame, arm->op, arm->type, arm->operand[0]->type)));
    for (int o = 0; o < arm->arity && chooses; o++)
        chooses = is_free(frame, arm->operand[o], in);
    return chooses || is_at_hand(frame, arm, in);
}

static value compute_select(struct frame *frame, const struct expr *select, struct spot spot)
{
    struct builder *b = frame->b;
    value operands[3] = {compute(frame, select->operand[0], spot)};
    for (int arm = 1; arm <= 2; arm++)
        if (operands[0]->lanes == 1 && !is_free(frame, select->operand[arm], select->operand[0]))
            return compute_branch(frame, select, operands[0], spot);
    for (int arm = 1; arm <= 2; arm++) {
        struct spot taken = spot;
        if (is_free(frame, select->operand[arm], select->operand[0])) {
            operands[arm] = compute(frame, select->operand[arm], spot);
            continue;
        }
        taken.mask = both(b, spot.mask, arm == 1 ? operands[0] : unary(b, OP_NOT, operands[0]));
        operands[arm] = compute_arm(frame, select->operand[arm], select->operand[0], taken);
    }
    return apply(frame, OP_SELECT, select->type, operands, NULL);
}

static value call(struct builder *b, const struct expr *expr, int lanes, const value *operands)
{
    value result = variable(b, expr->type, lanes);
    emit(b, STEP_CALL, result, operands)->callee = expr->callee;
    return result;
}

static value call_by_lanes(struct frame *frame, const struct expr *expr, const value *operands,
                           value mask)
{
    enum { SLOT = 64 };
    struct builder *b = frame->b;
    value staging = frame->lowering->staging, scalars[MAX_OPERANDS + 1] = {0};
    value masks = mask ? binary(b, OP_ADD, staging, integer(b, STAGING_BYTES / 2)) : NULL;
    if (masks) {
        store(b, masks, 0, mask);
        store(b, staging, 0, constant(b, expr->type, frame->lanes, 0));
    }
    for (int o = 0; o < expr->arity; o++)
        store(b, staging, (int64_t)SLOT * (o + 1), operands[o]);
    value lane = begin_lanes(frame, integer(b, frame->lanes), masks);
    for (int o = 0; o <= expr->arity; o++) {
        enum scalar type = o < expr->arity ? operands[o]->type : expr->type;
        value slot =
            binary(b, OP_ADD, staging, binary(b, OP_MUL, lane, integer(b, scalar_bytes(type))));
        if (o < expr->arity)
            scalars[o] = load(b, type, 1, slot, (int64_t)SLOT * (o + 1));
        else
            store(b, slot, 0, call(b, expr, 1, scalars));
    }
    end_lanes(frame, masks);
    return load(b, expr->type, frame->lanes, staging, 0);
}

/* The library is called only for errno's sake. */
static value compute_root(struct frame *frame, const struct expr *expr, value x, value mask)
{
    struct builder *b = frame->b;
    value root = apply(frame, OP_SQRT, expr->type, &x, mask);
    if (expr->callee->errno_values) {
        value failed = both(b, mask, convert(b, frame->mask_type, binary(b, OP_NE, root, root)));
        begin_if(b, any_lane(b, failed), -1);
        struct lowering *lowering = frame->lowering;
        if (lowering->has_failed_root) {
            value is_negative =
                both(b, failed, convert(b, frame->mask_type, binary(b, OP_EQ, x, x)));
            assign(b, lowering->has_failed_root,
                   binary(b, OP_OR, lowering->has_failed_root, any_lane(b, is_negative)));
            lowering->root = expr;
        } else
            call_by_lanes(frame, expr, &x, failed);
        end_block(b);
    }
    return root;
}

/* A call inside a frame would have it keep all its registers on the stack. */
void begin_roots(struct lowering *lowering, const struct tile *tile)
{
    int values = 0;
    FOR_EACH (statement, tile->statements)
        values |= statement_errno_values(*statement);
    FOR_EACH (panel, tile->lane_panels)
        values |= statement_errno_values(panel->fill);
    FOR_EACH (panel, tile->row_panels)
        values |= statement_errno_values(panel->fill);
    lowering->root = NULL;
    lowering->has_failed_root =
        values == SETS_EDOM ? copy_of(lowering->b, constant(lowering->b, SCALAR_BOOL, 1, false))
                            : NULL;
}

void end_roots(struct lowering *lowering)
{
    struct builder *b = lowering->b;
    if (!lowering->root)
        return;
    begin_if(b, lowering->has_failed_root, -1);
    call(b, lowering->root, 1, (value[]){constant(b, lowering->root->type, 1, -1), NULL});
    end_block(b);
}

static value compute_call(struct frame *frame, const struct expr *expr, struct spot spot)
{
    struct builder *b = frame->b;
    value operands[MAX_OPERANDS + 1] = {0};
    bool in_lanes = false;
    for (int o = 0; o < expr->arity; o++) {
        operands[o] = compute(frame, expr->operand[o], spot);
        in_lanes |= operands[o]->lanes > 1;
    }
    struct memo key = {.address = poly_constant(b->arena, expr->callee->handle),
                       .type = expr->type,
                       .operand = {operands[0], operands[1], operands[2]},
                       .mask = spot.mask};
    value result = expr->arity <= 3 ? recall_memo(frame->memos, key) : NULL;
    if (result)
        return result;
    for (int o = 0; o < expr->arity && in_lanes; o++)
        operands[o] = widen(frame, operands[o]);
    int bytes = frame->lanes * scalar_bytes(expr->type);
    if (!in_lanes)
        result = call(b, expr, 1, operands);
    else if (expr->callee->is_sqrt)
        result = compute_root(frame, expr, operands[0], spot.mask);
    else if (bytes >= 32 && expr->callee->vector_name[bytes == 64] &&
             (!spot.mask || permissions(frame)->speculate))
        result = call(b, expr, frame->lanes, operands);
    else
        result = call_by_lanes(frame, expr, operands, spot.mask);
    return keep_memo(b, &frame->memos, key, result);
}

static value compute_index(struct frame *frame, const struct expr *expr, struct spot spot)
{
    struct builder *b = frame->b;
    enum scalar type =
        expr->type == SCALAR_BOOL || scalar_is_float(expr->type) ? SCALAR_I64 : expr->type;
    const struct poly *step = frame->lane_counter
                                  ? poly_coefficient(expr->index, frame->lane_counter)
                                  : poly_constant(b->arena, 0);
    value x;
    if (step) {
        x = convert(b, type, evaluate(b, at_spot(frame, expr->index, spot, 0)));
        if (step->count) {
            value steps =
                widen(frame, convert(b, type, evaluate(b, at_spot(frame, step, spot, 0))));
            x = binary(b, OP_ADD, widen(frame, x),
                       binary(b, OP_MUL, steps, lane_numbers(frame, type)));
        }
    } else
        x = gather_index(frame, type, expr->index, spot);
    if (expr->type == SCALAR_BOOL)
        return apply(frame, OP_NE, SCALAR_BOOL, (value[]){x, constant(b, type, 1, 0)}, NULL);
    return convert(b, expr->type, x);
}

static bool is_product(const struct expr *expr)
{
    return expr->kind == EXPR_OP && expr->op == OP_MUL;
}

static value compute_contracted(struct frame *frame, const struct expr *sum, struct spot spot)
{
    int side = is_product(sum->operand[1]);
    const struct expr *product = sum->operand[side];
    value operands[3] = {compute(frame, product->operand[0], spot),
                         compute(frame, product->operand[1], spot),
                         compute(frame, sum->operand[!side], spot)};
    if (sum->op == OP_SUB) {
        /* On a true vector, where GCC folds it into the instruction. */
        value *negated = &operands[side ? operands[0]->lanes == 1 : 2];
        *negated = unary(frame->b, OP_NEG, *negated);
    }
    return apply(frame, OP_FMA, sum->type, operands, spot.mask);
}

/* An add is a cycle or two quicker than a multiply-add, and one sum has nothing else to wait for.
 */
static bool is_lone_chain(const struct frame *frame, const struct expr *sum)
{
    const struct expr *addend = sum->operand[!is_product(sum->operand[1])];
    const struct stand_ins loops = frame->stand_ins;
    return frame->rows * frame->lanes == 1 && loops.count && addend->kind == EXPR_READ &&
           frame_register(frame, addend->access->tensor) &&
           accesses_hold(frame->tile->unstable, addend->access);
}

static value compute_operation(struct frame *frame, const struct expr *expr, struct spot spot)
{
    if (expr->op == OP_SELECT)
        return compute_select(frame, expr, spot);
    if ((expr->op == OP_ADD || expr->op == OP_SUB) && scalar_is_float(expr->type) &&
        permissions(frame)->contract && frame->lowering->plan->target->has_fma &&
        (is_product(expr->operand[0]) || is_product(expr->operand[1])) &&
        !is_lone_chain(frame, expr))
        return compute_contracted(frame, expr, spot);
    value operands[3] = {0};
    bool in_lanes = !is_uniform(frame, expr, false);
    for (int o = 0; o < expr->arity; o++) {
        operands[o] = compute(frame, expr->operand[o], spot);
        /* A true mask is -1, where a true boolean is 1. */
        if (in_lanes && expr->operand[o]->type == SCALAR_BOOL &&
            (expr->type != SCALAR_BOOL || op_is_comparison(expr->op)))
            operands[o] = unary(frame->b, OP_NEG, widen(frame, operands[o]));
    }
    enum op op = expr->op;
    if (expr->type == SCALAR_BOOL && (op == OP_MIN || op == OP_MAX))
        op = op == OP_MIN ? OP_AND : OP_OR;
    if (op == OP_BITCAST && expr->operand[0]->type == SCALAR_BOOL)
        op = OP_CONVERT;
    return apply(frame, op, expr->type, operands, spot.mask);
}

value compute(struct frame *frame, const struct expr *expr, struct spot spot)
{
    switch (expr->kind) {
    case EXPR_CONSTANT:
    case EXPR_ARGUMENT: return evaluate_invariant(frame->b, expr);
    case EXPR_INDEX: return compute_index(frame, expr, spot);
    case EXPR_OP: return compute_operation(frame, expr, spot);
    case EXPR_CALL: return compute_call(frame, expr, spot);
    default: break;
    }
    const struct held *held = frame_register(frame, expr->access->tensor);
    return held ? held->at[spot.row][spot.vector] : load_element(frame, expr->access, spot);
}
