/* An unpadded convolution over a volume, summed straight into its output. */
#include "harness.h"

KERNEL void conv3d(int co, int ci, int n, int k, float y[co][n - k + 1][n - k + 1][n - k + 1],
                   float x[ci][n][n][n], float w[co][ci][k][k][k])
{
    int m = n - k + 1;
    for (int o = 0; o < co; o++)
        for (int d = 0; d < m; d++)
            for (int r = 0; r < m; r++)
                for (int c = 0; c < m; c++) {
                    y[o][d][r][c] = 0;
                    for (int i = 0; i < ci; i++)
                        for (int s = 0; s < k; s++)
                            for (int t = 0; t < k; t++)
                                for (int u = 0; u < k; u++)
                                    y[o][d][r][c] += w[o][i][s][t][u] * x[i][d + s][r + t][c + u];
                }
}

void workload(void)
{
    int co = dim(2, 8, 20), ci = dim(1, 4, 10), n = dim(6, 16, 32), k = dim(3, 3, 3), m = n - k + 1;
    void *x = input_f32(ci * n * n * n), *w = input_f32(co * ci * k * k * k);
    void *y = output_f32(co * m * m * m);
    while (timing())
        conv3d(co, ci, n, k, y, x, w);
}
