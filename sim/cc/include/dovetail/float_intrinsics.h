/* Arithmetic and conversions in a given rounding mode, and casts of bits. */
#pragma once

#include "c_library.h"

#ifdef __CUDA_FTZ
#define __DT_FTZ ".ftz"
#else
#define __DT_FTZ ""
#endif

/* `in` and `out` are constraints. An instruction with a mode is never fused with another. */
#define __DT_ASM1(result, out, name, type, in, instruction) \
  __DT_DEVICE_API result name(type x) {                     \
    result r;                                               \
    asm(instruction " %0, %1;" : "=" out(r) : in(x));       \
    return r;                                               \
  }
#define __DT_ASM2(type, in, name, instruction)                  \
  __DT_DEVICE_API type name(type x, type y) {                   \
    type r;                                                     \
    asm(instruction " %0, %1, %2;" : "=" in(r) : in(x), in(y)); \
    return r;                                                   \
  }
#define __DT_ASM3(type, in, name, instruction)                             \
  __DT_DEVICE_API type name(type x, type y, type z) {                      \
    type r;                                                                \
    asm(instruction " %0, %1, %2, %3;" : "=" in(r) : in(x), in(y), in(z)); \
    return r;                                                              \
  }

#define __DT_ARITHMETIC(letter, real, in, mode, ending)               \
  __DT_ASM2(real, in, __##letter##add_##mode, "add" ending)           \
  __DT_ASM2(real, in, __##letter##sub_##mode, "sub" ending)           \
  __DT_ASM2(real, in, __##letter##mul_##mode, "mul" ending)           \
  __DT_ASM2(real, in, __##letter##div_##mode, "div" ending)           \
  __DT_ASM1(real, in, __##letter##rcp_##mode, real, in, "rcp" ending) \
  __DT_ASM1(real, in, __##letter##sqrt_##mode, real, in, "sqrt" ending)
#define __DT_TO_INTEGER(name, type, out, ptx, mode, rounding)                                \
  __DT_ASM1(type, out, __float2##name##_##mode, float, "f",                                  \
            "cvt" rounding "i" __DT_FTZ ptx ".f32")                                          \
  __DT_ASM1(type, out, __double2##name##_##mode, double, "d", "cvt" rounding "i" ptx ".f64") \
  __DT_ASM1(float, "f", __##name##2float_##mode, type, out, "cvt" rounding ".f32" ptx)       \
  __DT_ASM1(double, "d", __##name##2double_##mode, type, out, "cvt" rounding ".f64" ptx)
#define __DT_MODE(mode, rounding)                                                               \
  __DT_ARITHMETIC(f, float, "f", mode, rounding __DT_FTZ ".f32")                                \
  __DT_ARITHMETIC(d, double, "d", mode, rounding ".f64")                                        \
  __DT_ASM3(float, "f", __fmaf_##mode, "fma" rounding __DT_FTZ ".f32")                          \
  __DT_ASM3(float, "f", __fmaf_ieee_##mode, "fma" rounding ".f32")                              \
  __DT_ASM3(double, "d", __fma_##mode, "fma" rounding ".f64")                                   \
  __DT_ASM1(float, "f", __double2float_##mode, double, "d", "cvt" rounding __DT_FTZ ".f32.f64") \
  __DT_TO_INTEGER(int, int, "r", ".s32", mode, rounding)                                        \
  __DT_TO_INTEGER(uint, unsigned, "r", ".u32", mode, rounding)                                  \
  __DT_TO_INTEGER(ll, long long, "l", ".s64", mode, rounding)                                   \
  __DT_TO_INTEGER(ull, unsigned long long, "l", ".u64", mode, rounding)
__DT_MODE(rn, ".rn") __DT_MODE(rz, ".rz") __DT_MODE(ru, ".rp") __DT_MODE(rd, ".rm")
#undef __DT_MODE
#undef __DT_TO_INTEGER
#undef __DT_ARITHMETIC

__DT_ASM2(float, "f", __fdividef, "div.approx" __DT_FTZ ".f32")
__DT_ASM1(float, "f", __saturatef, float, "f", "cvt" __DT_FTZ ".sat.f32.f32")
__DT_DEVICE_API float saturate(float x) { return __saturatef(x); }
__DT_DEVICE_API float __frsqrt_rn(float x) { return 1 / sqrt(double(x)); }
__DT_DEVICE_API float __tanhf(float x) { return tanhf(x); }

#define __DT_CAST(to, name, from) \
  __DT_DEVICE_API to name(from x) { return __dovetail::bits<to>(x); }
__DT_CAST(int, __float_as_int, float) __DT_CAST(float, __int_as_float, int)
__DT_CAST(int, float_as_int, float) __DT_CAST(float, int_as_float, int)
__DT_CAST(unsigned, __float_as_uint, float) __DT_CAST(float, __uint_as_float, unsigned)
__DT_CAST(long long, __double_as_longlong, double)
__DT_CAST(double, __longlong_as_double, long long)
#undef __DT_CAST
__DT_DEVICE_API int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__DT_DEVICE_API int __double2loint(double x) { return __double_as_longlong(x); }
__DT_DEVICE_API double __hiloint2double(int high, int low) {
  return __longlong_as_double(__dovetail::u64(high) << 32 | unsigned(low));
}

/* The names that took the mode as a parameter. */
#define __DT_BY_MODE(result, name, type, usual)                                                   \
  __DT_DEVICE_API result name(type x, cudaRoundMode mode = usual) {                               \
    return mode == cudaRoundNearest ? __##name##_rn(x) : mode == cudaRoundZero ? __##name##_rz(x) \
           : mode == cudaRoundPosInf ? __##name##_ru(x) : __##name##_rd(x);                       \
  }
__DT_BY_MODE(int, float2int, float, cudaRoundZero)
__DT_BY_MODE(unsigned, float2uint, float, cudaRoundZero)
__DT_BY_MODE(int, double2int, double, cudaRoundZero)
__DT_BY_MODE(float, int2float, int, cudaRoundNearest)
__DT_BY_MODE(float, uint2float, unsigned, cudaRoundNearest)
#undef __DT_BY_MODE
