// Streams, events, host functions and graphs. Every part also passes on an H100.
#include <cooperative_groups.h>

#include <atomic>
#include <thread>
#include <vector>

#include "check.h"

__global__ void slow_append(int *value, int digit) {
  for (long long start = clock64(); clock64() - start < 200000;) {}
  *value = *value * 10 + digit;
}
__global__ void await(volatile int *flag, int *value) {
  while (*flag == 0) {}
  *value = *flag;
}
__global__ void converse(volatile int *words) {
  for (int turn = 1; turn <= 3; turn++) {
    words[0] = turn;
    __threadfence_system();
    while (words[1] != turn) {}
  }
}
__global__ void reverse(int *values) {
  int own = values[gridDim.x - 1 - blockIdx.x] + blockIdx.x;
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) values[blockIdx.x] = own;
}
__global__ void greet(int number) { printf("kernel %d\n", number); }

cudaStream_t stream(unsigned flags = 0) {
  cudaStream_t made;
  OK(cudaStreamCreateWithFlags(&made, flags));
  return made;
}

cudaEvent_t record(cudaStream_t in) {
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  OK(cudaEventRecord(event, in));
  return event;
}

void order() {
  int *value = zeros(1);
  cudaStream_t a = stream(), b = stream(), apart = stream(cudaStreamNonBlocking);
  slow_append<<<1, 1, 0, a>>>(value, 1);
  append<<<1, 1>>>(value, 2);
  slow_append<<<1, 1, 0, b>>>(value, 3);
  OK(cudaStreamWaitEvent(apart, record(b), 0));
  slow_append<<<1, 1, 0, apart>>>(value, 4);
  OK(cudaStreamWaitEvent(cudaStreamPerThread, record(apart), 0));
  append<<<1, 1, 0, cudaStreamPerThread>>>(value, 5);
  CHECK(fetch(value) == 12345);
}

void times() {
  int *value = zeros(1);
  float ms;
  slow_append<<<1, 1>>>(value, 1);
  cudaEvent_t start = record(0);
  for (int i = 0; i < 3; i++) slow_append<<<1, 1>>>(value, 2);
  cudaEvent_t end = record(0);
  while (cudaEventQuery(end) == cudaErrorNotReady) {}
  OK(cudaGetLastError());
  OK(cudaEventElapsedTime(&ms, start, end));
  // 600,000 cycles at 1.98 GHz, by a clock that is an estimate in Dovetail.
  CHECK(ms > 0.3 && ms < 0.6 && fetch(value) == 1222);
}

void spinning() {
  int *flag = zeros(1), *value = zeros(1), *words;
  OK(cudaHostAlloc(&words, 8, cudaHostAllocMapped));
  volatile int *shared = words;
  // A GPU loads each kernel at its first launch, which waits for the others.
  add<<<1, 1>>>(flag, 1, 0);
  await<<<1, 1, 0, stream()>>>(flag, value);
  add<<<1, 1, 0, stream()>>>(flag, 1, 4);
  CHECK(fetch(value) == 4);
  shared[0] = shared[1] = 0;
  await<<<1, 1>>>(words, value);
  CHECK(cudaStreamQuery(0) == cudaErrorNotReady);
  shared[0] = 9;
  CHECK(fetch(value) == 9);
}

void conversation() {
  int *words;
  OK(cudaHostAlloc(&words, 8, cudaHostAllocMapped));
  volatile int *shared = words;
  shared[0] = shared[1] = 0;
  converse<<<1, 1>>>(words);
  for (int turn = 1; turn <= 3; turn++) {
    while (shared[0] != turn) {}
    shared[1] = turn;
  }
  OK(cudaDeviceSynchronize());
}

void twice(void *value) { *(int *)value *= 2; }

void callbacks() {
  static std::atomic<int> seen;
  int *value = zeros(1), *staged;
  cudaStream_t own = stream();
  OK(cudaMallocHost(&staged, 4));
  for (int i = 0; i < 2; i++) {
    append<<<1, 1, 0, own>>>(value, 3);
    OK(cudaMemcpyAsync(staged, value, 4, cudaMemcpyDeviceToHost, own));
    OK(cudaLaunchHostFunc(own, twice, staged));
    OK(cudaMemcpyAsync(value, staged, 4, cudaMemcpyHostToDevice, own));
  }
  auto tell = [](cudaStream_t, cudaError_t status, void *value) { seen = status + *(int *)value; };
  OK(cudaStreamAddCallback(own, tell, staged, 0));
  while (seen == 0) std::this_thread::yield();
  CHECK(seen == 126 && fetch(value) == 126);
}

