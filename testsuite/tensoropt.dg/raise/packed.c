/* Triangles stored without gaps, by a running index or by formula. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fplugin-arg-tensoropt-profile=packed.jsonl -fdump-tree-all" } */
#include "data.h"

KERNEL int distances(int m, int n, const float *x, float *d)
{
    int k = 0;
    for (int i = 0; i < m; i++)
        for (int j = i + 1; j < m; j++) {
            float sum = 0;
            for (int p = 0; p < n; p++)
                sum += (x[i * n + p] - x[j * n + p]) * (x[i * n + p] - x[j * n + p]);
            d[k++] = sum;
        }
    return k;
}

KERNEL void lower_times(int n, const float *packed, const float *x, float *y)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j <= i; j++)
            sum += *packed++ * x[j];
        y[i] = sum;
    }
}

KERNEL void gram(int m, int n, const float *x, float *g)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j <= i; j++)
            for (int p = 0; p < n; p++)
                g[i * (i + 1) / 2 + j] += x[i * n + p] * x[j * n + p];
}

/* Each row runs on into the next, so the rows must keep their order. */
KERNEL void overrun(int m, const float *x, float *g)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j <= i + 1; j++)
            g[i * (i + 1) / 2 + j] = g[i * (i + 1) / 2 + j] * x[i] + x[j];
}

int main(void)
{
    remove("packed.jsonl");
    for (int m = 2; m < 70; m += 13) {
        int n = 75 - m, cells = m * (m + 1) / 2;
        /* Side by side, so that a range that is too wide would fail the guard. */
        float *d = floats(2 * cells - m + m * n + m), *x = d + cells - m, *g = x + m * n;
        printf("%d\n", distances(m, n, x, d));
        gram(m, n, x, g);
        lower_times(m, g, x, g + cells);
        overrun(m, x, g);
        SHOW(d, 2 * cells + m * n);
    }
}
/* { dg-final { scan-raised {^tensor (d|g): f32, visible, rank 2} 2 } } */
/* { dg-final { scan-raised {^refused at line (9|21|31):} 0 } } */
/* { dg-final { scan-file packed.jsonl {"line":21,"calls":1} } } */
/* { dg-final { scan-file packed.jsonl {(overlap|direction|length)": ?[1-9]} 0 } } */
/* { dg-final { same-output } } */
