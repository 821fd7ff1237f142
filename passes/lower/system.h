/* What a kernel can ask of the program and the operating system. */
#ifndef TENSOROPT_SYSTEM_H
#define TENSOROPT_SYSTEM_H

#include "passes/lower/builder.h"

value static_bytes(struct builder *b, const char *name, int bytes); /* one for the program */
value local_bytes(struct builder *b, const char *name, int bytes);  /* one for the object */
value text_address(struct builder *b, const char *text);
value kernel_address(struct builder *b, const struct kernel *kernel);

/* These three work on a SCALAR_I64. */
value atomic_exchange(struct builder *b, value address, int offset, value x);
void atomic_release(struct builder *b, value address, int offset, value x);
void atomic_add(struct builder *b, value address, int offset, value x);

/* Returns false where the condition holds.  A profile gives the reason. */
void give_up_if(struct builder *b, value condition, const char *reason);

/* In these three, the arguments end at the first null. */
value call_kernel(struct builder *b, const struct kernel *kernel, const value *arguments);
value call_library(struct builder *b, enum scalar type, const char *name, const value *arguments);
/* An error comes back negated, and errno is left alone. */
value system_call(struct builder *b, int number, const value *arguments);

#endif
