/* workloads/fusion/attention.c, with its products handed to the BLAS. */
#include "harness.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>

static void softmax(float *row, int n)
{
    float top = -1e30f, sum = 0.0f;
    for (int j = 0; j < n; j++)
        top = row[j] > top ? row[j] : top;
    for (int j = 0; j < n; j++)
        sum += row[j] = expf(row[j] - top);
    for (int j = 0; j < n; j++)
        row[j] /= sum;
}

KERNEL void attention(float *out, const float *q, const float *k, const float *v, int heads,
                      int len, int d)
{
    float *s = malloc(sizeof *s * len * len);
    for (int at = 0; at < heads * len * d; at += len * d) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, len, len, d, 1 / sqrtf((float)d),
                    q + at, d, k + at, d, 0, s, len);
        for (int i = 0; i < len; i++)
            softmax(s + i * len, len);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, len, d, len, 1, s, len, v + at, d, 0,
                    out + at, d);
    }
    free(s);
}

void workload(void)
{
    int heads = dim(2, 4, 4), len = dim(6, 128, 1024), d = dim(8, 64, 64), n = heads * len * d;
    float *q = input_f32(n), *k = input_f32(n), *v = input_f32(n), *out = output_f32(n);
    while (timing())
        attention(out, q, k, v, heads, len, d);
}
