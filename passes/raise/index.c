/* Integers and addresses as polynomials over counters and invariants.

   Sums and products commute with wrapping, so a value is followed modulo the range of its type.
   Only where it is widened, compared or divided must it be the polynomial itself: then either
   the language says so or the guard will test it. */
#include "passes/raise/raising.h"

enum { MAX_SHIFT = 40 };

static _Noreturn void refuse_index(struct raising *r, const struct ssa_value *value)
{
    refuse(r, value, "a bound or subscript depends on '%s', which does not follow the counters",
           "compute it from the loop counters with +, - and *");
}

const struct poly *floor_quotient(const struct poly *a, const struct poly *b)
{
    const struct poly *whole = poly_divide_exactly(a, b);
    return whole ? whole : poly_quotient(a, b);
}

const struct poly *exact_index(struct raising *r, const struct ssa_value *value,
                               const struct ssa_value *user, struct context *from)
{
    if (value->kind == SSA_CONSTANT && (value->type != SCALAR_U64 || value->constant.integer >= 0))
        return poly_constant(r->arena, value->constant.integer);
    struct index index = index_at(r, value, from);
    if (!index.is_exact && !value->is_pointer)
        add_premise(r,
                    (struct premise){
                        .kind = PREMISE_IN_RANGE,
                        .value = user,
                        .context = from == context_of(r, user) ? NULL : from,
                        .poly = index.poly,
                        .type = value->type,
                        .purpose = arena_format(r->arena, "'%s' does not wrap", text_of(r, value)),
                    });
    return index.poly;
}

static struct index operand_index(struct raising *r, const struct ssa_value *value, int position)
{
    return index_at(r, value->operands.at[position], context_of(r, value));
}

static const struct poly *exact_operand(struct raising *r, const struct ssa_value *value,
                                        int position)
{
    return exact_index(r, value->operands.at[position], value, context_of(r, value));
}

static bool constant_operand(const struct ssa_value *value, int64_t *number)
{
    const struct ssa_value *operand = value->operands.at[1];
    *number = operand->constant.integer;
    return operand->kind == SSA_CONSTANT;
}

static struct index convert_index(struct raising *r, const struct ssa_value *value)
{
    enum scalar from = value->operands.at[0]->type, to = value->type;
    if (scalar_is_float(from) || from == SCALAR_BOOL)
        return (struct index){0};
    if (scalar_bytes(to) <= scalar_bytes(from))
        return (struct index){operand_index(r, value, 0).poly, false};
    return (struct index){exact_operand(r, value, 0),
                          scalar_is_signed(to) || !scalar_is_signed(from)};
}

/* C truncates, which is the floor for the signs that the guard admits. */
static const struct poly *truncated_quotient(struct raising *r, const struct ssa_value *value,
                                             const struct poly *top, const struct poly *bottom)
{
    if (poly_is_constant(bottom, NULL) && poly_leading_sign(bottom) < 0)
        return poly_negate(truncated_quotient(r, value, top, poly_negate(bottom)));
    if (top->count && !poly_has_negative_term(poly_negate(top)))
        return poly_negate(truncated_quotient(r, value, poly_negate(top), bottom));
    if (poly_varies(bottom) || !bottom->count)
        refuse_index(r, value);
    add_premise(r, (struct premise){.kind = PREMISE_DIVISOR, .value = value, .poly = bottom});
    if (!value->is_exact && !poly_divide_exactly(top, bottom))
        add_premise(r, (struct premise){
                           .kind = PREMISE_NONNEGATIVE,
                           .value = value,
                           .poly = top,
                           .purpose = arena_format(r->arena, "'%s' rounds down", text_of(r, value)),
                       });
    return floor_quotient(top, bottom);
}

/* GCC's scalar evolution stops at a division, even one that comes out whole at every step. */
static void note_division(struct raising *r, const struct ssa_value *value, const struct poly *top)
{
    if (!value->is_exact && is_inside(r, value))
        FOR_EACH (loop, context_of(r, value)->scope->loops)
            (*loop)->is_disguised |= poly_uses(top, (*loop)->counter);
}

static struct index division_index(struct raising *r, const struct ssa_value *value)
{
    const struct poly *top = exact_operand(r, value, 0), *bottom = exact_operand(r, value, 1);
    const struct poly *quotient = truncated_quotient(r, value, top, bottom);
    note_division(r, value, top);
    return (struct index){
        value->op == OP_DIV ? quotient : poly_sub(top, poly_mul(quotient, bottom)), true};
}

