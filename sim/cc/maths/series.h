/* Written by scripts/fit_maths.py. */

constexpr Constant PI = {0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53, -0x1.f1976b7ed8fbcp-109};
constexpr Constant TWO_BY_PI = {0x1.45f306dc9c883p-1, -0x1.6b01ec5417056p-55,
    -0x1.6447e493ad4cep-109};
constexpr Constant LN_2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56, 0x1.7b57a079a1934p-111};
constexpr Constant LN_10 = {0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53, -0x1.9ebae3ae0260cp-107};
constexpr Constant LOG2_E = {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56, -0x1.60bb8a5442ab9p-110};
constexpr Constant LOG2_10 = {0x1.a934f0979a371p+1, 0x1.7f2495fb7fa6dp-53, 0x1.fb699b2d8abfcp-107};
constexpr Constant LOG10_E = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57, 0x1.ee191f71a3012p-112};
constexpr Constant LOG10_2 = {0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59, 0x1.22f04d5a618a8p-114};
constexpr Constant TWELFTH = {0x1.5555555555555p-4, 0x1.5555555555555p-58, 0x1.5555555555555p-112};
constexpr Constant EULER = {0x1.2788cfc6fb619p-1, -0x1.6cb90701fbfabp-58, -0x1.34a95e3133c51p-112};
constexpr Constant GAMMA_SLOPE = {-0x1.4fcf4026afa2ep-1, 0x1.8a3db7a90c42ap-56,
    -0x1.1d648ed05db9dp-112};
constexpr Constant LN_PI = {0x1.250d048e7a1bdp+0, 0x1.7abf2ad8d5088p-57, -0x1.6ccf43244818ap-113};
constexpr Constant LN_ROOT_2_PI_BY_E = {0x1.acfe390c97d69p-2, 0x1.3494bc9001442p-56,
    -0x1.b7f70c13dc1ccp-110};

/* The bits of 2 / pi, after a word of zeros. `const` would use constant memory. */
static __device__ u64 TWO_BY_PI_BITS[] = {0x0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0,
    0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x6492eea09d1921c,
    0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab, 0xf0cfbc209af4361d};

/* (exp(x) - 1 - x) / x^2, from -0.406 to 0.406 */
INLINE float exp_tail(float x) {
  return polynomial(x, 0x1p-1f, 0x1.555552p-3f, 0x1.555498p-5f, 0x1.1114aap-7f, 0x1.6db22cp-10f,
      0x1.9d58ecp-13f);
}

/* (2 atanh(x/2) - x - x^3/12) / x^5, of x^2, from 0 to 0.118 */
INLINE float precise_log_tail(float x) {
  return polynomial(x, 0x1.999a04p-7f, 0x1.24511cp-9f, 0x1.dfdcf2p-12f);
}

/* (sin(x) - x) / x^3, of x^2, from 0 to 0.627 */
INLINE float sin_tail(float x) {
  return polynomial(x, -0x1.555544p-3f, 0x1.1106cep-7f, -0x1.992036p-13f);
}

/* (cos(x) - 1) / x^2, of x^2, from 0 to 0.627 */
INLINE float cos_tail(float x) {
  return polynomial(x, -0x1p-1f, 0x1.55554ap-5f, -0x1.6c0c1ap-10f, 0x1.99e12cp-16f);
}

/* (tan(x) - x) / x^3, of x^2, from 0 to 0.627 */
INLINE float tan_tail(float x) {
  return polynomial(x, 0x1.555562p-2f, 0x1.110d22p-3f, 0x1.baeedp-5f, 0x1.5bea3ep-6f,
      0x1.6724c4p-7f, -0x1.2baeccp-14f, 0x1.241f2cp-8f);
}

/* sinpi(x) / x less the rounded pi, of x^2, from 0 to 0.0625 */
INLINE float sinpi_tail(float x) {
  return polynomial(x, -0x1.a1025ap-24f, -0x1.4abbbap+2f, 0x1.465eeap+1f, -0x1.2da1bap-1f);
}

/* (cospi(x) - 1) / x^2, of x^2, from 0 to 0.0625 */
INLINE float cospi_tail(float x) {
  return polynomial(x, -0x1.3bd3ccp+2f, 0x1.03c1b8p+2f, -0x1.55b7cep+0f, 0x1.d684a8p-3f);
}

/* (asin(x) - x) / x^3, of x^2, from 0 to 0.25 */
INLINE float asin_tail(float x) {
  return polynomial(x, 0x1.5555c8p-3f, 0x1.330246p-4f, 0x1.747212p-5f, 0x1.8caecep-6f,
      0x1.58f46p-5f);
}

