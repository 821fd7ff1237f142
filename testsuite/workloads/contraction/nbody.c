/* Softened gravity between all pairs: three sums that share a square root and a division. */
#include "harness.h"

#include <math.h>

struct vector {
    float x, y, z;
};

KERNEL void accelerate(int n, const struct vector *at, const float *mass, struct vector *a)
{
    for (int i = 0; i < n; i++) {
        float ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n; j++) {
            float dx = at[j].x - at[i].x, dy = at[j].y - at[i].y, dz = at[j].z - at[i].z;
            float r2 = dx * dx + dy * dy + dz * dz + 0.01f;
            float pull = mass[j] / (r2 * sqrtf(r2));
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        a[i].x = ax;
        a[i].y = ay;
        a[i].z = az;
    }
}

void workload(void)
{
    int n = dim(13, 600, 6000);
    void *at = input_f32(3 * n), *a = output_f32(3 * n);
    float *mass = input_f32(n);
    while (timing())
        accelerate(n, at, mass, a);
}
