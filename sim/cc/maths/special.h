/* The error and gamma functions. */

GENERIC SHARED T erfc(T x) {
  T size = fmin(fabs(x), T(IS_SINGLE<T> ? 10.1 : 27.3));
  T series = scaled_erfc(fma(quotient(size, size + 3), T(2), T(-1)));
  T factor = quotient(ordered_sum(T(1), series), sum(T(1), 2 * size));
  Pair<T> square = product(size, size);
  Split<T> e = split_exp(-square.high, -square.low);
  T tail = scaled(factor * e.fraction, e.exponent);
  return x < 0 ? 2 - tail : x == x ? tail : x;
}

/* For x >= 1, and only as well as its difference from 1 needs. */
INLINE float rough_erfc(float x) { return __nvvm_ex2_approx_ftz_f(log2_erfc(fminf(x, 4))); }
INLINE double rough_erfc(double x) { return erfc(x); }

GENERIC INLINE T erf(T x) {
  return fabs(x) >= 1 ? copysign(1 - rough_erfc(fabs(x)), x) : fma(erf_tail(x * x), x, x);
}

/* Stirling's series serves from here on. */
constexpr int STIRLING_START = 6;

/* gamma(x) is factors / (1 + excess). Below a half, that is gamma(x + 1). */
GENERIC struct Gamma { Pair<T> factors, excess; };

/* For x from -0.5 to STIRLING_START. */
GENERIC SHARED Gamma<T> small_gamma(T x) {
  T offset = x - rint(x);
  Pair<T> factors = {1, 0}, slope = pair<T>(GAMMA_SLOPE);
#pragma nounroll
  for (T factor = x - 1; factor > offset; factor -= 1) factors = factors * factor;
  slope = ordered_sum(slope.high, fma(offset, gamma_tail(offset), slope.low));
  return {factors, (pair<T>(EULER) + slope * offset) * offset};
}

/* log(gamma(x)) for a finite x >= STIRLING_START. */
GENERIC SHARED Pair<T> large_log_gamma(T x) {
  T inverse = reciprocal(fmin(x, T(0x1p100)));
  Pair<T> logarithm = precise_log(x), constant = pair<T>(LN_ROOT_2_PI_BY_E);
  constant.low = fma(inverse, stirling(inverse * inverse), constant.low);
  logarithm.high -= 1;
  /* At this scale nothing overflows, which would turn the low part into a NaN. */
  constexpr T DOWN = 0x1p-10, UP = 0x1p10;
  Pair<T> all = logarithm * fma(x, DOWN, -DOWN / 2) +
                Pair<T>{constant.high * DOWN, constant.low * DOWN};
  all = ordered_sum(all.high, all.low);
  return {all.high * UP, all.low * UP};
}

GENERIC SHARED T positive_gamma(T x) {
  if (x < STIRLING_START) {
    Gamma<T> parts = small_gamma(x);
    T result = quotient(parts.factors, parts.excess + T(1));
    return x <= T(0.5) ? result / x : result;
  }
  return is_finite(x) ? exp(large_log_gamma(x)) : x;
}

GENERIC INLINE T tgamma(T x) {
  if (!(x < T(-0.5))) return positive_gamma(x);
  if (x == trunc(x)) return NAN;
  /* Euler's reflection. gamma(-x) may overflow where the result does not yet vanish. */
  T factor = quotient(pair<T>(PI), product(-x, sine_of_half_turns(x, 0)));
  if (-x < STIRLING_START) return quotient(factor, positive_gamma(-x));
  Pair<T> logarithm = large_log_gamma(-x);
  Split<T> e = split_exp(-logarithm.high, -logarithm.low);
  return logarithm.high < EXP_LIMIT<T> ? scaled(factor * e.fraction, e.exponent) : factor * 0;
}

GENERIC INLINE T lgamma(T x) {
  if (!is_finite(x)) return x * x;
  if (x <= 0 && x == trunc(x)) return INFINITY;
  T positive = x < T(-0.5) ? -x : x;
  Pair<T> result = {0, 0};
  if (positive < STIRLING_START) {
    /* The difference from 1 keeps its digits near the zeros at 1 and 2. */
    Gamma<T> parts = small_gamma(positive);
    Pair<T> above = (parts.factors + T(-1)) + -parts.excess;
    result.high = log1p(quotient(above, parts.excess + T(1)));
    if (positive <= T(0.5)) result.low = -log(fabs(x));
  } else {
    result = large_log_gamma(positive);
  }
  if (x < T(-0.5)) {
    Pair<T> divisor = product(positive, fabs(sine_of_half_turns(x, 0)));
    result = pair<T>(LN_PI) + -precise_log(divisor.high) + -result;
    result.low = fma(-divisor.low, first_reciprocal(divisor.high), result.low);
  }
  return rounded(result);
}
