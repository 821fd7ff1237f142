#include <stdlib.h>

/* y = relu(x w + bias), one step at a time. */
void layer(int m, int n, int k, const float *x, const float *w, const float *bias, float *y)
{
    float *t = malloc(sizeof *t * m * n);
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++)
                sum += x[i * k + p] * w[p * n + j];
            t[i * n + j] = sum;
        }
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            t[i * n + j] += bias[j];
    for (int i = 0; i < m * n; i++)
        y[i] = t[i] > 0 ? t[i] : 0;
    free(t);
}
