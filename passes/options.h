/* What the user asks for: on the command line, in a function's attribute, or in a manifest. */
#ifndef TENSOROPT_OPTIONS_H
#define TENSOROPT_OPTIONS_H

#include "passes/estimate/sizes.h"

enum { OPTION_MAX_BYTES = 1 << 14, SETTINGS_MAX_BYTES = 1 << 20 };

/* Zero is the default of each.  A file that was not asked for is null. */
struct options {
    struct strings archs; /* as typed */
    struct sizes sizes;
    const char *report; /* "" to name it after the output object */
    const char *profile;
    const char *gpu_kernels;
    const char *tuning;
    struct strings manifests, archdbs;
    bool quiet, verbose, analyze_only, parallel, help;
    bool force;          /* rewrite whatever is legal, at any size: for tests */
    bool force_versions; /* with that, take each other version of a region that is offered */
                         /* These two are for one function. */
    bool off;
    /* Its settings with the options blanked out, so that positions still hold: "flops = 2*nnz".
       Null if nothing is left. */
    const char *declared;
};

/* These return null, or an error message. */

/* -fplugin-arg-tensoropt-KEY[=VALUE]; `value` may be null. */
const char *options_set(struct arena *arena, struct options *options, const char *key,
                        const char *value);
/* The settings of one function, from its attribute or a manifest, on a copy of the options:
   "off", or "sizes = m=900,n=1000; verbose; flops = 2*nnz".  Items end at `;` or a newline. */
const char *options_set_for_function(struct arena *arena, struct options *options,
                                     const char *settings);

char *options_help(struct arena *arena);

/* The candidate that `word` most resembles, in any letter case.  There must be one. */
const char *nearest_word(struct arena *arena, const char *word, struct strings candidates);

#endif
