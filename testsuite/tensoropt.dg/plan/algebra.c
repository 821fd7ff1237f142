/* Under fast math a chain of products is reordered where the sizes favour it.  Small integers keep
   every order exact. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffast-math -fplugin-arg-tensoropt-verbose" } */
#include "../raise/data.h"
#include <stdlib.h>

static inline void multiply(int m, int n, int k, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++)
                sum += a[i * k + p] * b[p * n + j];
            c[i * n + j] = sum;
        }
}

KERNEL void chain(int m, int n, int l, const float *a, const float *b, const float *v, float *y)
{
    float *t = malloc(sizeof *t * m * n);
    multiply(m, n, n, a, b, t);
    multiply(m, l, n, t, v, y);
    free(t);
}

KERNEL void factors(int n, const float *a, const float *b, const float *c, float *y)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j] * 2 + a[i * n + k] * c[k * n + j];
            y[i * n + j] = sum;
        }
}

HELPER float *whole(size_t count)
{
    float *array = floats(count);
    for (size_t i = 0; i < count; i++)
        array[i] = (int)(array[i] * 3) + 4;
    return array;
}

__attribute__((tensoropt("off"))) int main(void)
{
    static const int sizes[][3] = {{50, 40, 3}, {3, 40, 50}, {33, 33, 33}};
    for (int s = 0; s < 3; s++) {
        int m = sizes[s][0], n = sizes[s][1], l = sizes[s][2];
        float *y = whole(m * l), *z = whole(n * n);
        chain(m, n, l, whole(m * n), whole(n * n), whole(n * l), y);
        factors(n, whole(n * n), whole(n * n), whole(n * n), z);
        SHOW(y, m * l);
        SHOW(z, n * n);
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {matrix chain reordered} } } */
/* { dg-final { scan-log {common factors pulled out} } } */
