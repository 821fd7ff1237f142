/* Causal attention a query at a time, with interleaved heads and the scores on the stack. */
#include "harness.h"

#include <math.h>

KERNEL void attend(float *out, const float *q, const float *k, const float *v, int len, int heads,
                   int d)
{
    int width = heads * d;
    float score[len];
    for (int h = 0; h < heads; h++)
        for (int t = 0; t < len; t++) {
            float top = -INFINITY, total = 0;
            for (int s = 0; s <= t; s++) {
                float dot = 0;
                for (int x = 0; x < d; x++)
                    dot += q[t * width + h * d + x] * k[s * width + h * d + x];
                score[s] = dot * 0.125f;
                top = score[s] > top ? score[s] : top;
            }
            for (int s = 0; s <= t; s++) {
                score[s] = expf(score[s] - top);
                total += score[s];
            }
            float *row = out + t * width + h * d;
            for (int x = 0; x < d; x++)
                row[x] = 0;
            for (int s = 0; s <= t; s++)
                for (int x = 0; x < d; x++)
                    row[x] += score[s] / total * v[s * width + h * d + x];
        }
}

void workload(void)
{
    int len = dim(7, 128, 768), heads = dim(2, 4, 6), d = dim(8, 48, 64), n = len * heads * d;
    float *q = input_f32(n), *k = input_f32(n), *v = input_f32(n), *out = output_f32(n);
    while (timing())
        attend(out, q, k, v, len, heads, d);
}
