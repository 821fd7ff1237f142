/* Notes and refusals are in the user's words. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fopenmp -fplugin-arg-tensoropt-verbose" } */
#include "data.h"

#include <memory>
#include <vector>

KERNEL void chain(int n, const float *x, float *y)
{
    float *square = new float[n];
    std::vector<float> cube(n);
    for (int i = 0; i < n; i++)
        square[i] = x[i] * x[i];
    for (int i = 0; i < n; i++)
        cube[i] = square[i] * x[i];
    for (int i = 0; i < n; i++)
        y[i] = square[i] + cube[i];
    delete[] square;
}

KERNEL void product(int n, const float (*a)[64], const float *b, float *c)
{
#pragma omp parallel for collapse(2) num_threads(2)
    for (int i = 1; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < 64; k++)
                (c + i * n)[j] += a[i - 1][k] * b[k * n + j];
}

KERNEL void ragged(int n, const float *x, float *y)
{
    for (int i = 0; i < n; i++) {
        int width = x[i] > 0 ? 3 : 7;
        for (int j = 0; j < width; j++)
            y[i] += x[j] * y[i];
    }
}

int main()
{
    int n = 70;
    float *x = floats(n * n), *y = floats(n * n);
    chain(n * n, x, y);
    product(n, (float(*)[64])x, x, y);
    ragged(n, x, y);
    SHOW(y, n * n);
}
/* { dg-final { scan-log {'square', 'cube' eliminated} } } */
/* { dg-final { scan-log {plan: .* a\[i - 1\]\[k\] \* .*b\[(k \* n \+ j|j \+ k \* n)\]} } } */
/* { dg-final { scan-log {guard: share_size >= 1} } } */
/* { dg-final { scan-log {depends on 'width', which does not follow the counters; compute} } } */
/* { dg-final { scan-log {tmp[0-9]|value_[0-9]|temporary_at|\(float \*\)} 0 } } */
/* { dg-final { same-output } } */
