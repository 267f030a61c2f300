//! The PTX that a rewrite adds to a kernel.
//!
//! A block's flag is a counter, which grows by [`BLOCK_DONE`] each time the block runs. All launches
//! of a sequence run equally often, so a producer has ended once its flag is that far ahead of the
//! consumer's own. A replay therefore needs neither a reset nor new arguments.

/// The bytes from one flag to the next, so that no two share a sector of the cache.
const FLAG_BYTES: u64 = 32;
/// No block has more threads, so each can add its own share.
const BLOCK_DONE: u32 = 1024;

pub const PARAMETERS: &str =
    ".param .u64 dovetail$flags, .param .u64 dovetail$producers, .param .u64 dovetail$width";
pub const ENDING: &str = "bra dovetail$end";

/// With the wait first, only one launch at a time stands ready, and none can start before the
/// launch before its predecessor is complete.
pub const PRELAUNCH: &str = "\n\tgriddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;\n";

/// Opens a scope that has the thread's and the block's linear ids, and the address of the block's flag.
fn identity() -> String {
    format!(
        "{{
	.reg .pred %dt_is;
	.reg .b32 %dt_thread, %dt_threads, %dt_block, %dt_a, %dt_b;
	.reg .b64 %dt_own, %dt_at;
	mov.u32 %dt_thread, %tid.z;
	mov.u32 %dt_threads, %ntid.y;
	mov.u32 %dt_a, %tid.y;
	mad.lo.u32 %dt_thread, %dt_thread, %dt_threads, %dt_a;
	mov.u32 %dt_b, %ntid.x;
	mov.u32 %dt_a, %tid.x;
	mad.lo.u32 %dt_thread, %dt_thread, %dt_b, %dt_a;
	mul.lo.u32 %dt_threads, %dt_threads, %dt_b;
	mov.u32 %dt_b, %ntid.z;
	mul.lo.u32 %dt_threads, %dt_threads, %dt_b;
	mov.u32 %dt_block, %ctaid.z;
	mov.u32 %dt_b, %nctaid.y;
	mov.u32 %dt_a, %ctaid.y;
	mad.lo.u32 %dt_block, %dt_block, %dt_b, %dt_a;
	mov.u32 %dt_b, %nctaid.x;
	mov.u32 %dt_a, %ctaid.x;
	mad.lo.u32 %dt_block, %dt_block, %dt_b, %dt_a;
	ld.param.u64 %dt_own, [dovetail$flags];
	mul.wide.u32 %dt_at, %dt_block, {FLAG_BYTES};
	add.u64 %dt_own, %dt_own, %dt_at;"
    )
}

/// Triggers, and waits for the block's producers. A launch without a table of them starts a run of
/// launches with flags, and waits for all that came before.
///
/// The next launch starts only when every block has triggered, so a block never polls for one that
/// still needs a slot. The block's own flag is acquired even if it has no producer, to empty the L1 cache.
pub fn prologue() -> String {
    format!(
        "
	{}
	.reg .b32 %dt_width, %dt_producer;
	ld.param.u64 %dt_at, [dovetail$width];
	cvt.u32.u64 %dt_width, %dt_at;
	setp.ne.u32 %dt_is, %dt_width, 0;
	@%dt_is bra dovetail$trigger;
	griddepcontrol.wait;
dovetail$trigger:
	griddepcontrol.launch_dependents;
	@!%dt_is bra dovetail$body;
dovetail$next:
	setp.ge.u32 %dt_is, %dt_thread, %dt_width;
	@%dt_is bra dovetail$ready;
	mad.lo.u32 %dt_a, %dt_block, %dt_width, %dt_thread;
	add.u32 %dt_thread, %dt_thread, %dt_threads;
	ld.param.u64 %dt_at, [dovetail$producers];
	mad.wide.u32 %dt_at, %dt_a, 4, %dt_at;
	ld.global.u32 %dt_producer, [%dt_at];
	ld.acquire.gpu.global.u32 %dt_a, [%dt_own];
	setp.eq.u32 %dt_is, %dt_producer, 0;
	@%dt_is bra dovetail$next;
	ld.param.u64 %dt_at, [dovetail$flags];
	mad.wide.s32 %dt_at, %dt_producer, -{FLAG_BYTES}, %dt_at;
	add.u32 %dt_a, %dt_a, {BLOCK_DONE};
dovetail$poll:
	ld.acquire.gpu.global.u32 %dt_b, [%dt_at];
	setp.ne.u32 %dt_is, %dt_b, %dt_a;
	@%dt_is bra dovetail$poll;
	bra dovetail$next;
dovetail$ready:
	bar.sync 0;
dovetail$body:
	}}
",
        identity()
    )
}

/// Adds to the block's flag. The last block then waits, so that no launch completes before the one
/// before it.
///
/// Where the kernel `synchronises`, threads that have ended count as arrived, so they must go on to
/// exit. Those that come together add their share, which is slower than one addition after a barrier.
pub fn epilogue(synchronises: bool) -> String {
    let share = match synchronises {
        true => format!(
            "activemask.b32 %dt_b;
	bar.warp.sync %dt_b;
	popc.b32 %dt_a, %dt_b;
	sub.u32 %dt_threads, {BLOCK_DONE}, %dt_threads;
	setp.eq.u32 %dt_is, %dt_thread, 0;
	@%dt_is add.u32 %dt_a, %dt_a, %dt_threads;
	mov.u32 %dt_thread, %lanemask_lt;
	and.b32 %dt_thread, %dt_thread, %dt_b;"
        ),
        false => format!("barrier.sync 0;\n\tmov.u32 %dt_a, {BLOCK_DONE};"),
    };
    format!(
        "
dovetail$end:
	{}
	{share}
	setp.ne.u32 %dt_is, %dt_thread, 0;
	@%dt_is bra dovetail$exit;
	red.release.gpu.global.add.u32 [%dt_own], %dt_a;
	mov.u32 %dt_a, %nctaid.x;
	mov.u32 %dt_b, %nctaid.y;
	mul.lo.u32 %dt_a, %dt_a, %dt_b;
	mov.u32 %dt_b, %nctaid.z;
	mad.lo.s32 %dt_a, %dt_a, %dt_b, -1;
	setp.ne.u32 %dt_is, %dt_block, %dt_a;
	@%dt_is bra dovetail$exit;
	griddepcontrol.wait;
dovetail$exit:
	ret;
	}}
",
        identity()
    )
}
