/* Squared distances from every point to every centre, as k-means takes them. */
#include "harness.h"

KERNEL void distances(const float *points, const float *centres, float *d, int n, int k, int dims)
{
    for (int i = 0; i < n; i++)
        for (int c = 0; c < k; c++) {
            float total = 0;
            for (int x = 0; x < dims; x++) {
                float delta = points[i * dims + x] - centres[c * dims + x];
                total += delta * delta;
            }
            d[i * k + c] = total;
        }
}

void workload(void)
{
    int n = dim(14, 500, 4000), k = dim(5, 60, 250), dims = dim(9, 64, 200);
    float *points = input_f32(n * dims), *centres = input_f32(k * dims), *d = output_f32(n * k);
    while (timing())
        distances(points, centres, d, n, k, dims);
}
