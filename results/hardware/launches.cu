// The price of flags across launches, and of prelaunch inside a graph, measured on an NVIDIA GPU.
// Build: nvcc -O2 -arch=sm_90 launches.cu -o launches
// Run:   ./launches chains < launches.csv; ./launches host
//
// The chains are those of schedules.cu. The flags are those that `sim apply` writes into a kernel.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda/atomic>
#include <functional>
#include <vector>

#define OK(call) do { cudaError_t e = (call); if (e != cudaSuccess) { \
  fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(e)); exit(1); } } while (0)

typedef unsigned long long u64;
typedef cuda::atomic_ref<unsigned, cuda::thread_scope_device> Flag;
struct Chain { int width, steps, threads, base_ns, spread_pct; };
enum Mechanism { BARRIER, PRELAUNCH, FLAGS };
const unsigned NONE = ~0u, STRIDE = 8;

__device__ u64 now() { u64 t; asm volatile("mov.u64 %0, %globaltimer;" : "=l"(t)); return t; }
__device__ float cycles_per_ns;
__device__ void busy(int ns) {
  long long end = clock64() + (long long)(ns * cycles_per_ns);
  while (clock64() < end) {}
}
__device__ void work(Chain c, int task) {
  unsigned h = (unsigned)task * 2654435761u;
  h ^= h >> 15; h *= 2246822519u; h ^= h >> 13;
  if (threadIdx.x == 0) busy(c.base_ns + (int)((u64)c.base_ns * c.spread_pct * (h % 1000) / 100000));
  __syncthreads();
}
__device__ void trigger() { asm volatile("griddepcontrol.launch_dependents;"); }
__device__ void wait() { asm volatile("griddepcontrol.wait;" ::: "memory"); }

__global__ void measure_clock() {
  u64 t0 = now(); long long c0 = clock64();
  while (now() - t0 < 200000000ull) {}
  cycles_per_ns = (double)(clock64() - c0) / (now() - t0);
}
__global__ void blocker(int ns) { busy(ns); }

template <Mechanism M>
__global__ void __launch_bounds__(1024, 2) step(Chain c, int step, const unsigned* producers, unsigned* flags) {
  int task = step * c.width + blockIdx.x;
  if (M == PRELAUNCH) { wait(); trigger(); }
  if (M == FLAGS) {
    if (step == 0) wait();
    trigger();
    if (step > 0 && threadIdx.x < 3) {
      unsigned before = Flag(flags[task * STRIDE]).load(cuda::memory_order_relaxed);
      unsigned producer = producers[task * 3 + threadIdx.x];
      if (producer != NONE)
        while (Flag(flags[producer * STRIDE]).load(cuda::memory_order_acquire) - before != 1024) {}
    }
    __syncthreads();
  }
  work(c, task);
  if (M == FLAGS) {
    __syncwarp();
    unsigned share = threadIdx.x == 0 ? 1024 + 32 - c.threads : 32;
    if (threadIdx.x % 32 == 0) Flag(flags[task * STRIDE]).fetch_add(share, cuda::memory_order_release);
    if (blockIdx.x == gridDim.x - 1) wait();
  }
}

cudaStream_t stream;
unsigned *producers, *flags;

