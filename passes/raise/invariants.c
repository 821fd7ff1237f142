/* The symbols of a region: what it is passed, what it loads and what it computes from those. */
#include "passes/raise/raising.h"

#include <string.h>

enum { MAX_OUTSIDE_TERMS = 96, MAX_OUTSIDE_DEGREE = 5, MAX_OUTSIDE_DEPTH = 24, LONG_NAME = 16 };
enum { MAX_JOINS = 4 };

/* The name of the counter that starts at this value, or null. */
static const char *started_counter(const struct ssa_value *value)
{
    FOR_EACH (user, value->users) {
        const char *name = is_loop_phi(*user)             ? (*user)->name
                           : ssa_is_op(*user, OP_CONVERT) ? started_counter(*user)
                                                          : NULL;
        if (name)
            return name;
    }
    return NULL;
}

/* It has to stand as one word in a formula. */
static const char *symbol_name(struct raising *r, const struct ssa_value *value)
{
    const char *text = text_of(r, value);
    if (!strchr(text, ' ') || ssa_is_fetched(value))
        return text;
    if (strlen(text) > LONG_NAME && started_counter(value))
        return arena_format(r->arena, "%s_start", started_counter(value));
    return strstr(text, "...") ? arena_format(r->arena, "value_%d", value->id)
                               : arena_format(r->arena, "(%s)", text);
}

static struct index symbol_index(struct raising *r, struct symbol *symbol,
                                 const struct ssa_value *value)
{
    if (!symbol->name && !symbol_varies(symbol))
        symbol->name = symbol_name(r, value);
    symbol->type = value->type;
    symbol->is_address = value->is_pointer;
    /* A kernel holds 64 bits as signed. */
    return (struct index){poly_symbol(r->arena, symbol), value->type != SCALAR_U64};
}

static bool is_transparent(const struct ssa_value *value);

static bool is_only_in_memory(const struct ssa_value *value)
{
    return value->home && (value->narrowed_by || !is_transparent(value));
}

/* Whether the relation to its operands is likely to matter, and cheap and safe to rely on.  A
   hash that is meant to wrap is none of these. */
static bool is_transparent(const struct ssa_value *value)
{
    /* A variable in memory may have moved on since it was copied. */
    if (value->kind == SSA_COPY || (value->kind == SSA_PHI && value->operands.count == 1))
        return !value->is_simd_lane && !is_only_in_memory(value->operands.at[0]);
    if (value->kind != SSA_OP || value->type == SCALAR_BOOL)
        return false;
    const struct ssa_value *first = value->operands.at[0];
    const struct ssa_value *last = value->operands.at[value->operands.count - 1];
    int64_t number =
        last->type == SCALAR_U32 ? (int32_t)last->constant.integer : last->constant.integer;
    bool is_constant = last->kind == SSA_CONSTANT;
    int64_t limit = (int64_t)1 << (scalar_bytes(value->type) == 8 ? 32 : 16);
    switch (value->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_NEG:
    case OP_NOT: return scalar_bytes(value->type) >= 4 && number < limit && number > -limit;
    case OP_SHL: return is_constant && number >= 0 && number <= 4;
    case OP_DIV: return is_constant && value->is_exact;
    case OP_CONVERT:
        return !scalar_is_float(first->type) && first->type != SCALAR_BOOL &&
               first->is_pointer == value->is_pointer &&
               scalar_bytes(value->type) >= scalar_bytes(first->type);
    default: return false;
    }
}

/* Fortran's max(n, 0). */
bool is_extent(struct raising *r, const struct ssa_value *value)
{
    return r->region->is_fortran && ssa_is_op(value, OP_MAX) && scalar_is_signed(value->type) &&
           value->operands.at[1]->kind == SSA_CONSTANT &&
           !value->operands.at[1]->constant.integer && nature_of(r, value) == NATURE_FIXED;
}

/* If the kernel of an earlier region runs, all that is left of that region is its results. */
static bool is_claimed(struct raising *r, const struct ssa_value *value)
{
    return value->block && r->workspace->is_claimed[value->block->id];
}

