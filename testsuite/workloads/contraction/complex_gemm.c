/* A product of complex matrices, the second conjugated and transposed. */
#include "harness.h"

#include <complex.h>

KERNEL void correlate(int m, int n, int k, const float complex *a, const float complex *b,
                      float complex *c)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float complex sum = 0;
            for (int p = 0; p < k; p++)
                sum += a[i * k + p] * conjf(b[j * k + p]);
            c[i * n + j] = sum;
        }
}

void workload(void)
{
    int m = dim(7, 110, 420), n = dim(9, 120, 450), k = dim(8, 130, 500);
    void *a = input_f32(2 * m * k), *b = input_f32(2 * n * k), *c = output_f32(2 * m * n);
    while (timing())
        correlate(m, n, k, a, b, c);
}
