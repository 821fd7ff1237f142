/* The kernel language: structured three-address code over scalars and vectors.

   Values are variables: an instruction may assign one that was assigned before.
   A scalar comparison gives a SCALAR_BOOL.  A vector comparison gives a mask: signed integers as
   wide as its operands' elements, each 0 or -1.  Masks are ordinary vectors; the mask of a
   select, load or store has the lanes and the element size of the data.
   OP_CONVERT keeps the number of lanes; OP_BITCAST keeps the number of bytes. */
#ifndef TENSOROPT_KERNEL_H
#define TENSOROPT_KERNEL_H

#include "passes/ir/scalar.h"

enum { MAX_LANES = 64 };

struct kernel_value {
    int id;
    enum scalar type;
    int lanes; /* 1 for a scalar, otherwise a power of two */
    bool is_constant;
    union number constant; /* in every lane */
    const char *name;      /* for readers, or null */
};

struct kernel_values LIST(struct kernel_value *);

enum kernel_step {
    STEP_OP,        /* result = op(operands) */
    STEP_COPY,      /* result = operand */
    STEP_BROADCAST, /* result = the scalar operand in every lane */
    STEP_BUILD,     /* result = the operands, all scalars or all vectors, side by side */
    STEP_EXTRACT,   /* result = as many lanes as it has, from lane `immediate` of the operand */
    STEP_SHUFFLE,   /* result lane i = lane selector[i] of the two operands side by side */
    STEP_ANY,       /* result = whether any lane of the mask is set */
    STEP_LOAD,      /* address [, mask]; lanes that are masked off read as zero */
    STEP_STORE,     /* address, value [, mask] */
    STEP_PREFETCH,  /* address */
    STEP_CALL,      /* result = callee(operands); on vectors, its libmvec variant */
    STEP_STACK,     /* result = the address of `immediate` bytes of stack, aligned to 64 */
    STEP_STATIC,    /* result = the address of `immediate` zeroed bytes, one per program and name */
    STEP_LOCAL,     /* the same, one per object file and name */
    STEP_TEXT,      /* result = the address of the string `name` */
    STEP_KERNEL,    /* result = the address of the kernel `immediate` among those that it uses */
    STEP_INVOKE,    /* result = that kernel, or the library's function `name`, on the operands */
    STEP_INCREASE,  /* address, value: an atomic addition */
    STEP_EXCHANGE,  /* address, value: result = the old value, atomically, acquiring */
    STEP_RELEASE,   /* address, value: an atomic store that releases */
    STEP_FENCE,     /* orders the uncached stores before it with all stores after it */
    STEP_SYSCALL,   /* number, arguments: result = what the kernel returned */
    STEP_IF,        /* condition; body, otherwise */
    STEP_LOOP,      /* body, until a STEP_BREAK */
    STEP_BREAK,     /* leaves the innermost loop if its condition holds */
    STEP_RETURN,    /* whether the kernel ran; if not, `name` may say why */
};

struct kernel_block LIST(struct kernel_instruction *);

struct kernel_instruction {
    enum kernel_step step;
    enum op op;
    struct kernel_value *result;
    struct kernel_values operands;
    int64_t immediate; /* loads, stores and prefetches add it to their address */
    const int *selector;
    const struct callee *callee;
    const char *name;
    bool unchanging; /* a load of memory that the kernel never writes */
    bool uncached;   /* a store of an aligned AVX vector, which a STEP_FENCE must follow */
    int likelihood;  /* of a STEP_IF: 1 likely, -1 unlikely, 0 neither */
    struct kernel_block body, otherwise;
    struct place place;
};

/* Loads and stores need no alignment, and may alias anything unless `unchanging`. */
struct kernel {
    const struct kernel_target *target;
    struct kernel_values arguments;
    struct kernel_block body;
    int value_count;
    struct used_kernels LIST(const struct kernel *) uses;
    bool runs_at_exit;
};

char *kernel_text(struct arena *arena, const struct kernel *kernel); /* as C */
/* Equal for two kernels if they do the same, whatever their names and places. */
char *kernel_identity(struct arena *arena, const struct kernel *kernel);

#endif
