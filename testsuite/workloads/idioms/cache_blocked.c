/* A product that its author has already tiled for the cache. */
#include "harness.h"

#define TILE 32
#define MIN(a, b) ((a) < (b) ? (a) : (b))

KERNEL void blocked(int n, const double *a, const double *b, double *c)
{
    for (int ii = 0; ii < n; ii += TILE)
        for (int kk = 0; kk < n; kk += TILE)
            for (int jj = 0; jj < n; jj += TILE)
                for (int i = ii; i < MIN(ii + TILE, n); i++)
                    for (int k = kk; k < MIN(kk + TILE, n); k++)
                        for (int j = jj; j < MIN(jj + TILE, n); j++)
                            c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void workload(void)
{
    int n = dim(12, 190, 780);
    double *a = input_f64(n * n), *b = input_f64(n * n), *c = output_f64(n * n);
    while (timing())
        blocked(n, a, b, c);
}
