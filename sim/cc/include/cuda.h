/* The driver's interface. Most programs include it and use nothing of it. Its queries and plain
   allocations go to the runtime; loading and launching modules is refused. */
#pragma once
#define __cuda_cuda_h__
#define CUDA_VERSION 12040
#define CUDAAPI
#define CUDA_CB

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The codes and the attributes have the runtime's numbers. */
typedef enum cudaError_enum {
  CUDA_SUCCESS, CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_NOT_INITIALIZED,
  CUDA_ERROR_DEINITIALIZED, CUDA_ERROR_NO_DEVICE = 100, CUDA_ERROR_INVALID_DEVICE,
  CUDA_ERROR_INVALID_IMAGE = 200, CUDA_ERROR_INVALID_CONTEXT, CUDA_ERROR_FILE_NOT_FOUND = 301,
  CUDA_ERROR_INVALID_HANDLE = 400, CUDA_ERROR_NOT_FOUND = 500, CUDA_ERROR_NOT_READY = 600,
  CUDA_ERROR_ILLEGAL_ADDRESS = 700, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, CUDA_ERROR_LAUNCH_TIMEOUT,
  CUDA_ERROR_LAUNCH_FAILED = 719, CUDA_ERROR_NOT_SUPPORTED = 801, CUDA_ERROR_UNKNOWN = 999
} CUresult;
typedef enum CUdevice_attribute_enum {
#define __DT_NAME(name) CU_DEVICE_ATTRIBUTE_##name
  __DT_NAME(MAX_THREADS_PER_BLOCK) = 1, __DT_NAME(MAX_BLOCK_DIM_X), __DT_NAME(MAX_BLOCK_DIM_Y),
  __DT_NAME(MAX_BLOCK_DIM_Z), __DT_NAME(MAX_GRID_DIM_X), __DT_NAME(MAX_GRID_DIM_Y),
  __DT_NAME(MAX_GRID_DIM_Z), __DT_NAME(MAX_SHARED_MEMORY_PER_BLOCK),
      __DT_NAME(TOTAL_CONSTANT_MEMORY),
  __DT_NAME(WARP_SIZE), __DT_NAME(MAX_PITCH), __DT_NAME(MAX_REGISTERS_PER_BLOCK),
  __DT_NAME(CLOCK_RATE), __DT_NAME(TEXTURE_ALIGNMENT), __DT_NAME(GPU_OVERLAP),
  __DT_NAME(MULTIPROCESSOR_COUNT), __DT_NAME(KERNEL_EXEC_TIMEOUT), __DT_NAME(INTEGRATED),
  __DT_NAME(CAN_MAP_HOST_MEMORY), __DT_NAME(COMPUTE_MODE), __DT_NAME(CONCURRENT_KERNELS) = 31,
  __DT_NAME(ECC_ENABLED), __DT_NAME(PCI_BUS_ID), __DT_NAME(PCI_DEVICE_ID),
  __DT_NAME(MEMORY_CLOCK_RATE) = 36, __DT_NAME(GLOBAL_MEMORY_BUS_WIDTH), __DT_NAME(L2_CACHE_SIZE),
  __DT_NAME(MAX_THREADS_PER_MULTIPROCESSOR), __DT_NAME(ASYNC_ENGINE_COUNT),
  __DT_NAME(UNIFIED_ADDRESSING), __DT_NAME(COMPUTE_CAPABILITY_MAJOR) = 75,
  __DT_NAME(COMPUTE_CAPABILITY_MINOR), __DT_NAME(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = 81,
  __DT_NAME(MAX_REGISTERS_PER_MULTIPROCESSOR), __DT_NAME(MANAGED_MEMORY)
#undef __DT_NAME
} CUdevice_attribute;

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef uint32_t cuuint32_t;
typedef uint64_t cuuint64_t;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;

/* The runtime's calls go by other names here, so that this header declares none of its types. */
#define __DT_RUNTIME(result, name, parameters) result __dovetail_##name parameters \
    __asm__("cuda" #name);
#define __DT_DRIVER(name, parameters, runtime, types, arguments) \
  __DT_RUNTIME(CUresult, runtime, types)                         \
  static __inline__ CUresult name parameters { return __dovetail_##runtime arguments; }
__DT_DRIVER(cuDriverGetVersion, (int *version), DriverGetVersion, (int *), (version))
__DT_DRIVER(cuDeviceGetCount, (int *count), GetDeviceCount, (int *), (count))
__DT_DRIVER(cuDeviceGetAttribute, (int *value, CUdevice_attribute attribute, CUdevice device),
            DeviceGetAttribute, (int *, int, int), (value, attribute, device))
__DT_DRIVER(cuCtxGetDevice, (CUdevice *device), GetDevice, (int *), (device))
__DT_DRIVER(cuCtxSynchronize, (void), DeviceSynchronize, (void), ())
__DT_DRIVER(cuProfilerStart, (void), ProfilerStart, (void), ())
__DT_DRIVER(cuProfilerStop, (void), ProfilerStop, (void), ())
__DT_DRIVER(cuMemGetInfo, (size_t *available, size_t *total), MemGetInfo, (size_t *, size_t *),
            (available, total))
__DT_DRIVER(cuMemAlloc, (CUdeviceptr *pointer, size_t size), Malloc, (void **, size_t),
            ((void **)pointer, size))
__DT_DRIVER(cuMemFree, (CUdeviceptr pointer), Free, (void *), ((void *)pointer))
__DT_DRIVER(cuMemAllocHost, (void **pointer, size_t size), MallocHost, (void **, size_t),
            (pointer, size))
__DT_DRIVER(cuMemFreeHost, (void *pointer), FreeHost, (void *), (pointer))
__DT_DRIVER(cuMemsetD8, (CUdeviceptr to, unsigned char value, size_t size), Memset,
            (void *, int, size_t), ((void *)to, value, size))
__DT_DRIVER(cuMemcpyHtoD, (CUdeviceptr to, const void *from, size_t size), Memcpy,
            (void *, const void *, size_t, int), ((void *)to, from, size, 1))
__DT_RUNTIME(CUresult, GetDeviceProperties_v2, (void *, int))
__DT_RUNTIME(const char *, GetErrorName, (int))
__DT_RUNTIME(const char *, GetErrorString, (int))
#undef __DT_DRIVER
#undef __DT_RUNTIME

static __inline__ CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
  return __dovetail_Memcpy(to, (const void *)from, size, 2);
}
static __inline__ CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return __dovetail_Memcpy((void *)to, (const void *)from, size, 3);
}
static __inline__ CUresult cuInit(unsigned flags) {
  return flags ? CUDA_ERROR_INVALID_VALUE : __dovetail_Free(0);
}
static __inline__ CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = __dovetail_GetErrorName(error);
  return CUDA_SUCCESS;
}
static __inline__ CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = __dovetail_GetErrorString(error);
  return CUDA_SUCCESS;
}
static __inline__ CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  int warp;
  *device = ordinal;
  return cuDeviceGetAttribute(&warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE, ordinal);
}
static __inline__ CUresult cuDeviceComputeCapability(int *high, int *low, CUdevice device) {
  cuDeviceGetAttribute(high, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  return cuDeviceGetAttribute(low, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

/* The start of cudaDeviceProp, and room for the rest. */
struct __dovetail_properties { char name[256], identity[32]; size_t memory, rest[92]; };
static __inline__ CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  struct __dovetail_properties all;
  CUresult status = length > 0 ? __dovetail_GetDeviceProperties_v2(&all, device)
      : CUDA_ERROR_INVALID_VALUE;
  if (!status) *name = 0, strncat(name, all.name, (size_t)length - 1);
  return status;
}
static __inline__ CUresult cuDeviceTotalMem(size_t *size, CUdevice device) {
  struct __dovetail_properties all;
  CUresult status = __dovetail_GetDeviceProperties_v2(&all, device);
  if (!status) *size = all.memory;
  return status;
}

#ifdef __cplusplus
#define __DT_ANY ...
#else
#define __DT_ANY
#endif
#define __DT_REFUSED(name)                                                                         \
  CUresult name(__DT_ANY) __attribute__((error("Dovetail has no driver API. Put the kernels in a " \
                                               ".cu file, and launch them with <<<>>>")));
__DT_REFUSED(cuCtxCreate) __DT_REFUSED(cuCtxDestroy) __DT_REFUSED(cuCtxGetCurrent)
__DT_REFUSED(cuCtxSetCurrent) __DT_REFUSED(cuDevicePrimaryCtxRetain) __DT_REFUSED(cuModuleLoad)
__DT_REFUSED(cuModuleLoadData) __DT_REFUSED(cuModuleLoadDataEx) __DT_REFUSED(cuModuleUnload)
__DT_REFUSED(cuModuleGetFunction) __DT_REFUSED(cuModuleGetGlobal) __DT_REFUSED(cuLaunchKernel)
#undef __DT_REFUSED
#undef __DT_ANY
