/* Equal regions share one kernel, whatever their names.  With the same names they share a plan. */
/* { dg-do compile } */
/* { dg-options "-O2 -march=haswell -fno-ipa-icf -fplugin-arg-tensoropt-verbose" } */

#define PRODUCT(name, type, n, a, b, c)                                                            \
    void name(int n, const type *a, const type *b, type *c)                                        \
    {                                                                                              \
        for (int i = 0; i < n; i++)                                                                \
            for (int j = 0; j < n; j++)                                                            \
                for (int p = 0; p < n; p++)                                                        \
                    c[i * n + j] += a[i * n + p] * b[p * n + j];                                   \
    }

PRODUCT(first, float, n, a, b, c)
PRODUCT(second, float, size, x, w, y)
PRODUCT(third, double, n, a, b, c)
PRODUCT(fourth, float, n, a, b, c)
PRODUCT(fifth, double, n, a, b, c)

/* { dg-final { scan-assembler {^\w+\.tensoropt\.\d+:} 2 } } */
/* { dg-final { scan-assembler {call\s+first\.tensoropt} 3 } } */
/* { dg-final { scan-log {reused from line} 2 } } */
/* { dg-final { scan-log {:17:.*reused from line 14} 1 } } */
/* { dg-final { scan-log {:18:.*reused from line 16} 1 } } */