/* (atan(x) - x) / x^3, of x^2, from 0 to 1 */
INLINE float atan_tail(float x) {
  return polynomial(x, -0x1.55553ap-2f, 0x1.9991p-3f, -0x1.24177ap-3f, 0x1.c0317ep-4f,
      -0x1.5709bap-4f, 0x1.d6de14p-5f, -0x1.f722e6p-6f, 0x1.5d871ap-7f, -0x1.c7dc84p-10f);
}

/* (sinh(x) - x) / x^3, of x^2, from 0 to 1 */
INLINE float sinh_tail(float x) {
  return polynomial(x, 0x1.555556p-3f, 0x1.1110eap-7f, 0x1.a01c22p-13f, 0x1.76771ep-19f);
}

/* (tanh(x) - x) / x^3, of x^2, from 0 to 0.722 */
INLINE float tanh_tail(float x) {
  return polynomial(x, -0x1.555524p-2f, 0x1.1106cep-3f, -0x1.b8a68ep-5f, 0x1.59c8b8p-6f,
      -0x1.d2d48cp-8f, 0x1.773248p-10f);
}

/* erf(x) / x - 1, of x^2, from 0 to 1 */
INLINE float erf_tail(float x) {
  return polynomial(x, 0x1.06eba8p-3f, -0x1.81274p-2f, 0x1.ce2d5p-4f, -0x1.b7fe8ep-6f,
      0x1.542deep-8f, -0x1.a5099ep-11f, 0x1.4c2f4cp-14f);
}

/* (1 + 2x) exp(x^2) erfc(x) - 1, of (x - 3) / (x + 3), from -1 to 0.542 */
INLINE float scaled_erfc(float x) {
  return polynomial(x, 0x1.03148cp-2f, -0x1.15c08ap-3f, -0x1.85a22cp-5f, 0x1.09841p-3f,
      -0x1.e885e2p-4f, 0x1.17bed4p-4f, -0x1.860e3ap-6f, 0x1.4f30dap-9f, 0x1.07a7acp-9f,
      -0x1.8e414p-11f, -0x1.12020cp-12f);
}

/* (1 / gamma(1 + x) - 1 - EULER x - GAMMA_SLOPE x^2) / x^3, from -0.5 to 0.5 */
INLINE float gamma_tail(float x) {
  return polynomial(x, -0x1.5815e6p-5f, 0x1.551276p-3f, -0x1.59af82p-5f, -0x1.3ba2eep-7f,
      0x1.d94458p-8f, -0x1.203e86p-10f, -0x1.dcb3b6p-13f);
}

/* x times Stirling's series, of 1 / x^2, from 0 to 0.0278 */
INLINE float stirling(float x) {
  return polynomial(x, 0x1.555524p-4f, -0x1.6890dp-9f);
}

/* (log(1 + x) - x) / x^2, from -0.293 to 0.415 */
INLINE float log1p_tail(float x) {
  return polynomial(x, -0x1.fffff8p-2f, 0x1.555558p-2f, -0x1.000436p-2f, 0x1.99a00ap-3f,
      -0x1.542182p-3f, 0x1.22b9c2p-3f, -0x1.0fb0fcp-3f, 0x1.06b0c2p-3f, -0x1.31ff8ep-4f);
}

/* log2(erfc(x)), from 1 to 4 */
INLINE float log2_erfc(float x) {
  return polynomial(x, -0x1.02a7f6p-11f, -0x1.a04486p+0f, -0x1.d75ecap-1f, -0x1.30a832p-3f,
      0x1.022316p-5f, -0x1.16d13ep-8f, 0x1.1a35a6p-12f);
}

/* (exp(x) - 1 - x) / x^2, from -0.406 to 0.406 */
INLINE double exp_tail(double x) {
  return polynomial(x, 0x1p-1, 0x1.5555555555567p-3, 0x1.5555555555529p-5, 0x1.111111110b2e5p-7,
      0x1.6c16c16c262b1p-10, 0x1.a01a01c90a7bep-13, 0x1.a01a016b6810cp-16, 0x1.71ddbdd91d199p-19,
      0x1.27e5326a4d23fp-22, 0x1.afbc320414988p-26, 0x1.1f1ec502ae853p-29);
}

/* (2 atanh(x/2) - x - x^3/12) / x^5, of x^2, from 0 to 0.118 */
INLINE double precise_log_tail(double x) {
  return polynomial(x, 0x1.9999999999b4cp-7, 0x1.2492492454ee3p-9, 0x1.c71c72311bc44p-12,
      0x1.745ce8b428b2p-14, 0x1.3b1f1fbe98683p-16, 0x1.0f7b68f403a3fp-18, 0x1.0e6afe2195062p-20);
}

