/* The file that `tensoropt tune` writes and the `tuning` option reads. */
#ifndef TENSOROPT_TUNING_H
#define TENSOROPT_TUNING_H

#include "passes/estimate/sizes.h"
#include "passes/ir/file.h"
#include "passes/plan/plan.h"
#include "passes/report/json.h"

enum { TUNING_FORMAT = 1, TUNING_MAX_BYTES = 16 << 20, KNOB_MAX = 1 << 20 };

struct tuning;

/* These return null and set `error` if the file is unreadable or malformed. */
struct tuning *tuning_read(struct arena *arena, const char *path, const char **error);
struct tuning *tuning_parse(struct arena *arena, const char *path, struct file_text file,
                            const char **error);

/* A hash of the region's structure and permissions.  Names, places and sizes are no part of it. */
const char *region_key(struct arena *arena, const struct region *region);

/* Before planning.  Returns the measured sizes, then those that are `given`, which override them.
   The request gets the tuned knobs; in a function that was not tuned, a target with the fitted
   weights.  `tuning` may be null. */
struct sizes tuning_apply(struct tuning *tuning, struct arena *arena, const struct region *region,
                          struct sizes given, struct plan_request *request);
/* At the end of a file: a note for each plan whose function was seen, but not its region. */
struct strings tuning_stale(const struct tuning *tuning, struct arena *arena);

json_t *cost_json(const struct cost *cost); /* an array, by `enum resource` */
json_t *knobs_json(struct knobs knobs);
/* False if a member is not a knob, or is not an integer from 0 to KNOB_MAX. */
bool knobs_from_json(json_t *object, struct knobs *knobs);

#endif
