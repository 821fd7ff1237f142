/* The backward pass of a dense layer: three gradients from one nest. */
#include "harness.h"

KERNEL void backward(float *dx, float *dw, float *db, const float *dy, const float *x,
                     const float *w, int batch, int in, int out)
{
    for (int b = 0; b < batch; b++)
        for (int o = 0; o < out; o++) {
            float g = dy[b * out + o];
            db[o] += g;
            for (int i = 0; i < in; i++) {
                dx[b * in + i] += g * w[o * in + i];
                dw[o * in + i] += g * x[b * in + i];
            }
        }
}

void workload(void)
{
    int batch = dim(4, 64, 256), in = dim(20, 200, 768), out = dim(10, 150, 1536);
    float *dy = input_f32(batch * out), *x = input_f32(batch * in), *w = input_f32(out * in);
    float *dx = output_f32(batch * in), *dw = output_f32(out * in), *db = output_f32(out);
    while (timing())
        backward(dx, dw, db, dy, x, w, batch, in, out);
}
