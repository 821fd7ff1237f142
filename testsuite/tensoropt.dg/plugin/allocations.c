/* A temporary that the kernel does without is not even allocated, and the fallback still has it. */
/* { dg-do run } */
/* { dg-options "-O2 -g -Wall -Wextra -Wl,--wrap=malloc" } */
#include <stdlib.h>

static volatile int allocations;

void *__real_malloc(size_t bytes);

void *__wrap_malloc(size_t bytes)
{
    allocations++;
    return __real_malloc(bytes);
}

__attribute__((noipa)) void chain(int n, const float *x, float *y)
{
    float *t = malloc(n * sizeof *t), *u = malloc(n * sizeof *u);
    for (int i = 0; i < n; i++)
        t[i] = 2 * x[i];
    for (int i = 0; i < n; i++)
        u[i] = t[i] + 1;
    for (int i = 0; i < n; i++)
        y[i] = u[i] * t[i];
    free(u);
    free(t);
}

int main(void)
{
    enum { N = 50000 };
    static float x[N + 1], y[N];
    for (int i = 0; i < N; i++)
        x[i] = i % 7;
    chain(N, x, y);
    if (allocations != 0 && __builtin_cpu_supports("avx2"))
        abort();
    allocations = 0;
    chain(N, x, x + 1);
    if (allocations != 2)
        abort();
    for (int i = 0; i < N; i++)
        if (y[i] != 2 * (i % 7) * (2 * (i % 7) + 1) || x[i + 1] != y[i])
            abort();
    return 0;
}
