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
$CC -O1 -mno-avx512f -fplugin="$PLUGIN" -S "$product" -o - | grep -q vzeroupper
