/* Runs the kernels written for nests.c on OpenCL, against the loops themselves.  The argument is a
   file that holds them all; the compiler is given it too, as KERNELS, for the launchers. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <math.h>

#include "passes/ir/file.h"
#include "testsuite/estimates/nests.h"
#include "testsuite/unit/support/check.h"

enum { CELLS = 1 << 17, ARRAYS = 4, MOST_GROUPS = 3 };

static cl_context context;
static cl_command_queue queue;
static cl_program program;

struct argument {
    enum { INTEGER, REAL, POINTER } kind;
    long integer;
    float real;
    void *pointer;
};

static struct argument integer(long value)
{
    return (struct argument){INTEGER, .integer = value};
}

static struct argument real(float value)
{
    return (struct argument){REAL, .real = value};
}

static struct argument pointer(void *value)
{
    return (struct argument){POINTER, .pointer = value};
}

/* With few workgroups, so that each takes several tiles. */
static void launch(const char *name, long groups, size_t threads, const struct argument *at)
{
    cl_uint count;
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    CHECK(kernel && !clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    for (cl_uint a = 0; a < count; a++)
        CHECK(!(at[a].kind == POINTER ? clSetKernelArgSVMPointer(kernel, a, at[a].pointer)
                : at[a].kind == REAL  ? clSetKernelArg(kernel, a, sizeof(float), &at[a].real)
                                      : clSetKernelArg(kernel, a, sizeof(long), &at[a].integer)));
    size_t all = threads * (groups > 1 ? MOST_GROUPS : 1);
    CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &all, &threads, 0, NULL, NULL));
    CHECK(!clFinish(queue) && !clReleaseKernel(kernel));
}

static void *allocate(size_t bytes)
{
    void *memory = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, 0);
    CHECK(memory);
    return memory;
}

#define PASS(x) _Generic(x, long : integer, int : integer, float : real, default : pointer)(x)
#define PASS_ALL(a, b, c, d, e, f, g, h, ...)                                                      \
    PASS(a), PASS(b), PASS(c), PASS(d), PASS(e), PASS(f), PASS(g), PASS(h)
#define LAUNCH(kernel, groups, threads, ...)                                                       \
    launch(#kernel, groups, threads,                                                               \
           (struct argument[]){PASS_ALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0)})
#define BUFFER(type) type * /* NOLINT: a declarator */
#define ALLOCATE(type, name, count)                                                                \
    type *name = allocate(sizeof(type) * (count)) /* NOLINT: too                                   \
                                                   */
#define RELEASE(name) clSVMFree(context, name)

static float *host[ARRAYS], *device[ARRAYS];

/* Small integers, so that products and sums are exact whether or not they are fused. */
static void fill(void)
{
    unsigned seed = 1;
    for (int a = 0; a < ARRAYS; a++)
        for (int i = 0; i < CELLS; i++)
            host[a][i] = device[a][i] = (float)(rand_r(&seed) % 9 - 4);
}

static void compare(const char *nest, float tolerance)
{
    for (int a = 0; a < ARRAYS; a++)
        for (int i = 0; i < CELLS; i++)
            if (!(fabsf(host[a][i] - device[a][i]) <= tolerance * fabsf(host[a][i]))) {
                fprintf(stderr, "%s: array %d has %g at %d, not %g\n", nest, a, device[a][i], i,
                        host[a][i]);
                exit(1);
            }
    fill();
}

static void run_nests(int m, int n, int k);

#ifdef KERNELS
#include KERNELS

static void run_nests(int m, int n, int k)
{
    float **h = host, **d = device;
    product(m, n, k, h[0], h[1], h[2]);
    product_gpu(k, m, n, d[0], d[1], d[2]);
    compare("product", 0);
    layer(m, n, k, h[0], h[1], h[2], h[3]);
    layer_gpu(k, m, n, d[2], d[1], d[0], d[3]);
    compare("layer", 0);
    gram(n, k, h[0], h[1]);
    gram_gpu(k, n, d[1], d[0]);
    compare("gram", 0);
    convolve(m, n, k, h[0], h[1], h[2]);
    convolve_gpu(k, m, n, d[1], d[0], d[2]);
    compare("convolve", 0);
    chain(m * n, 0.5F, h[0], h[1], h[2]);
    chain_gpu(0.5F, (long)m * n, d[0], d[1], d[2]);
    compare("chain", 0);
    softmax(m, n, h[0], h[1]);
    softmax_gpu(m, n, d[0], d[1]);
    compare("softmax", 1e-5F);
    diffuse(3, n, h[0], h[1]);
    diffuse_gpu(n, 3, d[1], d[0]);
    compare("diffuse", 0);
    transpose(m, n, h[0], h[1]);
    transpose_gpu(m, n, d[0], d[1]);
    compare("transpose", 0);
    inner(4 * m * n, h[0], h[1], h[2]);
    inner_gpu(4L * m * n, d[2], d[0], d[1]);
    compare("inner", 0);
}
#endif

int main(int argc, char **argv)
{
    struct arena arena = {0};
    struct file_text source;
    cl_platform_id platform;
    cl_device_id processor;
    CHECK(argc == 2 && !file_read(&arena, argv[1], 1 << 20, &source));
    CHECK(!clGetPlatformIDs(1, &platform, NULL));
    CHECK(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &processor, NULL));
    context = clCreateContext(NULL, 1, &processor, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, processor, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &source.text, NULL, NULL);
    CHECK(!clBuildProgram(program, 1, &processor, "", NULL, NULL));
    for (int a = 0; a < ARRAYS; a++) {
        host[a] = allocate(CELLS * sizeof(float));
        device[a] = allocate(CELLS * sizeof(float));
    }
    fill();
    static const int shapes[][3] = {{131, 150, 37}, {64, 128, 32}, {1, 1, 1}, {5, 3, 0}, {0, 7, 2}};
    for (int s = 0; s < COUNT_OF(shapes); s++)
        run_nests(shapes[s][0], shapes[s][1], shapes[s][2]);
    return 0;
}
