/* Explicit diffusion on a plane: update, then copy back, many times. */
#include "harness.h"

KERNEL void diffuse(int steps, int n, double *u, double *next)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                next[i * n + j] =
                    0.6 * u[i * n + j] + 0.1 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] +
                                                u[i * n + j - 1] + u[i * n + j + 1]);
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                u[i * n + j] = next[i * n + j];
    }
}

void workload(void)
{
    int steps = dim(3, 20, 24), n = dim(12, 200, 2400);
    double *u = output_f64(n * n), *next = output_f64(n * n);
    while (timing())
        diffuse(steps, n, u, next);
}
