/* What lasts while one file is compiled. */
#ifndef TENSOROPT_UNIT_H
#define TENSOROPT_UNIT_H

#include "passes/estimate/declared.h"
#include "passes/options.h"
#include "passes/precedent.h"
#include "passes/report/record.h"

struct unit {
    struct arena *arena;
    struct unit_request request;
    struct options options;
    struct devices table;
    struct manifest manifest;
    struct tuning *tuning; /* or null */
    struct report *report;
    struct precedents precedents;
    int regions_profiled;
};

/* The function's entry in a manifest, then its attribute.  Returns an error, or null. */
const char *unit_apply_settings(const struct unit *unit, struct arena *arena, struct owner function,
                                struct options *options);
/* The costs in its attribute, or else in a manifest.  Null if there are none, or on an error. */
const struct declaration *unit_find_costs(const struct unit *unit, struct arena *arena,
                                          const struct declared_use *use, const char **error);
/* Appends the devices that the options name.  Returns an error, or null. */
const char *unit_find_devices(const struct unit *unit, struct arena *arena, struct strings names,
                              struct devices *devices);

#endif
