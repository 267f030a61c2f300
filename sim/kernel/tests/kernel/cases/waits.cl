/*!
[config]
global_size: 40
local_size: 40
spins: true

[test]
name: every work-item takes one lock in turn
kernel_name: lock
global_size: 80
arg_out: 0 buffer int[3] 0 80 3160

[test]
name: each work-item waits for the next, and all meet at a barrier
kernel_name: relay
arg_out: 0 buffer int[2] 40 820

[test]
name: a wait that counts its turns gives way too
kernel_name: counting
arg_out: 0 buffer int[2] 1 39

[test]
name: groups wait for each other through a counter
kernel_name: meet
global_size: 120
arg_out: 0 buffer int[4] 3 3 3 3

[test]
name: nobody ever sets the flag
kernel_name: forsaken
arg_in: 0 buffer int[1] 0
expect_fault: deadlock: work-item 3 at waits.cl:86

[test]
name: a work-item that stops waiting skips the barrier
kernel_name: skips
arg_in: 0 buffer int[1] 0
expect_fault: divergent-barrier
!*/

kernel void lock(volatile global int* words) {
  while (atomic_cmpxchg(words, 0, 1) != 0) {}
  words[1] += 1;
  words[2] += get_global_id(0);
  atomic_xchg(words, 0);
}

kernel void relay(global int* out) {
  volatile local int turn, values[40];
  int id = get_local_id(0);
  turn = 39;
  barrier(CLK_LOCAL_MEM_FENCE);
  while (turn != id) {}
  int value = id == 39 ? 1 : values[id + 1] + 1;
  values[id] = value;
  turn = id - 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[0] = values[0];
  atomic_add(out + 1, value);
}

kernel void counting(volatile global int* words) {
  int turns = 0;
  if (get_local_id(0) != 39) {
    while (!words[0]) turns++;
    atomic_add(words + 1, turns >= 0);
  }
  if (get_local_id(0) == 39) words[0] = 1;
}

kernel void meet(global int* words) {
  local int seen;
  if (get_local_id(0) == 0) atomic_inc(words);
  do {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) seen = *words;
    barrier(CLK_LOCAL_MEM_FENCE);
  } while (seen < 3);
  words[1 + get_group_id(0)] = seen;
}

kernel void forsaken(global int* flag) {
  if (get_local_id(0) == 3) {
    // A plain pointer, as people write it.
    while (*flag == 0) {}
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
}

kernel void skips(volatile global int* flag) {
  if (get_local_id(0) == 0) {
    while (!*flag) {}
  }
  *flag = 1;
  if (get_local_id(0) != 0) barrier(CLK_GLOBAL_MEM_FENCE);
}
