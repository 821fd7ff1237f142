/* A coupled-cluster ring term: r[a][b][i][j] += w[a][k][c][i] t[c][b][k][j]. */
#include "harness.h"

KERNEL void ring(int v, int o, double r[v][v][o][o], double w[v][o][v][o], double t[v][v][o][o])
{
    for (int a = 0; a < v; a++)
        for (int b = 0; b < v; b++)
            for (int i = 0; i < o; i++)
                for (int j = 0; j < o; j++)
                    for (int c = 0; c < v; c++)
                        for (int k = 0; k < o; k++)
                            r[a][b][i][j] += w[a][k][c][i] * t[c][b][k][j];
}

void workload(void)
{
    int v = dim(4, 17, 33), o = dim(3, 10, 18), cells = v * v * o * o;
    void *w = input_f64(cells), *t = input_f64(cells), *r = output_f64(cells);
    while (timing())
        ring(v, o, r, w, t);
}
