// Uses device code of another file, managed variables, a barrier of the grid and a launch from the device.
#include <cooperative_groups.h>
#include <cstdio>

extern __device__ int scaled(int);
extern __constant__ int factor;
extern __managed__ int shared_total;
static __device__ int bias;
__managed__ int table[4] = {1, 2, 3, 4};

__global__ void step(int *out) {
  int mine = scaled(table[blockIdx.x]) + bias;
  table[blockIdx.x] = mine;
  cooperative_groups::this_grid().sync();
  out[blockIdx.x] = table[3 - blockIdx.x];
  atomicAdd(&shared_total, mine);
}

__global__ void child() {}
__global__ void parent() { child<<<1, 1>>>(); }

int main(int count, char **) {
  int three = 3, one = 1, *out;
  cudaMallocManaged(&out, 16);
  cudaMemcpyToSymbol(factor, &three, 4);
  cudaMemcpyToSymbol(bias, &one, 4);
  table[2] += 10;
  void *arguments[] = {&out};
  cudaLaunchCooperativeKernel((void *)step, 4, 1, arguments);
  if (count > 1) parent<<<1, 1>>>();
  if (cudaDeviceSynchronize()) return 1;
  printf("%d %d %d %d %d %d\n", out[0], out[1], out[2], out[3], table[1], shared_total);
}
