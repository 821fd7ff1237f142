#include "network.h"

#include <math.h>

void scatter(int tokens, int width, const int *row, const float *gradient, float *table)
{
    for (int t = 0; t < tokens; t++)
        for (int j = 0; j < width; j++)
            table[row[t] * width + j] += gradient[t * width + j];
}

/* Gauss-Seidel sweeps, until they settle. */
int solve(int n, int limit, const float *a, const float *b, float *x)
{
    for (int sweep = 0; sweep < limit; sweep++) {
        float change = 0;
        for (int i = 0; i < n; i++) {
            float rest = b[i];
            for (int j = 0; j < n; j++)
                rest -= a[i * n + j] * x[j];
            x[i] += rest / a[i * n + i];
            change += fabsf(rest);
        }
        if (change < 1e-3f)
            return sweep;
    }
    return limit;
}
