/* Lambdas that capture by reference keep counters and sizes in memory, and are copied whole. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fchecking=2" } */
#include "data.h"

template <class Body> inline void for_each_cell(int rows, int columns, Body body)
{
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            body(i, j);
}

template <class Term> inline float sum_of(int count, Term term)
{
    float sum = 0;
    for (int k = 0; k < count; k++)
        sum += term(k);
    return sum;
}

KERNEL void nested(int n, const float *a, const float *b, float *c)
{
    auto at = [&](const float *m, int i, int j) { return m[i * n + j]; };
    for_each_cell(n, n, [&](int i, int j) {
        c[i * n + j] = sum_of(n, [&](int k) { return at(a, i, k) * at(b, k, j); });
    });
}

/* Captured variables are written in the loops, and read after them. */
KERNEL float counted(int n, const float *a, float *c)
{
    float last = -1;
    int cells = 0;
    for_each_cell(n, n, [&](int i, int j) {
        last = sum_of(n, [&](int k) { return a[i * n + k] * a[j * n + k]; });
        c[cells++] = last;
    });
    return last + cells;
}

struct view {
    const float *data;
    int step, first;
};

/* A copy that is made in each round outlives the loops. */
KERNEL int copied(int n, const view *views, float *c)
{
    view each = views[1];
    for (int i = 0; i < n; i++) {
        each = views[0];
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += each.data[i * each.step + k] * each.data[k * each.step + j];
    }
    return each.first + each.step;
}

__attribute__((tensoropt("off"))) int main()
{
    for (int n = 0; n < 70; n += 1 + n / 2) {
        float *a = floats(n * n), *c = floats(n * n);
        nested(n, a, floats(n * n), c);
        SHOW(c, n * n);
        printf("%a\n", counted(n, a, c));
        const view views[] = {{a, n, 5}, {c, 1, 7}};
        printf("%d\n", copied(n, views, c));
        SHOW(c, n * n);
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {rewrote '(nested|copied)': matmul} 2 } } */
