/*!
[config]
global_size: 1

[test]
name: a loop carries a conversion with its saturation and rounding
kernel_name: carried
arg_in: 1 float 20.72
arg_in: 2 int 3
arg_out: 0 buffer int[6] 127 32767 21 255 16777218 21

[test]
name: so it does for vectors, halves and changes of sign
kernel_name: carried_vectors
arg_in: 1 float 2049.5
arg_in: 2 int 3
arg_out: 0 buffer int[10] -128 127 2050 -2048 2048 0 2147483647 -1 -2050 255

[test]
name: a constant scalar can be reinterpreted as a vector
kernel_name: reinterpreted
arg_out: 0 buffer int[8] 5 -1 -128 1072693248 -64 2 60 1
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void carried(global int* out, float f, int n) {
    char a = 0; short s = 0; int r = 0; uchar u = 0, w = 0; float z = 0;
    for (int j = 0; j < n; j++) {
        a = convert_char_sat(a + 100);
        s = convert_short_sat(s + 20000);
        r = convert_int_rte(f);
        u = convert_uchar_sat(u + 100u);
        z = convert_float_rtz(16777216 + n);
        w = convert_uchar_sat_rte(f);
    }
    out[0] = a; out[1] = s; out[2] = r; out[3] = u; out[4] = z; out[5] = w;
}

kernel void carried_vectors(global int* out, float f, int n) {
    char3 c = 0; half2 up = 0; half down = 0; ulong none = 1; int most = 0, floored = 0;
    long wrapped = 0; uchar byte = 0;
    for (int j = 0; j < n; j++) {
        c = convert_char3_sat((float3)(-f, f, 0));
        up = convert_half2_rtp((float2)(f, -f));
        down = convert_half_rtn(2046 + n);
        none = convert_ulong_sat((char)-n);
        most = convert_int_sat((uint)-n);
        wrapped = convert_long_rte((char)(252 + n));
        floored = convert_int_rtn(-f);
        byte = convert_uchar_sat_rtp(up.x);
    }
    vstore8((int8)(c.x, c.y, up.x, up.y, down, none, most, wrapped), 0, out);
    out[8] = floored; out[9] = byte;
}

kernel void reinterpreted(global int* out) {
    vstore2(as_int2(0xffffffff00000005UL), 0, out);
    out[2] = as_char4(1.0f).z;
    out[3] = as_int2(1.0).y;
    out[4] = as_short2(as_float(0xffc00001)).y;
    out[5] = as_float2(0x4000000000000000L).y;
    out[6] = as_uchar2((half)1).y;
    out[7] = as_uchar8(257L).s1;
}
