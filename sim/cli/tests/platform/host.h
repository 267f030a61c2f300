/* What the host programs of these tests share. Each defines `run`, which gets the first argument. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GIVES(wanted, call) expect(wanted, call, __LINE__)
#define OK(call) GIVES(CL_SUCCESS, call)
/* For a call that takes `&code` last. */
#define FAILS(wanted, call) ((void)(call), GIVES(wanted, code))
#define MADE(call) ({ __auto_type made = (call); OK(code); made; })
#define ARG(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))
#define MODE(name) if (strcmp(mode, name) == 0)
#define SIZES(...) ((size_t[]){__VA_ARGS__})

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static __thread cl_int code;

static void expect(long wanted, long given, int line) {
  if (given == wanted) return;
  fprintf(stderr, "line %d: %ld, not %ld\n", line, given, wanted);
  exit(9);
}

static cl_program source(const char *text) {
  return MADE(clCreateProgramWithSource(context, 1, &text, NULL, &code));
}

static cl_program build(const char *text, const char *options) {
  cl_program program = source(text);
  OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  return program;
}

static cl_kernel kernel_of(cl_program program, const char *name) {
  return MADE(clCreateKernel(program, name, &code));
}

/* Takes each value to three times that, and one. */
static cl_kernel step(void) {
  return kernel_of(build("kernel void step_on(global int *a) { a[get_global_id(0)] += 2 * a[get_global_id(0)] + 1; }", ""), "step_on");
}

/* A buffer of 0, 1, 2 and so on. */
static cl_mem ramp(int count) {
  int *values = malloc(4 * count);
  for (int i = 0; i < count; i++) values[i] = i;
  cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * count, values, &code));
  free(values);
  return buffer;
}

static void launch(cl_kernel kernel, cl_mem buffer, size_t items) {
  ARG(kernel, 0, buffer);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

static int value_at(cl_mem buffer, int index) {
  int value;
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4 * index, 4, &value, 0, NULL, NULL));
  return value;
}

static void print(const char *what, const int *values, int count) {
  printf("%s:", what);
  for (int i = 0; i < count; i++) printf(" %d", values[i]);
  printf("\n");
}

static void show(const char *what, cl_mem buffer, int count) {
  int values[count];
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
  print(what, values, count);
}

static void connect_to_device(void) {
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
  context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &code));
  queue = MADE(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &code));
}

static void run(const char *mode);

int main(int count, char **arguments) {
  connect_to_device();
  run(count > 1 ? arguments[1] : "");
}
