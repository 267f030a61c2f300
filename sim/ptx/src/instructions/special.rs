//! Special registers. A block is a cluster by itself, as in a launch without clusters.

use dovetail_ir::{Object, Op, Query, Ty};

use super::scope::{Kernel, Owner};
use crate::build::{Builder, Val};
use crate::link::{GRID_WORDS, Meaning};

/// What nvcc's tiles of more than a warp use of the shared memory that a device reserves.
const SCRATCH_BYTES: u32 = 288;

fn query(b: &Builder, query: Query, axis: u8) -> Val<'_> {
    b.leaf(Op::Query(query, axis), Ty::I64).zext(Ty::I32)
}

/// The thread's place in its block.
pub fn thread(b: &Builder) -> Val<'_> {
    let (id, size) =
        (|axis| query(b, Query::LocalId, axis), |axis| query(b, Query::EnqueuedLocalSize, axis));
    (id(2) * size(1) + id(1)) * size(0) + id(0)
}

pub fn threads(b: &Builder) -> Val<'_> {
    let [x, y, z] = [0, 1, 2].map(|axis| query(b, Query::EnqueuedLocalSize, axis));
    x * y * z
}

pub fn lane(b: &Builder) -> Val<'_> {
    thread(b) & 31
}

pub fn register<'a>(kernel: &Kernel<'a>, name: &str, suffix: &str) -> Option<Val<'a>> {
    let (b, name) = (kernel.b, name.strip_prefix('%')?);
    if let Some(axis) = ["x", "y", "z"].iter().position(|it| *it == suffix) {
        let which = match name {
            "tid" => Query::LocalId,
            "ntid" => Query::EnqueuedLocalSize,
            "ctaid" | "clusterid" => Query::GroupId,
            "nctaid" | "nclusterid" => Query::Groups,
            "cluster_ctaid" => return Some(b.word(0)),
            "cluster_nctaid" => return Some(b.word(1)),
            _ => return None,
        };
        return Some(query(b, which, axis as u8));
    }
    let clock = || b.emit(Op::Clock, Ty::I64, &[]);
    Some(match name {
        _ if !suffix.is_empty() => return None,
        "laneid" => lane(b),
        "warpid" => thread(b) >> 5,
        "nwarpid" => b.word(64),
        "lanemask_eq" => b.word(1) << lane(b),
        "lanemask_lt" => (b.word(1) << lane(b)) - 1,
        "lanemask_le" => (b.word(2) << lane(b)) - 1,
        "lanemask_ge" => b.word(!0) << lane(b),
        "lanemask_gt" => b.word(!1) << lane(b),
        // A kernel runs the same wherever it is placed, and every device has this multiprocessor.
        "smid" | "cluster_ctarank" => b.word(0),
        "nsmid" | "cluster_nctarank" => b.word(1),
        "is_explicit_cluster" => b.constant(Ty::Bool, 0),
        "clock" | "clock64" => clock(),
        "clock_hi" => clock() >> 32,
        // Nanoseconds, at 2 GHz.
        "globaltimer" | "globaltimer_lo" => clock() >> 1,
        "globaltimer_hi" => clock() >> 33,
        "dynamic_smem_size" => kernel.dynamic_bytes(),
        "total_smem_size" => kernel.static_bytes().zext(Ty::I32) + kernel.dynamic_bytes(),
        "reserved_smem_offset_1" => {
            kernel.shared_room((Owner::CooperativeGroups, 0), SCRATCH_BYTES, 16)
        }
        "envreg1" | "envreg2" => {
            let Meaning::Global(at) = kernel.program.find(usize::MAX, GRID_WORDS)? else {
                return None;
            };
            let address = b.leaf(Op::Address(Object::Globals), Ty::I64).offset(u64::from(at));
            address.part(Ty::I32, u64::from(name == "envreg1"))
        }
        _ => return None,
    })
}
