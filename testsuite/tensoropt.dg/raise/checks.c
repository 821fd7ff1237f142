/* Asserts become part of the guard, and still stop the program where they did. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

#include <assert.h>
#include <errno.h>
#include <math.h>
#include <setjmp.h>

static jmp_buf stopped;

__attribute__((noipa, noreturn)) static void stop(void)
{
    longjmp(stopped, 1);
}

KERNEL void bounded(int m, int n, int limit, const float *a, float *y)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            if (!a || i + j >= limit)
                stop();
            y[j] += a[i * n + j];
        }
}

KERNEL void on_data(int m, int n, const float *a, float *y)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            assert(a[i * n + j] < 9);
            y[j] += a[i * n + j];
        }
}

KERNEL void unwanted(int m, int n, const float *a, float *y)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            float root = sqrtf(a[i * n + j]);
            y[j] += a[i * n + j] > 0 ? root : 1;
        }
}

int main(void)
{
    static int m = 20, n = 30, limit;
    static float *a, *y;
    a = floats(m * n), y = floats(n);
    for (limit = 47; limit < 51; limit++) {
        if (setjmp(stopped))
            puts("stopped");
        else
            bounded(m, n, limit, limit == 50 ? NULL : a, y);
        SHOW(y, n);
    }
    on_data(m, n, a, y);
    errno = 0;
    unwanted(m, n, a, y);
    printf("%d\n", errno);
    SHOW(y, n);
}
/* { dg-final { scan-raised {^assume .*limit.*so that a check passes} } } */
/* { dg-final { scan-raised {^refused.*the check of .* depends on data} } } */
/* { dg-final { same-output } } */
