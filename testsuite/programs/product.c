/* A matrix product, for tests of how code is built.  main.c calls it. */
void product(int n, const float *a, const float *b, float *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < n; p++)
                sum += a[i * n + p] * b[p * n + j];
            c[i * n + j] = sum;
        }
}