void threads() {
  int *values = zeros(4), *flag;
  OK(cudaHostAlloc(&flag, 4, cudaHostAllocMapped));
  *flag = 0;
  append<<<1, 1>>>(values, 0);
  // The main thread waits in a call for what the others do in theirs.
  cudaStream_t waiting = stream(cudaStreamNonBlocking);
  await<<<1, 1, 0, waiting>>>(flag, values);
  std::thread starter([=] {
    std::vector<std::thread> all;
    for (int i = 1; i < 4; i++)
      all.emplace_back([=] {
        for (int digit = 1; digit <= i; digit++) append<<<1, 1, 0, cudaStreamPerThread>>>(values + i, digit);
        CHECK(cudaSetDevice(i + 100) == cudaErrorInvalidDevice);
        OK(cudaStreamSynchronize(cudaStreamPerThread));
      });
    for (auto &thread : all) thread.join();
    *(volatile int *)flag = 8;
  });
  OK(cudaStreamSynchronize(waiting));
  starter.join();
  OK(cudaGetLastError());
  CHECK(fetch(values) == 8 && fetch(values + 1) == 1 && fetch(values + 3) == 123);
}

void attributes() {
  int *values = zeros(200), *value = zeros(1);
  void *arguments[] = {&values};
  for (int i = 0; i < 2; i++) OK(cudaLaunchCooperativeKernel((void *)reverse, 200, 64, arguments, 0, 0));
  CHECK(fetch(values) == 199 && fetch(values + 150) == 199);
  cudaLaunchAttribute attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {1, 1, 0, 0, &attribute, 1};
  OK(cudaLaunchKernelEx(&config, append, value, 6));
  CHECK(fetch(value) == 6);
}

void printing() {
  greet<<<1, 1>>>(1);
  greet<<<1, 1>>>(2);
  printf("host 1\n");
  OK(cudaDeviceSynchronize());
  printf("host 2\n");
}

void captured() {
  int *values = zeros(2), *staged;
  cudaStream_t own = stream(), side = stream();
  cudaGraphExec_t executable = nullptr;
  OK(cudaMallocHost(&staged, 8));
  for (int digit = 1; digit <= 2; digit++) {
    cudaGraph_t graph;
    cudaGraphExecUpdateResultInfo info;
    OK(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal));
    OK(cudaMemcpyAsync(values, staged, 8, cudaMemcpyHostToDevice, own));
    OK(cudaStreamWaitEvent(side, record(own), 0));
    slow_append<<<1, 1, 0, side>>>(values + 1, digit);
    append<<<1, 1, 0, own>>>(values, 7);
    OK(cudaStreamWaitEvent(own, record(side), 0));
    OK(cudaMemcpyAsync(staged, values, 8, cudaMemcpyDeviceToHost, own));
    OK(cudaStreamEndCapture(own, &graph));
    OK(executable ? cudaGraphExecUpdate(executable, graph, &info) : cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphDestroy(graph));
    staged[0] = staged[1] = 5;
    OK(cudaGraphLaunch(executable, own));
    OK(cudaGraphLaunch(executable, own));
    OK(cudaStreamSynchronize(own));
    CHECK(staged[0] == 577 && staged[1] == 500 + 11 * digit);
  }
}

void graph_memory() {
  int *value = zeros(1), *own;
  size_t after;
  cudaStream_t in = stream();
  for (int digit = 1; digit <= 3; digit++) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(in, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&own, 4, in));
    OK(cudaMemcpyAsync(own, value, 4, cudaMemcpyDeviceToDevice, in));
    append<<<1, 1, 0, in>>>(own, digit);
    OK(cudaMemcpyAsync(value, own, 4, cudaMemcpyDeviceToDevice, in));
    OK(cudaFreeAsync(own, in));
    OK(cudaStreamEndCapture(in, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphDestroy(graph));
    for (int i = 0; i < 2; i++) OK(cudaGraphLaunch(executable, in));
    OK(cudaGraphExecDestroy(executable));
  }
  CHECK(fetch(value) == 112233);
  OK(cudaDeviceGraphMemTrim(0));
  OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &after));
  CHECK(after == 0);
}

void explicit_graph() {
  int *value = zeros(1), *staged, digit = 1;
  OK(cudaMallocHost(&staged, 4));
  void *arguments[] = {&value, &digit};
  cudaKernelNodeParams kernel = {(void *)append, 1, 1, 0, arguments, nullptr};
  cudaMemsetParams fill = {value, 0, 300, 4, 1, 1};
  cudaHostNodeParams host = {twice, staged};
  cudaGraph_t inner, graph;
  cudaGraphNode_t nodes[7];
  cudaGraphExec_t executable;
  OK(cudaGraphCreate(&inner, 0));
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(nodes, inner, nullptr, 0, &kernel));
  OK(cudaGraphAddMemsetNode(nodes + 1, graph, nullptr, 0, &fill));
  OK(cudaGraphAddChildGraphNode(nodes + 2, graph, nodes + 1, 1, inner));
  OK(cudaGraphAddMemcpyNode1D(nodes + 3, graph, nodes + 2, 1, staged, value, 4, cudaMemcpyDeviceToHost));
  OK(cudaGraphAddHostNode(nodes + 4, graph, nodes + 3, 1, &host));
  OK(cudaGraphAddMemcpyNode1D(nodes + 5, graph, nodes + 4, 1, value, staged, 4, cudaMemcpyHostToDevice));
  OK(cudaGraphAddKernelNode(nodes + 6, graph, nodes + 5, 1, &kernel));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  OK(cudaGraphLaunch(executable, 0));
  CHECK(fetch(value) == 60021);
  OK(cudaGraphKernelNodeGetParams(nodes[6], &kernel));
  CHECK(*(int *)kernel.kernelParams[1] == 1);
  digit = 9, kernel.kernelParams = arguments;
  OK(cudaGraphExecKernelNodeSetParams(executable, nodes[6], &kernel));
  OK(cudaGraphLaunch(executable, 0));
  CHECK(fetch(value) == 60029);
  OK(cudaGraphNodeSetEnabled(executable, nodes[6], 0));
  OK(cudaGraphLaunch(executable, 0));
  CHECK(fetch(value) == 6002);
}