/* An upper estimate of what a value would expand to; no terms if it cannot be expanded. */
struct expansion {
    int terms, degree;
    bool is_named;
    int latest; /* the last block that one of its symbols comes from */
};

static struct expansion expansion_of(struct raising *r, const struct ssa_value *value, int room);

static struct expansion operand_expansion(struct raising *r, const struct ssa_value *value,
                                          int room)
{
    if (value->kind == SSA_CONSTANT)
        return (struct expansion){1, 0, true, 0};
    struct expansion expansion = expansion_of(r, value, room);
    if (expansion.terms || !value->can_pass || value->home)
        return expansion;
    return (struct expansion){1, 1, value->name || ssa_is_fetched(value),
                              value->block ? value->block->id : 0};
}

static struct expansion expansion_of(struct raising *r, const struct ssa_value *value, int room)
{
    struct value_note *note = note_of(r, value);
    if (note->expansion)
        return *note->expansion;
    note->expansion = NEW(r->arena, struct expansion);
    if (!room || !(is_transparent(value) || is_extent(r, value)))
        return *note->expansion;
    bool multiplies = ssa_is_op(value, OP_MUL);
    struct expansion sum = {multiplies, 0, true, 0};
    FOR_EACH (operand, value->operands) {
        struct expansion part = operand_expansion(r, *operand, room - 1);
        if (!part.terms || (is_claimed(r, value) && is_claimed(r, *operand) &&
                            !expansion_of(r, *operand, room - 1).terms))
            return (struct expansion){0};
        if (is_extent(r, value))
            return part.terms == 1 ? (*note->expansion = part) : (struct expansion){0};
        sum.terms = multiplies ? sum.terms * part.terms : sum.terms + part.terms;
        sum.degree = multiplies ? sum.degree + part.degree
                                : (part.degree > sum.degree ? part.degree : sum.degree);
        sum.is_named &= part.is_named;
        sum.latest = part.latest > sum.latest ? part.latest : sum.latest;
    }
    if (value->narrowed_by && sum.latest > value->narrowed_by->id)
        return *note->expansion;
    bool loses_name = value->name && !sum.is_named && !value->is_pointer && sum.degree == 1 &&
                      sum.terms == 2 && !r->region->is_fortran;
    if (!value->can_pass || value->home ||
        (sum.terms <= MAX_OUTSIDE_TERMS && sum.degree <= MAX_OUTSIDE_DEGREE && !loses_name))
        *note->expansion = sum;
    return *note->expansion;
}

/* gfortran writes a stride as `stride != 0 ? stride : 1`. */
static bool is_first_stride(struct raising *r, const struct ssa_value *value)
{
    if (!r->region->is_fortran)
        return false;
    if (value->kind == SSA_PHI || ssa_is_op(value, OP_SELECT))
        FOR_EACH (operand, value->operands)
            if (ssa_is_first_stride(*operand))
                return true;
    return ssa_is_first_stride(value);
}

static void expect_equal(struct raising *r, const struct ssa_value *value, const struct poly *a,
                         const struct poly *b, const char *purpose)
{
    for (int sign = -1; sign <= 1; sign += 2)
        add_premise(r, (struct premise){.kind = PREMISE_NONNEGATIVE,
                                        .value = value,
                                        .poly = poly_scale(poly_sub(a, b), sign),
                                        .purpose = purpose});
}

static struct index expect(struct raising *r, const struct ssa_value *value, struct index index)
{
    if (!is_first_stride(r, value))
        return index;
    const struct poly *constant = poly_constant(r->arena, 1);
    expect_equal(r, value, index.poly, constant, "the array is contiguous in its first index");
    return (struct index){constant, true};
}

static struct index argument_index(struct raising *r, const struct ssa_value *value)
{
    struct symbol *symbol = symbol_new(r->arena, SYMBOL_ARGUMENT, NULL);
    symbol->argument = argument_position(r, value);
    return symbol_index(r, symbol, value);
}

