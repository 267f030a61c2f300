/* IEEE's floats of 16 bits, alone and in pairs. */
#pragma once
#define __CUDA_FP16_H__
#define __CUDA_FP16_TYPES_EXIST__

#ifdef __cplusplus
#include "dovetail/small_floats.h"

namespace __dovetail {
__DT_BOTH float from_f16(unsigned short bits) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  unsigned size = bits & 0x7fff;
  float value = size < 0x7c00 ? magnitude(size, 5, 10) : size == 0x7c00 ? INFINITY : NAN;
  return bits >> 15 ? -value : value;
#endif
}
}

#define __DT_ONE __half
#define __DT_TWO __half2
#define __DT_NAME(before, after) before##half##after
#define __DT_FRACTION 10
#define __DT_PTX "f16"
#define __DT_WIDEN __dovetail::from_f16
#define __DT_ADD(type, bits, set) "add.rn." type " %0, %1, %2;"
#define __DT_SUBTRACT(type, bits, set) "sub.rn." type " %0, %1, %2;"
#define __DT_MULTIPLY(type, bits, set) "mul.rn." type " %0, %1, %2;"
#if !defined(__CUDA_NO_HALF_OPERATORS__)
#define __DT_OPERATORS
#endif
#if !defined(__CUDA_NO_HALF2_OPERATORS__)
#define __DT_PAIR_OPERATORS
#endif
#if defined(__CUDA_NO_HALF_CONVERSIONS__)
#define __DT_CONVERSION explicit
#else
#define __DT_CONVERSION
#endif
struct __align__(2) __half_raw { unsigned short x; };
struct __align__(4) __half2_raw { unsigned short x, y; };
#define __DT_RAW __half_raw
#define __DT_RAW_PAIR __half2_raw
#include "dovetail/half_types.h"

__DT_BOTH __half2 __half2half2(__half a) { return {a, a}; }

#ifndef CUDA_NO_HALF
typedef __half half;
typedef __half2 half2;
#endif
typedef __half __nv_half, nv_half;
typedef __half2 __nv_half2, nv_half2;

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#endif
