#include "passes/lower/builder.h"

#include <assert.h>

struct builder *builder_new(struct arena *arena, const struct kernel_target *target)
{
    struct builder *b = NEW(arena, struct builder);
    b->arena = arena;
    b->kernel = NEW(arena, struct kernel);
    b->kernel->target = target;
    b->block = &b->kernel->body;
    return b;
}

value builder_argument(struct builder *b, enum scalar type, const char *name)
{
    value argument = variable(b, type, 1);
    argument->name = name;
    PUSH(b->arena, b->kernel->arguments, argument);
    return argument;
}

struct kernel_instruction *emit(struct builder *b, enum kernel_step step, value result,
                                const value *operands)
{
    struct kernel_instruction *instruction = NEW(b->arena, struct kernel_instruction);
    *instruction = (struct kernel_instruction){.step = step, .result = result, .place = b->place};
    for (; operands && *operands; operands++)
        PUSH(b->arena, instruction->operands, *operands);
    PUSH(b->arena, *b->block, instruction);
    return instruction;
}

value variable(struct builder *b, enum scalar type, int lanes)
{
    value x = NEW(b->arena, struct kernel_value);
    *x = (struct kernel_value){.id = b->kernel->value_count++, .type = type, .lanes = lanes};
    return x;
}

value exact_constant(struct builder *b, enum scalar type, int lanes, union number number)
{
    value x = variable(b, type, lanes);
    x->is_constant = true;
    x->constant = number;
    return x;
}

value constant(struct builder *b, enum scalar type, int lanes, double number)
{
    return exact_constant(b, type, lanes,
                          scalar_is_float(type) ? (union number){.real = number}
                                                : (union number){.integer = (int64_t)number});
}

value integer(struct builder *b, int64_t number)
{
    return exact_constant(b, SCALAR_I64, 1, (union number){.integer = number});
}

void assign(struct builder *b, value to, value from)
{
    assert(to->type == from->type && to->lanes == from->lanes);
    emit(b, STEP_COPY, to, (value[]){from, NULL});
}

value copy_of(struct builder *b, value from)
{
    value copy = variable(b, from->type, from->lanes);
    assign(b, copy, from);
    return copy;
}

static value operation(struct builder *b, enum op op, value result, value x, value y, value z)
{
    emit(b, STEP_OP, result, (value[]){x, y, z, NULL})->op = op;
    return result;
}

value unary(struct builder *b, enum op op, value x)
{
    return operation(b, op, variable(b, x->type, x->lanes), x, NULL, NULL);
}

static bool is_index_constant(value x)
{
    return x->is_constant && x->type == SCALAR_I64 && x->lanes == 1;
}

/* Folding lets the lowering see which branches and loops constant sizes have no need of. */
static value fold(struct builder *b, enum op op, int64_t x, int64_t y)
{
    switch (op) {
    case OP_ADD: return integer(b, (int64_t)((uint64_t)x + (uint64_t)y));
    case OP_SUB: return integer(b, (int64_t)((uint64_t)x - (uint64_t)y));
    case OP_MUL: return integer(b, (int64_t)((uint64_t)x * (uint64_t)y));
    case OP_DIV: return y > 0 ? integer(b, x / y) : NULL;
    case OP_MIN: return integer(b, x < y ? x : y);
    case OP_MAX: return integer(b, x > y ? x : y);
    case OP_LT: return constant(b, SCALAR_BOOL, 1, x < y);
    case OP_LE: return constant(b, SCALAR_BOOL, 1, x <= y);
    case OP_GT: return constant(b, SCALAR_BOOL, 1, x > y);
    case OP_GE: return constant(b, SCALAR_BOOL, 1, x >= y);
    default: return NULL;
    }
}

value binary(struct builder *b, enum op op, value x, value y)
{
    assert(x->type == y->type && x->lanes == y->lanes);
    if (is_index_constant(x) && is_index_constant(y)) {
        value folded = fold(b, op, x->constant.integer, y->constant.integer);
        if (folded)
            return folded;
    }
    enum scalar type = x->type;
    if (op_is_comparison(op))
        type = x->lanes == 1 ? SCALAR_BOOL : scalar_integer(scalar_bytes(type), true);
    return operation(b, op, variable(b, type, x->lanes), x, y, NULL);
}

value ternary(struct builder *b, enum op op, value x, value y, value z)
{
    assert(y->type == z->type && x->lanes == y->lanes && y->lanes == z->lanes);
    return operation(b, op, variable(b, y->type, y->lanes), x, y, z);
}

value convert(struct builder *b, enum scalar type, value x)
{
    if (x->type == type)
        return x;
    return operation(b, OP_CONVERT, variable(b, type, x->lanes), x, NULL, NULL);
}

value bitcast(struct builder *b, enum scalar type, value x)
{
    if (x->type == type)
        return x;
    int lanes = x->lanes * scalar_bytes(x->type) / scalar_bytes(type);
    return operation(b, OP_BITCAST, variable(b, type, lanes), x, NULL, NULL);
}

