/* The part of half_types.h that computes and compares, on the device and the host. */

/* On the host, a double holds each result closely enough for one more rounding. */
#ifdef __CUDA_ARCH__
#define __DT_ONCE(digits) "0x" digits
#define __DT_TWICE(digits) "0x" digits digits
#define __DT_BITS(a) "r"(__dovetail::same_bits<unsigned>(a))
#define __DT_BASIC(name, instruction, sign)                                                     \
  __DT_BOTH __DT_ONE __h##name(__DT_ONE a, __DT_ONE b) {                                        \
    asm(instruction(__DT_PTX, ".b16", __DT_ONCE) : "=h"(a.__x) : "h"(a.__x), "h"(b.__x));       \
    return a;                                                                                   \
  }                                                                                             \
  __DT_BOTH __DT_TWO __h##name##2(__DT_TWO a, __DT_TWO b) {                                     \
    unsigned r;                                                                                 \
    asm(instruction(__DT_PTX "x2", ".b32", __DT_TWICE) : "=r"(r) : __DT_BITS(a), __DT_BITS(b)); \
    return __dovetail::same_bits<__DT_TWO>(r);                                                  \
  }
__DT_BOTH __DT_ONE __hfma(__DT_ONE a, __DT_ONE b, __DT_ONE c) {
  asm("fma.rn." __DT_PTX " %0, %1, %2, %3;" : "=h"(a.__x) : "h"(a.__x), "h"(b.__x), "h"(c.__x));
  return a;
}
__DT_BOTH __DT_TWO __hfma2(__DT_TWO a, __DT_TWO b, __DT_TWO c) {
  unsigned r;
  asm("fma.rn." __DT_PTX "x2 %0, %1, %2, %3;" : "=r"(r) : __DT_BITS(a), __DT_BITS(b), __DT_BITS(c));
  return __dovetail::same_bits<__DT_TWO>(r);
}
#else
#define __DT_BASIC(name, instruction, sign)                 \
  __DT_BOTH __DT_ONE __h##name(__DT_ONE a, __DT_ONE b) {    \
    return __DT_ONE(double(float(a)) sign float(b));        \
  }                                                         \
  __DT_BOTH __DT_TWO __h##name##2(__DT_TWO a, __DT_TWO b) { \
    return {__h##name(a.x, b.x), __h##name(a.y, b.y)};      \
  }
__DT_BOTH __DT_ONE __hfma(__DT_ONE a, __DT_ONE b, __DT_ONE c) {
  return __DT_ONE(__dovetail::sticky_fma(float(a), float(b), float(c)));
}
__DT_BOTH __DT_TWO __hfma2(__DT_TWO a, __DT_TWO b, __DT_TWO c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
#endif
__DT_BASIC(add, __DT_ADD, +) __DT_BASIC(sub, __DT_SUBTRACT, -) __DT_BASIC(mul, __DT_MULTIPLY, *)
#undef __DT_BASIC

/* Each defines a function of `a` and perhaps `b` and `c`, and its form for pairs. */
#define __DT_OF_ONE(name, pair, value)                      \
  __DT_BOTH_API __DT_ONE name(__DT_ONE a) { return value; } \
  __DT_BOTH_API __DT_TWO pair(__DT_TWO a) { return {name(a.x), name(a.y)}; }
#define __DT_OF_TWO(name, pair, value)                                  \
  __DT_BOTH_API __DT_ONE name(__DT_ONE a, __DT_ONE b) { return value; } \
  __DT_BOTH_API __DT_TWO pair(__DT_TWO a, __DT_TWO b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define __DT_OF_THREE(name, pair, value)                                            \
  __DT_BOTH_API __DT_ONE name(__DT_ONE a, __DT_ONE b, __DT_ONE c) { return value; } \
  __DT_BOTH_API __DT_TWO pair(__DT_TWO a, __DT_TWO b, __DT_TWO c) {                 \
    return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)};                              \
  }
#define __DT_WITH_BITS(bits) __DT_ONE(__DT_RAW{(unsigned short)(bits)})
#define __DT_SATURATED(value) __DT_ONE(float(value) > 0 ? fminf(float(value), 1) : 0.0f)
#define __DT_IS_UNORDERED (__hisnan(a) || __hisnan(b))

__DT_BOTH bool __hisnan(__DT_ONE a) { return float(a) != float(a); }
__DT_BOTH int __hisinf(__DT_ONE a) { return (float(a) == INFINITY) - (float(a) == -INFINITY); }
__DT_BOTH __DT_TWO __hisnan2(__DT_TWO a) {
  return {__DT_ONE(float(__hisnan(a.x))), __DT_ONE(float(__hisnan(a.y)))};
}
__DT_OF_ONE(__hneg, __hneg2, __DT_WITH_BITS(a.__x ^ 0x8000))
__DT_OF_ONE(__habs, __habs2, __DT_WITH_BITS(a.__x & 0x7fff))
__DT_OF_TWO(__hdiv, __h2div, __DT_ONE(float(a) / float(b)))
/* Equal values differ at most in the sign of zero, and +0 counts as the greater. */
__DT_OF_TWO(__hmin, __hmin2, float(a) == float(b) ? __DT_WITH_BITS(a.__x | b.__x)
            : __DT_ONE(fminf(float(a), float(b))))
