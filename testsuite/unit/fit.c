/* The fit finds the weights behind noisy timings, and says how well it predicts unseen ones. */
#include "cli/fit.h"

#include "testsuite/unit/support/check.h"

#include <math.h>
#include <stdlib.h>

/* Nothing spends the last resource. */
static struct observations observe(struct arena *arena, const double *weights, double noise)
{
    struct observations all = {0};
    for (int o = 0; o < 200; o++) {
        struct observation seen = {.group = o / 2};
        double size = pow(10, 3 + 5 * drand48());
        for (int r = 0; r + 1 < RESOURCE_COUNT; r++)
            seen.cost.spent[r] = size * pow(drand48(), 3) / weights[r];
        seen.cycles = predicted_cycles(&seen.cost, weights) * (1 + noise * (2 * drand48() - 1));
        PUSH(arena, all, seen);
    }
    return all;
}

int main(void)
{
    struct arena arena = {0};
    double truth[RESOURCE_COUNT], prior[RESOURCE_COUNT];
    for (int r = 0; r < RESOURCE_COUNT; r++) {
        truth[r] = pow(0.3, r);
        prior[r] = truth[r] * (r % 2 ? 4 : 0.2);
    }
    srand48(1);
    struct fit fit = fit_weights(&arena, observe(&arena, truth, 0.04), prior);
    for (int r = 0; r + 1 < RESOURCE_COUNT; r++)
        CHECK(fabs(fit.weights[r] / truth[r] - 1) < 0.1);
    CHECK(fabs(fit.weights[RESOURCE_COUNT - 1] / prior[RESOURCE_COUNT - 1] - 1) < 1e-6);
    CHECK(fit.r_squared > 0.999 && fit.median_error < 0.03 && fit.p90_error < 0.06);

    struct observations marred = observe(&arena, truth, 0.04);
    for (int o = 0; o < marred.count; o += 15)
        marred.at[o].cycles *= 50;
    CHECK(fit_weights(&arena, marred, prior).median_error < 0.03);

    struct fit noisy = fit_weights(&arena, observe(&arena, truth, 0.6), prior);
    CHECK(noisy.median_error > 0.2 && noisy.p90_error > noisy.median_error);

    struct fit empty = fit_weights(&arena, (struct observations){0}, prior);
    CHECK(empty.weights[0] == prior[0] && isnan(empty.r_squared));
    arena_free(&arena);
    return 0;
}
