/* Row pointers in any order, rows that coincide, and tables of indices. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

KERNEL void product(int n, float **a, float **c)
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += 0.1f * a[i][k] * a[k][j];
}

KERNEL void eliminate(int n, float **a)
{
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                a[i][j] -= 0.1f * a[i][k] * a[k][j] * a[0][0];
}

KERNEL void volume(int n, float ***u, float ***v)
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 0; k < n; k++)
                v[i][j][k] = u[i - 1][j][k] + u[i][j + 1][k];
}

KERNEL void gather(int m, int n, const int *index, const float *table, float *y)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++)
            y[i * n + j] += table[index[i] * n + j];
}

KERNEL void histogram(int m, int n, const int *index, float *y)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++)
            y[index[i]] += 1;
}

enum { N = 20 };

/* Row i starts at row (first + i * step) % count of the data. */
HELPER float **rows(float *data, int count, int first, int step)
{
    float **table = (float **)fenced(N * sizeof *table);
    for (int i = 0; i < N; i++)
        table[i] = data + (first + i * step) % count * N;
    return table;
}

int main(void)
{
    static const int layouts[][4] = {{0, 1, 20, 1}, {0, 2, 1, 2},  {19, 39, 39, 39},
                                     {0, 14, 1, 6}, {0, 1, 19, 1}, {0, 1, 20, 10}};
    for (int l = 0; l < 6; l++) {
        float *data = floats(2 * N * N);
        float **c = rows(data, 2 * N, layouts[l][2], layouts[l][3]);
        product(N, rows(data, 2 * N, layouts[l][0], layouts[l][1]), c);
        eliminate(N, c);
        SHOW(data, 2 * N * N);
    }
    float *data = floats(2 * N * N * N), **u[N], **v[N];
    int *index = (int *)fenced(N * sizeof *index);
    for (int i = 0; i < N; i++) {
        u[i] = rows(data + 2 * i * N * N, N, 0, 1);
        v[i] = rows(data + (2 * i + 1) * N * N, N, 0, 1);
        index[i] = i * 7 % 30;
    }
    volume(N, u, v);
    volume(N, v, v);
    gather(N, N, index, data, data + 30 * N);
    gather(N, N, index, data, data + 25 * N);
    histogram(N, N, index, data);
    SHOW(data, 2 * N * N * N);
}
/* { dg-final { scan-raised {^region in (product|eliminate|volume|gather) } 4 } } */
/* { dg-final { scan-raised {the rows of 'c' do not overlap} } } */
/* { dg-final { scan-raised {^refused.*'y\[index\[i\]\]' may hit one element twice} } } */
/* { dg-final { same-output } } */
