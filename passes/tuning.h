/* The file that `tensoropt tune` writes and the `tuning` option reads. */
#ifndef TENSOROPT_TUNING_H
#define TENSOROPT_TUNING_H

#include "passes/plan/plan.h"

struct tuning;

/* Returns null and sets `error` if the file is unreadable or malformed. */
const struct tuning *tuning_read(struct arena *arena, const char *path, const char **error);

/* A hash of the region's structure and permissions.  Names, places and sizes are no part of it. */
const char *region_key(struct arena *arena, const struct region *region);

/* Before planning.  Gives the region's assumed sizes their measured values, and the request its
   tuned knobs and a target with the fitted weights.  Returns a note if the file's entry for
   this nest is stale, and otherwise null.  `tuning` may be null. */
const char *tuning_apply(const struct tuning *tuning, struct arena *arena,
                         const struct region *region, struct plan_request *request);

#endif
