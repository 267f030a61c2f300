// A host that uses memory before it has waited. With a second argument, each race is mended.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <initializer_list>

#include "check.h"

bool mended;
volatile int sink;
cudaStream_t own;

extern "C" __global__ void gather(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x]; }

__global__ void publish(int *data, volatile int *flag) {
  *data = 7;
  __threadfence_system();
  *flag = 1;
}

__global__ void tally(int *total) { atomicAdd_system(total, 1); }

int *pinned(int count, unsigned flags = 0) {
  int *values;
  OK(cudaHostAlloc(&values, count * sizeof(int), flags));
  return values;
}

int *shared(int count) {
  int *values;
  OK(cudaMallocManaged(&values, count * sizeof(int)));
  return values;
}

void copy(int *to, const int *from, int count) {
  OK(cudaMemcpyAsync(to, from, count * sizeof(int), cudaMemcpyDefault, own));
}

void finish() { OK(cudaStreamSynchronize(own)); }

void mend() {
  if (mended) finish();
}

// The first touch of the page is harmless.
void result() {
  int *values = zeros(32), *staged = pinned(32);
  copy(staged + 16, values + 10, 8);
  sink = staged[15];
  mend();
  sink = staged[19];
  finish();
}

void rows() {
  int *values = zeros(32), *staged = pinned(32);
  OK(cudaMemcpy2DAsync(staged, 32, values, 64, 16, 2, cudaMemcpyDeviceToHost, own));
  sink = staged[5];
  mend();
  sink = staged[10];
  finish();
}

void managed() {
  int *values = shared(2048);
  add<<<1, 8, 0, own>>>(values + 1000, 8, 1);
  sink = values[999];
  mend();
  sink = values[1000];
  finish();
}

void saved() {
  int *values = zeros(4096), *staged = pinned(4096);
  copy(staged, values, 4096);
  mend();
  CHECK(fwrite(staged, sizeof(int), 4096, tmpfile()) == 4096);
  finish();
}

void source() {
  int *values = zeros(32), *staged = pinned(32);
  copy(values, staged, 32);
  mend();
  staged[5] = 1;
  finish();
  fetch(values);
}

void refilled() {
  int *values = zeros(2), *staged = (int *)calloc(1, sizeof(int));
  OK(cudaHostRegister(staged, sizeof(int), 0));
  for (int turn = 0; turn < 2; turn++) {
    *staged = turn + 1;
    copy(values + turn, staged, 1);
    mend();
  }
  finish();
}

void input() {
  int *values = shared(32), *out = zeros(8);
  gather<<<1, 8, 0, own>>>(values, out);
  values[8] = 1;
  mend();
  values[3] = 1;
  finish();
}

// Double buffering within one page. The host waits through an event in another stream.
void halves() {
  int *in = pinned(64), *out = pinned(64), *both = shared(64), *values = zeros(32);
  cudaStream_t other;
  cudaEvent_t done;
  OK(cudaStreamCreate(&other));
  OK(cudaEventCreate(&done));
  for (int turn = 0; turn < 4; turn++) {
    int now = turn % 2 * 32, idle = 32 - now;
    copy(values, in + now, 32);
    add<<<1, 32, 0, own>>>(both + now, 32, 1);
    copy(out + now, values, 32);
    OK(cudaEventRecord(done, own));
    for (int i = idle; i < idle + 32; i++) {
      CHECK(turn == 0 || (out[i] == turn - 1 && both[i] == turn));
      in[i] = both[i] = turn + 1;
    }
    OK(cudaStreamWaitEvent(other, done));
    OK(cudaStreamSynchronize(other));
  }
  finish();
}

// What the device writes to the host's memory is no store of the host.
void round_trip() {
  int *values = zeros(8);
  for (unsigned flags : {cudaHostAllocDefault, cudaHostAllocMapped}) {
    int *staged = pinned(8, flags);
    if (flags == cudaHostAllocMapped) gather<<<1, 8, 0, own>>>(staged, values);
    copy(values, staged, 8);
    add<<<1, 8, 0, own>>>(values, 8, 3);
    copy(staged, values, 8);
    finish();
    CHECK(staged[7] == 3);
  }
}

