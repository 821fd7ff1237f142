/* Softmax over each row, with the maximum taken by fmaxf. */
#include "harness.h"

#include <math.h>

KERNEL void softmax(float *p, const float *logits, int rows, int n)
{
    for (int r = 0; r < rows; r++, p += n, logits += n) {
        float top = logits[0], total = 0;
        for (int i = 1; i < n; i++)
            top = fmaxf(top, logits[i]);
        for (int i = 0; i < n; i++)
            total += p[i] = expf(logits[i] - top);
        for (int i = 0; i < n; i++)
            p[i] /= total;
    }
}

void workload(void)
{
    int rows = dim(4, 100, 2000), n = dim(30, 400, 1500);
    float *logits = input_f32(rows * n), *p = output_f32(rows * n);
    while (timing())
        softmax(p, logits, rows, n);
}
