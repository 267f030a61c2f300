/* Exponentials, logarithms, powers and the hyperbolic functions. */

/* Past this, an exponential is 0 or infinite, whatever factor the functions here give it. */
GENERIC constexpr T EXP_LIMIT = IS_SINGLE<T> ? 150 : 1100;

/* exp(x) is 2^exponent (1 + linear + tail). */
GENERIC struct Exponential { T linear, tail; int exponent; };

/* `shifted` is the exponent plus ROUNDER. */
GENERIC INLINE Exponential<T> exponential(Pair<T> x, T shifted) {
  T exponent = shifted - ROUNDER<T>;
  T linear = fma(exponent, -pair<T>(LN_2).high, x.high);
  T low = fma(exponent, -pair<T>(LN_2).low, x.low), both = linear + low;
  return {linear, fma(both * both, exp_tail(both), low), int(word(shifted) - word(ROUNDER<T>))};
}

/* The fraction is within 0.7 ulp, so a power that can be exact nearly always is. */
GENERIC SHARED Split<T> split_exp(T high, T low) {
  Exponential<T> e = exponential<T>({high, low}, fma(high, T(LOG2_E.high), ROUNDER<T>));
  Pair<T> start = ordered_sum(T(1), e.linear);
  return {start.high + (start.low + e.tail), e.exponent};
}

GENERIC SHARED T exp_of_pair(T high, T low) {
  Split<T> e = split_exp(high, low);
  if (fabs(high) < (IS_SINGLE<T> ? 87 : 708)) return e.fraction * power_of_two<T>(e.exponent);
  if (fabs(high) < EXP_LIMIT<T>) return scaled(e.fraction, e.exponent);
  return high < 0 ? 0 : high + T(INFINITY);
}
GENERIC INLINE T exp(Pair<T> x) { return exp_of_pair(x.high, x.low); }

INLINE double exp(double x) { return exp_of_pair(x, -0.0); }
INLINE double exp2(double x) { return exp(pair<double>(LN_2) * x); }
INLINE double exp10(double x) { return exp(pair<double>(LN_10) * x); }

/* 2^(x factor), by the GPU's instruction. What the exponent cannot hold stays in its operand. */
INLINE float exp2_of_product(float x, Pair<float> factor) {
  constexpr float ZERO = ROUNDER<float> + BIAS<float>;
  float shifted = fminf(fmaxf(__nvvm_fma_rm_f(x, factor.high, ZERO), ZERO - 126), ZERO + 127);
  float fraction = fma(x, factor.low, fma(x, factor.high, ZERO - shifted));
  return __nvvm_ex2_approx_ftz_f(fraction) * bits<float>(bits<unsigned>(shifted) << 23);
}
INLINE float exp(float x) { return exp2_of_product(x, pair<float>(LOG2_E)); }
INLINE float exp2(float x) { return __nvvm_ex2_approx_f(x); }
INLINE float exp10(float x) { return exp2_of_product(x, pair<float>(LOG2_10)); }

GENERIC INLINE T expm1(T x) {
  if (x > (IS_SINGLE<T> ? 88 : 709)) return exp_of_pair(x, T(0));
  /* An exponent of 1 would cancel a bit of any result below a half. */
  T shifted = fabs(x) < T(0.4056) ? ROUNDER<T> : fma(x, T(LOG2_E.high), ROUNDER<T>);
  Exponential<T> e = exponential<T>({x, -T(0)}, shifted);
  T scale = power_of_two<T>(e.exponent);
  return x < -40 ? -1 : x == 0 ? x : fma(e.linear + e.tail, scale, scale - 1);
}

/* The fraction of a logarithm's operand starts here, so that its own logarithm is small. */
GENERIC constexpr T ROOT_OF_HALF = 0.70710678;

/* 2 f / (2 + f), whose odd powers make up log(1 + f). */
GENERIC INLINE Pair<T> log_variable(T f) {
  T inverse = reciprocal(fma(f, T(0.5), T(1))), u = f * inverse;
  return {u, fma(u, f * T(-0.5), f - u) * inverse};
}

/* log(1 + f), as a first term and a smaller rest. */
INLINE Pair<float> log_terms(float f) { return {f, f * log1p_tail(f) * f}; }
SHARED Pair<double> log_terms(double f) {
  Pair<double> u = log_variable(f);
  double square = u.high * u.high;
  return {u.high, fma(square * log_tail(square), u.high, u.low)};
}

GENERIC INLINE T natural_log(T exponent, Pair<T> terms) {
  return fma(exponent, pair<T>(LN_2).high,
             terms.high + fma(exponent, pair<T>(LN_2).low, terms.low));
}
GENERIC INLINE T unless_special(T x, T logarithm) {
  T infinite_or_nan = fma(x, T(INFINITY), T(INFINITY));
  T special = x == 0 ? -T(INFINITY) : infinite_or_nan;
  return is_positive(x) ? logarithm : special;
}
/* The sum of `terms` times `factor`, plus something small. */
GENERIC INLINE T in_base(Pair<T> terms, Pair<T> factor, T added) {
  return fma(terms.high, factor.high,
             fma(terms.low, factor.high, fma(terms.high, factor.low, added)));
}

