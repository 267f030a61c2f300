// Global atomics by operation and by where they go. Each launch prints a row of atomics.csv but for
// the last column, which is its time under a profiler. An empty kernel took 864 ns there.
#include <cstdio>
#include <cuda_fp16.h>

const char *OPERATIONS[] = {"add_u32",  "add_f32",          "add_f64",   "add_u64", "max_u32",
                            "exchange", "compare_exchange", "increment", "add_one", "add_f16x2"};
// Which of `count` words a thread takes. Under ONE_LANE, only one thread of each warp takes any.
enum Addresses { RANDOM, ITEM, WARP, BLOCK, BELL, ONE_LANE };
const char *ADDRESSES[] = {"random", "item", "warp", "block", "bell", "one_lane"};

__device__ unsigned hash(unsigned x) {
    x *= 0x9e3779b1;
    x ^= x >> 15;
    x *= 0x85ebca6b;
    return x ^ x >> 13;
}

template <int OP> __device__ unsigned apply(unsigned *p, unsigned v) {
    void *wide = (void *)((size_t)p & ~7ul);
    if (OP == 0) return atomicAdd(p, v);
    if (OP == 1) return atomicAdd((float *)p, (float)v);
    if (OP == 2) return atomicAdd((double *)wide, (double)v);
    if (OP == 3) return atomicAdd((unsigned long long *)wide, (unsigned long long)v);
    if (OP == 4) return atomicMax(p, v);
    if (OP == 5) return atomicExch(p, v);
    if (OP == 6) return atomicCAS(p, v, v + 1);
    if (OP == 7) return atomicInc(p, v);
    if (OP == 8) return atomicAdd(p, 1u);
    __half2 old = atomicAdd((__half2 *)p, __float2half2_rn(1.f));
    return *(unsigned *)&old;
}

// Four atomics for each thread.
template <int OP, bool USED>
__global__ void update(unsigned *p, unsigned *out, int how, unsigned count, unsigned stride) {
    unsigned id = blockIdx.x * 256 + threadIdx.x, sum = 0;
    if (how == ONE_LANE && id % 32) return;
    for (int k = 0; k < 4; k++) {
        unsigned h = hash(id * 4 + k + 1);
        unsigned bell = ((h & 255) + (h >> 8 & 255) + (h >> 16 & 255) + (h >> 24) + 1530) * count >> 12;
        unsigned at = how == ITEM ? id : how == WARP ? id / 32 : how == BLOCK ? blockIdx.x : how == BELL ? bell : h;
        sum += apply<OP>(p + (at & (count - 1)) * stride + (USED && sum == 0x12345678), id + k);
    }
    if (USED) out[id] = sum;
}

// One for each thread, on an address that the compiler knows to be the same.
template <int OP> __global__ void uniform(unsigned *p) { apply<OP>(p, blockIdx.x * 256 + threadIdx.x); }

unsigned *p, *out;

template <int OP, bool USED = false>
void run(Addresses how, unsigned count, unsigned stride = 1, int blocks = 132) {
    printf("%s,%d,%s,%u,%u,%d\n", OPERATIONS[OP], USED, ADDRESSES[how], count, stride, blocks);
    update<OP, USED><<<blocks, 256>>>(p, out, how, count, stride);
}

template <int OP> void operations() {
    run<OP>(RANDOM, 1), run<OP>(RANDOM, 1), run<OP, true>(RANDOM, 1);
    run<OP>(ITEM, 32), run<OP>(ITEM, 256), run<OP>(RANDOM, 256);
    run<OP>(ITEM, 32768, 1, 1056), run<OP>(RANDOM, 65536, 1, 1056);
    run<OP>(WARP, 1024), run<OP>(ONE_LANE, 1, 1, 1056);
    for (int i = 0; i < 2; i++) {
        printf("%s,0,uniform,1,1,528\n", OPERATIONS[OP]);
        uniform<OP><<<528, 256>>>(p);
    }
    if constexpr (OP < 9) operations<OP + 1>();
}

int main() {
    cudaMalloc(&p, 1 << 23);
    cudaMalloc(&out, 1 << 21);
    cudaMemset(p, 0, 1 << 23);
    operations<0>();
    for (unsigned count : {2, 4, 8, 16, 32, 64, 128, 512, 1024, 2048, 4096, 16384})
        for (Addresses how : {RANDOM, ITEM, BELL}) run<0>(how, count);
    for (unsigned stride : {8, 32, 128, 1024})
        for (unsigned count : {2, 4, 16, 64, 256}) run<0>(RANDOM, count, stride);
    for (unsigned stride : {1, 32})
        for (unsigned count : {8, 128}) run<0>(BLOCK, count, stride), run<1>(BLOCK, count, stride);
    run<0, true>(ITEM, 32768, 1, 1), run<0, true>(RANDOM, 32768, 1, 1), run<1, true>(RANDOM, 1, 1, 1);
    cudaDeviceSynchronize();
}
