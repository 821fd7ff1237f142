// A matrix class over std::vector.
#include "harness.h"

#include <algorithm>
#include <vector>

struct Matrix {
    std::size_t rows, cols;
    std::vector<float> cells;
    Matrix(std::size_t r, std::size_t c, const float *p) : rows(r), cols(c), cells(p, p + r * c)
    {
    }
    float &operator()(std::size_t i, std::size_t j)
    {
        return cells[i * cols + j];
    }
    float operator()(std::size_t i, std::size_t j) const
    {
        return cells[i * cols + j];
    }
};

KERNEL void multiply(Matrix &c, const Matrix &a, const Matrix &b)
{
    std::fill(c.cells.begin(), c.cells.end(), 0.0f);
    for (std::size_t i = 0; i < a.rows; ++i)
        for (std::size_t k = 0; k < a.cols; ++k)
            for (std::size_t j = 0; j < b.cols; ++j)
                c(i, j) += a(i, k) * b(k, j);
}

void workload(void)
{
    std::size_t n = dim(13, 200, 1000);
    float *out = output_f32(n * n);
    Matrix a(n, n, input_f32(n * n)), b(n, n, input_f32(n * n)), c(n, n, out);
    while (timing())
        multiply(c, a, b);
    std::copy(c.cells.begin(), c.cells.end(), out);
}
