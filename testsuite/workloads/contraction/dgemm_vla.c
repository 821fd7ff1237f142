/* C = alpha A B + beta C on variable-length arrays, in cache-friendly order. */
#include "harness.h"

KERNEL void dgemm(int m, int n, int k, double alpha, double beta, double a[m][k], double b[k][n],
                  double c[m][n])
{
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++)
            c[i][j] *= beta;
        for (int p = 0; p < k; p++)
            for (int j = 0; j < n; j++)
                c[i][j] += alpha * a[i][p] * b[p][j];
    }
}

void workload(void)
{
    int m = dim(12, 190, 900), n = dim(16, 200, 1000), k = dim(14, 210, 1100);
    void *a = input_f64(m * k), *b = input_f64(k * n), *c = output_f64(m * n);
    while (timing())
        dgemm(m, n, k, 1.5, 0.5, a, b, c);
}
