/* The elementary functions that CUDA adds to C's, for the device and the host. */
#pragma once

#include "maths.h"

/* With mixed signs the result is unsigned, as in C's arithmetic. */
#define __DT_EXTREMES(least, most, result, first, second)                                 \
  __DT_BOTH_API result least(first a, second b) { return (result)a < (result)b ? a : b; } \
  __DT_BOTH_API result most(first a, second b) { return (result)a > (result)b ? a : b; }
#define __DT_INTEGER_EXTREMES(type)                                    \
  __DT_EXTREMES(min, max, type, type, type)                            \
  __DT_EXTREMES(min, max, unsigned type, unsigned type, unsigned type) \
  __DT_EXTREMES(min, max, unsigned type, type, unsigned type)          \
  __DT_EXTREMES(min, max, unsigned type, unsigned type, type)
__DT_INTEGER_EXTREMES(int) __DT_INTEGER_EXTREMES(long) __DT_INTEGER_EXTREMES(long long)
__DT_EXTREMES(umin, umax, unsigned, unsigned, unsigned)
__DT_EXTREMES(llmin, llmax, long long, long long, long long)
__DT_EXTREMES(ullmin, ullmax, __dovetail::u64, __dovetail::u64, __dovetail::u64)
#undef __DT_INTEGER_EXTREMES
#undef __DT_EXTREMES

#define __DT_EXTREMES(result, f, first, second)                                   \
  __DT_BOTH_API result min(first a, second b) { return __builtin_fmin##f(a, b); } \
  __DT_BOTH_API result max(first a, second b) { return __builtin_fmax##f(a, b); }
__DT_EXTREMES(float, f, float, float) __DT_EXTREMES(double, , double, double)
__DT_EXTREMES(double, , float, double) __DT_EXTREMES(double, , double, float)
#undef __DT_EXTREMES

namespace __dovetail {
/* The sine of pi times `x`, `quarters` of a turn on. The reduction is exact. */
inline double host_sinpi(double x, int quarters) {
  double turns = fmod(x, 2.0), halves = rint(2 * turns), angle = (turns - halves / 2) * M_PI;
  if (turns != turns) return turns;
  int quadrant = (int(halves) + quarters) & 3;
  if (angle == 0 && quadrant % 2 == 0) return quarters ? 0.0 : copysign(0.0, x);
  return (quadrant & 2 ? -1 : 1) * (quadrant & 1 ? cos(angle) : sin(angle));
}
}

#ifdef __CUDA_ARCH__
#define __DT_EITHER(device, host) device
#else
#define __DT_EITHER(device, host) host
#endif

#define __DT_EXTRAS(real, f, width)                                                                \
  __DT_EXECUTOR real __dovetail_rsqrt_##width(real);                                               \
  __DT_EXECUTOR real __dovetail_sinpi_##width(real);                                               \
  __DT_EXECUTOR real __dovetail_cospi_##width(real);                                               \
  __DT_BOTH_API real rsqrt##f(real x) {                                                            \
    return __DT_EITHER(__dovetail_rsqrt_##width(x), 1 / sqrt(double(x)));                          \
  }                                                                                                \
  __DT_BOTH_API real sinpi##f(real x) {                                                            \
    return __DT_EITHER(__dovetail_sinpi_##width(x), __dovetail::host_sinpi(x, 0));                 \
  }                                                                                                \
  __DT_BOTH_API real cospi##f(real x) {                                                            \
    return __DT_EITHER(__dovetail_cospi_##width(x), __dovetail::host_sinpi(x, 1));                 \
  }                                                                                                \
  __DT_BOTH_API void sincospi##f(real x, real *sine, real *cosine) {                               \
    *sine = sinpi##f(x), *cosine = cospi##f(x);                                                    \
  }                                                                                                \
  __DT_BOTH_API real rcbrt##f(real x) { return 1 / cbrt(double(x)); }                              \
  __DT_BOTH_API real rhypot##f(real x, real y) { return 1 / hypot(double(x), double(y)); }         \
  __DT_BOTH_API real norm3d##f(real x, real y, real z) { return hypot(hypot(double(x), y), z); }   \
  __DT_BOTH_API real norm4d##f(real x, real y, real z, real w) {                                   \
    return hypot(hypot(double(x), y), hypot(double(z), w));                                        \
  }                                                                                                \
  __DT_BOTH_API real rnorm3d##f(real x, real y, real z) { return 1 / norm3d(x, y, z); }            \
  __DT_BOTH_API real rnorm4d##f(real x, real y, real z, real w) { return 1 / norm4d(x, y, z, w); } \
  __DT_BOTH_API real norm##f(int count, const real *values) {                                      \
    double length = 0;                                                                             \
    for (int i = 0; i < count; i++) length = hypot(length, double(values[i]));                     \
    return length;                                                                                 \
  }                                                                                                \
  __DT_BOTH_API real rnorm##f(int count, const real *values) {                                     \
    return 1 / norm##f(count, values);                                                             \
  }                                                                                                \
  __DT_BOTH_API real powi##f(real x, int n) { return pow(double(x), double(n)); }
__DT_EXTRAS(double, , f64)
__DT_EXTRAS(float, f, f32)
#undef __DT_EXTRAS

/* An overload for floats alone: a plain one would make a call with an integer ambiguous. */
#define __DT_FOR_FLOAT(name)                                                                   \
  template <class _Tp, class = typename std::enable_if<std::is_same<_Tp, float>::value>::type> \
  __DT_BOTH float name(_Tp x) { return name##f(x); }
__DT_FOR_FLOAT(rsqrt) __DT_FOR_FLOAT(sinpi) __DT_FOR_FLOAT(cospi) __DT_FOR_FLOAT(rcbrt)
__DT_FOR_FLOAT(exp10)
__DT_BOTH_API void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
__DT_BOTH_API void sincospi(float x, float *sine, float *cosine) { sincospif(x, sine, cosine); }
__DT_BOTH_API float fdividef(float x, float y) { return x / y; }
__DT_BOTH_API double fdivide(double x, double y) { return x / y; }
