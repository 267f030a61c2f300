/* Buffers, maps and images. What it prints is the same on any driver. */
#include "host.h"

static void transfers(void) {
  cl_mem a = ramp(128), b = ramp(128);
  cl_buffer_region bounds = {256, 128};
  launch(step(), MADE(clCreateSubBuffer(a, 0, CL_BUFFER_CREATE_TYPE_REGION, &bounds, &code)), 32);
  OK(clEnqueueFillBuffer(queue, b, (int[]){7, -7}, 8, 16, 32, 0, NULL, NULL));
  OK(clEnqueueCopyBuffer(queue, a, b, 260, 100, 40, 0, NULL, NULL));
  OK(clEnqueueCopyBufferRect(queue, a, b, SIZES(4, 1, 1), SIZES(8, 0, 2), SIZES(8, 2, 2), 32, 128, 16, 96, 0, NULL, NULL));
  int host[48] = {0};
  OK(clEnqueueReadBufferRect(queue, b, CL_FALSE, SIZES(8, 1, 0), SIZES(4, 0, 1), SIZES(12, 2, 2), 64, 192, 16, 48, host, 0, NULL, NULL));
  /* This takes what the read before it has yet to deliver. */
  OK(clEnqueueWriteBufferRect(queue, a, CL_FALSE, SIZES(0, 2, 0), SIZES(0, 3, 0), SIZES(16, 5, 1), 24, 0, 16, 0, host, 0, NULL, NULL));
  show("a", a, 128);
  show("b", b, 128);
  print("host", host, 48);
}

static void maps(void) {
  cl_kernel kernel = step();
  cl_mem pinned = MADE(clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, 64, NULL, &code));
  int *at = MADE(clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, 64, 0, NULL, NULL, &code));
  for (int i = 0; i < 16; i++) at[i] = i * i;
  OK(clEnqueueUnmapMemObject(queue, pinned, at, 0, NULL, NULL));
  launch(kernel, pinned, 16);
  at = MADE(clEnqueueMapBuffer(queue, pinned, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 16, 16, 0, NULL, NULL, &code));
  OK(clFinish(queue));
  print("mapped", at, 4);
  at[1] = -1;
  OK(clEnqueueUnmapMemObject(queue, pinned, at, 0, NULL, NULL));
  show("pinned", pinned, 16);

  static int own[1024] __attribute__((aligned(4096)));
  cl_mem shared = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof own, own, &code));
  for (int round = 0; round < 2; round++) {
    own[round] = 10;
    launch(kernel, shared, 8);
    OK(clFinish(queue));
    print("own", own, 9);
  }
  at = MADE(clEnqueueMapBuffer(queue, shared, CL_TRUE, CL_MAP_WRITE, 8, 8, 0, NULL, NULL, &code));
  GIVES(2, at - own);
  *at = 5;
  OK(clEnqueueUnmapMemObject(queue, shared, at, 0, NULL, NULL));
  show("shared", shared, 9);
}

static void images(void) {
  const char *text =
      "kernel void shift(read_only image2d_t from, write_only image2d_t to, sampler_t sampler) {"
      "  int2 at = (int2)(get_global_id(0), get_global_id(1));"
      "  write_imagei(to, at, read_imagei(from, sampler, at + (int2)(1, -1)) * 2); }";
  cl_kernel kernel = kernel_of(build(text, ""), "shift");
  int pixels[3][5][4], *first = **pixels;
  for (int i = 0; i < 60; i++) first[i] = i;
  cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
  cl_image_desc padded = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 3};
  cl_mem from = MADE(clCreateImage(context, 0, &format, &padded, NULL, &code));
  OK(clEnqueueWriteImage(queue, from, CL_TRUE, SIZES(0, 0, 0), SIZES(4, 3, 1), 80, 0, pixels, 0, NULL, NULL));
  cl_mem to = MADE(clCreateImage2D(context, 0, &format, 4, 3, 0, NULL, &code)), buffer = ramp(64);
  cl_sampler sampler = MADE(clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, &code));
  ARG(kernel, 0, from), ARG(kernel, 1, to), ARG(kernel, 2, sampler);
  OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, SIZES(4, 3), NULL, 0, NULL, NULL));
  OK(clEnqueueFillImage(queue, to, (int[]){-1, -2, -3, -4}, SIZES(1, 1, 0), SIZES(1, 2, 1), 0, NULL, NULL));
  OK(clEnqueueCopyImage(queue, from, to, SIZES(0, 0, 0), SIZES(3, 1, 0), SIZES(1, 2, 1), 0, NULL, NULL));
  OK(clEnqueueCopyBufferToImage(queue, buffer, to, 160, SIZES(0, 0, 0), SIZES(2, 1, 1), 0, NULL, NULL));
  size_t pitch;
  int *at = MADE(clEnqueueMapImage(queue, to, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, SIZES(2, 1, 0), SIZES(1, 2, 1), &pitch, NULL, 0, NULL, NULL, &code));
  at[pitch / 4] += 1000;
  OK(clEnqueueUnmapMemObject(queue, to, at, 0, NULL, NULL));
  OK(clEnqueueCopyImageToBuffer(queue, to, buffer, SIZES(0, 0, 0), SIZES(4, 3, 1), 16, 0, NULL, NULL));
  show("pixels", buffer, 64);
  OK(clEnqueueReadImage(queue, to, CL_TRUE, SIZES(1, 0, 0), SIZES(2, 3, 1), 80, 0, pixels, 0, NULL, NULL));
  print("rows", first, 60);
}

static void run(const char *mode) {
  transfers();
  maps();
  images();
}
