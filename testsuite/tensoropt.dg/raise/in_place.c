/* Calls whose output is their input run the kernel; those that overlap otherwise do not. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fplugin-arg-tensoropt-profile=in_place.jsonl -fdump-tree-all" } */
#include "data.h"

#include <math.h>

KERNEL void chain(int n, const float *a, const float *b, float *y)
{
    float t[n];
    for (int i = 0; i < n; i++)
        t[i] = a[i] * b[i];
    for (int i = 0; i < n; i++)
        y[i] = t[i] > 0 ? t[i] + a[i] : b[i];
}

KERNEL void softmax(int m, int n, const float *x, int ldx, float *y, int ldy)
{
    for (int i = 0; i < m; i++) {
        float top = x[i * ldx], sum = 0;
        for (int j = 1; j < n; j++)
            top = x[i * ldx + j] > top ? x[i * ldx + j] : top;
        for (int j = 0; j < n; j++)
            sum += y[i * ldy + j] = expf(x[i * ldx + j] - top);
        for (int j = 0; j < n; j++)
            y[i * ldy + j] /= sum;
    }
}

KERNEL void centre(int m, int n, const float *x, float *mean, float *y)
{
    for (int j = 0; j < n; j++) {
        mean[j] = 0;
        for (int i = 0; i < m; i++)
            mean[j] += x[i * n + j];
    }
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            y[i * n + j] = x[i * n + j] - mean[j] / m;
}

KERNEL void rotate(int m, int half, const float *x, const float *angle, float *y)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < half; j++) {
            float u = x[2 * (i * half + j)], v = x[2 * (i * half + j) + 1];
            y[2 * (i * half + j)] = u * angle[j] - v;
            y[2 * (i * half + j) + 1] = v * angle[j] + u;
        }
}

KERNEL void residual(int m, int n, int k, const float *a, const float *b, const float *c, float *d)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++)
                sum += a[i * k + p] * b[p * n + j];
            d[i * n + j] = sum + 0.5f * c[i * n + j];
        }
}

KERNEL void rows(int m, int n, float **x, float **y)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            y[i][j] = x[i][j] * x[i][j] - 1;
}

/* In place, this is a recurrence. */
KERNEL void smooth(int n, const float *from, float *to)
{
    for (int i = 1; i < n; i++)
        to[i] = from[i - 1] + from[i];
}

int main(void)
{
    remove("in_place.jsonl");
    for (int n = 3; n < 80; n += 17) {
        int m = n / 2 + 1, k = 1500;
        float *x = floats(m * n + 1), *y = floats(m * n), *w = floats(m * n), *table[m];
        chain(m * n, x, y, x);
        chain(m * n, x, y, y);
        chain(m * n, y, y, y);
        chain(m * n, x, w, y);
        SHOW(y, m * n);
        softmax(m, n, x, n, x, n);
        softmax(m, n, w, n, y, n);
        centre(m, n, x, w, x);
        rotate(m, n / 2, x, w, x);
        residual(m, n, k, floats(m * k), floats(k * n), x, x);
        for (int i = 0; i < m; i++)
            table[i] = y + i * n;
        rows(m, n, table, table);
        SHOW(x, m * n);
        SHOW(y, m * n);
        if (n == 37) {
            chain(m * n, x, y, x + 1);
            softmax(m, n - 2, x, n - 1, x, n);
            smooth(n, x, x);
            SHOW(x, m * n);
        }
    }
}
/* { dg-final { scan-raised {^assume 'y' and 'x' are the same array or do not overlap} 4 } } */
/* { dg-final { scan-raised {^assume 'to' and 'from' do not overlap} } } */
/* { dg-final { scan-file in_place.jsonl {overlap[^"]*": ?[1-9][0-9]*} 3 } } */
/* { dg-final { scan-file in_place.jsonl {overlap": ?1\M} 3 } } */
/* { dg-final { same-output } } */
