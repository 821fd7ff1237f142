#!/bin/sh
# Counts and estimates, from source to report.

# Compiles standard input, with the plugin's options that are given, and keeps its report.
estimate() {
    cat >source.c
    for option; do
        set -- "$@" "-fplugin-arg-tensoropt-$option"
        shift
    done
    $CC -O2 -fopenmp -fplugin="$PLUGIN" -fplugin-arg-tensoropt-report=report.json "$@" -c source.c 2>log
}

# That a Python expression holds of the report's counted regions, `r`, and the GPU of the last, `gpu`.
holds() {
    python3 -c "import json
r = [region for region in json.load(open('report.json'))['regions'] if 'flops' in region]
gpu = r[-1]['estimates'][-1]
assert $1, json.dumps(r, indent=1)"
}

estimate sizes=m=900,n=1000,k=1100 arch=zen4,MI300X <<'END'
void f(int m, int n, int k, const float *a, const float *b, float *c) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float s = 0;
            for (int p = 0; p < k; p++)
                s += a[i * k + p] * b[j * k + p];
            c[i * n + j] = s;
        }
}
END
holds "r[0]['flops'] == {'formula': '2*k*m*n', 'value': 1980000000, 'accuracy': 'exact'}"
holds "r[0]['bytes']['formula'] == '4*k*m + 4*k*n + 4*m*n'"
holds "(gpu['bound'], gpu['attainable_gflops'], round(gpu['intensity'], 2)) == ('compute', 163400, 165.55)"
holds "[(t['conflict_ways'], t['padding']) for t in gpu['launches'][0]['lds_tiles']] == [(1, 0), (16, 1)]"
holds "gpu['as_planned']['seconds'] > gpu['seconds'] and 1 < gpu['pays_from']['m'] < 900"
holds "r[0]['estimates'][0]['as_written']['seconds'] > r[0]['estimates'][0]['as_planned']['seconds']"

# A subtraction that has no product to join runs in a pipe of its own.
sed 's|s += .*|{ float d = a[i * k + p] - b[j * k + p]; s += d * d; }|' source.c >distances
holds "r[0]['estimates'][0]['peak_gflops'] == r[0]['estimates'][0]['vector_gflops']"
estimate arch=zen4 <distances
holds "round(gpu['peak_gflops'] / gpu['vector_gflops'], 6) == 1.5"

# Sizes reach the loops through what is computed from them.  Windows overlap, and padding is not read.
estimate sizes=h=11,size=3,stride=2 <<'END'
void f(int h, int size, int stride, const float *x, float *y) {
    int out = (h - size) / stride + 1;
    for (int i = 0; i < out; i++) {
        float s = 0;
        for (int u = 0; u < size; u++)
            s += i * stride + u >= 1 ? x[i * stride + u - 1] : 1;
        y[i] = s;
    }
}
END
holds "(r[0]['flops']['value'], r[0]['bytes']['value'], r[0]['bytes']['accuracy']) == (15, 60, 'exact')"

# Sizes are assumed by their parts.
estimate <<'END'
void f(int a, int b, int c, int d, float *x, float *y, const float *w) {
    for (int t = 0; t < a; t++)
        for (int i = 0; i < b; i++)
            for (int j = 0; j < b; j++)
                for (int u = 0; u < c; u++)
                    y[i * b + j] += w[u] * x[i * d + j + u];
}
END
holds "r[0]['sizes'] == {'a': 32, 'b': 1024, 'c': 3, 'd': 1026}"
holds "set(r[0]['size_origins'].values()) == {'assumed'}"

estimate <<'END'
void f(int m, int n, int ld, const float *x, const float *z, float *y) {
    for (int i = 0; i < m; i++) {
        float first = x[i * ld] / 3;
        for (int j = 0; j < n; j++)
            y[i * n + j] = (x[i * ld + j] - first) * z[2 * (i * n + j)] + z[2 * (i * n + j) + 1];
    }
}
END
holds "r[0]['sizes']['ld'] == 1024 and r[0]['bytes_in']['formula'] == '12*m*n'"

