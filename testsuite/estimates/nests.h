void product(int m, int n, int k, const float *a, const float *b, float *c);
void layer(int m, int n, int k, const float *x, const float *w, const float *bias, float *y);
void gram(int n, int k, const float *x, float *g);
void convolve(int m, int n, int k, const float *x, const float *w, float *y);
void chain(int n, float half, const float *a, const float *b, float *y);
void softmax(int m, int n, const float *x, float *y);
void diffuse(int steps, int n, float *u, float *next);
void transpose(int m, int n, const float *x, float *y);
void inner(int n, const float *x, const float *y, float *sum);
