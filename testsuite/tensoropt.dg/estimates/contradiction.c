/* { dg-final { scan-log "contradicts" 1 } } */
/* { dg-final { scan-log "the declared flops = n contradicts the exact count, 2.n" } } */
__attribute__((tensoropt("flops = n; bytes = 12*n"))) void wrong(int n, float a, float *x, float *y)
{
    for (int i = 0; i < n; i++)
        y[i] += a * x[i];
}

/* The prototype's names are the ones that count. */
__attribute__((tensoropt("flops = 2*count; bytes = 12*count"))) void right(int count, float, float *, float *);

void right(int n, float a, float *x, float *y)
{
    for (int i = 0; i < n; i++)
        y[i] += a * x[i];
}
