/* Atomics, fences, and loads and stores with hints for the caches. */
#pragma once

#include "c_library.h"

/* `call` is clang's function, which takes `as`. */
#define __DT_ATOMIC(name, type, call, as)                                            \
  __DT_DEVICE_API type name(type *address, type value) {                             \
    return __dovetail::bits<type>(call((as *)address, __dovetail::bits<as>(value))); \
  }
#define __DT_INTEGER_ATOMICS(scope, atom, type, as, letters, ordered)               \
  __DT_ATOMIC(atomicAdd##scope, type, atom##_add_gen_##letters, as)                 \
  __DT_ATOMIC(atomicExch##scope, type, atom##_xchg_gen_##letters, as)               \
  __DT_ATOMIC(atomicAnd##scope, type, atom##_and_gen_##letters, as)                 \
  __DT_ATOMIC(atomicOr##scope, type, atom##_or_gen_##letters, as)                   \
  __DT_ATOMIC(atomicXor##scope, type, atom##_xor_gen_##letters, as)                 \
  __DT_ATOMIC(atomicMin##scope, type, __nvvm_atom_min_gen_##ordered, type)          \
  __DT_ATOMIC(atomicMax##scope, type, __nvvm_atom_max_gen_##ordered, type)          \
  __DT_DEVICE_API type atomicSub##scope(type *address, type value) {                \
    return atomicAdd##scope(address, -(unsigned as)value);                          \
  }                                                                                 \
  __DT_DEVICE_API type atomicCAS##scope(type *address, type expected, type value) { \
    return atom##_cas_gen_##letters((as *)address, expected, value);                \
  }
#define __DT_VECTOR_ADD(scope, type)                                 \
  __DT_DEVICE_API type atomicAdd##scope(type *address, type value) { \
    for (unsigned i = 0; i < sizeof value / 4; i++)                  \
      (&value.x)[i] = atomicAdd(&address->x + i, (&value.x)[i]);     \
    return value;                                                    \
  }

/* The device has one copy of memory, so a block's scope is the device's. The system's tells the
   runtime that the host may take part; clang has that form of a minimum and a maximum only with
   signs. */
#define __DT_ATOMICS(scope, atom)                                           \
  __DT_INTEGER_ATOMICS(scope, atom, int, int, i, i)                         \
  __DT_INTEGER_ATOMICS(scope, atom, unsigned, int, i, ui)                   \
  __DT_INTEGER_ATOMICS(scope, atom, long long, long long, ll, ll)           \
  __DT_INTEGER_ATOMICS(scope, atom, unsigned long long, long long, ll, ull) \
  __DT_ATOMIC(atomicInc##scope, unsigned, atom##_inc_gen_ui, unsigned)      \
  __DT_ATOMIC(atomicDec##scope, unsigned, atom##_dec_gen_ui, unsigned)      \
  __DT_ATOMIC(atomicExch##scope, float, atom##_xchg_gen_i, int)             \
  __DT_ATOMIC(atomicAdd##scope, float, atom##_add_gen_f, float)             \
  __DT_ATOMIC(atomicAdd##scope, double, atom##_add_gen_d, double)           \
  __DT_VECTOR_ADD(scope, float2) __DT_VECTOR_ADD(scope, float4)
__DT_ATOMICS(, __nvvm_atom) __DT_ATOMICS(_block, __nvvm_atom) __DT_ATOMICS(_system, __nvvm_atom_sys)
#undef __DT_ATOMICS
#undef __DT_VECTOR_ADD
#undef __DT_INTEGER_ATOMICS
#undef __DT_ATOMIC

__DT_DEVICE_API unsigned short atomicCAS(unsigned short *address, unsigned short expected,
                                         unsigned short value) {
  asm volatile("atom.cas.b16 %0, [%1], %2, %3;"
               : "=h"(value) : "l"(address), "h"(expected), "h"(value) : "memory");
  return value;
}

__DT_DEVICE_API void __threadfence_block() { __nvvm_membar_cta(); }
__DT_DEVICE_API void __threadfence() { __nvvm_membar_gl(); }
__DT_DEVICE_API void __threadfence_system() { __nvvm_membar_sys(); }

namespace __dovetail {
template <class _Tp> struct same { typedef _Tp type; };

/* Each call reads or writes memory anew, on which programs that poll rely. */
template <class _Tp> __DT_DEVICE _Tp fresh_load(const _Tp *address, std::true_type) {
  return *(const volatile _Tp *)address;
}
template <class _Tp> __DT_DEVICE _Tp fresh_load(const _Tp *address, std::false_type) {
  asm volatile("" ::: "memory");
  return *address;
}
}

#define __DT_LOAD(name, value) \
  template <class _Tp> __DT_DEVICE _Tp name(const _Tp *address) { return value; }
__DT_LOAD(__ldg, *address) __DT_LOAD(__ldca, *address) __DT_LOAD(__ldcs, *address)
__DT_LOAD(__ldlu, *address)
__DT_LOAD(__ldcg, __dovetail::fresh_load(address, std::is_scalar<_Tp>()))
__DT_LOAD(__ldcv, __dovetail::fresh_load(address, std::is_scalar<_Tp>()))
#undef __DT_LOAD
#define __DT_STORE(name)                                                            \
  template <class _Tp>                                                              \
  __DT_DEVICE void name(_Tp *address, typename __dovetail::same<_Tp>::type value) { \
    *address = value;                                                               \
    asm volatile("" ::: "memory");                                                  \
  }
__DT_STORE(__stwb) __DT_STORE(__stcg) __DT_STORE(__stcs) __DT_STORE(__stwt)
#undef __DT_STORE

#define __DT_SPACE(name, space)                                                       \
  __DT_DEVICE_API unsigned __is##name(const void *pointer) {                          \
    unsigned r;                                                                       \
    asm("{ .reg .pred p; isspacep." space " p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(r) \
        : "l"(pointer));                                                              \
    return r;                                                                         \
  }
__DT_SPACE(Global, "global") __DT_SPACE(Shared, "shared") __DT_SPACE(Constant, "const")
__DT_SPACE(Local, "local")
#undef __DT_SPACE
#define __DT_SPACE(name, number)                                                 \
  __DT_DEVICE_API size_t __cvta_generic_to_##name(const void *pointer) {         \
    return (size_t)(const void __attribute__((address_space(number))) *)pointer; \
  }                                                                              \
  __DT_DEVICE_API void *__cvta_##name##_to_generic(size_t address) {             \
    return (void *)(void __attribute__((address_space(number))) *)address;       \
  }
__DT_SPACE(global, 1) __DT_SPACE(shared, 3) __DT_SPACE(constant, 4) __DT_SPACE(local, 5)
#undef __DT_SPACE
