// Races for `sim check`. With a second argument, each part is mended.
#include "check.h"

bool mended;

__global__ void scale(const int *in, int *out, bool waits_first) {
  cudaTriggerProgrammaticLaunchCompletion();
  if (waits_first) cudaGridDependencySynchronize();
  int value = in[threadIdx.x];
  cudaGridDependencySynchronize();
  out[threadIdx.x] = 2 * value;
}

void overlap(cudaStream_t stream, int *in, int *out) {
  cudaLaunchAttribute attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {1, 32, 0, stream, &attribute, 1};
  OK(cudaLaunchKernelEx(&config, scale, in, out, mended));
}

cudaStream_t stream() {
  cudaStream_t made;
  OK(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
  return made;
}

void programmatic() {
  int *a = zeros(32), *b = zeros(32);
  overlap(0, a, b);
  overlap(0, b, a);
  fetch(a);
}

// The first node of a graph overlaps nothing, so the graph's launches do not race with each other.
void graph() {
  int *a = zeros(32), *b = zeros(32);
  cudaStream_t own = stream();
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal));
  overlap(own, a, b);
  overlap(own, b, a);
  OK(cudaStreamEndCapture(own, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  for (int turn = 0; turn < 2; turn++) OK(cudaGraphLaunch(executable, own));
  OK(cudaStreamSynchronize(own));
}

void streams() {
  int *values = zeros(1);
  cudaStream_t first = stream(), second = stream();
  cudaEvent_t done;
  OK(cudaEventCreate(&done));
  add<<<1, 1, 0, first>>>(values, 1, 1);
  OK(cudaEventRecord(done, first));
  if (mended) OK(cudaStreamWaitEvent(second, done));
  OK(cudaMemsetAsync(values, 0, sizeof(int), second));
  OK(cudaDeviceSynchronize());
}

void copy() {
  int *values = zeros(1), *staged;
  cudaStream_t own = stream(), other = stream();
  OK(cudaMallocHost(&staged, sizeof(int)));
  OK(cudaMemcpyAsync(staged, values, sizeof(int), cudaMemcpyDeviceToHost, own));
  OK(cudaStreamSynchronize(mended ? own : other));
  printf("%d\n", *staged);
  OK(cudaFreeHost(staged));
  OK(cudaDeviceSynchronize());
}

void managed() {
  int *spare = zeros(1), *values;
  OK(cudaMallocManaged(&values, sizeof(int)));
  add<<<1, 1>>>(values, 1, 1);
  OK(cudaFree(spare));
  if (mended) OK(cudaDeviceSynchronize());
  printf("%d\n", *values);
}

int main(int count, char **words) {
  mended = count > 2;
  PART(programmatic);
  PART(graph);
  PART(streams);
  PART(copy);
  PART(managed);
}
