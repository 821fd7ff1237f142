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

typedef float loose_float __attribute__((aligned(1)));

/* Strides in bytes may make elements overlap in part. */
KERNEL void blend_bytes(int n, const float *x, char *y, long row, long column)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            *(loose_float *)(y + (i + 1) * row + j * column) = x[i] * x[j];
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
        blend_bytes(N, x, (char *)(y + 2 * N), 4 * batch + s % 3, row + s % 4);
        SHOW(y, 64 * N * N);
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {guard: max\([^\n]*so that the rows of 'y'} 5 } } */
/* { dg-final { scan-log {a stride is a whole number of elements} } } */
