/* A convolution with channels last, and its stride and dilation in a struct. */
#include "harness.h"

struct conv {
    int in_side, out_side, in_depth, out_depth, taps, stride, dilation, pad;
};

KERNEL void convolve(const struct conv *p, const float *in, const float *filter, float *out)
{
    for (int oy = 0; oy < p->out_side; oy++)
        for (int ox = 0; ox < p->out_side; ox++)
            for (int oc = 0; oc < p->out_depth; oc++) {
                float total = 0.0f;
                for (int fy = 0; fy < p->taps; fy++)
                    for (int fx = 0; fx < p->taps; fx++) {
                        int y = oy * p->stride - p->pad + fy * p->dilation;
                        int x = ox * p->stride - p->pad + fx * p->dilation;
                        if (y < 0 || y >= p->in_side || x < 0 || x >= p->in_side)
                            continue;
                        for (int ic = 0; ic < p->in_depth; ic++)
                            total +=
                                in[(y * p->in_side + x) * p->in_depth + ic] *
                                filter[((oc * p->taps + fy) * p->taps + fx) * p->in_depth + ic];
                    }
                out[(oy * p->out_side + ox) * p->out_depth + oc] = total;
            }
}

void workload(void)
{
    int side = dim(7, 33, 75), half = (side + 1) / 2;
    struct conv p = {side, half, dim(3, 32, 96), dim(4, 48, 160), 3, 2, 1, 1};
    float *in = input_f32(side * side * p.in_depth), *out = output_f32(half * half * p.out_depth);
    float *filter = input_f32(p.out_depth * 9 * p.in_depth);
    while (timing())
        convolve(&p, in, filter, out);
}
