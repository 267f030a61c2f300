/* The part of half_types.h that only the device has: maths, shuffles and atomics. */

#define __DT_FUNCTION(name, value)                                                   \
  __DT_DEVICE_API __DT_ONE h##name(__DT_ONE a) { return __DT_ONE(value(float(a))); } \
  __DT_DEVICE_API __DT_TWO h2##name(__DT_TWO a) { return {h##name(a.x), h##name(a.y)}; }
__DT_FUNCTION(ceil, ceilf) __DT_FUNCTION(floor, floorf) __DT_FUNCTION(rint, rintf)
__DT_FUNCTION(trunc, truncf) __DT_FUNCTION(sqrt, sqrtf) __DT_FUNCTION(rsqrt, rsqrtf)
__DT_FUNCTION(rcp, __frcp_rn) __DT_FUNCTION(sin, __sinf) __DT_FUNCTION(cos, __cosf)
__DT_FUNCTION(exp, __expf) __DT_FUNCTION(exp2, exp2f) __DT_FUNCTION(exp10, __exp10f)
__DT_FUNCTION(log, __logf) __DT_FUNCTION(log2, __log2f) __DT_FUNCTION(log10, __log10f)
__DT_FUNCTION(tanh, tanhf) __DT_FUNCTION(tanh_approx, tanhf)
#undef __DT_FUNCTION

__DT_SHUFFLES(__DT_ONE) __DT_SHUFFLES(__DT_TWO)

#if __DT_FRACTION == 10
#define __DT_ATOMIC_ADD(type, word, in, ptx)                                                       \
  __DT_DEVICE_API type atomicAdd(type *address, type value) {                                      \
    word bits = __dovetail::same_bits<word>(value);                                                \
    asm volatile("atom.add.noftz." ptx " %0, [%1], %0;" : "+" in(bits) : "l"(address) : "memory"); \
    return __dovetail::same_bits<type>(bits);                                                      \
  }
#else
/* The instruction for bfloat16 came with compute capability 9.0. */
#define __DT_ATOMIC_ADD(type, word, in, ptx)                                        \
  __DT_DEVICE_API type atomicAdd(type *address, type value) {                       \
    for (word seen = *(word *)address, expected;;) {                                \
      type before = __dovetail::same_bits<type>(expected = seen);                   \
      seen = atomicCAS((word *)address, expected,                                   \
                       __dovetail::same_bits<word>(__dovetail_sum(before, value))); \
      if (seen == expected) return before;                                          \
    }                                                                               \
  }
__DT_DEVICE __DT_ONE __dovetail_sum(__DT_ONE a, __DT_ONE b) { return __hadd(a, b); }
__DT_DEVICE __DT_TWO __dovetail_sum(__DT_TWO a, __DT_TWO b) { return __hadd2(a, b); }
#endif
__DT_ATOMIC_ADD(__DT_ONE, unsigned short, "h", "f16")
__DT_ATOMIC_ADD(__DT_TWO, unsigned, "r", "f16x2")
#undef __DT_ATOMIC_ADD
