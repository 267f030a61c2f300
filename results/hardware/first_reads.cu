// What a launch finds of bytes that were just written. Prints first_reads.csv.
//
// `walk` gives the cycles of a dependent load by one thread: in the first launch for five places
// along the buffer, and then for its middle. `rows` gives those of eight warps, and `stream` the
// nanoseconds in which all units read the whole buffer.
#include <cstdio>
#include <cstdlib>
#include <cstring>

__device__ unsigned cycles[8];
__device__ unsigned long long span[2];

__device__ unsigned long long now() {
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

// The buffer holds zeros, which the compiler cannot know.
__device__ unsigned follow(const int *p, int &at, int step) {
    unsigned start = clock();
    for (int k = 0; k < 32; k++) at += step + p[at];
    return ((unsigned)clock() - start) / 32 + (at < 0);
}

__global__ void walk(const int *p, int words) {
    for (int part = 0, at = 0; part < 8; part++) cycles[part] = follow(p, at, words / 256);
}

__global__ void rows(const int *p, int words) {
    int each = words / gridDim.x, at = blockIdx.x * each + threadIdx.x;
    unsigned mean = follow(p, at, each / 32);
    if (!threadIdx.x) atomicAdd(cycles, mean);
}

__global__ void stream(const int4 *p) {
    if (!blockIdx.x && !threadIdx.x) span[0] = now();
    int4 v = p[blockIdx.x * 1024 + threadIdx.x];
    __syncthreads_or(v.x | v.y | v.z | v.w);
    if (!threadIdx.x) atomicMax(span + 1, now());
}

__global__ void zero(int *p) { p[blockIdx.x * 256 + threadIdx.x] = 0; }
__global__ void flush(int *p) { p[blockIdx.x * 256 + threadIdx.x] *= 3; }

int main() {
    const int most = 1 << 25;
    const char *writers[] = {"nothing", "pageable", "pinned", "fill", "copy", "kernel"};
    const char *probes[] = {"walk", "rows", "stream"};
    int *other, *pinned, *pageable = (int *)calloc(most, 1);
    unsigned found[8], none[8] = {};
    unsigned long long ends[2];
    cudaMalloc(&other, 1 << 28);
    cudaMemset(other, 0, 1 << 28);
    cudaMallocHost(&pinned, most);
    memset(pinned, 0, most);
    walk<<<1, 1>>>(other, 1 << 20);
    rows<<<1, 32>>>(other, 1 << 20);
    stream<<<1, 1024>>>((int4 *)other);
    zero<<<1, 256>>>(other);

    puts("written_by,bytes,probe,first,second,third");
    for (int writer = 0; writer < 6; writer++)
        for (int bytes : {1 << 15, 1 << 18, 1 << 20, 1 << 22, 1 << 24, most})
            for (int probe = 0; probe < 3; probe++) {
                int *p;
                cudaMalloc(&p, bytes);
                cudaMemset(p, 0, bytes);
                cudaMemcpyToSymbol(cycles, none, sizeof none);
                flush<<<1 << 18, 256>>>(other);
                if (writer == 1) cudaMemcpy(p, pageable, bytes, cudaMemcpyHostToDevice);
                if (writer == 2) cudaMemcpy(p, pinned, bytes, cudaMemcpyHostToDevice);
                if (writer == 3) cudaMemset(p, 0, bytes);
                if (writer == 4) cudaMemcpy(p, other, bytes, cudaMemcpyDeviceToDevice);
                if (writer == 5) zero<<<bytes / 1024, 256>>>(p);
                printf("%s,%d,%s", writers[writer], bytes, probes[probe]);
                for (int read = 0; read < 3; read++) {
                    if (probe == 0) walk<<<1, 1>>>(p, bytes / 4);
                    if (probe == 1) rows<<<8, 32>>>(p, bytes / 4);
                    if (probe == 2) stream<<<bytes / 16384, 1024>>>((int4 *)p);
                    cudaMemcpyFromSymbol(found, cycles, sizeof found);
                    cudaMemcpyFromSymbol(ends, span, sizeof ends);
                    cudaMemcpyToSymbol(cycles, none, sizeof none);
                    if (probe == 0 && read == 0)
                        printf(",%u %u %u %u %u", found[0], found[2], found[4], found[6], found[7]);
                    else if (probe == 2)
                        printf(",%llu", ends[1] - ends[0]);
                    else
                        printf(",%u", probe == 0 ? found[4] : found[0] / 8);
                }
                puts("");
            }
}
