/*!
[config]
global_size: 1

[test]
name: infinities count as ones, zeros stay, and NaN spreads
kernel_name: directions
arg_in: 1 buffer float4[6] inf -inf 3 0  0 0 0 0  inf nan 1 2  0 -inf 3e38 1  3e38 0 0 -3e38  0 1e-45 0 0
arg_out: 0 buffer float[24] 0.70710678 -0.70710678 0 0  0 0 0 0  nan nan nan nan  0 -1 0 0 \
    0.70710678 0 0 -0.70710678  0 1 0 0 tolerance 2 ulp

[test]
name: the smallest and largest halves have their lengths
kernel_name: halves
arg_in: 1 buffer float[2] 0.000000059604644775390625 12000
arg_out: 0 buffer float[4] 0.000000298023223876953125 60000 1 inf
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void directions(global float4* out, global const float4* in) {
    for (int i = 0; i < 6; i++) out[i] = normalize(in[i]);
}

kernel void halves(global float* out, global const float* in) {
    out[0] = length((half2)(3, 4) * (half)in[0]);
    out[1] = distance((half2)(3, 0) * (half)in[1], (half2)(0, 4) * (half)in[1]);
    out[2] = normalize((half2)((half)in[0], 0)).x;
    out[3] = length((half2)(5, 5) * (half)in[1]);
}
