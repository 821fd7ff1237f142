/* Polynomials and invariant expressions as scalar code. */
#include "passes/lower/builder.h"

#include <assert.h>

static value remember(struct builder *b, const struct poly *poly, value x)
{
    PUSH(b->arena, b->bindings, ((struct binding){poly, x}));
    return x;
}

static value recall(const struct builder *b, const struct poly *poly)
{
    for (int i = b->bindings.count - 1; i >= 0; i--)
        if (poly_equal(b->bindings.at[i].poly, poly))
            return b->bindings.at[i].held;
    return NULL;
}

void bind_symbol(struct builder *b, struct symbol *symbol, value x)
{
    remember(b, poly_symbol(b->arena, symbol), x);
}

const struct poly *poly_of(struct builder *b, value x, const char *name)
{
    if (x->is_constant)
        return poly_constant(b->arena, x->constant.integer);
    const struct poly *poly = poly_symbol(b->arena, symbol_new(b->arena, SYMBOL_LOCAL, name));
    remember(b, poly, copy_of(b, x));
    return poly;
}

static value load_unchanging(struct builder *b, enum scalar type, const struct poly *address)
{
    value loaded = variable(b, type, 1);
    emit(b, STEP_LOAD, loaded, (value[]){evaluate(b, address), NULL})->unchanging = true;
    return loaded;
}

static value floor_divide(struct builder *b, value x, value y)
{
    int64_t divisor = y->is_constant ? y->constant.integer : 0;
    if (divisor > 0 && !(divisor & (divisor - 1)))
        return binary(b, OP_SHR, x, integer(b, __builtin_ctzll((uint64_t)divisor)));
    /* For a negative x, floor(x / y) is ~(~x / y). */
    value sign = binary(b, OP_SHR, x, integer(b, 63));
    value magnitude = convert(b, SCALAR_U64, binary(b, OP_XOR, x, sign));
    value quotient = binary(b, OP_DIV, magnitude, convert(b, SCALAR_U64, y));
    return binary(b, OP_XOR, convert(b, SCALAR_I64, quotient), sign);
}

static value evaluate_symbol(struct builder *b, const struct symbol *symbol)
{
    switch (symbol->kind) {
    case SYMBOL_ARGUMENT: return convert(b, SCALAR_I64, b->kernel->arguments.at[symbol->argument]);
    case SYMBOL_LOADED:
        return convert(b, SCALAR_I64, load_unchanging(b, symbol->type, symbol->left));
    case SYMBOL_COMPUTED: return convert(b, SCALAR_I64, evaluate_invariant(b, symbol->expr));
    default: break;
    }
    assert(symbol->right && "a counter or local is used outside its block");
    value left = evaluate(b, symbol->left), right = evaluate(b, symbol->right);
    if (symbol->kind == SYMBOL_QUOTIENT)
        return floor_divide(b, left, right);
    return binary(b, symbol->kind == SYMBOL_MIN ? OP_MIN : OP_MAX, left, right);
}

/* Symbols are made from the outside in, so the newest changes fastest. */
static struct symbol *newest_symbol(const struct poly *poly)
{
    struct symbol *newest = NULL;
    FOR_EACH (term, *poly)
        if (term->degree && (!newest || term->factor[term->degree - 1]->id > newest->id))
            newest = term->factor[term->degree - 1];
    return newest;
}

/* By Horner's rule in the newest symbol, which leaves the rest invariant in the inner loop. */
static value evaluate_by_parts(struct builder *b, const struct poly *poly)
{
    struct symbol *symbol = newest_symbol(poly);
    const struct poly *factor = poly_constant(b->arena, 0), *rest = factor;
    FOR_EACH (term, *poly) {
        struct term part = *term;
        if (part.degree && part.factor[part.degree - 1] == symbol) {
            part.degree--;
            factor = poly_add(factor, poly_term(b->arena, &part));
        } else
            rest = poly_add(rest, poly_term(b->arena, &part));
    }
    const struct poly *alone = poly_symbol(b->arena, symbol);
    if (rest->count) {
        value base = evaluate(b, rest);
        return binary(b, OP_ADD, base, evaluate(b, poly_mul(factor, alone)));
    }
    if (poly_is(factor, 1))
        return evaluate_symbol(b, symbol);
    value scale = evaluate(b, factor);
    return binary(b, OP_MUL, evaluate(b, alone), scale);
}

value evaluate(struct builder *b, const struct poly *poly)
{
    int64_t number;
    if (poly_is_constant(poly, &number))
        return integer(b, number);
    value known = recall(b, poly);
    return known ? known : remember(b, poly, evaluate_by_parts(b, poly));
}

static value evaluate_choice(struct builder *b, const struct expr *expr)
{
    value result = variable(b, expr->type, 1);
    begin_if(b, evaluate_invariant(b, expr->operand[0]), 0);
    assign(b, result, evaluate_invariant(b, expr->operand[1]));
    begin_else(b);
    assign(b, result, evaluate_invariant(b, expr->operand[2]));
    end_block(b);
    return result;
}

value evaluate_invariant(struct builder *b, const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_CONSTANT: return exact_constant(b, expr->type, 1, expr->constant);
    case EXPR_ARGUMENT: return convert(b, expr->type, b->kernel->arguments.at[expr->argument]);
    case EXPR_INDEX:
        if (expr->type == SCALAR_BOOL)
            return binary(b, OP_NE, evaluate(b, expr->index), integer(b, 0));
        return convert(b, expr->type, evaluate(b, expr->index));
    case EXPR_READ: return load_unchanging(b, expr->type, expr->access->address);
    default: break;
    }
    if (expr->kind == EXPR_OP && expr->op == OP_SELECT)
        return evaluate_choice(b, expr);
    value operands[MAX_OPERANDS + 1] = {0};
    for (int o = 0; o < expr->arity; o++)
        operands[o] = evaluate_invariant(b, expr->operand[o]);
    struct kernel_instruction *instruction = emit(b, expr->kind == EXPR_CALL ? STEP_CALL : STEP_OP,
                                                  variable(b, expr->type, 1), operands);
    instruction->op = expr->op;
    instruction->callee = expr->callee;
    return instruction->result;
}
