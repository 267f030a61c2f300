//! What a GPU's compiler is taken to make of loads and stores. NVIDIA's was seen to do each of these.

use dovetail_kernel::Argument;
use dovetail_model::{Class, Counters, NdRange};

use crate::comparison::Launch;
use crate::support::{Machine, program};

const SOURCE: &str = "#define ID get_local_id(0)
#define KERNEL(name) kernel void name(global int* a, global int* b, int n, int pitch)
#define TURNS for (int k = 0; k < n; k++)
KERNEL(sum_in_register) { int sum = 0; TURNS sum += a[k * pitch + ID]; b[ID] = sum; }
KERNEL(sum_in_memory) { TURNS b[ID] += a[k * pitch + ID]; }
kernel void sum_apart(global int* restrict a, global int* restrict b, int n, int pitch) {
  TURNS b[ID] += a[k * pitch + ID];
}
KERNEL(two_sums) { TURNS { a[ID] += k; b[ID] += k; } }
KERNEL(twice) { b[ID] = a[ID] * a[ID]; }
KERNEL(rows) { TURNS b[ID] += a[ID * pitch + k]; }
KERNEL(fields) { b[3 * ID] = n; b[3 * ID + 1] = n; b[3 * ID + 2] = n; }
KERNEL(records) { int sum = 0; TURNS sum += a[20 * k] + a[20 * k + 6] + a[20 * k + 12]; b[ID] = sum; }
KERNEL(count) { atomic_add(b, a[ID]); }
KERNEL(exchange) { atomic_xchg(b, a[ID]); }
constant int table[32] = {1, 2, 3, 4, 5, 6, 7, 8};
KERNEL(look_up) { b[ID] = table[ID % pitch]; }
KERNEL(rotated) { uint x = a[ID]; b[ID] = x << 7 | x >> 25; }
KERNEL(shifted) { uint x = a[ID]; b[ID] = x << 7 | x >> 24; }
";

/// Those of one warp.
fn counters(kernel: &str, n: i32, pitch: i32) -> Counters {
    let mut machine = Machine::default();
    let [a, b] = [(); 2].map(|()| Argument::Buffer(machine.ints(&[1; 8192])));
    let [n, pitch] = [n, pitch].map(|it| Argument::Value(it.to_le_bytes().to_vec()));
    let (kernel, arguments) = (program(SOURCE, "").kernel(kernel).unwrap(), [a, b, n, pitch]);
    Launch::new(&kernel, NdRange::linear(1, 32), &arguments).run_everywhere(&mut machine).unwrap();
    machine.counters
}

/// What 64 more iterations add to `count`.
fn growth(kernel: &str, count: fn(&Counters) -> u64) -> u64 {
    count(&counters(kernel, 128, 32)) - count(&counters(kernel, 64, 32))
}

#[test]
fn a_sum_in_memory_is_stored_in_every_iteration_unless_nothing_else_can_see_it() {
    let accesses = |kernel| {
        [
            growth(kernel, |it| it.of(Class::GlobalLoad)),
            growth(kernel, |it| it.of(Class::GlobalStore)),
        ]
    };
    assert_eq!(accesses("sum_in_memory"), [64, 64]);
    assert_eq!(accesses("sum_apart"), [64, 0]);
    assert_eq!(accesses("two_sums"), [128, 128]);
    assert_eq!(growth("sum_apart", |it| it.sectors_stored), 0);
}

#[test]
fn a_load_waits_for_a_store_that_may_meet_it() {
    let rounds = |kernel| growth(kernel, |it| it.path_global_rounds);
    assert_eq!([rounds("sum_in_memory"), rounds("two_sums")], [64, 128]);
    // Unrolled, at least 8 loads go together.
    assert!(rounds("sum_in_register") <= 8 && rounds("sum_apart") <= 8);
}

#[test]
fn only_loads_of_new_sectors_are_fresh() {
    let fresh = |kernel| growth(kernel, |it| it.path_fresh_rounds);
    // A row has eight words in a sector.
    assert_eq!([fresh("sum_in_memory"), fresh("rows"), fresh("two_sums")], [64, 8, 0]);
}

#[test]
fn a_field_is_fresh_unless_it_is_near_one_that_was() {
    // The second field is 24 bytes from the first, and the third is 24 from the second.
    assert_eq!(growth("records", |it| it.fresh_eighths), 2 * 8 * 64);
}

#[test]
fn loads_that_no_id_enters_are_shared_by_the_warps() {
    let shared = |kernel| growth(kernel, |it| it.shared_eighths);
    assert_eq!([shared("records"), shared("sum_in_register")], [2 * 8 * 64, 0]);
}

#[test]
fn a_warp_joins_its_sums_on_one_address_but_not_its_exchanges() {
    assert_eq!(["count", "exchange"].map(|it| counters(it, 0, 0).global_atomic_passes), [1, 32]);
}

#[test]
fn lanes_whose_rows_are_not_aligned_alike_miss_in_different_iterations() {
    for (pitch, phases) in [(64, 1), (72, 1), (68, 2), (65, 8)] {
        let got = counters("rows", 8, pitch);
        assert_eq!([got.fresh_eighths, got.staggered_eighths], [8 * 32, 8 * 32 * phases]);
    }
}

#[test]
fn a_value_is_loaded_once() {
    assert_eq!(counters("twice", 0, 0).sectors_loaded, 4);
}

#[test]
fn stores_of_neighbouring_fields_go_to_the_same_sectors() {
    let got = counters("fields", 0, 0);
    assert_eq!([got.sectors_stored, got.sectors_stored_again], [3 * 12, 2 * 12]);
}

#[test]
fn a_constant_table_of_opencl_lies_in_global_memory() {
    let got = counters("look_up", 0, 32);
    assert_eq!([got.of(Class::GlobalLoad), got.constant_passes], [1, 0]);
}

#[test]
fn a_rotation_is_one_instruction() {
    assert_eq!(
        counters("shifted", 0, 0).instructions() - counters("rotated", 0, 0).instructions(),
        2
    );
}
