/* Sizes in globals, tensors carved from one block, a downward loop and one unrolled by hand. */
#include "harness.h"

unsigned rows, depth, cols;
float *arena;

KERNEL void layer(void)
{
    float *x = arena, *w = x + rows * depth, *y = w + depth * cols;
    for (unsigned i = rows; i-- > 0;)
        for (size_t j = 0; j < cols; j++) {
            float s = 0;
            unsigned k = 0;
            for (; k + 2 <= depth; k += 2) {
                s += x[i * depth + k] * w[k * cols + j];
                s += x[i * depth + k + 1] * w[(k + 1) * cols + j];
            }
            for (; k < depth; k++)
                s += x[i * depth + k] * w[k * cols + j];
            y[i * cols + j] = s;
        }
}

void workload(void)
{
    rows = dim(6, 130, 500), depth = dim(13, 171, 601), cols = dim(10, 190, 620);
    arena = output_f32(rows * depth + depth * cols + rows * cols);
    while (timing())
        layer();
}
