/* Bounds and pointers in memory are read only where the source reads them. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

struct matrix {
    int rows, cols;
    float *data;
};

KERNEL void optional(int m, int n, float *y, const struct matrix *bias)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            y[i * n + j] *= 2;
            if (bias)
                y[i * n + j] += bias->data[j * bias->cols];
        }
}

KERNEL void triangle(int n, float *y, const struct matrix *a)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i - 1; j++)
            y[i] += a->data[i * a->cols + j];
}

KERNEL void either_arm(int m, int n, const float *x, struct matrix *y)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++)
            if (x[i] > 0)
                y->data[i * n + j] = x[i];
            else
                y->data[i * n + j] = -1;
}

KERNEL void on_data(int m, int n, const float *x, struct matrix *y)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++)
            if (x[i] > 5)
                y->data[i * n + j] = x[i];
}

KERNEL void divides(int m, int n, int parts, const float *x, float *y)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            y[i] += x[j + m / parts];
}

KERNEL void chosen(int transposed, int n, const float *a, const float *b, float *y)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[i] += (transposed ? a : b)[transposed ? j * n + i : i * n + j];
}

KERNEL void own_index(int n, int *table)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            table[i * n + j] = table[table[0] & 7] + j;
}

int main(void)
{
    int n = 21, *table = (int *)floats(n * n);
    struct matrix a = {n, n, floats(n * n)};
    float *x = floats(2 * n), *y = floats(n * n);
    optional(n, n, y, NULL);
    optional(n, n, y, &a);
    triangle(2, y, NULL);
    triangle(n, y, &a);
    divides(n, 0, 0, NULL, y);
    divides(n, n, 2, x, y);
    chosen(0, n, NULL, a.data, y);
    chosen(1, n, a.data, NULL, y);
    SHOW(y, n * n);
    on_data(n, n, x, NULL);
    either_arm(n, n, x, &a);
    SHOW(a.data, n * n);
    own_index(n, table);
    SHOW(table, n * n);
}
/* { dg-final { scan-raised {^region in (optional|triangle|either_arm|divides|chosen) } 5 } } */
/* { dg-final { scan-raised {^refused.*'y->data' is needed before the loops start} } } */
/* { dg-final { scan-raised {^refused.*depends on '\*table', which the loops also write} } } */
/* { dg-final { same-output } } */
