/* A convolution as patches and a product, with indices recovered by / and %. */
#include "harness.h"

static void patches(float *col, const float *image, int channels, int side, int k)
{
    for (int p = 0; p < channels * k * k; p++) {
        int dx = p % k - k / 2, dy = p / k % k - k / 2, channel = p / k / k;
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++) {
                int inside = y + dy >= 0 && y + dy < side && x + dx >= 0 && x + dx < side;
                col[(p * side + y) * side + x] =
                    inside ? image[(channel * side + y + dy) * side + x + dx] : 0;
            }
    }
}

KERNEL void convolve(float *y, float *workspace, const float *image, const float *w, int filters,
                     int channels, int side, int k)
{
    int depth = channels * k * k, n = side * side;
    patches(workspace, image, channels, side, k);
    for (int f = 0; f < filters; f++)
        for (int p = 0; p < depth; p++) {
            float weight = w[f * depth + p];
            for (int j = 0; j < n; j++)
                y[f * n + j] += weight * workspace[p * n + j];
        }
}

void workload(void)
{
    int filters = dim(3, 32, 192), channels = dim(2, 16, 96), side = dim(5, 26, 52);
    float *image = input_f32(channels * side * side), *w = input_f32(filters * channels * 9);
    float *workspace = input_f32(channels * 9 * side * side);
    float *y = output_f32(filters * side * side);
    while (timing())
        convolve(y, workspace, image, w, filters, channels, side, dim(3, 3, 3));
}
