/* The part of cuda_runtime.h that takes kernels: launches, attributes and occupancy. */

template <class _Kernel>
cudaError_t cudaLaunchKernel(_Kernel *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t shared = 0, cudaStream_t stream = 0) {
  return cudaLaunchKernel((const void *)kernel, grid, block, arguments, shared, stream);
}
template <class _Kernel>
cudaError_t cudaLaunchCooperativeKernel(_Kernel *kernel, dim3 grid, dim3 block, void **arguments,
                                        size_t shared = 0, cudaStream_t stream = 0) {
  return cudaLaunchCooperativeKernel((const void *)kernel, grid, block, arguments, shared, stream);
}
#if __cplusplus >= 201103L
template <class... _Parameters, class... _Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(_Parameters...),
                               _Arguments &&...arguments) {
  return [&](_Parameters... converted) {
    void *addresses[] = {(void *)&converted..., nullptr};
    return cudaLaunchKernelExC(config, (const void *)kernel, addresses);
  }(static_cast<_Arguments &&>(arguments)...);
}
#endif
template <class _Tp> cudaError_t cudaSetupArgument(_Tp argument, size_t offset) {
  return cudaSetupArgument(&argument, sizeof argument, offset);
}
template <class _Kernel> cudaError_t cudaLaunch(_Kernel *kernel) {
  return cudaLaunch((const void *)kernel);
}

template <class _Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, _Kernel *kernel) {
  return cudaFuncGetAttributes(attributes, (const void *)kernel);
}
template <class _Kernel> cudaError_t cudaFuncGetName(const char **name, _Kernel *kernel) {
  return cudaFuncGetName(name, (const void *)kernel);
}
template <class _Kernel>
cudaError_t cudaFuncSetAttribute(_Kernel *kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute((const void *)kernel, attribute, value);
}
template <class _Kernel> cudaError_t cudaFuncSetCacheConfig(_Kernel *kernel, cudaFuncCache config) {
  return cudaFuncSetCacheConfig((const void *)kernel, config);
}
template <class _Kernel>
cudaError_t cudaFuncSetSharedMemConfig(_Kernel *kernel, cudaSharedMemConfig config) {
  return cudaFuncSetSharedMemConfig((const void *)kernel, config);
}

template <class _Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, _Kernel kernel, int threads,
                                                          size_t shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void *)kernel, threads,
                                                       shared);
}
template <class _Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, _Kernel kernel,
                                                                   int threads, size_t shared,
                                                                   unsigned flags) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, (const void *)kernel,
                                                                threads,
                                                                shared, flags);
}
template <class _Kernel>
cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *shared, _Kernel kernel, int blocks,
                                                      int threads) {
  return cudaOccupancyAvailableDynamicSMemPerBlock(shared, (const void *)kernel, blocks, threads);
}

/* The largest of the blocks that put the most threads on a multiprocessor. */
template <class _Shared, class _Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(int *grid, int *block,
                                                                    _Kernel kernel, _Shared shared,
                                                                    int limit = 0,
                                                                        unsigned flags = 0) {
  if (!grid || !block) return cudaErrorInvalidValue;
  int device = 0, units = 0, most = 0;
  cudaFuncAttributes attributes;
  cudaError_t status = cudaGetDevice(&device);
  if (!status) status = cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, device);
  if (!status) status = cudaFuncGetAttributes(&attributes, (const void *)kernel);
  if (status) return status;
  if (limit <= 0 || limit > attributes.maxThreadsPerBlock) limit = attributes.maxThreadsPerBlock;
  *grid = *block = 0;
  for (int threads = limit; threads > 0 && !status; threads = (threads - 1) / 32 * 32) {
    int blocks = 0;
    status = cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, (const void *)kernel,
                                                                    threads, shared(threads),
                                                                        flags);
    if (blocks * threads > most) most = blocks * threads, *grid = blocks * units, *block = threads;
  }
  return status;
}
template <class _Shared, class _Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int *grid, int *block, _Kernel kernel,
                                                           _Shared shared, int limit = 0) {
  return cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(grid, block, kernel, shared,
                                                                 limit);
}
namespace __dovetail {
struct fixed_bytes {
  size_t bytes;
  size_t operator()(int) const { return bytes; }
};
}
template <class _Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, _Kernel kernel,
                                                        size_t shared = 0, int limit = 0,
                                                        unsigned flags = 0) {
  __dovetail::fixed_bytes fixed = {shared};
  return cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(grid, block, kernel, fixed, limit,
                                                                 flags);
}
template <class _Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *grid, int *block, _Kernel kernel,
                                               size_t shared = 0, int limit = 0) {
  return cudaOccupancyMaxPotentialBlockSizeWithFlags(grid, block, kernel, shared, limit);
}
