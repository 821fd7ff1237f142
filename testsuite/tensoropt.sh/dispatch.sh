#!/bin/sh
# At plain -O2 a program gives the same bits on every CPU, and runs on those without AVX.
product=$TOP/testsuite/programs/product.c
main=$TOP/testsuite/programs/main.c

$CC -O2 "$product" "$main" -o plain
./plain 3 70 >expected
$CC -O2 -fplugin="$PLUGIN" "$product" "$main" -o portable
./portable 3 70 | cmp - expected
for cpu in qemu64 Nehalem SandyBridge Haswell; do
    # Some toolchains' start-up code itself refuses the oldest.
    test $cpu != qemu64 || qemu-x86_64 -cpu $cpu ./plain || continue
    qemu-x86_64 -cpu $cpu -d in_asm -D $cpu.log ./portable 3 70 2>/dev/null | cmp - expected
done
grep -q 'IN: product.tensoropt' Haswell.log
if grep 'IN: product.tensoropt' SandyBridge.log; then exit 1; fi

# Prints the kinds of vector register, and of fused instruction, in the code.
uses() {
    $CC -O2 -fplugin="$PLUGIN" -fplugin-arg-tensoropt-quiet "$@" -S "$product" -o - |
        grep -oE '[xyz]mm|vfmadd' | sort -u | xargs
}
test "$(uses)" = "xmm ymm zmm"
test "$(uses -Os)" = "xmm ymm zmm"
test "$(uses -mno-avx512f)" = "xmm ymm"
test "$(uses -mno-avx2)" = xmm
test "$(uses -ffreestanding)" = xmm
test "$(uses -march=haswell)" = "vfmadd xmm ymm"
test "$(uses -march=haswell -ffp-contract=off)" = "xmm ymm"
uses -march=skylake-avx512 | grep -q 'vfmadd .*zmm'
test "$(uses -march=skylake-avx512 -mprefer-vector-width=256)" = "vfmadd xmm ymm"

# SSE code is slow after a kernel that leaves the upper halves of the registers in use.
for flags in -O1 -O2 '-Os -march=haswell'; do
    # shellcheck disable=SC2086
    $CC $flags -mno-avx512f -fplugin="$PLUGIN" -S "$product" -o - | grep -q vzeroupper
done

# Which of two zeros is the greater depends on the order of the operands, which GCC may swap.
cat >zeros.c <<'END'
#include <math.h>
#include <stdio.h>
__attribute__((noipa)) void pool(int n, const float *in, float *restrict out)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float most = -INFINITY;
            for (int u = 0; u < 2; u++)
                for (int v = 0; v < 2; v++)
                    most = fmaxf(most, in[(2 * i + u) * 2 * n + 2 * j + v]);
            out[i * n + j] = fminf(most, in[j]);
        }
}
int main(void)
{
    static float in[128 * 128], out[64 * 64], values[] = {0.0f, -0.0f, 0.0f, -0.0f, NAN};
    for (unsigned i = 0; i < 128 * 128; i++)
        in[i] = values[(i * 2654435761u >> 8) % 5];
    pool(64, in, out);
    return fwrite(out, sizeof out, 1, stdout) != 1;
}
END
$CC -O1 zeros.c -lm -o plain
./plain >expected
for level in -O1 -O2 -O3; do
    $CC $level -fplugin="$PLUGIN" zeros.c -lm -o zeros 2>log
    grep -q "rewrote 'pool'" log
    ./zeros >kernel
    qemu-x86_64 -cpu Nehalem ./zeros | cmp - kernel
    test $level != -O1 || cmp expected kernel
done
