// Applies the device's library to edge values. For each exact function it prints a hash of the results,
// and for the others the results. h100.txt is what it prints when built by nvcc 12.9 and run on an H100.
// With an argument it prints every result.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <stdio.h>
namespace cg = cooperative_groups;
typedef unsigned long long u64;

#define MODES(f, ...) X(f##_rn(__VA_ARGS__)) X(f##_rz(__VA_ARGS__)) X(f##_ru(__VA_ARGS__)) X(f##_rd(__VA_ARGS__))
#define SIMD(f) X(f##2(i, j)) X(f##4(i, j))
#define SIGNS(f) SIMD(f##s) SIMD(f##u)
#define SMALL(name, a, b, c, p, q) \
  X(a) MODES(__float2##name, x) X(__double2##name(d)) X(__int2##name##_rn(i)) X(__ll2##name##_ru(l)) \
  X(__##name##2int_rn(a)) X(__##name##2ushort_rd(a)) X(__##name##2ll_rz(a)) X(a + b) X(a - b) X(a * b) \
  X(__hfma(a, b, c)) X(__hadd_sat(a, b)) X(__hfma_relu(a, b, c)) X(__hmax(a, b)) X(__hmin_nan(a, b)) \
  X(-a) X(a != b) X(__hne(a, b)) X(__hltu(a, b)) X(__hisinf(a)) X(hrint(a)) X((p * q).y) X((p - q).x) \
  X(__hfma2(p, q, p).y) X(__hge2(p, q).x) X(__hgt2_mask(p, q)) X(p == q) X(__hcmadd(p, q, p).x)
#define GROUP(g) \
  X(g.thread_rank()) X(g.size()) X(g.shfl(d, 1)) X(g.any(i > 99)) X(g.all(i)) \
  X(cg::reduce(g, i, cg::plus<unsigned>())) X(cg::reduce(g, l, cg::less<long long>())) \
  X(cg::inclusive_scan(g, i)) X(cg::exclusive_scan(g, i))
#define LANES(g) GROUP(g) X(g.shfl_up(i, 3)) X(g.ballot(i & 1)) X(g.match_any(i & 3))

#define EXACT \
  MODES(__fadd, x, y) MODES(__fmul, x, y) MODES(__fdiv, x, y) MODES(__fsqrt, x) MODES(__fmaf, x, y, z) \
  MODES(__dsub, d, e) MODES(__drcp, d) MODES(__float2int, x) MODES(__ull2float, l) MODES(__double2float, d) \
  MODES(__double2ull, d) X(__saturatef(x)) X(__frsqrt_rn(x)) X(__double2hiint(e)) X(__hiloint2double(i >> 2, j)) \
  X(roundf(x)) X(rint(d)) X(lroundf(x)) X(llrint(d)) X(fmodf(x, y)) X(remainder(d, e)) X(fdimf(x, y)) \
  X(ldexpf(x, int(i))) X(scalbn(d, int(j))) X(ilogbf(x)) X(logb(d)) X(nextafterf(x, y)) X(copysignf(2, y)) \
  X(modff(x, &spare)) X(frexpf(x, &whole)) X(whole) X(std::sqrt(x)) X(std::abs(l)) X(bool(isinf(x))) \
  X(min(int(i), j)) X(max(l, 5ll)) X(min(x, 1.5)) X(abs(int(i))) \
  X(__popcll(l)) X(__clz(i)) X(__clzll(l)) X(__ffs(i)) X(__brevll(l)) X(__byte_perm(i, j, i + j)) \
  X(__mul24(i, j)) X(__umul24(i, j)) X(__mulhi(i, j)) X(__umul64hi(l, l)) X(__sad(i, j, 7)) \
  X(__hadd(int(i), int(j))) X(__urhadd(i, j)) X(__funnelshift_l(i, j, j)) X(__funnelshift_rc(i, j, j)) \
  X(__dp4a(int(i), int(j), 3)) X(__dp2a_hi(i, j, 3u)) X(__fns(i, j % 32, 2)) \
  SIMD(__vadd) SIMD(__vsub) SIMD(__vaddss) SIMD(__vaddus) SIMD(__vsubss) SIMD(__vsubus) SIMD(__vhaddu) \
  SIMD(__vcmpeq) SIMD(__vsetne) SIGNS(__vmin) SIGNS(__vavg) SIGNS(__vabsdiff) SIGNS(__vsad) \
  SIGNS(__vcmplt) SIGNS(__vsetge) X(__vabs2(i)) X(__vabsss4(i)) X(__vneg4(i)) X(__vnegss2(i)) \
  X(__vimax3_s32_relu(i, j, -4)) X(__viaddmin_u16x2(i, j, 0x70007)) \
  SMALL(half, h, h1, h2, hh, hh1) SMALL(bfloat16, b, b1, b2, bb, bb1) \
  X(__nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E4M3)) X(__nv_cvt_double_to_fp8(d, __NV_NOSAT, __NV_E4M3)) \
  X(__nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E5M2)) X(__nv_cvt_double_to_fp8(d, __NV_NOSAT, __NV_E5M2)) \
  X(__half(__nv_cvt_fp8_to_halfraw(threadIdx.x, __NV_E4M3))) X(__half(__nv_cvt_fp8_to_halfraw(threadIdx.x, __NV_E5M2))) \
  X(__shfl_sync(~0u, l, j, 8)) X(__shfl_up_sync(~0u, x, 3, 16)) X(__shfl_down_sync(~0u, h, 5)) \
  X(__shfl_xor_sync(~0u, d, 9, 8)) X(__match_all_sync(~0u, threadIdx.x / 48, &whole)) \
  X(__reduce_min_sync(~0u, int(i))) X(__syncthreads_count(i & 1)) X(__syncthreads_or(i == 7)) \
  LANES(eight) LANES(odd) GROUP(wide) X(eight.meta_group_rank()) X(eight.shfl_xor(i, 5)) X(wide.meta_group_size()) \
  X(cg::labeled_partition(eight, i % 3).size()) X(cg::tiled_partition(odd, 4).thread_rank())

