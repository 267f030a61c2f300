/* The primitives for copies to shared memory. A copy is made at once, so nothing is left to wait
   for. */
#pragma once

#ifdef __CUDA__
__DT_DEVICE void __pipeline_memcpy_async(void *to, const void *from, size_t size,
                                         size_t zeros = 0) {
  if (zeros == 0) {
    for (size_t i = 0; i < size / 4; i++) ((unsigned *)to)[i] = ((const unsigned *)from)[i];
  } else {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = i < size - zeros ? ((const char *)from)[i]
        : 0;
  }
}
__DT_DEVICE void __pipeline_commit() {}
__DT_DEVICE void __pipeline_wait_prior(size_t) {}
#endif
