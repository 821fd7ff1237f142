/* One function in SSA form, as the plugin transcribes it.  Memory references are spelt out as
   address arithmetic, and a complex number is two values. */
#ifndef TENSOROPT_FUNCTION_H
#define TENSOROPT_FUNCTION_H

#include "passes/ir/scalar.h"

enum ssa_kind {
    SSA_CONSTANT, /* the first four stand in no block */
    SSA_UNDEFINED,
    SSA_INPUT,    /* a parameter of the function, or a constant that is no number; one that GCC
                     has made of what a pointer led to has that pointer as its operand */
    SSA_OBJECT,   /* the address of a variable in memory */
    SSA_PHI,      /* one operand for each predecessor, in order */
    SSA_COPY,     /* value */
    SSA_OP,       /* as many operands as `op` has */
    SSA_CALL,     /* arguments of `callee` */
    SSA_LOAD,     /* address */
    SSA_STORE,    /* address, value */
    SSA_FILL,     /* address, byte, size: memset */
    SSA_MOVE,     /* to, from, size: memcpy */
    SSA_ALLOCATE, /* size: fresh memory, from the heap or the stack */
    SSA_FREE,     /* address */
    SSA_DEATH,    /* address of a variable, whose contents end here */
    SSA_MARK,     /* saves the stack pointer or, with an operand, restores it */
    SSA_OPAQUE,   /* anything else, with all the values that it uses; `name` says what it is */
};

/* Loads and stores of different classes never meet in a valid program. */
enum alias_class { ALIAS_ANY, ALIAS_REAL, ALIAS_INTEGER, ALIAS_POINTER };

struct ssa_values LIST(struct ssa_value *);
struct ssa_blocks LIST(struct ssa_block *);

struct ssa_value {
    int id;
    enum ssa_kind kind;
    enum scalar type; /* of a store: the type stored */
    enum op op;
    union number constant;
    const struct callee *callee;
    struct ssa_values operands, users;
    struct ssa_block *block;
    struct place place;
    const char *name;  /* of the user's variable, or null */
    const char *label; /* what to call a value that has no name, or is opaque; or null */
    const char *field; /* the members that a load or store names: "shape.extent[1]" */
    enum alias_class alias;
    /* The variable whose contents it stands for, if it was taken out of memory.  A kernel is
       passed what is there, and stores its result there. */
    struct ssa_value *home;
    struct ssa_value *whole; /* of an object that is a member: it lies `constant` bytes into this */
    enum scalar held_type;   /* of an object that `is_scalar` */
    bool is_scalar, is_parameter, holds_pointer;
    bool only_releases; /* an opaque destructor that frees what its members point to, unread */
    const struct ssa_block *narrowed_by; /* of a PHI that has lost that unlikely branch's operand */
    bool is_chosen; /* a PHI of addresses, a load through which has become a PHI of loads */
    bool is_pointer;
    bool is_subscript;   /* the address of an element: array + index * size */
    bool is_unreachable; /* an opaque promise that control never gets here */
    bool is_call;        /* of an opaque value */
    bool can_pass;       /* it exists in the program, so a kernel can take it as an argument */
    bool can_return;     /* and a kernel can supply it as a result */
    bool cannot_wrap;    /* overflow is undefined */
    bool is_exact;       /* a division that leaves no remainder */
    bool is_modulo;      /* a select that gives its last operand, a remainder, the divisor's sign */
    bool is_barrier;     /* a copy that algebra may not cross: Fortran's parentheses */
    bool cannot_fault;   /* a load that is safe anywhere */
    bool is_local;       /* an object or allocation in this function's frame */
    bool is_zeroed;      /* an allocation */
    bool may_overlap;    /* a move that is a memmove */
    bool is_thread_count, is_thread_number; /* OpenMP's, of threads or of teams */
    bool is_simd_lane; /* OpenMP's lane or count of lanes, as a copy of 0 or 1; or an array of lanes
                        */
    bool needs_finite; /* a part of a complex product that is right only for finite operands */
};

