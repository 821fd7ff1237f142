/* What std::min, std::max and std::vector leave behind when they are inlined. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

#include <algorithm>
#include <vector>

KERNEL void clamped(int m, int n, float ceiling, const float *a, float *y)
{
    for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int i = std::max(0, j - 9); i < std::min(m, j + 5); i++)
            sum += a[i * n + j];
        y[j] = std::min(std::max(sum, 0.0f), ceiling);
    }
}

KERNEL float running(int m, int n, const float *a, float *y)
{
    float top = -1;
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++)
            top = std::max(top, a[i * n + j] * y[j]);
        printf("%a\n", top);
    }
    return std::min(top, y[0]);
}

KERNEL size_t temporaries(int n, const float *x, float *y)
{
    std::vector<float> t(n);
    for (int i = 0; i < n; i++)
        t[i] += x[i] * 2;
    std::vector<float> u(n, 1.0f);
    for (int i = 0; i < n; i++)
        u[i] += t[i] * t[i];
    for (size_t i = 0; i < u.size(); i++)
        y[i] = u[i] + t[i];
    return u.size() + t.capacity();
}

KERNEL void per_row(int m, int n, const float *a, float *y)
{
    for (int i = 0; i < m; i++) {
        std::vector<float> sums(n);
        for (int k = 0; k < m; k++)
            for (int j = 0; j < n; j++)
                sums[j] += a[i * n + k] * a[k * n + j];
        for (int j = 0; j < n; j++)
            y[i * n + j] = sums[j] * sums[n - 1 - j];
    }
}

using Table = std::vector<std::vector<float>>;

KERNEL void row_sums(const Table &a, float *y)
{
    for (size_t i = 0; i < a.size(); i++)
        for (float x : a[i])
            y[i] += x;
}

int main()
{
    int m = 21, n = 34;
    float *a = floats(m * n), *y = floats(m * n);
    clamped(m, n, 1.5f, a, y);
    printf("%a\n", running(m, n, a, y));
    SHOW(y, n);
    for (int count : {0, 1, 2, m * n})
        printf("%zu\n", temporaries(count, a, y));
    for (int count : {0, 1, n}) {
        per_row(m, count, a, y);
        SHOW(y, m * n);
    }
    Table table(m, std::vector<float>(a, a + n));
    row_sums(table, y);
    table[m - 1].push_back(3);
    row_sums(table, y);
    SHOW(y, m * n);
}
/* { dg-final { scan-raised {for \(i = max\(.*; i < min\(} } } */
/* { dg-final { scan-raised {^region in running } 1 } } */
/* { dg-final { scan-raised {^region in temporaries .*5 nests} } } */
/* { dg-final { scan-raised {are equally long} } } */
/* { dg-final { scan-raised {^tensor sums: f32, private, rank 2} } } */
/* { dg-final { same-output } } */
