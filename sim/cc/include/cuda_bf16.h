/* bfloat16: the upper half of a float, alone and in pairs. */
#pragma once
#define __CUDA_BF16_H__
#define __CUDA_BF16_TYPES_EXIST__

#ifdef __cplusplus
#include "cuda_fp16.h"

#define __DT_ONE __nv_bfloat16
#define __DT_TWO __nv_bfloat162
#define __DT_NAME(before, after) before##bfloat16##after
#define __DT_FRACTION 7
#define __DT_PTX "bf16"
#define __DT_WIDEN(bits) __dovetail::same_bits<float>(unsigned(bits) << 16)
/* Before compute capability 9.0, `fma` is the only arithmetic on these. `set` makes a constant. */
#define __DT_ADD(type, bits, set) \
  "{ .reg" bits " c; mov" bits " c, " set("3f80") "; fma.rn." type " %0, %1, c, %2; }"
#define __DT_SUBTRACT(type, bits, set) \
  "{ .reg" bits " c; mov" bits " c, " set("bf80") "; fma.rn." type " %0, %2, c, %1; }"
#define __DT_MULTIPLY(type, bits, set) \
  "{ .reg" bits " c; mov" bits " c, " set("8000") "; fma.rn." type " %0, %1, %2, c; }"
#if !defined(__CUDA_NO_BFLOAT16_OPERATORS__)
#define __DT_OPERATORS
#endif
#if !defined(__CUDA_NO_BFLOAT162_OPERATORS__)
#define __DT_PAIR_OPERATORS
#endif
#if defined(__CUDA_NO_BFLOAT16_CONVERSIONS__)
#define __DT_CONVERSION explicit
#else
#define __DT_CONVERSION
#endif
struct __align__(2) __nv_bfloat16_raw { unsigned short x; };
struct __align__(4) __nv_bfloat162_raw { unsigned short x, y; };
#define __DT_RAW __nv_bfloat16_raw
#define __DT_RAW_PAIR __nv_bfloat162_raw
#include "dovetail/half_types.h"

__DT_BOTH __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 a) { return {a, a}; }

#ifndef CUDA_NO_BFLOAT16
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
#endif

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#endif
