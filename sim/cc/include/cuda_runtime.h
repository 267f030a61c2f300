/* The runtime's C++ interface: typed forms of the calls of cuda_runtime_api.h. */
#pragma once
#define __CUDA_RUNTIME_H__

#include "cuda_runtime_api.h"
#include "library_types.h"

#ifdef __cplusplus
extern "C++" {
#include "dovetail/texture_references.h"

/* Allocations */
template <class _Tp> cudaError_t cudaMalloc(_Tp **pointer, size_t size) {
  return cudaMalloc((void **)pointer, size);
}
template <class _Tp>
cudaError_t cudaMallocPitch(_Tp **pointer, size_t *pitch, size_t width, size_t height) {
  return cudaMallocPitch((void **)pointer, pitch, width, height);
}
template <class _Tp>
cudaError_t cudaMallocManaged(_Tp **pointer, size_t size, unsigned flags = cudaMemAttachGlobal) {
  return cudaMallocManaged((void **)pointer, size, flags);
}
template <class _Tp> cudaError_t cudaMallocHost(_Tp **pointer, size_t size, unsigned flags = 0) {
  return cudaHostAlloc((void **)pointer, size, flags);
}
template <class _Tp> cudaError_t cudaHostAlloc(_Tp **pointer, size_t size, unsigned flags) {
  return cudaHostAlloc((void **)pointer, size, flags);
}
template <class _Tp>
cudaError_t cudaHostGetDevicePointer(_Tp **device, void *host, unsigned flags) {
  return cudaHostGetDevicePointer((void **)device, host, flags);
}
template <class _Tp> cudaError_t cudaMallocAsync(_Tp **pointer, size_t size, cudaStream_t stream) {
  return cudaMallocAsync((void **)pointer, size, stream);
}
template <class _Tp>
cudaError_t cudaMallocAsync(_Tp **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
  return cudaMallocFromPoolAsync((void **)pointer, size, pool, stream);
}
template <class _Tp>
cudaError_t cudaMallocFromPoolAsync(_Tp **pointer, size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return cudaMallocFromPoolAsync((void **)pointer, size, pool, stream);
}
template <class _Tp>
cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, _Tp *pointer, size_t size = 0,
                                     unsigned flags = cudaMemAttachSingle) {
  return cudaStreamAttachMemAsync(stream, (void *)pointer, size, flags);
}
inline cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t size, cudaMemLocation location,
                                        unsigned flags, cudaStream_t stream = 0) {
  return cudaMemPrefetchAsync_v2(pointer, size, location, flags, stream);
}
inline cudaError_t cudaMemAdvise(const void *pointer, size_t size, cudaMemoryAdvise advice,
                                 cudaMemLocation location) {
  return cudaMemAdvise_v2(pointer, size, advice, location);
}

/* Symbols */
#define __DT_SYMBOL (const void *)&(const volatile char &)symbol
template <class _Tp> cudaError_t cudaGetSymbolAddress(void **pointer, const _Tp &symbol) {
  return cudaGetSymbolAddress(pointer, __DT_SYMBOL);
}
template <class _Tp> cudaError_t cudaGetSymbolSize(size_t *size, const _Tp &symbol) {
  return cudaGetSymbolSize(size, __DT_SYMBOL);
}
template <class _Tp>
cudaError_t cudaMemcpyToSymbol(const _Tp &symbol, const void *from, size_t size, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbol(__DT_SYMBOL, from, size, offset, kind);
}
template <class _Tp>
cudaError_t cudaMemcpyToSymbolAsync(const _Tp &symbol, const void *from, size_t size,
                                    size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                    cudaStream_t stream = 0) {
  return cudaMemcpyToSymbolAsync(__DT_SYMBOL, from, size, offset, kind, stream);
}
template <class _Tp>
cudaError_t cudaMemcpyFromSymbol(void *to, const _Tp &symbol, size_t size, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbol(to, __DT_SYMBOL, size, offset, kind);
}
template <class _Tp>
cudaError_t cudaMemcpyFromSymbolAsync(void *to, const _Tp &symbol, size_t size, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                      cudaStream_t stream = 0) {
  return cudaMemcpyFromSymbolAsync(to, __DT_SYMBOL, size, offset, kind, stream);
}
#undef __DT_SYMBOL

/* Events and graphs, with the parameters that CUDA 11 had */
inline cudaError_t cudaEventCreate(cudaEvent_t *event, unsigned flags) {
  return cudaEventCreateWithFlags(event, flags);
}
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t *made, cudaGraph_t graph, cudaGraphNode_t *,
                                        char *, size_t) {
  return cudaGraphInstantiate(made, graph, 0);
}
inline cudaError_t cudaGraphExecUpdate(cudaGraphExec_t made, cudaGraph_t graph,
                                       cudaGraphNode_t *node,
                                       cudaGraphExecUpdateResult *result) {
  cudaGraphExecUpdateResultInfo info = cudaGraphExecUpdateResultInfo();
  cudaError_t status = cudaGraphExecUpdate(made, graph, &info);
  if (node) *node = info.errorNode;
  if (result) *result = info.result;
  return status;
}

#include "dovetail/kernel_calls.h"
}
#endif
