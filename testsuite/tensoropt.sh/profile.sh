#!/bin/sh
# What a program built with `profile` writes.
main=$TOP/testsuite/programs/main.c
source='100% "odd".c'
cp "$TOP/testsuite/programs/product.c" "$source"

# Succeeds if the Python expression holds of `lines`, the records of the file.
holds() {
    python3 -c "import json, sys
lines = [json.loads(line) for line in open('$1') if line.strip()]
calls = {line['sizes'].get('n'): line['calls'] for line in lines}
fallbacks = [count for line in lines for count in line.get('fallbacks', {}).values() if count]
sys.exit(not ($2))"
}

$CC -O2 -c "$main"
$CC -O2 -fplugin="$PLUGIN" -fplugin-arg-tensoropt-profile "$source" main.o -o program
./program 100 100 fork 120 -100 -100 -100
file=tensoropt-profile.jsonl
holds $file "len(lines) == 3 and calls == {100: 2, 120: 1, None: 0} and fallbacks == [3]"
holds $file "lines[0]['nanoseconds'] > 0 and lines[0]['file'] == '$(echo "$source" | sed 's/"/\\x22/g')'"

# More sizes than rows, from several processes at once.
rm $file
for _ in 1 2 3 4; do
    # shellcheck disable=SC2046
    ./program $(seq 100 139) >/dev/null &
done
wait
holds $file "sum(line['calls'] for line in lines) == 160 and calls[None] == 8"

$CC -O2 -fplugin="$PLUGIN" -fplugin-arg-tensoropt-profile=logs/original.jsonl \
    -fplugin-arg-tensoropt-analyze-only "$source" main.o -o original
./original 50 2>&1 | grep -F "cannot write the profile 'logs/original.jsonl'"
mkdir logs
./original 50 50
holds logs/original.jsonl "calls == {50: 2}"

# No call is lost among threads.
cat >threads.c <<'END'
__attribute__((noipa)) void sums(int n, const float *x, float *y)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[i] += x[i * n + j];
}
int main(void)
{
    static float x[64 * 64];
#pragma omp parallel for num_threads(8)
    for (int call = 0; call < 8000; call++)
        sums(60 + call % 2, x, (float[64]){0});
}
END
$CC -O2 -fopenmp -fplugin="$PLUGIN" -fplugin-arg-tensoropt-profile=threads.jsonl threads.c -o threads
./threads
holds threads.jsonl "all(sum(l['calls'] for l in lines if l['sizes'] == {'n': n}) == 4000 for n in (60, 61))"
