// Times of operations whose cost depends on their data or on other threads, as CSV.
//
//     nvcc -O3 -arch=sm_90 contention.cu -o contention && ./contention > contention.csv
#include <algorithm>
#include <cstdio>

// A loop of atomics on shared memory, where `lanes` of each warp meet at an address. With `apart`,
// each warp has addresses of its own.
template <class Real>
__global__ void shared_sums(Real *out, int iterations, int lanes, bool apart) {
    __shared__ Real sums[1024];
    sums[threadIdx.x] = 0;
    __syncthreads();
    int at = threadIdx.x % 32 / lanes + (apart ? threadIdx.x / 32 * 32 : 0);
    for (int i = 0; i < iterations; i++) atomicAdd(&sums[at], Real(i + 1));
    __syncthreads();
    out[threadIdx.x] = sums[threadIdx.x];
}

// A chain of divisions or roots of `x`. The comparison keeps the compiler from hoisting them.
template <class Real, bool root>
__global__ void quotients(Real *out, int iterations, Real x, Real y) {
    Real sum = 0;
    for (int i = 0; i < iterations; i++) {
        Real next = root ? sqrt(x) : x / y;
        sum += next;
        if (sum == Real(-7)) x += next, y += next;
    }
    out[threadIdx.x] = sum;
}

// Neighbouring threads go down a column, so a block of one row shares each sector with seven others.
__global__ void columns(float *to, const float *from) {
    int at = (blockIdx.x * blockDim.x + threadIdx.x) * 1024 + blockIdx.y * blockDim.y + threadIdx.y;
    to[at] = from[at] + 1;
}

// The median of five rounds of ten launches.
template <class Launch> float nanoseconds(Launch launch) {
    cudaEvent_t start, end;
    cudaEventCreate(&start), cudaEventCreate(&end);
    float rounds[5];
    for (float &milliseconds : rounds) {
        launch();
        cudaEventRecord(start);
        for (int i = 0; i < 10; i++) launch();
        cudaEventRecord(end);
        cudaEventSynchronize(end);
        cudaEventElapsedTime(&milliseconds, start, end);
    }
    std::sort(rounds, rounds + 5);
    return rounds[2] * 1e5f;
}

// The time of one iteration, without that of the launch.
template <class Launch> float iteration_ns(Launch launch) {
    return (nanoseconds([&] { launch(120); }) - nanoseconds([&] { launch(20); })) / 100;
}

template <class Real> void time_reals(const char *type, Real *out) {
    for (int blocks : {1, 528})
        for (int threads : {32, 128, 512})
            for (int lanes : {1, 4, 32})
                for (bool apart : {true, false}) {
                    auto launch = [&](int n) { shared_sums<<<blocks, threads>>>(out, n, lanes, apart); };
                    printf("shared atomic,%s,%d lanes%s,%d,%d,%.1f\n", type, lanes, apart ? "" : " of all warps",
                           blocks, threads, iteration_ns(launch));
                }
    for (int blocks : {1, 132})
        for (Real x : {3, 0}) {
            int threads = blocks == 1 ? 32 : 1024;
            auto divide = [&](int n) { quotients<Real, false><<<blocks, threads>>>(out, 10 * n, x, 7); };
            auto root = [&](int n) { quotients<Real, true><<<blocks, threads>>>(out, 10 * n, x, 7); };
            printf("division,%s,of %g,%d,%d,%.1f\n", type, x, blocks, threads, iteration_ns(divide) / 10);
            printf("root,%s,of %g,%d,%d,%.1f\n", type, x, blocks, threads, iteration_ns(root) / 10);
        }
}

int main() {
    float *a, *b;
    cudaMalloc(&a, 4 << 20), cudaMalloc(&b, 4 << 20);
    puts("operation,type,case,blocks,threads,ns");
    time_reals("float", a);
    time_reals("double", (double *)a);
    for (dim3 block : {dim3(256, 1), dim3(32, 8)})
        for (float *from : {b, a}) {
            auto launch = [&] { columns<<<dim3(1024 / block.x, 1024 / block.y), block>>>(a, from); };
            printf("columns,float,%d by %d%s,4096,256,%.0f\n", block.x, block.y, from == a ? " in place" : "",
                   nanoseconds(launch));
        }
}
