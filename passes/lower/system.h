/* What a kernel can ask of the program and the operating system. */
#ifndef TENSOROPT_SYSTEM_H
#define TENSOROPT_SYSTEM_H

#include "passes/lower/builder.h"

value static_bytes(struct builder *b, const char *name, int bytes);
/* The arguments end at the first null.  An error comes back negated, and errno is left alone. */
value system_call(struct builder *b, int number, const value *arguments);

#endif
