// Prints what the runtime answers to good and bad calls. With an argument, a kernel faults first.
// The files in `h100/` hold a real H100's answers, with nvcc 12.9.
#include <cuda_runtime.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

// The call, its result, and the last error that it leaves.
#define SHOW(...)                                                      \
  do {                                                                 \
    cudaError_t result = (__VA_ARGS__);                                \
    printf("%s: %d %d\n", #__VA_ARGS__, result, cudaGetLastError());   \
  } while (0)
#define LAUNCH(...)                                         \
  do {                                                      \
    __VA_ARGS__;                                            \
    printf("%s: %d\n", #__VA_ARGS__, cudaGetLastError());   \
  } while (0)
#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

__device__ int table[4] = {1, 2, 3, 4};
__constant__ float factor;
int not_a_symbol;

__global__ void empty() {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void store(int *to, int value) { *to = value; }
__global__ void with_shared(int *to) {
  __shared__ int words[1000];
  words[to[0]] = threadIdx.x;
  __syncthreads();
  to[1] = words[to[2]];
}
__global__ void failing(int value) { assert(value == 1); }
__global__ void trapping() { __trap(); }
void not_a_kernel() {}

void devices() {
  int n = 0, low, high;
  size_t size;
  unsigned flags;
  cudaDeviceProp p;
  SHOW(cudaGetDeviceCount(&n));
  SHOW(cudaGetDeviceCount(nullptr));
  SHOW(cudaSetDevice(1));
  SHOW(cudaSetDevice(-1));
  SHOW(cudaGetDeviceProperties(&p, 1));
  SHOW(cudaGetDeviceProperties(nullptr, 0));
  SHOW(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 1));
  SHOW(cudaDeviceGetAttribute(&n, (cudaDeviceAttr)0, 0));
  SHOW(cudaDeviceGetAttribute(&n, (cudaDeviceAttr)999, 0));
  SHOW(cudaDeviceCanAccessPeer(&n, 0, 0));
  VALUE(n);
  SHOW(cudaDeviceCanAccessPeer(&n, 0, 1));
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  SHOW(cudaDeviceDisablePeerAccess(0));
  SHOW(cudaDeviceGetStreamPriorityRange(&low, &high));
  VALUE(low);
  VALUE(high);
  SHOW(cudaGetDeviceFlags(&flags));
  VALUE(flags);
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  SHOW(cudaGetDeviceFlags(&flags));
  VALUE(flags);
  SHOW(cudaSetDeviceFlags(0x1000));
  for (int limit : {0, 1, 2, 3, 4, 5, 9}) {
    size = 0;
    SHOW(cudaDeviceGetLimit(&size, (cudaLimit)limit));
    VALUE(size);
  }
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  SHOW(cudaDeviceGetLimit(&size, cudaLimitStackSize));
  VALUE(size);
  SHOW(cudaGetDeviceProperties(&p, 0));
  printf("%d.%d, %d units, warps of %d, %zu %zu %zu %zu shared, %zu constant\n", p.major, p.minor,
         p.multiProcessorCount, p.warpSize, p.sharedMemPerBlock, p.sharedMemPerBlockOptin,
         p.sharedMemPerMultiprocessor, p.reservedSharedMemPerBlock, p.totalConstMem);
  printf("%d %d %d threads, %d %d %d blocks, %d %d on a unit, %d registers\n", p.maxThreadsDim[0],
         p.maxThreadsDim[1], p.maxThreadsDim[2], p.maxGridSize[0], p.maxGridSize[1], p.maxGridSize[2],
         p.maxThreadsPerMultiProcessor, p.maxBlocksPerMultiProcessor, p.regsPerMultiprocessor);
  printf("%d bus, %d engines, %d %d %d, textures %zu %zu %d %d %d\n",
         p.memoryBusWidth, p.asyncEngineCount, p.managedMemory, p.cooperativeLaunch, p.memoryPoolsSupported,
         p.textureAlignment, p.texturePitchAlignment, p.maxTexture1D, p.maxTexture2DLinear[2],
         p.maxSurfaceCubemapLayered[1]);
  for (int attribute = 1; attribute <= 115; attribute++) {
    // These tell where the card is plugged in, what Dovetail does not offer, or what it takes from
    // measurements: the cache that is of use, and the memory's clock.
    bool is_left_out = false;
    for (int it : {33, 34, 50, 44, 36, 38, 108, 92, 93, 94, 96, 98, 102, 103, 104, 105, 107, 110, 112, 114})
      is_left_out |= it == attribute;
    if (!is_left_out && cudaDeviceGetAttribute(&n, (cudaDeviceAttr)attribute, 0) == cudaSuccess)
      printf("attribute %d = %d\n", attribute, n);
  }
}

void errors() {
  for (int code : {0, 1, 2, 9, 13, 21, 98, 101, 400, 600, 700, 710, 719, 720, 801, 900, 12345})
    printf("%s: %s\n", cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
  cudaSetDevice(7);
  cudaSetDevice(0);
  VALUE(cudaPeekAtLastError());
  VALUE(cudaGetLastError());
  VALUE(cudaGetLastError());
}

void describe(const void *pointer) {
  cudaPointerAttributes a;
  cudaError_t result = cudaPointerGetAttributes(&a, pointer);
  printf("%d: type %d, device %d, %d %d\n", result, a.type, a.device, a.devicePointer == pointer,
         a.hostPointer == pointer);
}

void memory() {
  char *d, *e, *pinned, *managed, *p, host[256];
  static char registered[8192];
  size_t size, pitch;
  unsigned flags;
  SHOW(cudaMalloc(&p, 0));
  VALUE(p == nullptr);
  SHOW(cudaMalloc((void **)nullptr, 4));
  SHOW(cudaMalloc(&p, size_t(1) << 50));
  SHOW(cudaMalloc(&d, 256));
  SHOW(cudaMalloc(&e, 256));
  VALUE((size_t)d % 256);
  SHOW(cudaFree(nullptr));
  SHOW(cudaFree(d + 4));
  SHOW(cudaFree(host));
  SHOW(cudaMemcpy(d, host, 257, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, d + 128, 129, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(d, host, 16, (cudaMemcpyKind)7));
  SHOW(cudaMemcpy(d, host, 16, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(host, d, 16, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(d, host, 16, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(host, d, 16, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(d, e, 16, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(d, e, 16, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(d, host, 16, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(host, host + 16, 16, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, host + 16, 16, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(host, host + 16, 16, cudaMemcpyDefault));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(d, nullptr, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, d, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemset(d, 0, 257));
  SHOW(cudaMemset(host, 0, 4));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemcpy2D(d, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(d, 8, host, 16, 16, 1, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(d, 128, host, 16, 16, 3, cudaMemcpyHostToDevice));
  SHOW(cudaMemset2D(d, 8, 0, 16, 2));
  SHOW(cudaMallocPitch(&p, &pitch, 1000, 3));
  VALUE(pitch);
  SHOW(cudaMallocHost(&pinned, 256));
  SHOW(cudaMemset(pinned, 0, 4));
  SHOW(cudaMemcpy(d, pinned, 16, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(pinned, host, 16, cudaMemcpyHostToDevice));
  SHOW(cudaMallocManaged(&p, 0));
  SHOW(cudaMallocManaged(&p, 4, 0));
  SHOW(cudaMallocManaged(&managed, 256));
  SHOW(cudaHostGetDevicePointer((void **)&p, pinned + 8, 0));
  VALUE(p == pinned + 8);
  SHOW(cudaHostGetDevicePointer((void **)&p, host, 0));
  SHOW(cudaHostGetFlags(&flags, pinned));
  VALUE(flags);
  SHOW(cudaHostRegister(registered, 8192, 0));
  SHOW(cudaHostRegister(registered, 8192, 0));
  describe(d + 1), describe(pinned), describe(managed), describe(registered), describe(host);
  SHOW(cudaHostUnregister(registered));
  SHOW(cudaHostUnregister(registered));
  SHOW(cudaFree(pinned));
  SHOW(cudaFreeHost(d));
  SHOW(cudaFreeHost(nullptr));
  SHOW(cudaFreeHost(pinned));
  SHOW(cudaFree(managed));
  SHOW(cudaFree(e));
  SHOW(cudaFree(e));
  SHOW(cudaGetSymbolSize(&size, table));
  VALUE(size);
  SHOW(cudaGetSymbolSize(&size, not_a_symbol));
  SHOW(cudaMemcpyToSymbol(table, host, 20));
  SHOW(cudaMemcpyToSymbol(table, host, 8, 12));
  SHOW(cudaMemcpyToSymbol(factor, host, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyFromSymbol(host, factor, 4, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpyToSymbol(not_a_symbol, host, 4));
  SHOW(cudaGetSymbolAddress((void **)&p, table));
  describe(p);
  SHOW(cudaFree(p));
}

void textures() {
  cudaArray_t array;
  cudaTextureObject_t texture;
  cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>(), ints = cudaCreateChannelDesc<int>();
  cudaChannelFormatDesc three = cudaCreateChannelDesc(32, 32, 32, 0, cudaChannelFormatKindFloat);
  cudaResourceDesc resource = {};
  cudaTextureDesc modes = {};
  char host[256];
  SHOW(cudaMallocArray(&array, &three, 4, 4));
  SHOW(cudaMallocArray(&array, &floats, 0, 4));
  SHOW(cudaMallocArray(&array, &floats, 1 << 20, 4));
  SHOW(cudaMallocArray(&array, &ints, 4, 4));
  SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 32, 32, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(array, 0, 1, host, 16, 16, 4, cudaMemcpyHostToDevice));
  resource.res.array.array = array;
  modes.filterMode = cudaFilterModeLinear;
  SHOW(cudaCreateTextureObject(&texture, &resource, &modes, nullptr));
  modes.filterMode = cudaFilterModePoint;
  modes.readMode = cudaReadModeNormalizedFloat;
  SHOW(cudaCreateTextureObject(&texture, &resource, &modes, nullptr));
  modes.readMode = cudaReadModeElementType;
  SHOW(cudaCreateTextureObject(&texture, &resource, &modes, nullptr));
  SHOW(cudaDestroyTextureObject(texture));
  SHOW(cudaDestroyTextureObject(0));
  SHOW(cudaFreeArray(array));
  SHOW(cudaFreeArray(nullptr));
}

void launches() {
  int *d, n;
  cudaFuncAttributes a;
  cudaMalloc(&d, 16);
  cudaMemset(d, 0, 16);
  LAUNCH(empty<<<0, 1>>>());
  LAUNCH(empty<<<1, 0>>>());
  LAUNCH(empty<<<1, 1025>>>());
  LAUNCH(empty<<<1, dim3(1, 1, 65)>>>());
  LAUNCH(empty<<<1, dim3(32, 32, 2)>>>());
  LAUNCH(empty<<<dim3(1, 65536), 1>>>());
  LAUNCH(bounded<<<1, 256>>>());
  LAUNCH(empty<<<1, 1, 49152>>>());
  LAUNCH(empty<<<1, 1, 49153>>>());
  LAUNCH(with_shared<<<1, 1, 45153>>>(d));
  SHOW(cudaFuncGetAttributes(&a, with_shared));
  VALUE(a.sharedSizeBytes);
  VALUE(a.maxDynamicSharedSizeBytes);
  VALUE(a.maxThreadsPerBlock);
  VALUE(a.preferredShmemCarveout);
  SHOW(cudaFuncGetAttributes(&a, bounded));
  VALUE(a.maxThreadsPerBlock);
  SHOW(cudaFuncGetAttributes(&a, not_a_kernel));
  SHOW(cudaLaunchKernel((void *)not_a_kernel, 1, 1, nullptr, 0, 0));
  SHOW(cudaLaunchKernel((void *)store, 1, 1, nullptr, 0, 0));
  for (int threads : {1, 33, 96, 200, 1024, 1025})
    for (int bytes : {0, 5000, 20000, 45152, 60000}) {
      cudaError_t result = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, with_shared, threads, bytes);
      printf("%d threads, %d bytes: %d, %d blocks\n", threads, bytes, result, n);
    }
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, empty, 0, 0));
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, bounded, 256, 0));
  VALUE(n);
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 228448));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  LAUNCH(with_shared<<<1, 1, 228448>>>(d));
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, with_shared, 64, 60000));
  VALUE(n);
  SHOW(cudaLaunchCooperativeKernel((void *)empty, 264, 1024, nullptr, 0, 0));
  SHOW(cudaLaunchCooperativeKernel((void *)empty, 265, 1024, nullptr, 0, 0));
  SHOW(cudaDeviceSynchronize());
}

void streams() {
  cudaStream_t s;
  cudaEvent_t first, second, untimed;
  float ms;
  int n;
  SHOW(cudaStreamCreateWithFlags(&s, 2));
  SHOW(cudaStreamCreateWithPriority(&s, 0, -100));
  SHOW(cudaStreamGetPriority(s, &n));
  VALUE(n);
  SHOW(cudaStreamQuery(s));
  SHOW(cudaStreamDestroy(0));
  SHOW(cudaEventCreateWithFlags(&first, 64));
  cudaEventCreate(&first), cudaEventCreate(&second);
  cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
  SHOW(cudaEventQuery(first));
  SHOW(cudaEventSynchronize(first));
  SHOW(cudaStreamWaitEvent(s, first, 0));
  SHOW(cudaEventElapsedTime(&ms, first, second));
  SHOW(cudaEventRecord(nullptr, s));
  cudaEventRecord(first, s), cudaEventRecord(second, s), cudaEventRecord(untimed, s);
  SHOW(cudaStreamSynchronize(s));
  SHOW(cudaEventElapsedTime(&ms, first, untimed));
  SHOW(cudaEventElapsedTime(&ms, first, second));
  SHOW(cudaEventDestroy(nullptr));
}

void graphs() {
  cudaStream_t s, t;
  cudaEvent_t fork, outside;
  cudaGraph_t g, h;
  cudaGraphExec_t x;
  cudaGraphNode_t a, b;
  cudaGraphExecUpdateResultInfo info;
  cudaStreamCaptureStatus status;
  size_t count;
  int *d, host;
  cudaStreamCreate(&s), cudaStreamCreate(&t), cudaEventCreate(&fork), cudaEventCreate(&outside);
  cudaMalloc(&d, 4);
  cudaEventRecord(outside, t);
  auto begin = [&] { return cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); };
  auto end = [&] { return cudaStreamEndCapture(s, &g); };
  SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
  SHOW(end());
  SHOW(begin());
  SHOW(begin());
  SHOW(cudaStreamSynchronize(s));
  SHOW(cudaStreamIsCapturing(s, &status));
  VALUE(status);
  LAUNCH(empty<<<1, 1, 0, s>>>());
  SHOW(end());
  VALUE(g == nullptr);
  SHOW((begin(), cudaStreamQuery(s)));
  SHOW(end());
  SHOW((begin(), cudaDeviceSynchronize()));
  SHOW(end());
  SHOW((begin(), cudaMalloc(&d, 4)));
  SHOW(end());
  cudaMalloc(&d, 4);
  SHOW((begin(), cudaMemcpy(&host, d, 4, cudaMemcpyDeviceToHost)));
  SHOW(end());
  SHOW((begin(), cudaStreamWaitEvent(s, outside, 0)));
  SHOW(end());
  SHOW((begin(), cudaEventRecord(fork, s), cudaEventQuery(fork)));
  SHOW(end());
  SHOW((begin(), cudaEventRecord(fork, s), cudaStreamWaitEvent(t, fork, 0)));
  LAUNCH(empty<<<1, 1, 0, t>>>());
  SHOW(end());
  SHOW(begin());
  store<<<1, 1, 0, s>>>(d, 1);
  cudaEventRecord(fork, s), cudaStreamWaitEvent(t, fork, 0);
  empty<<<1, 1, 0, t>>>();
  cudaMemsetAsync(d, 0, 4, s);
  cudaEventRecord(fork, t), cudaStreamWaitEvent(s, fork, 0);
  SHOW(end());
  SHOW(cudaGraphGetNodes(g, nullptr, &count));
  VALUE(count);
  SHOW(cudaGraphGetRootNodes(g, nullptr, &count));
  VALUE(count);
  SHOW(cudaGraphInstantiateWithFlags(&x, g, 0));
  SHOW(cudaGraphExecUpdate(x, g, &info));
  cudaGraphCreate(&h, 0);
  cudaGraphAddEmptyNode(&a, h, nullptr, 0);
  SHOW(cudaGraphExecUpdate(x, h, &info));
  VALUE(info.result);
  SHOW(cudaGraphAddEmptyNode(&b, g, &a, 1));
  SHOW(cudaGraphLaunch(x, s));
  SHOW(cudaGraphLaunch(nullptr, s));
  SHOW(cudaGraphExecDestroy(x));
  SHOW(cudaDeviceSynchronize());
}

// After a fault, every call that needs the device fails.
void sticky(const char *how) {
  int *d, n;
  cudaMalloc(&d, 4);
  if (!strcmp(how, "assert")) failing<<<1, 1>>>(0);
  if (!strcmp(how, "trap")) trapping<<<1, 1>>>();
  if (!strcmp(how, "null")) store<<<1, 1>>>(nullptr, 1);
  SHOW(cudaDeviceSynchronize());
  VALUE(cudaGetLastError());
  SHOW(cudaMalloc(&d, 4));
  SHOW(cudaMemcpy(&n, d, 4, cudaMemcpyDeviceToHost));
  LAUNCH(empty<<<1, 1>>>());
  SHOW(cudaGetDeviceCount(&n));
  SHOW(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 0));
  SHOW(cudaFree(d));
  SHOW(cudaDeviceReset());
}

int main(int count, char **words) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  if (count > 1) return sticky(words[1]), 0;
  devices(), errors(), memory(), textures(), launches(), streams(), graphs();
}