static struct index modulo_index(struct raising *r, const struct ssa_value *value)
{
    const struct ssa_value *rest = value->operands.at[2];
    const struct poly *top = exact_operand(r, rest, 0), *bottom = exact_operand(r, rest, 1);
    if (poly_varies(bottom) || poly_leading_sign(bottom) <= 0)
        refuse_index(r, value);
    add_premise(r, (struct premise){.kind = PREMISE_DIVISOR, .value = rest, .poly = bottom});
    return (struct index){poly_sub(top, poly_mul(floor_quotient(top, bottom), bottom)), true};
}

static struct index magnitude_index(struct raising *r, const struct ssa_value *value)
{
    if (nature_of(r, value) == NATURE_FIXED)
        return (struct index){0};
    const struct poly *signed_index = exact_operand(r, value, 0);
    return (struct index){poly_max(signed_index, poly_negate(signed_index)), value->cannot_wrap};
}

static struct index shift_index(struct raising *r, const struct ssa_value *value)
{
    int64_t count;
    if (!constant_operand(value, &count) || count < 0 || count > MAX_SHIFT)
        return (struct index){0};
    const struct poly *power = poly_constant(r->arena, (int64_t)1 << count);
    if (value->op == OP_SHL)
        return (struct index){poly_mul(operand_index(r, value, 0).poly, power), false};
    const struct poly *top = exact_operand(r, value, 0);
    note_division(r, value, top);
    return (struct index){poly_quotient(top, power), true};
}

/* x & 7 and x & -8. */
static struct index mask_index(struct raising *r, const struct ssa_value *value)
{
    int64_t mask;
    if (!constant_operand(value, &mask) || value->operands.at[0]->is_pointer)
        return (struct index){0};
    mask = poly_constant_term(operand_index(r, value, 1).poly);
    uint64_t low = (uint64_t)(mask < 0 ? ~mask : mask);
    if ((low & (low + 1)) || low >> MAX_SHIFT)
        return (struct index){0};
    struct index whole = operand_index(r, value, 0);
    const struct poly *power = poly_constant(r->arena, (int64_t)low + 1);
    const struct poly *rounded = poly_mul(poly_quotient(whole.poly, power), power);
    return mask < 0 ? (struct index){rounded, whole.is_exact}
                    : (struct index){poly_sub(whole.poly, rounded), true};
}

/* A stride such as n - k + 1 stays in one piece: multiplied out, neither its sign nor its
   multiples could be told. */
static const struct poly *as_factor(const struct poly *factor, const struct poly *other)
{
    const struct poly *symbolic = poly_offset(factor, -poly_constant_term(factor));
    if (poly_is_constant(other, NULL) || poly_varies(factor) || poly_degree(factor) != 1 ||
        !poly_has_negative_term(symbolic) || !poly_has_negative_term(poly_negate(symbolic)))
        return factor;
    const struct poly *content = poly_constant(factor->arena, poly_content(factor));
    const struct poly *size = poly_divide(factor, content, NULL);
    struct symbol *whole =
        symbol_derive(SYMBOL_QUOTIENT, SCALAR_I64, size, poly_constant(factor->arena, 1));
    whole->name = arena_format(factor->arena, "(%s)", poly_text(size));
    return poly_mul(content, poly_symbol(factor->arena, whole));
}

static struct index ring_index(struct raising *r, const struct ssa_value *value)
{
    struct index a = operand_index(r, value, 0);
    if (value->op == OP_NOT)
        return (struct index){poly_offset(poly_negate(a.poly), -1),
                              a.is_exact && scalar_is_signed(value->type)};
    if (value->op == OP_NEG)
        return (struct index){poly_negate(a.poly), a.is_exact && value->cannot_wrap};
    struct index b = operand_index(r, value, 1);
    const struct poly *result =
        value->op == OP_ADD   ? poly_add(a.poly, b.poly)
        : value->op == OP_SUB ? poly_sub(a.poly, b.poly)
                              : poly_mul(as_factor(a.poly, b.poly), as_factor(b.poly, a.poly));
    if (value->op == OP_SUB && value->operands.at[1]->is_pointer)
        result = row_length(r, value, result);
    return (struct index){result, a.is_exact && b.is_exact && value->cannot_wrap};
}

