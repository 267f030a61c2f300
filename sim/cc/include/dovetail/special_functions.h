/* The inverse error functions and the Bessel functions, all computed in double precision. */
#pragma once

#include "extra_maths.h"

__DT_BOTH_API double erfcx(double x) {
  if (!(x >= 25)) {
    double square = x * x;
    if (x < -27) return HUGE_VAL;
    return exp(square) * erfc(x) * (1 + fma(x, x, -square));
  }
  /* The asymptotic series, since the factors would leave the range. */
  double sum = 1;
  for (int k = 8; k > 0; k--) sum = 1 - sum * (k - 0.5) / x / x;
  return sum * (M_2_SQRTPI / 2) / x;
}

namespace __dovetail {
/* Newton's method for erf(x) = y, with |y| up to a half. */
__DT_BOTH_API double central_erfinv(double y) {
  double x = y / M_2_SQRTPI * (1 + M_PI / 12 * y * y);
  for (int step = 0; step < 3; step++) x -= (erf(x) - y) * exp(x * x) / M_2_SQRTPI;
  return y == 0 ? y : x;
}

/* The same for log(erfc(x)) = log(y), with y up to a half. That is concave, so it converges. */
__DT_BOTH_API double tail_erfcinv(double y) {
  if (y == 0) return HUGE_VAL;
  double target = log(y), x = sqrt(-target - 0.5 * log(-M_PI * target));
  for (int step = 0; step < 5; step++) {
    double scaled = erfcx(x);
    x += (log(scaled) - fma(x, x, target)) * scaled / M_2_SQRTPI;
  }
  return x;
}
}

__DT_BOTH_API double erfinv(double y) {
  if (fabs(y) <= 0.5) return __dovetail::central_erfinv(y);
  return copysign(__dovetail::tail_erfcinv(1 - fabs(y)), y);
}
__DT_BOTH_API double erfcinv(double y) {
  return y < 0.5 ? __dovetail::tail_erfcinv(y) : erfinv(1 - y);
}
__DT_BOTH_API double normcdfinv(double p) { return 0 - M_SQRT2 * erfcinv(2 * p); }
__DT_BOTH_API double normcdf(double x) {
  double z = -x * M_SQRT1_2, value = erfc(z) / 2;
  /* Far into the tail, the rounding of `z` shows. The constant is that of M_SQRT1_2. */
  double lost = fma(-x, M_SQRT1_2, -z) + x * 4.833646656726457e-17;
  return z > 1 && z < 30 ? value * (1 - 2 * z * lost) : value;
}

