/* Cosine similarity: three sums from one nest, of floats, carried in double. */
#include "harness.h"

#include <math.h>

KERNEL void similarity(float *s, const float *queries, const float *items, size_t m, size_t n,
                       size_t d)
{
    for (size_t q = 0; q < m; q++)
        for (size_t i = 0; i < n; i++) {
            double dot = 0, qq = 0, ii = 0;
            for (size_t x = 0; x < d; x++) {
                double a = queries[q * d + x], b = items[i * d + x];
                dot += a * b;
                qq += a * a;
                ii += b * b;
            }
            s[q * n + i] = (float)(dot / sqrt(qq * ii));
        }
}

void workload(void)
{
    size_t m = dim(4, 60, 200), n = dim(11, 300, 1800), d = dim(16, 128, 384);
    float *queries = input_f32(m * d), *items = input_f32(n * d), *s = output_f32(m * n);
    while (timing())
        similarity(s, queries, items, m, n, d);
}
