/* Writes out the short loops that work out an address, as a tensor class does:

       for (d = 0; d < 3; d++) offset += index[d] * stride[d];

   Every round is copied into the header, and the loop is left counting to no purpose.  So each
   value is still defined where the program defines it. */
#include "passes/ir/function.h"

enum { MAX_ROUNDS = 8, MAX_VALUES = 48, MAX_STEPS_TO_ADDRESS = 8, MAX_OFFSET_STEPS = 6 };

struct unroller {
    struct arena *arena;
    struct ssa_function *function;
    struct ssa_block *header, *body;
    struct ssa_values originals, copies; /* of this round, side by side */
    struct ssa_values made;
};

static bool feeds_address(const struct ssa_value *value, int room)
{
    FOR_EACH (at, value->users) {
        const struct ssa_value *user = *at;
        bool is_access = user->kind == SSA_LOAD || user->kind == SSA_STORE;
        bool passes_on = user->kind == SSA_OP || user->kind == SSA_COPY ||
                         (user->kind == SSA_PHI && user->operands.count == 1);
        if (is_access ? user->operands.at[0] == value
                      : passes_on && room && feeds_address(user, room - 1))
            return true;
    }
    return false;
}

static bool is_wide_integer(const struct ssa_value *value)
{
    return !scalar_is_float(value->type) && scalar_bytes(value->type) >= 4;
}

static bool is_small(const struct ssa_value *value)
{
    return value->kind == SSA_CONSTANT && is_wide_integer(value) &&
           value->constant.integer >= INT16_MIN && value->constant.integer <= INT16_MAX;
}

/* A value as `base` + `offset`.  A small constant has no base. */
struct displaced {
    const struct ssa_value *base;
    int64_t offset;
};

static struct displaced as_displaced(const struct ssa_value *value, int room);

/* Whether it has the same small value in any integer type that it may have. */
static bool folds(const struct ssa_value *value, int room, int64_t *result)
{
    if (!room || value->kind != SSA_OP || scalar_is_float(value->type) ||
        scalar_is_float(value->operands.at[0]->type))
        return false;
    struct displaced left = as_displaced(value->operands.at[0], room - 1);
    struct displaced right =
        value->operands.count == 2 ? as_displaced(value->operands.at[1], room - 1) : left;
    if (left.base != right.base || (left.base && value->op != OP_EQ && value->op != OP_NE))
        return false;
    int64_t a = left.offset, b = right.offset;
    switch (value->op) {
    case OP_ADD: *result = a + b; break;
    case OP_SUB: *result = a - b; break;
    case OP_MUL: *result = a * b; break;
    case OP_CONVERT: *result = a; break;
    case OP_LT: *result = a < b; break;
    case OP_LE: *result = a <= b; break;
    case OP_GT: *result = a > b; break;
    case OP_GE: *result = a >= b; break;
    case OP_EQ: *result = a == b; break;
    case OP_NE: *result = a != b; break;
    default: return false;
    }
    return (is_wide_integer(value) || value->type == SCALAR_BOOL) &&
           *result >= (scalar_is_signed(value->type) ? INT16_MIN : 0) && *result <= INT16_MAX;
}

static struct displaced as_displaced(const struct ssa_value *value, int room)
{
    struct displaced own = {value, 0};
    if (is_small(value))
        return (struct displaced){NULL, value->constant.integer};
    if (room && value->kind == SSA_COPY && !value->is_simd_lane)
        return as_displaced(value->operands.at[0], room - 1);
    if (room && value->is_pointer && ssa_is_op(value, OP_ADD)) {
        struct displaced step = as_displaced(value->operands.at[1],
                                             MAX_OFFSET_STEPS < room ? MAX_OFFSET_STEPS : room - 1);
        if (step.base)
            return own;
        own = as_displaced(value->operands.at[0], room - 1);
        return (struct displaced){own.base, own.offset + step.offset};
    }
    int64_t number;
    return folds(value, MAX_OFFSET_STEPS < room ? MAX_OFFSET_STEPS : room, &number)
               ? (struct displaced){NULL, number}
               : own;
}

