/* All that the plugin asks of passes/: one unit for each file compiled, and its functions in turn.
 */
#ifndef TENSOROPT_OPTIMIZE_H
#define TENSOROPT_OPTIMIZE_H

#include "passes/ir/kernel.h"
#include "passes/ir/site.h"
#include "passes/options.h"

struct ssa_function;

enum { MAX_TARGETS = 2 };

/* What GCC knows of the processor that it compiles for. */
struct processor {
    const char *arch, *tune; /* as -march and -mtune name them */
    bool has_avx, has_avx2, has_fma, has_vnni;
    bool has_avx512;   /* F, VL, BW and DQ */
    bool has_avx_vnni; /* with VP2INTERSECT, what tells Zen 5 from Zen 4 */
    bool has_avx512_vnni;
    int l1d_kib, l2_kib;
    int preferred_vector_bytes; /* if the user typed -mprefer-vector-width; otherwise 0 */
    bool may_dispatch;          /* no -mno-... forbids kernels for wider instruction sets */
    bool is_freestanding;
};

struct function_request {
    const struct ssa_function *function;
    const char *name; /* as the user knows it */
    struct place place;
    const char *settings; /* of its attribute, or null */
    struct processor processor;
    bool has_openmp;
    /* Why its code must stay as it is, and what the user could do about that; or null. */
    const char *left_alone, *remedy;
};

/* The kernels that stand in for one region, widest first.  Where their targets have an
   `attribute`, the first that the processor supports is called. */
struct rewrite {
    const struct site *site;
    struct place place;
    int kernel_count;
    const struct kernel *kernel[MAX_TARGETS];
    /* Runs in the caller, on the same arguments, and returns whether to call a kernel at all.
       It holds scalar operations, conditions and returns only.  May be null. */
    const struct kernel *gate;
};

struct rewrites LIST(struct rewrite);

enum message_kind {
    MESSAGE_ERROR,
    MESSAGE_NOTE,      /* for the compile log */
    MESSAGE_OPTIMIZED, /* for -fopt-info */
    MESSAGE_MISSED,    /* for -fopt-info-missed */
};

struct message {
    enum message_kind kind;
    struct place place; /* zero for the file as a whole */
    const char *text;
};

struct messages LIST(struct message);

struct outcome {
    struct rewrites rewrites;
    struct messages messages;
};

struct unit;

/* Reads the files that the options name.  The unit lives in `arena`. */
struct unit *unit_open(struct arena *arena, const struct options *options,
                       struct messages *messages);
/* The outcome lives in `arena`, which may be freed before the next function. */
struct outcome optimize_function(struct arena *arena, struct unit *unit,
                                 const struct function_request *request);
/* Writes the report, if one was asked for, and returns its text for the object; otherwise null. */
const char *unit_close(struct unit *unit, const char *source_path, const char *object_path,
                       struct messages *messages);

#endif
