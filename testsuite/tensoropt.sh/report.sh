#!/bin/sh
# Reports are written whole, found wherever they travel, and refused clearly when damaged.

build() {
    $CC -O2 -march=haswell -fplugin="$PLUGIN" -fplugin-arg-tensoropt-report "$@"
}

refuses() {
    if "$TENSOROPT" report "$1" 2>log; then exit 1; fi
    grep -F "$1" log | grep -F "$2"
}

mkdir project
cp "$TOP"/docs/examples/network/* project
cd project || exit
build -c layers.c sparse.c main.c
cp layers.tensoropt.json ../first.json
build -c layers.c
cmp layers.tensoropt.json ../first.json
$CC ./*.o -lm -o ../program
ar rc ../all.a ./*.o
build -fplugin-arg-tensoropt-report=../shared.json main.c layers.c sparse.c -lm -o ../other
cd ..

"$TENSOROPT" report --all project >expected
grep -A1 'layers.c:10  layer: matmul' expected | grep "'t' eliminated"
"$TENSOROPT" report --json project >merged.json
for path in program all.a shared.json merged.json; do
    "$TENSOROPT" report --all $path | diff expected -
done
(cd project && "$TENSOROPT" report --all ./*.json ./*.o ../program) | diff expected -
if grep "$(printf '\033')" expected; then exit 1; fi
for report in shared.json merged.json; do
    jsonschema --instance $report "$TOP/docs/report.schema.json"
done

# As after a hit in a compiler cache: the object is new, and the file beside it is not.
sed -i 's/"line":10,/"line":999,/' project/layers.tensoropt.json
echo '{"name": "not ours"}' >project/package.json
"$TENSOROPT" report --all project | diff expected -

head -c 900 first.json >cut.json
refuses cut.json 'cut off'
head -c 900 project/layers.o >cut.o
refuses cut.o 'cut off'
sed 's/"format":1/"format":2/' first.json >newer.json
refuses newer.json 'format 2'
refuses project/package.json 'not a tensoropt report'
refuses project/main.c 'not a tensoropt report'
refuses missing.json 'No such file'
refuses /bin/sh 'holds no report'
{ printf '{"format":1,"regions":['; yes '[' | head -n 5000; yes ']' | head -n 5001; echo '}'; } >deep.json
refuses deep.json 'depth'

# Copies of an inlined nest are one region, with one set of notes; and odd names stay text.
name='a "b" é<'
cat >"$name.c" <<'END'
static inline __attribute__((always_inline)) void product(int n, float *a, float *b, float *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}
void one(int n, float *a, float *b, float *c) { product(n, a, b, c); }
void two(float *x, float *y, float *z) { product(300, y, x, z); }
END
build -c "$name.c" 2>notes
test "$(grep -c 'note: tensoropt' notes)" = 3
"$TENSOROPT" report "$name.o" | grep -F "$name.c:3" | grep -F '(2 copies)'
