/* An in-place triad: the rate at which this machine streams memory.  It moves 16 bytes a step. */
#include "harness.h"

KERNEL void triad(float *restrict a, const float *restrict b, const float *restrict c, size_t n)
{
    for (size_t i = 0; i < n; i++)
        a[i] += b[i] * c[i];
}

void workload(void)
{
    size_t n = dim(400, 60000, 8000000);
    float *a = output_f32(n), *b = input_f32(n), *c = input_f32(n);
    while (timing())
        triad(a, b, c, n);
}
