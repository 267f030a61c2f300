/* The functions of C's library that device code has, other than maths. */
#pragma once

extern "C" {
__device__ int printf(const char *format, ...);
__device__ int vprintf(const char *format, const char *values);
__device__ void *malloc(size_t size) __attribute__((nothrow, malloc));
__device__ void free(void *pointer) __attribute__((nothrow));
__device__ void __assertfail(const char *message, const char *file, unsigned line,
                             const char *function, size_t character) __attribute__((noreturn));
}

/* What `assert` calls, in glibc and in musl. */
static __DT_DEVICE void __assert_fail(const char *message, const char *file, unsigned line,
                                      const char *function) {
  __assertfail(message, file, line, function, 1);
}
static __DT_DEVICE void *memcpy(void *to, const void *from, size_t size) {
  return __builtin_memcpy(to, from, size);
}
static __DT_DEVICE void *memset(void *to, int value, size_t size) {
  return __builtin_memset(to, value, size);
}
static __DT_DEVICE long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }
static __DT_DEVICE long clock() { return clock64(); }

/* The tables of abstract classes point at these. */
#ifdef __CUDA_ARCH__
extern "C" __device__ __attribute__((weak)) inline void __cxa_pure_virtual() { __builtin_trap(); }
extern "C" __device__ __attribute__((weak)) inline void __cxa_deleted_virtual() { __builtin_trap();
    }
#endif

namespace __dovetail {
typedef unsigned long long u64;

template <class _To, class _From> __DT_BOTH _To bits(_From from) {
  static_assert(sizeof(_To) == sizeof(_From), "the sizes differ");
  _To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}
}
