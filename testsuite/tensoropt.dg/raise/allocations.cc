/* A temporary that the kernel does without is neither allocated nor zeroed. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -Wall -Werror -Wl,--wrap=malloc,--wrap=calloc" } */
#include "data.h"

#include <cstdlib>
#include <cstring>
#include <sys/resource.h>
#include <vector>

static int allocations, refused = -1;

extern "C" void *__real_malloc(size_t), *__real_calloc(size_t, size_t);

extern "C" KERNEL void *__wrap_malloc(size_t bytes)
{
    return allocations++ == refused ? nullptr : __real_malloc(bytes);
}

extern "C" KERNEL void *__wrap_calloc(size_t count, size_t bytes)
{
    return allocations++ == refused ? nullptr : __real_calloc(count, bytes);
}

#define CHAIN                                                                                      \
    for (int i = 0; i < n; i++)                                                                    \
        t[i] = x[i] * x[i] + 1;                                                                    \
    for (int i = 0; i < n; i++)                                                                    \
        u[i] += t[i] * 3;                                                                          \
    for (int i = 0; i < n; i++)                                                                    \
        y[i] = t[i] / u[i] + x[i];

KERNEL int checked(int n, const float *x, float *y)
{
    float *t = (float *)malloc(n * sizeof *t);
    if (!t)
        return 1;
    float *u = (float *)calloc(n, sizeof *u);
    int status = 2;
    if (!u)
        goto done;
    CHAIN
    status = 0;
done:
    free(u);
    free(t);
    return status;
}

/* The result stays allocated, so no region can hold the allocations.  Only `u` needs its zeros. */
KERNEL std::vector<float> returned(int n, const float *x)
{
    std::vector<float> t(n), u(n), y(n);
    CHAIN
    return y;
}

/* A size that the kernel declines, or an overlap, finds its zeros in the fallback. */
KERNEL void halves(int n, int used, const float *x, float *y)
{
    std::vector<float> wide(n);
    puts("made");
    for (int i = 0; i < used; i++)
        wide[i] = x[i] * x[i];
    for (int i = 0; i < n; i++)
        y[i] = wide[i] + x[i];
}

KERNEL void scratch(int n, const float *x, float *y)
{
    std::vector<float> square(n);
    puts("made");
    for (int i = 0; i < n; i++)
        square[i] = x[i] * x[i];
    for (int i = 0; i < n; i++)
        y[i] = square[i] + x[i];
}

HELPER long page_faults()
{
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

int main()
{
    enum { LARGE = 9 << 20 };
    float *x = floats(LARGE + 1), *y = floats(LARGE);
    for (int n : {0, 1, 5, 3000, 40000}) {
        printf("%d\n", checked(n, x, y));
        printf("%d\n", checked(n, x, x + 1));
        SHOW(returned(n, x).data(), n);
        halves(n, n / 2, x, y);
        SHOW(y, n);
        scratch(n, x, x + 1);
        SHOW(x, n);
    }
    for (int failing = 0; failing < 2; failing++) {
        refused = allocations + failing;
        printf("%d\n", checked(1, x, y));
    }
    refused = -1;
    int before = allocations;
    long faults = page_faults();
    checked(LARGE, x, y);
    scratch(LARGE, x, y);
#ifdef __TENSOROPT__
    if (allocations != before || page_faults() > faults + 10)
        abort();
#endif
    (void)before, (void)faults;
    SHOW(y, 1000);
}
/* { dg-final { scan-log {'(checked|returned)': .*'t'.* (eliminated|shrunk)} 2 } } */
/* { dg-final { scan-log {'scratch': .*'square' eliminated} } } */
/* { dg-final { same-output } } */
