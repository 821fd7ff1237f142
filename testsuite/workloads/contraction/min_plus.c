/* One step of all-pairs shortest paths: a (min, +) product. */
#include "harness.h"

#include <math.h>

KERNEL void shortcut(float *r, const float *d, int n)
{
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j) {
            float best = INFINITY;
            for (int k = 0; k < n; ++k) {
                float via = d[n * i + k] + d[n * k + j];
                if (via < best)
                    best = via;
            }
            r[n * i + j] = best;
        }
}

void workload(void)
{
    int n = dim(11, 170, 600);
    float *d = input_f32(n * n), *r = output_f32(n * n);
    while (timing())
        shortcut(r, d, n);
}
