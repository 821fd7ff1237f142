/* Scaled dot-product attention, written as three steps over a scores buffer. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>

KERNEL void attention(float *out, const float *q, const float *k, const float *v, int heads,
                      int len, int d)
{
    float *s = malloc(sizeof *s * len * len);
    float scale = 1.0f / sqrtf((float)d);
    for (int h = 0; h < heads; h++) {
        for (int i = 0; i < len; i++)
            for (int j = 0; j < len; j++) {
                float dot = 0.0f;
                for (int x = 0; x < d; x++)
                    dot += q[(h * len + i) * d + x] * k[(h * len + j) * d + x];
                s[i * len + j] = dot * scale;
            }
        for (int i = 0; i < len; i++) {
            float top = -1e30f, sum = 0.0f;
            for (int j = 0; j < len; j++)
                if (s[i * len + j] > top)
                    top = s[i * len + j];
            for (int j = 0; j < len; j++) {
                s[i * len + j] = expf(s[i * len + j] - top);
                sum += s[i * len + j];
            }
            for (int j = 0; j < len; j++)
                s[i * len + j] /= sum;
        }
        for (int i = 0; i < len; i++)
            for (int x = 0; x < d; x++) {
                float acc = 0.0f;
                for (int j = 0; j < len; j++)
                    acc += s[i * len + j] * v[(h * len + j) * d + x];
                out[(h * len + i) * d + x] = acc;
            }
    }
    free(s);
}

void workload(void)
{
    int heads = dim(2, 4, 4), len = dim(6, 128, 1024), d = dim(8, 64, 64);
    size_t n = (size_t)heads * len * d;
    float *q = input_f32(n), *k = input_f32(n), *v = input_f32(n), *out = output_f32(n);
    while (timing())
        attention(out, q, k, v, heads, len, d);
}
