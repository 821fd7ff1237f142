#!/bin/sh
# An installation works away from the source tree, and can be removed without a trace.
stage=$PWD/stage
run_make() {
    env -u MAKEFLAGS make -C "$TOP" BUILD="$BUILD" CC="$CC" CXX="$CXX" DESTDIR="$stage" PREFIX=/usr "$1"
}

run_make install
LD_LIBRARY_PATH=$stage/usr/lib $CC -O2 -fplugin=tensoropt.so -fplugin-arg-tensoropt-report \
    -c "$TOP/testsuite/programs/product.c"
stage/usr/bin/tensoropt report product.o | grep -q product

rm -r stage/usr/lib/tensoropt/*
if LD_LIBRARY_PATH=$stage/usr/lib $CC -fplugin=tensoropt.so -c -x c /dev/null 2>log; then exit 1; fi
grep -q 'to install it for GCC' log

run_make uninstall
test -z "$(find stage ! -type d)"