static struct ssa_value *in_this_round(const struct unroller *u, struct ssa_value *value)
{
    for (int v = 0; v < u->originals.count; v++)
        if (u->originals.at[v] == value)
            return u->copies.at[v];
    return value;
}

/* "stride[1]", for a load of "stride[d]". */
static const char *element_field(const struct unroller *u, const struct ssa_value *load)
{
    const struct ssa_value *address = load->operands.at[0];
    if (!load->field || !address->is_subscript)
        return load->field;
    const struct ssa_value *index = in_this_round(u, address->operands.at[1]->operands.at[0]);
    return index->kind == SSA_CONSTANT
               ? arena_format(u->arena, "%s[%d]", load->field, (int)index->constant.integer)
               : load->field;
}

/* The copy is not yet a user of its operands, in case the loop turns out to be too long. */
static void copy_value(struct unroller *u, struct ssa_value *model)
{
    struct ssa_value *copy = CLONE(u->arena, struct ssa_value, model);
    copy->operands = copy->users = (struct ssa_values){0};
    copy->block = u->header;
    copy->can_pass = copy->can_return = copy->is_subscript = false;
    if (model->kind == SSA_LOAD)
        copy->field = element_field(u, model);
    FOR_EACH (operand, model->operands)
        PUSH(u->arena, copy->operands, in_this_round(u, *operand));
    int64_t number;
    if (folds(copy, MAX_ROUNDS + MAX_OFFSET_STEPS, &number))
        *copy = (struct ssa_value){
            .kind = SSA_CONSTANT, .type = model->type, .constant.integer = number};
    PUSH(u->arena, u->made, copy);
    PUSH(u->arena, u->originals, model);
    PUSH(u->arena, u->copies, copy);
}

static void copy_block(struct unroller *u, const struct ssa_block *block)
{
    FOR_EACH (value, block->values)
        if ((*value)->kind != SSA_PHI)
            copy_value(u, *value);
}

static void enter_round(struct unroller *u, const struct ssa_block *from)
{
    struct ssa_values phis = {0}, entering = {0};
    FOR_EACH (phi, u->header->values)
        if ((*phi)->kind == SSA_PHI) {
            PUSH(u->arena, phis, *phi);
            PUSH(u->arena, entering,
                 in_this_round(u, (*phi)->operands.at[u->header->predecessors.at[1] == from]));
        }
    u->originals = phis;
    u->copies = entering;
    copy_block(u, u->header);
}

/* Returns false unless the loop ends soon, whatever the data. */
static bool copy_rounds(struct unroller *u)
{
    enter_round(u, u->header->predecessors.at[u->header->predecessors.at[0] == u->body]);
    for (int round = 0; round <= MAX_ROUNDS; round++) {
        const struct ssa_value *test = in_this_round(u, u->header->condition);
        if (test->kind != SSA_CONSTANT)
            return false;
        if (u->header->successors.at[!test->constant.integer] != u->body)
            return true;
        copy_block(u, u->body);
        enter_round(u, u->body);
    }
    return false;
}

static void drop_operands(struct ssa_value *value)
{
    while (value->operands.count)
        ssa_drop_operand(value, value->operands.count - 1);
}

static struct ssa_value *new_constant(struct unroller *u, int number)
{
    struct ssa_value *constant = ssa_value_new(u->arena, u->function, SSA_CONSTANT, SCALAR_I32);
    constant->constant.integer = number;
    return constant;
}

static struct ssa_value *new_op(struct unroller *u, struct ssa_block *block, enum op op,
                                enum scalar type, struct ssa_value *counter)
{
    struct ssa_value *value = ssa_value_new(u->arena, u->function, SSA_OP, type);
    value->op = op;
    value->block = block;
    value->place = u->header->place;
    value->cannot_wrap = true;
    ssa_add_operand(u->arena, value, counter);
    ssa_add_operand(u->arena, value, new_constant(u, 1));
    PUSH(u->arena, block->values, value);
    return value;
}

