/* A function's settings follow its loops when it is inlined, and its own flags are obeyed. */
/* { dg-do compile } */
/* { dg-options "-O3 -march=x86-64" } */

#define PRODUCT(name)                                                                              \
    void name(int n, const float *a, const float *b, float *c)                                     \
    {                                                                                              \
        for (int i = 0; i < n; i++)                                                                \
            for (int p = 0; p < n; p++)                                                            \
                for (int j = 0; j < n; j++)                                                        \
                    c[i * n + j] += a[i * n + p] * b[p * n + j];                                   \
    }

__attribute__((tensoropt("off"), always_inline)) static inline PRODUCT(exempt) /* { dg-bogus "tensoropt" } */
__attribute__((tensoropt("sizes = n=333"), always_inline)) static inline PRODUCT(sized) /* { dg-note "n=333" } */
__attribute__((optimize("O0"))) PRODUCT(unoptimized)
__attribute__((optimize("rounding-math"))) PRODUCT(rounding)
__attribute__((target("avx2,fma"))) PRODUCT(fused)

void calls_exempt(int n, int rounds, const float *a, const float *b, float *c)
{
    for (int round = 0; round < rounds; round++)
        exempt(n, a, b, c);
}

void calls_sized(int n, const float *a, const float *b, float *c)
{
    sized(n, a, b, c);
}

/* { dg-final { scan-assembler {^(calls_exempt|unoptimized|rounding)\.tensoropt} 0 } } */
/* { dg-final { scan-assembler {^calls_sized\.tensoropt} 2 } } */
/* { dg-final { scan-assembler {^fused\.tensoropt} 1 } } */
