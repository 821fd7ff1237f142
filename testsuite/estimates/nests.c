/* One nest of each kind that gets a GPU kernel. */
#include "nests.h"

#include <math.h>
#include <stdlib.h>

void product(int m, int n, int k, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++)
                sum += a[i * k + p] * b[p * n + j];
            c[i * n + j] = sum;
        }
}

void layer(int m, int n, int k, const float *x, const float *w, const float *bias, float *y)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            y[i * n + j] = bias[j];
            for (int p = 0; p < k; p++)
                y[i * n + j] += x[i * k + p] * w[j * k + p];
            if (y[i * n + j] < 0)
                y[i * n + j] = 0;
        }
}

void gram(int n, int k, const float *x, float *g)
{
    for (int i = 0; i < n; i++)
        for (int j = i; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++)
                sum += x[p * n + i] * x[p * n + j];
            g[i * n + j] = sum;
        }
}

void convolve(int m, int n, int k, const float *x, const float *w, float *y)
{
    for (int o = 0; o < m; o++)
        for (int i = 0; i < n; i++) {
            float sum = 0;
            for (int c = 0; c < k; c++)
                for (int u = 0; u < 3; u++)
                    if (i + u >= 1 && i + u <= n)
                        sum += x[c * n + i + u - 1] * w[(o * k + c) * 3 + u];
            y[o * n + i] = sum;
        }
}

void chain(int n, float half, const float *a, const float *b, float *y)
{
    float *t = malloc(n * sizeof *t);
    for (int i = 0; i < n; i++)
        t[i] = a[i] + b[i];
    for (int i = 0; i < n; i++)
        t[i] = t[i] > 0.5F ? t[i] : half * t[i];
    for (int i = 0; i < n; i++)
        y[i] = t[i] * fabsf(a[i]);
    free(t);
}

void softmax(int m, int n, const float *x, float *y)
{
    for (int i = 0; i < m; i++) {
        float top = -INFINITY, sum = 0;
        for (int j = 0; j < n; j++)
            top = x[i * n + j] > top ? x[i * n + j] : top;
        for (int j = 0; j < n; j++)
            sum += expf(x[i * n + j] - top);
        for (int j = 0; j < n; j++)
            y[i * n + j] = expf(x[i * n + j] - top) / sum;
    }
}

void diffuse(int steps, int n, float *u, float *next)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                next[i * n + j] = 0.25F * (u[(i - 1) * n + j] + u[(i + 1) * n + j] +
                                           u[i * n + j - 1] + u[i * n + j + 1]);
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                u[i * n + j] = next[i * n + j];
    }
}

void transpose(int m, int n, const float *x, float *y)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            y[j * m + i] = 2 * x[i * n + j];
}

__attribute__((optimize("fast-math"))) void inner(int n, const float *x, const float *y, float *sum)
{
    for (int i = 1; i < n; i++)
        *sum += x[i] * y[i];
}
