/* Loops that are split or counted another way, and rows of narrow elements, keep their bits. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fno-strict-aliasing -fplugin-arg-tensoropt-verbose" } */
#include "../raise/data.h"

KERNEL void attract(int n, const float *x, float *force)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < n; j++) {
            if (i == j)
                continue;
            float gap = x[j] - x[i];
            sum += gap / (gap * gap + 1);
        }
        force[i] = sum;
    }
}

/* Steps 256 apart are left out too. */
KERNEL void attract_bytes(int n, const float *x, float *force)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if ((uint8_t)i != (uint8_t)j)
                force[i] += x[j] / (x[i] + 3);
}

KERNEL void scatter(int channels, int h, int w, int k, const float *x, const float *f, float *y)
{
    for (int c = 0; c < channels; c++)
        for (int r = 0; r < h; r++)
            for (int s = 0; s < w; s++)
                for (int u = 0; u < k; u++)
                    for (int v = 0; v < k; v++)
                        y[(r + u) * (w + k - 1) + s + v] +=
                            x[(c * h + r) * w + s] * f[(c * k + u) * k + v];
}

KERNEL void nibbles(int rows, int cols, const uint8_t *w, const int16_t *z, const float *x, float *y)
{
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++)
            y[i] += ((w[i * cols + j] >> 4) - (int8_t)w[i * cols + j] + z[i * cols + j]) * x[j];
}

__attribute__((tensoropt("off"))) int main(void)
{
    for (int n = 1; n < 400; n += 1 + n / 3) {
        float *x = floats(n), *y = floats(n);
        attract(n, x, y);
        attract_bytes(n, x, y);
        nibbles(n, n, (void *)floats(n * n), (void *)floats(n * n), x, y);
        SHOW(y, n);
        y = floats(11 * (n + 2));
        scatter(5, 9, n, 3, floats(45 * n), floats(45), y);
        SHOW(y, 11 * (n + 2));
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {for \(j = max\(0, i \+ 1\); j < n|for \(j = i \+ 1; j < n} 1 } } */
/* { dg-final { scan-log {y_held = y\[u\]\[v\]} } } */
/* { dg-final { scan-log {rewrote 'nibbles'[^\n]*1x16 tile} } } */
