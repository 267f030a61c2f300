/* Intrinsics on integers, and on the bytes and halves of a word. */
#pragma once

#include "extra_maths.h"
#include "float_intrinsics.h"

__DT_DEVICE_API int __popc(unsigned x) { return __builtin_popcount(x); }
__DT_DEVICE_API int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__DT_DEVICE_API int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__DT_DEVICE_API int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
__DT_DEVICE_API int __ffs(int x) { return __builtin_ffs(x); }
__DT_DEVICE_API int __ffsll(long long x) { return __builtin_ffsll(x); }
__DT_DEVICE_API unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__DT_DEVICE_API unsigned long long __brevll(unsigned long long x) {
  return __builtin_bitreverse64(x);
}
__DT_DEVICE_API int __hadd(int x, int y) { return (x & y) + ((x ^ y) >> 1); }
__DT_DEVICE_API int __rhadd(int x, int y) { return (x | y) - ((x ^ y) >> 1); }
__DT_DEVICE_API unsigned __uhadd(unsigned x, unsigned y) { return (x & y) + ((x ^ y) >> 1); }
__DT_DEVICE_API unsigned __urhadd(unsigned x, unsigned y) { return (x | y) - ((x ^ y) >> 1); }

/* Old programs index with these, so they are in terms that the optimiser knows. */
__DT_DEVICE_API int __mul24(int x, int y) {
  return unsigned(int(unsigned(x) << 8) >> 8) * unsigned(int(unsigned(y) << 8) >> 8);
}
__DT_DEVICE_API unsigned __umul24(unsigned x, unsigned y) {
  return (x & 0xffffff) * (y & 0xffffff);
}
__DT_DEVICE_API int mul24(int x, int y) { return __mul24(x, y); }
__DT_DEVICE_API unsigned umul24(unsigned x, unsigned y) { return __umul24(x, y); }

__DT_ASM2(int, "r", __mulhi, "mul.hi.s32") __DT_ASM2(unsigned, "r", __umulhi, "mul.hi.u32")
__DT_ASM2(long long, "l", __mul64hi, "mul.hi.s64")
__DT_ASM2(unsigned long long, "l", __umul64hi, "mul.hi.u64")
__DT_ASM2(int, "r", mulhi, "mul.hi.s32") __DT_ASM2(unsigned, "r", mulhi, "mul.hi.u32")
__DT_ASM3(unsigned, "r", __sad, "sad.s32") __DT_ASM3(unsigned, "r", __usad, "sad.u32")
__DT_ASM3(unsigned, "r", __fns, "fns.b32")
__DT_ASM3(unsigned, "r", __funnelshift_l, "shf.l.wrap.b32")
__DT_ASM3(unsigned, "r", __funnelshift_lc, "shf.l.clamp.b32")
__DT_ASM3(unsigned, "r", __funnelshift_r, "shf.r.wrap.b32")
__DT_ASM3(unsigned, "r", __funnelshift_rc, "shf.r.clamp.b32")
__DT_DEVICE_API unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  return __nvvm_prmt(x, y, selector & 0x7777);
}

#define __DT_DOT(name, instruction, signed_vector, unsigned_vector)               \
  __DT_ASM3(int, "r", name, instruction ".s32.s32")                               \
  __DT_ASM3(unsigned, "r", name, instruction ".u32.u32")                          \
  __DT_DEVICE_API int name(signed_vector x, char4 y, int z) {                     \
    return name(__dovetail::bits<int>(x), __dovetail::bits<int>(y), z);           \
  }                                                                               \
  __DT_DEVICE_API unsigned name(unsigned_vector x, uchar4 y, unsigned z) {        \
    return name(__dovetail::bits<unsigned>(x), __dovetail::bits<unsigned>(y), z); \
  }
__DT_DOT(__dp4a, "dp4a", char4, uchar4)
__DT_DOT(__dp2a_lo, "dp2a.lo", short2, ushort2) __DT_DOT(__dp2a_hi, "dp2a.hi", short2, ushort2)
#undef __DT_DOT

/* `value` is of the lanes `a` and `b`, whose type runs from `low` to `high`. */
#define __DT_LANES(name, lane, value)                                    \
  __DT_DEVICE_API unsigned name(unsigned x, unsigned y = 0) {            \
    const int bits = 8 * sizeof(lane), ones = (1 << bits) - 1;           \
    const int low = (lane)-1 < 0 ? -1 - ones / 2 : 0, high = low + ones; \
    unsigned r = 0;                                                      \
    for (int at = 0; at < 32; at += bits) {                              \
      int a = (lane)(x >> at), b = (lane)(y >> at);                      \
      r |= unsigned((value) & ones) << at;                               \
    }                                                                    \
    return r;                                                            \
  }
