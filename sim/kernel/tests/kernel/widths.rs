//! Integers that are narrower or wider than a lane, and rows of doubles and vectors, against the reference.

use dovetail_kernel::Argument;
use dovetail_model::NdRange;

use crate::comparison::Launch;
use crate::support::{Machine, Random, program};

const SOURCE: &str = "kernel void integers(global const T* in, global T* out) {
  int i = get_global_id(0);
  T a = in[i], b = in[i + 96];
  T all[] = {a + b, a - b, a * b, (T)(a << 3), (T)(a >> 3), a < b, a <= b, min(a, b), max(a, b),
             clz(a), add_sat(a, b), sub_sat(a, b), (double)a > 9.5};
  for (int k = 0; k < 13; k++) out[k * 96 + i] = all[k];
}
kernel void rows(global const V* in, global V* out) {
  int i = get_global_id(0);
  if (i != in[0].x % 96) out[i] = in[i + 1].yx.xyyx.PARTS + in[i];
}";

#[test]
fn every_executor_agrees_on_random_bits() {
    let mut random = Random(1);
    let types = ["char", "uchar", "short", "ushort", "uint", "long", "ulong"];
    let vectors = [("uint2", "xy"), ("uint4", "xyzw"), ("ulong2", "xy")].into_iter().cycle();
    for (scalar, (vector, parts)) in types.into_iter().zip(vectors) {
        let kernels = program(SOURCE, &format!("-DT={scalar} -DV={vector} -DPARTS={parts}"));
        for name in ["integers", "rows"] {
            let mut machine = Machine::default();
            let bits = Vec::from_iter((0..512).map(|_| random.below(1 << 32) as i32));
            let arguments = [machine.ints(&bits), machine.ints(&[0; 2496])].map(Argument::Buffer);
            let kernel = kernels.kernel(name).unwrap();
            let launch = Launch::new(&kernel, NdRange::linear(2, 48), &arguments);
            launch.run_everywhere(&mut machine).unwrap();
        }
    }
}
