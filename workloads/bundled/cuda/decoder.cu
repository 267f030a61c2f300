// The gated feed-forward layers of a language model for one token, with weights of 8 bits.
constexpr int WARPS = 8;
// Brings the weights into the range from -1 to 1.
constexpr float WEIGHT_UNIT = 1.0f / 128.0f;

// Gives every lane the sum over its warp.
__device__ float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

// The product of one row of `weights` with `x`, by one warp.
__device__ float row_product(const char4* weights, int row, const float4* x, int length) {
    const char4* own = weights + row * (length / 4);
    float sum = 0.0f;
    for (int i = threadIdx.x; i < length / 4; i += 32) {
        char4 w = own[i];
        float4 v = x[i];
        sum += w.x * v.x + w.y * v.y + w.z * v.z + w.w * v.w;
    }
    return warp_sum(sum) * WEIGHT_UNIT * rsqrtf(length);
}

// Scales `x` to a root mean square of 1. It runs as one block.
__global__ void normalise(const float* x, float* out, int width) {
    __shared__ float parts[WARPS];
    int t = threadIdx.y * 32 + threadIdx.x;
    float squares = 0.0f;
    for (int i = t; i < width; i += 32 * WARPS) squares += x[i] * x[i];
    squares = warp_sum(squares);
    if (threadIdx.x == 0) parts[threadIdx.y] = squares;
    __syncthreads();
    squares = warp_sum(threadIdx.x < WARPS ? parts[threadIdx.x] : 0.0f);
    float scale = rsqrtf(squares / width + 1e-5f);
    for (int i = t; i < width; i += 32 * WARPS) out[i] = x[i] * scale;
}

__global__ void expand(const char4* gates, const char4* ups, const float4* x, float* hidden, int width) {
    int row = blockIdx.x * WARPS + threadIdx.y;
    float gate = row_product(gates, row, x, width), up = row_product(ups, row, x, width);
    if (threadIdx.x == 0) hidden[row] = gate / (1.0f + expf(-gate)) * up;
}

__global__ void contract(const char4* downs, const float4* hidden, float* x, int length) {
    int row = blockIdx.x * WARPS + threadIdx.y;
    float sum = row_product(downs, row, hidden, length);
    if (threadIdx.x == 0) x[row] += sum;
}