__DT_OF_TWO(__hmax, __hmax2, float(a) == float(b) ? __DT_WITH_BITS(a.__x & b.__x)
            : __DT_ONE(fmaxf(float(a), float(b))))
__DT_OF_TWO(__hmin_nan, __hmin2_nan, __DT_IS_UNORDERED ? __DT_WITH_BITS(0x7fff) : __hmin(a, b))
__DT_OF_TWO(__hmax_nan, __hmax2_nan, __DT_IS_UNORDERED ? __DT_WITH_BITS(0x7fff) : __hmax(a, b))
#define __DT_VARIANTS(name)                                     \
  __DT_OF_TWO(__h##name##_rn, __h##name##2_rn, __h##name(a, b)) \
  __DT_OF_TWO(__h##name##_sat, __h##name##2_sat, __DT_SATURATED(__h##name(a, b)))
__DT_VARIANTS(add) __DT_VARIANTS(sub) __DT_VARIANTS(mul)
#undef __DT_VARIANTS
__DT_OF_THREE(__hfma_sat, __hfma2_sat, __DT_SATURATED(__hfma(a, b, c)))
__DT_OF_THREE(__hfma_relu, __hfma2_relu, __hmax_nan(__hfma(a, b, c), __DT_WITH_BITS(0)))
__DT_BOTH_API __DT_TWO __hcmadd(__DT_TWO a, __DT_TWO b, __DT_TWO c) {
  return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

#define __DT_TEST(name, test)                                                            \
  __DT_BOTH_API bool __h##name(__DT_ONE a, __DT_ONE b) { return test; }                  \
  __DT_BOTH_API bool __hb##name##2(__DT_TWO a, __DT_TWO b) {                             \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                   \
  }                                                                                      \
  __DT_BOTH_API __DT_TWO __h##name##2(__DT_TWO a, __DT_TWO b) {                          \
    return {__DT_ONE(float(__h##name(a.x, b.x))), __DT_ONE(float(__h##name(a.y, b.y)))}; \
  }                                                                                      \
  __DT_BOTH_API unsigned __h##name##2_mask(__DT_TWO a, __DT_TWO b) {                     \
    return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u;            \
  }
#define __DT_TESTS(name, sign)                                  \
  __DT_TEST(name, !__DT_IS_UNORDERED && float(a) sign float(b)) \
  __DT_TEST(name##u, __DT_IS_UNORDERED || float(a) sign float(b))
__DT_TESTS(eq, ==) __DT_TESTS(ne, !=) __DT_TESTS(lt, <) __DT_TESTS(le, <=) __DT_TESTS(gt, >)
__DT_TESTS(ge, >=)
#undef __DT_TESTS
#undef __DT_TEST

#define __DT_OPERATOR(type, sign, function)                                                 \
  __DT_BOTH_API type operator sign(const type &a, const type &b) { return function(a, b); } \
  __DT_BOTH_API type &operator sign##=(type &a, const type &b) { return a = function(a, b); }
#define __DT_STEP(type, sign, function, one)                                  \
  __DT_BOTH_API type &operator sign(type &a) { return a = function(a, one); } \
  __DT_BOTH_API type operator sign(type &a, int) {                            \
    type before = a;                                                          \
    sign a;                                                                   \
    return before;                                                            \
  }
#define __DT_COMPARE(type, sign, function) \
  __DT_BOTH_API bool operator sign(const type &a, const type &b) { return function(a, b); }
#define __DT_ALL_OPERATORS(type, n, both, divide, one)                     \
  __DT_OPERATOR(type, +, __hadd##n) __DT_OPERATOR(type, -, __hsub##n)      \
  __DT_OPERATOR(type, *, __hmul##n) __DT_OPERATOR(type, /, divide)         \
  __DT_STEP(type, ++, __hadd##n, one) __DT_STEP(type, --, __hsub##n, one)  \
  __DT_COMPARE(type, ==, both##eq##n) __DT_COMPARE(type, !=, both##neu##n) \
  __DT_COMPARE(type, <, both##lt##n) __DT_COMPARE(type, <=, both##le##n)   \
  __DT_COMPARE(type, >, both##gt##n) __DT_COMPARE(type, >=, both##ge##n)   \
  __DT_BOTH_API type operator+(const type &a) { return a; }                \
  __DT_BOTH_API type operator-(const type &a) { return __hneg##n(a); }
#ifdef __DT_OPERATORS
__DT_ALL_OPERATORS(__DT_ONE, , __h, __hdiv, __DT_ONE(1.0f))
#endif
#ifdef __DT_PAIR_OPERATORS
__DT_ALL_OPERATORS(__DT_TWO, 2, __hb, __h2div, __DT_NAME(__float2, 2_rn)(1))
#endif
