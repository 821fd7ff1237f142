/* Maxima and minima run across lanes with no flag, and still end on the source's zero or NaN. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -fplugin-arg-tensoropt-verbose -fplugin-arg-tensoropt-force" } */
#include "../raise/data.h"
#include <math.h>

#define FOLD(name, step)                                                                           \
    KERNEL float name(int n, const float *x, float *y, float m)                                    \
    {                                                                                              \
        for (int i = 0; i < n; i++) {                                                              \
            step;                                                                                  \
        }                                                                                          \
        return m;                                                                                  \
    }

FOLD(first_greatest, if (x[i] > m) m = x[i])
FOLD(last_least, m = x[i] <= m ? x[i] : m)
FOLD(takes_nans, m = m > x[i] ? m : x[i])
FOLD(with_copy, y[i] = -x[i]; if (x[i] > m) m = x[i])
FOLD(with_update, y[i] += 1; if (x[i] > m) m = x[i])

__attribute__((tensoropt("off"))) int main(void)
{
    static const float values[] = {-1, 0.0f, -0.0f, NAN, -2, 1, INFINITY};
    unsigned state = 1;
    for (int trial = 0; trial < 400; trial++) {
        int n = trial % 101, kinds = 3 + trial % 5;
        float x[100], y[100] = {0}, sign = trial & 8 ? -1 : 1;
        for (int i = 0; i < n; i++)
            x[i] = sign * values[((state = state * 69069 + 1) >> 16) % kinds];
        float m = values[trial % 7];
        float found[] = {first_greatest(n, x, y, m), last_least(n, x, y, m), takes_nans(n, x, y, m),
                         with_copy(n, x, y, m), with_update(n, x, y, m)};
        SHOW(found, 5);
        SHOW(y, 100);
    }
}

/* { dg-final { same-output } } */
/* { dg-final { scan-log {'first_greatest'[^\n]*sums across} } } */
/* { dg-final { scan-log {'last_least'[^\n]*sums across} } } */
/* { dg-final { scan-log {'with_copy'[^\n]*sums across} } } */
