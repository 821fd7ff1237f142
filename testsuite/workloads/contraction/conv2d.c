/* A direct convolution, channels first, with the padding tested in the loop. */
#include "harness.h"

KERNEL void conv2d(float *y, const float *x, const float *w, const float *bias, int c_in, int c_out,
                   int height, int width, int size, int pad)
{
    for (int o = 0; o < c_out; o++)
        for (int r = 0; r < height; r++)
            for (int c = 0; c < width; c++) {
                float acc = bias[o];
                for (int i = 0; i < c_in; i++)
                    for (int u = 0; u < size; u++)
                        for (int v = 0; v < size; v++) {
                            int row = r + u - pad, col = c + v - pad;
                            if (row >= 0 && row < height && col >= 0 && col < width)
                                acc += x[(i * height + row) * width + col] *
                                       w[((o * c_in + i) * size + u) * size + v];
                        }
                y[(o * height + r) * width + c] = acc > 0.0f ? acc : 0.0f;
            }
}

void workload(void)
{
    int c_in = dim(2, 16, 64), c_out = dim(3, 32, 128), side = dim(6, 28, 56), size = dim(3, 3, 3);
    float *x = input_f32(c_in * side * side), *w = input_f32(c_out * c_in * size * size);
    float *bias = input_f32(c_out), *y = output_f32(c_out * side * side);
    while (timing())
        conv2d(y, x, w, bias, c_in, c_out, side, side, size, size / 2);
}
