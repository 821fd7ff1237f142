#include <hip/hip_runtime.h>

#define KERNEL(threads) __global__ __launch_bounds__(threads)
#define GLOBAL
#define BUFFER(type) type *
#define LDS __shared__
#define BARRIER __syncthreads()
#define THREAD threadIdx.x
#define GROUP blockIdx.x
#define GROUPS(threads) gridDim.x
#define LAUNCH(kernel, groups, threads, ...)                                                       \
    kernel<<<MAX(MIN(groups, 1 << 20), 1), threads>>>(__VA_ARGS__)
#define ALLOCATE(type, name, count)                                                                \
    type *name;                                                                                    \
    if (hipMalloc((void **)&name, sizeof(type) * (count)) != hipSuccess)                           \
    abort()
#define RELEASE(name) (void)hipFree(name)
