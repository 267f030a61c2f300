/* Functions whose results are exact, and roots. */

GENERIC SHARED Split<T> parts(T x) {
  if (!is_positive(fabs(x))) return {x, 0};
  Split<T> size = split(fabs(x), T(0.5));
  return {copysign(size.fraction, x), size.exponent};
}
GENERIC INLINE T frexp(T x) { return parts(x).fraction; }
GENERIC INLINE int frexp_exponent(T x) { return parts(x).exponent; }
GENERIC INLINE int ilogb(T x) {
  return x == 0 ? INT_MIN : is_finite(x) ? parts(x).exponent - 1 : INT_MAX;
}
GENERIC INLINE T logb(T x) {
  return x == 0 ? -T(INFINITY) : is_finite(x) ? T(parts(x).exponent - 1) : fabs(x);
}

INLINE int clamped(int n, int most) { return n > most ? most : n < -most ? -most : n; }
GENERIC SHARED T ldexp(T x, int n) {
  Split<T> own = parts(x);
  return scaled(own.fraction, clamped(own.exponent + clamped(n, 4096), BIAS<T> + 64));
}

/* With a whole half, the sum would round the number just below a half up to 1. */
GENERIC INLINE T round(T x) { return trunc(x + copysign(bits<T>(word(T(0.5)) - 1), x)); }
GENERIC INLINE T fdim(T x, T y) { return x <= y ? 0 : x - y; }
GENERIC INLINE T nextafter(T x, T y) {
  if (x != x || y != y) return x + y;
  if (x == y) return y;
  if (x == 0) return copysign(bits<T>(Word<T>(1)), y);
  return bits<T>(word(x) + ((x < y) == (x > 0) ? 1 : -1));
}

GENERIC struct Division { T left; unsigned count; };

/* Long division of x >= 0 by y >= 0. Each step takes as many bits as a quotient holds exactly. */
GENERIC SHARED Division<T> divided(T x, T y) {
  if (!is_finite(x) || !(y > 0)) return {T(NAN), 0};
  unsigned count = 0;
  while (x >= y) {
    int shift = 0;
    T step = y;
    if (x >= y * WHOLE<T>) {
      shift = parts(x).exponent - parts(y).exponent - FRACTION_BITS<T> + 1;
      step = ldexp(y, shift);
    }
    T times = trunc(x / step);
    x = fma(-times, step, x);
    if (x < 0) x += step, times -= 1;
    if (shift < 32) count += unsigned(Word<T>(times)) << shift;
  }
  return {x, count};
}
GENERIC INLINE T fmod(T x, T y) { return copysign(divided(fabs(x), fabs(y)).left, x); }

/* The same with the quotient rounded to the nearest, and a tie to even. */
GENERIC INLINE Division<T> divided_evenly(T x, T y) {
  Division<T> down = divided(x, y);
  T gap = y - down.left;
  bool is_up = down.left > gap || (down.left == gap && down.count & 1);
  return {is_up ? -gap : down.left, down.count + is_up};
}
GENERIC INLINE T remainder(T x, T y) {
  T left = divided_evenly(fabs(x), fabs(y)).left;
  return is_negative(x) ? -left : left;
}
/* The executor keeps seven bits. */
GENERIC INLINE int remquo_quotient(T x, T y) {
  int count = divided_evenly(fabs(x), fabs(y)).count & 127;
  return is_negative(x) != is_negative(y) ? -count : count;
}

INLINE float rsqrt(float x) { return __nvvm_rsqrt_approx_f(x); }
INLINE double rsqrt(double x) { return __nvvm_rsqrt_approx_d(x); }

GENERIC INLINE T hypot(T x, T y) {
  T larger = fmax(fabs(x), fabs(y));
  /* A power of two that keeps the squares in range. */
  int exponent = clamped(int(word(larger) >> FRACTION_BITS<T>) - BIAS<T>, BIAS<T> - 1);
  x *= power_of_two<T>(-exponent), y *= power_of_two<T>(-exponent);
  return larger == T(INFINITY) ? larger : sqrt(fma(x, x, y * y)) * power_of_two<T>(exponent);
}

GENERIC INLINE T cbrt(T x) {
  if (!is_positive(fabs(x))) return x + x;
  Split<T> size = split(fabs(x), T(1));
  int third = size.exponent / 3;
  T cube = size.fraction * power_of_two<T>(size.exponent - 3 * third);
  T slope = __nvvm_ex2_approx_ftz_f(__nvvm_lg2_approx_ftz_f(cube) * (-2.0f / 3));
  T root = cube * slope;
  for (int step = 0; step < (IS_SINGLE<T> ? 1 : 2); step++)
    root = fma(fma(-root * root, root, cube), slope * T(1.0 / 3), root);
  return copysign(root * power_of_two<T>(third), x);
}
