/* Loops that are split, skewed or counted another way, and rows of narrow elements, keep their bits. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fno-strict-aliasing -fplugin-arg-tensoropt-verbose" } */
#include "../raise/data.h"

KERNEL void attract(int n, const float *x, const float *w, float *force)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < n; j++) {
            if (i == j)
                continue;
            float gap = x[j] - x[i];
            sum += gap * gap * w[i * n + j];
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

KERNEL void relax(int h, int w, float *u)
{
    for (int i = 1; i < h - 1; i++)
        for (int j = 1; j < w - 1; j++)
            u[i * w + j] = (u[i * w + j - 1] + u[(i - 1) * w + j + 1] + u[(i + 1) * w + j]) / 3;
}

KERNEL void transform(int n, const float *m, const float *p, float *q)
{
    for (int i = 0; i < n; i++)
        for (int r = 0; r < 3; r++) {
            float sum = m[4 * r + 3];
            for (int c = 0; c < 3; c++)
                sum += m[4 * r + c] * p[3 * i + c];
            q[3 * i + r] = sum;
        }
}

KERNEL void widen_peaks(int n, int k, const float *x, float *y)
{
    for (int i = 0; i < n; i++) {
        float top = -9;
        for (int u = 0; u < k; u++) {
            if (i + u - 2 < 0 || i + u - 2 >= n)
                continue;
            float next = x[i + u - 2];
            if (next > top)
                top = next;
        }
        y[i] = top;
    }
}

__attribute__((tensoropt("off"))) int main(void)
{
    for (int n = 1; n < 400; n += 1 + n / 3) {
        float *x = floats(n), *y = floats(n);
        attract(n, x, floats(n * n), y);
        attract_bytes(n, x, y);
        nibbles(n, n, (void *)floats(n * n), (void *)floats(n * n), x, y);
        SHOW(y, n);
        y = floats(11 * (n + 2));
        scatter(5, 9, n, 3, floats(45 * n), floats(45), y);
        SHOW(y, 11 * (n + 2));
        y = floats(23 * n);
        relax(23, n, y);
        SHOW(y, 23 * n);
        transform(n, floats(12), floats(3 * n), y + 20 * n);
        widen_peaks(n, 5, x, y);
        SHOW(y, 23 * n);
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {for \(j = max\(0, i \+ 1\); j < n|for \(j = i \+ 1; j < n} 1 } } */
/* { dg-final { scan-log {y_held = y\[u\]\[v\]} } } */
/* { dg-final { scan-log {rewrote 'nibbles'[^\n]*1x16 tile} } } */
/* { dg-final { scan-log {u\[6\*block \+ 2\]\[j - 2\] =} } } */
/* { dg-final { scan-log {for \(u = max\(0, 2 - i\)} } } */
