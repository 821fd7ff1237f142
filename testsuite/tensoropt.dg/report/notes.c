/* Three notes for a region, with each size whole; none for trivial loops or refusals. */
/* { dg-do compile } */
/* { dg-options "-O2 -march=znver3 -fplugin-arg-tensoropt-sizes=m=900,n=1000,k=1100" } */

void sgemm(int m, int n, int k, const float *a, const float *b, float *c)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++)
                sum += a[i * k + p] * b[p * n + j];
            c[i * n + j] = sum;
        }
}

void clear(int n, float *a)
{
    for (int i = 0; i < n; i++)
        a[i] = 0;
}

void add3(float *a, const float *b)
{
    for (int i = 0; i < 3; i++)
        a[i] += b[i];
}

float opaque(float);

void apply(int n, float *a)
{
    for (int i = 0; i < n; i++)
        a[i] += opaque(a[i]);
}

/* { dg-final { scan-log "note: tensoropt" 3 } } */
/* { dg-final { scan-log "rewrote 'sgemm': matmul f32; AVX2" } } */
/* { dg-final { scan-log "166 flop/byte at .*m=900.*; zen3 .* compute-bound" } } */
/* { dg-final { scan-log "k=1100\[, \]" } } */
/* { dg-final { scan-log "mi300x .datasheet estimate.: compute-bound, at best 12 us" } } */
