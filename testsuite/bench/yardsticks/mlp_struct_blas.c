/* workloads/contraction/mlp_struct.c, with its products handed to the BLAS. */
#include "harness.h"

#include <cblas.h>

KERNEL void dense(float *restrict y, const float *x, const float *w, const float *restrict bias,
                  int rows, int in, int out, int relu)
{
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, out, in, 1, x, in, w, out, 0, y,
                out);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < out; j++) {
            float value = y[i * out + j] + bias[j];
            y[i * out + j] = relu && value < 0.0f ? 0.0f : value;
        }
}

void workload(void)
{
    int n = dim(4, 100, 500), in = dim(16, 200, 784);
    int mid = dim(12, 128, 600), out = dim(5, 50, 200);
    float *x = input_f32(n * in), *hidden = output_f32(n * mid);
    float *w1 = input_f32(in * mid), *w2 = input_f32(mid * out), *y = output_f32(n * out);
    float *b1 = input_f32(mid), *b2 = input_f32(out);
    while (timing()) {
        dense(hidden, x, w1, b1, n, in, mid, 1);
        dense(y, hidden, w2, b2, n, mid, out, 0);
    }
}
