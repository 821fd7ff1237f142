#include "network.h"

#include <math.h>
#include <stdlib.h>

void layer(int batch, int inputs, int outputs, const float *x, const float *w, const float *bias,
           float *y)
{
    float *t = malloc(sizeof(float) * batch * outputs);
    for (int i = 0; i < batch; i++)
        for (int j = 0; j < outputs; j++) {
            float sum = 0;
            for (int k = 0; k < inputs; k++)
                sum += x[i * inputs + k] * w[k * outputs + j];
            t[i * outputs + j] = sum;
        }
    for (int i = 0; i < batch; i++)
        for (int j = 0; j < outputs; j++)
            t[i * outputs + j] += bias[j];
    for (int i = 0; i < batch; i++)
        for (int j = 0; j < outputs; j++)
            y[i * outputs + j] = t[i * outputs + j] > 0 ? t[i * outputs + j] : 0;
    free(t);
}

void normalise(int rows, int width, float *x)
{
    for (int i = 0; i < rows; i++) {
        float squares = 0;
        for (int j = 0; j < width; j++)
            squares += x[i * width + j] * x[i * width + j];
        float scale = 1 / sqrtf(squares + 1e-5f);
        for (int j = 0; j < width; j++)
            x[i * width + j] *= scale;
    }
}

void blur(int height, int width, const float *image, float *blurred)
{
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++)
            blurred[y * width + x] = (image[(y - 1) * width + x] + image[(y + 1) * width + x] +
                                      image[y * width + x - 1] + image[y * width + x + 1]) *
                                     0.25f;
}
