/* Each column's mean and deviation, then the table scaled by them, a column at a time. */
#include "harness.h"

#include <math.h>

KERNEL void standardise(int rows, int cols, double *x, double *mean, double *deviation)
{
    for (int j = 0; j < cols; j++) {
        mean[j] = 0;
        for (int i = 0; i < rows; i++)
            mean[j] += x[i * cols + j];
        mean[j] /= rows;
    }
    for (int j = 0; j < cols; j++) {
        double s = 0;
        for (int i = 0; i < rows; i++)
            s += (x[i * cols + j] - mean[j]) * (x[i * cols + j] - mean[j]);
        deviation[j] = sqrt(s / (rows - 1));
    }
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++)
            x[i * cols + j] = (x[i * cols + j] - mean[j]) / deviation[j];
}

void workload(void)
{
    int rows = dim(15, 400, 6000), cols = dim(8, 120, 900);
    double *x = output_f64(rows * cols), *mean = output_f64(cols), *deviation = output_f64(cols);
    while (timing())
        standardise(rows, cols, x, mean, deviation);
}
