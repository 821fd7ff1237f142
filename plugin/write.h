/* Transcribes kernels into GIMPLE.

   The kernel language's masks are integer vectors, but GCC has a type of its own for them, which
   with AVX-512 is a mask register.  A comparison gives that type here, and it is made plain only
   where something other than a mask is wanted. */
#ifndef TENSOROPT_WRITE_H
#define TENSOROPT_WRITE_H

#include "plugin/emit.h"

extern "C" {
#include "passes/optimize.h"
}

struct reading;

/* write_op.cc */
bool is_gcc_mask(tree x);
bool is_mask_register(tree type);
tree as_plain(emitter *e, tree x, tree type);
tree as_gcc_mask(emitter *e, tree x, tree data_type);
/* Operands are plain, but for the condition of a select. */
tree write_op(emitter *e, enum op op, tree type, tree a, tree b, tree c);
tree write_any(emitter *e, tree mask);

/* write_convert.cc */
tree write_conversion(emitter *e, tree type, tree x);

/* write_memory.cc; `mask` may be null. */
struct memory_place {
    tree address;
    int64_t offset;
    bool unchanging;
};

tree write_load(emitter *e, tree type, memory_place place, tree mask);
void write_store(emitter *e, memory_place place, tree x, tree mask);
void write_uncached_store(emitter *e, memory_place place, tree x);
void write_fence(emitter *e);
void write_prefetch(emitter *e, memory_place place);
tree write_exchange(emitter *e, memory_place place, tree x);
void write_release(emitter *e, memory_place place, tree x);
tree write_stack_address(emitter *e, int64_t bytes);
void write_increase(emitter *e, memory_place place, tree x);
tree write_static_address(emitter *e, const char *name, int64_t bytes, bool is_shared);
tree write_address(emitter *e, tree object);

/* write_steps.cc */
tree library_function(const char *name, tree type);
/* `used`: the functions of the kernels that it uses. */
void write_body(emitter *e, const struct kernel *kernel, const struct reading *caller,
                const tree *used);
/* Into the current function; returns the condition that the gate returns. */
tree write_gate(emitter *e, const struct kernel *gate, const vec<tree> &arguments);

/* write_passes.cc */
int count_innermost_loops(struct kernel_block block);
tree kernel_optimization(const struct kernel *kernel);
void begin_kernel_passes();
/* Asked of each pass in turn; `would` is GCC's own answer. */
bool kernel_takes_pass(const char *name, bool would);
void pin_invariant_asms(function *fun); /* once GIMPLE's invariants have been hoisted */

/* write_stack.cc */
void note_use(tree function, tree used);
/* For a kernel whose caller has a fallback. */
void limit_stack(tree function, int record, const char *target);
void check_stack(tree function); /* the current one, once its registers are allocated */

/* write_function.cc */
/* The local function for a kernel of the current function.  Equal kernels share one. */
tree write_kernel(struct arena *arena, const struct kernel *kernel, const struct reading *caller,
                  location_t location);
bool is_kernel(tree function);

/* fallback.cc */
void protect_fallback(basic_block first); /* and all that it dominates */
void undo_contractions(function *fun);    /* after the vectoriser */

/* splice_fill.cc */
void leave_fill_to_fallback(const struct reading *reading, const struct site_fill *fill,
                            basic_block fallback, location_t location);

/* splice.cc */
void splice_rewrites(struct arena *arena, const struct reading *reading, struct rewrites rewrites);

#endif
