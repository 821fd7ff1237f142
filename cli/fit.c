#include "cli/fit.h"

#include <gsl/gsl_multifit.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics.h>
#include <math.h>

enum { FOLDS = 10, STEPS = 30 };
/* Doubling a weight costs as much as missing one region by 15%. */
static const double stiffness = 0.2;
/* A miss of this much, in logarithms, counts half: a few nests are beyond any weights. */
static const double usual_miss = 0.25;

double predicted_cycles(const struct cost *cost, const double *weights)
{
    double cycles = 0;
    for (int r = 0; r < RESOURCE_COUNT; r++)
        cycles += cost->spent[r] * weights[r];
    return cycles;
}

/* Gauss-Newton steps in the logarithms of the weights, which keeps them positive.  `say` is how
   much each observation counts. */
static void solve(struct observations all, const double *say, const double *prior, double *weights)
{
    size_t count = (size_t)all.count, rows = count + RESOURCE_COUNT;
    gsl_matrix *slopes = gsl_matrix_calloc(rows, RESOURCE_COUNT);
    gsl_matrix *covariance = gsl_matrix_alloc(RESOURCE_COUNT, RESOURCE_COUNT);
    gsl_vector *misses = gsl_vector_alloc(rows), *step = gsl_vector_alloc(RESOURCE_COUNT);
    gsl_multifit_linear_workspace *space = gsl_multifit_linear_alloc(rows, RESOURCE_COUNT);
    for (int r = 0; r < RESOURCE_COUNT; r++)
        weights[r] = prior[r];
    for (int round = 0; round < STEPS; round++) {
        for (size_t o = 0; o < count; o++) {
            double predicted = predicted_cycles(&all.at[o].cost, weights);
            double miss = log(all.at[o].cycles / predicted);
            double scale = sqrt(say[o]) / (round < STEPS / 4 ? 1 : hypot(1, miss / usual_miss));
            gsl_vector_set(misses, o, scale * miss);
            for (size_t r = 0; r < RESOURCE_COUNT; r++)
                gsl_matrix_set(slopes, o, r,
                               scale * all.at[o].cost.spent[r] * weights[r] / predicted);
        }
        for (size_t r = 0; r < RESOURCE_COUNT; r++) {
            gsl_vector_set(misses, count + r, stiffness * log(prior[r] / weights[r]));
            gsl_matrix_set(slopes, count + r, r, stiffness);
        }
        double residual;
        gsl_multifit_linear(slopes, misses, step, covariance, &residual, space);
        for (size_t r = 0; r < RESOURCE_COUNT; r++)
            weights[r] *= exp(fmax(-1, fmin(1, gsl_vector_get(step, r))) / 2);
    }
    gsl_multifit_linear_free(space);
    gsl_vector_free(step);
    gsl_vector_free(misses);
    gsl_matrix_free(covariance);
    gsl_matrix_free(slopes);
}

/* Whole regions are left out, where there are several: their observations are much alike. */
static int fold_of(struct observations all, int o, bool has_groups)
{
    return (has_groups ? all.at[o].group : o) % FOLDS;
}

struct fit fit_weights(struct arena *arena, struct observations all, const double *prior)
{
    struct fit fit = {.r_squared = NAN, .median_error = NAN, .p90_error = NAN};
    int *members = NEW_ARRAY(arena, int, all.count + 1);
    double *say = NEW_ARRAY(arena, double, all.count),
           *errors = NEW_ARRAY(arena, double, all.count);
    double *logs = NEW_ARRAY(arena, double, all.count), unexplained = 0;
    FOR_EACH (observation, all)
        members[observation->group]++;
    for (int fold = all.count > 1 ? 0 : FOLDS; fold <= FOLDS; fold++) {
        for (int o = 0; o < all.count; o++)
            say[o] = fold_of(all, o, members[1]) == fold ? 0 : 1.0 / members[all.at[o].group];
        solve(all, say, prior, fit.weights); /* the last fold leaves nothing out */
        for (int o = 0; o < all.count; o++) {
            if (say[o] > 0)
                continue;
            double ratio = predicted_cycles(&all.at[o].cost, fit.weights) / all.at[o].cycles;
            errors[o] = fabs(ratio - 1);
            logs[o] = log(all.at[o].cycles);
            unexplained += log(ratio) * log(ratio);
        }
    }
    if (all.count > 1) {
        size_t count = (size_t)all.count;
        gsl_sort(errors, 1, count);
        fit.r_squared = 1 - unexplained / gsl_stats_tss(logs, 1, count);
        fit.median_error = gsl_stats_quantile_from_sorted_data(errors, 1, count, 0.5);
        fit.p90_error = gsl_stats_quantile_from_sorted_data(errors, 1, count, 0.9);
    }
    return fit;
}