struct ssa_block {
    int id;
    struct ssa_values values; /* the PHIs come first */
    struct ssa_blocks predecessors;
    /* With a condition: where it holds, then where it does not.  A block that branches in any
       other way ends in an SSA_OPAQUE. */
    struct ssa_blocks successors;
    struct ssa_value *condition;
    struct place place;    /* of the branch */
    struct ssa_loop *loop; /* the innermost */
    bool is_in_library;    /* its branch is in a system header */
    bool is_link;          /* a later test of a switch: the edge into it is not in the program */
    bool returns;
};

/* A natural loop.  The outermost one stands for the function, and has no header. */
struct ssa_loop {
    int id, depth;
    struct ssa_loop *parent;
    struct ssa_block *header;
    struct place place;
    struct place user_place; /* the same, or the call of the library function that it is in */
    bool may_reassociate;
};

/* Each list is indexed by `id`. */
struct ssa_function {
    const char *name; /* as the user knows it */
    bool is_fortran;
    struct permissions permissions;
    struct ssa_values values;
    struct ssa_blocks blocks; /* each after those that dominate it; the entry is first */
    struct ssa_loops LIST(struct ssa_loop *) loops;
};

struct ssa_value *ssa_value_new(struct arena *arena, struct ssa_function *function,
                                enum ssa_kind kind, enum scalar type);
void ssa_add_operand(struct arena *arena, struct ssa_value *user, struct ssa_value *operand);
bool ssa_is_fetched(const struct ssa_value *value); /* by a load, here or in the caller */
bool ssa_is_op(const struct ssa_value *value, enum op op);
/* Whether `inner` is `outer`, or lies in it. */
bool ssa_loop_holds(const struct ssa_loop *outer, const struct ssa_loop *inner);
bool ssa_is_irreducible(const struct ssa_function *function);
/* Makes a load or store name the variable that it reaches. */
void ssa_readdress(struct arena *arena, struct ssa_function *function, struct ssa_value *access,
                   struct ssa_value *object);
/* Adds a copy of it to the block. */
void ssa_keep_in_use(struct arena *arena, struct ssa_function *function, struct ssa_value *value,
                     struct ssa_block *block);
void ssa_drop_operand(struct ssa_value *user, int position);
/* Turns some branches that are never taken, or hardly ever, into failed checks. */
void ssa_prune_branches(struct arena *arena, struct ssa_function *function);
/* Gives back its step to the counter of a loop with one round, which GCC has made a constant. */
void ssa_restore_steps(struct arena *arena, struct ssa_function *function);
void ssa_unroll_offsets(struct arena *arena, struct ssa_function *function);
/* Returns whether a copy of a whole struct has gone, which may free the one that it came from. */
bool ssa_split_structs(struct arena *arena, struct ssa_function *function);
/* Turns the loads and stores of local scalars into copies and PHIs, which it adds. */
void ssa_promote_locals(struct arena *arena, struct ssa_function *function);
/* The value as the user might have written it. */
const char *ssa_value_text(struct arena *arena, const struct ssa_value *value);
const char *ssa_fortran_text(struct arena *arena, const struct ssa_value *value);
const char *ssa_text(struct arena *arena, const struct ssa_function *function,
                     const struct ssa_value *value); /* in the function's language */
const char *ssa_counter_name(struct arena *arena, const struct ssa_loop *loop); /* if it has none */
const char *ssa_container_name(struct arena *arena, const char *pointer); /* "v" of "v.data()" */
/* Whether it is the first stride of an array's descriptor, which is nearly always 1. */
bool ssa_is_first_stride(const struct ssa_value *value);
/* The part of that which differs from C, or null. */
const char *ssa_fortran_name(struct arena *arena, const struct ssa_value *value);
char *ssa_function_text(struct arena *arena, const struct ssa_function *function);

#endif
