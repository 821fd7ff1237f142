#ifndef NETWORK_H
#define NETWORK_H

void layer(int batch, int inputs, int outputs, const float *x, const float *w, const float *bias,
           float *y);
void normalise(int rows, int width, float *x);
void blur(int height, int width, const float *image, float *blurred);
void scatter(int tokens, int width, const int *row, const float *gradient, float *table);
int solve(int n, int limit, const float *a, const float *b, float *x);

#endif
