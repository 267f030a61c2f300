/*!
[config]
global_size: 1

[test]
name: a function that is not marked as an overload leaves the built-in of its name in sight
kernel_name: both
arg_in: 1 int 3
arg_out: 0 buffer float[2] 3 0.75
!*/

int max(int a, float b) { return a; }

kernel void both(global float* out, int n) {
    out[0] = max(n, 9.0f);
    out[1] = max(n / 4.0f, 0.5f);
}
