//! Each accelerator is taken where it should be, and gives what the reference gives.

use dovetail_kernel::{Accelerator, Argument};
use dovetail_model::NdRange;

use crate::comparison::Launch;
use crate::support::{Machine, Random, program};

const SOURCE: &str = "
#define KERNEL(name) kernel void name(global const uint* in, global uint* out)
#define ID get_global_linear_id()
#define OWN get_local_linear_id()
#define ITEMS (get_local_size(0) * get_local_size(1) * get_local_size(2))
KERNEL(guarded) { uint i = get_global_id(0) - 3; if (i < 40) out[ID] = in[i + 7 * get_global_id(1)]; }
KERNEL(backwards) { out[ID] = in[4000 - 3 * (int)get_global_id(0) - 50 * (int)get_global_id(2)]; }
KERNEL(alone) { if (OWN == ITEMS / 2) { uint at = ID; for (int i = 0; i < 9; i++) at = in[at] % 4096; out[ID] = at; } }
KERNEL(floats) { out[ID] = as_uint(fma((float)in[ID], 0.5f, sqrt((float)in[ID + 1])) + exp(in[ID] % 200 - 90.0f)); }
KERNEL(sparse) { if (in[ID] % 5 == 0) out[ID] = in[in[ID] % 4096] + ((global const uchar*)in)[in[ID] % 999]
    + ((global const short*)in)[in[ID] % 777]; }
KERNEL(scattered) { out[ID] = in[OWN * OWN % 61 * 9] + (uint)(((global const ulong*)in)[in[ID] % 99] >> 20); }
KERNEL(vectors) { uint4 a = ((global const uint4*)in)[ID % 512]; uint3 b = vload3(ID % 700, in);
    uchar4 c = ((global const uchar4*)in)[ID]; out[ID] = a.x + a.y + a.z + a.w + b.x + b.y + b.z + c.x + c.y; }
typedef struct __attribute__((packed)) { uchar tag; uint value; } Packed;
KERNEL(unaligned) { out[ID] = ((global const Packed*)in)[ID].value + ((global const Packed*)(in + OWN))->value; }
KERNEL(tree) {
  local uint sums[256];
  local ushort marks[256];
  sums[OWN] = get_group_id(0) == 5 && OWN > 2 ? 0 : in[ID], marks[255 - OWN] = OWN;
  for (int reach = ITEMS / 2; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (OWN < reach) sums[OWN] += sums[OWN + reach] * marks[255];
  }
  if (OWN == 0) out[ID] = sums[0];
}
KERNEL(atomics) {
  local uint bins[64];
  local long wide;
  atomic_inc(bins + in[ID] % 64), atomic_add(bins + OWN % 3 * 16, in[ID]), atomic_max(bins + 1, in[ID]);
  atom_add(&wide, in[ID]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(out + 1, bins[OWN % 64] + (wide >> 3)), atomic_xor(out + 8 + in[ID] % 300, ID);
  out[2048 + ID] = atomic_cmpxchg(out + 400 + OWN % 7, 0, ID) + atomic_inc(out);
}
KERNEL(private_arrays) {
  uint words[40]; uchar bytes[40]; ulong longs[9];
  for (int i = 0; i < in[0] % 3 + 30; i++) words[i] = bytes[i] = in[ID] + i, longs[i % 9] = (ulong)i << 31;
  if (OWN % 3) words[in[ID] % 30] = OWN;
  out[ID] = words[OWN % 30] + bytes[in[ID] % 30] + (longs[OWN % 9] >> 30);
}
KERNEL(two_spaces) {
  local uint tile[256];
  uint own[2] = {1, 2}, *at = OWN % 3 == 0 ? (uint*)(out + ID) : OWN % 3 == 1 ? (uint*)(tile + OWN) : (uint*)(own + ID % 2);
  *at = in[ID];
  out[2048 + ID] = *at + own[0];
}
KERNEL(collectives) {
  uint sum = work_group_scan_exclusive_max(in[ID]) + work_group_reduce_add(in[ID]) + work_group_broadcast(in[ID], 0);
  out[ID] = sum + sub_group_scan_inclusive_add(in[ID]) + sub_group_reduce_min(in[ID]) + sub_group_broadcast(in[ID], 0);
}";

/// With an accelerator that it must use.
const KERNELS: [(&str, Accelerator); 13] = [
    ("guarded", Accelerator::AffineRegisters),
    ("backwards", Accelerator::TrafficMemo),
    ("alone", Accelerator::SingleItem),
    ("floats", Accelerator::VectorLoops),
    ("sparse", Accelerator::SparseGathers),
    ("scattered", Accelerator::TrafficMemo),
    ("vectors", Accelerator::Tapes),
    ("unaligned", Accelerator::WholeAccesses),
    ("tree", Accelerator::Tapes),
    ("atomics", Accelerator::WholeAccesses),
    ("private_arrays", Accelerator::WholeAccesses),
    ("two_spaces", Accelerator::VectorLoops),
    ("collectives", Accelerator::VectorLoops),
];

/// Global and local sizes. The last has short groups.
const SHAPES: [([u64; 3], [u32; 3]); 4] = [
    ([512, 1, 1], [64, 1, 1]),
    ([112, 8, 1], [16, 8, 1]),
    ([24, 3, 8], [4, 3, 4]),
    ([300, 1, 1], [37, 1, 1]),
];

#[test]
fn each_accelerator_is_taken_and_changes_nothing() {
    let (program, mut random) = (program(SOURCE, "-cl-std=CL2.0"), Random(1));
    let numbers: Vec<i32> = (0..4096).map(|_| random.below(1 << 32) as i32).collect();
    for (name, accelerator) in KERNELS {
        for (global, local) in SHAPES {
            let (kernel, mut machine) = (program.kernel(name).unwrap(), Machine::default());
            let arguments =
                [machine.ints(&numbers), machine.ints(&[0; 4096])].map(Argument::Buffer);
            let range = NdRange { dimensions: 3, offset: [0; 3], global, local };
            Launch::new(&kernel, range, &arguments).run_everywhere(&mut machine).unwrap();
            assert!(machine.used.contains(accelerator), "{name} in groups of {local:?}");
        }
    }
}

#[test]
fn a_tape_serves_a_launch_with_other_buffers_and_none_with_other_numbers() {
    let source = "kernel void k(global const int* in, global int* out, int by) { out[get_global_id(0)] = in[get_local_id(0) * by]; }";
    let (kernel, mut machine) = (program(source, "").kernel("k").unwrap(), Machine::default());
    let numbers: Vec<i32> = (0..256).collect();
    let mut run = |first: i32, by: i32, groups| {
        let input = machine.ints(&numbers.iter().map(|it| it + first).collect::<Vec<_>>());
        let (out, kernel) = (machine.ints(&[0; 256]), kernel.with_executor(Default::default()));
        let arguments = [
            Argument::Buffer(input),
            Argument::Buffer(out),
            Argument::Value(by.to_le_bytes().into()),
        ];
        let work = kernel.bind(NdRange::linear(8, 32), &arguments, None).unwrap();
        (0..groups).for_each(|group| drop(machine.start(&*work, group)));
        (machine.read(out)[31], kernel.accelerators_used().contains(Accelerator::Tapes))
    };
    assert_eq!(
        [run(0, 2, 8), run(1000, 2, 1), run(0, 3, 1)],
        [(62, true), (1062, true), (93, false)]
    );
}
