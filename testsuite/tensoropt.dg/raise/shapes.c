/* How offsets become subscripts. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

#include <string.h>

KERNEL void last_column(int n, float *a)
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            a[i * n + j] += a[i * n + n - 1 - j];
        a[i * n + n - 1] = a[i * n + i];
    }
}

KERNEL void diagonal(float a[40][40])
{
    for (int i = 0; i < 40; i++)
        for (int j = 0; j < i; j++)
            a[i][j] -= a[j][j] * a[i][39 - i];
}

KERNEL void heads(int rows, int width, int heads, const float *x, float *y)
{
    int size = width / heads;
    for (int r = 0; r < rows; r++)
        for (int h = 0; h < heads; h++)
            for (int i = 0; i < size; i++)
                y[r * width + h * size + i] += x[h] * x[i];
}

KERNEL void flat(int m, int n, const float *x, float *y)
{
    for (int i = 0; i < m; i++) {
        memset(y + i * n, 0, n * sizeof *y);
        for (int j = 0; j < n; j++)
            y[i * n + j] += x[i] * x[j];
    }
    for (int k = 0; k < m * n; k++)
        y[k] += x[k / n] - x[k % n];
}

KERNEL void carved(int m, int n, int from, int to, float *arena)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            arena[to + j * m + i] += arena[from + i * n + j];
}

KERNEL void blocks(int n, int ld, const float *a, float *c)
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i * ld + j] += 0.1f * a[i * ld + k] * a[k * ld + j];
}

KERNEL void clamped(int m, int n, int rows, const float *x, float *y)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int u = -2; u <= 2; u++) {
                int r = i + u, c = j - u;
                if (r < 0)
                    r = 0;
                else if (r >= rows)
                    r = rows - 1;
                c = c < 0 ? 0 : c > n - 1 ? n - 1 : c;
                y[i * n + j] += x[r * n + c];
            }
}

int main(void)
{
    float *a = floats(1600), *x = floats(40);
    last_column(23, a);
    diagonal((float(*)[40])a);
    heads(20, 36, 3, x, a);
    heads(20, 35, 3, x, a);
    SHOW(a, 1600);
    for (int rows = 0; rows < 4; rows++)
        clamped(20, 19, rows, floats(4 * 19) + 19, a);
    SHOW(a, 1600);
    flat(21, 37, x, a);
    carved(20, 30, 0, 700, a);
    carved(20, 30, 100, 500, a);
    SHOW(a, 1600);
    for (int shift = 16; shift < 26; shift++) {
        a = floats(1600);
        blocks(18, 40, a, a + shift);
        SHOW(a, 1600);
    }
}
/* { dg-final { scan-raised {a\[i\]\[n - 1\] = a\[i\]\[i\]} } } */
/* { dg-final { scan-raised {a\[j\]\[j\] \* a\[i\]\[39 - i\]} } } */
/* { dg-final { scan-raised {y\[r\]\[h\]\[i\] = } } } */
/* { dg-final { scan-raised {^region in flat .*2 nests} } } */
/* { dg-final { scan-raised {y\[k_row\]\[k_column\] = } } } */
/* { dg-final { scan-raised {'arena' and 'arena' do not overlap} } } */
/* { dg-final { scan-raised {ld >= n, so that the rows of 'c' do not overlap} } } */
/* { dg-final { scan-raised {^region in clamped } 1 } } */
/* { dg-final { same-output } } */
