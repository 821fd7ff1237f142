/* The search for one region's fastest plan, by running its candidates. */
#ifndef TENSOROPT_SEARCH_H
#define TENSOROPT_SEARCH_H

#include "archdb/archdb.h"
#include "cli/bench.h"
#include "cli/fit.h"

static const double least_gain = 1.05; /* any less may be noise, or the luck of a layout */

struct tuner {
    struct arena *arena;
    struct workshop workshop;
    struct devices devices;
    json_t *samples; /* of the tuning file: every measurement, by a hash of what was measured */
    uint64_t seed;
    int max_candidates;
};

struct search_result {
    const char *error;  /* why the region could not be run, or null */
    const json_t *best; /* a sample; null if none is as fast as the untuned plan */
    int measured, recalled, wrong;
    bool is_exhausted; /* more time would find nothing */
};

/* No new candidate is begun after `end`.  `sizes` are for the record's replay. */
struct search_result search_region(struct tuner *tuner, const json_t *record, json_t *sizes,
                                   double end);

/* To all the samples of a CPU; `count` is how many there are. */
struct fit fit_samples(const struct tuner *tuner, const struct device *device, int *count);

#endif
