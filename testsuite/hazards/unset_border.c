/* A temporary's border is never set, and what is made of it is thrown away.  To compute the border
   from the input instead would read beyond that array. */
#include "harness.h"

#include <stdlib.h>

KERNEL void slopes(float *out, float *copy, const float *x, int rows, int cols)
{
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < cols; c++)
            copy[r * cols + c] = 2 * x[r * cols + c];
    float *step = malloc(sizeof *step * rows * cols);
    for (int r = 1; r < rows - 1; r++)
        for (int c = 0; c < cols; c++)
            step[r * cols + c] = x[(r + 1) * cols + c] - x[(r - 1) * cols + c];
    for (int r = 1; r < rows; r++)
        for (int c = 0; c < cols; c++)
            out[r * cols + c] = step[r * cols + c] + step[(r - 1) * cols + c];
    free(step);
}

void workload(void)
{
    int rows = dim(5, 100, 900), cols = dim(9, 128, 1024);
    float *x = input_f32(rows * cols), *out = output_f32(rows * cols);
    float *copy = output_f32(rows * cols);
    while (timing())
        slopes(out, copy, x, rows, cols);
    for (int c = 0; c < cols; c++)
        out[cols + c] = out[(rows - 1) * cols + c] = 0;
}