#define __DT_CLAMPED(value) ((value) < low ? low : (value) > high ? high : (value))
#define __DT_COMPARISON(name, lane, test) \
  __DT_LANES(__vcmp##name, lane, -(test)) __DT_LANES(__vset##name, lane, test)
#define __DT_WITH_SIGN(sign, n, lane)                                                  \
  __DT_LANES(__vmin##sign##n, lane, a < b ? a : b)                                     \
  __DT_LANES(__vmax##sign##n, lane, a > b ? a : b)                                     \
  __DT_LANES(__vadd##sign##s##n, lane, __DT_CLAMPED(a + b))                            \
  __DT_LANES(__vsub##sign##s##n, lane, __DT_CLAMPED(a - b))                            \
  __DT_LANES(__vabsdiff##sign##n, lane, a < b ? b - a : a - b)                         \
  __DT_LANES(__vavg##sign##n, lane, (a + b + (a + b >= 0)) >> 1)                       \
  __DT_COMPARISON(lt##sign##n, lane, a < b) __DT_COMPARISON(le##sign##n, lane, a <= b) \
  __DT_COMPARISON(gt##sign##n, lane, a > b) __DT_COMPARISON(ge##sign##n, lane, a >= b) \
  __DT_DEVICE_API unsigned __vsad##sign##n(unsigned x, unsigned y) {                   \
    unsigned d = __vabsdiff##sign##n(x, y);                                            \
    return n == 2 ? (d >> 16) + (d & 0xffff) : __dp4a(d, 0x01010101u, 0u);             \
  }
#define __DT_SIMD(n, lane)                                                               \
  __DT_WITH_SIGN(s, n, signed lane) __DT_WITH_SIGN(u, n, unsigned lane)                  \
  __DT_LANES(__vadd##n, lane, a + b) __DT_LANES(__vsub##n, lane, a - b)                  \
  __DT_LANES(__vhaddu##n, unsigned lane, (a + b) >> 1)                                   \
  __DT_LANES(__vneg##n, lane, -a) __DT_LANES(__vnegss##n, signed lane, __DT_CLAMPED(-a)) \
  __DT_LANES(__vabs##n, signed lane, a < 0 ? -a : a)                                     \
  __DT_LANES(__vabsss##n, signed lane, __DT_CLAMPED(a < 0 ? -a : a))                     \
  __DT_COMPARISON(eq##n, lane, a == b) __DT_COMPARISON(ne##n, lane, a != b)
__DT_SIMD(2, short) __DT_SIMD(4, char)
#undef __DT_SIMD
#undef __DT_WITH_SIGN
#undef __DT_COMPARISON
#undef __DT_CLAMPED
#undef __DT_LANES

/* The instructions for dynamic programming. */
#define __DT_THREE_WAY(way, form, type, extreme, sum, positive)                                  \
  __DT_DEVICE_API type __vi##way##3_##form(type a, type b, type c) {                             \
    return extreme(extreme(a, b), c);                                                            \
  }                                                                                              \
  __DT_DEVICE_API type __viadd##way##_##form(type a, type b, type c) { return extreme(sum, c); } \
  __DT_DEVICE_API type __vi##way##_##form##_relu(type a, type b) {                               \
    return positive(extreme(a, b), 0);                                                           \
  }                                                                                              \
  __DT_DEVICE_API type __vi##way##3_##form##_relu(type a, type b, type c) {                      \
    return positive(__vi##way##3_##form(a, b, c), 0);                                            \
  }                                                                                              \
  __DT_DEVICE_API type __viadd##way##_##form##_relu(type a, type b, type c) {                    \
    return positive(__viadd##way##_##form(a, b, c), 0);                                          \
  }
#define __DT_WHICH_HALVES(way, keeps, sign, lane)                                        \
  __DT_DEVICE_API unsigned __vib##way##_##sign##16x2(unsigned a, unsigned b, bool *high, \
                                                     bool *low) {                        \
    *high = (lane)(a >> 16) keeps (lane)(b >> 16), *low = (lane)a keeps (lane)b;         \
    return __v##way##sign##2(a, b);                                                      \
  }
#define __DT_WAY(way, keeps)                                                       \
  __DT_WHICH_HALVES(way, keeps, s, short)                                          \
  __DT_WHICH_HALVES(way, keeps, u, unsigned short)                                 \
  __DT_THREE_WAY(way, s32, int, way, int(unsigned(a) + b), max)                    \
  __DT_THREE_WAY(way, u32, unsigned, way, a + b, max)                              \
  __DT_THREE_WAY(way, s16x2, unsigned, __v##way##s2, __vadd2(a, b), __vmaxs2)      \
  __DT_THREE_WAY(way, u16x2, unsigned, __v##way##u2, __vadd2(a, b), __vmaxu2)      \
  __DT_DEVICE_API int __vib##way##_s32(int a, int b, bool *first) {                \
    return (*first = a keeps b) ? a : b;                                           \
  }                                                                                \
  __DT_DEVICE_API unsigned __vib##way##_u32(unsigned a, unsigned b, bool *first) { \
    return (*first = a keeps b) ? a : b;                                           \
  }
__DT_WAY(min, <=) __DT_WAY(max, >=)
#undef __DT_WAY
#undef __DT_WHICH_HALVES
#undef __DT_THREE_WAY