#define CLOSE \
  X(erfinv(1 / r)) X(erfinv(r / 100)) X(erfcinv(exp(-r * r / 4))) X(erfcx(r)) X(normcdf(r)) X(normcdfinv(fabs(r) / 50)) \
  X(j0(r)) X(j1(r)) X(jn(7, r)) X(jn(50, r)) X(y0(r)) X(y1(r)) X(yn(5, r)) X(cyl_bessel_i0(r)) X(cyl_bessel_i1(r)) \
  X(rcbrt(r)) X(sinpi(r)) X(rnorm3d(r, 2, 3)) X(norm4d(r, 1, 2, r)) X(rhypot(r, 1)) X(exp10(r)) X(lgamma(r)) \
  X(std::pow(r, 3)) X(std::atan2(r, 2)) X(std::tanh(r / 9)) X(log1p(r)) X(rsqrt(r)) \
  X(std::sin(float(r))) X(erfinvf(r / 50)) X(powf(r, 1.5f)) X(tgammaf(r / 2)) X(normcdff(r / 9)) X(cospif(r))

const int THREADS = 256, POINTS = 10;
__constant__ unsigned WORDS[16] = {0, 1, 7, 32, 200, 0x7f80, 0x8000, 0xffff, 0x800001, 0x1000001,
                                   0x7fffffff, 0x80000000, 0x807f80ff, 0xfedcba98, ~4u, ~0u};
__constant__ double REALS[16] = {0, -0.0, 1, -1.5, 2.5, 0.1, 1.00048828125001, -3e-8, 0.003, 1e-40, 470,
                                 65520, -3e9, 3.4e38, INFINITY, NAN};
__constant__ double PLACES[POINTS] = {0, 1e-10, 0.3, -1, 1.01, -6.7, 13.1, 24.9, 26.3, 49.9};

// Which NaN a function gives is not defined.
template <class T> __device__ u64 bits(T value) { return value; }
__device__ u64 bits(double value) { return value != value ? ~0ull : __double_as_longlong(value); }
__device__ u64 bits(float value) { return bits(double(value)); }
__device__ u64 bits(__half value) { return bits(float(value)); }
__device__ u64 bits(__nv_bfloat16 value) { return bits(float(value)); }

__global__ void exact(u64 *out) {
  unsigned t = threadIdx.x, i = WORDS[t % 16], j = WORDS[t / 16];
  long long l = u64(j) << 32 | i;
  double d = REALS[t % 16], e = REALS[t / 16];
  float x = d, y = e, z = REALS[(t + t / 16) % 16], spare;
  int whole;
  __half h = x, h1 = y, h2 = z;
  __nv_bfloat16 b = x, b1 = y, b2 = z;
  __half2 hh(h, h2), hh1(h1, h1);
  __nv_bfloat162 bb(b, b2), bb1(b1, b1);
  auto wide = cg::tiled_partition<128>(cg::this_thread_block());
  auto eight = cg::tiled_partition<8>(wide);
  auto odd = cg::binary_partition(cg::tiled_partition<32>(wide), t % 3 == 0);
  out += t;
#define X(...) *out = bits(__VA_ARGS__), out += THREADS;
  EXACT
#undef X
}

__global__ void near(double *out) {
  double r = PLACES[threadIdx.x];
  out += threadIdx.x;
#define X(...) *out = __VA_ARGS__, out += POINTS;
  CLOSE
#undef X
}

int main(int count, char **) {
#define X(...) #__VA_ARGS__,
  const char *exact_names[] = {EXACT}, *close_names[] = {CLOSE};
  u64 *words;
  double *reals;
  cudaMallocManaged(&words, sizeof exact_names * THREADS);
  cudaMallocManaged(&reals, sizeof close_names * POINTS);
  exact<<<1, THREADS>>>(words);
  near<<<1, POINTS>>>(reals);
  if (cudaDeviceSynchronize()) return 1;
  for (const char *name : exact_names) {
    u64 hash = 0;
    printf("%s:", name);
    for (int t = 0; t < THREADS; t++, words++) {
      hash = (hash ^ hash >> 29 ^ *words) * 0x9e3779b97f4a7c15 + 1;
      if (count > 1) printf(" %llx", *words);
    }
    printf(" #%016llx\n", hash);
  }
  for (const char *name : close_names) {
    printf("%s:", name);
    for (int t = 0; t < POINTS; t++) printf(" %.17g", *reals++);
    printf("\n");
  }
}
