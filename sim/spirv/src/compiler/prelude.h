#pragma clang system_header
#line 3 "<dovetail>"
/* Stands before every kernel, and after clang's own header. */

/* For SPIR that header announces every extension that it knows, whatever `-cl-ext` says. */
#undef cl_ext_float_atomics
#undef cl_khr_extended_bit_ops
#undef cl_khr_integer_dot_product
#undef cl_khr_kernel_clock
#undef cl_khr_subgroup_ballot
#undef cl_khr_subgroup_clustered_reduce
#undef cl_khr_subgroup_non_uniform_arithmetic
#undef cl_khr_subgroup_non_uniform_vote
#undef cl_khr_subgroup_rotate
#undef cl_khr_subgroup_shuffle
#undef cl_khr_subgroup_shuffle_relative
#undef __opencl_c_ext_fp16_global_atomic_add
#undef __opencl_c_ext_fp16_global_atomic_load_store
#undef __opencl_c_ext_fp16_global_atomic_min_max
#undef __opencl_c_ext_fp16_local_atomic_add
#undef __opencl_c_ext_fp16_local_atomic_load_store
#undef __opencl_c_ext_fp16_local_atomic_min_max
#undef __opencl_c_ext_fp32_global_atomic_add
#undef __opencl_c_ext_fp32_global_atomic_min_max
#undef __opencl_c_ext_fp32_local_atomic_add
#undef __opencl_c_ext_fp32_local_atomic_min_max
#undef __opencl_c_ext_fp64_global_atomic_add
#undef __opencl_c_ext_fp64_global_atomic_min_max
#undef __opencl_c_ext_fp64_local_atomic_add
#undef __opencl_c_ext_fp64_local_atomic_min_max
#undef __opencl_c_ext_image_raw10_raw12
#undef __opencl_c_ext_image_unorm_int_2_101010
#undef __opencl_c_ext_image_unsigned_10x6_12x4_14x2
#undef __opencl_c_integer_dot_product_input_4x8bit
#undef __opencl_c_integer_dot_product_input_4x8bit_packed
#undef __opencl_c_kernel_clock_scope_device
#undef __opencl_c_kernel_clock_scope_sub_group
#undef __opencl_c_kernel_clock_scope_work_group
#undef __opencl_c_pipes

/* Version 14 leaves these out. */
#if __OPENCL_C_VERSION__ >= 300
#define __opencl_c_atomic_scope_all_devices 1
#define __opencl_c_atomic_scope_device 1
#define __opencl_c_work_group_collective_functions 1
#endif

#ifdef __DOVETAIL_DECLARE_ALL
#include <opencl-c.h>
#endif

/* Without optimisation clang drops the body of an `extern inline` function. */
#ifdef __DOVETAIL_KEEP_INLINE
#pragma clang diagnostic ignored "-Wignored-attributes"
#ifndef inline
#define inline __attribute__((__unused__))
#endif
#ifndef __inline
#define __inline __attribute__((__unused__))
#endif
#ifndef __inline__
#define __inline__ __attribute__((__unused__))
#endif
#endif

/* With operands of mixed signs clang computes these in 33 or 65 bits, which SPIR-V lacks. So the
   exact result is found as a low word, which goes to `__low`, and a high word. */
#define __DOVETAIL_HIGH_add (__builtin_uaddl_overflow(__a, __b, &__low) - (__a < 0) - (__b < 0))
#define __DOVETAIL_HIGH_sub ((__b < 0) - (__a < 0) - __builtin_usubl_overflow(__a, __b, &__low))
#define __DOVETAIL_HIGH_mul ({ \
    int __lost = __builtin_umull_overflow(__DOVETAIL_SIZE(__a), __DOVETAIL_SIZE(__b), &__low); \
    int __negative = (__a < 0) != (__b < 0) && __low != 0; \
    __low = __negative ? -__low : __low; \
    __lost ? 1 : -__negative; })
#define __DOVETAIL_SIZE(x) (x < 0 ? -(unsigned long)x : (unsigned long)x)
#define __DOVETAIL_SIGNED(x) ((__typeof__(((void)0, x)))-1 < 0)
#define __DOVETAIL_OVERFLOW(op, a, b, result) ({ \
    __auto_type __a = +(a); \
    __auto_type __b = +(b); \
    __auto_type __result = (result); \
    (_Bool)__builtin_choose_expr( \
        (__DOVETAIL_SIGNED(__a) == __DOVETAIL_SIGNED(__b) && \
         __DOVETAIL_SIGNED(__a) == __DOVETAIL_SIGNED(*__result)) || \
            sizeof __a > 8 || sizeof __b > 8 || sizeof *__result > 8, \
        (__builtin_##op##_overflow)(__a, __b, __result), \
        ({ unsigned long __low; \
           int __high = __DOVETAIL_HIGH_##op; \
           __auto_type __kept = (__typeof__(((void)0, *__result)))__low; \
           *__result = __kept; \
           (unsigned long)__kept != __low || __high != -(__kept < 0); })); })
#define __builtin_add_overflow(a, b, result) __DOVETAIL_OVERFLOW(add, a, b, result)
#define __builtin_sub_overflow(a, b, result) __DOVETAIL_OVERFLOW(sub, a, b, result)
#define __builtin_mul_overflow(a, b, result) __DOVETAIL_OVERFLOW(mul, a, b, result)
