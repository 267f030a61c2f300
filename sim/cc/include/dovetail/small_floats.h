/* Conversions of floats of 16 and 8 bits, in software. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "../cuda_runtime.h"

namespace __dovetail {
template <class _To, class _From> __DT_BOTH _To same_bits(const _From &from) {
  _To to;
  __builtin_memcpy((void *)&to, &from, sizeof to);
  return to;
}

/* The bits of |x| with `exponent` and `fraction` bits. The exponent has no upper limit here, so a
   result past the format's largest is an overflow. */
__DT_BOTH uint64_t rounded_magnitude(double x, int exponent, int fraction, cudaRoundMode mode) {
  uint64_t bits = same_bits<uint64_t>(x), one = 1;
  int field = int(bits >> 52 & 0x7ff), biased = field - 1023 + (1 << (exponent - 1)) - 1;
  uint64_t significand = (bits & ((one << 52) - 1)) | (field ? one << 52 : 0);
  int shift = 52 - fraction + (biased < 1 ? 1 - biased : 0);
  if (shift > 60) shift = 60;
  uint64_t kept = significand >> shift, lost = significand - (kept << shift),
      half = one << (shift - 1);
  bool up = mode == cudaRoundNearest ? lost + (kept & 1) > half
                                     : lost && mode == (x < 0 ? cudaRoundMinInf : cudaRoundPosInf);
  return (biased < 1 ? 0 : uint64_t(biased - 1) << fraction) + kept + up;
}

/* `x` in a format of 16 bits. */
__DT_BOTH unsigned short rounded16(double x, int fraction, cudaRoundMode mode) {
  if (x != x) return 0x7fff;
  uint64_t infinity = 0x7fff >> fraction << fraction,
      size = rounded_magnitude(x, 15 - fraction, fraction, mode);
  bool outwards = mode == cudaRoundNearest || mode == (x < 0 ? cudaRoundMinInf : cudaRoundPosInf);
  if (size >= infinity) size = outwards || __builtin_isinf(x) ? infinity : infinity - 1;
  return (unsigned short)(size | same_bits<uint64_t>(x) >> 63 << 15);
}

/* The value of finite bits without a sign. */
__DT_BOTH float magnitude(unsigned bits, int exponent, int fraction) {
  int field = int(bits >> fraction), bias = (1 << (exponent - 1)) - 1;
  unsigned significand = field ? bits - (unsigned(field - 1) << fraction) : bits;
  return float(significand) * same_bits<float>(((field ? field : 1) - bias - fraction + 127) << 23);
}

/* A double that rounds to fewer bits as `x` itself would: lost bits leave the last one set. */
__DT_BOTH double sticky(unsigned long long x) {
  return double(x >> 53 ? (x & ~0x7ffull) | (x & 0x7ff ? 0x800 : 0) : x);
}
__DT_BOTH double sticky(long long x) {
  return x < 0 ? -sticky(-(unsigned long long)x) : sticky((unsigned long long)x);
}

/* The same for a * b + c, of values so short that the product is exact. */
__DT_BOTH double sticky_fma(double a, double b, double c) {
  double product = a * b, sum = product + c, part = sum - product;
  double lost = (product - (sum - part)) + (c - part);
  uint64_t bits = same_bits<uint64_t>(sum);
  if (lost != lost || lost == 0 || bits & 1) return sum;
  return same_bits<double>((lost > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

/* As the device converts: with saturation, and NaN as 0, or for 64 bits as the top bit alone. */
template <class _Int> __DT_BOTH _Int whole(float x, cudaRoundMode mode) {
  const bool is_signed = _Int(-1) < _Int(1);
  const _Int top = _Int(1ull << (8 * sizeof(_Int) - 1)), least = is_signed ? top : 0,
      most = _Int(~least);
  if (x != x) return sizeof(_Int) == 8 ? top : 0;
  x = mode == cudaRoundNearest ? rintf(x) : mode == cudaRoundZero ? truncf(x)
      : mode == cudaRoundPosInf ? ceilf(x) : floorf(x);
  return x <= float(least) ? least : x >= float(most) ? most : _Int(x);
}
}
