//! The keys of a device file, but for those of the cost model.

use dovetail_model::Time;

use super::keys::{CacheStrategy, Origin, keys};
use super::rates::Rates;

keys! {
    /// A modelled device. The default is `ideal`: units of one slot, no overheads and no limits.
    pub struct Device {
        /// The name in reports.
        "name" name: String = "ideal".to_owned(),
        /// One line on what it models.
        "description" description: String = String::new(),
        /// Where its numbers come from: calibrated, changed, published or unstated.
        "origin" origin: Origin = Origin::Unstated,
        /// Another device that comes with this one, as an APU's CPU does, or `none`.
        "companion" companion: String = "none".to_owned(),
        /// The compute capability that CUDA programs see.
        "compute_capability" compute_capability: f64 = 9.0,
        /// Compute units.
        "units" units: u32 = 64,
        /// A factor on speed: 0.5 doubles every group's time.
        "speed" speed: f64 = 1.0,
        /// Groups that a unit holds at once.
        "groups_per_unit" groups_per_unit: u32 = 1,
        /// Work-items that a unit holds at once, counted in whole warps.
        "items_per_unit" items_per_unit: u32 = u32::MAX,
        /// Work-items in the largest group.
        "items_per_group" items_per_group: u32 = u32::MAX,
        /// 32-bit registers in a unit.
        "registers_per_unit" registers_per_unit: u32 = u32::MAX,
        /// Equal partitions of a unit. Each warp uses the registers and the arithmetic of one partition.
        "register_partitions" register_partitions: u32 = 1,
        /// The most registers that a compiler gives a work-item.
        "registers_per_item" registers_per_item: u32 = u32::MAX,
        /// Local (CUDA's shared) memory in a unit. Setting it removes the limit `local_bytes_per_group`.
        "local_bytes" local_bytes: u32 = u32::MAX,
        /// The most local memory that a group may ask for, if that is less than `local_bytes`.
        "local_bytes_per_group" local_bytes_per_group: u32 = u32::MAX,
        /// Local memory that each group takes beyond what it asks for.
        "local_reserved_bytes" local_reserved_bytes: u32 = 0,
        /// A group's local memory is rounded up to a multiple of this.
        "local_block_bytes" local_block_bytes: u32 = 1,
        /// The largest constant argument.
        "constant_bytes" constant_bytes: u32 = u32::MAX,
        /// Launches from the host that can be under way at once.
        "concurrent_kernels" concurrent_kernels: u32 = u32::MAX,
        /// How long a launch may run before the driver resets the device.
        "watchdog_ns" watchdog: Time = Time::NEVER,

        /// The host's time for each command that it enqueues.
        "enqueue_ns" enqueue: Time = Time::ZERO,
        /// The host's time for a read, a write or an inline fill, as a multiple of `enqueue_ns`.
        "transfer_enqueue_cost" transfer_enqueue_cost: f64 = 1.0,
        /// The host's time for a programmatic launch, as a multiple of `enqueue_ns`.
        "prelaunch_enqueue_cost" prelaunch_enqueue_cost: f64 = 1.0,
        /// The host's time to record an event, as a multiple of `enqueue_ns`.
        "marker_enqueue_cost" marker_enqueue_cost: f64 = 1.0,
        /// The host's time to record an event with a timestamp, as a multiple of `enqueue_ns`.
        "timed_marker_enqueue_cost" timed_marker_enqueue_cost: f64 = 1.0,
        /// The number of unfinished commands in a queue at which the host's next call blocks.
        "pending_commands" pending_commands: u32 = u32::MAX,
        /// The host's time to replay a graph, as a multiple of `enqueue_ns`.
        "graph_replay_cost" graph_replay_cost: f64 = 1.0,
        /// The host's extra time to replay a graph, for each launch or copy in it.
        "graph_node_ns" graph_node: Time = Time::ZERO,
        /// The host's extra time to replay a graph, for each write, read or fill in it.
        "graph_transfer_ns" graph_transfer: Time = Time::ZERO,
        /// The host's time to build a graph, which is reported apart from the run's.
        "graph_build_ns" graph_build: Time = Time::ZERO,
        /// The host's extra time to build a graph, for each node.
        "graph_build_node_ns" graph_build_node: Time = Time::ZERO,
        /// From the end of a command to the return of the host's wait for it.
        "wait_ns" wait: Time = Time::ZERO,
        /// The host's time in a wait whose commands have already ended, as a multiple of `wait_ns`.
        "late_wait_cost" late_wait_cost: f64 = 0.0,
        /// From a store to host-visible memory until running kernels see it.
        "visibility_ns" visibility: Time = Time::ZERO,
        /// A group's time to exchange the progress of a split launch through the host's memory. One group does so at a time.
        "host_poll_ns" host_poll: Time = Time::ZERO,
        /// The host's time to find a launch's dependences under `deps=static`.
        "analysis_launch_ns" analysis_launch: Time = Time::ZERO,
        /// The host's extra time for each group under `deps=static`.
        "analysis_group_ns" analysis_group: Time = Time::ZERO,

        /// The latency from when a launch may begin until its first group starts.
        "launch_ns" launch: Time = Time::ZERO,
        /// The launch latency within a graph. With `unlimited` it is `launch_ns`.
        "graph_launch_ns" graph_launch: Time = Time::ZERO,
        /// From the end of a launch until the waiting groups of a prelaunched one go on.
        "prelaunch_ns" prelaunch: Time = Time::ZERO,
        /// Replaces `prelaunch_ns` within a graph, if it is smaller.
        "graph_prelaunch_ns" graph_prelaunch: Time = Time::NEVER,
        /// The device's time to record an event with a timestamp.
        "timed_marker_ns" timed_marker: Time = Time::ZERO,
        /// Whether it has programmatic dependent launch. Without that, `sim advise` offers no prelaunch.
        "programmatic_launch" programmatic_launch: bool = true,
        /// The least time between two groups giving their slots back to the dispatcher.
        "dispatch_ns" dispatch: Time = Time::ZERO,
        /// The dispatcher's time for a prelaunched group, with its trigger, where that is more than `dispatch_ns`.
        "prelaunch_dispatch_ns" prelaunch_dispatch: Time = Time::ZERO,
        /// A slot's time to set up a group.
        "group_ns" group: Time = Time::ZERO,
        /// A group's time to see that its producers' flags are set.
        "flag_poll_ns" flag_poll: Time = Time::ZERO,
        /// A group's time to set its own flag.
        "flag_set_ns" flag_set: Time = Time::ZERO,
        /// The mean latency from setting a flag until other units can see it.
        "flag_hop_ns" flag_hop: Time = Time::ZERO,
        /// Replaces `flag_poll_ns` between separate launches, unless it is `unlimited`.
        "launch_flag_poll_ns" launch_flag_poll: Time = Time::NEVER,
        /// Replaces `flag_set_ns` between separate launches, unless it is `unlimited`.
        "launch_flag_set_ns" launch_flag_set: Time = Time::NEVER,
        /// Replaces `flag_hop_ns` between separate launches, unless it is `unlimited`.
        "launch_flag_hop_ns" launch_flag_hop: Time = Time::NEVER,
        /// A slot's time to take work from a ready queue that all units share.
        "queue_take_ns" queue_take: Time = Time::ZERO,
        /// A slot's time to count down a group's consumers and queue the ready ones.
        "queue_release_ns" queue_release: Time = Time::ZERO,
        /// The mean latency from queueing a ready group until other units can see it.
        "queue_hop_ns" queue_hop: Time = Time::ZERO,
        /// How far a signalling latency strays from its mean, as a fraction of the mean, up to 1.
        "hop_spread" hop_spread: f64 = 0.0,
        /// A slot's time to go on to the next group of a tile that it holds.
        "serial_group_ns" serial_group: Time = Time::ZERO,
        /// The least time between two groups setting a flag or releasing consumers.
        "signal_gap_ns" signal_gap: Time = Time::ZERO,
        /// Replaces `signal_gap_ns` for flags within one kernel, if it is smaller.
        "flag_gap_ns" flag_gap: Time = Time::NEVER,
        /// A slot's time to take work from its own unit's queue.
        "own_take_ns" own_take: Time = Time::ZERO,
        /// A slot's time to find and take work in another unit's queue.
        "steal_ns" steal: Time = Time::ZERO,
        /// Replaces `signal_gap_ns` when each unit has its own queue, if it is larger.
        "steal_gap_ns" steal_gap: Time = Time::ZERO,
        /// A slot's time to stop a group or to resume it, beyond moving its registers and local memory.
        "preempt_ns" preempt: Time = Time::ZERO,
        /// How far a predicted gain may be off, as a fraction of the time before the gain.
        "model_error" model_error: f64 = 0.0,

        /// Whether it works in the host's memory, which all such devices share.
        "host_memory" host_memory: bool = false,
        /// Transfers that can run beside kernels. With 0, a transfer needs an idle device.
        "copy_engines" copy_engines: u32 = u32::MAX,
        /// The time of the smallest transfer.
        "link_ns" link: Time = Time::ZERO,
        /// Replaces `link_ns` for a copy or a large fill within a graph, if it is smaller.
        "graph_copy_ns" graph_copy: Time = Time::NEVER,
        /// Replaces `link_ns` for an inline fill or an inline write from pageable memory, if it is smaller.
        "inline_ns" inline: Time = Time::NEVER,
        /// The largest write from pageable memory that goes inline among the commands, and needs no copy engine.
        "inline_bytes" inline_bytes: u32 = 0,
        /// The largest write from pinned memory that goes inline among the commands.
        "pinned_inline_bytes" pinned_inline_bytes: u32 = 0,
        /// The largest fill that goes inline among the commands. If there is such a size, a larger fill is a kernel.
        "inline_fill_bytes" inline_fill_bytes: u32 = 0,
        /// The longest delay in switching from a kernel to a copy engine, or back.
        "engine_switch_ns" engine_switch: Time = Time::ZERO,
        /// Bandwidth from the host, in GB/s.
        "to_device_gbps" to_device_gbps: f64 = f64::INFINITY,
        /// Bandwidth to the host, in GB/s.
        "to_host_gbps" to_host_gbps: f64 = f64::INFINITY,
        /// The rate at which the host stages pageable memory, in GB/s.
        "pageable_gbps" pageable_gbps: f64 = f64::INFINITY,
        /// The size of the pieces in which the host stages pageable memory. The link moves one while the host copies the next.
        "staging_bytes" staging_bytes: u64 = u64::MAX,
        /// The size of the device's DRAM, as CUDA programs see it.
        "memory_bytes" memory_bytes: u64 = u64::MAX,
        /// DRAM bandwidth, in GB/s read plus written.
        "memory_gbps" memory_gbps: f64 = f64::INFINITY,

        /// From when a child launch may begin to its first group.
        "child_launch_ns" child_launch: Time = Time::ZERO,
        /// The least time between two child launches.
        "child_issue_ns" child_issue: Time = Time::ZERO,
        /// The heap for children's launch records and captured values.
        "heap_bytes" heap_bytes: u64 = u64::MAX,
        /// The size of a child's launch record in the heap of `heap_bytes`.
        "child_record_bytes" child_record_bytes: u32 = 128,
        /// The size of the default device queue.
        "queue_bytes" queue_bytes: u64 = u64::MAX,
        /// The size of an entry in the default device queue.
        "queue_entry_bytes" queue_entry_bytes: u32 = 64,
        /// Device events that can be alive at once.
        "device_events" device_events: u32 = u32::MAX,

        /// Reuse of compiled kernels: exact, grow, pow2 or size-blind.
        "kernel_cache" kernel_cache: CacheStrategy = CacheStrategy::Exact,
        /// The host's time to compile a kernel for a set of argument sizes.
        "compile_ns" compile: Time = Time::ZERO,
        ;
        /// The keys of the cost model.
        rates: Rates,
    }
}

impl Device {
    /// Whether its groups pay `host_poll_ns` to read the host's memory.
    pub fn polls_over_link(&self) -> bool {
        !self.host_memory && self.host_poll > Time::ZERO
    }

    /// The compute capability, as in `sm_90`.
    pub fn architecture(&self) -> u32 {
        (self.compute_capability * 10.0).round() as u32
    }

    /// The most local memory that a group may ask for.
    pub fn most_local_bytes(&self) -> u64 {
        self.local_bytes.min(self.local_bytes_per_group).into()
    }
}

/// How long `bytes` take at `gbps`, which is bytes per nanosecond.
pub(crate) fn transfer_time(bytes: u64, gbps: f64) -> Time {
    Time::from_ns(bytes as f64 / gbps)
}
