/* g = A'(A x - b): two passes over one matrix, the second down its columns. */
#include "harness.h"

KERNEL void gradient(int m, int n, const double *a, const double *x, const double *b, double *r,
                     double *g)
{
    for (int i = 0; i < m; i++) {
        r[i] = -b[i];
        for (int j = 0; j < n; j++)
            r[i] += a[i * n + j] * x[j];
    }
    for (int j = 0; j < n; j++) {
        g[j] = 0.0;
        for (int i = 0; i < m; i++)
            g[j] += a[i * n + j] * r[i];
    }
}

void workload(void)
{
    int m = dim(20, 300, 3000), n = dim(14, 250, 2500);
    double *a = input_f64(m * n), *x = input_f64(n), *b = input_f64(m);
    double *r = output_f64(m), *g = output_f64(n);
    while (timing())
        gradient(m, n, a, x, b, r, g);
}
