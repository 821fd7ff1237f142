#!/bin/sh
# A kernel runs only at sizes that repay its set-up.  The profile tells which calls fell back.
cat >sized.c <<'END'
#include <stdlib.h>
#define NEST __attribute__((noipa)) void
static float a[1 << 22], b[1 << 22], c[1 << 22];

NEST product(int m, int n, int k, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int p = 0; p < k; p++)
                c[i * n + j] += a[i * k + p] * b[p * n + j];
}

NEST batches(int count, int n, int k, const float *a, const float *b, float *c)
{
    for (int t = 0; t < count; t++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                for (int p = 0; p < k; p++)
                    c[(t * n + i) * n + j] += a[(t * n + i) * k + p] * b[(t * k + p) * n + j];
}

NEST rows(int m, int n, int k, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++)
        for (int p = 0; p < k; p++)
            c[i] += a[i * k + p] * b[p];
}

int main(int argc, char **argv)
{
    (*argv[1] == 'p' ? product : *argv[1] == 'b' ? batches : rows)(
        atoi(argv[2]), atoi(argv[3]), atoi(argv[4]), a, b, c);
}
END
$CC -O2 -mno-avx512f -fplugin="$PLUGIN" -fplugin-arg-tensoropt-profile=calls sized.c -o sized

call() {
    rm -f calls
    ./sized "$@"
}
runs_kernel() {
    call "$@"
    grep -q '"calls":1' calls
}
is_too_small() {
    call "$@"
    grep -q '"it is too small":1' calls
}

# Too little work in all.
is_too_small product 2 2 2
is_too_small rows 8 0 2
runs_kernel product 16 16 16
runs_kernel rows 64 0 64

# Much work, but too few outputs to fill a tile, or no sum to pack for.
is_too_small product 1 2 9999
is_too_small product 300 300 1
is_too_small rows 2 0 9999

# Each of many products must repay its own set-up.
is_too_small batches 9999 2 2
runs_kernel batches 20 8 8
