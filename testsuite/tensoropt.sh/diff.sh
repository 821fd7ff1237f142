#!/bin/sh
# Moved lines are no change; a lost rewrite or a worse estimate is.

# Builds layers.c, edited by sed's $2, in the folder $1.
variant() {
    mkdir "$1"
    sed "$2" "$TOP/docs/examples/network/layers.c" >"$1/layers.c"
    $CC -O2 -march=haswell -fplugin="$PLUGIN" -fplugin-arg-tensoropt-report ${3:+"$3"} \
        -I"$TOP/docs/examples/network" -c "$1/layers.c" -o "$1/layers.o"
}

loses() {
    status=0
    "$TENSOROPT" diff "$@" >log || status=$?
    test $status = 1
}

variant old ''
variant moved '1s/^/\n\n\n/; s/void normalise/void renamed/'
"$TENSOROPT" diff old moved >log
test "$(cat log)" = '0 lost, 0 gained, among 3 regions'

variant resized '' -fplugin-arg-tensoropt-sizes=batch=2048
"$TENSOROPT" diff old resized

variant deleted "/^void blur/,\$d"
"$TENSOROPT" diff old deleted | grep -A1 Removed | grep blur

variant broken 's/sum += x/__asm__ volatile("" ::: "memory"); sum += x/;s/k++)/k++) {/;s/+ j\];$/&}/;s/bias\[j\];}/bias[j];/;/squares/s/}$//'
loses old broken
grep -A3 'No longer rewritten' log | grep 'layers.c:.*layer:'
loses --markdown old broken
grep '^| broken/layers.c:[0-9]* | layer | ' log
loses --json old broken
grep -A4 '"lost"' log | grep '"function": "layer"'

variant heavier 's/0.25f;/0.25f + blurred[y * width + x] \/ image[x * height + y];/'
loses old heavier
grep blur log
"$TENSOROPT" diff heavier old | grep blur
