/* What is known, by name, of libm, libstdc++ and GCC's own variables. */
#ifndef TENSOROPT_LIBRARY_H
#define TENSOROPT_LIBRARY_H

#include "passes/ir/scalar.h"

/* What a function of libm can leave in errno, or -1 for another function. */
int library_errno_values(const char *name);
/* In libmvec, for vectors of 32 or 64 bytes. */
const char *library_vector_name(struct arena *arena, const char *name, int arguments,
                                enum scalar type, bool is_wide);
/* Whether the destructor is that of a std::vector of numbers, or of its base. */
bool library_only_releases(const char *mangled);
/* Empty for the insides of std::vector, which would only clutter a name. */
const char *library_member_name(const char *name);
/* For a variable by which GCC shares an OpenMP loop out; else null. */
const char *library_share_label(const char *name);

#endif
