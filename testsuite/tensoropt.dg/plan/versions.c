/* Temporaries that are computed again, subsampled, or given edges; and loops that share a sum's. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-verbose" } */
#include "../raise/data.h"
#include <stdlib.h>

KERNEL void folded(int m, int n, const float *a, const float *x, float *y)
{
    float *turned = malloc(sizeof *turned * m * n);
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            turned[j * m + i] = a[i * n + j] * 3;
    for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int i = 0; i < m; i++)
            sum += turned[j * m + i] * x[i];
        y[j] = sum;
    }
    free(turned);
}

/* The operand is gone by the time that the temporary is read. */
KERNEL void spoilt(int m, int n, float *a, const float *x, float *y)
{
    float *kept = malloc(sizeof *kept * m * n);
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            kept[j * m + i] = a[i * n + j];
            a[i * n + j] = x[i];
        }
    for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int i = 0; i < m; i++)
            sum += kept[j * m + i] * x[i];
        y[j] = sum;
    }
    free(kept);
}

KERNEL void halve(int h, int w, const float *in, float *fine, float *out)
{
    for (int y = 0; y < 2 * h; y++)
        for (int x = 0; x < w; x++)
            fine[y * w + x] = in[y * w + x] * 0.3f;
    for (int y = 1; y < h; y++)
        for (int x = 0; x < w; x++) {
            float sum = fine[(2 * y - 1) * w + x] + fine[(2 * y + 1) * w + x];
            out[y * w + x] = sum * sum + fine[2 * y * w + x];
        }
}

KERNEL void edged(int n, float *y)
{
    float *slope = malloc(sizeof *slope * n);
    for (int i = 1; i < n - 1; i++)
        slope[i] = y[i - 1] - y[i + 1];
    slope[0] = 1;
    slope[n - 1] = 2;
    for (int i = 0; i < n; i++)
        y[i] += 0.1f * slope[i];
    free(slope);
}

KERNEL float cosine(int n, const float *x, const float *y)
{
    float xx = 0, xy = 0;
    for (int i = 0; i < n; i++)
        xx += x[i] * x[i];
    for (int i = 0; i < n; i++)
        xy += x[i] * y[i];
    return xy / xx;
}

/* The second loop needs what a later step of the first makes. */
KERNEL float ahead(int n, float *x, const float *y)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        x[i] += y[i];
    for (int i = 0; i < n; i++)
        sum += x[i + 1];
    return sum;
}

__attribute__((tensoropt("off"))) int main(void)
{
    static const int sizes[][2] = {{2, 3}, {9, 21}, {700, 301}, {41, 20000}};
    for (int s = 0; s < 4; s++) {
        int h = sizes[s][0], w = sizes[s][1];
        float *a = floats(2 * h * w), *b = floats(2 * h * w), *c = floats(h * w);
        folded(h, w, a, b, c);
        SHOW(c, w);
        spoilt(h, w, a, b, c);
        SHOW(c, w);
        halve(h, w, a, b, c);
        edged(h * w, c);
        a[0] = cosine(h * w, b, c) + ahead(h * w, b, c);
        SHOW(a, 2 * h * w);
        SHOW(b, 2 * h * w);
        SHOW(c, h * w);
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {fused 2 loops in 'folded'[^\n]*'turned' eliminated} } } */
/* { dg-final { scan-log {fused 2 loops in 'halve'} } } */
/* { dg-final { scan-log {in 'edged'[^\n]*'slope' shrunk} } } */
/* { dg-final { scan-log {fused 2 loops in 'cosine'} } } */
