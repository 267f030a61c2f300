/* Calls that must fail, with the codes that the specification gives. */
#include "host.h"

static int destroyed;

static void destroy(cl_mem buffer, void *digit) { destroyed = 10 * destroyed + *(int *)digit; }

static void memory(void) {
  int values[64];
  cl_mem buffer = ramp(64);
  FAILS(CL_INVALID_BUFFER_SIZE, clCreateBuffer(context, 0, 0, NULL, &code));
  FAILS(CL_INVALID_BUFFER_SIZE, clCreateBuffer(context, 0, -1, NULL, &code));
  FAILS(CL_INVALID_HOST_PTR, clCreateBuffer(context, 0, 4, values, &code));
  FAILS(CL_INVALID_HOST_PTR, clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, (void *)8, &code));
  FAILS(CL_INVALID_VALUE, clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL, &code));
  FAILS(CL_INVALID_CONTEXT, clCreateBuffer((cl_context)queue, 0, 4, NULL, &code));
  FAILS(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, SIZES(4, 4), &code));
  FAILS(CL_INVALID_VALUE, clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, SIZES(128, -1), &code));
  cl_mem part = MADE(clCreateSubBuffer(buffer, CL_MEM_HOST_NO_ACCESS, CL_BUFFER_CREATE_TYPE_REGION, SIZES(128, 64), &code));
  GIVES(CL_INVALID_OPERATION, clEnqueueReadBuffer(queue, part, CL_TRUE, 0, 4, values, 0, NULL, NULL));
  GIVES(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, part, buffer, 0, 124, 8, 0, NULL, NULL));
  GIVES(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, buffer, CL_TRUE, 253, 4, values, 0, NULL, NULL));
  GIVES(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, (void *)8, 0, NULL, NULL));
  GIVES(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, values, 3, 0, 6, 0, NULL, NULL));
  GIVES(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, buffer, values, 0, NULL, NULL));
  GIVES(CL_INVALID_EVENT_WAIT_LIST, clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, values, 1, NULL, NULL));

  static int digits[] = {1, 2};
  OK(clSetMemObjectDestructorCallback(buffer, destroy, digits));
  OK(clSetMemObjectDestructorCallback(buffer, destroy, digits + 1));
  OK(clReleaseMemObject(buffer));
  GIVES(0, destroyed);
  OK(clReleaseMemObject(part));
  GIVES(21, destroyed);
  GIVES(CL_INVALID_MEM_OBJECT, clReleaseMemObject(part));
}

static void kernels(void) {
  char log[4096];
  cl_program bad = source("kernel void k() { nonsense; }");
  GIVES(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(bad, 0, NULL, "", NULL, NULL));
  OK(clGetProgramBuildInfo(bad, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
  GIVES(1, strstr(log, "undeclared identifier 'nonsense'") != NULL);
  FAILS(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel(bad, "k", &code));
  FAILS(CL_INVALID_BINARY, clCreateProgramWithBinary(context, 1, &device, SIZES(4), (const unsigned char *[]){(void *)log}, NULL, &code));

  cl_kernel kernel = step();
  GIVES(CL_INVALID_KERNEL_ARGS, clEnqueueTask(queue, kernel, 0, NULL, NULL));
  GIVES(CL_INVALID_ARG_INDEX, clSetKernelArg(kernel, 1, 8, NULL));
  GIVES(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 0, 4, log));
  GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel, 0, 8, log));
  launch(kernel, ramp(8), 8);
  GIVES(CL_INVALID_WORK_DIMENSION, clEnqueueNDRangeKernel(queue, kernel, 4, NULL, SIZES(8), NULL, 0, NULL, NULL));
  GIVES(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(8), SIZES(3), 0, NULL, NULL));
  GIVES(CL_INVALID_GLOBAL_OFFSET, clEnqueueNDRangeKernel(queue, kernel, 1, SIZES(-1), SIZES(8), NULL, 0, NULL, NULL));
}

static void lacking(void) {
  cl_image_format format = {CL_RGBA, CL_FLOAT};
  GIVES(0, (long)clSVMAlloc(context, 0, 64, 0));
  FAILS(CL_INVALID_OPERATION, clCreatePipe(context, 0, 4, 4, NULL, &code));
  FAILS(CL_INVALID_OPERATION, clCreateImage3D(context, 0, &format, 2, 2, 2, 0, 0, NULL, &code));
}

static void run(const char *mode) {
  MODE("codes") memory(), kernels(), lacking();
  MODE("stray") {
    cl_mem buffer = ramp(8);
    launch(step(), buffer, 9);
    printf("finish gave %d\n", clFinish(queue));
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 32, (int[8]){0}, 0, NULL, NULL);
  }
  MODE("unsupported") {
    cl_program program = build("int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\n"
                               "kernel void deep(global int *a) { *a = f(*a); }\n"
                               "kernel void flat(global int *a) { *a = 7; }", "");
    cl_kernel both[2];
    cl_mem buffer = ramp(1);
    OK(clCreateKernelsInProgram(program, 2, both, NULL));
    launch(both[1], buffer, 1);
    GIVES(7, value_at(buffer, 0));
    ARG(both[0], 0, buffer);
    GIVES(CL_INVALID_OPERATION, clEnqueueTask(queue, both[0], 0, NULL, NULL));
  }
}
