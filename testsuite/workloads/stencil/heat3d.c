/* Heat in a box: a seven-point sweep there, and another back. */
#include "harness.h"

static void sweep(int n, double to[n][n][n], double from[n][n][n])
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++)
                to[i][j][k] = 0.4 * from[i][j][k] +
                              0.1 * (from[i - 1][j][k] + from[i + 1][j][k] + from[i][j - 1][k] +
                                     from[i][j + 1][k] + from[i][j][k - 1] + from[i][j][k + 1]);
}

KERNEL void heat(int steps, int n, double a[n][n][n], double b[n][n][n])
{
    for (int t = 0; t < steps; t += 2) {
        sweep(n, b, a);
        sweep(n, a, b);
    }
}

void workload(void)
{
    int steps = dim(2, 12, 16), n = dim(7, 36, 180);
    void *a = output_f64(n * n * n), *b = output_f64(n * n * n);
    while (timing())
        heat(steps, n, a, b);
}
