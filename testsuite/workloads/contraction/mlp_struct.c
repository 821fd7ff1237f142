/* Two layers from small helpers over a matrix struct, as a library has them. */
#include "harness.h"

typedef struct {
    int rows, cols;
    float *data;
} matrix;

static void multiply(matrix *c, const matrix *a, const matrix *b)
{
    for (int i = 0; i < a->rows; i++)
        for (int j = 0; j < b->cols; j++) {
            c->data[i * c->cols + j] = 0.0f;
            for (int k = 0; k < a->cols; k++)
                c->data[i * c->cols + j] += a->data[i * a->cols + k] * b->data[k * b->cols + j];
        }
}

static void add_bias(matrix *m, const float *bias)
{
    for (int i = 0; i < m->rows; i++)
        for (int j = 0; j < m->cols; j++)
            m->data[i * m->cols + j] += bias[j];
}

static void relu(matrix *m)
{
    for (int i = 0; i < m->rows * m->cols; i++)
        if (m->data[i] < 0.0f)
            m->data[i] = 0.0f;
}

KERNEL void mlp(matrix *y, matrix *hidden, const matrix *x, const matrix *w1, const float *b1,
                const matrix *w2, const float *b2)
{
    multiply(hidden, x, w1);
    add_bias(hidden, b1);
    relu(hidden);
    multiply(y, hidden, w2);
    add_bias(y, b2);
}

void workload(void)
{
    int n = dim(4, 100, 500), in = dim(16, 200, 784), mid = dim(12, 128, 600),
        out = dim(5, 50, 200);
    matrix x = {n, in, input_f32(n * in)}, hidden = {n, mid, output_f32(n * mid)};
    matrix w1 = {in, mid, input_f32(in * mid)}, w2 = {mid, out, input_f32(mid * out)};
    matrix y = {n, out, output_f32(n * out)};
    float *b1 = input_f32(mid), *b2 = input_f32(out);
    while (timing())
        mlp(&y, &hidden, &x, &w1, b1, &w2, b2);
}
