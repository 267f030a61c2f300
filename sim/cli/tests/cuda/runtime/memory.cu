// Memory of each kind. Every part also passes on an H100.
#include "check.h"

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factor;
__managed__ int counter = 5;

struct Link {
  Link *next;
  int value;
};

__global__ void scale() { table[threadIdx.x] *= factor, atomicAdd(&counter, 1); }
__global__ void sum(Link *link, int *total) {
  for (*total = 0; link; link = link->next) *total += link->value;
}
__global__ void count_up(int *count) { atomicAdd_system(count, 1); }
__global__ void follow(int **where) { **where += 1; }
__global__ void sample(cudaTextureObject_t plane, cudaTextureObject_t line, cudaSurfaceObject_t surface, float *out) {
  out[0] = tex2D<float>(plane, 1.0f, 0.5f);
  out[1] = tex2D<float>(plane, -3.0f, 9.0f);
  out[2] = tex1Dfetch<int>(line, 2);
  out[3] = tex1Dfetch<int>(line, 4);
  surf2Dwrite(7.0f, surface, 4, 1);
}
__global__ void allocate(int *out) {
  char *block = (char *)malloc(20 << 20);
  if (block) block[(20 << 20) - 1] = 3, *out = block[(20 << 20) - 1], free(block);
}

void boxes() {
  int host[3][4][5], back[3][4][5] = {};
  for (int i = 0; i < 60; i++) (&host[0][0][0])[i] = i;
  cudaPitchedPtr box;
  OK(cudaMalloc3D(&box, make_cudaExtent(20, 4, 3)));
  OK(cudaMemset3D(box, 0, make_cudaExtent(20, 4, 3)));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(host, 20, 5, 4), copy.srcPos = make_cudaPos(4, 1, 1);
  copy.dstPtr = box, copy.dstPos = make_cudaPos(8, 0, 0);
  copy.extent = make_cudaExtent(12, 2, 2), copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
  add<<<1, 5>>>((int *)box.ptr, 5, 100);
  OK(cudaMemset2D((char *)box.ptr + 3 * box.pitch, box.pitch, 1, 4, 2));
  OK(cudaMemcpy2D(back, 20, box.ptr, box.pitch, 20, 12, cudaMemcpyDeviceToHost));
  for (int z = 0; z < 3; z++)
    for (int y = 0; y < 4; y++)
      for (int x = 0; x < 5; x++) {
        int row = 4 * z + y, expected = z < 2 && y < 2 && x >= 2 ? host[z + 1][y + 1][x - 1] : 0;
        if (row == 0) expected += 100;
        if ((row == 3 || row == 4) && x == 0) expected = 0x01010101;
        CHECK(back[z][y][x] == expected);
      }
}

void symbols() {
  int three = 3, ten = 10, back[4], *address;
  CHECK(counter == 5);
  counter++;
  OK(cudaMemcpyToSymbol(factor, &three, 4));
  OK(cudaMemcpyToSymbol(table, &ten, 4, 8));
  scale<<<1, 4>>>();
  OK(cudaGetSymbolAddress((void **)&address, table));
  add<<<1, 1>>>(address + 3, 1, 1);
  OK(cudaMemcpyFromSymbol(back, table, 16));
  CHECK(back[0] == 3 && back[1] == 6 && back[2] == 30 && back[3] == 13 && counter == 10);
}

void managed() {
  const int count = 40000;
  int *values, *total;
  Link *links;
  OK(cudaMallocManaged(&values, count * sizeof(int)));
  OK(cudaMallocManaged(&total, sizeof(int)));
  OK(cudaMallocManaged(&links, 3 * sizeof(Link)));
  // The host fills the even elements of the second half while the first is in use.
  for (int i = 0; i < count / 2; i++) values[i] = i;
  add<<<count / 200, 100>>>(values, count / 2, 1);
  for (int i = count / 2; i < count; i++) values[i] = i % 2 ? 0 : i;
  add<<<count / 200, 100>>>(values + count / 2, count / 2, 2);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < count; i++) CHECK(values[i] == (i < count / 2 ? i + 1 : i % 2 ? 2 : i + 2));
  for (int i = 0; i < 3; i++) links[i] = {i < 2 ? links + i + 1 : nullptr, 1 << i};
  sum<<<1, 1>>>(links, total);
  OK(cudaDeviceSynchronize());
  CHECK(*total == 7);
  links[1].value = 20;
  sum<<<1, 1>>>(links, total);
  CHECK(fetch(total) == 25);
  // A store of the host beside a kernel's survives.
  add<<<1, 1>>>(values, 1, 5);
  values[1] = -1;
  OK(cudaDeviceSynchronize());
  CHECK(values[0] == 6 && values[1] == -1);
  OK(cudaFree(values));
}