// One flag is a kernel's, and one comes by a copy.
void flags() {
  int *data = shared(1), *flag = pinned(1, cudaHostAllocMapped), *staged = pinned(1), *values = zeros(1);
  copy(values, staged, 1);
  publish<<<1, 1, 0, own>>>(data, flag);
  while (!*(volatile int *)flag) {
  }
  CHECK(*data == 7);
  *data = *staged = 8;
  finish();
  int *copied = pinned(1);
  copy(values, staged, 1);
  copy(copied, values, 1);
  // Only a second look shows that this is a poll, also where the copy is done by the first.
  for (volatile int seen = 0; seen < 2;) seen += *(volatile int *)copied != 0;
  *staged = 9;
  finish();
}

void atomics() {
  int *total = shared(1);
  tally<<<1, 8, 0, own>>>(total);
  __atomic_fetch_add(total, 1, __ATOMIC_SEQ_CST);
  finish();
  CHECK(*total == 9);
}

// No call waits for the copy but the free, which the host function follows.
void notified() {
  static volatile bool is_done;
  int *staged = pinned(1), *spare = zeros(1);
  copy(staged, zeros(1), 1);
  OK(cudaFree(spare));
  OK(cudaLaunchHostFunc(own, [](void *) { is_done = true; }, 0));
  while (!is_done) usleep(100);
  sink = *staged;
}

void callback() {
  int *values = zeros(1), *staged = pinned(1);
  for (int turn = 0; turn < 2; turn++) {
    copy(staged, values, 1);
    OK(cudaLaunchHostFunc(own, [](void *staged) { ++*(int *)staged; }, staged));
    copy(values, staged, 1);
  }
  finish();
  CHECK(fetch(values) == 2);
}

sigjmp_buf back;

// All of it happens beside bytes that a copy is about to write.
void neighbours() {
  int *values = zeros(1), *staged = pinned(1024), ends[2], status;
  int *guard = (int *)mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pipe(ends) == 0);
  copy(staged + 4, values, 1);
  signal(SIGSEGV, [](int) { siglongjmp(back, 1); });
  staged[0] = 'a';
  if (!sigsetjmp(back, 1)) {
    sink = *(volatile int *)guard;
    CHECK(!"the handler is called");
  }

  pthread_t thread;
  auto work = [](void *staged) -> void * {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, 0);
    for (int i = 0; i < 20; i++) ((volatile int *)staged)[8] += 1;
    return 0;
  };
  CHECK(pthread_create(&thread, 0, work, staged) == 0);
  for (int i = 0; i < 20; i++) ((volatile int *)staged)[9] += 1;
  CHECK(pthread_join(thread, 0) == 0 && staged[8] == 20 && staged[9] == 20);

  copy(staged + 4, values, 1);
  if (fork() == 0) _exit(syscall(SYS_write, ends[1], staged, 4) == 4 ? 0 : 1);
  CHECK(wait(&status) > 0 && status == 0);
  CHECK(read(ends[0], staged + 1, 4) == 4 && staged[1] == 'a');
  copy(staged + 4, values, 1);
  iovec vector = {staged, 8};
  CHECK(writev(ends[1], &vector, 1) == 8);
  copy(staged + 4, values, 1);
  CHECK(strlen((char *)staged) == 1);
  finish();
}

void crash() {
  copy(pinned(1), zeros(1), 1);
  sink = *(volatile int *)mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int count, char **words) {
  mended = count > 2;
  OK(cudaStreamCreate(&own));
  PART(result);
  PART(rows);
  PART(managed);
  PART(saved);
  PART(source);
  PART(refilled);
  PART(input);
  PART(halves);
  PART(round_trip);
  PART(flags);
  PART(atomics);
  PART(notified);
  PART(callback);
  PART(neighbours);
  PART(crash);
}
