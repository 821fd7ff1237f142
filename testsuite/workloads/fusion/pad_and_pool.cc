// Views between operators: cast and scale bytes, pad them with a border, average 3 by 3.
#include "harness.h"

KERNEL void smooth(float *out, const int8_t *pixels, int h, int w)
{
    float *scaled = new float[h * w], *padded = new float[(h + 2) * (w + 2)];
    for (int i = 0; i < h * w; i++)
        scaled[i] = pixels[i] / 128.0f;
    for (int y = 0; y < h + 2; y++)
        for (int x = 0; x < w + 2; x++)
            padded[y * (w + 2) + x] =
                y == 0 || y == h + 1 || x == 0 || x == w + 1 ? 0 : scaled[(y - 1) * w + x - 1];
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int dy = 0; dy < 3; dy++)
                for (int dx = 0; dx < 3; dx++)
                    sum += padded[(y + dy) * (w + 2) + x + dx];
            out[y * w + x] = sum / 9;
        }
    delete[] padded;
    delete[] scaled;
}

void workload(void)
{
    int h = dim(10, 200, 2000), w = dim(18, 300, 3000);
    int8_t *pixels = input_i8(h * w);
    float *out = output_f32(h * w);
    while (timing())
        smooth(out, pixels, h, w);
}
