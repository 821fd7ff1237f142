/* Accessors that report a bad index and go on.  Each report is still made, in its order. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fchecking=2" } */
#include "data.h"

struct matrix {
    size_t rows, columns;
    float *data;
};

HELPER void complain(const char *what, int code)
{
    printf("%s %d\n", what, code);
}

static inline float *find(const struct matrix *m, size_t i, size_t j)
{
    return m->data + i * m->columns + j;
}

static inline float get(const struct matrix *m, size_t i, size_t j)
{
    if (i >= m->rows) {
        complain("row", 1);
        return 0;
    } else if (j >= m->columns) {
        complain("column", 2);
        return 0;
    }
    return *find(m, i, j);
}

static inline void set(const struct matrix *m, size_t i, size_t j, float x)
{
    if (i >= m->rows)
        complain("row", 3);
    else if (j >= m->columns)
        complain("column", 4);
    else
        *find(m, i, j) = x;
}

static inline int entry(const int *table, int count, int i)
{
    if (i >= count) {
        complain("entry", 5);
        return 1;
    }
    return table[i] + 1;
}

KERNEL void multiply(const struct matrix *a, const struct matrix *b, const struct matrix *c)
{
    for (size_t i = 0; i < a->rows; i++)
        for (size_t j = 0; j < b->columns; j++) {
            float sum = 0;
            for (size_t k = 0; k < a->columns; k++)
                sum += get(a, i, k) * get(b, k, j);
            set(c, i, j, sum);
        }
}

/* The checks lie before a region, which takes whatever they gave. */
KERNEL void rounds(const struct matrix *scales, const int *sizes, int count, const float *a, float *c)
{
    for (int r = 0; r < 4; r++) {
        printf("round %d\n", r);
        float scale = get(scales, r, 1);
        int n = entry(sizes, count, r);
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                for (int k = 0; k < n; k++)
                    c[i * n + j] += a[i * n + k] * a[k * n + j] * scale + 1;
    }
}

__attribute__((tensoropt("off"))) int main(void)
{
    for (size_t n = 2; n < 50; n += n / 2)
        for (int fault = 0; fault < 4; fault++) {
            struct matrix a = {n, n, floats(n * n)}, b = {n - (fault == 1), n, floats(n * n)};
            struct matrix c = {n - (fault == 2), n - (fault == 3), floats(n * n)};
            multiply(&a, &b, &c);
            const int sizes[] = {n - 1, n / 2, n - 1};
            rounds(&(struct matrix){fault, 2, floats(2 * fault)}, sizes, 3 - fault / 2, a.data, c.data);
            SHOW(c.data, n * n);
        }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {rewrote '(multiply|rounds)'} 2 } } */
