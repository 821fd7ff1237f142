#include "passes/lower/system.h"

value static_bytes(struct builder *b, const char *name, int bytes)
{
    struct kernel_instruction *instruction = emit(b, STEP_STATIC, variable(b, SCALAR_I64, 1), NULL);
    instruction->name = name;
    instruction->immediate = bytes;
    return instruction->result;
}

value system_call(struct builder *b, int number, const value *arguments)
{
    struct kernel_instruction *call =
        emit(b, STEP_SYSCALL, variable(b, SCALAR_I64, 1), (value[]){integer(b, number), NULL});
    for (; *arguments; arguments++)
        PUSH(b->arena, call->operands, *arguments);
    return call->result;
}
