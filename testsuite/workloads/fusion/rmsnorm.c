/* A one-row helper for the root-mean-square norm, called for each token. */
#include "harness.h"

#include <math.h>

static void rmsnorm(float *y, const float *x, const float *gain, int n)
{
    float squares = 0;
    for (int i = 0; i < n; i++)
        squares += x[i] * x[i];
    float scale = 1 / sqrtf(squares / n + 1e-6f);
    for (int i = 0; i < n; i++)
        y[i] = gain[i] * (scale * x[i]);
}

KERNEL void norm_tokens(float *y, const float *x, const float *gain, int tokens, int n)
{
    for (int t = 0; t < tokens; t++)
        rmsnorm(y + (size_t)t * n, x + (size_t)t * n, gain, n);
}

void workload(void)
{
    int tokens = dim(3, 96, 2048), n = dim(40, 512, 2048);
    float *x = input_f32(tokens * n), *gain = input_f32(n), *y = output_f32(tokens * n);
    while (timing())
        norm_tokens(y, x, gain, tokens, n);
}
