// A program in the manner of 2010, with what nvcc accepts and clang does not. It prints one line.
#include <cuda.h>
#include <iostream>
using namespace std;

extern "C" int twice(int);
texture<float, 1, cudaReadModeElementType> line;
static texture<uchar2, 2, cudaReadModeNormalizedFloat> picture;
__constant__ int offset;
int data = 3;

struct Sum {
  float value;
  __device__ Sum() : value(0) {}
  __device__ void add(float);
  __host__ __device__ int sign(int);
};
void Sum::add(float x) { value += x; }
__device__ int Sum::sign(int x) { return x < 0 ? -1 : 1; }

__host__ __device__ int checked(int x) {
  if (x < 0) cerr << "negative" << endl;
  return x;
}
__device__ double atomicAdd(double *address, double value) { return *address += 2 * value; }
inline int max(int a, int b) { return a + b; }
template <class T> __device__ int early(T x) { return late(x); }
__device__ int late(int x) { return x + 100; }

__global__ void gather(float *, double *);
void gather(float *out, double *total) {
  __shared__ Sum sums[4], spare;
  extern __shared__ float first;
  __device__ __shared__ int lanes[4];
  register int t = __mul24(blockIdx.x, blockDim.x) + threadIdx.x;
  dim3 place = threadIdx;
  asm("mov.u32 %0, %laneid;" : "=r"(lanes[t]));
#pragma unroll
  sums[t].value = 0;
  sums[place.x].add(tex1Dfetch(line, t));
  (&first)[t] = sums[t].value;
  syncthreads();
  out[t] = (&first)[3 - t] + __shfl_xor(lanes[t], 1) + offset * spare.sign(t);
  switch (t) {
  case 0:
    int found = early(t);
    atomicAdd(total, found);
    break;
  case 1:
    out[4] = tex2D(picture, 1, 0).y;
  }
}

main() {
  int n = 4, ten = 10;
  float values[] = {1, 2, 4, 2 * n}, results[n + 1] = {0};
  uchar2 pixels[] = {{0, 0}, {7, 255}};
  void *memory;
  double total = 0;
  cudaArray *array;
  cudaMalloc(&memory, 1024);
  cudaMemset(memory, 0, 1024);
  cudaMemcpy(memory, values, sizeof values, cudaMemcpyHostToDevice);
  cudaBindTexture(0, line, memory, sizeof values);
  cudaMallocArray(&array, &picture.channelDesc, 2, 1);
  cudaMemcpyToArray(array, 0, 0, pixels, sizeof pixels, cudaMemcpyHostToDevice);
  cudaBindTextureToArray(picture, array);
  cudaMemcpyToSymbol("offset", &ten, sizeof ten);
  if (memory > 0) gather << <1, n, 16 >> >((float *)(memory + 256), (double *)(memory + 512));
  if (cudaThreadSynchronize() || (int)memory % 256) return 1;
  cudaMemcpy(results, memory + 256, sizeof results, cudaMemcpyDeviceToHost);
  memory += 512;
  cudaMemcpy(&total, memory, sizeof total, cudaMemcpyDeviceToHost);
  for (int i = 0; i <= n; i++) cout << results[i] << " ";
  cout << total << " " << twice(checked(data)) << " " << max(1, 2) << endl;
}
