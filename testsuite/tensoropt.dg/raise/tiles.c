/* Tiling by hand is undone only where that keeps the order of each sum. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))

KERNEL void any_tile(int n, int tile, const float *a, const float *b, float *c)
{
    for (int kk = 0; kk < n; kk += tile)
        for (int jj = 0; jj < n; jj += tile)
            for (int i = 0; i < n; i++)
                for (int k = kk; k < kk + tile && k < n; k++)
                    for (int j = jj; j < MIN(jj + tile, n); j++)
                        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL void two_sums(int n, const float *a, float *c)
{
    for (int i = 0; i < n; i++)
        for (int kk = 0; kk < n; kk += 8)
            for (int j = 0; j < n; j++)
                for (int k = kk; k < MIN(kk + 8, n); k++)
                    c[i] += a[j * n + k] * a[i];
}

KERNEL void skewed(int n, const float *a, float *c)
{
    for (int kk = 0; kk < n; kk += 8)
        for (int i = 0; i < n; i++)
            for (int k = kk; k < MIN(kk + 8, n); k++)
                c[i + k] += a[i * n + k];
}

KERNEL void partial_sums(int n, const float *a, float *c)
{
    for (int kk = 0; kk < n; kk += 8)
        for (int i = 0; i < n; i++) {
            float sum = 0;
            for (int k = kk; k < MIN(kk + 8, n); k++)
                sum += a[i * n + k];
            c[i] += sum;
        }
}

int main(void)
{
    int n = 37;
    float *a = floats(n * n), *b = floats(n * n), *c = floats(n * n);
    any_tile(n, 16, a, b, c);
    any_tile(n, 100, a, b, c);
    two_sums(n, a, c);
    skewed(n, a, c);
    partial_sums(n, a, c);
    SHOW(c, n * n);
}
/* { dg-final { scan-raised {^region in (any_tile|two_sums|skewed|partial_sums) } 4 } } */
/* { dg-final { scan-raised {for \(kk_step = } 3 } } */
/* { dg-final { scan-raised {for \(jj_step = } 0 } } */
/* { dg-final { same-output } } */
