/* The two precisions, and arithmetic on pairs of numbers, which have twice the digits. */

#define INLINE static __DT_DEVICE
/* Calls keep the PTX short. src/hardware inlines them, except in the namespace `rare`. */
#define SHARED static __device__ __attribute__((noinline))
#define GENERIC template <class T>

GENERIC constexpr bool IS_SINGLE = sizeof(T) == 4;
GENERIC using Word = std::conditional_t<IS_SINGLE<T>, int, long long>;
GENERIC constexpr int FRACTION_BITS = IS_SINGLE<T> ? 23 : 52;
GENERIC constexpr int BIAS = IS_SINGLE<T> ? 127 : 1023;
GENERIC constexpr T LEAST_NORMAL = IS_SINGLE<T> ? 0x1p-126 : 0x1p-1022;
/* From here on, all numbers are whole. */
GENERIC constexpr T WHOLE = IS_SINGLE<T> ? 0x1p23 : 0x1p52;
/* A sum with this rounds a smaller number to an integer, which is then in the low bits. */
GENERIC constexpr T ROUNDER = T(1.5) * WHOLE<T>;

GENERIC INLINE Word<T> word(T x) { return bits<Word<T>>(x); }
GENERIC INLINE T power_of_two(int n) { return bits<T>(Word<T>(n + BIAS<T>) << FRACTION_BITS<T>); }
GENERIC INLINE bool is_finite(T x) { return fabs(x) < T(INFINITY); }
GENERIC INLINE bool is_negative(T x) { return word(x) < 0; }

/* clang makes six instructions of C's function. */
INLINE float copysign(float size, float sign) {
  asm("copysign.f32 %0, %1, %2;" : "=f"(size) : "f"(sign), "f"(size));
  return size;
}
INLINE double copysign(double size, double sign) {
  asm("copysign.f64 %0, %1, %2;" : "=d"(size) : "d"(sign), "d"(size));
  return size;
}

/* Whether x is finite and above 0, in one comparison. */
GENERIC INLINE bool is_positive(T x) {
  using Unsigned = std::make_unsigned_t<Word<T>>;
  return Unsigned(word(x)) - 1 < Unsigned(word(T(INFINITY))) - 1;
}

/* x 2^n, for n up to twice the range of exponents. Only the second product rounds. */
GENERIC INLINE T scaled(T x, int n) {
  return x * power_of_two<T>(n >> 1) * power_of_two<T>(n - (n >> 1));
}

GENERIC struct Split { T fraction; int exponent; };

/* A finite x > 0, with a fraction from `least` to twice that. */
GENERIC INLINE Split<T> split(T x, T least) {
  bool is_tiny = x < LEAST_NORMAL<T>;
  Word<T> all = word(is_tiny ? x * WHOLE<T> : x);
  Word<T> exponent = (all - word(least)) & -(Word<T>(1) << FRACTION_BITS<T>);
  return {bits<T>(all - exponent),
          int(exponent >> FRACTION_BITS<T>) - (is_tiny ? FRACTION_BITS<T> : 0)};
}

/* The GPU's instruction, which is good for 20 bits and takes subnormal numbers for 0. */
INLINE float first_reciprocal(float x) { return __nvvm_rcp_approx_ftz_f(x); }
INLINE double first_reciprocal(double x) { return __nvvm_rcp_approx_ftz_d(x); }
/* These are within an ulp, for normal operands and results. */
INLINE float reciprocal(float x) { return first_reciprocal(x); }
INLINE double reciprocal(double x) {
  double guess = first_reciprocal(x), error = fma(-x, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
}
GENERIC INLINE T quotient(T x, T y) {
  T inverse = reciprocal(y), guess = x * inverse;
  return fma(fma(-guess, y, x), inverse, guess);
}

GENERIC INLINE T polynomial(T, T last) { return last; }
template <class T, class... Rest> INLINE T polynomial(T x, T first, Rest... rest) {
  return fma(polynomial(x, rest...), x, first);
}

GENERIC struct Pair { T high, low; };

GENERIC INLINE T rounded(Pair<T> x) { return x.high + x.low; }
/* These three are exact, the first only if x is 0 or has no smaller exponent than y. */
GENERIC INLINE Pair<T> ordered_sum(T x, T y) { return {x + y, x - (x + y) + y}; }
GENERIC INLINE Pair<T> sum(T x, T y) {
  T high = x + y, of_y = high - x;
  return {high, (x - (high - of_y)) + (y - of_y)};
}
GENERIC INLINE Pair<T> product(T x, T y) { return {x * y, fma(x, y, -(x * y))}; }

GENERIC INLINE Pair<T> operator-(Pair<T> x) { return {-x.high, -x.low}; }
GENERIC INLINE Pair<T> operator+(Pair<T> x, Pair<T> y) {
  Pair<T> highs = sum(x.high, y.high);
  return {highs.high, highs.low + (x.low + y.low)};
}
GENERIC INLINE Pair<T> operator+(Pair<T> x, T y) {
  Pair<T> highs = sum(x.high, y);
  return {highs.high, highs.low + x.low};
}
GENERIC INLINE Pair<T> operator*(Pair<T> x, T y) {
  Pair<T> highs = product(x.high, y);
  return {highs.high, fma(x.low, y, highs.low)};
}
GENERIC INLINE T quotient(Pair<T> x, Pair<T> y) {
  T inverse = reciprocal(y.high), guess = x.high * inverse;
  return fma(fma(-guess, y.low, fma(-guess, y.high, x.high) + x.low), inverse, guess);
}

/* A number as the sum of three. */
struct Constant { double high, middle, low; };

GENERIC INLINE Pair<T> pair(Constant c) { return {T(c.high), T(c.high - T(c.high) + c.middle)}; }
/* What the pair leaves out. */
GENERIC INLINE T rest(Constant c) {
  return IS_SINGLE<T> ? c.high - T(c.high) - pair<T>(c).low + c.middle : c.low;
}