/* Makes it for (count = 0; count < 1; count++), with nothing else in either block. */
static void empty_loop(struct unroller *u)
{
    FOR_EACH (value, u->body->values) {
        drop_operands(*value);
        (*value)->kind = SSA_UNDEFINED;
        (*value)->block = NULL;
    }
    u->header->values = u->body->values = (struct ssa_values){0};
    struct ssa_value *counter = ssa_value_new(u->arena, u->function, SSA_PHI, SCALAR_I32);
    counter->block = u->header;
    counter->place = u->header->place;
    PUSH(u->arena, u->header->values, counter);
    struct ssa_value *next = new_op(u, u->body, OP_ADD, SCALAR_I32, counter);
    FOR_EACH (from, u->header->predecessors)
        ssa_add_operand(u->arena, counter, *from == u->body ? next : new_constant(u, 0));
    u->header->condition = new_op(
        u, u->header, u->header->successors.at[0] == u->body ? OP_LT : OP_GE, SCALAR_BOOL, counter);
}

/* What the block takes from before the loop; the program still needs that there. */
static void collect_inputs(struct unroller *u, const struct ssa_block *block,
                           struct ssa_values *inputs)
{
    FOR_EACH (value, block->values)
        FOR_EACH (operand, (*value)->operands)
            if ((*operand)->block && (*operand)->block->loop != block->loop)
                PUSH(u->arena, *inputs, *operand);
}

/* Each value of the header becomes a copy of its last self. */
static void adopt_copies(struct unroller *u)
{
    struct ssa_values inputs = {0};
    collect_inputs(u, u->header, &inputs);
    collect_inputs(u, u->body, &inputs);
    empty_loop(u);
    FOR_EACH (input, inputs)
        ssa_keep_in_use(u->arena, u->function, *input, u->header);

    FOR_EACH (copy, u->made) {
        (*copy)->id = u->function->values.count;
        PUSH(u->arena, u->function->values, *copy);
        FOR_EACH (operand, (*copy)->operands)
            PUSH(u->arena, (*operand)->users, *copy);
        if ((*copy)->block)
            PUSH(u->arena, u->header->values, *copy);
    }
    for (int v = 0; v < u->originals.count; v++) {
        struct ssa_value *value = u->originals.at[v];
        drop_operands(value);
        value->kind = SSA_COPY;
        value->is_subscript = false;
        ssa_add_operand(u->arena, value, u->copies.at[v]);
        PUSH(u->arena, u->header->values, value);
    }
}

static bool only_computes_integers(const struct ssa_block *block)
{
    FOR_EACH (at, block->values) {
        const struct ssa_value *value = *at;
        bool is_plain = value->kind == SSA_OP || value->kind == SSA_COPY ||
                        value->kind == SSA_LOAD ||
                        (value->kind == SSA_PHI && block == block->loop->header);
        if (!is_plain || value->is_simd_lane ||
            !(is_wide_integer(value) || value == block->condition))
            return false;
    }
    return block->values.count <= MAX_VALUES;
}

/* The one block of such a loop, besides its header; or null. */
static struct ssa_block *body_of_offset_loop(const struct ssa_loop *loop)
{
    const struct ssa_block *header = loop->header;
    if (loop->depth < 2 || !header->condition || header->predecessors.count != 2)
        return NULL;
    struct ssa_block *body = header->predecessors.at[header->predecessors.at[1]->loop == loop];
    if (body == header || body->predecessors.count != 1 || body->predecessors.at[0] != header ||
        body->successors.count != 1 || !only_computes_integers(header) ||
        !only_computes_integers(body))
        return NULL;
    bool is_wanted = false;
    FOR_EACH (value, header->values)
        FOR_EACH (user, (*value)->users)
            is_wanted |= (*value)->kind == SSA_PHI && (*user)->block->loop != loop &&
                         feeds_address(*user, MAX_STEPS_TO_ADDRESS);
    return is_wanted ? body : NULL;
}

void ssa_unroll_offsets(struct arena *arena, struct ssa_function *function)
{
    FOR_EACH (loop, function->loops) {
        struct unroller u = {arena, function, (*loop)->header, .body = body_of_offset_loop(*loop)};
        if (u.body && copy_rounds(&u))
            adopt_copies(&u);
    }
}
