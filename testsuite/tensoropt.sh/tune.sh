#!/bin/sh
# Profiles give sizes; tuning measures nothing twice; and no tuning file can change a result.

cat >product.c <<'END'
#include <stdio.h>
static float x[64 * 64], y[64 * 64], z[64 * 64];
__attribute__((noipa)) void product(int n, float alpha, const float *a, const float *b, float *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += alpha * a[i * n + k] * b[k * n + j];
}
int main(void)
{
    for (int i = 0; i < 64 * 64; i++)
        x[i] = y[64 * 64 - 1 - i] = 1.0f / (1 + i % 11);
    for (int call = 0; call < 7; call++)
        product(61, 0.5f, x, y, z);
    product(61, 1e-9f, z, y, z);
    return !fwrite(z, sizeof z, 1, stdout);
}
END

build() {
    $CC -O2 -march=haswell -ffp-contract=off -fplugin="$PLUGIN" "$@" product.c -o product 2>notes
}

tune() {
    "$TENSOROPT" tune --cc "$CC" --seconds 600 "$@" product profile.jsonl
}

build -fplugin-arg-tensoropt-report -fplugin-arg-tensoropt-profile=profile.jsonl
./product >expected
./product >/dev/null
printf '\n{"format":1,"key":"12' >>profile.jsonl
"$TENSOROPT" report product profile.jsonl >summary 2>warnings
grep '14 x .* at n=61, .* GFLOP/s' summary
grep '2 x the original loops' summary
grep 'skipped 1 line' warnings

tune -o tuning.json --candidates 3 | grep ' 0 recalled'
tune -o tuning.json --candidates 3 | grep '(0 measured'

sed 's/"chosen":{/&"tile":-1,/' tuning.json >damaged.json
tune -o damaged.json --candidates 1 2>warnings | grep '(1 measured, 0 recalled'
grep 'damaged.json: dropped . of its samples' warnings

# A compiler that builds wrong candidates.
cat >faulty <<END
#!/bin/sh
for word; do
    shift
    case \$word in
    *candidate*.json) is_candidate=1 ;;
    *replay.c) test -z "\$is_candidate" || { sed 's/0\\.75/0.5/' "\$word" >wrong.c; word=wrong.c; } ;;
    esac
    set -- "\$@" "\$word"
done
exec $CC "\$@"
END
chmod +x faulty
tune -o faulty.json --candidates 1 --cc ./faulty | grep 'untuned plan stays.*1 dropped'

"$TENSOROPT" tune --cc "$CC" --seconds 600 --candidates 999 -o stopped.json product &
while ! pgrep -P $! >/dev/null; do sleep 0.1; done
kill $!
wait $!
build -fplugin-arg-tensoropt-tuning=stopped.json

with_knobs() {
    sed "/\"line\":5,/s/\"knobs\":[^}]*}[^}]*/\"knobs\":{$1},\"sizes\":[61]/" tuning.json >edited.json
    build -fplugin-arg-tensoropt-tuning=edited.json
}

with_knobs '"tile_rows":3,"tile_vectors":3'
grep '3x24 tile' notes
grep 'n=61 (measured)' notes
for value in 1 7 1048576; do
    with_knobs "\"tile_rows\":$value,\"tile_vectors\":$value,\"depth_block\":$value,\"panel_kib\":$value"
    ./product | cmp expected -
done
if with_knobs '"tile_rows":-1'; then exit 1; fi
grep 'edited.json: plan 1' notes

sed -i '1i /* The plan survives an edit elsewhere. */' product.c
with_knobs '"tile_rows":3,"tile_vectors":3'
grep '3x24 tile' notes
sed -i 's/b\[k \* n + j\]/b[j * n + k]/' product.c
build -fplugin-arg-tensoropt-tuning=tuning.json
grep "ignored a stale plan in 'tuning.json' for 'product'" notes

# A vector's length is a size like any other.
cat >vectors.cc <<'END'
#include <vector>
__attribute__((noipa)) void outer(const std::vector<float> &a, const std::vector<float> &b, float *c)
{
    for (std::size_t i = 0; i < a.size(); i++)
        for (std::size_t j = 0; j < b.size(); j++)
            c[j * a.size() + i] = a[i] * b[j];
}
int main()
{
    static float c[200 * 300];
    outer(std::vector<float>(200), std::vector<float>(300), c);
}
END
$CXX -O2 -fplugin="$PLUGIN" -fplugin-arg-tensoropt-report -fplugin-arg-tensoropt-profile vectors.cc -o vectors
./vectors
"$TENSOROPT" tune --cc "$CC" --seconds 600 --candidates 1 -o vectors.json vectors tensoropt-profile.jsonl
grep -F '"sizes":[200,300]' vectors.json

cp product.c precious.c
if tune -o precious.c; then exit 1; fi
cmp product.c precious.c
