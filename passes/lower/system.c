#include "passes/lower/system.h"

static value named(struct builder *b, enum kernel_step step, enum scalar type, const char *name,
                   int immediate, const value *operands)
{
    struct kernel_instruction *instruction = emit(b, step, variable(b, type, 1), operands);
    instruction->name = name;
    instruction->immediate = immediate;
    return instruction->result;
}

value static_bytes(struct builder *b, const char *name, int bytes)
{
    return named(b, STEP_STATIC, SCALAR_I64, name, bytes, NULL);
}

value local_bytes(struct builder *b, const char *name, int bytes)
{
    return named(b, STEP_LOCAL, SCALAR_I64, name, bytes, NULL);
}

value text_address(struct builder *b, const char *text)
{
    return named(b, STEP_TEXT, SCALAR_I64, text, 0, NULL);
}

static int use(struct builder *b, const struct kernel *kernel)
{
    PUSH(b->arena, b->kernel->uses, kernel);
    return b->kernel->uses.count - 1;
}

value kernel_address(struct builder *b, const struct kernel *kernel)
{
    return named(b, STEP_KERNEL, SCALAR_I64, NULL, use(b, kernel), NULL);
}

value atomic_exchange(struct builder *b, value address, int offset, value x)
{
    return named(b, STEP_EXCHANGE, SCALAR_I64, NULL, offset, (value[]){address, x, NULL});
}

void atomic_release(struct builder *b, value address, int offset, value x)
{
    emit(b, STEP_RELEASE, NULL, (value[]){address, x, NULL})->immediate = offset;
}

void atomic_add(struct builder *b, value address, int offset, value x)
{
    emit(b, STEP_INCREASE, NULL, (value[]){address, x, NULL})->immediate = offset;
}

void give_up_if(struct builder *b, value condition, const char *reason)
{
    begin_if(b, condition, -1);
    emit(b, STEP_RETURN, NULL, (value[]){constant(b, SCALAR_BOOL, 1, false), NULL})->name = reason;
    end_block(b);
}

value call_kernel(struct builder *b, const struct kernel *kernel, const value *arguments)
{
    return named(b, STEP_INVOKE, SCALAR_BOOL, NULL, use(b, kernel), arguments);
}

value call_library(struct builder *b, enum scalar type, const char *name, const value *arguments)
{
    return named(b, STEP_INVOKE, type, name, 0, arguments);
}

value system_call(struct builder *b, int number, const value *arguments)
{
    struct kernel_instruction *call =
        emit(b, STEP_SYSCALL, variable(b, SCALAR_I64, 1), (value[]){integer(b, number), NULL});
    for (; *arguments; arguments++)
        PUSH(b->arena, call->operands, *arguments);
    return call->result;
}
