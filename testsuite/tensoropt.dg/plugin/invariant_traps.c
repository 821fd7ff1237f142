/* An invariant that would raise an exception stays under its condition, in a kernel too. */
/* { dg-do run } */
/* { dg-options "-O1 -fplugin-arg-tensoropt-force" } */

#include <fenv.h>
#include <math.h>

enum { N = 64 };

/* The operand is a sum, and so is held in a register through the second loop. */
#define NEST(name, term)                                                                           \
    __attribute__((noipa)) void name(int n, const float *a, const float *x, float *restrict y)     \
    {                                                                                              \
        for (int j = 0; j < n; j++) {                                                              \
            float first = 0, sum = 0;                                                              \
            for (int k = 0; k < n; k++)                                                            \
                first += a[j] * x[k];                                                              \
            for (int k = 0; k < n; k++)                                                            \
                if (x[k] > 1)                                                                      \
                    sum += term;                                                                   \
            y[j] = sum;                                                                            \
        }                                                                                          \
    }

NEST(truncated, (int)first)
NEST(greater, first > 2 ? first : 2)

int main(void)
{
    static float nans[N], zeros[N], y[N];
    for (int i = 0; i < N; i++)
        nans[i] = NAN;
    feclearexcept(FE_ALL_EXCEPT);
    truncated(N, nans, zeros, y);
    greater(N, nans, zeros, y);
    return fetestexcept(FE_INVALID);
}

/* { dg-final { scan-log {(rewrote|loops in) '(truncated|greater)'} 2 } } */
