/* Runs one workload: PROGRAM tiny|medium|large SECONDS [RESULT-FILE].
   Prints the fastest call in seconds and writes every output as doubles.
   With SECONDS 0 the kernel runs once, on arrays that touch a forbidden page. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum type { F32, F64, I32 };

struct output {
    enum type type;
    size_t count, bytes;
    void *data, *initial;
};

static struct output outputs[16];
static int n_outputs;
static const char *size_name;
static double budget, best = 1e30;

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static double uniform(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(state >> 11) / 9007199254740992.0 - 0.5;
}

/* The forbidden page lies before the array at medium size, after it otherwise. */
static void *allocate_fenced(size_t bytes)
{
    size_t page = 4096, body = (bytes + page - 1) / page * page;
    char *p = mmap(NULL, body + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (p == MAP_FAILED || mprotect(p + page, body, PROT_READ | PROT_WRITE))
        return NULL;
    return size_name[0] == 'm' ? p + page : p + page + body - bytes;
}

static void *allocate(size_t bytes)
{
    void *p = budget > 0 ? calloc(bytes ? bytes : 1, 1) : allocate_fenced(bytes);
    if (!p) {
        perror("allocate");
        exit(1);
    }
    return p;
}

static void *track(enum type type, void *data, size_t count, size_t width)
{
    size_t bytes = count * width;
    void *initial = memcpy(allocate(bytes), data, bytes);
    outputs[n_outputs++] = (struct output){type, count, bytes, data, initial};
    return data;
}

int dim(int tiny, int medium, int large)
{
    return size_name[0] == 't' ? tiny : size_name[0] == 'm' ? medium : large;
}

float *input_f32(size_t n)
{
    float *p = allocate(n * sizeof *p);
    for (size_t i = 0; i < n; i++)
        p[i] = (float)uniform();
    return p;
}

double *input_f64(size_t n)
{
    double *p = allocate(n * sizeof *p);
    for (size_t i = 0; i < n; i++)
        p[i] = uniform();
    return p;
}

int8_t *input_i8(size_t n)
{
    int8_t *p = allocate(n);
    for (size_t i = 0; i < n; i++)
        p[i] = (int8_t)(uniform() * 255);
    return p;
}

int16_t *input_i16(size_t n)
{
    int16_t *p = allocate(n * sizeof *p);
    for (size_t i = 0; i < n; i++)
        p[i] = (int16_t)(uniform() * 2047);
    return p;
}

float *output_f32(size_t n)
{
    return track(F32, input_f32(n), n, sizeof(float));
}
double *output_f64(size_t n)
{
    return track(F64, input_f64(n), n, sizeof(double));
}
int32_t *output_i32(size_t n)
{
    return track(I32, allocate(n * 4), n, 4);
}

int timing(void)
{
    static double first, started;
    static int calls;
    double t = now();
    if (calls++ == 0)
        first = t;
    else {
        if (t - started < best)
            best = t - started;
        if (t - first >= budget)
            return 0;
    }
    for (int i = 0; i < n_outputs; i++)
        memcpy(outputs[i].data, outputs[i].initial, outputs[i].bytes);
    started = now();
    return 1;
}

static double element(const struct output *o, size_t i)
{
    switch (o->type) {
    case F32: return ((float *)o->data)[i];
    case F64: return ((double *)o->data)[i];
    default: return ((int32_t *)o->data)[i];
    }
}

static int write_outputs(const char *path)
{
    FILE *result = fopen(path, "wb");
    if (!result) {
        perror(path);
        return 1;
    }
    for (int i = 0; i < n_outputs; i++)
        for (size_t j = 0; j < outputs[i].count; j++) {
            double value = element(&outputs[i], j);
            if (isnan(value))
                value = NAN; /* C promises nothing about a NaN's sign or payload */
            fwrite_unlocked(&value, sizeof value, 1, result);
        }
    return fclose(result) != 0;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: %s tiny|medium|large SECONDS [RESULT-FILE]\n", argv[0]);
        return 2;
    }
    size_name = argv[1];
    budget = strtod(argv[2], NULL);
    workload();
    printf("%.9g\n", best);
    return argc > 3 ? write_outputs(argv[3]) : 0;
}
