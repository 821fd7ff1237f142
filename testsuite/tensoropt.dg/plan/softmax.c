/* Under fast math a long softmax finds its maximum and its sum in one pass. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffast-math -fplugin-arg-tensoropt-verbose" } */
#include "../raise/data.h"
#include <math.h>

KERNEL float log_sum(int n, const float *x)
{
    float top = x[0], sum = 0;
    for (int i = 1; i < n; i++)
        top = fmaxf(top, x[i]);
    for (int i = 0; i < n; i++)
        sum += expf(x[i] - top);
    return top + logf(sum);
}

__attribute__((tensoropt("off"), optimize("no-fast-math"))) int main(void)
{
    static const int sizes[] = {1, 4097, 4098, 300001};
    for (int s = 0; s < 4; s++)
        for (int shape = 0; shape < 4; shape++) {
            int n = sizes[s];
            float *x = floats(n);
            /* Rising, falling, with the first far above the rest, and masked for whole blocks. */
            for (int i = 0; i < n; i++)
                x[i] = shape == 0   ? x[i] + 200.0f * i / n
                       : shape == 1 ? x[i] - 200.0f * i / n
                       : shape == 2 ? x[i] + 150 * !i
                                    : i < n - 9 ? -INFINITY : x[i];
            double top = -INFINITY, sum = 0;
            for (int i = 0; i < n; i++)
                top = x[i] > top ? x[i] : top;
            for (int i = 0; i < n; i++)
                sum += exp(x[i] - top);
            if (!(fabs(log_sum(n, x) - top - log(sum)) < 1e-3))
                return 1;
        }
}

/* { dg-final { scan-log {softmax in one pass} } } */
