/* What the device says of itself. */
#include <dlfcn.h>

#include "host.h"

static size_t number(cl_device_info name) {
  size_t value = 0;
  OK(clGetDeviceInfo(device, name, sizeof value, &value, NULL));
  return value;
}

/* The size of each answer that is a number. */
static void sizes(void) {
  const cl_device_info others[] = {
      CL_DEVICE_BUILT_IN_KERNELS, CL_DEVICE_OPENCL_C_VERSION, CL_DEVICE_PARTITION_PROPERTIES, CL_DEVICE_PARTITION_TYPE,
      CL_DEVICE_IL_VERSION, CL_DEVICE_OPENCL_C_ALL_VERSIONS};
  for (cl_device_info name = CL_DEVICE_TYPE; name <= CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT; name++) {
    int skip = (name >= CL_DEVICE_NAME && name <= CL_DEVICE_EXTENSIONS) || name == 0x1033 ||
               (name >= 0x105F && name <= CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) skip |= name == others[i];
    size_t size;
    if (skip) continue;
    OK(clGetDeviceInfo(device, name, 0, NULL, &size));
    printf("%x %zu\n", name, size);
  }
}

/* Takes the largest group and all local memory. */
static void limits(void) {
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
  size_t items = number(CL_DEVICE_MAX_WORK_GROUP_SIZE), bytes = number(CL_DEVICE_LOCAL_MEM_SIZE);
  printf("%zu units, %zu items, %zu bytes\n", number(CL_DEVICE_MAX_COMPUTE_UNITS), items, bytes);
  const char *text = "kernel void k(global int *a, local int *b) { int i = get_local_id(0); b[i] = a[i];"
                     " barrier(CLK_LOCAL_MEM_FENCE); a[i] = b[get_local_size(0) - 1 - i]; }";
  cl_kernel kernel = kernel_of(build(text, ""), "k");
  cl_mem buffer = ramp(items);
  ARG(kernel, 0, buffer);
  OK(clSetKernelArg(kernel, 1, bytes + 1, NULL));
  GIVES(CL_OUT_OF_RESOURCES, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
  OK(clSetKernelArg(kernel, 1, bytes, NULL));
  GIVES(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(items + 1), SIZES(items + 1), 0, NULL, NULL));
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
  GIVES(items - 1, value_at(buffer, 0));
}

/* Prints the only platform that the loader at `path` finds. */
static void through(const char *path) {
  void *loader = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
  __auto_type platforms = (__typeof__(&clGetPlatformIDs))dlsym(loader, "clGetPlatformIDs");
  __auto_type info = (__typeof__(&clGetPlatformInfo))dlsym(loader, "clGetPlatformInfo");
  cl_uint count;
  char name[64];
  OK(platforms(1, &platform, &count));
  GIVES(1, count);
  OK(info(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
  puts(name);
}

static void run(const char *mode) {
  MODE("sizes") sizes();
  MODE("limits") limits();
  if (strstr(mode, "libOpenCL")) through(mode);
}
