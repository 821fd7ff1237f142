/* A nest that is too deep or too long is declined before any analysis, with the reason. */
/* { dg-do run } */
/* { dg-options "-O0 -fplugin-arg-tensoropt-verbose" } */
#include "data.h"

#define LOOP(i) for (int i = 0; i < n; i++)
#define FIVE_LOOPS(i) LOOP(i##0) LOOP(i##1) LOOP(i##2) LOOP(i##3) LOOP(i##4)

KERNEL void deep(int n, const float *x, float *y)
{
    FIVE_LOOPS(a) FIVE_LOOPS(b) FIVE_LOOPS(c) FIVE_LOOPS(d)
        y[a0] += x[a1 + b2 + c3 + d4] * x[d0];
}

#define TEN(s) s s s s s s s s s s

KERNEL void lengthy(int n, const float *x, float *y)
{
    LOOP(i) LOOP(j) {
        TEN(TEN(TEN(y[j] += x[i]; y[j] *= x[j]; y[j] -= x[j]; y[j] *= x[i]; y[j] += 1;)))
    }
}

int main(void)
{
    float *x = floats(8), *y = floats(8);
    deep(2, x, y);
    lengthy(8, x, y);
    SHOW(y, 8);
}
/* { dg-final { scan-log {'deep' is left as written: the nest is more than 12 loops deep; move} } } */
/* { dg-final { scan-log {'lengthy' is left as written: the nest holds too many statements; split} } } */
/* { dg-final { same-output } } */
