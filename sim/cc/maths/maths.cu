/* The functions that Dovetail's executor provides, for a real GPU. scripts/rebuild-ptx compiles
   this without contraction, so every rounding is one that the source shows. */

namespace __dovetail::maths {
#include "numbers.h"

#include "series.h"

#include "exact.h"
#include "exponentials.h"

#include "angles.h"
#include "special.h"
}

#define EXPORT(result, name, width, parameters, arguments)                \
  extern "C" __device__ result __dovetail_##name##_##width parameters {   \
    return __dovetail::maths::name arguments;                             \
  }
#define UNARY(name, real, width) EXPORT(real, name, width, (real x), (x))
#define BINARY(name, real, width) EXPORT(real, name, width, (real x, real y), (x, y))
#define ALL(real, width)                                                               \
  UNARY(acos, real, width) UNARY(acosh, real, width) UNARY(asin, real, width)          \
  UNARY(asinh, real, width) UNARY(atan, real, width) UNARY(atanh, real, width)         \
  UNARY(cbrt, real, width) UNARY(cos, real, width) UNARY(cosh, real, width)            \
  UNARY(cospi, real, width) UNARY(erf, real, width) UNARY(erfc, real, width)           \
  UNARY(exp, real, width) UNARY(exp10, real, width) UNARY(exp2, real, width)           \
  UNARY(expm1, real, width) UNARY(frexp, real, width) UNARY(lgamma, real, width)       \
  UNARY(log, real, width) UNARY(log10, real, width) UNARY(log1p, real, width)          \
  UNARY(log2, real, width) UNARY(logb, real, width) UNARY(round, real, width)          \
  UNARY(rsqrt, real, width) UNARY(sin, real, width) UNARY(sinh, real, width)           \
  UNARY(sinpi, real, width) UNARY(tan, real, width) UNARY(tanh, real, width)           \
  UNARY(tgamma, real, width)                                                           \
  BINARY(atan2, real, width) BINARY(fdim, real, width) BINARY(fmod, real, width)       \
  BINARY(hypot, real, width) BINARY(nextafter, real, width) BINARY(pow, real, width)   \
  BINARY(remainder, real, width)                                                       \
  EXPORT(int, frexp_exponent, width, (real x), (x))                                    \
  EXPORT(int, ilogb, width, (real x), (x))                                             \
  EXPORT(real, ldexp, width, (real x, int n), (x, n))                                  \
  EXPORT(int, remquo_quotient, width, (real x, real y), (x, y))

ALL(float, f32)
ALL(double, f64)
UNARY(native_cos, float, f32) UNARY(native_exp, float, f32) UNARY(native_exp10, float, f32)
UNARY(native_log, float, f32) UNARY(native_log10, float, f32) UNARY(native_log2, float, f32)
UNARY(native_sin, float, f32) UNARY(native_tan, float, f32) BINARY(native_pow, float, f32)
