#!/bin/sh
# Ways of building that must work, and those that must leave the code alone.
product=$TOP/testsuite/programs/product.c
main=$TOP/testsuite/programs/main.c
with="$CC -fplugin=$PLUGIN"

$CC -O2 "$product" "$main" -o plain
./plain 3 150 -40 >expected
$CC -O2 -c "$main"

is_rewritten_and_right() {
    nm "${2:-$1}" | grep -q '\.tensoropt\.'
    "./$1" 3 150 -40 | cmp - expected
}

# No new warning.
for flags in -O1 -Os '-O3 -masm=intel' '-O2 -g -fcompare-debug' '-O2 -fno-toplevel-reorder' \
    '-O2 -fstack-protector-all -fcf-protection -fstack-clash-protection' '-O2 -mcmodel=large' \
    '-O2 -Wall -Wextra -Wstack-usage=256 -Wframe-larger-than=256 -Wvector-operation-performance'; do
    # shellcheck disable=SC2086
    $with $flags -Werror "$product" main.o -o program
    is_rewritten_and_right program
done

# A shared library exports nothing new.
$with -O2 -fPIC -shared "$product" -o libproduct.so
$CC main.o ./libproduct.so -o shared
is_rewritten_and_right shared libproduct.so
if nm -D libproduct.so | grep tensoropt; then exit 1; fi

$with -O2 -flto -c "$product" 2>log
test "$(grep -c 'the link line needs' log)" = 1
$with -O2 -flto product.o main.o -o lto
is_rewritten_and_right lto

# Freestanding code asks nothing of any library or system, even when rewritten at link time.
$with -O2 -march=haswell -ffreestanding -flto -fPIC -c "$product"
$with -O2 -march=haswell -flto -shared -nostdlib -Wl,--no-undefined product.o -o free.so
if objdump -d free.so | grep syscall; then exit 1; fi

# The kernel has the lines of the user's loops.
$with -O2 -g -c "$product"
objdump -dl product.o | sed -n '/tensoropt.*>:/,$p' | grep -q 'product.c:8'

# The same input gives the same object, and ccache replays the notes.
$with -O2 -c "$product" -o first.o
for object in miss.o hit.o; do
    # shellcheck disable=SC2086
    CCACHE_DIR=cache ccache $with -O2 -c "$product" -o $object 2>log
    grep -q 'note: tensoropt' log
    cmp first.o $object
done

for flags in -O0 -Og -fsanitize=address -fsanitize=undefined --coverage -ftrapv \
    -fnon-call-exceptions -frounding-math -fsignaling-nans -mfpmath=387 -m32; do
    $CC -O2 $flags -frandom-seed=0 -S "$product" -o program.s
    mv program.s plain.s
    $with -O2 $flags -frandom-seed=0 -S "$product" -o program.s
    cmp plain.s program.s
done
$CC -O3 -S "$product" -o plain.s
$with -O3 -fplugin-arg-tensoropt-analyze-only -S "$product" -o - | cmp - plain.s
