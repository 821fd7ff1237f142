#!/bin/sh
# Helpers whose loops can fuse are inlined, within a file or across files, and no others are.
cat >helpers.c <<'END'
#include <math.h>
LINKAGE void scale(int n, float *y, const float *x, float a)
{
    for (int i = 0; i < n; i++)
        y[i] = (a * x[i] + 1) * (a * x[i] + 2) * (x[i] + 3) / (x[i] * x[i] + a);
}
LINKAGE void clamp(int n, float *y, float top)
{
    for (int i = 0; i < n; i++)
        y[i] = y[i] > top ? top + (y[i] - top) * (y[i] + top) / (y[i] * y[i] + 1) : y[i];
}
END
cat >chains.c <<'END'
LINKAGE void scale(int n, float *y, const float *x, float a), clamp(int n, float *y, float top);
void first(int n, float *y, const float *x)
{
    scale(n, y, x, x[0]);
    clamp(n, y, 6);
}
void second(int n, float *y, float *z, float a)
{
    scale(n, y, z, a);
    clamp(n, y, a);
}
END
with="$CC -O2 -march=haswell -fno-inline-functions -fplugin=$PLUGIN"

cat helpers.c chains.c >both.c
$with -DLINKAGE=static -fplugin-arg-tensoropt-analyze-only -S both.c
test "$(grep -cE '(call|jmp)\s+(scale|clamp)' both.s)" = 4
$with -DLINKAGE=static -c both.c 2>log
grep -q "fused 2 loops" log

$with -DLINKAGE= -flto -fPIC -fno-semantic-interposition -c helpers.c chains.c
$with -flto -fno-semantic-interposition -shared helpers.o chains.o -o chains.so 2>log
grep -q "fused 2 loops" log

# Calls on different memory stay calls.
sed 's/clamp(n, y,/clamp(n, other,/; 1i extern float other[];' both.c >apart.c
$with -DLINKAGE= -S apart.c
test "$(grep -cE '(call|jmp)\s+(scale|clamp)$' apart.s)" = 4

# So does a helper's call that has no such neighbour.
echo 'void alone(int n, float *y, float top) { clamp(n, y, top); y[0] = 0; }' >>both.c
$with -fchecking -DLINKAGE= -S both.c 2>log
grep -q "fused 2 loops" log
test "$(grep -cE '(call|jmp)\s+(scale|clamp)$' both.s)" = 1
$with -fchecking -DLINKAGE= -flto -fPIC -fno-semantic-interposition -shared both.c -o both.so 2>log
grep -q "fused 2 loops" log