GENERIC SHARED T log(T x) {
  Split<T> own = split(x, ROOT_OF_HALF<T>);
  return unless_special(x, natural_log(T(own.exponent), log_terms(own.fraction - 1)));
}
GENERIC INLINE T log2(T x) {
  Split<T> own = split(x, ROOT_OF_HALF<T>);
  T small = in_base(log_terms(own.fraction - 1), pair<T>(LOG2_E), -T(0));
  return unless_special(x, own.exponent + small);
}
GENERIC INLINE T log10(T x) {
  Split<T> own = split(x, ROOT_OF_HALF<T>);
  T exponent = own.exponent;
  T small = in_base(log_terms(own.fraction - 1), pair<T>(LOG10_E), exponent * pair<T>(LOG10_2).low);
  return unless_special(x, fma(exponent, pair<T>(LOG10_2).high, small));
}
GENERIC SHARED T log1p(T x) {
  Pair<T> whole = ordered_sum(T(1), x);
  int exponent = (word(whole.high) - word(ROOT_OF_HALF<T>)) >> FRACTION_BITS<T>;
  T fraction = bits<T>(word(whole.high) - (Word<T>(exponent) << FRACTION_BITS<T>));
  Pair<T> terms = log_terms(exponent == 0 ? x : fraction - 1);
  if (exponent != 0) terms.low = fma(whole.low, first_reciprocal(whole.high), terms.low);
  return x == 0 ? x : unless_special(whole.high, natural_log(T(exponent), terms));
}

/* The logarithm of a finite x > 0 with ten more bits, which an exponential then uses up. */
GENERIC SHARED Pair<T> precise_log(T x) {
  Split<T> own = split(x, ROOT_OF_HALF<T>);
  Pair<T> u = log_variable(own.fraction - 1), square = product(u.high, u.high);
  Pair<T> cube = square * u.high, twelfth = pair<T>(TWELFTH);
  Pair<T> factor = ordered_sum(twelfth.high,
                               fma(square.high, precise_log_tail(square.high), twelfth.low));
  Pair<T> tail = cube * factor.high, small = ordered_sum(u.high, tail.high);
  small.low += fma(cube.high, factor.low, tail.low) + fma(u.low * T(0.25), square.high, u.low);
  Pair<T> large = pair<T>(LN_2) * T(own.exponent), all = ordered_sum(large.high, small.high);
  return ordered_sum(all.high, all.low + (large.low + small.low));
}

GENERIC INLINE T pow(T x, T y) {
  T size = fabs(x);
  Pair<T> logarithm = precise_log(size);
  logarithm.high = unless_special(size, logarithm.high);
  T power = exp(logarithm * y);
  if (is_positive(x) && is_finite(y)) return power;
  if (y == 0 || x == 1 || (x == -1 && fabs(y) == T(INFINITY))) return 1;
  if (y != trunc(y)) return x < 0 && is_finite(x) ? T(NAN) : power;
  return y * T(0.5) != trunc(y * T(0.5)) ? copysign(power, x) : power;
}

/* (exp(x) + sign exp(-x)) / 2, for x >= 0. */
GENERIC INLINE T mean_of_exponentials(T x, T sign) {
  Split<T> e = split_exp(x, -T(0));
  T half = scaled(e.fraction, e.exponent - 1);
  if (x < 40) return fma(sign * T(0.25), reciprocal(half), half);
  return x < EXP_LIMIT<T> ? half : x + T(INFINITY);
}
GENERIC INLINE T cosh(T x) { return mean_of_exponentials(fabs(x), T(1)); }
GENERIC INLINE T sinh(T x) {
  T size = fabs(x), square = x * x;
  if (size < 1) return fma(square * sinh_tail(square), x, x);
  return copysign(mean_of_exponentials(size, T(-1)), x);
}

INLINE float exp_of_twice(float x) { return __nvvm_ex2_approx_ftz_f(x * float(2 * LOG2_E.high)); }
INLINE double exp_of_twice(double x) { return exp(fmin(2 * x, 80.0)); }
GENERIC INLINE T tanh(T x) {
  T size = fabs(x), square = x * x;
  return copysign(size >= T(0.85) ? fma(T(-2), reciprocal(exp_of_twice(size) + 1), T(1))
                                  : fma(square * tanh_tail(square), size, size), x);
}

/* Past this, 1 counts for nothing beside x, and x^2 could overflow. */
GENERIC constexpr T LARGE = 16 * WHOLE<T>;

GENERIC INLINE T asinh(T x) {
  T size = fabs(x);
  bool is_large = size > LARGE<T>;
  T more = fma(size, quotient(size, 1 + sqrt(fma(x, x, T(1)))), size);
  return copysign(log1p(is_large ? size : more) + (is_large ? T(LN_2.high) : 0), x);
}
GENERIC INLINE T acosh(T x) {
  T above = x - 1;
  bool is_large = x > LARGE<T>;
  T more = x < 1 ? T(NAN) : above + sqrt(fma(above, above, 2 * above));
  return log1p(is_large ? x : more) + (is_large ? T(LN_2.high) : 0);
}
GENERIC INLINE T atanh(T x) {
  T size = fabs(x);
  if (!(size < 1)) return size == 1 ? x * T(INFINITY) : T(NAN);
  return copysign(T(0.5) * log1p(2 * quotient<T>({size, -T(0)}, ordered_sum(T(1), -size))), x);
}

/* CUDA defines its fast forms by these instructions. */
INLINE float native_exp(float x) { return __nvvm_ex2_approx_f(x * float(LOG2_E.high)); }
INLINE float native_exp10(float x) { return __nvvm_ex2_approx_f(x * float(LOG2_10.high)); }
INLINE float native_log2(float x) { return __nvvm_lg2_approx_f(x); }
INLINE float native_log(float x) { return native_log2(x) * float(LN_2.high); }
INLINE float native_log10(float x) { return native_log2(x) * float(LOG10_2.high); }
INLINE float native_pow(float x, float y) { return __nvvm_ex2_approx_f(y * native_log2(x)); }
