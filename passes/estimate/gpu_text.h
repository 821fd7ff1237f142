/* The expressions of a GPU kernel as C, which HIP and OpenCL both accept. */
#ifndef TENSOROPT_GPU_TEXT_H
#define TENSOROPT_GPU_TEXT_H

#include "passes/estimate/gpu.h"

enum role { ROLE_VALUE, ROLE_BUFFER, ROLE_TEMPORARY, ROLE_LOCAL }; /* in the order of parameters */

struct variable {
    const void *subject; /* a symbol, a tensor or a staging; null for an argument of the region */
    int argument;
    const char *name, *origin; /* origin: what the user calls it */
    enum role role;
    enum scalar type; /* of a buffer, that of its elements */
    bool is_used;     /* since the flag was last cleared */
};

struct gpu_printer {
    struct arena *arena;
    struct variables LIST(struct variable *) variables;
    struct strings functions; /* of the math library */
    const struct gpu_kernel *kernel;
    const struct statement *statement;
};

/* Its variable, which is made if need be, with a name that nothing else has. */
struct variable *gpu_variable(struct gpu_printer *printer, const void *subject, const char *name,
                              enum role role, enum scalar type);
struct variable *gpu_symbol(struct gpu_printer *printer, const struct symbol *symbol);
const char *gpu_type_name(enum scalar type);
const char *gpu_poly_text(struct gpu_printer *printer, const struct poly *poly);
const char *gpu_memory_text(struct gpu_printer *printer, const struct poly *address,
                            enum scalar type);
/* Where the printer's statement finds it: a register, an LDS tile or memory. */
const char *gpu_access_text(struct gpu_printer *printer, const struct access *access);
const char *gpu_expr_text(struct gpu_printer *printer, const struct expr *expr);

#endif
