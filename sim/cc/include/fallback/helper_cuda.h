/* The checks of NVIDIA's samples, for programs that expect to find them in the toolkit. */
#pragma once

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

#include "helper_functions.h"

static __inline__ void __dovetail_check(int status, const char *what, const char *file, int line) {
  if (!status) return;
  fprintf(stderr, "%s:%d: %s: %s\n", file, line, what, cudaGetErrorString((cudaError_t)status));
  exit(EXIT_FAILURE);
}
#define checkCudaErrors(call) __dovetail_check((call), #call, __FILE__, __LINE__)
#define getLastCudaError(what) __dovetail_check(cudaGetLastError(), what, __FILE__, __LINE__)
#define _cudaGetErrorEnum cudaGetErrorName
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* Dovetail shows a program one device. */
static __inline__ int gpuGetMaxGflopsDeviceId(void) { return 0; }
static __inline__ int gpuDeviceInit(int device) {
  checkCudaErrors(cudaSetDevice(device));
  return device;
}
static __inline__ int findCudaDevice(int count, const char **words) {
  return gpuDeviceInit(getCmdLineArgumentInt(count, words, "device"));
}
