/* The formats of texels, and the texture and surface references that CUDA had until version 12. */

namespace __dovetail {
/* `word` holds a channel as an instruction gives it, and `normalized` is the texel in floats. */
template <class _Tp> struct texel {
  enum { channels = 0, bits = 0, kind = cudaChannelFormatKindNone };
};
#define __DT_TEXEL(type, count, channel, wide, format, floats, four)                             \
  template <> struct texel<type> {                                                               \
    typedef channel scalar;                                                                      \
    typedef wide word;                                                                           \
    typedef floats normalized;                                                                   \
    typedef four gathered;                                                                       \
    enum { channels = count, bits = 8 * sizeof(channel), kind = cudaChannelFormatKind##format }; \
  };
#define __DT_TEXELS(name, scalar, wide, format)                 \
  __DT_TEXEL(scalar, 1, scalar, wide, format, float, name##4)   \
  __DT_TEXEL(name##1, 1, scalar, wide, format, float1, name##4) \
  __DT_TEXEL(name##2, 2, scalar, wide, format, float2, name##4) \
  __DT_TEXEL(name##4, 4, scalar, wide, format, float4, name##4)
__DT_TEXEL(char, 1, char, int, Signed, float, char4)
__DT_TEXELS(char, signed char, int, Signed)
__DT_TEXELS(uchar, unsigned char, unsigned, Unsigned)
__DT_TEXELS(short, short, int, Signed)
__DT_TEXELS(ushort, unsigned short, unsigned, Unsigned)
__DT_TEXELS(int, int, int, Signed)
__DT_TEXELS(uint, unsigned, unsigned, Unsigned)
__DT_TEXELS(float, float, float, Float)
#undef __DT_TEXELS
#undef __DT_TEXEL

inline cudaChannelFormatDesc format(int channels, int bits, int kind) {
  cudaChannelFormatDesc made = {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                                channels > 3 ? bits : 0, cudaChannelFormatKind(kind)};
  return made;
}
}

template <class _Tp> cudaChannelFormatDesc cudaCreateChannelDesc() {
  typedef __dovetail::texel<_Tp> texel;
  return __dovetail::format(texel::channels, texel::bits, texel::kind);
}
#define __DT_HALF_FORMAT(name, channels)                                 \
  inline cudaChannelFormatDesc cudaCreateChannelDesc##name() {           \
    return __dovetail::format(channels, 16, cudaChannelFormatKindFloat); \
  }
__DT_HALF_FORMAT(Half, 1) __DT_HALF_FORMAT(Half1, 1) __DT_HALF_FORMAT(Half2, 2)
__DT_HALF_FORMAT(Half4, 4)
#undef __DT_HALF_FORMAT

/* In device code, clang makes a variable of such a type a handle, and the host registers it. */
#ifdef __CUDA__
#define __DT_REFERENCE(kind) __attribute__((device_builtin_##kind##_type))
#else
#define __DT_REFERENCE(kind)
#endif

template <class _Tp, int _Shape = cudaTextureType1D,
    cudaTextureReadMode _Mode = cudaReadModeElementType>
struct __DT_REFERENCE(texture) texture : textureReference {
  texture(int normalize = 0, cudaTextureFilterMode filter = cudaFilterModePoint,
          cudaTextureAddressMode address = cudaAddressModeClamp,
          cudaChannelFormatDesc format = cudaCreateChannelDesc<_Tp>())
      : textureReference() {
    normalized = normalize, filterMode = filter, channelDesc = format;
    addressMode[0] = addressMode[1] = addressMode[2] = address;
  }
};

template <class _Tp, int _Shape = cudaSurfaceType1D>
struct __DT_REFERENCE(surface) surface : surfaceReference {
  surface() : surfaceReference() {}
};
#undef __DT_REFERENCE

inline cudaError_t cudaBindTexture(size_t *offset, const textureReference &reference,
                                   const void *pointer, const cudaChannelFormatDesc &format,
                                   size_t size = UINT_MAX) {
  return cudaBindTexture(offset, &reference, pointer, &format, size);
}
inline cudaError_t cudaBindTexture(size_t *offset, const textureReference &reference,
                                   const void *pointer, size_t size = UINT_MAX) {
  return cudaBindTexture(offset, reference, pointer, reference.channelDesc, size);
}
inline cudaError_t cudaBindTexture2D(size_t *offset, const textureReference &reference,
                                     const void *pointer, const cudaChannelFormatDesc &format,
                                     size_t width, size_t height, size_t pitch) {
  return cudaBindTexture2D(offset, &reference, pointer, &format, width, height, pitch);
}
inline cudaError_t cudaBindTexture2D(size_t *offset, const textureReference &reference,
                                     const void *pointer, size_t width, size_t height,
                                         size_t pitch) {
  return cudaBindTexture2D(offset, reference, pointer, reference.channelDesc, width, height, pitch);
}
#define __DT_BIND_TO_ARRAY(call, type)                                      \
  inline cudaError_t call(const type &reference, cudaArray_const_t array,   \
                          const cudaChannelFormatDesc &format) {            \
    return call(&reference, array, &format);                                \
  }                                                                         \
  inline cudaError_t call(const type &reference, cudaArray_const_t array) { \
    cudaChannelFormatDesc format;                                           \
    cudaError_t status = cudaGetChannelDesc(&format, array);                \
    return status ? status : call(reference, array, format);                \
  }
__DT_BIND_TO_ARRAY(cudaBindTextureToArray, textureReference)
__DT_BIND_TO_ARRAY(cudaBindSurfaceToArray, surfaceReference)
#undef __DT_BIND_TO_ARRAY
inline cudaError_t cudaUnbindTexture(const textureReference &reference) {
  return cudaUnbindTexture(&reference);
}
inline cudaError_t cudaGetTextureAlignmentOffset(size_t *offset,
                                                 const textureReference &reference) {
  return cudaGetTextureAlignmentOffset(offset, &reference);
}
