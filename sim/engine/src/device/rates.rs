//! The keys of a device file that price a group's work.

use dovetail_model::Time;

use super::cpu::CpuRates;
use super::keys::{Keys, keys};

const UNLIMITED: f64 = f64::INFINITY;

keys! {
    /// The keys of a device file that price a group's work. By default a unit issues one warp's
    /// instruction a nanosecond, and nothing else takes time.
    pub struct Rates {
        /// The clock, in GHz.
        "clock_ghz" clock_ghz: f64 = 1.0,
        /// Whether work-items run in warps of 32, as on a GPU, or else one after another.
        "lockstep" lockstep: bool = true,
        /// Work-items' instructions of any class that a unit issues in a cycle.
        "issue_per_cycle" issue_per_cycle: f64 = 32.0,
        /// The same for integer logic, shifts and comparisons alone.
        "integer_per_cycle" integer_per_cycle: f64 = UNLIMITED,
        /// The same for integer multiplications.
        "multiply_per_cycle" multiply_per_cycle: f64 = UNLIMITED,
        /// The same for integer divisions, which share the pipeline of special functions.
        "divide_per_cycle" divide_per_cycle: f64 = UNLIMITED,
        /// The same for single-precision arithmetic.
        "float_per_cycle" float_per_cycle: f64 = UNLIMITED,
        /// The same for double-precision arithmetic.
        "double_per_cycle" double_per_cycle: f64 = UNLIMITED,
        /// The same for reciprocals, roots, powers, logarithms and sines.
        "special_per_cycle" special_per_cycle: f64 = UNLIMITED,
        /// The same for conversions to and from floating point.
        "convert_per_cycle" convert_per_cycle: f64 = UNLIMITED,
        /// The same for barriers.
        "barrier_per_cycle" barrier_per_cycle: f64 = UNLIMITED,
        /// The same for four-byte loads and stores without a bank conflict.
        "access_per_cycle" access_per_cycle: f64 = UNLIMITED,
        /// The same for atomics on local memory.
        "local_atomic_per_cycle" local_atomic_per_cycle: f64 = UNLIMITED,
        /// Distinct words that a unit's constant cache gives its warps in a cycle.
        "constant_per_cycle" constant_per_cycle: f64 = UNLIMITED,
        /// Lines of 128 bytes that a unit looks up in its cache in a cycle.
        "lines_per_cycle" lines_per_cycle: f64 = UNLIMITED,
        /// Without `lockstep`: how much faster an operator of PyTorch runs, by being vectorised.
        "vector_speedup" vector_speedup: f64 = 1.0,
        /// Without `lockstep`: instructions that can wait for their operands while later ones run.
        "window_instructions" window_instructions: f64 = 1.0,

        /// Multiply-adds of half precision or bfloat16 that a unit's tensor cores make in a cycle for
        /// single warps. With `unlimited` it is `float_per_cycle`, as without tensor cores.
        "warp_half_per_cycle" warp_half_per_cycle: f64 = UNLIMITED,
        /// The same in TF32.
        "warp_tf32_per_cycle" warp_tf32_per_cycle: f64 = UNLIMITED,
        /// The same in 8-bit integers.
        "warp_integer_per_cycle" warp_integer_per_cycle: f64 = UNLIMITED,
        /// The same in 8-bit floating point.
        "warp_float8_per_cycle" warp_float8_per_cycle: f64 = UNLIMITED,
        /// The same in double precision. With `unlimited` it is `double_per_cycle`.
        "warp_double_per_cycle" warp_double_per_cycle: f64 = UNLIMITED,
        /// `warp_half_per_cycle` for the instructions that four warps make together. With `unlimited` it
        /// is the same.
        "warpgroup_half_per_cycle" warpgroup_half_per_cycle: f64 = UNLIMITED,
        /// The same in TF32.
        "warpgroup_tf32_per_cycle" warpgroup_tf32_per_cycle: f64 = UNLIMITED,
        /// The same in 8-bit integers.
        "warpgroup_integer_per_cycle" warpgroup_integer_per_cycle: f64 = UNLIMITED,
        /// The same in 8-bit floating point.
        "warpgroup_float8_per_cycle" warpgroup_float8_per_cycle: f64 = UNLIMITED,
        /// The tensor cores that share those rates. A warp uses one.
        "tensor_cores" tensor_cores: u32 = 1,

        /// Cycles between independent instructions of one warp.
        "lone_issue_cycles" lone_issue_cycles: f64 = 1.0,
        /// Cycles between dependent single-precision instructions.
        "arithmetic_cycles" arithmetic_cycles: f64 = 0.0,
        /// Without `lockstep`: the same for integer instructions.
        "integer_cycles" integer_cycles: f64 = 0.0,
        /// Cycles between dependent matrix products of one warp.
        "product_cycles" product_cycles: f64 = 0.0,
        /// Cycles that a wait for a warpgroup's products takes beyond their multiply-adds.
        "drain_cycles" drain_cycles: f64 = 0.0,
        /// The part of the shorter of a warp's own products and its other work that the longer hides.
        "product_overlap" product_overlap: f64 = 0.0,
        /// The part by which stalls lengthen that other work.
        "product_stalls" product_stalls: f64 = 0.0,
        /// Passes over the banks for each 128 bytes that an asynchronous copy writes.
        "copy_passes" copy_passes: f64 = 1.0,
        /// Cycles that a barrier delays a group of one warp.
        "barrier_cycles" barrier_cycles: f64 = 0.0,
        /// The time of a load from local memory.
        "local_latency_ns" local_latency: Time = Time::ZERO,
        /// The time of a load that hits the unit's cache.
        "unit_cache_latency_ns" unit_cache_latency: Time = Time::ZERO,
        /// The time of a load that hits the shared cache.
        "cache_latency_ns" cache_latency: Time = Time::ZERO,
        /// What such a load takes longer if its line lies in the far part of that cache.
        "remote_latency_ns" remote_latency: Time = Time::ZERO,
        /// The time of a load that misses every cache.
        "memory_latency_ns" memory_latency: Time = Time::ZERO,
        /// The part by which the slowest of 32 loads that miss is slower than one.
        "latency_spread" latency_spread: f64 = 0.0,
        /// The same for what memory adds to their time, where that is more.
        "memory_latency_spread" memory_latency_spread: f64 = 0.0,
        /// What each group of a launch's first wave loses to cold caches, if it accesses memory.
        "cold_start_ns" cold_start: Time = Time::ZERO,
        /// The part by which queueing lengthens a group when two limits are equally near.
        "queueing" queueing: f64 = 0.0,

        /// The size of a unit's cache, of which local memory takes its share.
        "unit_cache_bytes" unit_cache_bytes: u64 = 0,
        /// The shared cache keeps data until so many other bytes have been touched.
        "cache_bytes" cache_bytes: u64 = 0,
        /// It has lost all of it after so many more.
        "cache_fade_bytes" cache_fade_bytes: u64 = 0,
        /// How much it holds of a table that all units read at random.
        "cache_table_bytes" cache_table_bytes: u64 = 0,
        /// How much it holds of uploads that no kernel has read.
        "upload_cache_bytes" upload_cache_bytes: u64 = u64::MAX,
        /// Whether a run starts with the shared cache as an earlier run would have left it.
        "warm_start" warm_start: bool = true,

        /// Bandwidth from the shared cache to one unit, in GB/s.
        "unit_load_gbps" unit_load_gbps: f64 = UNLIMITED,
        /// Scattered loads a nanosecond on that path.
        "unit_loads_per_ns" unit_loads_per_ns: f64 = UNLIMITED,
        /// Bandwidth from one unit to the shared cache, in GB/s.
        "unit_store_gbps" unit_store_gbps: f64 = UNLIMITED,
        /// Scattered stores a nanosecond on that path.
        "unit_stores_per_ns" unit_stores_per_ns: f64 = UNLIMITED,
        /// Bandwidth from memory to one unit, in GB/s.
        "unit_memory_gbps" unit_memory_gbps: f64 = UNLIMITED,
        /// Scattered loads a nanosecond on that path.
        "unit_memory_loads_per_ns" unit_memory_loads_per_ns: f64 = UNLIMITED,
        /// The shared cache's bandwidth for loads, in GB/s.
        "cache_load_gbps" cache_load_gbps: f64 = UNLIMITED,
        /// The same for asynchronous copies, whose tiles neighbouring units ask for together. With `unlimited` it is the same.
        "cache_copy_gbps" cache_copy_gbps: f64 = UNLIMITED,
        /// Scattered loads that it serves in a nanosecond.
        "cache_loads_per_ns" cache_loads_per_ns: f64 = UNLIMITED,
        /// Its bandwidth for stores, in GB/s.
        "cache_store_gbps" cache_store_gbps: f64 = UNLIMITED,
        /// Scattered stores that it serves in a nanosecond.
        "cache_stores_per_ns" cache_stores_per_ns: f64 = UNLIMITED,
        /// Scattered loads that memory serves in a nanosecond.
        "memory_loads_per_ns" memory_loads_per_ns: f64 = UNLIMITED,
        /// The same for stores.
        "memory_stores_per_ns" memory_stores_per_ns: f64 = UNLIMITED,
        /// Memory's time for a byte written, over its time for a byte read.
        "memory_store_cost" memory_store_cost: f64 = 1.0,

        /// Global atomics a nanosecond, on addresses far apart.
        "atomics_per_ns" atomics_per_ns: f64 = UNLIMITED,
        /// The time between global atomics on one address.
        "atomic_serial_ns" atomic_serial_ns: f64 = 0.0,
        /// The same for atomics in floating point on one sector, where that is more.
        "float_atomic_serial_ns" float_atomic_serial_ns: f64 = 0.0,
        /// Atomics this near each other take turns, as if on one address.
        "atomic_block_bytes" atomic_block_bytes: u32 = 64,

        /// A CSV file of measured times, to which each kernel's modelled time is scaled, or `none`.
        "kernel_times" kernel_times: String = "none".to_owned(),
        ;
        /// Factors on the times of kernels, by name, that follow from `kernel_times`.
        kernel_scales: Vec<(String, f64)>,
        /// The keys that only a CPU has a use for.
        cpu: CpuRates,
    }
}

impl Rates {
    /// The most that the shared cache can hold.
    pub(crate) fn cache_capacity(&self) -> u64 {
        self.cache_bytes.saturating_add(self.cache_fade_bytes.min(self.cache_bytes))
    }

    /// Whether a run whose buffers take `bytes` starts with all of them in the shared cache.
    pub(crate) fn starts_with(&self, bytes: u64) -> bool {
        self.warm_start && self.cache_bytes > 0 && bytes <= self.cache_bytes
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        for key in [self.parameters(), self.cpu.parameters()].concat() {
            let is_rate =
                ["_per_cycle", "_per_ns", "_gbps"].iter().any(|end| key.name.ends_with(end));
            let divides = [
                "clock_ghz",
                "vector_speedup",
                "window_instructions",
                "atomic_block_bytes",
                "tensor_cores",
            ]
            .contains(&key.name.as_str());
            if (is_rate || divides) && key.default == "0" {
                return Err(format!("{} must be more than 0", key.name));
            }
            let is_size = key.name.ends_with("_bytes") || key.name == "mapped_pages";
            if !is_rate && !is_size && key.default == "unlimited" {
                return Err(format!("{} cannot be unlimited", key.name));
            }
        }
        Ok(())
    }
}
