/* An output larger than the caches is stored past them, from any alignment, and in place. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force" } */
#include "../raise/data.h"

KERNEL void blend(int n, const float *x, const float *z, float *y)
{
    for (int i = 0; i < n; i++)
        y[i] = x[i] * 0.3f + z[i];
}

__attribute__((tensoropt("off"))) int main(void)
{
    int n = 9000001;
    float *x = floats(n + 3), *z = floats(n), *y = floats(n + 3);
    blend(n, x, z, y);
    blend(n, y, z, x + 3);
    blend(n, y + 1, z, y + 1);
    SHOW(x, n + 3);
    SHOW(y, n + 3);
}

/* { dg-final { same-output } } */
