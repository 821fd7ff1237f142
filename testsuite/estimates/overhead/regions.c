/* Built twice, with NAME as `plain` and as `profiled`. */
#include "regions.h"

static void product(int n, int k, const float *a, const float *b, float *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++)
                sum += a[i * k + p] * b[p * n + j];
            c[i * n + j] = sum;
        }
}

static void recurrence(int n, int k, const float *a, const float *b, float *c)
{
    float x = 0;
    for (int i = 0; i < n; i++)
        for (int p = 0; p < k; p++)
            c[i * k + p] = x = x * a[i] + b[p];
}

const struct regions NAME = {product, recurrence};