/* (sin(x) - x) / x^3, of x^2, from 0 to 0.627 */
INLINE double sin_tail(double x) {
  return polynomial(x, -0x1.5555555555547p-3, 0x1.111111110f595p-7, -0x1.a01a019bb44f8p-13,
      0x1.71de352646e62p-19, -0x1.ae5e260c47ap-26, 0x1.5d804726582c1p-33);
}

/* (cos(x) - 1) / x^2, of x^2, from 0 to 0.627 */
INLINE double cos_tail(double x) {
  return polynomial(x, -0x1p-1, 0x1.5555555555549p-5, -0x1.6c16c16c14c0ap-10, 0x1.a01a019c2ea7cp-16,
      -0x1.27e4f7ae0d73ap-22, 0x1.1ee9aef2d1b0cp-29, -0x1.8f8faba4a98bap-37);
}

/* (tan(x) - x) / x^3, of x^2, from 0 to 0.627 */
INLINE double tan_tail(double x) {
  return polynomial(x, 0x1.55555555554d6p-2, 0x1.1111111119f8cp-3, 0x1.ba1ba1b31b858p-5,
      0x1.664f49e69ee4fp-6, 0x1.226e0b8dd4eabp-7, 0x1.d6da280b62d27p-9, 0x1.7d4fcca099741p-10,
      0x1.385ba551eebbbp-11, 0x1.cdf8e2ccc9ccbp-13, 0x1.275c2797fe558p-13, -0x1.1057e8e3d6c4cp-15,
      0x1.8ea0e78c4fc2bp-14, -0x1.91c224cf4a4bap-15, 0x1.6a32c989587a5p-16);
}

/* sinpi(x) / x less the rounded pi, of x^2, from 0 to 0.0625 */
INLINE double sinpi_tail(double x) {
  return polynomial(x, 0x1.03995b0698a9ep-53, -0x1.4abbce625be41p+2, 0x1.466bc6775878ep+1,
      -0x1.32d2cce2df1bcp-1, 0x1.50782fd419e74p-4, -0x1.e3006ca49ceefp-8, 0x1.e3f1e71ed341cp-12);
}

/* (cospi(x) - 1) / x^2, of x^2, from 0 to 0.0625 */
INLINE double cospi_tail(double x) {
  return polynomial(x, -0x1.3bd3cc9be45dep+2, 0x1.03c1f081b5a66p+2, -0x1.55d3c7e3c301bp+0,
      0x1.e1f5067b5447ap-3, -0x1.a6d1e6f94b3efp-6, 0x1.f9c87823cd57ep-10, -0x1.b15c7caf9f5eep-14);
}

/* (asin(x) - x) / x^3, of x^2, from 0 to 0.25 */
INLINE double asin_tail(double x) {
  return polynomial(x, 0x1.5555555555399p-3, 0x1.333333336d0c6p-4, 0x1.6db6db438bf1dp-5,
      0x1.f1c72bdb3836fp-6, 0x1.6e89fd4d337c6p-6, 0x1.1c6b575742861p-6, 0x1.c70876a6feda2p-7,
      0x1.8e7ce740fc94ep-7, 0x1.ae2946e15bc09p-8, 0x1.3e5cdb40af60fp-6, -0x1.075a90079030dp-6,
      0x1.04975b2137fa3p-5);
}

/* (atan(x) - x) / x^3, of x^2, from 0 to 1 */
INLINE double atan_tail(double x) {
  return polynomial(x, -0x1.555555555551dp-2, 0x1.9999999994b2ap-3, -0x1.249249235b8ddp-3,
      0x1.c71c7177f1d86p-4, -0x1.745d112838a0ep-4, 0x1.3b1360a94707cp-4, -0x1.110e21d2aa6f8p-4,
      0x1.e1b97f3da4f64p-5, -0x1.ae55096997cb9p-5, 0x1.82bb6365a8f4dp-5, -0x1.5952abd1e9b9ep-5,
      0x1.2b8aa9f506f5cp-5, -0x1.e7f86ec5a95ebp-6, 0x1.65cb8622058a2p-6, -0x1.c2ff51fdfd16cp-7,
      0x1.d14dfd9d85a16p-8, -0x1.73a83b984ef2fp-9, 0x1.aac07ebff3d86p-11, -0x1.37417a0ff51ecp-13,
      0x1.af3c2a9a965ccp-17);
}

/* (sinh(x) - x) / x^3, of x^2, from 0 to 1 */
INLINE double sinh_tail(double x) {
  return polynomial(x, 0x1.5555555555556p-3, 0x1.111111111104p-7, 0x1.a01a01a0318d3p-13,
      0x1.71de3a4056daap-19, 0x1.ae646b4cd4e38p-26, 0x1.6118dfb2fe615p-33, 0x1.b52ea7510497dp-41);
}

