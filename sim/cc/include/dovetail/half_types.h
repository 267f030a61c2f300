/* A float of 16 bits, its pair, and their conversions. cuda_fp16.h and cuda_bf16.h each include
   this, with macros that describe their format. __DT_NAME puts the format's name into a
   function's. */

struct __align__(2) __DT_ONE {
  unsigned short __x;

  __DT_ONE() = default;
  __DT_BOTH constexpr __DT_ONE(__DT_RAW raw) : __x(raw.x) {}
  __DT_CONVERSION __DT_BOTH __DT_ONE(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn." __DT_PTX ".f32 %0, %1;" : "=h"(__x) : "f"(value));
#else
    __x = __dovetail::rounded16(value, __DT_FRACTION, cudaRoundNearest);
#endif
  }
  __DT_CONVERSION __DT_BOTH __DT_ONE(double value)
      : __x(__dovetail::rounded16(value, __DT_FRACTION, cudaRoundNearest)) {}
#define __DT_FROM(type, exact) \
  __DT_CONVERSION __DT_BOTH __DT_ONE(type value) : __DT_ONE(exact) {}
  __DT_FROM(int, double(value)) __DT_FROM(unsigned, double(value))
  __DT_FROM(long, (long long)value) __DT_FROM(unsigned long, (unsigned long long)value)
  __DT_FROM(long long, __dovetail::sticky(value))
  __DT_FROM(unsigned long long, __dovetail::sticky(value))
#undef __DT_FROM
  /* From another small float. */
  template <class _Tp, class = decltype(_Tp::__x), class = decltype(&_Tp::__is_scalar_float)>
  explicit __DT_BOTH __DT_ONE(const _Tp &other) : __DT_ONE(float(other)) {}
  static void __is_scalar_float();

  /* Volatile values are copied by way of the raw type. */
  template <class = void> __DT_BOTH __DT_ONE &operator=(const __DT_RAW &raw) {
    return __x = raw.x, *this;
  }
  template <class = void> __DT_BOTH void operator=(const __DT_RAW &raw) volatile { __x = raw.x; }

  __DT_CONVERSION __DT_BOTH operator float() const { return __DT_WIDEN(__x); }
  __DT_BOTH operator __DT_RAW() const { return {__x}; }
  __DT_BOTH operator __DT_RAW() const volatile { return {__x}; }
};

struct __align__(4) __DT_TWO {
  __DT_ONE x, y;

  __DT_TWO() = default;
  __DT_BOTH constexpr __DT_TWO(const __DT_ONE &low, const __DT_ONE &high) : x(low), y(high) {}
  __DT_BOTH __DT_TWO(__DT_RAW_PAIR raw) : x(__DT_RAW{raw.x}), y(__DT_RAW{raw.y}) {}
  __DT_BOTH operator __DT_RAW_PAIR() const { return {x.__x, y.__x}; }
};

__DT_BOTH __DT_ONE __DT_NAME(__ushort_as_, )(unsigned short bits) { return __DT_RAW{bits}; }
__DT_BOTH __DT_ONE __DT_NAME(__short_as_, )(short bits) { return __DT_RAW{(unsigned short)bits}; }
__DT_BOTH unsigned short __DT_NAME(__, _as_ushort)(__DT_ONE a) { return a.__x; }
__DT_BOTH short __DT_NAME(__, _as_short)(__DT_ONE a) { return short(a.__x); }

__DT_BOTH float __DT_NAME(__, 2float)(__DT_ONE a) { return float(a); }
__DT_BOTH __DT_ONE __DT_NAME(__float2, )(float a) { return __DT_ONE(a); }
__DT_BOTH __DT_ONE __DT_NAME(__float2, _rn)(float a) { return __DT_ONE(a); }
__DT_BOTH __DT_ONE __DT_NAME(__double2, )(double a) { return __DT_ONE(a); }

#define __DT_ROUNDED(value, mode) __DT_RAW{__dovetail::rounded16(value, __DT_FRACTION, mode)}
#define __DT_INTEGER(name, type, wide, suffix, mode)                  \
  __DT_BOTH_API type __DT_NAME(__, 2##name##suffix)(__DT_ONE a) {     \
    return __dovetail::whole<type>(float(a), mode);                   \
  }                                                                   \
  __DT_BOTH_API __DT_ONE __DT_NAME(__##name##2, suffix)(type a) {     \
    return __DT_ROUNDED(__dovetail::sticky((wide long long)a), mode); \
  }
