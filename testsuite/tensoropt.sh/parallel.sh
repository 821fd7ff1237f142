#!/bin/sh
# `parallel` gives the same bits with any number of threads, and starts them only for large work.
product=$TOP/testsuite/programs/product.c
main=$TOP/testsuite/programs/main.c

$CC -O2 "$product" "$main" -o plain
./plain 20 301 -200 >expected
$CC -O2 -fopenmp -fplugin="$PLUGIN" -fplugin-arg-tensoropt-parallel "$product" "$main" -o threaded
for threads in 1 3 64; do
    OMP_NUM_THREADS=$threads ./threaded 20 301 -200 | cmp - expected
done

threads_at() {
    OMP_NUM_THREADS=3 OMP_DISPLAY_AFFINITY=true ./threaded "$1" 2>&1 | grep -c thread || true
}
test "$(threads_at 301)" = 3
test "$(threads_at 40)" = 0

# With room for one block of scratch memory but not for eight, no thread may have begun.
OMP_NUM_THREADS=8 OMP_STACKSIZE=64K prlimit --data=$((24 << 20)) ./threaded 20 301 -200 | cmp - expected

# Without -fopenmp there is no libgomp to link with.
$CC -O2 -fplugin="$PLUGIN" -fplugin-arg-tensoropt-parallel "$product" "$main" -o serial
