/* Arrays are temporary only if nothing can read them afterwards. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

#include <stdlib.h>

KERNEL void observe(void)
{
}

KERNEL void between(int n, const float *x, float *y)
{
    float *first = malloc(n * sizeof *first);
    for (int i = 0; i < n; i++)
        first[i] = x[i] * 2;
    float *second = calloc(n, sizeof *second);
    if (!second)
        abort();
    for (int i = 0; i < n; i++)
        second[i] += first[i] * first[i];
    for (int i = 0; i < n; i++)
        y[i] = second[i] - first[i];
    free(second);
    free(first);
}

KERNEL void carried(int rounds, int n, const float *x, float *y)
{
    float *state = calloc(n, sizeof *state);
    for (int t = 0; t < rounds; t++) {
        for (int i = 0; i < n; i++)
            state[i] += x[i];
        for (int i = 0; i < n; i++)
            y[i] *= state[i];
        observe();
    }
    free(state);
}

KERNEL float read_later(int m, int n, const float *x)
{
    float *kept = malloc(m * n * sizeof *kept), sum = 0;
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++)
            kept[i * n + j] = x[j] * i;
        observe();
    }
    for (int k = 0; k < m * n; k++)
        sum += kept[k];
    free(kept);
    return sum;
}

KERNEL void per_row(int m, int n, const float *x, float *y)
{
    for (int i = 0; i < m; i++) {
        float row[n];
        for (int j = 0; j < n; j++)
            row[j] = x[i] * x[j];
        for (int j = 0; j < n; j++)
            y[i] += row[j] * row[n - 1 - j];
    }
}

KERNEL void halve(int n, const float *x, float *y)
{
    int half = n / 2;
    float *square = malloc(n * sizeof *square);
    for (int i = 0; i < n; i++)
        square[i] = x[i] * x[i];
    for (int i = 0; i < half; i++)
        y[i] += square[2 * i] - square[2 * i + 1];
    free(square);
}

int main(void)
{
    int n = 77;
    float *x = floats(n), *y = floats(n);
    between(n, x, y);
    carried(3, n, x, y);
    printf("%a\n", read_later(5, n, x));
    per_row(n, n, x, y);
    halve(n, x, y);
    SHOW(y, n);
}
/* { dg-final { scan-raised {^region in between .*3 nests} } } */
/* { dg-final { scan-raised {^tensor first: f32, temporary} } } */
/* { dg-final { scan-raised {^tensor second: f32, private} } } */
/* { dg-final { scan-raised {^tensor state: f32, visible} } } */
/* { dg-final { scan-raised {^tensor kept: f32, visible} } } */
/* { dg-final { scan-raised {^tensor row: f32, private, rank 2} } } */
/* { dg-final { scan-raised {^assume n >= 2\*half$} } } */
/* { dg-final { same-output } } */
