/* Loops unrolled by hand are rolled up again, unless that would change the order. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

KERNEL void sums(int m, int n, const float *a, const float *x, float *y)
{
    for (int i = 0; i < m; i++) {
        const float *row = a + i * n;
        float sum = 0;
        for (int k = 0; k < n % 5; k++)
            sum += row[k] * x[k];
        for (int k = n % 5; k < n; k += 5)
            sum = sum + row[k] * x[k] + row[k + 1] * x[k + 1] + row[k + 2] * x[k + 2] +
                  row[k + 3] * x[k + 3] + row[k + 4] * x[k + 4];
        y[i] = sum;
    }
}

#define STEP(u) c[i * n + j + u] += a[i * n + k] * b[k * n + j + u];

KERNEL void outputs(int m, int n, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++)
        for (int k = 0; k < n; k++) {
            int j = 0;
            for (; j + 8 <= n; j += 8) {
                STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
            }
            for (; j < n; j++)
                STEP(0)
        }
}

KERNEL void two_by_two(int m, int n, float **a, const float *b, float *c)
{
    for (int i = 0; i + 1 < m; i += 2)
        for (int j = 0; j + 1 < n; j += 2) {
            float s00 = 0, s10 = 0, s01 = 0, s11 = 0;
            for (int k = 0; k < n; k++) {
                s00 += a[i][k] * b[k * n + j];
                s10 += a[i + 1][k] * b[k * n + j];
                s01 += a[i][k] * b[k * n + j + 1];
                s11 += a[i + 1][k] * b[k * n + j + 1];
            }
            c[i * n + j] = s00;
            c[i * n + j + 1] = s01;
            c[(i + 1) * n + j] = s10;
            c[(i + 1) * n + j + 1] = s11;
        }
}

KERNEL void bumped(unsigned n, const float *from, float *to)
{
    for (unsigned blocks = n >> 2; blocks > 0; blocks--) {
        float p = *from++, q = *from++, r = *from++, s = *from++;
        *to++ = p * p + 1;
        *to++ = q * q + 1;
        *to++ = r * r + 1;
        *to++ = s * s + 1;
    }
}

/* One at a time, each would see what its neighbour has just stored. */
KERNEL void both_at_once(int n, float *v)
{
    for (int i = 1; i + 1 < n; i += 2) {
        float p = v[i - 1], q = v[i];
        v[i] += p;
        v[i + 1] += q;
    }
}

/* The two terms of each step meet in one element, so the loop over 'j' stays outermost. */
KERNEL void interleaved(int m, int n, const float *a, float *w)
{
    for (int i = 0; i + 1 < m; i += 2)
        for (int j = 0; j < n; j++)
            w[0] = w[0] + a[i * n + j] + a[(i + 1) * n + j];
}

int main(void)
{
    for (int n = 1; n < 60; n += 7) {
        int m = n / 2 + 2;
        float *a = floats(m * n), *b = floats(n * n), *c = floats(m * n), *rows[m];
        for (int i = 0; i < m; i++)
            rows[i] = a + i * n;
        sums(m, n, a, b, c);
        outputs(m, n, a, b, c);
        SHOW(c, m * n);
        two_by_two(m, n, rows, b, c);
        bumped(m * n, c, a);
        bumped(m * n, a, a);
        both_at_once(m * n, a);
        interleaved(m, n, a, c);
        SHOW(a, m * n);
        SHOW(c, m * n);
    }
}
/* { dg-final { scan-raised {^region in (sums|two_by_two) .* 3 statements} 2 } } */
/* { dg-final { scan-raised {^region in (outputs|bumped) .* 1 statements} 2 } } */
/* { dg-final { scan-raised {^ +for \([jk] = 0; [jk] < n; [jk]\+\+\)} 5 } } */
/* { dg-final { scan-raised {^ +v\[2\*i_step \+ 2\] = } } } */
/* { dg-final { scan-raised {^for \(i_step = 0; i_step < floor\(m/2\)} } } */
/* { dg-final { same-output } } */
