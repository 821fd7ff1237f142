/* B = U B in place, for an upper triangular U. */
#include "harness.h"

KERNEL void trmm(int m, int n, const double *u, double *b)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = i; k < m; k++)
                sum += u[i * m + k] * b[k * n + j];
            b[i * n + j] = sum;
        }
}

void workload(void)
{
    int m = dim(11, 190, 700), n = dim(13, 210, 750);
    double *u = input_f64(m * m), *b = output_f64(m * n);
    while (timing())
        trmm(m, n, u, b);
}
