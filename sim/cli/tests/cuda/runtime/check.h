// What the programs here share. Each has parts that its first argument chooses among.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(...) \
  if (!(__VA_ARGS__)) printf("line %d: %s\n", __LINE__, #__VA_ARGS__), exit(1)
#define OK(...) CHECK((__VA_ARGS__) == cudaSuccess)
#define PART(name) \
  if (!strcmp(words[1], #name)) name(), printf(#name " is right\n")

__global__ void add(int *values, int count, int amount) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] += amount;
}

// Unlike `add`, it shows the order of two launches.
__global__ void append(int *value, int digit) { *value = *value * 10 + digit; }

inline int *zeros(int count) {
  int *values;
  OK(cudaMalloc(&values, count * sizeof(int)));
  OK(cudaMemset(values, 0, count * sizeof(int)));
  OK(cudaDeviceSynchronize());
  return values;
}

inline int fetch(const int *value) {
  int fetched;
  OK(cudaMemcpy(&fetched, value, sizeof(int), cudaMemcpyDeviceToHost));
  return fetched;
}
