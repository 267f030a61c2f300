/*!
[config]
global_size: 1

[test]
name: an overload of the program's own runs, beside the built-in
kernel_name: overloads
arg_in: 1 int -7
arg_out: 0 buffer int[9] -1 81 -6 2 -9 -7 3 -1 1

[test]
name: names that the translator reserves are the program's to use
kernel_name: __spirv_kernel
arg_in: 1 int 5
arg_out: 0 buffer int[4] 3 6 50 60

[test]
name: every form of inline has a body
kernel_name: inlines
arg_in: 1 int 0
arg_out: 0 buffer int[1] 63

[test]
name: an overload that is only declared is not taken for the built-in
kernel_name: undefined
arg_out: 0 buffer int[1] 0
expect_refusal: calling `cbrt`, which is never defined
!*/

#define OVERLOAD __attribute__((overloadable))

typedef struct { float re, im; } Complex;

OVERLOAD int sign(int v) { return (v > 0) - (v < 0); }
OVERLOAD static int pow(int base, int n) { int r = 1; while (n--) r *= base; return r; }
OVERLOAD int convert_rgb(int v) { return v + 1; }
OVERLOAD Complex exp(Complex z) { return (Complex){z.im, z.re}; }
OVERLOAD int min(int a, int b, int c) { return min(min(a, b), c); }
OVERLOAD int convert_char_sat(int a, int b) { return a * b; }
OVERLOAD void atomic_add(volatile global float* p, float v) { *p = as_float(3); }

kernel void overloads(global int* out, int n) {
    out[0] = sign(n);
    out[1] = pow(3, n + 11);
    out[2] = convert_rgb(n);
    out[3] = exp((Complex){1, 2}).re;
    out[4] = min(n, 0, -9);
    out[5] = convert_char_sat(n, 1);
    atomic_add((global float*)out + 6, 1.0f);
    out[7] = sign(n / 100.0f);
    atomic_add(out + 8, 1);
}

int __spirv_IAdd(int a, int b) { return a - b; }
int __spirv_ocl_sin(int a) { return a + 1; }
int _Z3clzi(int a) { return a * 10; }
int größe(int a) { return a * 10; }
int other_name(int) __attribute__((alias("__spirv_ocl_sin")));

kernel void __spirv_kernel(global int* out, int n) {
    vstore4((int4)(__spirv_IAdd(n, 2), __spirv_ocl_sin(n), _Z3clzi(n), größe(other_name(n))), 0, out);
}

inline int plain(int v) { return v + 1; }
extern inline int external(int v) { return v + 2; }
static inline int internal(int v) { return v + 4; }
__inline__ extern int spelled(int v) { return v + 8; }
int declared(int);
inline int declared(int v) { return v + 16; }
OVERLOAD extern inline int floor(int v) { return v + 32; }

kernel void inlines(global int* out, int n) {
    *out = plain(external(internal(spelled(declared(floor(n))))));
}

OVERLOAD int cbrt(int);
kernel void undefined(global int* out) { *out = cbrt(*out); }
