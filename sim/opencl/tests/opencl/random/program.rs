//! A host program: launches and transfers on two queues, with events wherever they could conflict.

use std::sync::Arc;

use dovetail_model::{Access, AccessKind, BufferId, NdRange, Region, Span};

use super::accesses::COUNTER_BYTES;
use super::choices::{Choices, Purpose};
use super::source::{Signature, Source};

/// Drivers want sub-buffers to start at multiples of this.
const ALIGNMENT: u32 = 128;
const DATA_BUFFERS: u32 = 3;
/// It holds the slots of the largest group.
const DATA_BYTES: u32 = 6 << 10;
const COUNTERS: Region = Region { buffer: BufferId(DATA_BUFFERS), start: 0, len: COUNTER_BYTES };
const SUMS: BufferId = BufferId(DATA_BUFFERS + 1);

pub struct Program {
    pub seed: u64,
    pub source: Arc<Source>,
    /// The initial contents, by [`BufferId`].
    pub buffers: Vec<Vec<u8>>,
    /// Of each queue.
    pub out_of_order: [bool; 2],
    /// Together they have at most 128 groups and transfers.
    pub commands: Vec<Command>,
}

pub struct Command {
    pub action: Action,
    pub queue: usize,
    /// Its wait list.
    pub after: Vec<usize>,
    pub host_waits: bool,
    /// A bit for each command that the host ordered before it, directly or not.
    pub ordered_after: u32,
    /// All that it may touch.
    reach: Vec<Access>,
}

pub enum Action {
    Launch { kernel: usize, range: NdRange, arguments: Vec<Argument> },
    Write { to: Rows, bytes: Vec<u8> },
    Fill { to: Region, byte: u8 },
    Copy { from: Rows, to: Rows },
    Read { from: Rows },
}

#[derive(Clone, Copy)]
pub enum Argument {
    Buffer(Region),
    Number(u32),
}

impl Argument {
    /// As a kernel takes it.
    pub fn bound(&self) -> dovetail_kernel::Argument {
        match *self {
            Argument::Buffer(region) => dovetail_kernel::Argument::Buffer(region),
            Argument::Number(number) => {
                dovetail_kernel::Argument::Value(number.to_le_bytes().into())
            }
        }
    }
}

/// A rectangle, which lies within the pitch `span.stride`.
#[derive(Clone, Copy)]
pub struct Rows {
    pub buffer: BufferId,
    pub span: Span,
}

impl Rows {
    fn access(self, kind: AccessKind) -> Access {
        Access { buffer: self.buffer, span: self.span, kind, line: 0 }
    }
}

impl Program {
    pub fn new(seed: u64, source: Arc<Source>) -> Program {
        let choices = &Choices::new(seed, Purpose::Commands);
        let sizes = [DATA_BYTES; DATA_BUFFERS as usize].into_iter().chain([COUNTER_BYTES, 0]);
        let mut program = Program {
            seed,
            source,
            buffers: sizes.map(|len| choices.bytes(len)).collect(),
            out_of_order: [false, choices.one_in(3)],
            commands: Vec::new(),
        };
        for number in 0..5 + choices.below(6) as usize {
            let kernels = program.source.kernels.len();
            let (action, reach) = match number {
                _ if number < kernels => program.launch(choices, number),
                _ if choices.one_in(3) => transfer(choices),
                _ => program.launch(choices, choices.below(kernels as u32) as usize),
            };
            program.enqueue(choices, action, reach);
        }
        program
    }

    fn enqueue(&mut self, choices: &Choices, action: Action, reach: Vec<Access>) {
        let queue = choices.below(2) as usize;
        let earlier = || self.commands.iter().enumerate().rev();
        let is_implied = |other: &Command| {
            other.host_waits || (other.queue == queue && !self.out_of_order[queue])
        };
        let implied = earlier().filter(|(_, other)| is_implied(other));
        let mut ordered_after =
            implied.fold(0, |all, (at, other)| all | other.ordered_after | 1 << at);
        let mut after = Vec::new();
        for (at, other) in earlier() {
            let conflicts = reach.iter().any(|a| other.reach.iter().any(|b| conflict(a, b)));
            if (conflicts && ordered_after >> at & 1 == 0) || choices.one_in(12) {
                after.push(at);
                ordered_after |= other.ordered_after | 1 << at;
            }
        }
        self.commands.push(Command {
            action,
            queue,
            after,
            host_waits: choices.one_in(10),
            ordered_after,
            reach,
        });
    }

