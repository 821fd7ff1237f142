// A transformer's feed-forward block, with std::vector for what lies between the layers.
#include "harness.h"

#include <cmath>
#include <vector>

static void dense(float *y, const float *x, const float *w, const float *b, int rows, int in,
                  int out)
{
    for (int r = 0; r < rows; r++)
        for (int o = 0; o < out; o++) {
            float sum = b[o];
            for (int i = 0; i < in; i++)
                sum += x[r * in + i] * w[o * in + i];
            y[r * out + o] = sum;
        }
}

KERNEL void feed_forward(float *x, const float *w1, const float *b1, const float *w2,
                         const float *b2, int rows, int width)
{
    std::vector<float> hidden(rows * 4 * width), update(rows * width);
    dense(hidden.data(), x, w1, b1, rows, width, 4 * width);
    for (float &h : hidden)
        h = 0.5f * h * (1 + std::tanh(0.7978846f * (h + 0.044715f * h * h * h)));
    dense(update.data(), hidden.data(), w2, b2, rows, 4 * width, width);
    for (std::size_t i = 0; i < update.size(); i++)
        x[i] += update[i];
}

void workload(void)
{
    int rows = dim(3, 48, 160), width = dim(6, 96, 384);
    float *w1 = input_f32(4 * width * width), *b1 = input_f32(4 * width);
    float *w2 = input_f32(4 * width * width), *b2 = input_f32(width), *x = output_f32(rows * width);
    while (timing())
        feed_forward(x, w1, b1, w2, b2, rows, width);
}
