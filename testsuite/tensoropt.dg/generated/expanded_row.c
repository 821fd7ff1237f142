/* Each row's scores have the same address, yet they differ from row to row: they may not be packed
   into the panel that all rows share. */
/* { dg-do run } */
/* { dg-options "-O2 -fplugin-arg-tensoropt-force" } */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) void blend(int n, const double *q, const double *v, double *out)
{
    double *score = malloc(n * sizeof *score);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            score[j] = 0;
            for (int x = 0; x < n; x++)
                score[j] += q[i * n + x] * v[j * n + x];
        }
        for (int x = 0; x < n; x++)
            for (int j = 0; j < n; j++)
                out[i * n + x] += score[j] * v[j * n + x];
    }
    free(score);
}

int main(void)
{
    static double q[900], v[900], out[900];
    for (volatile int i = 0; i < 900; i++)
        q[i] = 1.0 / (i + 3), v[i] = i % 7;
    blend(30, q, v, out);
    for (int i = 0; i < 900; i += 7)
        printf("%a\n", out[i]);
}
/* { dg-final { scan-log "blend" } } */
/* { dg-final { same-output } } */
