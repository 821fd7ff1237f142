/* A depthwise 3 by 3 convolution, channels first, with the taps a constant. */
#include "harness.h"

KERNEL void depthwise(float *y, const float *x, const float *w, int channels, int h, int wd)
{
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < h; i++)
            for (int j = 0; j < wd; j++) {
                float sum = 0;
                for (int di = -1; di <= 1; di++)
                    for (int dj = -1; dj <= 1; dj++) {
                        if (i + di < 0 || i + di >= h || j + dj < 0 || j + dj >= wd)
                            continue;
                        sum += x[(c * h + i + di) * wd + j + dj] * w[c * 9 + (di + 1) * 3 + dj + 1];
                    }
                y[(c * h + i) * wd + j] = sum;
            }
}

void workload(void)
{
    int channels = dim(3, 32, 192), side = dim(7, 40, 112);
    float *x = input_f32(channels * side * side), *w = input_f32(channels * 9);
    float *y = output_f32(channels * side * side);
    while (timing())
        depthwise(y, x, w, channels, side, side);
}
