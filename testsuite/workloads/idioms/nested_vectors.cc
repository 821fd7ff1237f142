// Vectors of vectors, range-for loops and std::inner_product.
#include "harness.h"

#include <algorithm>
#include <numeric>
#include <vector>

using Table = std::vector<std::vector<double>>;

KERNEL void kernel_matrix(const Table &a, const Table &b, Table &k)
{
    for (std::size_t i = 0; i < a.size(); i++)
        for (std::size_t j = 0; j < b.size(); j++)
            k[i][j] = std::inner_product(a[i].begin(), a[i].end(), b[j].begin(), 1.0);
    for (auto &row : k)
        for (double &x : row)
            x *= x;
}

static Table table(int rows, int cols)
{
    Table t;
    for (const double *p = input_f64(rows * cols); rows--; p += cols)
        t.emplace_back(p, p + cols);
    return t;
}

void workload(void)
{
    int n = dim(9, 150, 600), d = dim(12, 140, 500);
    Table a = table(n, d), b = table(n, d), k = table(n, n);
    double *out = output_f64(n * n);
    while (timing())
        kernel_matrix(a, b, k);
    for (const auto &row : k)
        out = std::copy(row.begin(), row.end(), out);
}
