/* Cholesky's factorisation a row at a time, with the diagonal told apart by a test. */
#include "harness.h"

#include <math.h>

KERNEL void cholesky(int n, const double *a, double *l)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double s = 0;
            for (int k = 0; k < j; k++)
                s += l[i * n + k] * l[j * n + k];
            if (i == j)
                l[i * n + j] = sqrt(a[i * n + i] - s);
            else
                l[i * n + j] = (a[i * n + j] - s) / l[j * n + j];
        }
}

void workload(void)
{
    int n = dim(13, 250, 1100);
    double *a = input_f64(n * n), *l = output_f64(n * n);
    for (int i = 0; i < n; i++)
        a[i * n + i] += n;
    while (timing())
        cholesky(n, a, l);
}
