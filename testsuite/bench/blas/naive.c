/* The loops a user writes.  Only this file is compiled with the plugin. */
#include "naive.h"

#define PRODUCT(name, type, a_at, b_at)                                                            \
    void name(int m, int n, int k, const void *a_, const void *b_, void *c_)                       \
    {                                                                                              \
        const type *a = a_, *b = b_;                                                               \
        type *c = c_;                                                                              \
        for (int i = 0; i < m; i++)                                                                \
            for (int j = 0; j < n; j++) {                                                          \
                type sum = 0;                                                                      \
                for (int p = 0; p < k; p++)                                                        \
                    sum += a[a_at] * b[b_at];                                                      \
                c[i * n + j] = sum;                                                                \
            }                                                                                      \
    }

PRODUCT(naive_sgemm_nn, float, i *k + p, p *n + j)
PRODUCT(naive_sgemm_nt, float, i *k + p, j *k + p)
PRODUCT(naive_sgemm_tn, float, p *m + i, p *n + j)
PRODUCT(naive_dgemm_nn, double, i *k + p, p *n + j)
PRODUCT(naive_dgemm_nt, double, i *k + p, j *k + p)
PRODUCT(naive_dgemm_tn, double, p *m + i, p *n + j)
