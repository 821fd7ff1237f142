/* Dependent nests are blocked, or cut at their pivots, and keep their bits. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-verbose -fplugin-arg-tensoropt-force" } */
#include "../raise/data.h"

KERNEL void eliminate(int n, float *a)
{
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            a[i * n + k] /= a[k * n + k];
            for (int j = k + 1; j < n; j++)
                a[i * n + j] -= a[i * n + k] * a[k * n + j];
        }
}

KERNEL void solve(int n, int sides, const float *l, float *x)
{
    for (int s = 0; s < sides; s++)
        for (int i = 0; i < n; i++) {
            float rest = x[i * sides + s];
            for (int k = 0; k < i; k++)
                rest -= l[i * n + k] * x[k * sides + s];
            x[i * sides + s] = rest / l[i * n + i];
        }
}

KERNEL void shortest(int n, float *d)
{
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                float via = d[i * n + k] * 0.25f + d[k * n + j] * 0.25f;
                d[i * n + j] = via < d[i * n + j] ? via : d[i * n + j];
            }
}

__attribute__((tensoropt("off"))) int main(void)
{
    static const int sizes[] = {1, 5, 6, 7, 12, 13, 131, 455};
    for (int s = 0; s < 8; s++) {
        int n = sizes[s];
        float *a = floats(n * n), *x = floats(n * 21), *d = floats(n * n);
        for (int i = 0; i < n; i++)
            a[i * n + i] += 2 * n;
        solve(n, 21, a, x);
        eliminate(n, a);
        shortest(n, d);
        SHOW(a, n * n);
        SHOW(x, n * 21);
        SHOW(d, n * n);
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {'(eliminate|solve)': .*6x16 tile} 2 } } */
/* { dg-final { scan-log {for \(j = k \+ 1; j < n; j \+= } } } */
