/* Reading and writing surfaces, through objects and through references. */
#pragma once

#include "textures.h"

namespace __dovetail {
/* Either kind of surface converts to this. */
struct any_surface {
  u64 address;
  __DT_DEVICE any_surface(cudaSurfaceObject_t object) : address(object) {}
  template <class _Tp, int _Shape>
  __DT_DEVICE any_surface(surface<_Tp, _Shape> reference) : address(handle(reference)) {}
};
}

/* %0 to %3 are the words of the value, and `t` stands in for the first if it is narrower. */
#define __DT_SIZED(access, ...)                                                      \
  if (sizeof(_Tp) == 1) access(".b8", "t", "cvt.u32.u16 %0, t;", __VA_ARGS__);       \
  else if (sizeof(_Tp) == 2) access(".b16", "t", "cvt.u32.u16 %0, t;", __VA_ARGS__); \
  else if (sizeof(_Tp) == 4) access(".b32", "%0", "", __VA_ARGS__);                  \
  else if (sizeof(_Tp) == 8) access(".v2.b32", "%0, %1", "", __VA_ARGS__);           \
  else access(".v4.b32", "%0, %1, %2, %3", "", __VA_ARGS__);
#define __DT_BOUNDED(...)                                                                   \
  static_assert(16 % sizeof(_Tp) == 0, "a surface holds values of 1, 2, 4, 8 or 16 bytes"); \
  if (mode == cudaBoundaryModeTrap) { __DT_SIZED(__VA_ARGS__, ".trap") }                    \
  else if (mode == cudaBoundaryModeClamp) { __DT_SIZED(__VA_ARGS__, ".clamp") }             \
  else { __DT_SIZED(__VA_ARGS__, ".zero") }
#define __DT_READ(size, words, widen, shape, place, operands, mode)                              \
  asm volatile("{ .reg .b16 t; suld.b" shape size mode " {" words "}, [%4, {" place "}]; " widen \
               " }"                                                                              \
               : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])                                  \
               : "l"(target.address), __DT_LIST operands : "memory")
#define __DT_WRITE(size, words, widen, shape, place, operands, mode)                              \
  asm volatile("{ .reg .b16 t; cvt.u16.u32 t, %0; sust.b" shape size mode " [%4, {" place "}], {" \
               words "}; }"                                                                       \
               : : "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]), "l"(target.address),               \
                 __DT_LIST operands : "memory")

#define __DT_SURFACE(name, parameters, arguments, ...)                                          \
  template <class _Tp>                                                                          \
  __DT_DEVICE void name##read(_Tp *value, __dovetail::any_surface target, __DT_LIST parameters, \
                              cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {            \
    unsigned w[4];                                                                              \
    __DT_BOUNDED(__DT_READ, __VA_ARGS__)                                                        \
    __builtin_memcpy(value, w, sizeof(_Tp));                                                    \
  }                                                                                             \
  template <class _Tp>                                                                          \
  __DT_DEVICE _Tp name##read(__dovetail::any_surface target, __DT_LIST parameters,              \
                             cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {             \
    _Tp value;                                                                                  \
    name##read(&value, target, __DT_LIST arguments, mode);                                      \
    return value;                                                                               \
  }                                                                                             \
  template <class _Tp>                                                                          \
  __DT_DEVICE void name##write(_Tp value, __dovetail::any_surface target, __DT_LIST parameters, \
                               cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {           \
    unsigned w[4] = {};                                                                         \
    __builtin_memcpy(w, &value, sizeof value);                                                  \
    __DT_BOUNDED(__DT_WRITE, __VA_ARGS__)                                                       \
  }
__DT_SURFACE(surf1D, (int x), (x), ".1d", "%5", ("r"(x)))
__DT_SURFACE(surf2D, (int x, int y), (x, y), ".2d", "%5, %6", ("r"(x), "r"(y)))
__DT_SURFACE(surf3D, (int x, int y, int z), (x, y, z), ".3d", "%5, %6, %7, %7",
             ("r"(x), "r"(y), "r"(z)))
__DT_SURFACE(surf1DLayered, (int x, int layer), (x, layer), ".a1d", "%5, %6", ("r"(layer), "r"(x)))
__DT_SURFACE(surf2DLayered, (int x, int y, int layer), (x, y, layer), ".a2d", "%5, %6, %7, %7",
             ("r"(layer), "r"(x), "r"(y)))

/* The faces of a cube map are layers. */
#define surfCubemapread surf2DLayeredread
#define surfCubemapwrite surf2DLayeredwrite
#define surfCubemapLayeredread surf2DLayeredread
#define surfCubemapLayeredwrite surf2DLayeredwrite

#undef __DT_SURFACE
#undef __DT_WRITE
#undef __DT_READ
#undef __DT_BOUNDED
#undef __DT_SIZED
