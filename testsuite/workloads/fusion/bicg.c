/* A p and A'r in separate nests: independent, but they read the same matrix. */
#include "harness.h"

#include <string.h>

KERNEL void both_ways(int n, const float *a, const float *p, const float *r, float *q, float *s)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < n; j++)
            sum += a[i * n + j] * p[j];
        q[i] = sum;
    }
    memset(s, 0, n * sizeof *s);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            s[j] += r[i] * a[i * n + j];
}

void workload(void)
{
    int n = dim(17, 350, 3600);
    float *a = input_f32(n * n), *p = input_f32(n), *r = input_f32(n);
    float *q = output_f32(n), *s = output_f32(n);
    while (timing())
        both_ways(n, a, p, r, q, s);
}
