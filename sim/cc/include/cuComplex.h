/* Complex numbers as pairs, for C and C++. */
#pragma once
#define CU_COMPLEX_H_

#include <math.h>

#include "vector_types.h"

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define __DT_COMPLEX(type, real, f)                                                             \
  static __DT_BOTH type make_##type(real x, real y) { return make_##real##2(x, y); }            \
  static __DT_BOTH real cuCreal##f(type a) { return a.x; }                                      \
  static __DT_BOTH real cuCimag##f(type a) { return a.y; }                                      \
  static __DT_BOTH real cuCabs##f(type a) { return hypot##f(a.x, a.y); }                        \
  static __DT_BOTH type cuConj##f(type a) { return make_##type(a.x, -a.y); }                    \
  static __DT_BOTH type cuCadd##f(type a, type b) { return make_##type(a.x + b.x, a.y + b.y); } \
  static __DT_BOTH type cuCsub##f(type a, type b) { return make_##type(a.x - b.x, a.y - b.y); } \
  static __DT_BOTH type cuCmul##f(type a, type b) {                                             \
    return make_##type(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);                           \
  }                                                                                             \
  static __DT_BOTH type cuCfma##f(type a, type b, type c) {                                     \
    return cuCadd##f(cuCmul##f(a, b), c);                                                       \
  }                                                                                             \
  /* Smith's method, which squares nothing and so keeps the range. */                           \
  static __DT_BOTH type cuCdiv##f(type a, type b) {                                             \
    int upright = fabs##f(b.x) < fabs##f(b.y);                                                  \
    type top = upright ? make_##type(a.y, -a.x) : a,                                            \
        bottom = upright ? make_##type(b.y, -b.x) : b;                                          \
    real ratio = bottom.y / bottom.x, size = bottom.x + ratio * bottom.y;                       \
    return make_##type((top.x + ratio * top.y) / size, (top.y - ratio * top.x) / size);         \
  }
__DT_COMPLEX(cuFloatComplex, float, f)
__DT_COMPLEX(cuDoubleComplex, double, )
#undef __DT_COMPLEX

static __DT_BOTH cuComplex make_cuComplex(float x, float y) { return make_float2(x, y); }
static __DT_BOTH cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) {
  return make_double2(a.x, a.y);
}
static __DT_BOTH cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) {
  return make_float2((float)a.x, (float)a.y);
}
