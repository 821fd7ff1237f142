/* A recommender's scores, shared among threads in dynamic chunks. */
#include "harness.h"

KERNEL void scores(float *s, const float *users, const float *items, int m, int n, int d)
{
#pragma omp parallel for schedule(dynamic, 32)
    for (int u = 0; u < m; u++)
        for (int i = 0; i < n; i++) {
            float dot = 0;
            for (int x = 0; x < d; x++)
                dot += users[u * d + x] * items[i * d + x];
            s[u * n + i] = dot;
        }
}

void workload(void)
{
    int m = dim(6, 128, 700), n = dim(10, 250, 1500), d = dim(16, 96, 160);
    float *users = input_f32(m * d), *items = input_f32(n * d), *s = output_f32(m * n);
    while (timing())
        scores(s, users, items, m, n, d);
}
