/* A thread's place in its grid, and what the threads of a warp or a block do together. */
#pragma once

#include "c_library.h"

/* The fields are properties, each of which reads a special register. */
#define __DT_AXIS(source, axis)                       \
  __declspec(property(get = __##axis)) unsigned axis; \
  static __DT_DEVICE unsigned __##axis() { return __nvvm_read_ptx_sreg_##source##_##axis(); }
#define __DT_INDEX(name, source)                                   \
  struct __dovetail_##name {                                       \
    typedef void __built_in;                                       \
    __DT_AXIS(source, x) __DT_AXIS(source, y) __DT_AXIS(source, z) \
    __DT_DEVICE operator uint3() const { return {x, y, z}; }       \
  };                                                               \
  static constexpr __device__ __dovetail_##name name = {};
__DT_INDEX(threadIdx, tid) __DT_INDEX(blockIdx, ctaid)
__DT_INDEX(blockDim, ntid) __DT_INDEX(gridDim, nctaid)
#undef __DT_INDEX
#undef __DT_AXIS
static constexpr int warpSize = 32;

/* `__syncthreads` itself is clang's. */
#define __DT_BLOCK_VOTE(name, instruction)                                                \
  __DT_DEVICE_API int __syncthreads_##name(int test) {                                    \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; " instruction " }" : "+r"(test) : \
                 : "memory");                                                             \
    return test;                                                                          \
  }
__DT_BLOCK_VOTE(count, "bar.red.popc.u32 %0, 0, p;")
__DT_BLOCK_VOTE(and, "bar.red.and.pred p, 0, p; selp.u32 %0, 1, 0, p;")
__DT_BLOCK_VOTE(or, "bar.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p;")
#undef __DT_BLOCK_VOTE
__DT_DEVICE_API void syncthreads() { __syncthreads(); }
__DT_DEVICE_API void __barrier_sync(unsigned id) { asm volatile("barrier.sync %0;" : : "r"(id)
                                                                : "memory"); }
__DT_DEVICE_API void __barrier_sync_count(unsigned id, unsigned count) {
  asm volatile("barrier.sync %0, %1;" : : "r"(id), "r"(count) : "memory");
}
__DT_DEVICE_API void __syncwarp(unsigned mask = ~0u) { __nvvm_bar_warp_sync(mask); }
__DT_DEVICE_API unsigned __activemask() {
  unsigned mask;
  asm volatile("activemask.b32 %0;" : "=r"(mask));
  return mask;
}

__DT_DEVICE_API void __nanosleep(unsigned time) { asm volatile("nanosleep.u32 %0;" : : "r"(time)); }
__DT_DEVICE_API __attribute__((noreturn)) void __trap() { __builtin_trap(); }
__DT_DEVICE_API void __brkpt(int = 0) { asm volatile("brkpt;"); }
__DT_DEVICE_API void __prof_trigger(int) {}

/* The names without a mask are from before Volta, and take the lanes that are there. */
__DT_DEVICE_API int __all_sync(unsigned mask, int test) { return __nvvm_vote_all_sync(mask, test); }
__DT_DEVICE_API int __any_sync(unsigned mask, int test) { return __nvvm_vote_any_sync(mask, test); }
__DT_DEVICE_API int __uni_sync(unsigned mask, int test) { return __nvvm_vote_uni_sync(mask, test); }
__DT_DEVICE_API unsigned __ballot_sync(unsigned mask, int test) {
  return __nvvm_vote_ballot_sync(mask, test);
}
__DT_DEVICE_API int __all(int test) { return __all_sync(__activemask(), test); }
__DT_DEVICE_API int __any(int test) { return __any_sync(__activemask(), test); }
__DT_DEVICE_API unsigned __ballot(int test) { return __ballot_sync(__activemask(), test); }
__DT_DEVICE_API bool all(bool test) { return __all(test); }
__DT_DEVICE_API bool any(bool test) { return __any(test); }

