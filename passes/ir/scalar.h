/* The element types and operations that every stage shares. */
#ifndef TENSOROPT_SCALAR_H
#define TENSOROPT_SCALAR_H

#include "passes/ir/arena.h"

/* An address is a SCALAR_I64.  A SCALAR_BOOL in memory is one byte, 0 or 1. */
enum scalar {
    SCALAR_BOOL,
    SCALAR_I8,
    SCALAR_U8,
    SCALAR_I16,
    SCALAR_U16,
    SCALAR_I32,
    SCALAR_U32,
    SCALAR_I64,
    SCALAR_U64,
    SCALAR_F32,
    SCALAR_F64,
};

int scalar_bytes(enum scalar type);
bool scalar_is_float(enum scalar type);
bool scalar_is_signed(enum scalar type); /* integers only */
enum scalar scalar_integer(int bytes, bool is_signed);
const char *scalar_name(enum scalar type);   /* "f32" */
const char *scalar_c_name(enum scalar type); /* "float" */

int64_t greatest_common_divisor(int64_t a, int64_t b); /* never negative */

union number {
    int64_t integer; /* extended to 64 bits by the sign of its type */
    double real;
};

/* Integer operations wrap.  Operands have the result's type, except where noted. */
enum op {
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV, /* integers truncate */
    OP_REM,
    OP_MIN, /* either operand for NaNs and zeros of both signs, as GCC's MIN_EXPR */
    OP_MAX,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHL,
    OP_SHR,
    OP_COPYSIGN,
    OP_LT, /* comparisons have two operands of one type; these four signal on a NaN */
    OP_LE,
    OP_GT,
    OP_GE,
    OP_EQ,
    OP_NE,
    OP_UNORDERED, /* these are quiet, and true on a NaN */
    OP_UNLT,
    OP_UNLE,
    OP_UNGT,
    OP_UNGE,
    OP_NEG,
    OP_ABS,
    OP_NOT,
    OP_SQRT,    /* the instruction: it leaves errno alone */
    OP_CONVERT, /* as a C cast; never to SCALAR_BOOL */
    OP_BITCAST, /* between types of one size; in a plan also from two bytes to two 16-bit halves */
    OP_SELECT,  /* condition, then, else */
    OP_FMA,     /* a * b + c, rounded once */
    OP_DOT2,    /* i32 a, b, c: c + the products of the signed 16-bit halves of a and b */
};

int op_arity(enum op op);
bool op_is_comparison(enum op op);
const char *op_name(enum op op); /* the C operator or, where there is none, a function name */

enum { SETS_EDOM = 1, SETS_ERANGE = 2 };

/* A function of scalars whose only side effect is on errno. */
struct callee {
    const char *name;
    int handle;   /* the plugin's index of its declaration */
    unsigned uid; /* unique in the file, as the name is not */
    int errno_values;
    bool is_sqrt;
    /* The libmvec variants that may stand in for it, for vectors of 32 and 64 bytes, or null. */
    const char *vector_name[2];
};

struct place {
    const char *file;
    int line, column;
    uint64_t handle; /* GCC's location_t */
};

/* What the flags, attributes and language of one function allow. */
struct permissions {
    bool contract;    /* a * b + c may be fused, and the function's own target has FMA */
    bool reassociate; /* sums and products may be reordered */
    bool reciprocal;  /* x / y may be x * (1 / y) */
    bool finite;      /* no NaNs, infinities or signed zeros to honour */
    bool speculate;   /* floating-point exceptions need not be honoured */
};

#endif
