/* Forward substitution with many right-hand sides. */
#include "harness.h"

KERNEL void solve(int n, int sides, const double *l, double *x)
{
    for (int s = 0; s < sides; s++)
        for (int i = 0; i < n; i++) {
            double rest = x[i * sides + s];
            for (int k = 0; k < i; k++)
                rest -= l[i * n + k] * x[k * sides + s];
            x[i * sides + s] = rest / l[i * n + i];
        }
}

void workload(void)
{
    int n = dim(12, 200, 800), sides = dim(7, 150, 550);
    double *l = input_f64(n * n), *x = output_f64(n * sides);
    for (int i = 0; i < n; i++)
        l[i * n + i] += n;
    while (timing())
        solve(n, sides, l, x);
}
