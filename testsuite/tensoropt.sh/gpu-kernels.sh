#!/bin/sh
# The kernels behind the GPU estimates give the loops' results on PoCL.

tests=$TOP/testsuite/estimates
$CC -O2 -fplugin="$PLUGIN" -fplugin-arg-tensoropt-analyze-only -fplugin-arg-tensoropt-quiet \
    -fplugin-arg-tensoropt-gpu-kernels=kernels -c "$tests/nests.c"
cat kernels/*.cl >all.cl
$CC -O1 -I"$TOP" -I. -DKERNELS='"all.cl"' "$tests/opencl.c" nests.o "$BUILD/libpasses.a" \
    -lOpenCL -lm -o run
./run all.cl
