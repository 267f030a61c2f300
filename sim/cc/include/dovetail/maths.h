/* C's maths on the device. The functions have C's symbols, so `__builtin_sin`, on which the C++
   library rests, reaches them too. `__dovetail_NAME_f32` is the executor's function NAME. */
#pragma once

#include "c_library.h"

#define __DT_EXECUTOR extern "C" __device__ __attribute__((const, nothrow))
#define __DT_C extern "C" __DT_DEVICE

/* Each of these is defined for both precisions: `f` ends C's name, and `width` the executor's. */
#define __DT_UNARY(name, real, f, width)                \
  __DT_EXECUTOR real __dovetail_##name##_##width(real); \
  __DT_C real name##f(real x) { return __dovetail_##name##_##width(x); }
#define __DT_BINARY(name, real, f, width)                     \
  __DT_EXECUTOR real __dovetail_##name##_##width(real, real); \
  __DT_C real name##f(real x, real y) { return __dovetail_##name##_##width(x, y); }
#define __DT_INSTRUCTION(name, real, f, width) \
  __DT_C real name##f(real x) { return __builtin_##name##f(x); }
#define __DT_BOTH_PRECISIONS(form, name) form(name, float, f, f32) form(name, double, , f64)

#define __DT_PLAIN(name) __DT_BOTH_PRECISIONS(__DT_UNARY, name)
__DT_PLAIN(acos) __DT_PLAIN(acosh) __DT_PLAIN(asin) __DT_PLAIN(asinh) __DT_PLAIN(atan)
__DT_PLAIN(atanh) __DT_PLAIN(cbrt) __DT_PLAIN(cosh) __DT_PLAIN(erf) __DT_PLAIN(erfc)
__DT_PLAIN(exp2)
__DT_PLAIN(expm1) __DT_PLAIN(lgamma) __DT_PLAIN(log1p) __DT_PLAIN(logb) __DT_PLAIN(round)
__DT_PLAIN(sinh) __DT_PLAIN(tanh) __DT_PLAIN(tgamma)
#undef __DT_PLAIN

/* These have fast forms, which `--use_fast_math` chooses. */
#ifdef __USE_FAST_MATH__
#define __DT_SINGLE(name) __dovetail_native_##name##_f32
#else
#define __DT_SINGLE(name) __dovetail_##name##_f32
#endif
#define __DT_WITH_FAST_FORM(name)                                \
  __DT_UNARY(name, double, , f64)                                \
  __DT_EXECUTOR float __dovetail_##name##_f32(float);            \
  __DT_EXECUTOR float __dovetail_native_##name##_f32(float);     \
  __DT_C float name##f(float x) { return __DT_SINGLE(name)(x); } \
  static __DT_DEVICE float __##name##f(float x) { return __dovetail_native_##name##_f32(x); }
__DT_WITH_FAST_FORM(sin) __DT_WITH_FAST_FORM(cos) __DT_WITH_FAST_FORM(tan) __DT_WITH_FAST_FORM(exp)
__DT_WITH_FAST_FORM(exp10) __DT_WITH_FAST_FORM(log) __DT_WITH_FAST_FORM(log2)
__DT_WITH_FAST_FORM(log10)
#undef __DT_WITH_FAST_FORM

__DT_BOTH_PRECISIONS(__DT_BINARY, atan2) __DT_BOTH_PRECISIONS(__DT_BINARY, fdim)
__DT_BOTH_PRECISIONS(__DT_BINARY, fmod) __DT_BOTH_PRECISIONS(__DT_BINARY, hypot)
__DT_BOTH_PRECISIONS(__DT_BINARY, nextafter) __DT_BOTH_PRECISIONS(__DT_BINARY, remainder)
__DT_BOTH_PRECISIONS(__DT_INSTRUCTION, ceil) __DT_BOTH_PRECISIONS(__DT_INSTRUCTION, fabs)
__DT_BOTH_PRECISIONS(__DT_INSTRUCTION, floor) __DT_BOTH_PRECISIONS(__DT_INSTRUCTION, nearbyint)
__DT_BOTH_PRECISIONS(__DT_INSTRUCTION, rint) __DT_BOTH_PRECISIONS(__DT_INSTRUCTION, trunc)

__DT_EXECUTOR float __dovetail_pow_f32(float, float);
__DT_EXECUTOR float __dovetail_native_pow_f32(float, float);
__DT_EXECUTOR double __dovetail_pow_f64(double, double);
/* A square is exact either way, and is the commonest power. */
#define __DT_IS_SQUARE (__builtin_constant_p(y) && y == 2)
__DT_C float powf(float x, float y) { return __DT_IS_SQUARE ? x * x : __DT_SINGLE(pow)(x, y); }
__DT_C double pow(double x, double y) { return __DT_IS_SQUARE ? x * x : __dovetail_pow_f64(x, y); }
static __DT_DEVICE float __powf(float x, float y) { return __dovetail_native_pow_f32(x, y); }
#undef __DT_IS_SQUARE

