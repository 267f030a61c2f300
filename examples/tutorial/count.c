// A whole OpenCL program, which counts to 2 in each of 256 integers. Build it with: cc count.c -lOpenCL
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
int main(void) {
  const char *source = "kernel void count(global int *a) { a[get_global_id(0)] += 1; }";
  int values[256] = {0};
  size_t items = 256, group = 64;
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, "", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "count", NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  for (int i = 0; i < 2; i++) clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
  return values[255] != 2;
}
