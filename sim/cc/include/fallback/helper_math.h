/* The arithmetic on short vectors of NVIDIA's samples, for programs that expect to find it in the
   toolkit. */
#pragma once

#include <cuda_runtime.h>
#include <math.h>

typedef unsigned int uint;
typedef unsigned short ushort;

/* A list of `value` for each component, and the dot product. */
#define __DT_EACH2(value, ...) value(x, __VA_ARGS__), value(y, __VA_ARGS__)
#define __DT_EACH3(value, ...) __DT_EACH2(value, __VA_ARGS__), value(z, __VA_ARGS__)
#define __DT_EACH4(value, ...) __DT_EACH3(value, __VA_ARGS__), value(w, __VA_ARGS__)
#define __DT_DOT2 a.x * b.x + a.y * b.y
#define __DT_DOT3 __DT_DOT2 + a.z * b.z
#define __DT_DOT4 __DT_DOT3 + a.w * b.w
#define __DT_VECTORS(c, sign) a.c sign b.c
#define __DT_BY_SCALAR(c, sign) a.c sign s
#define __DT_SCALAR_BY(c, sign) s sign a.c
#define __DT_OF_ONE_VECTOR(c, function) function(a.c)
#define __DT_OF_TWO_VECTORS(c, function) function(a.c, b.c)
#define __DT_CHOSEN(c, sign) (a.c sign b.c ? a.c : b.c)
#define __DT_CLAMPED(c, unused) clamp(a.c, low.c, high.c)
#define __DT_SCALAR(c, unused) s
#define __DT_MADE(t, n, ...) { return make_##t##n(__DT_EACH##n(__VA_ARGS__)); }

#define __DT_VECTOR_OPERATOR(t, n, sign)                                               \
  __DT_BOTH_API t##n operator sign(t##n a, t##n b) __DT_MADE(t, n, __DT_VECTORS, sign) \
  __DT_BOTH_API t##n operator sign(t##n a, t s) __DT_MADE(t, n, __DT_BY_SCALAR, sign)  \
  __DT_BOTH_API t##n operator sign(t s, t##n a) __DT_MADE(t, n, __DT_SCALAR_BY, sign)  \
  __DT_BOTH_API void operator sign##=(t##n &a, t##n b) { a = a sign b; }               \
  __DT_BOTH_API void operator sign##=(t##n &a, t s) { a = a sign s; }
#define __DT_VECTOR(t, n)                                                                \
  __DT_VECTOR_OPERATOR(t, n, +) __DT_VECTOR_OPERATOR(t, n, -)                            \
  __DT_VECTOR_OPERATOR(t, n, *) __DT_VECTOR_OPERATOR(t, n, /)                            \
  __DT_BOTH_API t##n operator-(t##n a) __DT_MADE(t, n, __DT_OF_ONE_VECTOR, -)            \
  __DT_BOTH_API t##n make_##t##n(t s) __DT_MADE(t, n, __DT_SCALAR, 0)                    \
  __DT_BOTH_API t##n make_##t##n(int##n a) __DT_MADE(t, n, __DT_OF_ONE_VECTOR, t)        \
  __DT_BOTH_API t##n make_##t##n(uint##n a) __DT_MADE(t, n, __DT_OF_ONE_VECTOR, t)       \
  __DT_BOTH_API t##n make_##t##n(float##n a) __DT_MADE(t, n, __DT_OF_ONE_VECTOR, t)      \
  __DT_BOTH_API t##n min(t##n a, t##n b) __DT_MADE(t, n, __DT_CHOSEN, <)                 \
  __DT_BOTH_API t##n max(t##n a, t##n b) __DT_MADE(t, n, __DT_CHOSEN, >)                 \
  __DT_BOTH_API t##n clamp(t##n a, t##n low, t##n high) __DT_MADE(t, n, __DT_CLAMPED, 0) \
  __DT_BOTH_API t##n clamp(t##n a, t low, t high) {                                      \
    return clamp(a, make_##t##n(low), make_##t##n(high));                                \
  }                                                                                      \
  __DT_BOTH_API t dot(t##n a, t##n b) { return __DT_DOT##n; }
#define __DT_FAMILY(t)                                                                       \
  __DT_BOTH_API t clamp(t a, t low, t high) { return a < low ? low : a <= high ? a : high; } \
  __DT_VECTOR(t, 2) __DT_VECTOR(t, 3) __DT_VECTOR(t, 4)                                      \
  __DT_BOTH_API t##2 make_##t##2(t##3 a) { return make_##t##2(a.x, a.y); }                   \
  __DT_BOTH_API t##3 make_##t##3(t##4 a) { return make_##t##3(a.x, a.y, a.z); }              \
  __DT_BOTH_API t##3 make_##t##3(t##2 a, t s = 0) { return make_##t##3(a.x, a.y, s); }       \
  __DT_BOTH_API t##4 make_##t##4(t##3 a, t s = 0) { return make_##t##4(a.x, a.y, a.z, s); }
__DT_FAMILY(int) __DT_FAMILY(uint) __DT_FAMILY(float)

__DT_BOTH_API float fracf(float a) { return a - floorf(a); }
__DT_BOTH_API float lerp(float a, float b, float s) { return a + s * (b - a); }
#define __DT_FLOATS(n)                                                                      \
  __DT_BOTH_API float##n fabs(float##n a) __DT_MADE(float, n, __DT_OF_ONE_VECTOR, fabsf)    \
  __DT_BOTH_API float##n floorf(float##n a) __DT_MADE(float, n, __DT_OF_ONE_VECTOR, floorf) \
  __DT_BOTH_API float##n fracf(float##n a) __DT_MADE(float, n, __DT_OF_ONE_VECTOR, fracf)   \
  __DT_BOTH_API float##n fminf(float##n a, float##n b)                                      \
  __DT_MADE(float, n, __DT_OF_TWO_VECTORS, fminf)                                           \
  __DT_BOTH_API float##n fmaxf(float##n a, float##n b)                                      \
  __DT_MADE(float, n, __DT_OF_TWO_VECTORS, fmaxf)                                           \
  __DT_BOTH_API float##n fmodf(float##n a, float##n b)                                      \
  __DT_MADE(float, n, __DT_OF_TWO_VECTORS, fmodf)                                           \
  __DT_BOTH_API float##n lerp(float##n a, float##n b, float s) { return a + s * (b - a); }  \
  __DT_BOTH_API float length(float##n a) { return sqrtf(dot(a, a)); }                       \
  __DT_BOTH_API float##n normalize(float##n a) { return a * (1 / length(a)); }              \
  __DT_BOTH_API int##n abs(int##n a) { return max(a, -a); }
__DT_FLOATS(2) __DT_FLOATS(3) __DT_FLOATS(4)

__DT_BOTH_API float3 cross(float3 a, float3 b) {
  return make_float3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}
__DT_BOTH_API float3 reflect(float3 ray, float3 normal) {
  return ray - 2 * dot(normal, ray) * normal;
}
