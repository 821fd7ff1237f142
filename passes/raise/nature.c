/* Whether a value is fixed, follows the counters or is data.  Asking assumes nothing. */
#include "passes/raise/raising.h"

enum { MAX_CHAIN = 200 };

static enum nature worse(enum nature a, enum nature b)
{
    return a > b ? a : b;
}

enum nature path_nature(struct raising *r, struct context *context, struct context *ancestor)
{
    enum nature nature = NATURE_FIXED;
    for (; context != ancestor; context = context->parent) {
        spend(r, 1);
        if (context->kind == CONTEXT_BRANCH)
            nature = worse(nature, nature_of(r, context->block->condition));
        FOR_EACH (member, context->members)
            nature = worse(nature, path_nature(r, *member, context->parent));
    }
    return nature;
}

enum nature choice_nature(struct raising *r, const struct ssa_block *join)
{
    struct context *ancestor = edge_context(r, join->predecessors.at[0], join);
    FOR_EACH (from, join->predecessors)
        ancestor = common_context(ancestor, edge_context(r, *from, join));
    enum nature nature = NATURE_FIXED;
    FOR_EACH (from, join->predecessors)
        nature = worse(nature, path_nature(r, edge_context(r, *from, join), ancestor));
    return nature;
}

static bool grows_within(struct raising *r, const struct ssa_value *value,
                         const struct ssa_value *phi, int room)
{
    if (value == phi)
        return true;
    if (!room-- || !value->block || !ssa_loop_holds(phi->block->loop, value->block->loop) ||
        scalar_is_float(value->type) || scalar_bytes(value->type) < scalar_bytes(phi->type))
        return false;
    spend(r, 1);
    struct ssa_value *const *operand = value->operands.at;
    if (is_loop_phi(value))
        return value->block != phi->block &&
               grows_within(r, phi_operand(value, r->flow->outline[value->block->loop->id].entry),
                            phi, room);
    if (ssa_is_op(value, OP_ADD) && grows_within(r, operand[1], phi, room))
        return true;
    bool passes_on = value->kind == SSA_COPY || value->kind == SSA_PHI ||
                     ssa_is_op(value, OP_CONVERT) || ssa_is_op(value, OP_ADD) ||
                     ssa_is_op(value, OP_SUB);
    return passes_on && grows_within(r, operand[0], phi, room);
}

bool grows_from(struct raising *r, const struct ssa_value *value, const struct ssa_value *phi)
{
    return grows_within(r, value, phi, MAX_CHAIN);
}

/* Whether each round adds the same to `phi`, with no inner loop or branch in the way. */
static bool steps_evenly(struct raising *r, const struct ssa_value *phi)
{
    const struct ssa_value *value = phi_operand(phi, r->flow->outline[phi->block->loop->id].latch);
    if (phi->type == SCALAR_BOOL || !grows_from(r, value, phi))
        return false;
    while (value != phi) {
        if (value->kind == SSA_PHI)
            return false;
        int link = ssa_is_op(value, OP_ADD) && grows_from(r, value->operands.at[1], phi);
        if (value->operands.count == 2 && nature_of(r, value->operands.at[!link]) != NATURE_FIXED)
            return false;
        value = value->operands.at[link];
    }
    return true;
}

static enum nature operands_nature(struct raising *r, const struct ssa_value *value)
{
    enum nature nature = NATURE_FIXED;
    FOR_EACH (operand, value->operands)
        nature = worse(nature, nature_of(r, *operand));
    return nature;
}

static bool keeps_counted(const struct ssa_value *value)
{
    if (value->kind != SSA_OP || scalar_is_float(value->type))
        return value->kind == SSA_COPY;
    switch (value->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_NEG:
    case OP_MIN:
    case OP_MAX: return true;
    case OP_NOT: return value->type != SCALAR_BOOL;
    case OP_SHL: return value->operands.at[1]->kind == SSA_CONSTANT;
    case OP_CONVERT: return scalar_bytes(value->type) >= 4;
    default: return false;
    }
}

static enum nature phi_nature(struct raising *r, const struct ssa_value *phi)
{
    if (!is_loop_phi(phi))
        return choice_nature(r, phi->block) == NATURE_FIXED ? operands_nature(r, phi) : NATURE_DATA;
    if (!steps_evenly(r, phi))
        return NATURE_DATA;
    const struct ssa_block *entry = r->flow->outline[phi->block->loop->id].entry;
    return worse(NATURE_COUNTED, nature_of(r, phi_operand(phi, entry)));
}

static enum nature find_nature(struct raising *r, const struct ssa_value *value)
{
    if (value->kind == SSA_PHI) {
        enum nature nature = phi_nature(r, value);
        return nature == NATURE_COUNTED && scalar_is_float(value->type) ? NATURE_DATA : nature;
    }
    if (value->kind == SSA_ALLOCATE || value->kind == SSA_MARK || hints_of(r, value)->is_data ||
        (value->kind == SSA_CALL && value->callee->errno_values))
        return NATURE_DATA;
    enum nature nature = operands_nature(r, value);
    return nature == NATURE_COUNTED && !keeps_counted(value) ? NATURE_DATA : nature;
}

enum nature nature_of(struct raising *r, const struct ssa_value *value)
{
    if (!is_inside(r, value))
        return NATURE_FIXED;
    struct value_note *note = note_of(r, value);
    if (!note->nature) {
        note->nature = NATURE_DATA; /* for whoever asks again on the way round a loop */
        note->nature = find_nature(r, value);
    }
    return note->nature;
}
