/* Seeded calls whose arguments are valid, stale, of the wrong kind or extreme. None may crash or hang,
   and those that succeed have no race. */
#include <dlfcn.h>

#include "host.h"

/* A letter for each argument: see `draw`. `W` stands for a wait list and an event. */
static const char *calls[][2] = {
    {"clEnqueueReadBuffer", "qmbnnpW"}, {"clEnqueueWriteBuffer", "qmbnnpW"}, {"clEnqueueCopyBuffer", "qmmnnnW"},
    {"clEnqueueFillBuffer", "qmpnnnW"}, {"clEnqueueReadBufferRect", "qmboorzzzzpW"}, {"clEnqueueWriteBufferRect", "qmboorzzzzpW"},
    {"clEnqueueCopyBufferRect", "qmmoorzzzzW"}, {"clEnqueueReadImage", "qiborz0pW"}, {"clEnqueueWriteImage", "qiborz0pW"},
    {"clEnqueueCopyImage", "qiioorW"}, {"clEnqueueFillImage", "qiporW"}, {"clEnqueueCopyImageToBuffer", "qimornW"},
    {"clEnqueueCopyBufferToImage", "qminorW"}, {"clEnqueueMapBuffer", "qmbdnnWc"}, {"clEnqueueMapImage", "qibdorp0Wc"},
    {"clCreateSubBuffer", "mzsrc"}, {"clSetKernelArg", "kznh"}, {"clEnqueueNDRangeKernel", "qkd0GrW"},
    {"clGetKernelSubGroupInfo", "k0gnrnpp"}, {"clEnqueueBarrierWithWaitList", "qW"}, {"clFinish", "q"}};

static size_t state = 1, handles[8], triples[4][3], scratch[1 << 16];

static size_t below(size_t bound) { return ((state = state * 6364136223846793005u + 1442695040888963407u) >> 33) % bound; }

static size_t rarely(size_t usual) { return below(24) ? usual : (size_t[]){0, -1, -8, 1ul << 63, 1ul << 41}[below(5)]; }

static size_t draw(char kind, int place) {
  size_t *triple = triples[place % 4];
  const char *kinds = "qkimm";
  switch (kind) {
    case 'q': case 'k': case 'i': case 'm': return handles[below(16) ? strchr(kinds, kind) - kinds + (kind == 'm') * below(2) : below(8)];
    case 'h': return (size_t)&handles[below(8)];
    case 'b': return below(2);
    case 'd': return rarely(1 + below(3));
    case 'n': return rarely(4 << below(5));
    case 'z': return rarely(below(4) ? 0 : 16 << below(4));
    case 'g': return CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE + below(2);
    case 's': return CL_BUFFER_CREATE_TYPE_REGION;
    case 'p': return below(24) ? (size_t)scratch : 0;
    case 'G': return (size_t)memcpy(triple, SIZES(6 * below(4), 1, 1), sizeof *triples);
    case 'c': return (size_t)&code;
    case 'o': case 'r':
      for (int axis = 0; axis < 3; axis++) triple[axis] = rarely((kind == 'r') + below(axis == 2 && below(4) ? 1 : 3));
      return below(24) ? (size_t)triple : 0;
  }
  return 0;
}

static void run(const char *mode) {
  cl_image_format format = {CL_RG, CL_UNORM_INT8};
  static int own[128];
  cl_kernel kernel = step();
  cl_mem buffer = ramp(128), stale = ramp(1);
  void *made[] = {queue, kernel, MADE(clCreateImage2D(context, 0, &format, 5, 4, 0, NULL, &code)), buffer,
                  MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof own, own, &code)), stale, context, NULL};
  memcpy(handles, made, sizeof made);
  OK(clReleaseMemObject(stale));
  state = atoi(mode);
  int count = sizeof calls / sizeof *calls, accepted[count];
  memset(accepted, 0, sizeof accepted);
  for (int turn = 0; turn < 3000; turn++) {
    ARG(kernel, 0, handles[3 + below(2)]);
    size_t call = below(count), a[14] = {0}, place = 0;
    for (const char *kind = calls[call][1]; *kind; kind++) a[place] = draw(*kind, place), place += *kind == 'W' ? 3 : 1;
    size_t (*function)(size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t) =
        dlsym(dlopen(NULL, RTLD_NOW), calls[call][0]);
    size_t result = function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
    cl_int given = strchr(calls[call][1], 'c') ? code : (cl_int)result;
    GIVES(1, CL_INVALID_SPEC_ID <= given && given <= 0);
    accepted[call] += given == 0;
    if (given == 0 && strchr(calls[call][1], 'b')) OK(clFinish(queue));
    if (given == 0 && strstr(calls[call][0], "Map")) {
      if (a[3] & CL_MAP_WRITE) ++*(char *)result;
      OK(clEnqueueUnmapMemObject(queue, (cl_mem)a[1], (void *)result, 0, NULL, NULL));
    }
    for (int i = 0; i < 16; i++) scratch[i] = state * (2 * i + 1);
  }
  OK(clFinish(queue));
  for (int call = 0; call < count; call++) printf("%s %d\n", calls[call][0], accepted[call]);
}
