/* Reading textures, through objects and through references. */
#pragma once

#include "c_library.h"

namespace __dovetail {
/* A reference's handle is the address of its descriptor, which src/device_code.rs makes room
   for. */
template <class _Reference> __DT_DEVICE u64 handle(_Reference reference) {
  u64 address;
  asm("mov.b64 %0, %1;" : "=l"(address) : "l"(reference));
  return address;
}

template <class _Tp, cudaTextureReadMode _Mode>
using fetched = typename std::conditional<_Mode == cudaReadModeElementType, _Tp,
                                          typename texel<_Tp>::normalized>::type;

template <class _Tp> __DT_DEVICE _Tp narrowed(const typename texel<_Tp>::word *words) {
  typename texel<_Tp>::scalar channels[texel<_Tp>::channels];
#pragma unroll
  for (int i = 0; i < texel<_Tp>::channels; i++) channels[i] = words[i];
  _Tp value;
  __builtin_memcpy(&value, channels, sizeof value);
  return value;
}
}

#define __DT_LIST(...) __VA_ARGS__

/* The instruction is `before`, the type of the channels and `after`. Its operands start at %5. */
#define __DT_FETCH(name, word, out, ptx, parameters, before, after, operands)                \
  __DT_DEVICE_API void __##name(word *r, cudaTextureObject_t object, __DT_LIST parameters) { \
    asm(before ".v4" ptx after                                                               \
        : "=" out(r[0]), "=" out(r[1]), "=" out(r[2]), "=" out(r[3]) : "l"(object),          \
            __DT_LIST operands);                                                             \
  }
#define __DT_FETCHES(name, ...)                     \
  __DT_FETCH(name, float, "f", ".f32", __VA_ARGS__) \
  __DT_FETCH(name, int, "r", ".s32", __VA_ARGS__)   \
  __DT_FETCH(name, unsigned, "r", ".u32", __VA_ARGS__)
#define __DT_AT(type, place) type " {%0, %1, %2, %3}, [%4, {" place "}]"

#define __DT_TEXTURE(name, parameters, arguments, before, after, operands)                      \
  __DT_FETCHES(name, parameters, before, after ";", operands)                                   \
  template <class _Tp> __DT_DEVICE _Tp name(cudaTextureObject_t object, __DT_LIST parameters) { \
    typename __dovetail::texel<_Tp>::word words[4];                                             \
    __##name(words, object, __DT_LIST arguments);                                               \
    return __dovetail::narrowed<_Tp>(words);                                                    \
  }                                                                                             \
  template <class _Tp>                                                                          \
  __DT_DEVICE void name(_Tp *result, cudaTextureObject_t object, __DT_LIST parameters) {        \
    *result = name<_Tp>(object, __DT_LIST arguments);                                           \
  }                                                                                             \
  template <class _Tp, int _Shape, cudaTextureReadMode _Mode>                                   \
  __DT_DEVICE __dovetail::fetched<_Tp, _Mode> name(texture<_Tp, _Shape, _Mode> reference,       \
                                                   __DT_LIST parameters) {                      \
    return name<__dovetail::fetched<_Tp,                                                        \
        _Mode>>(__dovetail::handle(reference), __DT_LIST arguments);                            \
  }
/* The same, and the form that takes a level of detail. */
#define __DT_SAMPLED(name, parameters, arguments, shape, place, operands, next)              \
  __DT_TEXTURE(name, parameters, arguments, "tex" shape, __DT_AT(".f32", place), operands)   \
  __DT_TEXTURE(name##Lod, (__DT_LIST parameters, float level), (__DT_LIST arguments, level), \
               "tex.level" shape, __DT_AT(".f32", place) ", " next,                          \
                   (__DT_LIST operands, "f"(level)))

__DT_TEXTURE(tex1Dfetch, (int x), (x), "tex.1d", __DT_AT(".s32", "%5"), ("r"(x)))
__DT_SAMPLED(tex1D, (float x), (x), ".1d", "%5", ("f"(x)), "%6")
__DT_SAMPLED(tex2D, (float x, float y), (x, y), ".2d", "%5, %6", ("f"(x), "f"(y)), "%7")
__DT_SAMPLED(tex3D, (float x, float y, float z), (x, y, z), ".3d", "%5, %6, %7, %7",
             ("f"(x), "f"(y), "f"(z)), "%8")
__DT_SAMPLED(tex1DLayered, (float x, int layer), (x, layer), ".a1d", "%5, %6",
             ("r"(layer), "f"(x)), "%7")
__DT_SAMPLED(tex2DLayered, (float x, float y, int layer), (x, y, layer), ".a2d", "%5, %6, %7, %7",
             ("r"(layer), "f"(x), "f"(y)), "%8")
__DT_SAMPLED(texCubemap, (float x, float y, float z), (x, y, z), ".cube", "%5, %6, %7, %7",
             ("f"(x), "f"(y), "f"(z)), "%8")
__DT_SAMPLED(texCubemapLayered, (float x, float y, float z, int layer), (x, y, z, layer), ".acube",
             "%5, %6, %7, %8", ("r"(layer), "f"(x), "f"(y), "f"(z)), "%9")

#define __DT_GATHER(channel)                                                 \
  __DT_FETCHES(gather_##channel, (float x, float y), "tld4." #channel ".2d", \
               __DT_AT(".f32", "%5, %6") ";", ("f"(x), "f"(y)))
__DT_GATHER(r) __DT_GATHER(g) __DT_GATHER(b) __DT_GATHER(a)

template <class _Tp>
__DT_DEVICE _Tp tex2Dgather(cudaTextureObject_t object, float x, float y, int channel = 0) {
  typename __dovetail::texel<_Tp>::word words[4];
  channel == 0   ? __gather_r(words, object, x, y)
  : channel == 1 ? __gather_g(words, object, x, y)
  : channel == 2 ? __gather_b(words, object, x, y)
                 : __gather_a(words, object, x, y);
  return __dovetail::narrowed<_Tp>(words);
}
template <class _Tp>
__DT_DEVICE void tex2Dgather(_Tp *result, cudaTextureObject_t object, float x, float y,
                             int channel = 0) {
  *result = tex2Dgather<_Tp>(object, x, y, channel);
}
template <class _Tp, int _Shape, cudaTextureReadMode _Mode,
          class _Four = __dovetail::fetched<typename __dovetail::texel<_Tp>::gathered, _Mode>>
__DT_DEVICE _Four tex2Dgather(texture<_Tp, _Shape, _Mode> reference, float x, float y,
                              int channel = 0) {
  return tex2Dgather<_Four>(__dovetail::handle(reference), x, y, channel);
}

#undef __DT_GATHER
#undef __DT_SAMPLED
#undef __DT_TEXTURE
#undef __DT_AT
#undef __DT_FETCHES
#undef __DT_FETCH
