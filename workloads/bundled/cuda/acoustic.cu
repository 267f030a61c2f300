// The wave equation in a cube whose outside stays at rest. A thread walks along z through one brick.
constexpr int REACH = 2;
constexpr int DEPTH = 8;

// The fourth-order weights of the second derivative, times the square of the Courant number.
__constant__ float weights[REACH + 1];

// Overwrites the field of the step before with that of the step after.
__global__ void propagate(const float* __restrict__ now, float* __restrict__ other, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < REACH || x >= n - REACH || y < REACH || y >= n - REACH) return;
    int first = max(int(blockIdx.z) * DEPTH, REACH);
    int end = min(int(blockIdx.z + 1) * DEPTH, n - REACH);
    for (int z = first; z < end; z++) {
        int at = (z * n + y) * n + x;
        float change = 3.0f * weights[0] * now[at];
        for (int k = 1; k <= REACH; k++) {
            float around = now[at - k] + now[at + k] + now[at - k * n] + now[at + k * n] +
                           now[at - k * n * n] + now[at + k * n * n];
            change += weights[k] * around;
        }
        other[at] = 2.0f * now[at] - other[at] + change;
    }
}
