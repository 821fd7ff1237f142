/* A complex product with an infinity is left to the C library. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

#include <complex.h>
#include <math.h>

KERNEL void product(int n, float complex scale, const float complex *a, const float complex *b,
                    float complex *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += scale * a[i * n + k] * conjf(b[k * n + j]);
}

KERNEL void in_place(int n, float complex *a)
{
    for (int j = 0; j < n; j++)
        for (int i = 1; i < n; i++)
            a[i * n + j] *= a[j];
}

int main(void)
{
    int n = 18, infinite = 0;
    float *a = floats(2 * n * n), *b = floats(2 * n * n), *c = floats(2 * n * n);
    product(n, 1 + 2 * I, (void *)a, (void *)b, (void *)c);
    in_place(n, (void *)c);
    SHOW(c, 2 * n * n);
    b[2 * n * n - 2] = NAN, b[2 * n * n - 1] = INFINITY;
    product(n, 1 + 2 * I, (void *)a, (void *)b, (void *)c);
    for (int i = 0; i < 2 * n * n; i++)
        infinite += isinf(c[i]) != 0;
    printf("%d\n", infinite);
}
/* { dg-final { scan-raised {^region in product } 1 } } */
/* { dg-final { scan-raised {^assume 'b\[k \* n \+ j\]' is less than} } } */
/* { dg-final { scan-raised {^refused.*may have to recover an infinity} } } */
/* { dg-final { same-output } } */
