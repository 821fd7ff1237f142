/* A B + A C, each with a scale.  With -ffast-math one product does the work of two. */
#include "harness.h"

KERNEL void two_products(int n, float s, const float *a, const float *b, const float *c, float *y)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += s * a[i * n + k] * b[k * n + j] + s * a[i * n + k] * c[k * n + j];
            y[i * n + j] = sum;
        }
}

void workload(void)
{
    int n = dim(10, 160, 520);
    float *a = input_f32(n * n), *b = input_f32(n * n), *c = input_f32(n * n);
    float *y = output_f32(n * n);
    while (timing())
        two_products(n, 0.5f, a, b, c, y);
}
