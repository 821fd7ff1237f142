/* Sizes in memory are tested in the caller, and read only where the source would read them. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fdump-tree-all" } */
#include "data.h"

struct matrix {
    int rows, cols;
    float *restrict at;
};

KERNEL void product(const struct matrix *a, const struct matrix *b, float *restrict c)
{
    for (int i = 0; i < a->rows; i++)
        for (int j = 0; j < b->cols; j++)
            for (int k = 0; k < a->cols; k++)
                c[i * b->cols + j] += a->at[i * a->cols + k] * b->at[k * b->cols + j];
}

int main(void)
{
    for (int n = 0; n < 40; n += 3) {
        struct matrix a = {n, n + 1, floats(n * (n + 1))}, b = {n + 1, n, floats(n * (n + 1))};
        float *c = floats(n * n);
        product(&a, n ? &b : NULL, c);
        SHOW(c, n * n);
    }
}
/* { dg-final { scan-raised {= MEM <(signed )?int> \[\(char \* \{ref-all\}\)} } } */
/* { dg-final { scan-log {rewrote 'product'} } } */
/* { dg-final { same-output } } */
