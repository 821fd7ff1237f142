/* Tensors, and the expressions over them that statements store.  Expressions are immutable. */
#ifndef TENSOROPT_EXPR_H
#define TENSOROPT_EXPR_H

#include "passes/ir/poly.h"

enum { MAX_DEPTH = 12, MAX_RANK = 16, MAX_OPERANDS = 4 };

enum storage {
    STORAGE_VISIBLE,   /* memory that may be read after the region */
    STORAGE_TEMPORARY, /* memory whose contents nothing reads after the region */
    STORAGE_PRIVATE,   /* no memory: a scalar or local array, written before it is read */
};

/* Distinct tensors never overlap where either is written, twins aside: the guard sees to that.

   A private scalar is expanded: its subscripts are the counters of the loops in whose body its
   life begins and ends.  So `sum` in a matrix product is sum[i][j], and no loop over i or j
   carries a dependence through it.  A private array has those, then its own. */
struct tensor {
    int id; /* its index in the region */
    const char *name;
    enum scalar type;
    enum storage storage;
    bool written;
    bool is_owned;  /* private, because the region includes its allocation */
    int rank;       /* 0 where it is not written: then only addresses matter */
    int scope_rank; /* how many leading subscripts come from expansion */
};

/* Two accesses to a written tensor meet if and only if their subscripts are equal.  Subscripts
   are affine in counters, with constant coefficients; they may hold quotients by constants. */
struct access {
    struct tensor *tensor;
    const struct poly *address; /* in bytes, base included; null for STORAGE_PRIVATE */
    const struct poly *subscript[MAX_RANK];
    const char *text; /* in the user's words, or null */
    /* In a region: the output that this input may be, and whose subscripts these are.  The read
       comes before any write of that element.  In a plan the two have changed places, so that
       `tensor` keeps that order and `twin` is the input. */
    struct tensor *twin;
};

enum expr_kind {
    EXPR_CONSTANT,
    EXPR_ARGUMENT, /* a floating-point or boolean argument of the kernel */
    EXPR_INDEX,    /* the value of a polynomial, cut to `type` */
    EXPR_READ,     /* an invariant load is a read whose address holds no counter */
    EXPR_OP,       /* OP_SELECT evaluates only the arm that it takes */
    EXPR_CALL,
};

/* Stands for one operation of the source, in all its copies.  One that is moved into further loops
   or branches is written in the first `depth` loops of its statement, and under the first
   `conditions`.  Only counts depend on it. */
struct written_op {
    bool is_moved;
    int depth, conditions;
};

struct expr {
    enum expr_kind kind;
    enum scalar type;
    union number constant;
    int argument;
    const char *name; /* of an argument */
    const struct poly *index;
    const struct access *access;
    enum op op;
    const struct callee *callee;
    int arity;
    const struct expr *operand[MAX_OPERANDS];
    int size;                   /* nodes, counted as a tree */
    struct written_op *written; /* or null */
};

struct exprs LIST(const struct expr *);
struct accesses LIST(const struct access *);

const struct expr *expr_integer(struct arena *arena, enum scalar type, int64_t value);
const struct expr *expr_real(struct arena *arena, enum scalar type, double value);
const struct expr *expr_argument(struct arena *arena, enum scalar type, int position,
                                 const char *name);
const struct expr *expr_index(enum scalar type, const struct poly *index);
const struct expr *expr_read(struct arena *arena, const struct access *access);
/* Operands past the arity of `op` are null. */
const struct expr *expr_op(struct arena *arena, enum op op, enum scalar type, const struct expr *a,
                           const struct expr *b, const struct expr *c);
const struct expr *expr_call(struct arena *arena, const struct callee *callee, enum scalar type,
                             int arity, const struct expr *const *operands);

/* Whether it is an array that the program makes for itself, and a plan may do without. */
bool tensor_is_allocated(const struct tensor *tensor);
/* In a plan: the array that it is in, unless the call is in place. */
const struct tensor *access_array(const struct access *access);
bool access_equal(const struct access *a, const struct access *b);
bool access_uses(const struct access *access, const struct symbol *symbol);
const struct access *access_substitute(const struct access *access, const struct symbol *symbol,
                                       const struct poly *value);
char *access_text(struct arena *arena, const struct access *access);

bool expr_is_op(const struct expr *expr, enum op op);
bool expr_equal(const struct expr *a, const struct expr *b);
bool expr_uses(const struct expr *expr, const struct symbol *symbol);
/* Appends each read that is not yet in the list.  `expr` may be null. */
void expr_collect_reads(struct arena *arena, const struct expr *expr, struct accesses *reads);
/* Top down: where `replace` returns an expression it stands in; on null the walk goes deeper. */
typedef const struct expr *expr_replacer(const struct expr *expr, void *context);
const struct expr *expr_rewrite(struct arena *arena, const struct expr *expr,
                                expr_replacer *replace, void *context);
const struct expr *expr_substitute(const struct expr *expr, const struct symbol *symbol,
                                   const struct poly *value);
char *expr_text(struct arena *arena, const struct expr *expr);

#endif