value broadcast(struct builder *b, int lanes, value x)
{
    if (x->lanes > 1 || lanes == 1)
        return x;
    if (x->is_constant)
        return exact_constant(b, x->type, lanes, x->constant);
    return emit(b, STEP_BROADCAST, variable(b, x->type, lanes), (value[]){x, NULL})->result;
}

value build(struct builder *b, int count, const value *parts)
{
    if (count == 1)
        return parts[0];
    value whole = variable(b, parts[0]->type, count * parts[0]->lanes);
    struct kernel_instruction *instruction = emit(b, STEP_BUILD, whole, NULL);
    for (int p = 0; p < count; p++)
        PUSH(b->arena, instruction->operands, parts[p]);
    return whole;
}

value extract(struct builder *b, value x, int first, int lanes)
{
    if (lanes == x->lanes)
        return x;
    value part = variable(b, x->type, lanes);
    emit(b, STEP_EXTRACT, part, (value[]){x, NULL})->immediate = first;
    return part;
}

value shuffle(struct builder *b, value x, value y, const int *selector)
{
    value result = variable(b, x->type, x->lanes);
    emit(b, STEP_SHUFFLE, result, (value[]){x, y, NULL})->selector =
        arena_copy(b->arena, selector, sizeof *selector * (size_t)x->lanes);
    return result;
}

value any_lane(struct builder *b, value mask)
{
    if (mask->lanes == 1)
        return mask;
    return emit(b, STEP_ANY, variable(b, SCALAR_BOOL, 1), (value[]){mask, NULL})->result;
}

value load(struct builder *b, enum scalar type, int lanes, value address, int64_t offset)
{
    value loaded = variable(b, type, lanes);
    emit(b, STEP_LOAD, loaded, (value[]){address, NULL})->immediate = offset;
    return loaded;
}

void store(struct builder *b, value address, int64_t offset, value x)
{
    emit(b, STEP_STORE, NULL, (value[]){address, x, NULL})->immediate = offset;
}

value stack_bytes(struct builder *b, int bytes)
{
    value address = variable(b, SCALAR_I64, 1);
    emit(b, STEP_STACK, address, NULL)->immediate = bytes;
    return address;
}

void emit_return(struct builder *b, bool ran)
{
    emit(b, STEP_RETURN, NULL, (value[]){constant(b, SCALAR_BOOL, 1, ran), NULL});
}

static struct open_block *open_block(struct builder *b, struct kernel_instruction *opener)
{
    PUSH(b->arena, b->open,
         ((struct open_block){.opener = opener, .outer = b->block, .bindings = b->bindings.count}));
    b->block = &opener->body;
    return &b->open.at[b->open.count - 1];
}

void begin_if(struct builder *b, value condition, int likelihood)
{
    assert(condition->type == SCALAR_BOOL);
    open_block(b, emit(b, STEP_IF, NULL, (value[]){condition, NULL}))->opener->likelihood =
        likelihood;
}

void begin_else(struct builder *b)
{
    const struct open_block *open = &b->open.at[b->open.count - 1];
    b->bindings.count = open->bindings;
    b->block = &open->opener->otherwise;
}

void begin_loop(struct builder *b)
{
    open_block(b, emit(b, STEP_LOOP, NULL, NULL));
}

void break_if(struct builder *b, value condition)
{
    emit(b, STEP_BREAK, NULL, (value[]){condition, NULL});
}

/* Tested at the bottom, under a test of its own, so that GCC may hoist loads out of it. */
value begin_for(struct builder *b, value first, value end, value step)
{
    begin_if(b, binary(b, OP_LT, first, end), 1);
    value counter = copy_of(b, first);
    struct open_block *open = open_block(b, emit(b, STEP_LOOP, NULL, NULL));
    open->counter = counter;
    open->step = step;
    open->end = end;
    return counter;
}

/* An `if` on a constant leaves only the branch that it takes. */
static void inline_taken_branch(struct builder *b, const struct kernel_instruction *branch)
{
    b->block->count--;
    struct kernel_block taken =
        branch->operands.at[0]->constant.integer ? branch->body : branch->otherwise;
    FOR_EACH (instruction, taken)
        PUSH(b->arena, *b->block, *instruction);
}

void end_blocks(struct builder *b, int open)
{
    while (b->open.count > open)
        end_block(b);
}

void end_block(struct builder *b)
{
    struct open_block open = b->open.at[--b->open.count];
    if (open.counter) {
        assign(b, open.counter, binary(b, OP_ADD, open.counter, open.step));
        break_if(b, binary(b, OP_GE, open.counter, open.end));
    }
    b->block = open.outer;
    b->bindings.count = open.bindings;
    if (open.counter)
        end_block(b);
    else if (open.opener->step == STEP_IF && open.opener->operands.at[0]->is_constant)
        inline_taken_branch(b, open.opener);
}
