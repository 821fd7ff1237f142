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

/* The same goes for stores, unless a later field needs an earlier one. */
#define STORES(name, type, step, body)                                                             \
    KERNEL void name(int n, const float *x, type *y)                                               \
    {                                                                                              \
        for (int i = 0; i < n; i++, y += step) {                                                   \
            body;                                                                                  \
        }                                                                                          \
    }

STORES(turn, float, 2, float a = y[0]; y[0] = a * x[i] - y[1]; y[1] = a + y[1] * x[i])
STORES(backwards, double, 3, y[2] = x[i]; y[0] = x[i] * 3; y[1] = y[1] - x[i])
STORES(four, double, 4, for (int c = 0; c < 4; c++) y[c] = x[i] * x[c])
STORES(shorts, int16_t, 2, y[1] = (int16_t)(x[i] * 99); y[0] = (int16_t)i)
STORES(gap, float, 3, y[0] = x[i]; y[2] = -x[i])
STORES(relay, float, 2, y[0] = x[i]; y[1] = y[0] * y[1]; y[0] = y[1] + 1)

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
        float *out = floats(8 * n);
        turn(n, x, out + 6 * n);
        backwards(n, x, (void *)(out + 2 * n));
        SHOW(out, 8 * n);
        four(n, x, (void *)out);
        shorts(n, x, (void *)(out + 7 * n));
        SHOW(out, 8 * n);
        out = floats(3 * n);
        gap(n, x, out);
        relay(n, x, out + n);
        SHOW(out, 3 * n);
    }
}

/* { dg-final { same-output } } */
