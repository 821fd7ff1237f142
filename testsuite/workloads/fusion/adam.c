/* Adam's update, one formula to a loop. */
#include "harness.h"

#include <math.h>

struct adam {
    float rate, beta1, beta2, epsilon;
    float *m, *v;
};

KERNEL void adam_step(const struct adam *o, float *w, const float *g, size_t n, int t)
{
    float fix1 = 1 - powf(o->beta1, t), fix2 = 1 - powf(o->beta2, t);
    for (size_t i = 0; i < n; i++)
        o->m[i] = o->beta1 * o->m[i] + (1 - o->beta1) * g[i];
    for (size_t i = 0; i < n; i++)
        o->v[i] = o->beta2 * fabsf(o->v[i]) + (1 - o->beta2) * g[i] * g[i];
    for (size_t i = 0; i < n; i++)
        w[i] -= o->rate * (o->m[i] / fix1) / (sqrtf(o->v[i] / fix2) + o->epsilon);
}

void workload(void)
{
    size_t n = dim(200, 40000, 5000000);
    struct adam o = {0.01f, 0.9f, 0.999f, 1e-8f, output_f32(n), output_f32(n)};
    float *w = output_f32(n), *g = input_f32(n);
    while (timing())
        adam_step(&o, w, g, n, 10);
}
