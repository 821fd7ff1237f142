/* Linear waves on a staggered grid: three fields, each updated from the others in place. */
#include "harness.h"

KERNEL void advance(int steps, int n, double c, double *h, double *u, double *v)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 1; j < n; j++)
                u[i * n + j] -= c * (h[i * n + j] - h[i * n + j - 1]);
        for (int i = 1; i < n; i++)
            for (int j = 0; j < n; j++)
                v[i * n + j] -= c * (h[i * n + j] - h[(i - 1) * n + j]);
        for (int i = 0; i < n - 1; i++)
            for (int j = 0; j < n - 1; j++)
                h[i * n + j] -=
                    c * (u[i * n + j + 1] - u[i * n + j] + v[(i + 1) * n + j] - v[i * n + j]);
    }
}

void workload(void)
{
    int steps = dim(2, 15, 16), n = dim(11, 160, 1800);
    double *h = output_f64(n * n), *u = output_f64(n * n), *v = output_f64(n * n);
    while (timing())
        advance(steps, n, 0.3, h, u, v);
}
