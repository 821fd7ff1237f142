/* All that the plugin asks of passes/: one unit for each file compiled, and its functions in turn.
 */
#ifndef TENSOROPT_OPTIMIZE_H
#define TENSOROPT_OPTIMIZE_H

#include "passes/estimate/declared.h"
#include "passes/estimate/offload.h"
#include "passes/ir/kernel.h"
#include "passes/ir/site.h"
#include "passes/ir/target.h"

struct ssa_function;

enum { MAX_TARGETS = 2, STOPWATCH_WORDS = 2 };

/* What GCC knows of the processor that it compiles for. */
struct processor {
    const char *arch, *tune; /* as -march and -mtune name them */
    bool has_avx, has_avx2, has_fma, has_vnni;
    bool has_avx512; /* F, VL, BW and DQ */
    bool has_vp2intersect;
    bool forbids_avx2, forbids_avx512; /* by a -mno-... */
    int l1d_kib;
    int preferred_vector_bytes; /* by GCC */
    bool is_preference_typed;   /* as -mprefer-vector-width: then kernels obey it too */
    bool is_freestanding;
};

/* A function whose code stands at some place, perhaps by inlining. */
struct owner {
    const char *name;
    const char *settings; /* of its attribute, or null */
};

struct owners LIST(struct owner);

/* A call of a function that may have declared costs, or its definition. */
struct declared_use {
    struct owner function;
    struct strings parameters; /* as its attribute knows them */
    struct call_arguments arguments;
    bool is_definition;
};

struct function_request {
    const struct ssa_function *function;
    const char *name; /* as the user knows it */
    struct place place;
    const char *settings; /* of its attribute, or null */
    struct declared_use definition;
    const struct offload *offload; /* if it is outlined from an `omp target`; otherwise null */
    struct processor processor;
    bool has_openmp;
    bool has_vectorizer;    /* GCC's own, with a cost model that allows run-time tests */
    const char *left_alone; /* why its code must stay as it is, or null */
    bool (*is_in_system_header)(struct place place);
    /* The functions inlined here that a place lies in, innermost first. */
    struct owners (*inlined_at)(struct arena *arena, struct place place);
};

/* The kernels that stand in for one region, widest first.  Where their targets have an
   `attribute`, the first that the processor supports is called. */
struct rewrite {
    const struct site *site;
    struct place place;
    int record; /* its number in the report; negative if it has none */
    int kernel_count;
    const struct kernel *kernel[MAX_TARGETS];
    /* Runs in the caller, on the same arguments, and returns whether to call a kernel at all.
       It is scalar operations and loads, and returns only false before its end.  May be null. */
    const struct kernel *gate;
    const bool *is_unused; /* for each argument of the site, by every kernel; or null */
    struct site_fills needless_fills;
    /* For a profile, or null.  The kernels then take the address of a stopwatch last, which starts
       as zeros.  `stop` takes it too, and runs where the region ends, by whatever way. */
    const struct kernel *stop, *at_exit;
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

/* -fplugin-arg-tensoropt-KEY[=VALUE] */
struct plugin_option {
    const char *key, *value;
};

struct unit_request {
    struct plugin_options LIST(struct plugin_option) options;
    const char *source; /* as the command line names it */
    const char *stem;   /* of the files that go beside the object: "build/gemm" */
    const char *flags;  /* the -O and -m options */
};

struct unit;

/* Reads the options and the files that they name.  Null after an error, or after the help.
   The unit lives in `arena`. */
struct unit *unit_open(struct arena *arena, const struct unit_request *request,
                       struct messages *messages);
bool unit_is_quiet(const struct unit *unit);
bool unit_has_manifest(const struct unit *unit);
bool unit_may_rewrite(const struct unit *unit, struct arena *arena, struct owner function);
/* Writes the report, if one was asked for, and returns the assembly that puts it in the object;
   otherwise null. */
const char *unit_close(struct unit *unit, struct messages *messages);

/* What is wrong with the text of an attribute, or null. */
const char *settings_error(struct arena *arena, const char *settings);
bool settings_declare_costs(struct arena *arena, const char *settings);
const char *costs_error(struct arena *arena, const char *settings, struct strings parameters);

/* Reports the estimate for a use in the function of `request`, at its `place`. */
struct messages estimate_declared(struct arena *arena, struct unit *unit,
                                  const struct function_request *request,
                                  const struct declared_use *use);

/* The outcome lives in `arena`.  When done with it, give that to unit_take_arena to free. */
struct outcome optimize_function(struct arena *arena, struct unit *unit,
                                 const struct function_request *request);
void unit_take_arena(struct unit *unit, struct arena *arena);

#endif
