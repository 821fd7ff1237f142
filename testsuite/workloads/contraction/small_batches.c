/* Many small products of a constant size, as a spectral-element code has them. */
#include "harness.h"

enum { NODES = 12, FIELDS = 9 };

KERNEL void differentiate(int elements, double d[NODES][NODES], double u[][NODES][FIELDS],
                          double du[][NODES][FIELDS])
{
    for (int e = 0; e < elements; e++)
        for (int i = 0; i < NODES; i++)
            for (int f = 0; f < FIELDS; f++) {
                double s = 0;
                for (int k = 0; k < NODES; k++)
                    s += d[i][k] * u[e][k][f];
                du[e][i][f] = s;
            }
}

void workload(void)
{
    int elements = dim(2, 200, 8000);
    void *d = input_f64(NODES * NODES), *u = input_f64(elements * NODES * FIELDS);
    void *du = output_f64(elements * NODES * FIELDS);
    while (timing())
        differentiate(elements, d, u, du);
}
