/* The cost model's weights, from measurements. */
#ifndef TENSOROPT_FIT_H
#define TENSOROPT_FIT_H

#include "passes/plan/plan.h"

struct observation {
    struct cost cost;
    double cycles;
    int group; /* from 0; the observations of one region share it */
};

struct observations LIST(struct observation);

struct fit {
    double weights[RESOURCE_COUNT];
    /* Of predictions for observations that were left out of the fit; NAN with fewer than two.
       R squared is of the logarithms, and errors are fractions of the measured time. */
    double r_squared, median_error, p90_error;
};

/* Reweighted least squares on the logarithm of predicted over measured cycles.  A weight on which
   the observations say little stays near its `prior`, which must be positive. */
struct fit fit_weights(struct arena *arena, struct observations all, const double *prior);

double predicted_cycles(const struct cost *cost, const double *weights);

#endif
