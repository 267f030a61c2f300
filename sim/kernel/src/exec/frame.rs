//! The state of a group. A thread keeps those of ended groups, so starting one allocates nothing.

use std::sync::Arc;

use dovetail_ir::{Query, Ty, pointer};

use super::active::{Active, Geometry};
use super::affine::Affine;
use super::control::Control;
use super::examination::Examination;
use super::footprint::{Copies, Footprint};
use super::meter::Meter;
use super::pattern::Windows;
use super::registers::Registers;
use super::spaces::GroupMemory;
use super::split::{Observers, Split};
use super::tape_cache::TapeCache;
use crate::bytecode::Input;
use crate::launch::{Launch, argument_at};
use crate::target::Strays;

const POOLED: usize = 32;
/// Of frames with more memory than this, only the last is kept.
const LARGE_BYTES: usize = 4 << 20;

pub struct Frame {
    code: u64,
    size: [u32; 3],
    /// The group's ids.
    pub id: [u32; 3],
    pub control: Control,
    pub memory: GroupMemory,
    pub windows: Windows,
    pub footprint: Footprint,
    /// Bytes of `printf`.
    pub printed: usize,
    pub tapes: TapeCache,
    pub strays: Strays,
    /// With the footprint that the frame otherwise has.
    pub examination: Option<(Box<Examination>, Footprint)>,
}

#[derive(Default)]
#[allow(clippy::vec_box)]
pub struct Pool(Vec<Box<Frame>>);

impl Pool {
    /// A frame at the start of `group`, with the arguments in `words`.
    pub fn take(&mut self, launch: &Launch, words: &[u64], group: u32) -> Box<Frame> {
        let (code, [width, height, _]) = (&launch.kernel.compiled().code, launch.grid);
        let id = if group < width {
            [group, 0, 0]
        } else {
            [group % width, group / width % height, group / width / height]
        };
        let size = launch.shape.range.local_size(id);
        let mut frame =
            match self.0.iter().rposition(|frame| frame.code == code.id && frame.size == size) {
                Some(index) if index + 1 == self.0.len() => self.0.swap_remove(index),
                Some(index) => self.0.remove(index),
                None => Frame::new(launch, size),
            };
        frame.id = id;
        frame.reset(launch, words);
        frame
    }

    /// The frame's group must have ended.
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
    fn new(launch: &Launch, size: [u32; 3]) -> Box<Frame> {
        let (code, module) = (&launch.kernel.compiled().code, launch.kernel.program.module());
        // PTX comes optimised, and its only file is itself unless it has source lines.
        let copies = match (module.flags.cuda, module.files.len()) {
            (false, _) => Copies::None,
            (true, 1) => Copies::Any,
            (true, _) => Copies::OfOneLine,
        };
        let geometry = Arc::new(Geometry::new(size));
        let mut registers = Registers::new(&code.registers, geometry.clone());
        code.constants.iter().for_each(|(register, bits)| registers.set_uniform(*register, *bits));
        let observers =
            Observers { meter: Meter::new(code.blocks.len(), registers.warps), recorder: None };
        Box::new(Frame {
            code: code.id,
            size,
            id: [0; 3],
            control: Control::new(Split::new(registers, Active::new(geometry)), observers),
            memory: GroupMemory::default(),
            windows: Windows::new(code.traces()),
            footprint: Footprint::new(code.traces(), copies),
            printed: 0,
            strays: Strays::default(),
            tapes: TapeCache::default(),
            examination: None,
        })
    }

    #[inline]
    fn is_large(&self) -> bool {
        self.memory.size() + size_of_val(self.control.running.registers.file()) > LARGE_BYTES
    }

    /// Goes to the start of the group.
    pub fn reset(&mut self, launch: &Launch, words: &[u64]) {
        self.control.running.reset();
        self.control.passed = Default::default();
        self.control.observers.meter.reset();
        self.memory.reset(&launch.map, self.control.running.registers.warps);
        self.windows.begin(launch.id);
        self.printed = 0;
        for (register, input) in &launch.kernel.compiled().code.inputs {
            let value = match *input {
                Input::Argument(offset, ty) => Affine::uniform(argument_at(words, offset, ty)),
                Input::Buffer(offset) => Affine::uniform(argument_at(words, offset, Ty::I64)),
                Input::Globals => Affine::uniform(launch.map.variables()),
                Input::Variable(kind, index) => {
                    Affine::uniform(pointer::to(kind, index, launch.depth))
                }
                Input::Query(query, axis) => self.query(launch, query, axis),
            };
            self.control.running.registers.refresh(*register, value);
        }
    }

    #[inline]
    fn query(&self, launch: &Launch, query: Query, axis: usize) -> Affine {
        let (range, group) = (&launch.shape.range, u64::from(self.id[axis]));
        let mut value = Affine::uniform(match query {
            Query::GlobalId => range.offset[axis] + group * u64::from(range.local[axis]),
            Query::LocalId => 0,
            Query::GroupId => group,
            Query::GlobalSize => range.global[axis],
            Query::LocalSize => self.size[axis].into(),
            Query::EnqueuedLocalSize => range.local[axis].into(),
            Query::Groups => launch.grid[axis].into(),
            Query::GlobalOffset => range.offset[axis],
            Query::Dimensions => range.dimensions.into(),
        });
        if matches!(query, Query::GlobalId | Query::LocalId) && self.size[axis] > 1 {
            value.steps[axis] = 1;
        }
        value
    }
}