/* max(n, 0) is n.  The size in a descriptor stays a symbol of its own, which a user can name. */
static struct index extent_index(struct raising *r, const struct ssa_value *value)
{
    const struct poly *extent = exact_operand(r, value, 0);
    if (extent->count > 1 && is_inside(r, value))
        return computed_index(r, value);
    add_premise(r, (struct premise){.kind = PREMISE_NONNEGATIVE, .value = value, .poly = extent});
    return (struct index){extent, true};
}

/* With a null polynomial if there is none. */
struct index operation_index(struct raising *r, const struct ssa_value *value)
{
    if (is_extent(r, value))
        return extent_index(r, value);
    if (value->kind == SSA_COPY || value->kind == SSA_PHI)
        return operand_index(r, value, 0);
    if (value->kind != SSA_OP || value->type == SCALAR_BOOL)
        return (struct index){0};
    switch (value->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_NEG:
    case OP_NOT: return ring_index(r, value);
    case OP_CONVERT: return convert_index(r, value);
    case OP_DIV:
    case OP_REM: return division_index(r, value);
    case OP_SHL:
    case OP_SHR: return shift_index(r, value);
    case OP_ABS: return magnitude_index(r, value);
    case OP_AND: return mask_index(r, value);
    case OP_MIN:
    case OP_MAX: {
        const struct poly *a = exact_operand(r, value, 0), *b = exact_operand(r, value, 1);
        return (struct index){value->op == OP_MIN ? poly_min(a, b) : poly_max(a, b), true};
    }
    default: return (struct index){0};
    }
}

static bool computes_in_arms(struct raising *r, const struct ssa_value *phi)
{
    for (int o = 0; o < phi->operands.count && !phi->is_pointer; o++) {
        const struct ssa_value *operand = phi->operands.at[o];
        if (operand->kind == SSA_OP && !context_holds(context_of(r, operand), context_of(r, phi)))
            return phi->operands.count > 1;
    }
    return false;
}

static struct index inside_index(struct raising *r, const struct ssa_value *value)
{
    if (value->kind == SSA_LOAD)
        return loaded_index(r, value);
    if (value->kind == SSA_ALLOCATE)
        return (struct index){private_base(r, value), true};
    if (is_loop_phi(value))
        return induction_index(r, value);
    /* What one arm takes for granted, such as the sign of a divisor, may fail for the other. */
    if (value->kind == SSA_PHI && computes_in_arms(r, value) && nature_of(r, value) == NATURE_FIXED)
        return computed_index(r, value);
    if (value->is_modulo)
        return nature_of(r, value) == NATURE_FIXED ? computed_index(r, value)
                                                   : modulo_index(r, value);
    if (value->kind == SSA_PHI || ssa_is_op(value, OP_SELECT))
        return chosen_index(r, value);
    struct index index = operation_index(r, value);
    return index.poly || nature_of(r, value) != NATURE_FIXED ? index : computed_index(r, value);
}

/* Of the two numbers that an unsigned constant may stand for, the one nearer zero. */
static struct index constant_index(struct raising *r, const struct ssa_value *value)
{
    int64_t number = value->constant.integer;
    int bits = 8 * scalar_bytes(value->type);
    bool is_high = !scalar_is_signed(value->type) && (uint64_t)number >> (bits - 1);
    if (is_high && bits < 64)
        number -= (int64_t)1 << bits;
    return (struct index){poly_constant(r->arena, number), !is_high};
}

static struct index index_of(struct raising *r, const struct ssa_value *value)
{
    if (value->kind == SSA_CONSTANT)
        return constant_index(r, value);
    struct value_note *note = note_of(r, value);
    if (note->progress == FINISHED)
        return note->index;
    if (note->progress == UNDER_WAY || scalar_is_float(value->type))
        refuse_index(r, value);
    note->progress = UNDER_WAY;
    descend(r);
    note->index = is_inside(r, value) ? inside_index(r, value) : outside_index(r, value);
    r->depth--;
    if (!note->index.poly || r->arena->overflowed)
        refuse_index(r, value);
    note->progress = FINISHED;
    return note->index;
}

struct index index_at(struct raising *r, const struct ssa_value *value, struct context *from)
{
    struct index index = index_of(r, value);
    for (struct context *scope = context_of(r, value)->scope; !context_holds(scope, from);
         scope = scope->parent->scope)
        if (scope->counter && poly_uses(index.poly, scope->counter)) {
            bound_loop(r, scope);
            index.poly = poly_substitute(index.poly, scope->counter, scope->last);
        }
    return index;
}