/* The end of a vector that was made before the region is where it would be if it is not empty. */
static struct index verified_index(struct raising *r, const struct ssa_value *phi)
{
    r->is_verifying = true;
    struct index likely = operation_index(r, phi);
    r->is_verifying = false;
    expect_equal(r, phi, argument_index(r, phi).poly, likely.poly, "a container is as it was made");
    return likely;
}

/* The constant that a value is on every path, as an inlined descriptor's first stride is; or null.
 */
static const struct ssa_value *sole_constant(const struct ssa_value *value, int room)
{
    if (value->kind == SSA_CONSTANT)
        return value;
    bool is_select = ssa_is_op(value, OP_SELECT);
    if (!room || value->is_simd_lane || value->narrowed_by ||
        (value->kind != SSA_COPY && value->kind != SSA_PHI && !is_select))
        return NULL;
    const struct ssa_value *sole = NULL;
    for (int o = is_select; o < value->operands.count; o++) {
        const struct ssa_value *other = sole_constant(value->operands.at[o], room - 1);
        if (!other || (sole && other->constant.integer != sole->constant.integer))
            return NULL;
        sole = other;
    }
    return sole;
}

struct index outside_index(struct raising *r, const struct ssa_value *value)
{
    if (value->kind == SSA_UNDEFINED)
        return (struct index){poly_constant(r->arena, 0), true};
    if (value->kind == SSA_OBJECT && is_private_memory(r, value))
        return (struct index){private_base(r, value), true};
    const struct ssa_value *constant = sole_constant(value, MAX_JOINS);
    if (constant && constant->constant.integer >= 0)
        return (struct index){poly_constant(r->arena, constant->constant.integer), true};
    if (expansion_of(r, value, MAX_OUTSIDE_DEPTH).terms)
        return value->narrowed_by && !r->is_verifying ? verified_index(r, value)
                                                      : operation_index(r, value);
    return expect(r, value, argument_index(r, value));
}

const struct expr *outside_expr(struct raising *r, const struct ssa_value *value)
{
    if (value->kind == SSA_CONSTANT || value->kind == SSA_UNDEFINED)
        return constant_expr(r->arena, value);
    if (scalar_is_float(value->type) || value->type == SCALAR_BOOL)
        return expr_argument(r->arena, value->type, argument_position(r, value), text_of(r, value));
    struct value_note *note = note_of(r, value);
    if (note->progress == FINISHED)
        return expr_index(value->type, rewritten(r, note->index.poly));
    /* As data it need not be expanded, which would assume things. */
    if (!note->fixed) {
        struct index index = argument_index(r, value);
        note->fixed = expr_index(value->type, index.poly);
        if (!is_transparent(value) && !is_extent(r, value) && !is_first_stride(r, value)) {
            note->index = index;
            note->progress = FINISHED;
        }
    }
    return note->fixed;
}

static const struct expr *fixed_leaf(void *state, const struct ssa_value *value,
                                     struct context *from)
{
    (void)from;
    return fixed_expr(state, value);
}

const struct expr *fixed_path_expr(struct raising *r, struct context *context)
{
    if (!context->parent)
        return NULL;
    struct leaves leaves = {fixed_leaf, r};
    const struct expr *path = fixed_path_expr(r, context->parent);
    if (context->kind == CONTEXT_ANY && path_nature(r, context, context->parent) == NATURE_FIXED)
        return expr_both(r->arena, path, any_expr(r, leaves, context));
    if (context->kind == CONTEXT_BRANCH)
        split_branch(r, context);
    FOR_EACH (test, context->tests)
        if (nature_of(r, test->value) == NATURE_FIXED)
            path = expr_both(r->arena, path, test_expr(r, leaves, *test, context->parent));
    return path;
}

static const struct expr *cell_read(struct raising *r, const struct ssa_value *load)
{
    struct touch *touch = touch_of(r, load);
    touch->is_cell = true;
    struct access *access = NEW(r->arena, struct access);
    access->text = text_of(r, load);
    access->tensor = tensor_new(r, access->text, load->type);
    access->address = touch->address;
    return expr_read(r->arena, access);
}

