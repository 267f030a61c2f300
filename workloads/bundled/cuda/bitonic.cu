// Bitonic sort. Steps whose pairs lie within a block's keys run in shared memory, several to a launch.

// Puts two keys in the order that the run of length `run` around `position` needs.
__device__ void order(unsigned& low, unsigned& high, unsigned position, unsigned run) {
    unsigned a = low, b = high;
    bool rising = (position & run) == 0;
    low = rising ? min(a, b) : max(a, b);
    high = rising ? max(a, b) : min(a, b);
}

// The lower position of the pair with this number, among pairs that are `distance` apart.
__device__ unsigned lower(unsigned pair, unsigned distance) {
    return 2 * pair - (pair & (distance - 1));
}

// For each run length from `first_run` to `last_run`, all the steps that stay within a block.
__global__ void merge_near(unsigned* keys, unsigned first_run, unsigned last_run) {
    extern __shared__ unsigned own[];
    unsigned t = threadIdx.x, half = blockDim.x;
    unsigned start = 2 * half * blockIdx.x;
    own[t] = keys[start + t];
    own[t + half] = keys[start + t + half];
    for (unsigned run = first_run; run <= last_run; run *= 2) {
        for (unsigned distance = min(run / 2, half); distance > 0; distance /= 2) {
            __syncthreads();
            unsigned at = lower(t, distance);
            order(own[at], own[at + distance], start + at, run);
        }
    }
    __syncthreads();
    keys[start + t] = own[t];
    keys[start + t + half] = own[t + half];
}

// One step whose pairs lie in different blocks' keys.
__global__ void merge_far(unsigned* keys, unsigned run, unsigned distance) {
    unsigned at = lower(blockIdx.x * blockDim.x + threadIdx.x, distance);
    order(keys[at], keys[at + distance], at, run);
}
