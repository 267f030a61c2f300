// Sequences of launches for `sim apply`, each of which the host computes too. A second argument
// gives the number of blocks, and a third the rounds, for a run on a real GPU.
#include <unistd.h>

#include <vector>

#include "../runtime/check.h"

typedef std::vector<unsigned> Values;
const int THREADS = 64;
int blocks = 5, rounds = 6, count;

__constant__ unsigned factor;
__device__ unsigned total;

// Some blocks take much longer than others, so that a missing flag shows.
__host__ __device__ unsigned stir(unsigned value, int at) {
  for (int turn = at / THREADS % 4 == 1 ? 40 : 1; turn > 0; turn--) value = value * 1664525 + 1013904223;
  return value;
}

// Part of the last warp ends before the barrier.
__global__ void smooth(const unsigned *__restrict__ from, unsigned *__restrict__ to, int count) {
  __shared__ unsigned own[THREADS];
  int at = blockIdx.x * THREADS + threadIdx.x;
  if (at >= count) return;
  own[threadIdx.x] = from[at];
  __syncthreads();
  to[at] = stir(own[0] + from[max(at - 1, 0)] + from[min(at + 1, count - 1)], at);
}

Values smoothed(const Values &from) {
  Values to(count);
  for (int at = 0; at < count; at++)
    to[at] = stir(from[at / THREADS * THREADS] + from[max(at - 1, 0)] + from[min(at + 1, count - 1)], at);
  return to;
}

__global__ void mirror(const unsigned *from, unsigned *to, int count, unsigned salt) {
  int at = (blockIdx.y * gridDim.x + blockIdx.x) * THREADS + threadIdx.y * blockDim.x + threadIdx.x;
  if (at < count) to[at] = stir(from[count - 1 - at] ^ salt, at);
}

Values mirrored(const Values &from, unsigned salt) {
  Values to(count);
  for (int at = 0; at < count; at++) to[at] = stir(from[count - 1 - at] ^ salt, at);
  return to;
}

__global__ void follow(unsigned **table, int count) {
  int at = blockIdx.x * THREADS + threadIdx.x;
  if (at < count) table[1][at] = table[0][count - 1 - at];
}

__global__ void from_one(const unsigned *from, unsigned *to, int count) {
  int at = blockIdx.x * THREADS + threadIdx.x + 1;
  if (at <= count) to[at] = stir(from[count + 1 - at], at - 1);
}

__global__ void scale(unsigned *values, int count) {
  int at = blockIdx.x * THREADS + threadIdx.x;
  if (at < count) atomicAdd(&total, values[at] *= factor);
}

__global__ void answer(volatile int *host, int value) { *host = value; }

__global__ void unguarded(const unsigned *from, unsigned *to, int count) { *to = from[count - 1]; }

struct Array {
  Values host;
  unsigned *device;

  Array(unsigned seed) : host(count) {
    for (unsigned &value : host) value = seed = seed * 22695477 + 1;
    OK(cudaMalloc(&device, count * sizeof(unsigned)));
    OK(cudaMemcpy(device, host.data(), count * sizeof(unsigned), cudaMemcpyHostToDevice));
  }

  void check() const {
    Values fetched(count);
    OK(cudaMemcpy(fetched.data(), device, count * sizeof(unsigned), cudaMemcpyDeviceToHost));
    CHECK(fetched == host);
  }
};

void smooth_into(const Array &from, Array &to, cudaStream_t stream = 0) {
  smooth<<<blocks, THREADS, 0, stream>>>(from.device, to.device, count);
}

void mirror_into(const Array &from, Array &to, unsigned salt) {
  mirror<<<dim3(1, blocks), dim3(16, THREADS / 16)>>>(from.device, to.device, count, salt);
}

// One loop, with no call in it that could notice a launch.
void stencil() {
  Array a(1), b(2);
  int turns = 16 * rounds;
  for (int turn = 0; turn < turns; turn++) {
    OK(cudaFuncSetAttribute(smooth, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024));
    smooth_into(a, b), smooth_into(b, a);
    OK(cudaGetLastError());
  }
  OK(cudaDeviceSynchronize());
  for (int turn = 0; turn < turns; turn++) b.host = smoothed(a.host), a.host = smoothed(b.host);
  a.check(), b.check();
}

// Launches need others that are further back than the one before, in all three ways.
void kinds() {
  Array a(1), b(2), c(3), d(4), e(5);
  for (int round = 0; round < rounds; round++) {
    mirror_into(a, b, 1);
    smooth_into(c, d);
    mirror_into(e, a, 2);  // It overwrites what the first reads.
    smooth_into(d, c);
    mirror_into(b, e, 3);  // It reads what the first writes.
    mirror_into(c, b, 4);  // It overwrites that.
    b.host = mirrored(a.host, 1), d.host = smoothed(c.host), a.host = mirrored(e.host, 2);
    c.host = smoothed(d.host), e.host = mirrored(b.host, 3), b.host = mirrored(c.host, 4);
    b.check();
  }
  a.check(), e.check();
}

// No two launches have the same arguments.
void changing() {
  Array a(1), b(2);
  int turns = 27 * rounds;
  for (int turn = 0; turn < turns; turn++) mirror_into(a, b, turn), mirror_into(b, a, ~turn);
  OK(cudaDeviceSynchronize());
  for (int turn = 0; turn < turns; turn++) a.host = mirrored(mirrored(a.host, turn), ~turn);
  a.check();
}

