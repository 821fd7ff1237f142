/* To get the function that launches the kernels, include this file in host code that defines
   LAUNCH(kernel, groups, threads, ...), BUFFER(type), ALLOCATE(type, name, count) and RELEASE. */
#ifdef __OPENCL_C_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1)))
#define GLOBAL __global
#define BUFFER(type) __global type *
#define LDS __local
#ifdef __AMDGCN__ /* so that it compiles without the device libraries */
#define BARRIER                                                                                    \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");                                         \
    __builtin_amdgcn_s_barrier();                                                                  \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define GROUPS(threads) (__builtin_amdgcn_grid_size_x() / threads)
#else
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD get_local_id(0)
#define GROUP get_group_id(0)
#define GROUPS(threads) get_num_groups(0)
#endif
#endif
