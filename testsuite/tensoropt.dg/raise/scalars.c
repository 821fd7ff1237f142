/* Scalars that loops carry, swap and hand back, and tests that their own branch overturns. */
/* { dg-do run } */
/* { dg-options "-O2 -march=haswell -ffp-contract=off -fplugin-arg-tensoropt-force -fdump-tree-all" } */
#include "data.h"

KERNEL void recurrence(int m, int n, const float *x, float *y)
{
    for (int i = 0; i < m; i++) {
        float older = 0, old = 1;
        for (int j = 0; j < n; j++) {
            float next = 0.5f * older - old * x[i * n + j];
            older = old;
            old = next;
        }
        y[i] = old - older;
    }
}

KERNEL void overturned(int m, int n, float *a, float *y)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            float before = a[i * n + j];
            if (before > 0) {
                a[i * n + j] = -1;
                y[j] += before;
            } else
                a[i * n + j] *= -2;
        }
}

KERNEL float last_sum(int m, int n, const float *x, float *y, int *where)
{
    int i, j = -1;
    float sum = -1;
    for (i = 0; i < m; i++) {
        sum = 0;
        for (j = 0; j < n; j++)
            sum += x[i * n + j];
        y[i] = sum;
    }
    *where = i * 100 + j;
    return sum;
}

KERNEL void arg_max(int m, int n, const float *x, int *best)
{
    for (int i = 0; i < m; i++) {
        float top = x[i * n];
        int at = 0;
        for (int j = 1; j < n; j++)
            if (x[i * n + j] > top)
                top = x[i * n + j], at = j;
        best[i] = at;
    }
}

KERNEL void by_kind(int kind, int m, int n, const float *x, float *y)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            float v = x[i * n + j];
            switch (kind) {
            case 1: v = v > 0 ? v : 0; break;
            case 2 ... 4: v *= v; break;
            case 7: continue;
            default: v = -v;
            }
            y[j] += v;
        }
}

KERNEL float *ping_pong(int steps, int n, float *u, float *v)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            v[i] = 0.5f * (u[i - 1] + u[i + 1]);
        float *swap = u;
        u = v, v = swap;
    }
    return u;
}

int main(void)
{
    int m = 27, n = 19, where, best[27];
    float *x = floats(m * n), *y = floats(m), *other = floats(m * n);
    recurrence(m, n, x, y);
    overturned(m, n, x, y);
    for (int kind = 0; kind < 8; kind++)
        by_kind(kind, m, n, x, y);
    SHOW(y, m);
    for (int rows = 0; rows <= m; rows += m) {
        float sum = last_sum(rows, n, x, y, &where);
        printf("%a %d\n", sum, where);
    }
    arg_max(m, n, other, best);
    SHOW(best, m);
    for (int steps = 0; steps < 4; steps++)
        printf("%d\n", ping_pong(steps, m * n, x, other) == x);
    ping_pong(3, 100, x, x + 50);
    SHOW(x, m * n);
    SHOW(other, m * n);
}
/* { dg-final { scan-raised {^region in (recurrence|overturned|last_sum|arg_max|by_kind|ping_pong) } 6 } } */
/* { dg-final { scan-raised {^tensor u_v: f32, visible, rank 2} } } */
/* { dg-final { scan-raised {^tensor sum: f32, private, rank 0} 0 } } */
/* { dg-final { same-output } } */
