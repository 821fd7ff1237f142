/* Appends instructions to a kernel. */
#ifndef TENSOROPT_BUILDER_H
#define TENSOROPT_BUILDER_H

#include "passes/ir/expr.h"
#include "passes/ir/kernel.h"

typedef struct kernel_value *value;

struct binding {
    const struct poly *poly;
    value held;
};

/* What has been computed is remembered until the block that computed it ends. */
struct builder {
    struct arena *arena;
    struct kernel *kernel;
    struct kernel_block *block;
    struct place place;
    struct bindings LIST(struct binding) bindings;
    struct open_blocks LIST(struct open_block) open;
};

struct open_block {
    struct kernel_instruction *opener;
    struct kernel_block *outer;
    int bindings;
    value counter, step, end; /* of a counted loop */
};

struct builder *builder_new(struct arena *arena, const struct kernel_target *target);
value builder_argument(struct builder *b, enum scalar type, const char *name);
/* Any instruction: `result` may be null, and the operands end at the first null. */
struct kernel_instruction *emit(struct builder *b, enum kernel_step step, value result,
                                const value *operands);

value variable(struct builder *b, enum scalar type, int lanes);
value constant(struct builder *b, enum scalar type, int lanes, double number);
value exact_constant(struct builder *b, enum scalar type, int lanes, union number number);
value integer(struct builder *b, int64_t number); /* a scalar SCALAR_I64 */
void assign(struct builder *b, value to, value from);
value copy_of(struct builder *b, value from);

value unary(struct builder *b, enum op op, value x);
value binary(struct builder *b, enum op op, value x, value y);
value ternary(struct builder *b, enum op op, value x, value y, value z);
value convert(struct builder *b, enum scalar type, value x);
value bitcast(struct builder *b, enum scalar type, value x);
value broadcast(struct builder *b, int lanes, value x); /* a vector is returned as it is */
value build(struct builder *b, int count, const value *parts);
value extract(struct builder *b, value x, int first, int lanes);
value shuffle(struct builder *b, value x, value y, const int *selector);
value any_lane(struct builder *b, value mask);
value load(struct builder *b, enum scalar type, int lanes, value address, int64_t offset);
void store(struct builder *b, value address, int64_t offset, value x);
value stack_bytes(struct builder *b, int bytes);
void emit_return(struct builder *b, bool ran);

void begin_if(struct builder *b, value condition, int likelihood);
void begin_else(struct builder *b);
void begin_loop(struct builder *b);
void break_if(struct builder *b, value condition);
/* for (counter = first; counter < end; counter += step); returns the counter.  `step` is read
   at the end of each round. */
value begin_for(struct builder *b, value first, value end, value step);
void end_block(struct builder *b);
void end_blocks(struct builder *b, int open); /* until only so many are open */

/* Gives a counter or a local symbol its value until the current block ends.  It may not be bound
   again inside that block. */
void bind_symbol(struct builder *b, struct symbol *symbol, value x);
/* A new local symbol for the present value of `x`. */
const struct poly *poly_of(struct builder *b, value x, const char *name);
/* As a SCALAR_I64, wrapping.  Loads and divisions in it happen here, unless an enclosing block
   has done them. */
value evaluate(struct builder *b, const struct poly *poly);
/* An expression that reads only unwritten tensors, in scalars. */
value evaluate_invariant(struct builder *b, const struct expr *expr);

#endif
