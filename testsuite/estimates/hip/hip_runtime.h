/* As much of HIP as the kernels use, so that clang can compile them without ROCm. */
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define __syncthreads() __builtin_amdgcn_s_barrier()
#define threadIdx dim3(__builtin_amdgcn_workitem_id_x())
#define blockIdx dim3(__builtin_amdgcn_workgroup_id_x())
#define gridDim dim3(__builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x())
#define expf __builtin_expf
#define fabsf __builtin_fabsf

struct dim3 {
    unsigned x;
    constexpr dim3(unsigned x) : x(x)
    {
    }
};

enum hipError_t { hipSuccess };
hipError_t hipMalloc(void **memory, unsigned long bytes);
hipError_t hipFree(void *memory);
extern "C" hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, unsigned long = 0,
                                                 void * = 0);
extern "C" hipError_t hipConfigureCall(dim3 grid, dim3 block, unsigned long = 0, void * = 0);
void abort();
