/* Loops that count down, step, bump pointers or use unsigned counters. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

KERNEL void downward(size_t m, unsigned n, const float *a, const float *x, float *y)
{
    for (size_t i = m; i-- > 0;)
        for (unsigned j = n; j != 0; j--)
            y[i] += a[i * n + j - 1] * x[j - 1];
}

KERNEL void stepped(int m, int n, int step, const float *a, float *y)
{
    for (int j = 0; j < n; j++)
        for (int i = 1; i <= m; i += step)
            y[j] += a[(i - 1) * n + j];
}

KERNEL const float *bumped(int m, int n, const float *w, const float *x, float *y)
{
    for (float *end = y + m; y != end; y++) {
        float sum = *w++;
        for (const float *p = x; p < x + n;)
            sum += *w++ * *p++;
        *y = sum;
    }
    return w;
}

KERNEL void at_least_once(int m, int n, const float *a, float *y)
{
    int i = 0;
    do {
        int j = 0;
        do
            y[j] += a[i * n + j];
        while (++j < n);
    } while (++i < m);
}

KERNEL void with_remainder(int m, int n, const float *a, float *y)
{
    for (int i = 0; i < m; i++) {
        int j = 0;
        for (; j + 2 <= n; j += 2) {
            y[i] += a[i * n + j];
            y[i] -= a[i * n + j + 1];
        }
        for (; j < n; j++)
            y[i] *= a[i * n + j];
    }
}

KERNEL void two_tests(int m, int n, int limit, const float *a, float *y)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n && j < i + limit; j++)
            y[i] += a[i * n + j];
}

KERNEL void wraps(unsigned char start, int m, int n, const float *a, float *y)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            y[i] += a[(unsigned char)(start + j)];
}

int main(void)
{
    for (int n = 0; n < 70; n += n < 4 ? 1 : 31) {
        int m = 19;
        float *a = floats(m * (n + 1)), *x = floats(n), *y = floats(m + n), *table = floats(256);
        downward(m, n, a, x, y);
        stepped(m, n, 1, a, y);
        stepped(m, n, 4, a, y);
        printf("%td\n", bumped(m, n, a, x, y) - a);
        at_least_once(m - 1, n, a, y);
        at_least_once(-3, n, a, y);
        with_remainder(m, n, a, y);
        two_tests(m, n, -2, a, y);
        wraps(3, m, n, table, y);
        wraps(250, m, n, table, y);
        SHOW(y, m + n);
    }
}
/* { dg-final { scan-raised {^region in (downward|stepped|bumped|at_least_once|with_remainder|two_tests|wraps) } 7 } } */
/* { dg-final { scan-raised {^refused.*(wrap|count|advance)} 0 } } */
/* { dg-final { same-output } } */
