/* y = A'x + y, walking down the columns of a matrix with a leading dimension. */
#include "harness.h"

KERNEL void gemv_t(int m, int n, const float *a, int lda, const float *x, float *y)
{
    for (int j = 0; j < n; j++) {
        float t = 0;
        for (int i = 0; i < m; i++)
            t += a[i * lda + j] * x[i];
        y[j] += t;
    }
}

void workload(void)
{
    int m = dim(18, 320, 3000), n = dim(25, 300, 2500), lda = n + 3;
    float *a = input_f32(m * lda), *x = input_f32(m), *y = output_f32(n);
    while (timing())
        gemv_t(m, n, a, lda, x, y);
}
