/* A view's strides may come in any order.  Where its elements coincide, the original loops run. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fplugin-arg-tensoropt-verbose" } */
#include "data.h"

KERNEL void blend(int n, const float *x, float *y, long batch, long row, long column)
{
    for (int b = 0; b < 2; b++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                y[b * batch + i * row + j * column] = y[b * batch + i * row + j * column] / 2 + x[b + i] * x[j];
}

KERNEL void blend_rows(int n, const float *x, float *y, long batch, long row)
{
    for (int b = 0; b < 2; b++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                y[b * batch + i * row + j] = y[b * batch + i * row + j] / 2 + x[b + i] * x[j];
}

__attribute__((tensoropt("off"))) int main(void)
{
    enum { N = 9, STRIDES = 11 };
    const long strides[STRIDES] = {0, 1, 2, N - 1, N, 2 * N - 1, 2 * N, N * N - 1, N * N, 2 * N * N, -1};
    const float *x = floats(N + 1);
    float *y = floats(64 * N * N);
    for (int s = 0; s < STRIDES * STRIDES * STRIDES; s++) {
        long batch = strides[s % STRIDES], row = strides[s / STRIDES % STRIDES];
        blend(N, x, y + 2 * N, batch, row, strides[s / STRIDES / STRIDES]);
        blend_rows(N, x, y + 2 * N, batch, row);
        SHOW(y, 64 * N * N);
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {guard: max\([^\n]*so that the rows of 'y'} 4 } } */
