/* What users declare of a function, in its attribute or in a manifest. */
#ifndef TENSOROPT_DECLARED_H
#define TENSOROPT_DECLARED_H

#include "passes/estimate/count.h"

enum {
    MANIFEST_MAX_BYTES = 1 << 20,
    MANIFEST_MAX_ENTRIES = 4096,
    MAX_DEFINITIONS = 128, /* for one function; and its parameters */
    NAME_MAX_BYTES = 256,
    FORMULA_MAX_NESTING = 100,
    FORMULA_MAX_SIZE = 2000, /* with its named values written out */
};

struct declaration {
    struct strings parameters;           /* the names that the formulas give the arguments */
    const struct formula *flops, *bytes; /* or null */
    bool has_element;
    enum element element;
};

/* Reads `declared` of passes/options.h.  Returns an error with its position, or null. */
const char *declaration_parse(struct arena *arena, const char *text, struct strings parameters,
                              struct declaration *declaration);

struct manifest_entry {
    const char *function;
    const char *settings;                  /* for options_set_for_function, which accepts them */
    const struct declaration *declaration; /* null if it declares no costs */
};

struct manifest LIST(struct manifest_entry);

/* These add to a manifest.  They return an error with its file and position, or null.
   The path "cblas" names the manifest that is built in. */
const char *manifest_read(struct arena *arena, struct manifest *manifest, const char *path);
const char *manifest_parse(struct arena *arena, struct manifest *manifest, const char *path,
                           const char *text, size_t bytes);
const struct manifest_entry *manifest_find(struct manifest manifest, const char *function);

/* An argument of a call or, for a function's own body, a parameter. */
struct call_argument {
    const struct formula *value; /* a number, or in the caller's names; null if neither */
    int elem_bytes;              /* of what it points to, or of itself; 0 if unknown */
    bool is_pointer, is_float;   /* is_float: it, or what it points to */
};

struct call_arguments LIST(struct call_argument);

/* The declared costs of one call.  Names that `given` lacks are assumed. */
struct counts count_call(struct arena *arena, const struct declaration *declaration,
                         struct call_arguments arguments, struct sizes given);

/* How a declaration contradicts the exact counts of a region of its function, or null.
   `is_whole` says that the function has no other loops or calls. */
const char *declaration_contradiction(struct arena *arena, const struct declaration *declaration,
                                      struct call_arguments parameters,
                                      const struct counts *counted, bool is_whole);

#endif
