/* Each thread's share of a collapsed loop, under any schedule, and simd reductions. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all -fopenmp" } */
#include "data.h"

KERNEL void collapsed(int l, int m, int n, const float *a, const float *b, float *c)
{
#pragma omp parallel for collapse(3) schedule(dynamic, 53) num_threads(3)
    for (int q = 0; q < l; q++)
        for (int i = 2; i < m; i++)
            for (int j = 1; j <= n; j++) {
                float sum = 0;
                for (int k = 0; k < n; k++)
                    sum += a[(q + i) * n + k] * b[k * n + j - 1];
                c[(q * m + i) * n + j - 1] = sum;
            }
}

KERNEL void batched(int l, int m, int n, const float *a, const float *b, float *c)
{
#pragma omp parallel for collapse(4) schedule(guided) num_threads(3)
    for (int p = 0; p < 2; p++)
        for (int q = 0; q < l; q++)
            for (int i = 0; i < m; i++)
                for (int j = 0; j < n; j++)
                    for (int k = 0; k < 5; k++)
                        c[((p * l + q) * m + i) * n + j] += a[(p + i) * n + k] * b[(q + k) * n + j];
}

KERNEL void shared(int m, int n, const float *a, float *c)
{
#pragma omp parallel for collapse(2) num_threads(4)
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[j * m + i] += a[i * n + k] * a[j];
}

KERNEL int counted(int m, int n, const int *a, int *y)
{
    int total = 0;
#pragma omp parallel for reduction(+ : total) num_threads(2)
    for (int i = 0; i < m; i++) {
        int sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < n; j++)
            sum += a[i * n + j] & 255;
        total += y[i] = sum;
    }
    return total;
}

int main(void)
{
    int l = 3, m = 13, n = 19, y[13];
    float *a = floats((l + m) * n), *b = floats(n * n), *c = floats(2 * l * m * n);
    collapsed(l, m, n, a, b, c);
    shared(m, n, a, c);
    batched(l, m, n, a, b, c);
    SHOW(c, 2 * l * m * n);
    printf("%d\n", counted(m, n, (int *)a, y));
    SHOW(y, m);
}
/* { dg-final { scan-raised {^region in (collapsed|shared|counted) } 3 } } */
/* { dg-final { scan-raised {^region in batched .* 7 statements} } } */
/* { dg-final { scan-raised {^ +sum = .*floor} 0 } } */
/* { dg-final { scan-raised {^refused.*advance} 0 } } */
/* { dg-final { same-output } } */
