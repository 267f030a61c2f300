//! The keys of a device file that only a device without `lockstep` has a use for.

use dovetail_model::Time;

use super::keys::keys;

const UNLIMITED: f64 = f64::INFINITY;

keys! {
    /// The keys that price a group's work on a CPU, beside those that it shares with a GPU.
    pub struct CpuRates {
        /// On a CPU: the size of the vectors that its compiler makes of loops.
        "vector_bytes" vector_bytes: u32 = 0,
        /// On a CPU: stores that a core makes in a cycle.
        "stores_per_cycle" stores_per_cycle: f64 = UNLIMITED,
        /// On a CPU: loop iterations that a core can start in a cycle.
        "jumps_per_cycle" jumps_per_cycle: f64 = UNLIMITED,
        /// On a CPU: single-precision divisions and roots in a cycle.
        "float_divide_per_cycle" float_divide_per_cycle: f64 = UNLIMITED,
        /// On a CPU: double-precision divisions and roots in a cycle.
        "double_divide_per_cycle" double_divide_per_cycle: f64 = UNLIMITED,
        /// On a CPU: cycles between dependent additions in floating point.
        "add_cycles" add_cycles: f64 = 0.0,
        /// On a CPU: cycles between dependent integer multiplications.
        "multiply_cycles" multiply_cycles: f64 = 0.0,
        /// On a CPU: cycles between dependent integer divisions.
        "divide_cycles" divide_cycles: f64 = 0.0,
        /// On a CPU: cycles between dependent single-precision divisions and roots.
        "float_divide_cycles" float_divide_cycles: f64 = 0.0,
        /// On a CPU: cycles between dependent conversions to and from floating point.
        "convert_cycles" convert_cycles: f64 = 0.0,
        /// On a CPU: cycles from a store to the result of a load from the same address.
        "forward_cycles" forward_cycles: f64 = 0.0,
        /// On a CPU: cycles that a mispredicted branch loses.
        "mispredict_cycles" mispredict_cycles: f64 = 0.0,
        /// On a CPU: cycles for each of many calls of `exp` in single precision.
        "exp_cycles" exp_cycles: f64 = 0.0,
        /// On a CPU: cycles for each of many calls of `log` in single precision.
        "log_cycles" log_cycles: f64 = 0.0,
        /// On a CPU: cycles for each of many calls of `pow` in single precision.
        "pow_cycles" pow_cycles: f64 = 0.0,
        /// On a CPU: cycles for each of many calls of `sin` in single precision.
        "sin_cycles" sin_cycles: f64 = 0.0,
        /// On a CPU: cycles for each of many reads and writes of an image.
        "image_cycles" image_cycles: f64 = 0.0,
        /// On a CPU: further cycles until the result of a call such as `exp` can be used.
        "call_cycles" call_cycles: f64 = 0.0,
        /// On a CPU: the time of a double-precision maths call, as a multiple of that in single precision.
        "double_maths_cost" double_maths_cost: f64 = 1.0,
        /// On a CPU: the size of a core's L1. `unit_cache_bytes` is the size of its L2.
        "first_cache_bytes" first_cache_bytes: u64 = u64::MAX,
        /// On a CPU: loads a cycle that miss L1 and hit L2.
        "line_loads_per_cycle" line_loads_per_cycle: f64 = UNLIMITED,
        /// On a CPU: stores a cycle that miss L1 and hit L2.
        "line_stores_per_cycle" line_stores_per_cycle: f64 = UNLIMITED,
        /// On a CPU: the room that a line takes in L2, among other lines at multiples of 64 KiB.
        "aliased_row_bytes" aliased_row_bytes: u32 = 0,
        /// On a CPU: pages of 4 KiB that a core's TLB holds.
        "mapped_pages" mapped_pages: u32 = u32::MAX,
        /// On a CPU: the time for each of many accesses that miss the TLB.
        "page_miss_ns" page_miss: Time = Time::ZERO,
        /// On a CPU: what each thread beyond the first adds to a launch by waking.
        "wake_ns" wake: Time = Time::ZERO,
    }
}
