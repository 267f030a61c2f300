// What CUDA graphs cost the host, by their number of nodes.
// Build: nvcc -O2 -arch=sm_90 graphs.cu -o graphs
// Run:   ./graphs > graphs.csv
//
// Each graph is a chain of empty kernels, captured from one stream. In the last rows a transfer of
// 64 bytes follows each kernel. Times are medians.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define OK(call) do { cudaError_t e = (call); if (e != cudaSuccess) { \
  fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(e)); exit(1); } } while (0)

__global__ void nothing(float*, float*, int) {}

double median(std::vector<double> v) { std::sort(v.begin(), v.end()); return v[v.size() / 2]; }
double host_us() { return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

int main() {
  cudaStream_t stream; OK(cudaStreamCreate(&stream));
  char *device, *host; OK(cudaMalloc(&device, 4096)); OK(cudaHostAlloc(&host, 4096, 0));
  std::string transfer = "none";
  auto chain = [&](int kernels) {
    for (int i = 0; i < kernels; i++) {
      nothing<<<1, 32, 0, stream>>>(nullptr, nullptr, i);
      if (transfer == "copy") OK(cudaMemcpyAsync(device, device + 2048, 64, cudaMemcpyDeviceToDevice, stream));
      if (transfer == "fill") OK(cudaMemsetAsync(device, 0, 64, stream));
      if (transfer == "write") OK(cudaMemcpyAsync(device, host, 64, cudaMemcpyHostToDevice, stream));
      if (transfer == "read") OK(cudaMemcpyAsync(host, device, 64, cudaMemcpyDeviceToHost, stream));
    }
  };
  chain(20000); OK(cudaStreamSynchronize(stream));
  puts("kernels,transfer,build_us,replay_call_us,replay_and_wait_us,stream_calls_us,stream_and_wait_us");
  auto row = [&](int kernels) {
    std::vector<double> build, call, trip, stream_calls, stream_trip;
    for (int r = 0; r < 15; r++) {
      cudaGraph_t graph; cudaGraphExec_t exec;
      double t = host_us();
      OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); chain(kernels); OK(cudaStreamEndCapture(stream, &graph));
      OK(cudaGraphInstantiate(&exec, graph)); OK(cudaGraphUpload(exec, stream)); OK(cudaStreamSynchronize(stream));
      build.push_back(host_us() - t);
      for (int replay = 0; replay < 12; replay++) {
        t = host_us(); OK(cudaGraphLaunch(exec, stream));
        double returned = host_us(); OK(cudaStreamSynchronize(stream));
        if (replay > 1) { trip.push_back(host_us() - t); call.push_back(returned - t); }
      }
      OK(cudaGraphExecDestroy(exec)); OK(cudaGraphDestroy(graph));
      for (int replay = 0; replay < 6; replay++) {
        t = host_us(); chain(kernels);
        double returned = host_us(); OK(cudaStreamSynchronize(stream));
        if (replay > 1) { stream_trip.push_back(host_us() - t); stream_calls.push_back(returned - t); }
      }
    }
    printf("%d,%s,%.2f,%.2f,%.2f,%.2f,%.2f\n", kernels, transfer.c_str(), median(build), median(call), median(trip), median(stream_calls), median(stream_trip));
  };
  for (int kernels = 1; kernels <= 2048; kernels *= 2) row(kernels);
  for (const char* kind : {"copy", "fill", "write", "read"}) { transfer = kind; row(100); }
}
