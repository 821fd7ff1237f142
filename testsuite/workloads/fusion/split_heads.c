/* A permutation feeding a broadcast scale: (b, t, c) to (b, c, t). */
#include "harness.h"

KERNEL void permute_scale(float *y, const float *x, const float *scale, int batch, int t_len,
                          int c_len)
{
    for (int b = 0; b < batch; b++)
        for (int t = 0; t < t_len; t++)
            for (int c = 0; c < c_len; c++)
                y[(b * c_len + c) * t_len + t] = x[(b * t_len + t) * c_len + c];
    for (int b = 0; b < batch; b++)
        for (int c = 0; c < c_len; c++)
            for (int t = 0; t < t_len; t++)
                y[(b * c_len + c) * t_len + t] *= scale[c];
}

void workload(void)
{
    int batch = dim(2, 2, 4), t_len = dim(10, 200, 1500), c_len = dim(12, 160, 1024);
    size_t n = (size_t)batch * t_len * c_len;
    float *x = input_f32(n), *scale = input_f32(c_len), *y = output_f32(n);
    while (timing())
        permute_scale(y, x, scale, batch, t_len, c_len);
}
