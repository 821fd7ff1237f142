/* Sixty-four operators fuse, though the search cannot afford every run of them. */
/* { dg-do compile } */
#define SWEEP(to, from)                                                                            \
    for (int i = 0; i < n; i++)                                                                    \
        to[i] = from[i] * 3 + a[i];
#define TWICE(x) x x
#define PAIR SWEEP(b, c) SWEEP(c, b)

void chain(int n, const float *a, float *b, float *c)
{
    TWICE(TWICE(TWICE(TWICE(TWICE(PAIR)))))
}
/* { dg-final { scan-log "fused (16|32|64) loops" } } */
