/* Layers walked by bumped pointers: each row starts with its bias, and the
   activation is a function pointer that might do anything. */
#include "harness.h"

struct net {
    int layers, width;
    const double *weights;
    double (*activation)(double);
};

KERNEL double soften(double x)
{
    return x / (1.0 + (x < 0 ? -x : x));
}

KERNEL void forward(const struct net *net, double *values)
{
    const double *w = net->weights, *in = values;
    double *out = values + net->width;
    for (int l = 0; l < net->layers; l++) {
        double *first = out;
        for (int j = 0; j < net->width; j++) {
            double sum = -*w++;
            for (int k = 0; k < net->width; k++)
                sum += *w++ * in[k];
            *out++ = sum;
        }
        for (double *v = first; v != out; v++)
            *v = net->activation(*v);
        in = first;
    }
}

void workload(void)
{
    int layers = dim(2, 3, 4), width = dim(7, 130, 700);
    struct net net = {layers, width, input_f64(layers * width * (width + 1)), soften};
    double *values = output_f64((layers + 1) * width);
    while (timing())
        forward(&net, values);
}
