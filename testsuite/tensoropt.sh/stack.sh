#!/bin/sh
# No kernel takes more than 4 KiB of stack, with those that it calls.
with="$CC -O2 -fchecking -g -fstack-usage -fplugin=$PLUGIN -fplugin-arg-tensoropt-force"

# Prints the bytes in all the frames of a file's kernels.
stack_of() {
    awk -F'\t' '/\.tensoropt\./ { bytes += $2 } END { print bytes }' "$1.su"
}

# 144 vectors are all live at once.
cat >weights.c <<'END'
#include <stdio.h>
#define SET(k) float t##k = x[j] / (x[i] + k);
#define USE(k) sum = sum * t##k + t##k;
#define EIGHT(F, k) F(k##0) F(k##1) F(k##2) F(k##3) F(k##4) F(k##5) F(k##6) F(k##7)
#define MANY(F, k) EIGHT(F, k##0) EIGHT(F, k##1) EIGHT(F, k##2) EIGHT(F, k##3) EIGHT(F, k##4) \
    EIGHT(F, k##5)
#define ALL(F) MANY(F, 1) MANY(F, 2) MANY(F, 3)
__attribute__((noipa)) void weigh(int n, const float *x, float *restrict y)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = x[i];
            ALL(SET) ALL(USE) ALL(USE)
            y[i * n + j] = sum;
        }
}
int main(void)
{
    static float c[160], y[160 * 160];
    for (int i = 0; i < 160; i++)
        c[i] = 1.0f / (i + 2);
    weigh(160, c, y);
    return fwrite(y, sizeof y, 1, stdout) != 1;
}
END
$CC -O2 weights.c -o plain
./plain >expected
for flags in '' '-fopenmp -fplugin-arg-tensoropt-parallel'; do
    # shellcheck disable=SC2086
    $with $flags -mno-avx512f -fplugin-arg-tensoropt-report -c weights.c 2>log
    grep '"function":"weigh"' weights.tensoropt.json | grep -q '"rewritten":false,"reason":"dropped'
    grep '"function":"main"' weights.tensoropt.json | grep -q '"rewritten":true'
    grep 'dropped the AVX2 kernel, which needs over 4 KiB of stack' log
    test -n "$flags" || test "$(stack_of weights)" -lt 256
    $CC -fopenmp weights.o -o program
    ./program | cmp - expected
done

# An operand that is gathered for each row and lane gets a tile that is small enough to keep.
cat >gathered.c <<'END'
void filter(long rows, long n, long taps, long pad, const float *x, const float *w, float *y)
{
    for (long r = 0; r < rows; r++)
        for (long i = n - 1; i >= 0; i--) {
            float sum = 0;
            for (long t = 0; t < taps; t++)
                if (i + t - pad >= 0 && i + t - pad < n)
                    sum += x[r * n + i + t - pad] * w[r * taps + t];
            y[r * n + i] = sum;
        }
}
END
$with -march=x86-64-v4 -c gathered.c 2>log
if grep dropped log; then exit 1; fi
test "$(stack_of gathered)" -lt 3840

# Ordering the stores that go past the caches takes none.
cat >scaled.c <<'END'
void scale(long n, const float *x, float *restrict y)
{
    for (long i = 0; i < n; i++)
        y[i] = 1 / (x[i] + 2);
}
END
$with -march=haswell -S scaled.c
grep -q sfence scaled.s
test "$(stack_of scaled)" -lt 256
