/* Fields of records come from whole vectors, but only where the source reads all of them. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fno-strict-aliasing -fplugin-arg-tensoropt-force" } */
#include "../raise/data.h"
#include <stdint.h>

#define FIELDS(name, type, real, step, value)                                                      \
    KERNEL void name(int n, const type *x, real *y)                                                \
    {                                                                                              \
        for (int i = 0; i < n; i++, x += step)                                                     \
            y[i] = value;                                                                          \
    }

FIELDS(grey, uint8_t, float, 3, 0.3f * x[0] + 0.6f * x[1] + 0.1f * x[2])
FIELDS(wide, uint8_t, double, 4, 0.3 * x[0] - x[1] * x[3] + x[2])
FIELDS(stereo, int16_t, float, 2, x[0] - 0.5f * x[1])
FIELDS(cross, float, float, 3, x[0] * x[1] - x[2])
FIELDS(halves, float, double, 2, x[0] + 0.25 * x[1] - x[2])
FIELDS(some, float, float, 4, x[0] - x[3] * x[1])

__attribute__((tensoropt("off"))) int main(void)
{
    for (int n = 1; n < 80; n++) {
        float *x = floats(4 * n), y[80];
        double z[80];
        grey(n, (void *)x, y);
        wide(n, (void *)x, z);
        SHOW(y, n);
        SHOW(z, n);
        stereo(n, (void *)x, y);
        halves(n, x, z);
        SHOW(y, n);
        SHOW(z, n);
        cross(n, x, y);
        SHOW(y, n);
        some(n, x, y);
        SHOW(y, n);
    }
}

/* { dg-final { same-output } } */
