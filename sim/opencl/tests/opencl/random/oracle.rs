//! What a program must give, found without Dovetail: its commands run one after another, launches
//! on PoCL and transfers in plain Rust, and the order of groups follows byte by byte.

use std::ops::Range;

use dovetail_model::{BufferId, Region};

use super::driver::{TwinArgument, Twins};
use super::program::{Action, Argument, Program, Rows};

/// A bit for each group and transfer of a program, in the order of its commands.
pub type Nodes = u128;

/// Who touches each byte of all buffers, laid end to end.
#[derive(Clone)]
pub struct Touches {
    /// Where each buffer starts, and then the end.
    starts: Vec<usize>,
    pub readers: Vec<Nodes>,
    pub writers: Vec<Nodes>,
}

impl Touches {
    pub fn new(program: &Program) -> Touches {
        let mut starts = vec![0];
        program
            .buffers
            .iter()
            .for_each(|buffer| starts.push(starts[starts.len() - 1] + buffer.len()));
        let none = vec![0; starts[program.buffers.len()]];
        Touches { starts, readers: none.clone(), writers: none }
    }

    pub fn place(&self, buffer: BufferId, bytes: Range<u32>) -> Range<usize> {
        let start = self.starts[buffer.index()];
        start + bytes.start as usize..start + bytes.end as usize
    }

    pub fn describe(&self, byte: usize) -> String {
        let buffer = self.starts.partition_point(|start| *start <= byte) - 1;
        format!("byte {} of b{buffer}", byte - self.starts[buffer])
    }

    pub fn add(&mut self, node: usize, bytes: Range<usize>, reads: bool, writes: bool) {
        for byte in bytes {
            self.readers[byte] |= Nodes::from(reads) << node;
            self.writers[byte] |= Nodes::from(writes) << node;
        }
    }
}

pub struct Oracle {
    /// The final buffers, laid end to end.
    pub memory: Vec<u8>,
    /// What each read gives.
    pub reads: Vec<Vec<u8>>,
    /// Without the reads of bytes that the same group has written before.
    pub touches: Touches,
    /// For each node, all that must come before it.
    pub order: Vec<Nodes>,
}

impl Oracle {
    pub fn new(program: &Program, twins: &Twins) -> Oracle {
        let (mut memory, mut touches) = (program.buffers.concat(), Touches::new(program));
        let (mut reads, mut command_of) = (Vec::new(), Vec::new());
        for (number, command) in program.commands.iter().enumerate() {
            let node = command_of.len();
            let region = |it: &Region| touches.place(it.buffer, it.start..it.start + it.len);
            let rows = |it: &Rows| -> Vec<usize> {
                it.span.rows().flat_map(|row| touches.place(it.buffer, row)).collect()
            };
            let (from, to, given) = match &command.action {
                Action::Launch { kernel, range, arguments } => {
                    let argument = |argument: &Argument| match argument {
                        Argument::Buffer(buffer) => TwinArgument::Buffer(region(buffer)),
                        Argument::Number(number) => TwinArgument::Number(*number),
                    };
                    let arguments: Vec<_> = arguments.iter().map(argument).collect();
                    let name = &program.source.kernels[*kernel].name;
                    for mark in twins.launch(name, range, &arguments, &mut memory).unwrap() {
                        for byte in mark.bytes {
                            // A compiler may keep a stored value in place of loading it again.
                            let was_written = touches.writers[byte] >> (node + mark.group) & 1 == 1;
                            touches.add(
                                node + mark.group,
                                byte..byte + 1,
                                mark.reads && !was_written,
                                mark.writes,
                            );
                        }
                    }
                    command_of.resize(node + range.groups() as usize, number);
                    continue;
                }
                Action::Write { to, bytes } => (Vec::new(), rows(to), bytes.clone()),
                Action::Fill { to, byte } => {
                    (Vec::new(), region(to).collect(), vec![*byte; to.len as usize])
                }
                Action::Copy { from, to } => (rows(from), rows(to), Vec::new()),
                Action::Read { from } => (rows(from), Vec::new(), Vec::new()),
            };
            let moved: Vec<u8> = from.iter().map(|&byte| memory[byte]).chain(given).collect();
            to.iter().zip(&moved).for_each(|(&byte, value)| memory[byte] = *value);
            from.iter().for_each(|&byte| touches.add(node, byte..byte + 1, true, false));
            to.iter().for_each(|&byte| touches.add(node, byte..byte + 1, false, true));
            reads.extend(to.is_empty().then_some(moved));
            command_of.push(number);
        }

        let mut histories: Vec<_> = touches.readers.iter().zip(&touches.writers).collect();
        histories.dedup();
        let needs = |(node, &command): (usize, &usize)| {
            let conflicts = histories.iter().fold(0, |all: Nodes, &(&readers, &writers)| {
                match (readers >> node & 1, writers >> node & 1) {
                    (_, 1) => all | readers | writers,
                    (1, _) => all | writers,
                    _ => all,
                }
            });
            let is_ordered = |other: &usize| {
                program.commands[command].ordered_after >> command_of[*other] & 1 == 1
            };
            (0..node).filter(is_ordered).fold(0, |all, other| all | conflicts & 1 << other)
        };
        let order = closure(command_of.iter().enumerate().map(needs).collect());
        Oracle { memory, reads, touches, order }
    }
}

/// From what each node waits for directly, all that comes before it.
pub fn closure(mut before: Vec<Nodes>) -> Vec<Nodes> {
    for later in 0..before.len() {
        let direct = (0..later).filter(|earlier| before[later] >> earlier & 1 == 1);
        before[later] = direct.fold(before[later], |all, earlier| all | before[earlier]);
    }
    before
}
