/* The instruction set and the core that one kernel is built for. */
#ifndef TENSOROPT_TARGET_H
#define TENSOROPT_TARGET_H

#include "passes/ir/arena.h"

struct cpu;

struct kernel_target {
    const char *name;      /* "AVX2" */
    const char *attribute; /* for a kernel picked at run time, its `target`; otherwise null */
    int vector_bytes;      /* 16, 32 or 64 */
    int vector_registers;
    bool has_fma;
    bool has_masked_moves; /* for elements of 4 and 8 bytes */
    bool has_vnni;
    bool has_pool;         /* false under -ffreestanding */
    const struct cpu *cpu; /* archdb's entry: never null */
};

#endif