// The kernel appends its argument to the digits of `total`, and copies that to `seen`.
const char *const LIBRARY = R"(.version 8.0
.target sm_90
.address_size 64
.visible .global .u32 total = 7;
.visible .global .attribute(.managed) .align 4 .u32 seen[2];
// .entry absent
.visible .entry shift(.param .u32 digit) {
  .reg .u32 a, b;
  ld.param.u32 a, [digit];
  ld.global.u32 b, [total];
  mad.lo.u32 a, b, 10, a;
  st.global.u32 [total], a;
  st.global.u32 [seen], a;
})";

void library() {
  cudaLibrary_t first, second;
  cudaKernel_t kernel, again, other;
  OK(cudaLibraryLoadData(&first, LIBRARY, 0, 0, 0, 0, 0, 0));
  OK(cudaLibraryLoadData(&second, LIBRARY, 0, 0, 0, 0, 0, 0));
  OK(cudaLibraryGetKernel(&kernel, first, "shift"));
  OK(cudaLibraryGetKernel(&again, first, "shift"));
  OK(cudaLibraryGetKernel(&other, second, "shift"));
  CHECK(kernel == again && kernel != other);
  CHECK(cudaLibraryGetKernel(&again, first, "absent") == cudaErrorSymbolNotFound);
  int *total, *seen, digit = 1, blocks;
  size_t size;
  CHECK(cudaLibraryGetManaged((void **)&total, 0, first, "total") == cudaErrorSymbolNotFound);
  CHECK(cudaLibraryGetGlobal((void **)&total, 0, first, "absent") == cudaErrorSymbolNotFound);
  OK(cudaLibraryGetGlobal((void **)&total, 0, first, "total"));
  OK(cudaLibraryGetManaged((void **)&seen, &size, first, "seen"));
  CHECK(size == 8 && fetch(total) == 7);

  cudaFuncAttributes attributes;
  OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  OK(cudaFuncGetAttributes(&attributes, kernel));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 32, 100000));
  CHECK(attributes.maxDynamicSharedSizeBytes == 100000 && blocks == 2);

  void *arguments[] = {&digit};
  cudaLaunchConfig_t config = {1, 1};
  OK(cudaLaunchKernel(kernel, 1, 1, arguments));
  digit = 2;
  OK(cudaLaunchKernelExC(&config, kernel, arguments));
  OK(cudaLaunchKernel(other, 1, 1, arguments));
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  cudaKernelNodeParams parameters = {kernel, 1, 1, 0, arguments};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(&node, graph, 0, 0, &parameters));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  OK(cudaGraphLaunch(executable, 0));
  digit = 3;
  OK(cudaGraphExecKernelNodeSetParams(executable, node, &parameters));
  OK(cudaGraphLaunch(executable, 0));
  CHECK(fetch(total) == 71223 && *seen == 71223);

  OK(cudaLibraryUnload(first));
  CHECK(cudaLaunchKernel(kernel, 1, 1, arguments) == cudaErrorInvalidResourceHandle);
  CHECK(cudaLibraryUnload(first) == cudaErrorInvalidResourceHandle);
  OK(cudaLibraryGetGlobal((void **)&total, 0, second, "total"));
  CHECK(fetch(total) == 72);
}

void bad_libraries() {
  cudaLibrary_t library;
  CHECK(cudaLibraryLoadData(&library, 0, 0, 0, 0, 0, 0, 0) == cudaErrorInvalidValue);
  CHECK(cudaLibraryLoadData(&library, "\177ELF", 0, 0, 0, 0, 0, 0) == cudaErrorNotSupported);
  CHECK(cudaLibraryLoadData(&library, "no PTX", 0, 0, 0, 0, 0, 0) == cudaErrorInvalidPtx);
}

int main(int, char **words) {
  PART(order);
  PART(times);
  PART(spinning);
  PART(conversation);
  PART(callbacks);
  PART(threads);
  PART(attributes);
  PART(printing);
  PART(captured);
  PART(graph_memory);
  PART(explicit_graph);
  PART(library);
  PART(bad_libraries);
}