namespace __dovetail {
struct bessel_pair { double j, y; };

/* Hankel's expansion of the order 0 or 1, for x from 25 on. */
__DT_DEVICE_API bessel_pair far_bessel(int order, double x) {
  if (__builtin_isinf(x)) return {0, 0};
  double p = 1, q = 0, term = 1;
  for (int k = 1; k < 24; k += 2) {
    q += term *= (4 * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
    p += term *= ((2 * k + 1) * (2 * k + 1) - 4 * order) / (8 * (k + 1) * x);
  }
  double sum = cos(x) + sin(x), difference = sin(x) - cos(x), scale = rsqrt(x) * (M_2_SQRTPI / 2);
  double cosine = order ? difference : sum, sine = order ? -sum : difference;
  return {scale * (p * cosine - q * sine), scale * (p * sine + q * cosine)};
}

/* Miller's recurrence gives J of any order, and Neumann's series in the same values Y of 0 or 1. */
__DT_DEVICE_API bessel_pair near_bessel(int order, double x) {
  double logarithm = log(x) + (0.5772156649015329 - M_LN2);
  if (x < 1e-9) {
    double j = pow(x / 2, double(order)) / tgamma(order + 1.0);
    return {j, M_2_PI * (order ? -1 / x : logarithm)};
  }
  double top = fmax(double(order), x), above = 0, value = 1, wanted = 0, sum = 0, even = 0, odd = 0;
  for (int n = int(top + 20 + 6 * sqrt(top)); n > 0; n--) {
    int k = n / 2;
    double signed_value = k % 2 ? -value : value;
    if (n == order) wanted = value;
    if (n % 2 == 0) sum += 2 * value, even += signed_value / k;
    else if (k) odd += signed_value * n / (k * (k + 1.0));
    double below = 2.0 * n / x * value - above, scale = fabs(below) > 0x1p300 ? 0x1p-300 : 1;
    above = value * scale, value = below * scale;
    wanted *= scale, sum *= scale, even *= scale, odd *= scale;
  }
  double y = order ? (logarithm - 1) * above - value / x - odd : logarithm * value - 2 * even;
  return {(order ? wanted : value) / (sum + value), M_2_PI * y / (sum + value)};
}

/* For x from 0 on. The recurrence upwards is stable for Y, and for J while the order is below x. */
__DT_DEVICE_API double bessel(bool second, int order, double x) {
  if (order < 0 || !(x >= 0)) return NAN;
  if (!second && (x < 25 || order > x)) return near_bessel(order, x).j;
  double values[2];
  for (int n = 0; n < 2; n++) {
    bessel_pair pair = x < 25 ? near_bessel(n, x) : far_bessel(n, x);
    values[n] = second ? pair.y : pair.j;
  }
  double below = values[0], value = values[order > 0];
  for (int n = 1; n < order && !__builtin_isinf(value); n++) {
    double above = 2.0 * n / x * value - below;
    below = value, value = above;
  }
  return value;
}

/* I of the order 0 or 1: the power series, or from 25 on the asymptotic one. */
__DT_BOTH_API double modified_bessel(int order, double x) {
  double sum = 1, term = 1;
  if (x < 25) {
    for (int k = 1; k < 60; k++) sum += term *= x * x / (4 * k * (k + order));
    return order ? sum * x / 2 : sum;
  }
  for (int k = 1; k < 24; k++) sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
  return __builtin_isinf(x) ? x : exp(x / 2) * sum * rsqrt(2 * M_PI * x) * exp(x / 2);
}
}

static __DT_DEVICE double jn(int n, double x) {
  double value = __dovetail::bessel(false, n, fabs(x));
  return n % 2 && __builtin_signbit(x) ? -value : value;
}
static __DT_DEVICE double yn(int n, double x) { return __dovetail::bessel(true, n, x); }
static __DT_DEVICE float jnf(int n, float x) { return jn(n, x); }
static __DT_DEVICE float ynf(int n, float x) { return yn(n, x); }
#define __DT_BESSEL(kind, order)                                                \
  static __DT_DEVICE double kind##order(double x) { return kind##n(order, x); } \
  static __DT_DEVICE float kind##order##f(float x) { return kind##n(order, x); }
__DT_BESSEL(j, 0) __DT_BESSEL(j, 1) __DT_BESSEL(y, 0) __DT_BESSEL(y, 1)
#undef __DT_BESSEL
__DT_BOTH_API double cyl_bessel_i0(double x) { return __dovetail::modified_bessel(0, fabs(x)); }
__DT_BOTH_API double cyl_bessel_i1(double x) {
  return copysign(__dovetail::modified_bessel(1, fabs(x)), x);
}

#define __DT_ROUNDED(name)                                         \
  __DT_BOTH_API float name##f(float x) { return name(double(x)); } \
  __DT_FOR_FLOAT(name)
__DT_ROUNDED(erfcx) __DT_ROUNDED(erfinv) __DT_ROUNDED(erfcinv) __DT_ROUNDED(normcdf)
__DT_ROUNDED(normcdfinv) __DT_ROUNDED(cyl_bessel_i0) __DT_ROUNDED(cyl_bessel_i1)
#undef __DT_ROUNDED