double median(std::vector<double> v) { std::sort(v.begin(), v.end()); return v[v.size() / 2]; }
double host_us() { return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// Device time of `body`, queued behind a blocker so that the host's enqueue cost stays out.
double time_us(std::function<void()> body) {
  cudaEvent_t a, b; OK(cudaEventCreate(&a)); OK(cudaEventCreate(&b));
  std::vector<double> runs;
  for (int r = 0; r < 6; r++) {
    blocker<<<1, 1, 0, stream>>>(300000);
    OK(cudaEventRecord(a, stream)); body(); OK(cudaEventRecord(b, stream));
    OK(cudaStreamSynchronize(stream));
    float ms; OK(cudaEventElapsedTime(&ms, a, b));
    if (r) runs.push_back(ms * 1e3);
  }
  return median(runs);
}

template <Mechanism M> void launch_all(Chain c) {
  cudaLaunchAttribute attr = {};
  attr.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attr.val.programmaticStreamSerializationAllowed = 1;
  for (int s = 0; s < c.steps; s++) {
    cudaLaunchConfig_t config = {dim3(c.width), dim3(c.threads), 0, stream, &attr, M != BARRIER && s > 0};
    OK(cudaLaunchKernelEx(&config, step<M>, c, s, producers, flags));
  }
}

template <Mechanism M> cudaGraphExec_t build(Chain c, cudaGraph_t* graph) {
  cudaGraphExec_t exec;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  launch_all<M>(c);
  OK(cudaStreamEndCapture(stream, graph));
  OK(cudaGraphInstantiate(&exec, *graph, 0));
  return exec;
}

template <Mechanism M> void both(Chain c) {
  cudaGraph_t graph;
  cudaGraphExec_t exec = build<M>(c, &graph);
  printf(",%.1f", time_us([&] { launch_all<M>(c); }));
  printf(",%.1f", time_us([&] { OK(cudaGraphLaunch(exec, stream)); }));
}

void chains() {
  puts("width,steps,threads,base_ns,spread_pct,barrier_us,graph_us,prelaunch_us,graph_prelaunch_us,flags_us,graph_flags_us");
  char line[200];
  for (Chain c; fgets(line, sizeof line, stdin);) {
    if (sscanf(line, "%d,%d,%d,%d,%d", &c.width, &c.steps, &c.threads, &c.base_ns, &c.spread_pct) < 5) continue;
    std::vector<unsigned> table;
    for (int task = 0; task < c.width * c.steps; task++)
      for (int j = task % c.width - 1; j <= task % c.width + 1; j++)
        table.push_back(j < 0 || j >= c.width ? NONE : (task / c.width - 1) * c.width + j);
    OK(cudaMemcpy(producers, table.data(), table.size() * 4, cudaMemcpyHostToDevice));
    OK(cudaMemset(flags, 0, c.width * c.steps * STRIDE * 4));
    OK(cudaDeviceSynchronize());
    printf("%d,%d,%d,%d,%d", c.width, c.steps, c.threads, c.base_ns, c.spread_pct);
    both<BARRIER>(c); both<PRELAUNCH>(c); both<FLAGS>(c);
    puts("");
  }
}

// The wall time of `body` for each launch, from an idle device to an idle one.
template <Mechanism M> void host(const char* name, int steps) {
  Chain c = {66, steps, 256, 0, 0};
  auto each = [&](int repeats, std::function<void(int)> body) {
    std::vector<double> runs;
    for (int r = 0; r < 5; r++) {
      double start = host_us();
      for (int i = 0; i < repeats; i++) body(r * repeats + i);
      OK(cudaStreamSynchronize(stream));
      runs.push_back((host_us() - start) / repeats / steps);
    }
    printf(",%.2f", median(runs));
  };
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  printf("%s,%d", name, steps);
  each(20, [&](int) { launch_all<M>(c); });
  each(20, [&](int) { launch_all<M>(c); OK(cudaStreamSynchronize(stream)); });
  each(1, [&](int) { exec = build<M>(c, &graph); OK(cudaGraphUpload(exec, stream)); });
  each(20, [&](int) { OK(cudaGraphLaunch(exec, stream)); });
  each(20, [&](int) { OK(cudaGraphLaunch(exec, stream)); OK(cudaStreamSynchronize(stream)); });
  std::vector<cudaGraphNode_t> nodes(steps);
  size_t count = steps;
  OK(cudaGraphGetNodes(graph, nodes.data(), &count));
  for (int grow = 0; grow < 2; grow++)
    each(20, [&](int turn) {
      void* arguments[] = {&c, &turn, &producers, &flags};
      cudaKernelNodeParams params = {(void*)step<M>, dim3(c.width + grow * turn % 7), dim3(c.threads), 0, arguments};
      for (auto node : nodes) OK(cudaGraphExecKernelNodeSetParams(exec, node, &params));
      OK(cudaGraphLaunch(exec, stream));
    });
  puts("");
}

int main(int argc, char** argv) {
  OK(cudaStreamCreate(&stream));
  OK(cudaMalloc(&producers, 64 << 20)); OK(cudaMalloc(&flags, 64 << 20));
  measure_clock<<<1, 1>>>(); OK(cudaDeviceSynchronize());
  if (argc > 1 && !strcmp(argv[1], "chains")) return chains(), 0;
  puts("mechanism,launches,stream_us,stream_and_wait_us,build_us,replay_us,replay_and_wait_us,new_arguments_us,new_grids_us");
  for (int steps : {1, 2, 4, 8, 16, 32, 64, 128, 256}) { host<BARRIER>("barrier", steps); host<PRELAUNCH>("prelaunch", steps); }
}
