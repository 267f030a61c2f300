// Gravity between all pairs, in several systems of equal size. A row of blocks takes one system.
constexpr int TILE = 128;
constexpr float SOFTENING = 0.01f;

// `w` of a position is the mass.
struct Bodies {
    float4* positions;
    float4* velocities;
    int count;
    float step;
};

__global__ void accelerate(Bodies bodies) {
    __shared__ float4 others[TILE];
    const float4* system = bodies.positions + blockIdx.y * bodies.count;
    int body = blockIdx.x * TILE + threadIdx.x;
    float4 own = system[body];
    float3 pull = make_float3(0.0f, 0.0f, 0.0f);
    for (int start = 0; start < bodies.count; start += TILE) {
        others[threadIdx.x] = system[start + threadIdx.x];
        __syncthreads();
#pragma unroll 4
        for (int i = 0; i < TILE; i++) {
            float4 other = others[i];
            float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
            float nearness = rsqrtf(x * x + y * y + z * z + SOFTENING);
            float strength = other.w * nearness * nearness * nearness;
            pull.x += strength * x;
            pull.y += strength * y;
            pull.z += strength * z;
        }
        __syncthreads();
    }
    float4& velocity = bodies.velocities[blockIdx.y * bodies.count + body];
    velocity.x += bodies.step * pull.x;
    velocity.y += bodies.step * pull.y;
    velocity.z += bodies.step * pull.z;
}

__global__ void advance(Bodies bodies) {
    int body = blockIdx.y * bodies.count + blockIdx.x * TILE + threadIdx.x;
    float4 position = bodies.positions[body], velocity = bodies.velocities[body];
    position.x += bodies.step * velocity.x;
    position.y += bodies.step * velocity.y;
    position.z += bodies.step * velocity.z;
    bodies.positions[body] = position;
}
