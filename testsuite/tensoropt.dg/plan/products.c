/* Products at sizes around each edge: a vector, a frame, a cache block, and a single row. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-verbose -fplugin-arg-tensoropt-force" } */
#include "../raise/data.h"

KERNEL void product(int m, int n, int k, float alpha, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++)
                sum += alpha * a[p * m + i] * b[j * k + p];
            c[i * n + j] = sum + c[i * n + j];
        }
}

KERNEL void triangle(int n, int k, const float *a, float *c)
{
    for (int i = 0; i < n; i++)
        for (int p = 0; p < k; p++)
            for (int j = 0; j <= i; j++)
                c[i * n + j] += a[i * k + p] * a[j * k + p];
}

KERNEL void bytes(int m, int n, int k, const int8_t *a, const uint8_t *b, int32_t *c)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            int32_t sum = 0;
            for (int p = 0; p < k; p++)
                sum += a[i * k + p] * b[p * n + j];
            c[i * n + j] = sum;
        }
}

/* Rows that are a page apart make half of the lanes run behind. */
KERNEL void rows(int m, int k, const float *a, const float *x, float *y)
{
    for (int i = 0; i < m; i++) {
        float sum = 0;
        for (int p = 0; p < k; p++)
            sum += a[i * k + p] * x[p];
        y[i] = sum;
    }
}

__attribute__((tensoropt("off"))) int main(void)
{
    static const int sizes[] = {1, 2, 7, 8, 9, 17, 61, 300}, depths[] = {1, 6, 531, 1024};
    for (int s = 0; s < 8 * 8 * 4; s++) {
        int m = sizes[s % 8], n = sizes[s / 8 % 8], k = depths[s / 64];
        float *a = floats(m * k), *b = floats(n * k), *c = floats(m * n), *t = floats(n * n);
        product(m, n, k, 1.5f, a, b, c);
        SHOW(c, m * n);
        bytes(m, n, k, (int8_t *)(a + m * k) - m * k, (uint8_t *)(b + n * k) - n * k, (int32_t *)c);
        SHOW(c, m * n);
        rows(m, k, a, b, c);
        SHOW(c, m);
        if (m == 1)
            triangle(n, k, b, t);
        SHOW(t, n * n);
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {'(product|triangle|bytes)': matmul.*6x16 tile} 3 } } */
/* { dg-final { scan-log {packed\(.*alpha} } } */
/* { dg-final { scan-log {dot2\(packed} } } */
/* { dg-final { scan-log {rewrote 'rows': matvec} } } */
