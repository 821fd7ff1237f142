/* GCC folds a narrowing and a widening of vectors into nothing, though they round. */
/* { dg-do run } */
/* { dg-options "-O2 -fplugin-arg-tensoropt-force" } */
#include <stdio.h>

__attribute__((noipa)) void round_all(int n, const double *x, const int *k, double *y, double *z)
{
    for (int i = 0; i < n; i++)
        y[i] = (float)x[i];
    for (int i = 0; i < n; i++)
        z[i] = (float)k[i];
}

/* Nothing is computed here, which leaves a tile of size zero. */
__attribute__((noipa)) void clear(int n, double *y)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[j * n + i] = 0;
}

int main(void)
{
    double x[100], y[100], z[100];
    int k[100];
    for (volatile int i = 0; i < 100; i++)
        x[i] = 1.0 / (i + 3), k[i] = (1 << 30) + i;
    round_all(100, x, k, y, z);
    clear(3, y);
    for (int i = 0; i < 100; i++)
        printf("%a %a\n", y[i], z[i]);
}
/* { dg-final { scan-log "round_all" } } */
/* { dg-final { same-output } } */
