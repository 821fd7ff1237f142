/* A thread's share of three collapsed loops is ragged in two of them.  Vectors across its rounds
   would be mostly masked off, so the nest inside is what is rewritten. */
/* { dg-do compile } */
/* { dg-options "-O2 -march=haswell -fopenmp -fplugin-arg-tensoropt-force" } */
void blend(int batch, int len, int heads, int d, const float *w, const float *v, float *out)
{
#pragma omp parallel for collapse(3)
    for (int b = 0; b < batch; b++)
        for (int t = 0; t < len; t++)
            for (int h = 0; h < heads; h++) {
                float *row = out + ((b * len + t) * heads + h) * d;
                for (int s = 0; s <= t; s++)
                    for (int x = 0; x < d; x++)
                        row[x] += w[((b * heads + h) * len + t) * len + s] *
                                  v[((b * len + s) * heads + h) * d + x];
            }
}
/* { dg-final { scan-log "rewrote 'blend': matmul" } } */
