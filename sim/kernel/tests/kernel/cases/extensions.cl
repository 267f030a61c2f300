/*!
[config]
global_size: 1

[test]
name: overflow is found at every width, and with mixed signs
kernel_name: overflow
arg_in: 1 long 1
arg_out: 0 buffer long[24] 0 3 1 0 1 -128 0 -1 1 255 1 0 0 -9223372036854775808 \
    1 -9223372036854775808 0 -1 1 -1 0 6 1 2147483647

[test]
kernel_name: bits
arg_in: 1 uint 305419896
arg_out: 0 buffer uint[10] 510274632 30 2018915346 30806 878082066 33029 3 3 13 4

[test]
name: hints and empty assembly change nothing
kernel_name: hints
arg_in: 1 int 5
arg_out: 0 buffer int[4] 5 6 7 5

[test]
name: moves overlap in both directions
kernel_name: bytes
arg_in: 0 buffer uchar[12] 0 1 2 3 4 5 6 7 8 9 10 11
arg_in: 1 int 3
arg_out: 0 buffer uchar[12] 0 0 1 2 5 6 7 7 3 3 3 11

[test]
kernel_name: maths
arg_in: 1 float -2.5
arg_out: 0 buffer float[8] 2.5 -3 3.75 -15.625 -0.5 0 1 -10

[test]
name: arrays without a length take no room
kernel_name: tails
arg_in: 1 buffer uint[6] 10 11 12 13 14 15
arg_out: 0 buffer uint[4] 13 12 15 8

[test]
kernel_name: assembly
arg_out: 0 buffer int[1] 0
expect_refusal: the inline assembly `mov.u32 $0, %laneid;` is not supported

[test]
kernel_name: trap
arg_out: 0 buffer int[1] 0
expect_fault: undefined-behaviour
!*/

#define CHECKED(op, a, b, T) { T r; *out++ = __builtin_##op##_overflow(a, b, &r); *out++ = r; }

kernel void overflow(global long* out, long one) {
    CHECKED(umul, one, 3, uint)
    CHECKED(uadd, -one, 1, uint)
    CHECKED(add, (char)127, (char)one, char)
    CHECKED(sub, 0u, (uint)one, int)
    CHECKED(sub, 0, (int)one, uchar)
    CHECKED(umull, one << 32, one << 32, ulong)
    CHECKED(mul, (ulong)one << 63, -one, long)
    CHECKED(smull, LONG_MIN, -one, long)
    CHECKED(add, (ulong)-one, 0L, ulong)
    CHECKED(add, (ulong)-one, 0L, long)
    CHECKED(mul, -2 * one, -3 * one, ulong)
    CHECKED(ssub, INT_MIN, one, int)
}

/* 0x12345678 */
kernel void bits(global uint* out, uint x) {
    out[0] = __builtin_bitreverse32(x);
    out[1] = __builtin_bitreverse8(x);
    out[2] = __builtin_bswap32(x);
    out[3] = __builtin_bswap16(x);
    out[4] = __builtin_rotateleft32(x, 40);
    out[5] = __builtin_rotateright16(x & 0x1858, x / 76354974);
    out[6] = __builtin_clz(x);
    out[7] = __builtin_ctzl(x);
    out[8] = __builtin_popcount(x);
    out[9] = __builtin_ffs(x);
}

kernel void hints(global int* out, int n) {
    int a = n, b = n + 1, c;
    __builtin_assume(n > 0);
    if (__builtin_expect(n == 0, 0)) __builtin_unreachable();
    __asm__ volatile("" ::: "memory");
    __asm__("" : "+r"(a), "+m"(out[0]), "+r"(b));
    __asm__("\n" : "=r"(c) : "0"(n + 2));
    vstore4((int4)(a, b, c, __builtin_abs(-n)), 0, out);
}

kernel void bytes(global uchar* data, int n) {
    __builtin_memmove(data + 1, data, n);
    __builtin_memmove(data + 4, data + 5, 3);
    __builtin_memset(data + 8, n, n);
}

kernel void maths(global float* out, float x) {
    vstore8((float8)(__builtin_fabsf(x), __builtin_roundf(x), __builtin_fmaf(x, x, x),
        __builtin_powif(x, 3), __builtin_fmodf(x, 1), __builtin_isnan(x), __builtin_isnormal(x),
        __builtin_ldexpf(x, 2)), 0, out);
}

typedef struct { uint count; uint items[]; } Flexible;
typedef struct { uint first; uint middle[0]; uint second; } Hollow;

uint second(Hollow hollow) { return hollow.second; }

kernel void tails(global uint* out, global const uint* in) {
    global const Hollow* hollow = (global const Hollow*)in;
    out[0] = ((global const Flexible*)in)->items[2];
    out[1] = hollow->middle[1];
    out[2] = second(hollow[2]);
    out[3] = sizeof(Hollow);
}

kernel void assembly(global int* out) { int lane; __asm__("mov.u32 %0, %%laneid;" : "=r"(lane)); *out = lane; }

kernel void trap(global int* out) { if (!*out) __builtin_trap(); *out = 1; }
