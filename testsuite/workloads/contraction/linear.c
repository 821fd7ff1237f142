/* A dense layer: transposed weights, row pointers, an optional bias. */
#include "harness.h"

KERNEL void linear(float *y, const float *x, const float *w, const float *bias, int batch,
                   int tokens, int in, int out)
{
    for (int b = 0; b < batch; b++)
        for (int t = 0; t < tokens; t++) {
            const float *x_row = x + (b * tokens + t) * in;
            float *y_row = y + (b * tokens + t) * out;
            for (int o = 0; o < out; o++) {
                const float *w_row = w + o * in;
                float acc = bias ? bias[o] : 0.0f;
                for (int i = 0; i < in; i++)
                    acc += x_row[i] * w_row[i];
                y_row[o] = acc;
            }
        }
}

void workload(void)
{
    int batch = dim(1, 2, 4), tokens = dim(3, 48, 64);
    int in = dim(24, 192, 768), out = dim(16, 384, 2304);
    float *x = input_f32(batch * tokens * in), *w = input_f32(out * in);
    float *bias = input_f32(out), *y = output_f32(batch * tokens * out);
    while (timing())
        linear(y, x, w, bias, batch, tokens, in, out);
}
