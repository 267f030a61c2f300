/* The ways to a kernel, and what kernels can do. The expected values are worked out by hand. */
#include "host.h"

static int notified;

static void notify(cl_program program, void *data) { notified += *(int *)data; }

static int result_of(cl_program program) {
  cl_mem buffer = ramp(4);
  launch(kernel_of(program, "k"), buffer, 4);
  return value_at(buffer, 3);
}

static unsigned char *binary_of(cl_program program, size_t *size) {
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL));
  unsigned char *binary = malloc(*size);
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  return binary;
}

static cl_program from_binary(const unsigned char *binary, size_t size) {
  return MADE(clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &code));
}

static void forms(void) {
  const char *text = "#include \"five.h\"\nint scale(int);\n"
                     "kernel void k(global int *a) { a[get_global_id(0)] = scale(FIVE) + N; }";
  cl_program main = source(text), header = source("#define FIVE 5"), other = source("int scale(int x) { return N * x; }");
  OK(clCompileProgram(main, 0, NULL, "-DN=1", 1, &header, (const char *[]){"five.h"}, notify, (int[]){1}));
  OK(clCompileProgram(other, 0, NULL, "-DN=10", 0, NULL, NULL, NULL, NULL));
  size_t size;
  unsigned char *binary = binary_of(MADE(clLinkProgram(context, 0, NULL, "-create-library", 1, &other, NULL, NULL, &code)), &size);
  cl_program parts[] = {main, from_binary(binary, size)};
  cl_program linked = MADE(clLinkProgram(context, 0, NULL, "", 2, parts, notify, (int[]){2}, &code));
  GIVES(3, notified);
  GIVES(51, result_of(linked));

  binary = binary_of(linked, &size);
  cl_program intermediate = MADE(clCreateProgramWithIL(context, binary, size, &code));
  OK(clBuildProgram(intermediate, 0, NULL, NULL, NULL, NULL));
  GIVES(51, result_of(intermediate));
  FILE *cache = fopen("cache", "wb");
  fwrite(binary, 1, size, cache);
  fclose(cache);
}

static void cached(void) {
  static unsigned char binary[1 << 20];
  cl_program program = from_binary(binary, fread(binary, 1, sizeof binary, fopen("cache", "rb")));
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  GIVES(51, result_of(program));
}

static void language(void) {
  const char *text =
      "global int calls = 40, *global counter = &calls;"
      "kernel void k(global int *a) {"
      "  if (get_global_id(0) > 0) return;"
      "  printf(\"call %d\\n\", ++*counter);"
      "  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(4),"
      "                 ^{ a[get_global_id(0)] += calls + __OPENCL_VERSION__; }); }";
  cl_queue_properties on_device[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  MADE(clCreateCommandQueueWithProperties(context, device, on_device, &code));
  cl_program program = build(text, "-cl-std=CL2.0");
  GIVES(344, result_of(program));
  printf("between\n");
  GIVES(345, result_of(program));
  launch(kernel_of(program, "k"), ramp(4), 4);
  OK(clReleaseCommandQueue(queue));
}

static void declarations(void) {
  const char *text = "kernel __attribute__((reqd_work_group_size(2, 3, 1))) void k(global const float4 *restrict a,"
                     " local volatile int *b, constant uchar *c, write_only image2d_t d, ulong e) {}";
  cl_kernel kernel = kernel_of(build(text, "-cl-kernel-arg-info"), "k");
  for (int index = 0; index < 5; index++) {
    char name[32], type[32];
    cl_uint space, access;
    cl_ulong qualifiers;
    OK(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, sizeof name, name, NULL));
    OK(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL));
    OK(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, 4, &space, NULL));
    OK(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, 4, &access, NULL));
    OK(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, 8, &qualifiers, NULL));
    printf("%s %s %x %x %d\n", type, name, space, access, (int)qualifiers);
  }
  char attributes[64];
  OK(clGetKernelInfo(kernel, CL_KERNEL_ATTRIBUTES, sizeof attributes, attributes, NULL));
  /* Drivers spell these in their own ways. */
  fputs(attributes, stderr);
}

static void run(const char *mode) {
  MODE("forms") forms();
  MODE("cached") cached();
  MODE("language") language();
  MODE("declarations") declarations();
}
