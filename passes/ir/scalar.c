#include "passes/ir/scalar.h"

static const struct {
    const char *name, *c_name;
    int bytes;
    bool is_signed;
} scalars[] = {
    [SCALAR_BOOL] = {"bool", "_Bool", 1, false},  [SCALAR_I8] = {"i8", "int8_t", 1, true},
    [SCALAR_U8] = {"u8", "uint8_t", 1, false},    [SCALAR_I16] = {"i16", "int16_t", 2, true},
    [SCALAR_U16] = {"u16", "uint16_t", 2, false}, [SCALAR_I32] = {"i32", "int32_t", 4, true},
    [SCALAR_U32] = {"u32", "uint32_t", 4, false}, [SCALAR_I64] = {"i64", "int64_t", 8, true},
    [SCALAR_U64] = {"u64", "uint64_t", 8, false}, [SCALAR_F32] = {"f32", "float", 4, false},
    [SCALAR_F64] = {"f64", "double", 8, false},
};

static const char *const op_names[] = {
    [OP_ADD] = "+",
    [OP_SUB] = "-",
    [OP_MUL] = "*",
    [OP_DIV] = "/",
    [OP_REM] = "%",
    [OP_MIN] = "min",
    [OP_MAX] = "max",
    [OP_AND] = "&",
    [OP_OR] = "|",
    [OP_XOR] = "^",
    [OP_SHL] = "<<",
    [OP_SHR] = ">>",
    [OP_COPYSIGN] = "copysign",
    [OP_LT] = "<",
    [OP_LE] = "<=",
    [OP_GT] = ">",
    [OP_GE] = ">=",
    [OP_EQ] = "==",
    [OP_NE] = "!=",
    [OP_UNORDERED] = "isunordered",
    [OP_UNLT] = "unlt",
    [OP_UNLE] = "unle",
    [OP_UNGT] = "ungt",
    [OP_UNGE] = "unge",
    [OP_NEG] = "-",
    [OP_ABS] = "abs",
    [OP_NOT] = "~",
    [OP_SQRT] = "sqrt",
    [OP_CONVERT] = "convert",
    [OP_BITCAST] = "bitcast",
    [OP_SELECT] = "select",
    [OP_FMA] = "fma",
    [OP_DOT2] = "dot2",
};

int scalar_bytes(enum scalar type)
{
    return scalars[type].bytes;
}

bool scalar_is_float(enum scalar type)
{
    return type == SCALAR_F32 || type == SCALAR_F64;
}

bool scalar_is_signed(enum scalar type)
{
    return scalars[type].is_signed;
}

enum scalar scalar_integer(int bytes, bool is_signed)
{
    enum scalar type = SCALAR_I8;
    while (type < SCALAR_U64 &&
           (scalars[type].bytes != bytes || scalars[type].is_signed != is_signed))
        type++;
    return type;
}

const char *scalar_name(enum scalar type)
{
    return scalars[type].name;
}

const char *scalar_c_name(enum scalar type)
{
    return scalars[type].c_name;
}

int op_arity(enum op op)
{
    return op >= OP_SELECT ? 3 : op >= OP_NEG ? 1 : 2;
}

bool op_is_comparison(enum op op)
{
    return op >= OP_LT && op <= OP_UNGE;
}

const char *op_name(enum op op)
{
    return op_names[op];
}

int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b ? greatest_common_divisor(b, a % b) : a < 0 ? -a : a;
}
