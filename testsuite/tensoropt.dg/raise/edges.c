/* Indices that wrap round or are clamped, padding, and time steps that rotate three arrays. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-verbose -fdump-tree-all" } */
#include "data.h"

#include <stdlib.h>

KERNEL void periodic(int m, int n, const float *u, float *v)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            int up = i == 0 ? m - 1 : i - 1, down = i == m - 1 ? 0 : i + 1;
            int left = j - 2, right = j + 1 < n ? j + 1 : 0;
            if (left < 0)
                left += n;
            v[i * n + j] = u[up * n + j] + u[down * n + j] - u[i * n + left] * u[i * n + right];
        }
}

KERNEL void modular(size_t m, size_t n, const float *u, float *v)
{
    for (size_t i = 0; i < m; i++)
        for (size_t j = 0; j < n; j++)
            v[i * n + j] += u[i * n + (j + 1) % n] - u[i * n + (j + n - 1) % n];
}

KERNEL void blur(int m, int n, int radius, const float *u, float *v)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float sum = v[i * n + j];
            for (int d = -radius; d <= radius; d++)
                sum += u[i * n + (j + d < 0 ? 0 : j + d >= n ? n - 1 : j + d)];
            v[i * n + j] = sum;
        }
}

KERNEL void mirror(int m, int n, const float *u, float *v)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int d = -1; d <= 1; d++) {
                int at = abs(j + d);
                v[i * n + j] += u[i * n + (at >= n ? 2 * n - 2 - at : at)] * d;
            }
}

KERNEL float *wave(int steps, int m, int n, float *before, float *now, float *next)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < m - 1; i++)
            for (int j = 1; j < n - 1; j++)
                next[i * n + j] = now[i * n + j] - before[i * n + j] +
                                  0.2f * (now[i * n + j - 1] + now[i * n + j + 1] +
                                          now[(i - 1) * n + j] + now[(i + 1) * n + j]);
        float *spare = before;
        before = now;
        now = next;
        next = spare;
    }
    return now;
}

KERNEL void padded_sum(int m, int n, const float *u, float *v)
{
    float *square = malloc(m * n * sizeof *u), *framed = malloc((m + 2) * (n + 2) * sizeof *u);
    for (int i = 0; i < m * n; i++)
        square[i] = u[i] * u[i];
    for (int i = 0; i < m + 2; i++)
        for (int j = 0; j < n + 2; j++)
            if (i == 0 || i == m + 1 || j == 0 || j == n + 1)
                framed[i * (n + 2) + j] = -1;
            else
                framed[i * (n + 2) + j] = square[(i - 1) * n + j - 1];
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            v[i * n + j] += framed[i * (n + 2) + j] - framed[(i + 2) * (n + 2) + j + 2];
    free(framed);
    free(square);
}

int main(void)
{
    static const int sizes[][2] = {{1, 2}, {90, 2}, {70, 3}, {3, 90}, {41, 77}, {500, 901}};
    for (int s = 0; s < 6; s++) {
        int m = sizes[s][0], n = sizes[s][1];
        float *u = floats(m * n), *v = floats(m * n), *w = floats(m * n);
        periodic(m, n, u, v);
        modular(m, n, u, v);
        mirror(m, n, u, v);
        blur(m, n, s, u, v);
        padded_sum(m, n, u, v);
        SHOW(v, m * n);
        SHOW(wave(s + 8, m, n, u, v, w), m * n);
        SHOW(wave(4, m, n, u, v, u), m * n);
        SHOW(w, m * n);
    }
}
/* { dg-final { scan-log {rewrote '(periodic|modular|blur|mirror|wave)'} 5 } } */
/* { dg-final { scan-raised {^ +for \(j = (2; j < n - 1|1; j < n - 1|radius; j < n - radius);} 5 } } */
/* { dg-final { scan-raised {^tensor now_next_before: f32, visible, rank 3} } } */
/* { dg-final { scan-log {fused . loops in 'padded_sum': .*'square'.* 'framed' shrunk} } } */
/* { dg-final { same-output } } */