#ifdef __DOVETAIL_APPROXIMATE_SQRT
__DT_C float sqrtf(float x) { return __nvvm_sqrt_approx_f(x); }
#elif defined(__CUDA_FTZ)
__DT_C float sqrtf(float x) { return __nvvm_sqrt_rn_ftz_f(x); }
#else
__DT_C float sqrtf(float x) { return __nvvm_sqrt_rn_f(x); }
#endif
__DT_C double sqrt(double x) { return __nvvm_sqrt_rn_d(x); }
#ifdef __CUDA_FTZ
__DT_C float fmaf(float x, float y, float z) { return __nvvm_fma_rn_ftz_f(x, y, z); }
#else
__DT_C float fmaf(float x, float y, float z) { return __nvvm_fma_rn_f(x, y, z); }
#endif
__DT_C double fma(double x, double y, double z) { return __nvvm_fma_rn_d(x, y, z); }

#define __DT_OTHERS(letter, real, f, width)                                              \
  __DT_EXECUTOR real __dovetail_ldexp_##width(real, int);                                \
  __DT_EXECUTOR real __dovetail_frexp_##width(real);                                     \
  __DT_EXECUTOR int __dovetail_frexp_exponent_##width(real);                             \
  __DT_EXECUTOR int __dovetail_ilogb_##width(real);                                      \
  __DT_EXECUTOR int __dovetail_remquo_quotient_##width(real, real);                      \
  __DT_C real fmin##f(real x, real y) { return __builtin_fmin##f(x, y); }                \
  __DT_C real fmax##f(real x, real y) { return __builtin_fmax##f(x, y); }                \
  __DT_C real copysign##f(real x, real y) { return __builtin_copysign##f(x, y); }        \
  __DT_C real nan##f(const char *) { return __builtin_nan##f(""); }                      \
  __DT_C real ldexp##f(real x, int n) { return __dovetail_ldexp_##width(x, n); }         \
  __DT_C real scalbn##f(real x, int n) { return ldexp##f(x, n); }                        \
  __DT_C real scalbln##f(real x, long n) {                                               \
    return ldexp##f(x, n > INT_MAX ? INT_MAX : n < INT_MIN ? INT_MIN : n);               \
  }                                                                                      \
  __DT_C int ilogb##f(real x) { return x != x ? INT_MIN : __dovetail_ilogb_##width(x); } \
  __DT_C real frexp##f(real x, int *exponent) {                                          \
    *exponent = __dovetail_frexp_exponent_##width(x);                                    \
    return __dovetail_frexp_##width(x);                                                  \
  }                                                                                      \
  __DT_C real modf##f(real x, real *whole) {                                             \
    *whole = trunc##f(x);                                                                \
    return copysign##f(__builtin_isinf(x) ? 0 : x - *whole, x);                          \
  }                                                                                      \
  __DT_C real remquo##f(real x, real y, int *quotient) {                                 \
    *quotient = __dovetail_remquo_quotient_##width(x, y);                                \
    return remainder##f(x, y);                                                           \
  }                                                                                      \
  __DT_C void sincos##f(real x, real *sine, real *cosine) { *sine = sin##f(x),           \
      *cosine = cos##f(x); }                                                             \
  __DT_C long long llrint##f(real x) { return __nvvm_##letter##2ll_rn(x); }              \
  __DT_C long long llround##f(real x) { return __nvvm_##letter##2ll_rz(round##f(x)); }   \
  __DT_C long lrint##f(real x) { return llrint##f(x); }                                  \
  __DT_C long lround##f(real x) { return llround##f(x); }                                \
  static __DT_DEVICE int __isnan##f(real x) { return __builtin_isnan(x); }               \
  static __DT_DEVICE int __isinf##f(real x) { return __builtin_isinf(x); }               \
  static __DT_DEVICE int __finite##f(real x) { return __builtin_isfinite(x); }           \
  static __DT_DEVICE int __signbit##f(real x) { return __builtin_signbit(x); }
__DT_OTHERS(f, float, f, f32)
__DT_OTHERS(d, double, , f64)

static __DT_DEVICE void __sincosf(float x, float *sine, float *cosine) {
  *sine = __sinf(x), *cosine = __cosf(x);
}
__DT_C int abs(int x) { return x < 0 ? -unsigned(x) : x; }
__DT_C long labs(long x) { return x < 0 ? -(unsigned long)x : x; }
__DT_C long long llabs(long long x) { return labs(x); }

/* The C++ library's other overloads are constexpr, which lets the device call them. */
static __DT_DEVICE long abs(long x) { return labs(x); }
static __DT_DEVICE long long abs(long long x) { return labs(x); }
static __DT_DEVICE float frexp(float x, int *exponent) { return frexpf(x, exponent); }
static __DT_DEVICE float modf(float x, float *whole) { return modff(x, whole); }
static __DT_DEVICE float remquo(float x, float y, int *quotient) { return remquof(x, y, quotient); }

#undef __DT_OTHERS
#undef __DT_SINGLE
#undef __DT_BOTH_PRECISIONS
#undef __DT_INSTRUCTION
#undef __DT_BINARY
#undef __DT_UNARY
