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
        /// Instructions of any class that a unit issues in a cycle, counted per work-item.
        "issue_per_cycle" issue_per_cycle: f64 = 32.0,
        /// Integer logic, shifts and comparisons that a unit executes in a cycle, counted per work-item.
        "integer_per_cycle" integer_per_cycle: f64 = UNLIMITED,
        /// Integer multiplications that a unit executes in a cycle, counted per work-item.
        "multiply_per_cycle" multiply_per_cycle: f64 = UNLIMITED,
        /// Integer divisions that a unit executes in a cycle, counted per work-item. They share the pipeline of special functions.
        "divide_per_cycle" divide_per_cycle: f64 = UNLIMITED,
        /// Single-precision operations that a unit executes in a cycle, counted per work-item.
        "float_per_cycle" float_per_cycle: f64 = UNLIMITED,
        /// Double-precision operations that a unit executes in a cycle, counted per work-item.
        "double_per_cycle" double_per_cycle: f64 = UNLIMITED,
        /// Reciprocals, roots, powers, logarithms and sines that a unit executes in a cycle, counted per work-item.
        "special_per_cycle" special_per_cycle: f64 = UNLIMITED,
        /// Conversions to and from floating point that a unit executes in a cycle, counted per work-item.
        "convert_per_cycle" convert_per_cycle: f64 = UNLIMITED,
        /// Barriers that a unit executes in a cycle, counted per work-item.
        "barrier_per_cycle" barrier_per_cycle: f64 = UNLIMITED,
        /// Four-byte loads and stores without a bank conflict that a unit executes in a cycle, counted per work-item.
        "access_per_cycle" access_per_cycle: f64 = UNLIMITED,
        /// Atomics on local memory that a unit executes in a cycle, counted per work-item.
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
        /// TF32 multiply-adds that a unit's tensor cores make in a cycle for `mma`.
        "warp_tf32_per_cycle" warp_tf32_per_cycle: f64 = UNLIMITED,
        /// 8-bit integer multiply-adds that a unit's tensor cores make in a cycle for `mma`.
        "warp_integer_per_cycle" warp_integer_per_cycle: f64 = UNLIMITED,
        /// FP8 multiply-adds that a unit's tensor cores make in a cycle for `mma`.
        "warp_float8_per_cycle" warp_float8_per_cycle: f64 = UNLIMITED,
        /// FP64 multiply-adds that a unit's tensor cores make in a cycle. With `unlimited` it is `double_per_cycle`.
        "warp_double_per_cycle" warp_double_per_cycle: f64 = UNLIMITED,
        /// Replaces `warp_half_per_cycle` for `wgmma`, unless it is `unlimited`.
        "warpgroup_half_per_cycle" warpgroup_half_per_cycle: f64 = UNLIMITED,
        /// Replaces `warp_tf32_per_cycle` for `wgmma`, unless it is `unlimited`.
        "warpgroup_tf32_per_cycle" warpgroup_tf32_per_cycle: f64 = UNLIMITED,
        /// Replaces `warp_integer_per_cycle` for `wgmma`, unless it is `unlimited`.
        "warpgroup_integer_per_cycle" warpgroup_integer_per_cycle: f64 = UNLIMITED,
        /// Replaces `warp_float8_per_cycle` for `wgmma`, unless it is `unlimited`.
        "warpgroup_float8_per_cycle" warpgroup_float8_per_cycle: f64 = UNLIMITED,
        /// The number of tensor cores that share a unit's rates of multiply-adds. A warp uses one.
        "tensor_cores" tensor_cores: u32 = 1,

        /// Cycles between independent instructions of one warp.
        "lone_issue_cycles" lone_issue_cycles: f64 = 1.0,
        /// Cycles between dependent single-precision instructions.
        "arithmetic_cycles" arithmetic_cycles: f64 = 0.0,
        /// On a CPU: cycles between dependent integer instructions.
        "integer_cycles" integer_cycles: f64 = 0.0,
        /// Cycles between dependent matrix products of one warp.
        "product_cycles" product_cycles: f64 = 0.0,
        /// Cycles that a wait for a warpgroup's products takes beyond their multiply-adds.
        "drain_cycles" drain_cycles: f64 = 0.0,
        /// The fraction by which a warp's `mma` and its other work overlap, of whichever is shorter.
        "product_overlap" product_overlap: f64 = 0.0,
        /// The fraction by which stalls lengthen a warp's other work in a kernel with matrix products.
        "product_stalls" product_stalls: f64 = 0.0,
        /// Bank cycles for each 128 bytes that an asynchronous copy writes.
        "copy_passes" copy_passes: f64 = 1.0,
        /// Cycles that a barrier delays a group of one warp.
        "barrier_cycles" barrier_cycles: f64 = 0.0,
        /// The time of a load from local memory.
        "local_latency_ns" local_latency: Time = Time::ZERO,
        /// The latency of a load that hits L1, or a core's L2 on a CPU.
        "unit_cache_latency_ns" unit_cache_latency: Time = Time::ZERO,
        /// The latency of a load that hits L2, or L3 on a CPU.
        "cache_latency_ns" cache_latency: Time = Time::ZERO,
        /// The extra latency of a load that hits the far partition of L2.
        "remote_latency_ns" remote_latency: Time = Time::ZERO,
        /// The time of a load that misses every cache.
        "memory_latency_ns" memory_latency: Time = Time::ZERO,
        /// The fraction by which the slowest of 32 loads that miss L1 is slower than a single one.
        "latency_spread" latency_spread: f64 = 0.0,
        /// Replaces `latency_spread` for the latency that DRAM adds, if it is larger.
        "memory_latency_spread" memory_latency_spread: f64 = 0.0,
        /// What each group of a launch's first wave loses to cold caches, if it accesses memory.
        "cold_start_ns" cold_start: Time = Time::ZERO,
        /// The fraction by which queueing lengthens a group when two limits are equally tight.
        "queueing" queueing: f64 = 0.0,

        /// The size of L1, including what local memory takes of it. On a CPU it is a core's L2.
        "unit_cache_bytes" unit_cache_bytes: u64 = 0,
        /// L2, or L3 on a CPU, keeps data until this many other bytes have been touched.
        "cache_bytes" cache_bytes: u64 = 0,
        /// The further bytes, beyond `cache_bytes`, over which cached data fades out completely.
        "cache_fade_bytes" cache_fade_bytes: u64 = 0,
        /// How much L2 holds of a table that all units read at random.
        "cache_table_bytes" cache_table_bytes: u64 = 0,
        /// How much L2 holds of uploads that no kernel has read.
        "upload_cache_bytes" upload_cache_bytes: u64 = u64::MAX,
        /// Whether a run starts with L2 as an earlier run would have left it.
        "warm_start" warm_start: bool = true,

        /// Bandwidth from L2 to one unit, in GB/s.
        "unit_load_gbps" unit_load_gbps: f64 = UNLIMITED,
        /// Scattered loads a nanosecond from L2 to one unit.
        "unit_loads_per_ns" unit_loads_per_ns: f64 = UNLIMITED,
        /// Bandwidth from one unit to L2, in GB/s.
        "unit_store_gbps" unit_store_gbps: f64 = UNLIMITED,
        /// Scattered stores a nanosecond from one unit to L2.
        "unit_stores_per_ns" unit_stores_per_ns: f64 = UNLIMITED,
        /// Bandwidth from DRAM to one unit, in GB/s.
        "unit_memory_gbps" unit_memory_gbps: f64 = UNLIMITED,
        /// Scattered loads a nanosecond from DRAM to one unit.
        "unit_memory_loads_per_ns" unit_memory_loads_per_ns: f64 = UNLIMITED,
        /// The bandwidth of L2 for loads, in GB/s.
        "cache_load_gbps" cache_load_gbps: f64 = UNLIMITED,
        /// Replaces `cache_load_gbps` for asynchronous copies, whose tiles neighbouring units ask for together, unless it is `unlimited`.
        "cache_copy_gbps" cache_copy_gbps: f64 = UNLIMITED,
        /// Scattered loads that L2 serves in a nanosecond.
        "cache_loads_per_ns" cache_loads_per_ns: f64 = UNLIMITED,
        /// The bandwidth of L2 for stores, in GB/s.
        "cache_store_gbps" cache_store_gbps: f64 = UNLIMITED,
        /// Scattered stores that L2 serves in a nanosecond.
        "cache_stores_per_ns" cache_stores_per_ns: f64 = UNLIMITED,
        /// Scattered loads that DRAM serves in a nanosecond.
        "memory_loads_per_ns" memory_loads_per_ns: f64 = UNLIMITED,
        /// Scattered stores that DRAM serves in a nanosecond.
        "memory_stores_per_ns" memory_stores_per_ns: f64 = UNLIMITED,
        /// DRAM's time to write a byte, as a multiple of its time to read one.
        "memory_store_cost" memory_store_cost: f64 = 1.0,

        /// Global atomics a nanosecond, on addresses far apart.
        "atomics_per_ns" atomics_per_ns: f64 = UNLIMITED,
        /// The time between global atomics on one address.
        "atomic_serial_ns" atomic_serial_ns: f64 = 0.0,
        /// Replaces `atomic_serial_ns` for floating-point atomics on one sector, if it is larger.
        "float_atomic_serial_ns" float_atomic_serial_ns: f64 = 0.0,
        /// Atomics this near each other are serialised, as if on one address.
        "atomic_block_bytes" atomic_block_bytes: u32 = 64,

        /// A CSV file of measured times, to which each kernel's modelled time is scaled, or `none`.
        "kernel_times" kernel_times: String = "none".to_owned(),
        ;
        /// Factors on the times of kernels, by name, that follow from `kernel_times`.
        kernel_scales: Vec<(String, f64)>,
        /// The workload's kernels for which `kernel_times` has no row.
        unscaled_kernels: Vec<String>,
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
