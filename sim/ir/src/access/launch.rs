//! What the analysis needs to know of a launch.

use dovetail_model::{AccessKind, NdRange, Region};

use super::summary::{Summary, Target};
use crate::ir::{Op, Ty};
use crate::module::ConstantData;
use crate::parameter::Image;

/// A kernel with its range and arguments.
pub trait Launch {
    /// That of its kernel.
    fn summary(&self) -> &Summary;
    /// Its work-items.
    fn range(&self) -> &NdRange;
    /// The program's constant variables.
    fn constant_data(&self) -> &[ConstantData];
    /// The bits of a leaf that is the same for the whole launch.
    fn bits(&self, leaf: Op, ty: Ty) -> Option<u64>;
    /// What `target` is bound to. A null pointer has nothing, and a CUDA kernel's may have several.
    fn bound(&self, target: Target) -> Vec<Bound>;
}

/// A buffer or an image.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    /// The pointer to its start.
    pub pointer: u64,
    /// Its bytes.
    pub region: Region,
    /// Whether the executor lets reads through.
    pub readable: bool,
    /// Whether the executor lets writes through.
    pub writable: bool,
    /// Its size and format, if it is an image.
    pub image: Option<Image>,
}

impl Bound {
    pub(super) fn admits(&self, kind: AccessKind) -> bool {
        self.region.len > 0 && if kind.writes() { self.writable } else { self.readable }
    }
}
