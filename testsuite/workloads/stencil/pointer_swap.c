/* Jacobi's iteration for Poisson's equation, trading two pointers after each sweep. */
#include "harness.h"

KERNEL void jacobi(float *u, float *v, const float *f, int ny, int nx, int sweeps)
{
    while (sweeps--) {
        for (int y = 1; y < ny - 1; y++)
            for (int x = 1; x < nx - 1; x++) {
                int at = y * nx + x;
                v[at] = 0.25f * (u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx] - f[at]);
            }
        float *t = u;
        u = v;
        v = t;
    }
}

void workload(void)
{
    int ny = dim(12, 220, 2600), nx = dim(18, 260, 3000), sweeps = dim(3, 21, 25);
    float *u = output_f32(ny * nx), *v = output_f32(ny * nx), *f = input_f32(ny * nx);
    while (timing())
        jacobi(u, v, f, ny, nx, sweeps);
}
