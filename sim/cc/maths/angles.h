/* The trigonometric functions and their inverses. */

/* An angle is `quarters` right angles and the rest. Only the low two bits of the first count. */
GENERIC struct Angle { T rest; int quarters; };

namespace rare {
/* Payne and Hanek's reduction, for |x| >= 2^16. The bits of 2 / pi above the 192 that it takes give
   whole turns, and those below are too small to matter. */
SHARED Angle<double> huge_angle(double x) {
  if (!is_finite(x)) return {NAN, 0};
  u64 digits = (word(x) & ((1ull << 52) - 1)) | 1ull << 52;
  unsigned first = unsigned(word(x) >> 52 & 2047) - 1013;
  const u64 *table = TWO_BY_PI_BITS + first / 64;
  auto window = [&](int i) {
    return table[i] << first % 64 | table[i + 1] >> 1 >> (63 - first % 64);
  };
  u64 carried = __umul64hi(digits, window(2)), low = digits * window(1) + carried;
  u64 high = digits * window(0) + __umul64hi(digits, window(1)) + (low < carried);
  int quarters = (high + (1ull << 61)) >> 62;
  high = high << 2 | low >> 62, low <<= 2;
  bool is_short = (long long)high < 0;
  if (is_short) high = ~high, low = ~low;
  /* No double is so near to a right angle that all of `high` is 0. */
  int zeros = __clzll(high);
  constexpr u64 QUARTER_PI = u64(PI.high * 0x1p62) + u64(PI.middle * 0x1p62);
  u64 size = __umul64hi(high << zeros | low >> (64 - zeros), QUARTER_PI);
  double rest = double(size) * power_of_two<double>(-63 - zeros);
  return {is_short != (x < 0) ? -rest : rest, x < 0 ? -quarters : quarters};
}
}

GENERIC SHARED Angle<T> angle(T x) {
  if (__builtin_expect(fabs(x) > (IS_SINGLE<T> ? 0x1p17f : 0x1p31f), false)) {
    Angle<double> huge = rare::huge_angle(x);
    return {T(huge.rest), huge.quarters};
  }
  T shifted = fma(x, T(TWO_BY_PI.high), ROUNDER<T>), quarters = shifted - ROUNDER<T>;
  x = fma(quarters, pair<T>(PI).high / -2, x);
  x = fma(quarters, pair<T>(PI).low / -2, x);
  return {fma(quarters, rest<T>(PI) / -2, x), int(word(shifted))};
}

GENERIC INLINE T in_quarter(int quarters, T sine, T cosine) {
  T size = quarters & 1 ? cosine : sine;
  return quarters & 2 ? -size : size;
}
GENERIC SHARED T sine(T x, int quarters) {
  T square = x * x;
  return in_quarter(quarters, fma(square * sin_tail(square), x, x),
                    fma(square, cos_tail(square), T(1)));
}
GENERIC INLINE T sin(T x) {
  Angle<T> a = angle(x);
  T result = sine(a.rest, a.quarters);
  return x == 0 ? x : result;
}
GENERIC INLINE T cos(T x) {
  Angle<T> a = angle(x);
  return sine(a.rest, a.quarters + 1);
}
GENERIC INLINE T tan(T x) {
  Angle<T> a = angle(x);
  T square = a.rest * a.rest, factor = square * tan_tail(square);
  T tangent = fma(factor, a.rest, a.rest);
  if (!(a.quarters & 1)) return x == 0 ? x : tangent;
  if (IS_SINGLE<T>) return -reciprocal(tangent);
  return quotient<T>({-1, -T(0)}, {tangent, fma(factor, a.rest, a.rest - tangent)});
}

/* The sine of pi x and `more` right angles. It is +0 where it is 0. */
GENERIC SHARED T sine_of_half_turns(T x, int more) {
  /* The larger numbers are all even. */
  if (fabs(x) > 2 * WHOLE<T>) x *= 0;
  T quarters = rint(2 * x), rest = fma(quarters, T(-0.5), x), square = rest * rest;
  T sine = fma(rest, T(PI.high), rest * sinpi_tail(square));
  return in_quarter(int(Word<T>(quarters)) + more, sine, fma(square, cospi_tail(square), T(1))) + 0;
}
GENERIC INLINE T sinpi(T x) {
  T result = sine_of_half_turns(x, 0);
  return result == 0 ? x * 0 : result;
}
GENERIC INLINE T cospi(T x) { return sine_of_half_turns(x, 1); }

/* asin(x) for x up to a half, and past that acos(x) / 2, as a first term and a smaller rest. */
GENERIC SHARED Pair<T> arcsine_terms(T x) {
  T square = x * x;
  if (x > T(0.5)) square = fma(x, T(-0.5), T(0.5)), x = sqrt(square);
  return {x, square * asin_tail(square) * x};
}
/* So many right angles, plus `factor` times the terms. */
GENERIC INLINE T from_right_angles(T quarters, T factor, Pair<T> terms) {
  return fma(factor, terms.high, quarters * (pair<T>(PI).high / 2)) +
         fma(factor, terms.low, quarters * (pair<T>(PI).low / 2));
}
GENERIC INLINE T asin(T x) {
  Pair<T> terms = arcsine_terms(fabs(x));
  return copysign(fabs(x) > T(0.5) ? from_right_angles<T>(1, -2, terms) : rounded(terms), x);
}
GENERIC INLINE T acos(T x) {
  Pair<T> terms = arcsine_terms(fabs(x));
  if (fabs(x) > T(0.5)) return from_right_angles<T>(x < 0 ? 2 : 0, copysign(T(2), x), terms);
  return from_right_angles<T>(1, -copysign(T(1), x), terms);
}

/* For x from 0 to 1. */
GENERIC SHARED T arctangent(T x) { return fma(x * x * atan_tail(x * x), x, x); }
/* Half a turn times `share`, less x. */
GENERIC INLINE T short_of(T share, T x) {
  return share * pair<T>(PI).high + (share * pair<T>(PI).low - x);
}
GENERIC INLINE T atan(T x) {
  T size = fabs(x), small = arctangent(size > 1 ? reciprocal(fmin(size, T(0x1p100))) : size);
  return copysign(size > 1 ? short_of(T(0.5), small) : small, x);
}
GENERIC INLINE T atan2(T y, T x) {
  if (x != x || y != y) return x + y;
  T larger = fmax(fabs(x), fabs(y)), smaller = fmin(fabs(x), fabs(y));
  T result = arctangent(smaller == larger ? T(larger != 0) : smaller / larger);
  if (fabs(y) > fabs(x)) result = short_of(T(0.5), is_negative(x) ? -result : result);
  else if (is_negative(x)) result = short_of(T(1), result);
  return copysign(result, y);
}

INLINE float native_sin(float x) { return __nvvm_sin_approx_f(x); }
INLINE float native_cos(float x) { return __nvvm_cos_approx_f(x); }
INLINE float native_tan(float x) { return __nvvm_div_approx_f(native_sin(x), native_cos(x)); }
