/* The gradient of a convolution's weights: few outputs, each a sum over whole images. */
#include "harness.h"

KERNEL void weight_gradient(float *dw, const float *dy, const float *x, int co, int ci, int side,
                            int k)
{
    int m = side - k + 1;
    for (int o = 0; o < co; o++)
        for (int i = 0; i < ci; i++)
            for (int u = 0; u < k; u++)
                for (int v = 0; v < k; v++)
                    for (int r = 0; r < m; r++)
                        for (int c = 0; c < m; c++)
                            dw[((o * ci + i) * k + u) * k + v] +=
                                dy[(o * m + r) * m + c] * x[(i * side + r + u) * side + c + v];
}

void workload(void)
{
    int co = dim(3, 32, 96), ci = dim(2, 16, 64), side = dim(6, 26, 54), k = dim(3, 3, 3);
    float *dy = input_f32(co * (side - 2) * (side - 2)), *x = input_f32(ci * side * side);
    float *dw = output_f32(co * ci * k * k);
    while (timing())
        weight_gradient(dw, dy, x, co, ci, side, k);
}
