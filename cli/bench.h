/* Builds a region's replay and runs it on synthetic data.  All of its code runs in child
   processes, so a crash or an endless loop costs only that run. */
#ifndef TENSOROPT_BENCH_H
#define TENSOROPT_BENCH_H

#include <signal.h>

#include "passes/plan/plan.h"
#include "passes/report/json.h"

struct workshop {
    const char *compiler, *plugin, *archdb; /* `archdb` may be null */
    const char *folder;                     /* for temporary files */
    double deadline;                        /* of `seconds_now`; a child is stopped there */
    volatile sig_atomic_t *interrupted;
};

struct bench;

/* `sizes` has a value for each of the replay's.  Runs the original loops once, for their result.
   Returns null and sets `error` if it cannot. */
struct bench *bench_open(struct arena *arena, const struct workshop *workshop, const char *code,
                         const char *flags, const json_t *sizes, const char **error);
void bench_close(struct bench *bench);

/* With the plugin, these knobs and the bench's sizes.  Returns a new reference to the report of
   that build, or null if it fails. */
json_t *bench_build(struct bench *bench, struct knobs knobs);

struct timing {
    enum { TIMING_FAILED, TIMING_WRONG, TIMING_DONE } outcome;
    double seconds, untuned_seconds; /* the fastest call of each, taken in turns */
};

/* Checks the result of the last build, and times it beside one that was told nothing. */
struct timing bench_time(struct bench *bench);

#endif
