//! The state of a group. A thread keeps those of ended groups, so starting one allocates nothing.

use std::sync::Arc;

use super::control::Strand;
use super::footprint::Footprint;
use super::meter::Meter;
use super::registers::{Affine, Geometry, Registers, Warp};
use super::spin::State;
use super::tape::Deck;
use crate::bytecode::{Code, Input, Storage};
use crate::ir::{Query, pointer};
use crate::launch::{Launch, argument_at};

const POOLED: usize = 32;
/// Of frames with more memory than this, only the last is kept.
const LARGE_BYTES: usize = 4 << 20;

pub struct Frame {
    code: u64,
    pub geometry: Arc<Geometry>,
    pub coordinates: [u32; 3],
    pub strand: Strand,
    pub aside: Vec<(Strand, State)>,
    /// Rises with every write to any memory.
    pub writes: u64,
    /// Bytes of `printf`.
    pub printed: usize,
    pub local: Vec<u8>,
    /// The start and the size of each local argument and variable.
    pub local_objects: Vec<(u32, u32)>,
    /// By word, then by warp, so that one word of all work-items lies together.
    pub private: Vec<Warp>,
    pub meter: Meter,
    pub footprint: Footprint,
    pub deck: Deck,
}

#[derive(Default)]
#[allow(clippy::vec_box)]
pub struct Pool(Vec<Box<Frame>>);

impl Pool {
    /// A frame at the start of `group`.
    pub fn take(&mut self, launch: &Launch, words: &[u64], group: u32) -> Box<Frame> {
        let code = &launch.kernel.unit().code;
        let [width, height, _] = launch.grid;
        let coordinates = if group < width {
            [group, 0, 0]
        } else {
            [group % width, group / width % height, group / width / height]
        };
        let size = launch.shape.range.local_size(coordinates);
        let fitting =
            self.0.iter().rposition(|frame| frame.code == code.id && frame.geometry.size == size);
        let mut frame = match fitting {
            Some(index) if index + 1 == self.0.len() => self.0.swap_remove(index),
            Some(index) => self.0.remove(index),
            None => Frame::new(code, size),
        };
        frame.coordinates = coordinates;
        frame.reset(launch, words);
        frame
    }

    pub fn give_back(&mut self, frame: Box<Frame>) {
        if frame.is_large() {
            self.0.retain(|other| !other.is_large());
        }
        if self.0.len() == POOLED {
            self.0.remove(0);
        }
        self.0.push(frame);
    }
}

impl Frame {
    fn new(code: &Code, size: [u32; 3]) -> Box<Frame> {
        let geometry = Arc::new(Geometry::new(size));
        let mut registers = Registers::new(&code.registers, geometry.clone());
        code.constants.iter().for_each(|(register, bits)| registers.set_uniform(*register, *bits));
        let (active, pending, waiting, watch) = Default::default();
        Box::new(Frame {
            code: code.id,
            coordinates: [0; 3],
            aside: Vec::new(),
            writes: 0,
            printed: 0,
            local: Vec::new(),
            local_objects: Vec::new(),
            private: vec![[0; 32]; Storage::end(&code.privates) as usize / 4 * registers.warps],
            meter: Meter::new(code.blocks.len(), registers.warps),
            footprint: Footprint::new(code.sites.len()),
            deck: Deck::default(),
            strand: Strand { registers, active, pc: 0, block: 0, pending, waiting, watch },
            geometry,
        })
    }

    #[inline]
    fn is_large(&self) -> bool {
        size_of_val(&self.private[..])
            + self.local.capacity()
            + size_of_val(self.strand.registers.file())
            > LARGE_BYTES
    }

    /// Memory starts as zeros, so that no result depends on which group had the frame before.
    pub fn reset(&mut self, launch: &Launch, words: &[u64]) {
        let code = &launch.kernel.unit().code;
        self.strand.active.reset(&self.geometry);
        (self.strand.pc, self.strand.watch, self.printed) = Default::default();
        self.meter.reset();
        // Even a `memset` of nothing takes its time.
        if !self.private.is_empty() {
            self.private.fill([0; 32]);
        }
        self.local_objects.clear();
        let mut end = Storage::end(&code.locals);
        for bytes in &launch.locals {
            self.local_objects.push((end, *bytes));
            end += bytes.next_multiple_of(Storage::ALIGN);
        }
        self.local_objects
            .extend(code.locals.iter().map(|variable| (variable.start, variable.bytes)));
        self.local.clear();
        if end > 0 {
            self.local.resize(end as usize, 0);
        }
        for (register, input) in &code.inputs {
            let value = match *input {
                Input::Argument(offset, ty) => Affine::uniform(argument_at(words, offset, ty)),
                Input::Variable(kind, index) => {
                    Affine::uniform(pointer::to(kind, index, launch.depth))
                }
                Input::Query(query, axis) => self.query(launch, query, axis),
            };
            self.strand.registers.refresh(*register, value);
        }
    }

    #[inline]
    pub fn query(&self, launch: &Launch, query: Query, axis: usize) -> Affine {
        let (range, group) = (&launch.shape.range, u64::from(self.coordinates[axis]));
        let mut value = Affine::uniform(match query {
            Query::GlobalId => range.offset[axis] + group * u64::from(range.local[axis]),
            Query::LocalId => 0,
            Query::GroupId => group,
            Query::GlobalSize => range.global[axis],
            Query::LocalSize => self.geometry.size[axis].into(),
            Query::EnqueuedLocalSize => range.local[axis].into(),
            Query::Groups => launch.grid[axis].into(),
            Query::GlobalOffset => range.offset[axis],
            Query::Dimensions => range.dimensions.into(),
        });
        if matches!(query, Query::GlobalId | Query::LocalId) && self.geometry.size[axis] > 1 {
            value.steps[axis] = 1;
        }
        value
    }
}