void atomics() {
  int *count;
  OK(cudaMallocManaged(&count, sizeof(int)));
  *count = 0;
  count_up<<<2, 50>>>(count);
  for (int i = 0; i < 100; i++) __sync_fetch_and_add(count, 1);
  OK(cudaDeviceSynchronize());
  CHECK(*count == 200);
}

void pinned() {
  static int own[2048];
  int *staged, *mapped, *alias, *a = zeros(4), *b = zeros(4), **where;
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  OK(cudaMallocHost(&staged, 16));
  // A write takes what the read before it has brought.
  add<<<1, 4, 0, stream>>>(a, 4, 7);
  OK(cudaMemcpyAsync(staged, a, 16, cudaMemcpyDeviceToHost, stream));
  OK(cudaMemcpyAsync(b, staged, 16, cudaMemcpyHostToDevice, stream));
  CHECK(fetch(b + 3) == 7);
  // A kernel learns of it only from the device's memory.
  OK(cudaMalloc(&where, sizeof(int *)));
  OK(cudaMemcpy(where, &staged, sizeof(int *), cudaMemcpyHostToDevice));
  follow<<<1, 1, 0, stream>>>(where);
  OK(cudaMemcpyAsync(b, staged, 16, cudaMemcpyHostToDevice, stream));
  CHECK(fetch(b) == 8 && staged[0] == 8);
  OK(cudaHostAlloc(&mapped, 16, cudaHostAllocMapped));
  OK(cudaHostRegister(own, sizeof(own), cudaHostRegisterMapped));
  OK(cudaHostGetDevicePointer(&alias, own, 0));
  mapped[0] = 1, own[2047] = 2;
  add<<<1, 1>>>(mapped, 1, 10);
  add<<<8, 256>>>(alias, 2048, 20);
  OK(cudaStreamSynchronize(0));
  CHECK(mapped[0] == 11 && own[0] == 20 && own[2047] == 22);
  OK(cudaHostUnregister(own));
  OK(cudaMallocAsync(&a, 16, stream));
  OK(cudaMemcpyAsync(a, b, 16, cudaMemcpyDeviceToDevice, stream));
  add<<<1, 4, 0, stream>>>(a, 4, 1);
  OK(cudaMemcpyAsync(staged, a, 16, cudaMemcpyDeviceToHost, stream));
  OK(cudaFreeAsync(a, stream));
  OK(cudaStreamSynchronize(stream));
  CHECK(staged[0] == 9 && staged[1] == 8);
}

void textures() {
  float texels[2][2] = {{1, 3}, {5, 9}}, back[4], *out = (float *)zeros(4);
  int *words = zeros(8);
  add<<<1, 8>>>(words, 8, 6);
  cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
  cudaArray_t source, target;
  OK(cudaMallocArray(&source, &floats, 2, 2));
  OK(cudaMallocArray(&target, &floats, 2, 2, cudaArraySurfaceLoadStore));
  OK(cudaMemcpy2DToArray(source, 0, 0, texels, 8, 8, 2, cudaMemcpyHostToDevice));
  OK(cudaMemcpy2DArrayToArray(target, 0, 0, source, 0, 0, 8, 2, cudaMemcpyDeviceToDevice));
  cudaResourceDesc resource = {};
  cudaTextureDesc modes = {};
  cudaTextureObject_t plane, line;
  cudaSurfaceObject_t surface;
  resource.res.array.array = target;
  OK(cudaCreateSurfaceObject(&surface, &resource));
  resource.res.array.array = source, modes.filterMode = cudaFilterModeLinear;
  OK(cudaCreateTextureObject(&plane, &resource, &modes, nullptr));
  resource.resType = cudaResourceTypeLinear, modes.filterMode = cudaFilterModePoint;
  resource.res.linear = {words, cudaCreateChannelDesc<int>(), 16};
  OK(cudaCreateTextureObject(&line, &resource, &modes, nullptr));
  sample<<<1, 1>>>(plane, line, surface, out);
  OK(cudaMemcpy(back, out, 16, cudaMemcpyDeviceToHost));
  CHECK(back[0] == 2 && back[1] == 5 && back[2] == 6 && back[3] == 0);
  OK(cudaMemcpy2DFromArray(back, 8, target, 0, 0, 8, 2, cudaMemcpyDeviceToHost));
  CHECK(back[0] == 1 && back[2] == 5 && back[3] == 7);
}

void heap() {
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  int *out = zeros(1);
  allocate<<<1, 1>>>(out);
  CHECK(fetch(out) == 3);
}

int main(int, char **words) {
  PART(boxes);
  PART(symbols);
  PART(managed);
  PART(atomics);
  PART(pinned);
  PART(textures);
  PART(heap);
}
