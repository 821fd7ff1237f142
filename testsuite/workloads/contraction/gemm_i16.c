/* A fixed-point layer: 16-bit operands, both read along their rows, and a rounding shift. */
#include "harness.h"

KERNEL void fixed_layer(int32_t *y, const int16_t *x, const int16_t *w, unsigned rows, unsigned in,
                        unsigned out)
{
    for (unsigned r = 0; r < rows; r++)
        for (unsigned o = 0; o < out; o++) {
            int32_t acc = 0;
            for (unsigned i = 0; i < in; i++)
                acc += (int32_t)x[r * in + i] * w[o * in + i];
            y[r * out + o] = (acc + 128) >> 8;
        }
}

void workload(void)
{
    unsigned rows = dim(5, 120, 500), in = dim(22, 250, 900), out = dim(12, 180, 700);
    int16_t *x = input_i16(rows * in), *w = input_i16(out * in);
    int32_t *y = output_i32(rows * out);
    while (timing())
        fixed_layer(y, x, w, rows, in, out);
}
