/* Appends GIMPLE, in SSA form, to a block of the current function. */
#ifndef TENSOROPT_EMIT_H
#define TENSOROPT_EMIT_H

#include "plugin/gcc.h"

#include <initializer_list>

extern "C" {
#include "passes/ir/scalar.h"
}

struct emitter {
    basic_block block; /* null where control cannot reach */
    location_t location;
    basic_block fallback = nullptr; /* in a gate: where it goes to give up */
};

struct asm_operand {
    const char *constraint;
    tree value;
};

tree type_for(enum scalar type, int lanes);
tree with_lanes(tree type, int lanes); /* one lane is a scalar */
tree element_of(tree type);
int lanes_of(tree type);
int bytes_of(tree type);
bool is_native_vector(tree type); /* it fills a register */

void emit_statement(emitter *e, gimple *statement);
tree emit_value(emitter *e, tree expression);
tree emit_op(emitter *e, tree_code code, tree type, tree a, tree b = NULL_TREE, tree c = NULL_TREE);
tree emit_view(emitter *e, tree type, tree x);
tree emit_lanes(emitter *e, tree x, int first, int lanes);
tree emit_half(emitter *e, tree x, int half); /* `x` may be null */
tree emit_joined(emitter *e, tree low, tree high);
tree emit_shuffle(emitter *e, tree x, tree y, const int *selector);
/* Gives the call a result of the type, unless that is null. */
tree emit_call(emitter *e, gcall *call, tree type);
/* The result's `value` is its type, or null for none. */
gasm *emit_asm(emitter *e, const char *text, asm_operand result,
               std::initializer_list<asm_operand> inputs,
               std::initializer_list<const char *> clobbers = {});
tree asm_result(const gasm *statement);

basic_block new_block_after(basic_block before);
/* Control goes on to `target`, which gains its count; the emitter is left unreachable. */
void emit_jump(emitter *e, basic_block target);
/* Branches to `target` where the condition is `when`, and goes on in a new block. */
void emit_branch(emitter *e, tree condition, bool when, basic_block target,
                 profile_probability probability);

#endif
