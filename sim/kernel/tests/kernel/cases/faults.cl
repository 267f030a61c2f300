/*!
[config]
global_size: 8
local_size: 4

[test]
kernel_name: shift
arg_in: 0 buffer int[8] repeat 0
arg_in: 1 int 1
expect_fault: out-of-bounds: kernel `shift`, group 1, work-item 7 at faults.cl:62: a write of 4 bytes at byte 32 of the buffer `b0`, which has 32 bytes

[test]
kernel_name: shift
arg_in: 0 buffer int[8] repeat 0
arg_in: 1 int -1
expect_fault: work-item 0 at faults.cl:62: a write of 4 bytes at byte -4

[test]
name: an index that would reach the next object
kernel_name: far
arg_in: 0 buffer int[8] repeat 0
arg_in: 1 buffer int[8] repeat 0
arg_in: 2 long 0x4000000000
expect_fault: at byte 1099511627776 of the buffer `b0`

[test]
kernel_name: local_overrun
arg_in: 0 buffer int[8] repeat 0
expect_fault: work-item 3 at faults.cl:68: a write of 4 bytes at byte 12 of the local variable `tile`

[test]
kernel_name: private_overrun
arg_in: 0 buffer int[8] 0 1 2 3 0 0 0 0
expect_fault: work-item 3 at faults.cl:75: a read of 4 bytes at byte 12 of the private variable `table`

[test]
kernel_name: null
expect_fault: through a null pointer

[test]
kernel_name: half_way
expect_fault: divergent-barrier: kernel `half_way`, group 0, work-item 0 at faults.cl:81: only 2 of the group's 4 work-items reached this barrier, and work-item 2 did not

[test]
kernel_name: uneven_turns
expect_fault: work-item 1 at faults.cl:85: only 3 of

[test]
kernel_name: recursive
expect_refusal: faults.cl:88: the recursive call of `down` is not supported

[test]
kernel_name: undefined
expect_refusal: faults.cl:92: calling `elsewhere`, which is never defined, is not supported

[test]
kernel_name: shift
arg_in: 0 buffer int[8] repeat 0
arg_in: 1 long 1
expect_refusal: argument 1, `int by`, must be a value of 4 bytes
!*/
kernel void shift(global int* out, int by) { out[(int)get_global_id(0) + by] = 1; }

kernel void far(global int* a, global int* b, long index) { b[0] = 1, a[index] = 1; }

kernel void local_overrun(global int* out) {
  local int tile[3];
  tile[get_local_id(0)] = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[0] = tile[0];
}

kernel void private_overrun(global int* io) {
  int table[3] = {4, 5, 6};
  io[get_global_id(0)] = table[io[get_global_id(0)]];
}

kernel void null() { *(volatile global int*)0 = 1; }

kernel void half_way() {
  if (get_local_id(0) < 2) barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void uneven_turns() {
  for (int i = 0; i <= get_local_id(0); i++) barrier(CLK_LOCAL_MEM_FENCE);
}

int down(int n) { return n ? down(n - 1) : 0; }
kernel void recursive(global int* out) { *out = down(*out); }

int elsewhere(void);
kernel void undefined(global int* out) { *out = elsewhere(); }
