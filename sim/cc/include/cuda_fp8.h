/* Floats of 8 bits, which are for storage alone. E4M3 has no infinity. */
#pragma once
#define __CUDA_FP8_H__
#define __CUDA_FP8_TYPES_EXIST__

#include "cuda_bf16.h"

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

#ifdef __cplusplus
#define __DT_HOW __nv_saturation_t saturation, __nv_fp8_interpretation_t format

__DT_BOTH __nv_fp8_storage_t __nv_cvt_double_to_fp8(double x, __DT_HOW) {
  if (x != x) return format == __NV_E4M3 || saturation == __NV_SATFINITE ? 0x7f : 0x7e;
  int fraction = format == __NV_E4M3 ? 3 : 2;
  uint64_t largest = format == __NV_E4M3 ? 0x7e : 0x7b;
  uint64_t size = __dovetail::rounded_magnitude(x, 7 - fraction, fraction, cudaRoundNearest);
  if (size > largest) size = largest + (saturation == __NV_NOSAT);
  return __nv_fp8_storage_t(size | __dovetail::same_bits<uint64_t>(x) >> 63 << 7);
}

__DT_BOTH __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t x,
                                             __nv_fp8_interpretation_t format) {
  unsigned size = x & 0x7f;
  if (size > (format == __NV_E4M3 ? 0x7e : 0x7c)) return {0x7fff};
  if (format == __NV_E5M2) return {(unsigned short)(x << 8)};
  return {(unsigned short)(__half(__dovetail::magnitude(size, 4, 3)).__x | x >> 7 << 15)};
}
__DT_BOTH __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t x,
                                                 __nv_fp8_interpretation_t format) {
  return {__nv_cvt_fp8_to_halfraw(x & 0xff, format).x, __nv_cvt_fp8_to_halfraw(x >> 8, format).x};
}

#define __DT_FROM(name, one, two, as_one, as_two)                                   \
  __DT_BOTH_API __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(one x, __DT_HOW) {      \
    return __nv_cvt_double_to_fp8(float(as_one(x)), saturation, format);            \
  }                                                                                 \
  __DT_BOTH_API __nv_fp8x2_storage_t __nv_cvt_##name##2_to_fp8x2(two x, __DT_HOW) { \
    return __nv_cvt_##name##_to_fp8(as_two(x).x, saturation, format) |              \
           __nv_cvt_##name##_to_fp8(as_two(x).y, saturation, format) << 8;          \
  }
__DT_FROM(float, float, float2, , )
__DT_FROM(halfraw, __half_raw, __half2_raw, __half, __half2)
__DT_FROM(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat162_raw, __nv_bfloat16, __nv_bfloat162)
__DT_BOTH __nv_fp8x2_storage_t __nv_cvt_double2_to_fp8x2(double2 x, __DT_HOW) {
  return __nv_cvt_double_to_fp8(x.x, saturation, format) |
      __nv_cvt_double_to_fp8(x.y, saturation, format) << 8;
}
#undef __DT_FROM
#undef __DT_HOW

#define __DT_TYPES(one, two, four, format)                                                \
  struct one {                                                                            \
    __nv_fp8_storage_t __x;                                                               \
    one() = default;                                                                      \
    template <class _Tp, class = decltype(double(_Tp()))>                                 \
    explicit __DT_BOTH one(_Tp x) : __x(__nv_cvt_double_to_fp8(double(x), __NV_SATFINITE, \
                                                               format)) {}                \
    static void __is_scalar_float();                                                      \
    explicit __DT_BOTH operator float() const {                                           \
      return float(__half(__nv_cvt_fp8_to_halfraw(__x, format)));                         \
    }                                                                                     \
    explicit __DT_BOTH operator double() const { return float(*this); }                   \
    explicit __DT_BOTH operator int() const {                                             \
      return __dovetail::whole<int>(float(*this), cudaRoundZero);                         \
    }                                                                                     \
  };                                                                                      \
  struct two {                                                                            \
    __nv_fp8x2_storage_t __x;                                                             \
    two() = default;                                                                      \
    template <class _Pair, class = decltype(_Pair::y)>                                    \
    explicit __DT_BOTH two(_Pair v) : __x(one(v.x).__x | one(v.y).__x << 8) {}            \
    explicit __DT_BOTH operator __half2() const {                                         \
      return __nv_cvt_fp8x2_to_halfraw2(__x, format);                                     \
    }                                                                                     \
    explicit __DT_BOTH operator float2() const {                                          \
      return __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format));                     \
    }                                                                                     \
  };                                                                                      \
  struct four {                                                                           \
    __nv_fp8x4_storage_t __x;                                                             \
    four() = default;                                                                     \
    template <class _Pair>                                                                \
    explicit __DT_BOTH four(_Pair low, _Pair high)                                        \
        : __x(two(low).__x | unsigned(two(high).__x) << 16) {}                            \
    template <class _Four, class = decltype(_Four::w)>                                    \
    explicit __DT_BOTH four(_Four v) : four(double2{v.x, v.y}, double2{v.z, v.w}) {}      \
    explicit __DT_BOTH operator float4() const {                                          \
      float2 low = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x & 0xffff, format));      \
      float2 high = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x >> 16, format));        \
      return {low.x, low.y, high.x, high.y};                                              \
    }                                                                                     \
  };
__DT_TYPES(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3, __NV_E4M3)
__DT_TYPES(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2, __NV_E5M2)
#undef __DT_TYPES
#endif
