/* Writes out the short loops that work out an address, as a tensor class does:

       for (d = 0; d < 3; d++) offset += index[d] * stride[d];

   Every round is copied into the header, and the loop is left counting to no purpose.  So each
   value is still defined where the program defines it. */
#include "passes/ir/function.h"

enum { MAX_ROUNDS = 8, MAX_VALUES = 48, MAX_STEPS_TO_ADDRESS = 8 };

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

/* Whether it has the same small value in any integer type that it may have. */
static bool folds(const struct ssa_value *model, struct ssa_value *const *operand, int64_t *result)
{
    if (model->kind == SSA_LOAD || !is_small(operand[0]) ||
        !is_small(operand[model->operands.count - 1]))
        return false;
    int64_t a = operand[0]->constant.integer,
            b = operand[model->operands.count - 1]->constant.integer;
    switch (model->kind == SSA_COPY ? OP_CONVERT : model->op) {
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
    return *result >= (scalar_is_signed(model->type) ? INT16_MIN : 0) && *result <= INT16_MAX;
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
    if (folds(model, copy->operands.at, &number))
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

static void drop_unused(struct ssa_block *block)
{
    for (int v = block->values.count - 1; v >= 0; v--)
        if (!block->values.at[v]->users.count && block->values.at[v] != block->condition &&
            block->values.at[v]->kind != SSA_PHI) {
            drop_operands(block->values.at[v]);
            block->values.at[v]->kind = SSA_UNDEFINED;
            block->values.at[v]->block = NULL;
        }
    int kept = 0;
    FOR_EACH (value, block->values)
        if ((*value)->block)
            block->values.at[kept++] = *value;
    block->values.count = kept;
}

static bool is_counter(const struct ssa_value *phi, const struct ssa_block *body)
{
    if (phi->kind != SSA_PHI || phi->block != body->loop->header)
        return false;
    const struct ssa_value *next = phi->operands.at[phi->block->predecessors.at[1] == body];
    return (ssa_is_op(next, OP_ADD) || ssa_is_op(next, OP_SUB)) && next->operands.at[0] == phi &&
           next->operands.at[1]->kind == SSA_CONSTANT;
}

/* Each PHI that is no counter becomes a copy of its last value. */
static void adopt_copies(struct unroller *u)
{
    struct ssa_values values = {0}, results = {0};
    FOR_EACH (at, u->header->values) {
        struct ssa_value *value = *at, *last = in_this_round(u, value);
        if (value->kind == SSA_PHI && !is_counter(value, u->body)) {
            drop_operands(value);
            value->kind = SSA_COPY;
            ssa_add_operand(u->arena, value, last);
            PUSH(u->arena, results, value);
        } else
            PUSH(u->arena, values, value);
    }
    FOR_EACH (copy, u->made) {
        (*copy)->id = u->function->values.count;
        PUSH(u->arena, u->function->values, *copy);
        FOR_EACH (operand, (*copy)->operands)
            PUSH(u->arena, (*operand)->users, *copy);
        if ((*copy)->block)
            PUSH(u->arena, values, *copy);
    }
    FOR_EACH (result, results)
        PUSH(u->arena, values, *result);
    u->header->values = values;
    drop_unused(u->body);
}

static bool only_computes_integers(const struct ssa_block *block)
{
    FOR_EACH (at, block->values) {
        const struct ssa_value *value = *at;
        bool is_plain = value->kind == SSA_OP || value->kind == SSA_COPY ||
                        value->kind == SSA_LOAD ||
                        (value->kind == SSA_PHI && block == block->loop->header);
        if (!is_plain || !(is_wide_integer(value) || value == block->condition))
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
    const struct ssa_value *test = header->condition;
    if (test->kind != SSA_OP || test->operands.count != 2 ||
        !is_counter(test->operands.at[0], body) || test->operands.at[1]->kind != SSA_CONSTANT)
        return NULL;
    bool is_wanted = false;
    FOR_EACH (value, header->values) {
        if ((*value)->kind != SSA_PHI && *value != header->condition)
            return NULL;
        FOR_EACH (user, (*value)->users)
            is_wanted |= !is_counter(*value, body) && (*user)->block->loop != loop &&
                         feeds_address(*user, MAX_STEPS_TO_ADDRESS);
    }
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