#define __DT_INTEGERS(...)                                                                        \
  __DT_INTEGER(short, short, signed, __VA_ARGS__)                                                 \
  __DT_INTEGER(ushort, unsigned short, unsigned, __VA_ARGS__)                                     \
  __DT_INTEGER(int, int, signed, __VA_ARGS__) __DT_INTEGER(uint, unsigned, unsigned, __VA_ARGS__) \
  __DT_INTEGER(ll, long long, signed, __VA_ARGS__)                                                \
  __DT_INTEGER(ull, unsigned long long, unsigned, __VA_ARGS__)
#define __DT_DIRECTED(suffix, mode) \
  __DT_INTEGERS(suffix, mode)       \
  __DT_BOTH_API __DT_ONE __DT_NAME(__float2, suffix)(float a) { return __DT_ROUNDED(a, mode); }
__DT_INTEGERS(_rn, cudaRoundNearest) __DT_DIRECTED(_rz, cudaRoundZero)
__DT_DIRECTED(_ru, cudaRoundPosInf) __DT_DIRECTED(_rd, cudaRoundMinInf)
__DT_INTEGER(char, signed char, signed, _rz, cudaRoundZero)
__DT_INTEGER(uchar, unsigned char, unsigned, _rz, cudaRoundZero)
#undef __DT_DIRECTED
#undef __DT_INTEGERS
#undef __DT_INTEGER
#undef __DT_ROUNDED

__DT_BOTH __DT_TWO __DT_NAME(make_, 2)(__DT_ONE a, __DT_ONE b) { return {a, b}; }
__DT_BOTH __DT_TWO __DT_NAME(__halves2, 2)(__DT_ONE a, __DT_ONE b) { return {a, b}; }
__DT_BOTH __DT_TWO __DT_NAME(__floats2, 2_rn)(float a, float b) {
  return {__DT_ONE(a), __DT_ONE(b)};
}
__DT_BOTH __DT_TWO __DT_NAME(__float2, 2_rn)(float a) { return {__DT_ONE(a), __DT_ONE(a)}; }
__DT_BOTH __DT_TWO __DT_NAME(__float22, 2_rn)(float2 a) { return {__DT_ONE(a.x), __DT_ONE(a.y)}; }
__DT_BOTH float2 __DT_NAME(__, 22float2)(__DT_TWO a) { return {float(a.x), float(a.y)}; }
__DT_BOTH __DT_ONE __DT_NAME(__low2, )(__DT_TWO a) { return a.x; }
__DT_BOTH __DT_ONE __DT_NAME(__high2, )(__DT_TWO a) { return a.y; }
__DT_BOTH __DT_TWO __DT_NAME(__low2, 2)(__DT_TWO a) { return {a.x, a.x}; }
__DT_BOTH __DT_TWO __DT_NAME(__high2, 2)(__DT_TWO a) { return {a.y, a.y}; }
__DT_BOTH __DT_TWO __DT_NAME(__lows2, 2)(__DT_TWO a, __DT_TWO b) { return {a.x, b.x}; }
__DT_BOTH __DT_TWO __DT_NAME(__highs2, 2)(__DT_TWO a, __DT_TWO b) { return {a.y, b.y}; }
__DT_BOTH __DT_TWO __lowhigh2highlow(__DT_TWO a) { return {a.y, a.x}; }
__DT_BOTH float __low2float(__DT_TWO a) { return float(a.x); }
__DT_BOTH float __high2float(__DT_TWO a) { return float(a.y); }

#include "half_arithmetic.h"
#ifdef __CUDA__
#include "half_device.h"
#endif

#undef __DT_ONE
#undef __DT_TWO
#undef __DT_RAW
#undef __DT_RAW_PAIR
#undef __DT_NAME
#undef __DT_FRACTION
#undef __DT_PTX
#undef __DT_WIDEN
#undef __DT_ADD
#undef __DT_SUBTRACT
#undef __DT_MULTIPLY
#undef __DT_OPERATORS
#undef __DT_PAIR_OPERATORS
#undef __DT_CONVERSION
