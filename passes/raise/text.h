/* What raising makes of a function, for GCC's dump files. */
#ifndef TENSOROPT_RAISE_TEXT_H
#define TENSOROPT_RAISE_TEXT_H

#include "passes/ir/function.h"

/* The SSA form, the regions with what they assume, and the refusals. */
char *raising_text(struct arena *arena, const struct ssa_function *function);

#endif
