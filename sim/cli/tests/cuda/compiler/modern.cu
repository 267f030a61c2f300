// C++ that recent programs use on the device. It prints one line.
#include <algorithm>
#include <complex>
#include <cooperative_groups.h>
#include <cuComplex.h>
#include <cuda/pipeline>
#include <cuda/std/limits>
#include <math_constants.h>
#include <nvtx3/nvToolsExt.h>

struct surface { int all; } any = {3};
struct Box { int sides[3]; };
struct Measure { __device__ virtual int of(Box box) const = 0; };
struct Volume : Measure {
  __device__ int of(Box box) const override { return box.sides[0] * box.sides[1] * box.sides[2]; }
};
struct Longest : Measure {
  __device__ int of(Box box) const override { return *std::max_element(box.sides, box.sides + 3); }
};

__managed__ int results[8], values[128];
__device__ Measure *measures[2];

template <class Function> __global__ void each(Function function) {
  cudaGridDependencySynchronize();
  function(threadIdx.x);
  cudaTriggerProgrammaticLaunchCompletion();
}

// The first warp copies, and the second sums.
__global__ void staged() {
  __shared__ alignas(16) int stages[2][32];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cooperative_groups::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state, 32);
  for (int turn = 0, lane = threadIdx.x % 32; turn < 4; turn++) {
    if (threadIdx.x < 32) {
      pipe.producer_acquire();
      cuda::memcpy_async(&stages[turn % 2][lane], &values[32 * turn + lane], sizeof(int), pipe);
      pipe.producer_commit();
    } else {
      pipe.consumer_wait();
      cuda::atomic_ref<int>(results[2]) += stages[turn % 2][31 - lane];
      pipe.consumer_release();
    }
  }
}

int main() {
  nvtxRangePushA("all");
  each<<<1, 2>>>([] __device__(int t) { measures[t] = t ? (Measure *)new Longest : new Volume; });
  each<<<1, 2>>>([] __device__(int t) { results[t] = measures[t]->of({{2, 7, 3 + t}}); });
  each<<<1, 128>>>([] __device__(int t) { values[t] = t; });
  staged<<<1, 64>>>();
  each<<<1, 1>>>([] __device__(int t) {
    results[3] = cuCdivf(make_cuComplex(-5 + t, 10), make_cuComplex(1, 2)).y;
    results[4] = rintf(std::cos(CUDART_PI_F + t));
    results[5] = cuda::std::numeric_limits<short>::max() + t;
    __int128 wide = -(__int128(1000 + t) << 100) - 9;
    results[7] = wide / (__int128(7 + t) << 100) * 100 + wide % (10 + t);
#ifdef __CUDA_ARCH__
    results[6] = __CUDA_ARCH__;
#endif
  });
  if (cudaDeviceSynchronize()) return 1;
  for (int i = 0; i < 5 + any.all; i++) printf("%d ", results[i]);
  nvtxRangePop();
}
