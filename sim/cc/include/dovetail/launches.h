/* What `<<<>>>` and the registration of device code call, and the runtime as device code sees
   it. */
#pragma once

#include "../cuda_runtime.h"

extern "C" unsigned __dovetail_push(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
    asm("__cudaPushCallConfiguration");

/* The device's form lets a launch from a kernel parse, so that it can be refused when it runs. */
static __DT_BOTH unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0,
                                                      cudaStream_t stream = 0) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (!stream) stream = cudaStreamPerThread;
#endif
#ifdef __CUDA_ARCH__
  return 0;
#else
  return __dovetail_push(grid, block, shared, stream);
#endif
}

__DT_DEVICE_API void cudaGridDependencySynchronize() { asm
    volatile("griddepcontrol.wait;" ::: "memory"); }
__DT_DEVICE_API void cudaTriggerProgrammaticLaunchCompletion() {
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
}

/* Nothing defines these, so a kernel that calls one is refused when it is launched. */
extern "C" {
__device__ cudaError_t cudaLaunchDevice();
__device__ cudaError_t cudaDeviceSynchronize();
__device__ cudaError_t cudaGetLastError();
__device__ cudaError_t cudaPeekAtLastError();
__device__ const char *cudaGetErrorString(cudaError_t error);
__device__ cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
__device__ cudaError_t cudaStreamDestroy(cudaStream_t stream);
}
#define cudaStreamTailLaunch ((cudaStream_t)3)
#define cudaStreamFireAndForget ((cudaStream_t)4)
