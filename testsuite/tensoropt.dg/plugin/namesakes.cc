/* Regions that differ only in which function of one name they call share no plan or kernel. */
/* { dg-do run } */
/* { dg-options "-O2 -fno-ipa-icf -fplugin-arg-tensoropt-force" } */

template <int FACTOR> __attribute__((const, noipa)) float scaled(float x) noexcept
{
    return FACTOR * x;
}

template <int FACTOR> __attribute__((noipa)) void apply(int n, const float *x, float *y)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[i * n + j] = scaled<FACTOR>(x[i] + x[j]);
}

int main()
{
    static float x[40] = {1}, twice[40 * 40], thrice[40 * 40];
    apply<2>(40, x, twice);
    apply<3>(40, x, thrice);
    return twice[1] != 2 || thrice[1] != 3;
}

/* { dg-final { scan-log {rewrote 'apply} some } } */
