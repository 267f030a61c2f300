// A layer that fetches its weight while the layer before is still running.
__global__ void layer(const float* weights, const float* in, float* out) {
  cudaTriggerProgrammaticLaunchCompletion();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float weight = weights[i];
#ifdef HASTY
  float x = in[i];
  cudaGridDependencySynchronize();
#else
  cudaGridDependencySynchronize();
  float x = in[i];
#endif
  out[i] = tanhf(weight * x);
}