bool can_fault(const struct expr *expr)
{
    if (expr->kind == EXPR_READ || expr->kind == EXPR_CALL ||
        (expr->kind == EXPR_OP && (expr->op == OP_DIV || expr->op == OP_REM)))
        return true;
    bool is_quiet = expr->op == OP_EQ || expr->op == OP_NE;
    for (int o = 0; o < expr->arity; o++)
        if (can_fault(expr->operand[o]) || (scalar_is_float(expr->operand[o]->type) && !is_quiet))
            return true;
    return false;
}

/* Where the source skips it for the whole region it is 1, which can serve as a divisor too. */
static struct symbol *computed_symbol(struct raising *r, const struct ssa_value *value,
                                      const struct expr *expr)
{
    const struct expr *when = can_fault(expr) ? fixed_path_expr(r, context_of(r, value)) : NULL;
    struct symbol *symbol = symbol_new(r->arena, SYMBOL_COMPUTED, NULL);
    symbol->expr = !when ? expr
                         : expr_op(r->arena, OP_SELECT, expr->type, when, expr,
                                   expr_integer(r->arena, expr->type, !value->is_pointer));
    FOR_EACH (old, r->computed)
        if (expr_equal((*old)->expr, symbol->expr))
            symbol = *old;
    if (!symbols_hold(r->computed, symbol))
        PUSH(r->arena, r->computed, symbol);
    add_premise(r, (struct premise){.kind = PREMISE_REACHED,
                                    .value = value,
                                    .poly = poly_symbol(r->arena, symbol),
                                    .when = when,
                                    .is_harmless = !can_fault(expr)});
    return symbol;
}

struct index computed_index(struct raising *r, const struct ssa_value *value)
{
    return symbol_index(r, computed_symbol(r, value, fixed_expr(r, value)), value);
}

struct index loaded_index(struct raising *r, const struct ssa_value *load)
{
    if (hints_of(r, load)->is_data)
        refuse(r, load, "a bound or subscript depends on '%s', which the loops also write",
               "if it does not change, copy it to a local variable before the nest");
    struct touch *touch = touch_of(r, load);
    touch->is_cell = true;
    if (hints_of(r, load)->is_guarded)
        touch->symbol = computed_symbol(r, load, cell_read(r, load));
    else
        touch->symbol = symbol_derive(SYMBOL_LOADED, load->type, touch->address, NULL);
    return expect(r, load, symbol_index(r, touch->symbol, load));
}

/* `arms` are by predecessor for a PHI, and `then` and `else` for a select. */
static const struct expr *fixed_choice(struct raising *r, const struct ssa_value *value,
                                       const struct expr *const *arms)
{
    if (value->kind == SSA_PHI)
        return choice_expr(r, (struct leaves){fixed_leaf, r}, value->block, arms);
    return expr_op(r->arena, OP_SELECT, arms[0]->type, fixed_expr(r, value->operands.at[0]),
                   arms[0], arms[1]);
}

static const struct poly *choose_invariant(struct raising *r, const struct ssa_value *value,
                                           struct polys arms, bool is_address)
{
    const struct expr **exprs = NEW_ARRAY(r->arena, const struct expr *, arms.count);
    bool differ = false;
    for (int a = 0; a < arms.count; a++) {
        exprs[a] = expr_index(SCALAR_I64, arms.at[a]);
        differ |= !poly_equal(arms.at[a], arms.at[0]);
        add_premise(r, (struct premise){.kind = PREMISE_IN_RANGE,
                                        .value = value,
                                        .poly = arms.at[a],
                                        .type = SCALAR_I64});
    }
    if (!differ)
        return arms.at[0];
    struct symbol *symbol = computed_symbol(r, value, fixed_choice(r, value, exprs));
    symbol->is_address = is_address;
    return poly_symbol(r->arena, symbol);
}