void pointers() {
  Array a(1), b(2);
  unsigned *both[] = {a.device, b.device}, **table;
  OK(cudaMalloc(&table, sizeof both));
  OK(cudaMemcpy(table, both, sizeof both, cudaMemcpyHostToDevice));
  for (int round = 0; round < rounds; round++) {
    smooth_into(b, a);
    follow<<<blocks, THREADS>>>(table, count);
    smooth_into(b, a), smooth_into(a, b);
    a.host = smoothed(b.host), b.host.assign(a.host.rbegin(), a.host.rend());
    a.host = smoothed(b.host), b.host = smoothed(a.host);
    b.check();
  }
}

// On a GPU these pointers lie in the allocations before their own.
void offsets() {
  count = blocks * THREADS / 128 * 128;
  Array before(0), a(1), b(2);
  for (int round = 0; round < rounds; round++) {
    for (int turn = 0; turn < 2; turn++) {
      from_one<<<blocks, THREADS>>>(a.device - 1, b.device - 1, count);
      from_one<<<blocks, THREADS>>>(b.device - 1, a.device - 1, count);
    }
    for (int turn = 0; turn < 4; turn++) a.host = mirrored(a.host, 0);
    a.check();
  }
}

void variables() {
  Array a(1), b(2);
  unsigned sum = 0, fetched;
  for (unsigned round = 0, next = 3; round < rounds; round++, next += 2) {
    OK(cudaMemcpyToSymbol(factor, &next, sizeof next));
    smooth_into(a, b);
    scale<<<blocks, THREADS>>>(b.device, count);
    smooth_into(b, a);
    b.host = smoothed(a.host);
    for (unsigned &value : b.host) sum += value *= next;
    a.host = smoothed(b.host);
  }
  OK(cudaMemcpyFromSymbol(&fetched, total, sizeof fetched));
  CHECK(fetched == sum);
  CHECK(cudaMemcpyToSymbol(factor, &sum, sizeof sum, 1) == cudaErrorInvalidValue);
  a.check();
}

void waits() {
  Array a(1), b(2), copy(3);
  cudaStream_t other;
  OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  for (int turn = 0; turn < 2 * rounds; turn++) {
    smooth_into(a, b), smooth_into(b, a);
    OK(cudaDeviceSynchronize());
  }
  // Only the last wait orders this after the others.
  smooth_into(a, copy, other);
  OK(cudaStreamSynchronize(other));
  for (int turn = 0; turn < 2 * rounds; turn++) a.host = smoothed(smoothed(a.host));
  copy.host = smoothed(a.host), copy.check();
}

// The same waits, after each of which the host looks.
void managed() {
  Array a(1);
  unsigned *shared;
  OK(cudaMallocManaged(&shared, count * sizeof(unsigned)));
  for (int round = 0; round < rounds; round++) {
    smooth<<<blocks, THREADS>>>(a.device, shared, count);
    smooth<<<blocks, THREADS>>>(shared, a.device, count);
    OK(cudaDeviceSynchronize());
    CHECK(Values(shared, shared + count) == smoothed(a.host));
    a.host = smoothed(smoothed(a.host));
  }
}

// The host makes no call while it waits, and a bad launch must fail at once.
void silent_host() {
  volatile int *flag;
  OK(cudaHostAlloc((void **)&flag, sizeof(int), cudaHostAllocMapped));
  *flag = 0;
  for (int value = 1; value <= 3; value++) answer<<<1, 1>>>(flag, value);
  while (*flag != 3) {}
  answer<<<0, 1>>>(flag, 4);
  CHECK(cudaGetLastError() != cudaSuccess);
  answer<<<1, 2000>>>(flag, 5);
  CHECK(cudaGetLastError() != cudaSuccess);
  OK(cudaDeviceSynchronize());
  CHECK(*flag == 3);
}

// The device could work while the host does.
void pausing() {
  Array a(1), b(2);
  for (int round = 0; round < rounds; round++) {
    smooth_into(a, b);
    usleep(70000);
    smooth_into(b, a);
    a.host = smoothed(smoothed(a.host)), a.check();
  }
}

// The program's own programmatic launch relies on there being no early trigger before it.
void own_overlap() {
  Array a(1), b(2), last(3);
  smooth_into(a, b), smooth_into(b, a);
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t configuration = {1, 1, 0, 0, &early, 1};
  OK(cudaLaunchKernelEx(&configuration, unguarded, a.device, last.device, count));
  last.host[0] = smoothed(smoothed(a.host)).back();
  last.check();
}

// The runs whose bits are set in `rounds` give another result, as if a plan had changed it.
void unsteady() {
  Array a(1), b(2);
  FILE *runs = fopen("runs", "a");
  mirror_into(a, b, rounds >> ftell(runs) & 1);
  fputc('.', runs), fclose(runs);
  fetch((int *)b.device), a.check();
}

int main(int arguments, char **words) {
  if (arguments > 3) blocks = atoi(words[2]), rounds = atoi(words[3]);
  count = blocks * THREADS - 13;
  PART(stencil);
  PART(kinds);
  PART(changing);
  PART(pointers);
  PART(offsets);
  PART(variables);
  PART(waits);
  PART(managed);
  PART(silent_host);
  PART(pausing);
  PART(own_overlap);
  PART(unsteady);
}