    fn launch(&mut self, choices: &Choices, kernel: usize) -> (Action, Vec<Access>) {
        let Signature { local, slots, has_atomics, .. } = self.source.kernels[kernel];
        let (size, first) = (local.iter().product::<u32>(), choices.pick(&[0, 0, 1, 5]));
        let out_bytes =
            |groups: u32| (first + groups * size * slots.stride) * slots.element.bytes();
        let dimensions = 1 + local[1..].iter().filter(|items| **items > 1).count() as u32;
        let grids = (1..=12)
            .flat_map(|x| (1..=if dimensions > 1 { 12 / x } else { 1 }).map(move |y| [x, y, 1]));
        let grid = choices.find(grids, |[x, y, _]| out_bytes(x * y) <= DATA_BYTES).unwrap();
        let groups = grid[0] * grid[1];
        let range = NdRange {
            dimensions,
            // A driver builds a kernel again for offsets, so one kernel always has them.
            offset: [if kernel == 1 { 1 + u64::from(choices.below(40)) } else { 0 }, 0, 0],
            global: [0, 1, 2].map(|axis| u64::from(grid[axis] * local[axis])),
            local,
        };

        let out = sub_buffer(choices, out_bytes(groups));
        let start = self.buffers[SUMS.index()].len() as u32;
        let sums =
            Region { buffer: SUMS, start, len: (groups * size * 4).next_multiple_of(ALIGNMENT) };
        self.buffers[SUMS.index()].resize(sums.bytes().end, 0);
        let mut reach = vec![out.access(AccessKind::Write), sums.access(AccessKind::Write)];
        reach.extend(has_atomics.then(|| COUNTERS.access(AccessKind::Update)));
        // Inputs are mostly what earlier commands may have written.
        let written = self
            .commands
            .iter()
            .flat_map(|command| &command.reach)
            .filter(|access| access.kind.writes());
        let mut inputs: Vec<Region> = written.map(|access| aligned(access.bounds())).collect();
        inputs.extend([(); 2].map(|()| sub_buffer(choices, 1 + choices.below(DATA_BYTES))));
        inputs.push(Region {
            buffer: BufferId((out.buffer.0 + 1) % DATA_BUFFERS),
            start: 0,
            len: DATA_BYTES,
        });
        inputs.retain(|input| reach.iter().all(|access| !access.bounds().overlaps(*input)));
        let [a, b] = [(); 2].map(|()| choices.pick(&inputs));
        reach.extend([a, b].map(|input| input.access(AccessKind::Read)));

        let (buffer, number) = (Argument::Buffer, Argument::Number);
        let arguments = vec![
            buffer(a),
            number(a.len),
            buffer(b),
            number(b.len),
            buffer(out),
            number(first),
            buffer(COUNTERS),
            buffer(sums),
            number(choices.below(70)),
        ];
        (Action::Launch { kernel, range, arguments }, reach)
    }
}

/// Atomics commute, so launches that share only those need no order.
fn conflict(a: &Access, b: &Access) -> bool {
    a.bounds().overlaps(b.bounds()) && (a.kind != b.kind || a.kind == AccessKind::Write)
}

fn aligned(region: Region) -> Region {
    let start = region.start / ALIGNMENT * ALIGNMENT;
    Region { start, len: (region.start + region.len).next_multiple_of(ALIGNMENT) - start, ..region }
}

fn sub_buffer(choices: &Choices, len: u32) -> Region {
    let len = len.next_multiple_of(ALIGNMENT);
    let start = choices.below((DATA_BYTES - len) / ALIGNMENT + 1) * ALIGNMENT;
    Region { buffer: BufferId(choices.below(DATA_BUFFERS)), start, len }
}

fn transfer(choices: &Choices) -> (Action, Vec<Access>) {
    let (len, count, buffer) =
        (1 + choices.below(120), 1 + choices.below(20), choices.below(DATA_BUFFERS));
    let [from, to] = [buffer, (buffer + 1) % DATA_BUFFERS].map(|buffer| {
        let stride = len + choices.pick(&[0, 1, 8, 130]);
        let start = choices.below(DATA_BYTES / stride - count + 1) * stride
            + choices.below(stride - len + 1);
        Rows { buffer: BufferId(buffer), span: Span { start, len, stride, count } }
    });
    let (read, write) = (from.access(AccessKind::Read), to.access(AccessKind::Write));
    match choices.below(4) {
        0 => (Action::Write { to, bytes: choices.bytes(len * count) }, vec![write]),
        1 => (Action::Fill { to: write.bounds(), byte: choices.bits() as u8 }, vec![write]),
        2 => (Action::Copy { from, to }, vec![read, write]),
        _ => (Action::Read { from }, vec![read]),
    }
}
