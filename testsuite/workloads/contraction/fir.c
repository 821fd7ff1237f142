/* A long FIR filter: a convolution in one dimension whose signal runs backwards. */
#include "harness.h"

KERNEL void fir(const double *x, long n, const double *h, long taps, double *y)
{
    for (long i = taps - 1; i < n; i++) {
        double acc = 0;
        for (long t = 0; t < taps; t++)
            acc += h[t] * x[i - t];
        y[i] = acc;
    }
}

void workload(void)
{
    long n = dim(60, 20000, 600000), taps = dim(7, 63, 255);
    double *x = input_f64(n), *h = input_f64(taps), *y = output_f64(n);
    while (timing())
        fir(x, n, h, taps, y);
}
