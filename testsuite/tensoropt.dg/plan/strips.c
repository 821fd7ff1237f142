/* Nests that share strips: line buffers, time steps and a borrowed workspace. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-verbose -fplugin-arg-tensoropt-force" } */
#include "../raise/data.h"
#include <stdlib.h>

KERNEL void pipeline(int h, int w, const float *in, float *out)
{
    float *lines = malloc(sizeof *lines * h * w);
    for (int y = 0; y < h; y++)
        for (int x = 1; x < w; x++)
            lines[y * w + x] = in[y * w + x] / in[y * w + x - 1];
    for (int y = 1; y < h - 1; y++)
        for (int x = 2; x < w; x++)
            out[y * w + x] = lines[(y - 1) * w + x - 1] * lines[(y + 1) * w + x];
    free(lines);
}

KERNEL void relax(int steps, int h, int w, float *u, float *next)
{
    for (int t = 0; t < steps; t++) {
        for (int y = 1; y < h - 1; y++)
            for (int x = 1; x < w - 1; x++)
                next[y * w + x] = 0.3f * (u[(y - 1) * w + x] + u[(y + 1) * w + x] + u[y * w + x + 1]);
        for (int y = 1; y < h - 1; y++)
            for (int x = 1; x < w - 1; x++)
                u[y * w + x] = next[y * w + x];
    }
}

KERNEL void box(int steps, int n, float u[n][n][n], float v[n][n][n])
{
    for (int t = 0; t < steps; t++) {
        for (int z = 1; z < n - 1; z++)
            for (int y = 2; y < n - 1; y++)
                for (int x = 0; x < n; x++)
                    v[z][y][x] = 0.4f * (u[z - 1][y + 1][x] + u[z + 1][y - 2][x]);
        for (int z = 1; z < n - 1; z++)
            for (int y = 1; y < n - 1; y++)
                for (int x = 0; x < n; x++)
                    u[z][y][x] = v[z + 1][y - 1][x] - v[z][y + 1][x];
    }
}

KERNEL void transform(int h, int w, float *a, const float *c, float *row)
{
    for (int y = 0; y < h; y++) {
        for (int p = 0; p < w; p++) {
            row[p] = 0;
            for (int s = 0; s < w; s++)
                row[p] += a[y * w + s] * c[s * w + p];
        }
        for (int p = 0; p < w; p++)
            a[y * w + p] = row[p];
    }
}

__attribute__((tensoropt("off"))) int main(void)
{
    static const int sizes[][2] = {{3, 3}, {9, 21}, {700, 301}, {40, 20000}};
    for (int s = 0; s < 4; s++) {
        int h = sizes[s][0], w = sizes[s][1];
        float *a = floats(h * w), *b = floats(h * w), *row = floats(w);
        pipeline(h, w, a, b);
        SHOW(b, h * w);
        relax(37, h, w, a, b);
        if (w < 1000)
            transform(h, w, a, floats(w * w), row);
        SHOW(a, h * w);
        SHOW(b, h * w);
        SHOW(row, w);
    }
    float *u = floats(23 * 23 * 23), *v = floats(23 * 23 * 23);
    box(19, 23, (void *)u, (void *)v);
    SHOW(u, 23 * 23 * 23);
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {fused 2 loops in 'pipeline'.*shrunk} } } */
/* { dg-final { scan-log {the strip moves back by 2} } } */
/* { dg-final { scan-log {for \(slab = } } } */
/* { dg-final { scan-log {'transform': matmul.*6x16 tile} } } */
