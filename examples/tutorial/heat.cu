// Heat spreads along a rod. Each step is one launch.
#include <cmath>
#include <cstdio>
#include <vector>

__global__ void diffuse(const float* before, float* after, int n, float rate) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float left = before[max(i - 1, 0)];
    float right = before[min(i + 1, n - 1)];
    after[i] = before[i] + rate * (left - 2.0f * before[i] + right);
}

int main() {
    const int n = 1 << 18, steps = 20, threads = 256;
    std::vector<float> rod(n);
    rod[n / 2] = 1.0f;

    float* rods[2];
    for (float*& one : rods) cudaMalloc(&one, n * sizeof(float));
    cudaMemcpy(rods[0], rod.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    for (int step = 0; step < steps; step++)
        diffuse<<<n / threads, threads>>>(rods[step % 2], rods[1 - step % 2], n, 0.25f);
    cudaMemcpy(rod.data(), rods[steps % 2], n * sizeof(float), cudaMemcpyDeviceToHost);

    // At this rate, the heat that stays is the chance of as many heads as tails in 2 * steps throws.
    double expected = 1.0;
    for (int k = 1; k <= steps; k++) expected *= (2.0 * k - 1.0) / (2.0 * k);
    printf("The middle keeps %.6f of its heat, and should keep %.6f.\n", rod[n / 2], expected);
    return std::fabs(rod[n / 2] - expected) < 1e-6 ? 0 : 1;
}
