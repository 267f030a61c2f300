// Runs the kernel `k` of the PTX in a file as a cooperative launch, and prints its managed results.
#include <cstdio>

static char ptx[1 << 20];

int main(int, char **words) {
  fread(ptx, 1, sizeof ptx - 1, fopen(words[1], "r"));
  cudaLibrary_t library;
  cudaKernel_t kernel;
  float *results;
  if (cudaLibraryLoadData(&library, ptx, 0, 0, 0, 0, 0, 0) ||
      cudaLibraryGetKernel(&kernel, library, "k") ||
      cudaLibraryGetManaged((void **)&results, 0, library, "results") ||
      cudaLaunchCooperativeKernel(kernel, 2, 1, 0) || cudaDeviceSynchronize())
    return 1;
  printf("%.4f %.4f\n", results[0], results[1]);
}
