/* A residual add, then a layer norm over each row. */
#include "harness.h"

#include <math.h>

KERNEL void add_norm(float *y, float *sum, const float *x, const float *skip, const float *gain,
                     const float *shift, int rows, int cols)
{
    for (int i = 0; i < rows * cols; i++)
        sum[i] = x[i] + skip[i];
    for (int r = 0; r < rows; r++) {
        const float *row = sum + r * cols;
        float mean = 0.0f, var = 0.0f;
        for (int c = 0; c < cols; c++)
            mean += row[c];
        mean /= cols;
        for (int c = 0; c < cols; c++)
            var += (row[c] - mean) * (row[c] - mean);
        float inv = 1.0f / sqrtf(var / cols + 1e-5f);
        for (int c = 0; c < cols; c++)
            y[r * cols + c] = (row[c] - mean) * inv * gain[c] + shift[c];
    }
}

void workload(void)
{
    int rows = dim(5, 128, 4096), cols = dim(48, 384, 1000);
    size_t n = (size_t)rows * cols;
    float *x = input_f32(n), *skip = input_f32(n), *gain = input_f32(cols),
          *shift = input_f32(cols);
    float *sum = output_f32(n), *y = output_f32(n);
    while (timing())
        add_norm(y, sum, x, skip, gain, shift, rows, cols);
}
