/* A product that skips zeros gets a tile where there are none, and skips them where there are. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-verbose" } */
#include "../raise/data.h"

#include <xmmintrin.h>

KERNEL void multiply(int m, int n, int depth, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++)
        for (int p = 0; p < depth; p++) {
            if (a[i * depth + p] == 0)
                continue;
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * depth + p] * b[p * n + j];
        }
}

/* Row 0 of `a` is never read. */
KERNEL void below_diagonal(int n, const float *a, const float *b, float *c)
{
    for (int i = 0; i < n; i++)
        for (int p = 0; p < n; p++)
            for (int j = 0; j < i; j++)
                if (a[(n - 1 - i) * n + p] != 0)
                    c[i * n + j] += a[(n - 1 - i) * n + p] * b[p * n + j];
}

__attribute__((tensoropt("off"))) int main(void)
{
    const float factors[] = {1, 0, -0.0f, 1e-42f, __builtin_nanf("")};
    const unsigned SUBNORMALS_ARE_ZERO = 0x40;
    _mm_setcsr(_mm_getcsr() | SUBNORMALS_ARE_ZERO);
    for (int n = 3; n < 100; n += n / 2)
        for (int f = 0; f < 5; f++)
            for (int at = 0; at < n * n; at += (n * n - 1) / 2) {
                float *a = floats(n * n), *b = floats(n * n), *c = floats(n * n);
                a[at] = factors[f];
                b[at % n * n] = __builtin_inff();
                multiply(n, n, n, a, b, c);
                SHOW(c, n * n);
                c = floats(n * n);
                below_diagonal(n, floats((n - 1) * n), b, c);
                SHOW(c, n * n);
            }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {rewrote 'multiply': matmul f32; AVX2, \dx\d+ tile} } } */
/* { dg-final { scan-log {guard: 'a\[i \* depth \+ p\]' is never zero} } } */
/* { dg-final { scan-log {is never zero} 1 } } */
