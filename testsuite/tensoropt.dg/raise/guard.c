/* The guard with many arrays, and with sizes whose products overflow. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

#define STEP(to, from)                                                                             \
    for (int i = 0; i < n; i++)                                                                    \
        array[to][i] = array[from][i] * 0.5f + array[(from) + 1][n - 1 - i];

KERNEL void many(int n, float *const *array)
{
    STEP(0, 8) STEP(1, 10) STEP(2, 12) STEP(3, 14) STEP(4, 16) STEP(5, 18) STEP(6, 20)
}

KERNEL void planes(long l, long m, long n, long used, const float *x, float *y)
{
    for (long j = 0; j < n; j++)
        for (long p = 0; p < used; p++)
            for (long i = 0; i < 1 + p * m; i++)
                y[j + 1] += x[(p * l + i) * l * n + j];
}

int main(void)
{
    int n = 50;
    for (int twin = 0; twin < 22; twin++) {
        float *array[22];
        for (int a = 0; a < 22; a++)
            array[a] = floats(n);
        array[twin] = array[3];
        many(n, array);
        for (int a = 0; a < 7; a++)
            SHOW(array[a], n);
    }
    float *y = floats(n + 1);
    for (int bits = 20; bits < 63; bits++)
        planes(1L << bits, 1L << bits, n, 1, y, y);
    SHOW(y, n + 1);
}
/* { dg-final { scan-raised {^assume none of the 7 arrays that are written overlaps} } } */
/* { dg-final { scan-raised {^region in planes } } } */
/* { dg-final { same-output } } */