namespace __dovetail {
enum shuffle_mode { shuffle_idx, shuffle_up, shuffle_down, shuffle_bfly };

/* A value of any type moves word by word. */
template <shuffle_mode _Mode, class _Tp>
__DT_DEVICE _Tp shuffle(unsigned mask, _Tp value, int lane, int width) {
  int words[(sizeof value + 3) / 4] = {},
      range = (32 - width) << 8 | (_Mode == shuffle_up ? 0 : 31);
  __builtin_memcpy(words, &value, sizeof value);
#pragma unroll
  for (int &word : words)
    word = _Mode == shuffle_idx    ? __nvvm_shfl_sync_idx_i32(mask, word, lane, range)
           : _Mode == shuffle_up   ? __nvvm_shfl_sync_up_i32(mask, word, lane, range)
           : _Mode == shuffle_down ? __nvvm_shfl_sync_down_i32(mask, word, lane, range)
                                   : __nvvm_shfl_sync_bfly_i32(mask, word, lane, range);
  __builtin_memcpy((void *)&value, words, sizeof value);
  return value;
}
}

#define __DT_SHUFFLE(type, name, mode)                                                    \
  __DT_DEVICE_API type name##_sync(unsigned mask, type value, int lane, int width = 32) { \
    return __dovetail::shuffle<__dovetail::shuffle_##mode>(mask, value, lane, width);     \
  }                                                                                       \
  __DT_DEVICE_API type name(type value, int lane, int width = 32) {                       \
    return name##_sync(__activemask(), value, lane, width);                               \
  }
#define __DT_SHUFFLES(type)                                         \
  __DT_SHUFFLE(type, __shfl, idx) __DT_SHUFFLE(type, __shfl_up, up) \
  __DT_SHUFFLE(type, __shfl_down, down) __DT_SHUFFLE(type, __shfl_xor, bfly)
#define __DT_EXCHANGES(type, word, in, ptx)                                        \
  __DT_SHUFFLES(type)                                                              \
  __DT_DEVICE_API unsigned __match_any_sync(unsigned mask, type value) {           \
    asm volatile("match.any.sync" ptx " %0, %1, %0;" : "+r"(mask)                  \
                 : in(__dovetail::bits<word>(value)));                             \
    return mask;                                                                   \
  }                                                                                \
  __DT_DEVICE_API unsigned __match_all_sync(unsigned mask, type value, int *all) { \
    asm volatile("match.all.sync" ptx " %0, %1, %0;" : "+r"(mask)                  \
                 : in(__dovetail::bits<word>(value)));                             \
    *all = mask != 0;                                                              \
    return mask;                                                                   \
  }
__DT_EXCHANGES(int, int, "r", ".b32") __DT_EXCHANGES(unsigned, int, "r", ".b32")
__DT_EXCHANGES(float, int, "r", ".b32") __DT_EXCHANGES(double, long, "l", ".b64")
__DT_EXCHANGES(long, long, "l", ".b64") __DT_EXCHANGES(unsigned long, long, "l", ".b64")
__DT_EXCHANGES(long long, long, "l", ".b64") __DT_EXCHANGES(unsigned long long, long, "l", ".b64")
#undef __DT_EXCHANGES

#define __DT_REDUCE(name, type, ptx)                                                \
  __DT_DEVICE_API type __reduce_##name##_sync(unsigned mask, type value) {          \
    asm volatile("redux.sync." #name ptx " %0, %0, %1;" : "+r"(value) : "r"(mask)); \
    return value;                                                                   \
  }
__DT_REDUCE(add, int, ".s32") __DT_REDUCE(min, int, ".s32") __DT_REDUCE(max, int, ".s32")
__DT_REDUCE(add, unsigned, ".u32") __DT_REDUCE(min, unsigned, ".u32")
__DT_REDUCE(max, unsigned, ".u32")
__DT_REDUCE(and, unsigned, ".b32") __DT_REDUCE(or, unsigned, ".b32")
__DT_REDUCE(xor, unsigned, ".b32")
#undef __DT_REDUCE
