/* CUDA's qualifiers. Outside CUDA files they mean nothing, so that host files can share headers. */
#pragma once

#ifdef __CUDA__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
/* clang has no managed variables for CUDA. The section marks them in the IR of both halves. */
#define __managed__ __attribute__((device, section("dovetail_managed")))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __cluster_dims__(...) __attribute__((unavailable("Dovetail has no clusters of blocks")))
#else
#ifndef __host__
#define __host__
#endif
#ifndef __device__
#define __device__
#endif
#ifndef __global__
#define __global__
#endif
#define __shared__
#define __constant__
#define __managed__
#define __launch_bounds__(...)
#endif

#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
#define __maxnreg__(n)
#define __grid_constant__
#define __inline_hint__
#define __device_builtin__
#define __cudart_builtin__
#define CUDARTAPI
#define CUDART_CB

/* Without debug information, an inlined function's code has the line of the user's call. */
#ifdef __CUDA_ARCH__
#define __DT_INLINE __inline__ __attribute__((always_inline, nodebug))
#else
#define __DT_INLINE __inline__
#endif
#define __DT_DEVICE __device__ __DT_INLINE
#define __DT_BOTH __host__ __device__ __DT_INLINE

/* Many programs define functions that a later CUDA came to have, such as atomicAdd for doubles.
   Ours are templates, so that theirs are no redefinition, and win. */
#define __DT_DEVICE_API template <class = void> __DT_DEVICE
#define __DT_BOTH_API template <class = void> __DT_BOTH

#ifdef __cplusplus
#define __DT_DEFAULT(value) = value
#define __DT_BEGIN_C extern "C" {
#define __DT_END_C }
#else
#define __DT_DEFAULT(value)
#define __DT_BEGIN_C
#define __DT_END_C
#endif

#if defined(__cplusplus) && __cplusplus >= 201103L
#define __DT_CONSTEXPR constexpr
#else
#define __DT_CONSTEXPR
#endif
