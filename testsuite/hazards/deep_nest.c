/* Ten loops with bounds, strides and dilations known only at run time: the
   compiler must finish quickly whatever it decides. */
#include "harness.h"

KERNEL void conv3d(int batch, int co, int ci, int size, int taps, int stride, int dilation,
                   int groups, float **x, const float *w, float *y)
{
    int out = (size - (taps - 1) * dilation - 1) / stride + 1;
    for (int b = 0; b < batch; b++)
        for (int g = 0; g < groups; g++)
            for (int o = g * co; o < (g + 1) * co; o++)
                for (int z = 0; z < out; z++)
                    for (int r = 0; r < out; r++)
                        for (int c = 0; c < out; c++)
                            for (int i = 0; i < ci; i++)
                                for (int u = 0; u < taps; u++)
                                    for (int v = 0; v < taps; v++)
                                        for (int t = 0; t < taps; t++) {
                                            int plane =
                                                (g * ci + i) * size + z * stride + u * dilation;
                                            int row = plane * size + r * stride + v * dilation;
                                            y[(((b * groups * co + o) * out + z) * out + r) * out +
                                              c] +=
                                                x[b][row * size + c * stride + t * dilation] *
                                                w[(((o * ci + i) * taps + u) * taps + v) * taps +
                                                  t];
                                        }
}

void workload(void)
{
    int co = dim(2, 5, 16), ci = dim(1, 3, 6), size = dim(6, 15, 31), out = (size - 5) / 2 + 1;
    float *x[2];
    for (int b = 0; b < 2; b++)
        x[b] = input_f32(2 * ci * size * size * size);
    float *w = input_f32(2 * co * ci * 27), *y = output_f32(4 * co * out * out * out);
    while (timing())
        conv3d(2, co, ci, size, 3, 2, 2, 2, x, w, y);
}
