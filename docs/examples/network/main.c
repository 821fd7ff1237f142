#include "network.h"

#include <stdio.h>

enum { BATCH = 96, INPUTS = 784, OUTPUTS = 200, STEPS = 50 };

static float image[BATCH * INPUTS], x[BATCH * INPUTS], w[INPUTS * OUTPUTS], bias[OUTPUTS];
static float y[BATCH * OUTPUTS];

int main(void)
{
    for (int i = 0; i < BATCH * INPUTS; i++)
        image[i] = (float)(i % 13);
    for (int i = 0; i < INPUTS * OUTPUTS; i++)
        w[i] = (float)(i % 7 - 3);
    for (int step = 0; step < STEPS; step++) {
        blur(BATCH, INPUTS, image, x);
        layer(BATCH, INPUTS, OUTPUTS, x, w, bias, y);
        normalise(BATCH, OUTPUTS, y);
    }
    printf("%.4f %.4f\n", y[OUTPUTS], y[2 * OUTPUTS + 3]);
    return 0;
}