static const struct poly *varying_monomial(const struct poly *poly)
{
    FOR_EACH (term, *poly) {
        struct term varying = {.coefficient = 1};
        for (int f = 0; f < term->degree; f++)
            if (symbol_varies(term->factor[f]))
                varying.factor[varying.degree++] = term->factor[f];
        if (varying.degree)
            return poly_term(poly->arena, &varying);
    }
    return NULL;
}

/* `flag ? p * lda + i : i * lda + p` is (flag ? 1 : lda) * i + (flag ? lda : 1) * p. */
static const struct poly *choose_by_terms(struct raising *r, const struct ssa_value *value,
                                          struct polys arms)
{
    const struct poly *monomial = NULL;
    for (int a = 0; a < arms.count && !monomial; a++)
        monomial = varying_monomial(arms.at[a]);
    if (!monomial)
        return choose_invariant(r, value, arms, value->is_pointer);
    if (poly_varying_factor(monomial, SYMBOL_LOADED))
        refuse(r, value, "'%s' chooses between rows of different tables",
               "choose the table before the nest");
    struct polys coefficients = {0};
    FOR_EACH (arm, arms) {
        const struct poly *coefficient = poly_fixed_part(poly_divide(*arm, monomial, NULL));
        PUSH(r->arena, coefficients, coefficient);
        *arm = poly_sub(*arm, poly_mul(coefficient, monomial));
    }
    const struct poly *term = poly_mul(choose_invariant(r, value, coefficients, false), monomial);
    return poly_add(term, choose_by_terms(r, value, arms));
}

struct index chosen_index(struct raising *r, const struct ssa_value *value)
{
    bool is_phi = value->kind == SSA_PHI, is_exact = true, differ = false;
    struct polys arms = {0};
    for (int o = !is_phi; o < value->operands.count; o++) {
        struct context *from = is_phi
                                   ? edge_context(r, value->block->predecessors.at[o], value->block)
                                   : context_of(r, value);
        struct index arm = index_at(r, value->operands.at[o], from);
        PUSH(r->arena, arms, arm.poly);
        is_exact &= arm.is_exact;
        differ |= !poly_equal(arm.poly, arms.at[0]);
    }
    if (!differ)
        return (struct index){arms.at[0], is_exact};
    if ((is_phi ? choice_nature(r, value->block) : nature_of(r, value->operands.at[0])) !=
        NATURE_FIXED)
        return (struct index){extreme_index(r, value, arms).poly, is_exact};
    const struct poly *chosen = choose_by_terms(r, value, arms);
    struct symbol *symbol = poly_as_symbol(chosen);
    if (symbol && !symbol->name && value->name)
        symbol->name = value->name;
    return (struct index){chosen, is_exact};
}

static const struct expr *make_fixed_expr(struct raising *r, const struct ssa_value *value)
{
    if (value->kind == SSA_LOAD && !scalar_is_float(value->type))
        return expr_index(value->type, index_at(r, value, context_of(r, value)).poly);
    if (value->kind == SSA_LOAD) {
        add_premise(r, (struct premise){.kind = PREMISE_REACHED,
                                        .value = value,
                                        .when = fixed_path_expr(r, context_of(r, value)),
                                        .is_harmless = value->cannot_fault});
        return cell_read(r, value);
    }
    const struct expr **operands =
        NEW_ARRAY(r->arena, const struct expr *, value->operands.count + MAX_OPERANDS);
    for (int o = 0; o < value->operands.count; o++)
        operands[o] = fixed_expr(r, value->operands.at[o]);
    return value->kind == SSA_PHI ? fixed_choice(r, value, operands)
                                  : operation_expr(r, value, operands);
}

const struct expr *fixed_expr(struct raising *r, const struct ssa_value *value)
{
    enum { MAX_FIXED_SIZE = 200 };
    if (!is_inside(r, value))
        return outside_expr(r, value);
    struct value_note *note = note_of(r, value);
    if (!note->fixed) {
        descend(r);
        note->fixed = make_fixed_expr(r, value);
        r->depth--;
    }
    if (note->fixed->size > MAX_FIXED_SIZE)
        refuse(r, value, "'%s' takes too long to work out", "compute it before the nest");
    return note->fixed;
}
