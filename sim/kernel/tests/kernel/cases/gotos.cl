/*!
[config]
global_size: 4
local_size: 4

[test]
name: Duff's device copies each work-item's count
kernel_name: duff
arg_in: 1 buffer int[6] 1 2 3 4 5 6
arg_out: 0 buffer int[24] 1 2 3 0 0 0  1 2 3 4 0 0  1 2 3 4 5 0  1 2 3 4 5 6

[test]
name: work-items that enter a loop at two places meet at its barrier
kernel_name: two_entries
arg_out: 0 buffer int[4] 2 3 0 1

[test]
name: a barrier that some never reach is still a fault
kernel_name: one_turn_short
arg_out: 0 buffer int[4] 0 0 0 0
expect_fault: divergent-barrier
!*/

kernel void duff(global int* to, global const int* from) {
    int count = get_global_id(0) + 3, turns = (count + 3) / 4;
    to += get_global_id(0) * 6;
    switch (count % 4) {
    case 0: do { *to++ = *from++;
    case 3:      *to++ = *from++;
    case 2:      *to++ = *from++;
    case 1:      *to++ = *from++;
            } while (--turns > 0);
    }
}

void pass_on(global int* out, local int* ring, int turns) {
    int item = get_local_id(0), value = item;
    if (item & 1) goto test;
pass:
    ring[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = ring[(item + 1) % 4];
    barrier(CLK_LOCAL_MEM_FENCE);
    turns--;
test:
    if (turns) goto pass;
    out[item] = value;
}

kernel void two_entries(global int* out) { local int ring[4]; pass_on(out, ring, 2); }

kernel void one_turn_short(global int* out) { local int ring[4]; pass_on(out, ring, 2 + get_local_id(0) / 3); }
