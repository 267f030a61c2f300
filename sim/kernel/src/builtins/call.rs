//! One work-item's call of a built-in.

use dovetail_ir::analysis::Origins;
use dovetail_ir::{Op, Ty};
use dovetail_model::AccessKind;

use crate::address_map::{Location, Request};
use crate::fault::Cause;
use crate::launch::Launch;

pub struct Call<'a> {
    pub launch: &'a Launch,
    pub op: Op,
    /// The linear local id of the work-item.
    pub item: usize,
    pub operands: &'a [u64],
    pub types: &'a [Ty],
    /// The arguments that the first operand may point into.
    pub reach: Origins,
}

impl Call<'_> {
    /// One that a damaged module left out is 0.
    pub fn operand(&self, index: usize) -> u64 {
        self.operands.get(index).copied().unwrap_or(0)
    }

    /// Where the `bytes` bytes at `offset` from `base` lie. They go into the footprint.
    pub fn touch(
        &self,
        memory: &mut dyn ItemMemory,
        (base, offset): (u64, u64),
        bytes: u32,
        kind: AccessKind,
    ) -> Result<Location, Cause> {
        let pointer = base.wrapping_add(offset);
        let request = Request { base, pointer, bytes, writes: kind.writes(), reach: Origins::ANY };
        let location =
            self.launch.map.locate(request).map_err(|bad| Cause::Access(request, bad))?;
        memory.touch(location, bytes, kind);
        Ok(location)
    }
}

/// Memory as the calling work-item sees it.
pub trait ItemMemory {
    /// Adds to the footprint.
    fn touch(&mut self, at: Location, bytes: u32, kind: AccessKind);
    /// A scalar of 1, 2, 4 or 8 bytes.
    fn read(&self, at: Location, bytes: u32) -> u64;
    fn write(&mut self, at: Location, bytes: u32, bits: u64);
}

#[derive(Default)]
pub struct Answer {
    /// The result, or the components of a texel.
    pub values: [u64; 4],
    /// The offset in its buffer of the last pixel that was accessed.
    pub pixel: Option<u64>,
}

impl Answer {
    pub fn scalar(bits: u64) -> Answer {
        Answer { values: [bits, 0, 0, 0], pixel: None }
    }
}