# Arithmetic is counted once, where it is written.  A scalar result is no traffic.
estimate sizes=rows=10,n=7 <<'END'
float f(int rows, int n, float a, const float *x, const float *b, float *restrict y) {
    float total = 0;
    for (int i = 0; i < 2 * rows; i++) {
        float scale = a * b[i];
        for (int j = 0; j < n; j++) {
            float gap = x[j] - a;
            y[i * n + j] = scale * gap * gap;
        }
        total += b[i];
    }
    return total;
}
END
holds "r[0]['flops'] == {'formula': '6*n*rows + 4*rows', 'value': 460, 'accuracy': 'exact'}"
holds "r[0]['bytes_out']['value'] == 560"

# A flag is settled by a given value, and never by an assumed one.
cat >flag <<'END'
void f(int n, int twice, const float *x, float *y) {
    for (int i = 0; i < 100; i++)
        y[i] = twice ? x[i] * 3 + 1 : x[i] + 1;
}
END
estimate <flag
holds "(r[0]['flops']['value'], r[0]['flops']['accuracy']) == (200, 'at most')"
estimate sizes=twice=0 <flag
holds "(r[0]['flops']['value'], r[0]['flops']['accuracy']) == (100, 'exact')"

estimate sizes=n=100 <<'END'
float expf(float);
void f(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (x[i * n + j] > 0)
                y[j * n + i] = 2 * expf(x[i * n + j]);
}
END
holds "r[0]['flops']['accuracy'] == 'at most' and r[0]['special_calls']['value'] == 10000"
holds "len(gpu['launches'][0]['uncoalesced']) == 1"

# A note names the limit that binds.  A GPU has no errno to keep calls in order.
estimate sizes=n=1000 <<'END'
float expf(float), logf(float);
float f(int n, const float *x) {
    float s = 0;
    for (int i = 0; i < n; i++)
        s += x[i];
    return s;
}
void g(int n, float *x) {
    for (int i = 0; i < n; i++)
        x[i] = logf(expf(x[i]) + 1);
}
END
grep 'L1-bound, at best .*, but held to .* by a dependent chain' log
grep 'mi300x.*; no plan' log
holds "gpu['no_plan'] is None and gpu['as_planned']['limit'] == 'launch'"

estimate sizes=n=100 <<'END'
void f(int n, float *a, float *b) {
#pragma omp target teams distribute parallel for collapse(2) num_teams(20) thread_limit(128) \
    map(to: a[0:n * n]) map(tofrom: b[0:n * n])
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            b[i * n + j] = 2 * a[i * n + j];
}
END
holds "r[0]['flops']['value'] == 10000 and gpu['transfer']['bytes'] == 120000"
holds "gpu['occupancy']['workgroup_size'] == 128 and gpu['launches'][0]['workgroups'] == 20"

printf 'format = 1\r\n[function solve(n, x)]\r\nflops = n*log2(n); bytes = elem_bytes(x)*n\r\n' >costs
estimate manifest=cblas manifest=costs sizes=rows=8 <<'END'
void solve(int, double *);
void cblas_saxpy(int, float, const float *, int, float *, int);
void spmv(int nnz, float *v) __attribute__((tensoropt("flops = 2*nnz; bytes = 12*nnz")));
void f(int rows, double *x, float *y) {
    solve(rows, x);
    cblas_saxpy(100, 2, y, 1, y + 100, 1);
    spmv(3 * rows, y);
}
END
holds "[(c['flops']['value'], c['bytes']['value']) for c in r] == [(24, 64), (200, 1200), (48, 288)]"
holds "[c['element'] for c in r] == ['f64', 'f32', 'f32'] and r[0]['flops']['accuracy'] == 'declared'"

printf '{"format": 1, "devices": [{"name": "mi300x", "wave_size": 0}]}' >devices.json
if estimate archdb=devices.json </dev/null; then exit 1; fi
grep -F "devices.json: device 'mi300x': field 'wave_size'" log

"$TENSOROPT" archs --json >all.json
"$TENSOROPT" archs --json --archdb all.json | cmp - all.json
"$TENSOROPT" roofline --arch 'RX 7900 XTX' --type f64 --flops 2e9 --bytes 1e6 | grep 'attainable *unknown'
"$TENSOROPT" roofline --arch cdna3 --flops 2e9 --bytes 1e9 --json | grep '"attainable_gflops": 10600'
"$TENSOROPT" occupancy --arch gfx942 --vgprs 65 --lds 4096 | grep '8 waves need at most 64 VGPRs'
if "$TENSOROPT" occupancy --arch gfx1100 --vgprs 8 --lds 70000 2>log; then exit 1; fi
grep 'at most 65536 bytes' log
