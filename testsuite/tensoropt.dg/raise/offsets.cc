/* Tensor classes work out an element's offset in a loop over the dimensions. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fchecking=2" } */
#include "data.h"

#include <array>
#include <initializer_list>
#include <numeric>

template <int Rank> struct Strided {
    std::array<long, Rank> extent, stride;
    float *data;
    template <class... Index> float &operator()(Index... each) const
    {
        long index[] = {long(each)...}, offset = 0;
        for (int d = 0; d < Rank; d++)
            offset += index[d] * stride[d];
        return data[offset];
    }
};

template <size_t Rank> struct RowMajor {
    size_t extent[Rank];
    float *data;
    float &operator[](const std::array<size_t, Rank> &index) const
    {
        size_t offset = 0;
        for (size_t d = 0; d < Rank; d++)
            offset = offset * extent[d] + index[d];
        return data[offset];
    }
};

struct Packed {
    int extent[2];
    float *data;
};

static inline int offset_of(const Packed *tensor, int i, int j)
{
    int index[2] = {i, j}, offset = 0, stride = 1;
    for (int d = 1; d >= 0; d--) {
        offset += index[d] * stride;
        stride *= tensor->extent[d];
    }
    return offset;
}

struct Listed {
    std::array<int, 2> stride;
    float *data;
    float &at(std::initializer_list<int> index) const
    {
        return data[std::inner_product(index.begin(), index.end(), stride.begin(), 0)];
    }
};

KERNEL void listed(int n, const Listed &a, const Listed &b, const Listed &c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c.at({i, j}) += a.at({i, k}) * b.at({k, j});
}

KERNEL void batched(const Strided<3> &a, const Strided<3> &b, const Strided<3> &c)
{
    for (long z = 0; z < c.extent[0]; z++)
        for (long i = 0; i < c.extent[1]; i++)
            for (long j = 0; j < c.extent[2]; j++) {
                float sum = 0;
                for (long k = 0; k < a.extent[2]; k++)
                    sum += a(z, i, k) * b(z, k, j);
                c(z, i, j) = sum;
            }
}

KERNEL void apply(Strided<2> a, Strided<1> x, Strided<1> y)
{
    for (long i = 0; i < a.extent[0]; i++)
        for (long j = 0; j < a.extent[1]; j++)
            y(i) += a(i, j) * x(j);
}

KERNEL void row_major(const RowMajor<2> &a, const RowMajor<2> &b, const RowMajor<2> &c)
{
    for (size_t i = 0; i < c.extent[0]; i++)
        for (size_t j = 0; j < c.extent[1]; j++)
            for (size_t k = 0; k < a.extent[1]; k++)
                c[{i, j}] += a[{i, k}] * b[{k, j}];
}

KERNEL void downward(const Packed *a, const Packed *b, const Packed *c)
{
    for (int i = 0; i < c->extent[0]; i++)
        for (int j = 0; j < c->extent[1]; j++)
            for (int k = 0; k < a->extent[1]; k++)
                c->data[offset_of(c, i, j)] += a->data[offset_of(a, i, k)] * b->data[offset_of(b, k, j)];
}

/* The offset is worked out outside the inner nest, and is read after the loops too. */
KERNEL long outside(int rounds, int n, const long *parts, const float *a, float *c)
{
    long offset = -1, before = -1;
    for (int r = 0; r < rounds; r++) {
        offset = before = 0;
        for (int d = 0; d < 2; d++) {
            before = offset;
            offset += parts[2 * r + d];
        }
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                for (int k = 0; k < n; k++)
                    c[i * n + j] += a[offset + i * n + k] * a[before + k * n + j];
    }
    return 10 * offset + before;
}

__attribute__((tensoropt("off"))) int main()
{
    const long parts[] = {1, 2, 3, 0};
    for (int n = 1; n < 70; n += 1 + n / 2) {
        size_t size = n;
        float *a = floats(2 * n * n + 3), *b = floats(2 * n * n), *c = floats(2 * n * n);
        batched({{2, n, n}, {n * n, n, 1}, a}, {{2, n, n}, {n * n, 1, n}, b}, {{2, n, n}, {n * n, n, 1}, c});
        apply({{n, n}, {n, 1}, a}, {{n}, {2}, b}, {{n}, {1}, c});
        row_major({{size, size}, a}, {{size, size}, b}, {{size, size}, c});
        listed(n, {{n, 1}, a}, {{n, 1}, b}, {{1, n}, c});
        const Packed packed[] = {{{n, n}, a}, {{n, n}, b}, {{n, n}, c}};
        downward(packed, packed + 1, packed + 2);
        printf("%ld\n", outside(n % 3, n, parts, a, c));
        SHOW(c, 2 * n * n);
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {rewrote '(listed|batched|row_major|downward|outside)': matmul} 5 } } */
/* { dg-final { scan-log {rewrote 'apply'} } } */
