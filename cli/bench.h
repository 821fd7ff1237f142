/* Builds a region's replay and runs it on synthetic data.  All of its code runs in child
   processes, so a crash or an endless loop costs only that run.  Nothing runs beside a timing. */
#ifndef TENSOROPT_BENCH_H
#define TENSOROPT_BENCH_H

#include "cli/child.h"
#include "passes/plan/plan.h"
#include "passes/report/json.h"

enum { MAX_BATCH = 8 };

struct workshop {
    const char *compiler, *plugin, *archdb; /* `archdb` may be null */
    const char *folder;                     /* for temporary files */
    struct limits limits;
};

/* What is run: the replay of a record. */
struct subject {
    const char *code, *flags, *device;
    json_t *sizes; /* a value for each of the replay's */
    /* The values that the program's own plan was made for, and whether any was assumed. */
    json_t *planned_sizes;
    bool are_assumed;
};

struct candidate {
    struct knobs knobs;
    /* Once it is built: */
    bool is_untuned;  /* it has the same code as the untuned plan */
    json_t *report;   /* the caller's to release; null if the build failed */
    const char *code; /* a hash of the machine code */
    const char *library;
};

struct bench;

struct bench *bench_new(struct arena *arena, const struct workshop *workshop,
                        struct subject subject);
void bench_free(struct bench *bench);

/* Builds up to MAX_BATCH side by side, with the plugin and the subject's sizes, in place of the
   last batch.  The first call also runs the original loops, for their result.  Returns why the
   subject cannot be run, or null. */
const char *bench_build(struct bench *bench, struct candidate *batch, int count);

json_t *bench_untuned_report(const struct bench *bench); /* after that; a new reference */

struct timing {
    enum { TIMING_FAILED, TIMING_WRONG, TIMING_DONE } outcome;
    double seconds, untuned_seconds; /* the fastest call of each, taken in turns */
};

/* Checks the candidate's result, and times it beside the untuned plan. */
struct timing bench_time(struct bench *bench, const struct candidate *candidate);

#endif