/* (tanh(x) - x) / x^3, of x^2, from 0 to 0.722 */
INLINE double tanh_tail(double x) {
  return polynomial(x, -0x1.5555555555545p-2, 0x1.1111111110131p-3, -0x1.ba1ba1b96d6d5p-5,
      0x1.664f486466a44p-6, -0x1.226e3237be09dp-7, 0x1.d6d363e6f5b6fp-9, -0x1.7d9e56b9b89d8p-10,
      0x1.352d9128c56f9p-11, -0x1.f375eb9c4f81bp-13, 0x1.8d6fa24639459p-14, -0x1.2be1f91a4bc2bp-15,
      0x1.890a22274fce3p-17, -0x1.7bc1fccd3245dp-19, 0x1.818c57d3599bbp-22);
}

/* erf(x) / x - 1, of x^2, from 0 to 1 */
INLINE double erf_tail(double x) {
  return polynomial(x, 0x1.06eba8214db68p-3, -0x1.812746b0379b4p-2, 0x1.ce2f21a040a5ep-4,
      -0x1.b82ce311f49a9p-6, 0x1.565bccf8bd912p-8, -0x1.c02db035571f1p-11, 0x1.f9a2ba5a675fap-14,
      -0x1.f4ca4de40ff53p-17, 0x1.b97ffcd589cc3p-20, -0x1.5c08c58c8dedp-23, 0x1.d7298f0290a9p-27,
      -0x1.abe1004c263f1p-31);
}

/* (1 + 2x) exp(x^2) erfc(x) - 1, of (x - 3) / (x + 3), from -1 to 0.802 */
INLINE double scaled_erfc(double x) {
  return polynomial(x, 0x1.03148b5f9261dp-2, -0x1.15c084bb9e8ddp-3, -0x1.85a15c58aa5a5p-5,
      0x1.098366a5b3d3ap-3, -0x1.e88b803a4a2f1p-4, 0x1.17ca28781852p-4, -0x1.8574c40b5ca8ep-6,
      0x1.4b884df98ace4p-9, 0x1.ef1bdce8a6cf3p-10, -0x1.98db474930e6p-11, -0x1.b91246e26af47p-14,
      0x1.06596fa90b03ep-13, 0x1.4c170fb75fd2p-18, -0x1.512728def6ee1p-16, -0x1.86fb86a549206p-21,
      0x1.d0b8cf06faf6ep-19, 0x1.775e945c11e7ep-22, -0x1.43c0b37a28191p-21, -0x1.19ae60b57e733p-23,
      0x1.848a245e65e4ep-24, 0x1.17f5e80b5a08bp-25, -0x1.1572bfeceee5bp-27, -0x1.14fc4db07d639p-28);
}

/* (1 / gamma(1 + x) - 1 - EULER x - GAMMA_SLOPE x^2) / x^3, from -0.5 to 0.5 */
INLINE double gamma_tail(double x) {
  return polynomial(x, -0x1.5815e8fa27064p-5, 0x1.5512320b43fcp-3, -0x1.59af103c33569p-5,
      -0x1.3b4af284845c1p-7, 0x1.d919c527362ccp-8, -0x1.317112cdcf58bp-10, -0x1.c364fce7826e5p-13,
      0x1.0c8a789e9be4ap-13, -0x1.51cef5e8df6cfp-16, -0x1.4fac8a3e2b3e4p-20, 0x1.30452c3cdd011p-20,
      -0x1.b9b1b63e63df2p-23, 0x1.54285b64baddap-28, 0x1.5f1e08002c6fdp-28);
}

/* x times Stirling's series, of 1 / x^2, from 0 to 0.0278 */
INLINE double stirling(double x) {
  return polynomial(x, 0x1.5555555555547p-4, -0x1.6c16c16b809fap-9, 0x1.a019fe076e679p-11,
      -0x1.38110d289966dp-11, 0x1.b8731ff583c26p-11, -0x1.e0ff2a0b0aabbp-10, 0x1.125c7e860b959p-8);
}

/* (2 atanh(x/2) - x) / x^3, of x^2, from 0 to 0.118 */
INLINE double log_tail(double x) {
  return polynomial(x, 0x1.5555555555595p-4, 0x1.999999997f197p-7, 0x1.249249428fe16p-9,
      0x1.c71c518da1c89p-12, 0x1.746657c6519bcp-14, 0x1.399f3e11b0ad9p-16, 0x1.2f1e74e0ad50dp-18);
}
