// How many blocks the driver fits on one SM, by their threads, registers and shared memory.
// Build: nvcc -O2 -arch=sm_90 occupancy.cu -o occupancy
// Run:   ./occupancy > occupancy.csv
#include <cstdio>
#include <cstdlib>

#define OK(call) do { cudaError_t e = (call); if (e != cudaSuccess) { \
  fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(e)); exit(1); } } while (0)

// More values are alive than any limit allows, so the compiler uses all the registers that it may.
template <int Registers> __global__ void __maxnreg__(Registers) hungry(float* data, int turns) {
  float v[280];
#pragma unroll
  for (int i = 0; i < 280; i++) v[i] = data[i * 32 + threadIdx.x];
  for (int turn = 0; turn < turns; turn++)
#pragma unroll
    for (int i = 0; i < 280; i++) v[i] = v[i] * v[(i + 7) % 280] + turn;
#pragma unroll
  for (int i = 0; i < 280; i++) data[i * 32 + threadIdx.x] = v[i];
}

template <int Registers> void rows(int most_shared) {
  cudaFuncAttributes attributes; OK(cudaFuncGetAttributes(&attributes, hungry<Registers>));
  OK(cudaFuncSetAttribute(hungry<Registers>, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared));
  for (int threads : {1, 33, 64, 96, 160, 256, 288, 416, 672, 1024})
    for (int shared : {0, 6273, 8192, 9589, 16384, 32768, 76801, 115712, 115713, most_shared}) {
      int blocks; OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, hungry<Registers>, threads, shared));
      printf("%d,%d,%d,%d\n", threads, attributes.numRegs, shared, blocks);
    }
}

template <int... Registers> void all(int most_shared) { (rows<Registers>(most_shared), ...); }

int main() {
  cudaDeviceProp p; OK(cudaGetDeviceProperties(&p, 0));
  puts("threads,registers,shared_bytes,blocks");
  all<32, 33, 50, 72, 88, 130, 176, 255>(p.sharedMemPerBlockOptin);
}
