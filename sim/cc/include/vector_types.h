/* The short vectors, dim3, and the functions that make them. */
#pragma once
#define __VECTOR_TYPES_H__
#define __VECTOR_FUNCTIONS_H__

#include "dovetail/qualifiers.h"

/* Calls `row` with each family's name and scalar. */
#define __DT_VECTOR_FAMILIES(row)                                                                \
  row(char, signed char) row(uchar, unsigned char) row(short, short) row(ushort, unsigned short) \
  row(int, int) row(uint, unsigned int) row(long, long) row(ulong, unsigned long)                \
  row(longlong, long long) row(ulonglong, unsigned long long) row(float, float) row(double, double)

#define __DT_VECTORS(name, scalar)                                                  \
  typedef struct name##1 { scalar x; } name##1;                                     \
  typedef struct __align__(2 * sizeof(scalar)) name##2 { scalar x, y; } name##2;    \
  typedef struct name##3 { scalar x, y, z; } name##3;                               \
  typedef struct __align__(sizeof(scalar) < 4 ? 4 * sizeof(scalar) : 16) name##4 {  \
    scalar x, y, z, w;                                                              \
  } name##4;                                                                        \
  static __DT_BOTH name##1 make_##name##1(scalar x) { name##1 v = {x}; return v; }  \
  static __DT_BOTH name##2 make_##name##2(scalar x, scalar y) {                     \
    name##2 v = {x, y};                                                             \
    return v;                                                                       \
  }                                                                                 \
  static __DT_BOTH name##3 make_##name##3(scalar x, scalar y, scalar z) {           \
    name##3 v = {x, y, z};                                                          \
    return v;                                                                       \
  }                                                                                 \
  static __DT_BOTH name##4 make_##name##4(scalar x, scalar y, scalar z, scalar w) { \
    name##4 v = {x, y, z, w};                                                       \
    return v;                                                                       \
  }
__DT_VECTOR_FAMILIES(__DT_VECTORS)
#undef __DT_VECTORS

typedef struct dim3 {
  unsigned int x, y, z;
#ifdef __cplusplus
  __DT_BOTH __DT_CONSTEXPR dim3(unsigned vx = 1, unsigned vy = 1, unsigned vz = 1)
      : x(vx), y(vy), z(vz) {}
  __DT_BOTH __DT_CONSTEXPR dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  __DT_BOTH operator uint3() const { return make_uint3(x, y, z); }
#ifdef __CUDA__
  /* From threadIdx and its like. */
  template <class _Index, class = typename _Index::__built_in>
  __DT_BOTH dim3(const _Index &v) : x(v.x), y(v.y), z(v.z) {}
#endif
#endif
} dim3;
