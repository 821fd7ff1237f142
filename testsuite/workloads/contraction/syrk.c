/* A rank-k update of a lower triangle. */
#include "harness.h"

KERNEL void syrk(int n, int k, double alpha, double beta, const double *a, double *c)
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++)
            c[i * n + j] *= beta;
        for (int p = 0; p < k; p++)
            for (int j = 0; j <= i; j++)
                c[i * n + j] += alpha * a[i * k + p] * a[j * k + p];
    }
}

void workload(void)
{
    int n = dim(12, 200, 800), k = dim(10, 170, 650);
    double *a = input_f64(n * k), *c = output_f64(n * n);
    while (timing())
        syrk(n, k, 1.5, 0.75, a, c);
}
