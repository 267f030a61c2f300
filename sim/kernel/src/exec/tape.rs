//! What the groups of a launch have in common is computed once.
//!
//! Much of a group's work depends on neither its id nor memory: loop counters, local indices, most
//! masks, bank conflicts, the prices of its blocks. One group is recorded, and the *tape* keeps only
//! the instructions that depend on more, in a straight line. Later groups run the tape. A branch that
//! may go otherwise becomes a guard, and a group that fails one starts again without the tape, so no
//! guard may follow a write to global memory. Either way a group gives exactly the same.

use dovetail_ir::Query;
use dovetail_ir::pointer::{self, Kind};
use dovetail_ir::{Op, WarpOp};
use dovetail_model::Counters;

use super::active::Active;
use super::pattern::{Pattern, Windows};
use super::registers::{Registers, Saved};
use super::slow_paths::count_plainly;
use super::traffic::{Analyser, Counted};
use crate::accelerators::{Accelerator, Switches};
use crate::address_map::{AddressMap, Store};
use crate::bytecode::{Code, Input, Instr, Move, Operation, Reg, Site};
use crate::warp::{WARP, Warp};

/// A longer tape would not stay in the processor's cache.
const MAX_ENTRIES: usize = 24_000;
const MAX_SAVED_WORDS: usize = 1 << 16;

#[derive(Default)]
pub struct Tape {
    pub entries: Vec<Entry>,
    /// The counts of all that was left out.
    pub counters: Counters,
    /// In the units of prices.
    pub price: u64,
}

#[repr(u8)]
pub enum Entry {
    Pure(Operation),
    /// With an index into the calls.
    Warp(u32, WarpOp),
    /// These six hold an index into the code's sites.
    Load(u32),
    Store(u32),
    Atomic(u32),
    Forward(u32),
    /// These two are at a known place of local memory, and are already counted.
    LoadLocal(u32, Pattern),
    StoreLocal(u32, Pattern),
    Restore(Reg, Box<Saved>),
    Activate(Box<Active>),
    /// Moves, for the lanes of a mask.
    Copy(Move, Box<[u32]>),
    Merge(Move, Box<[u32]>),
    /// The active lanes in which the register must be true.
    Guard(Reg, Box<[u32]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Knowledge {
    /// It may differ from group to group, so the tape computes it.
    Unknown,
    /// It is the same in every group, and the tape must restore it before a use.
    Known,
    Restored,
}

pub struct Recorder {
    tape: Tape,
    registers: Vec<Knowledge>,
    mask: Vec<u32>,
    saved_words: usize,
    has_written: bool,
}

/// The group that is being recorded, before one of its instructions.
pub struct Recorded<'a> {
    pub registers: &'a Registers,
    pub active: &'a mut Active,
    pub map: &'a AddressMap,
    pub windows: &'a mut Windows,
    pub traffic: &'a mut Analyser,
    pub offsets: &'a mut [Warp],
    pub switches: &'a Switches,
}

/// Whether `input` may differ between the groups that run one tape. Launches that differ only in their
/// buffers share it, and so do children that differ in what they captured.
pub fn varies(input: Input, is_child: bool) -> bool {
    match input {
        Input::Argument(..) => is_child,
        Input::Buffer(_) | Input::Globals => true,
        Input::Query(query, _) => matches!(query, Query::GlobalId | Query::GroupId),
        Input::Variable(..) => false,
    }
}

impl Recorder {
    pub fn new(code: &Code, is_child: bool, active: &Active) -> Box<Recorder> {
        let mut registers = vec![Knowledge::Restored; code.registers.len()];
        for (register, _) in code.inputs.iter().filter(|(_, input)| varies(*input, is_child)) {
            registers[*register as usize] = Knowledge::Unknown;
        }
        let (tape, mask) = (Tape::default(), active.mask.clone());
        Box::new(Recorder { tape, registers, mask, saved_words: 0, has_written: false })
    }

    /// `total` and `price` are those of the recorded group.
    pub fn finish(self, total: &Counters, price: u64) -> Tape {
        let counters = Counters {
            issued: total.issued,
            item_instructions: total.item_instructions,
            looped_item_instructions: total.looped_item_instructions,
            path_instructions: total.path_instructions,
            path_depth: total.path_depth,
            path_global_rounds: total.path_global_rounds,
            path_fresh_rounds: total.path_fresh_rounds,
            path_local_rounds: total.path_local_rounds,
            path_barriers: total.path_barriers,
            tensor: total.tensor,
            tallies: total.tallies,
            ..self.tape.counters
        };
        Tape { counters, price, ..self.tape }
    }

    /// Comes before each instruction. False if no tape can hold it.
    #[inline(never)]
    pub fn note(&mut self, instr: &Instr, code: &Code, group: Recorded) -> bool {
        let (registers, active) = (group.registers, &*group.active);
        match instr {
            Instr::Pure(operation) if operation.args.iter().all(|arg| self.knows(*arg)) => {
                self.tape.counters.slow_path_instructions += operation
                    .slow_path
                    .map_or(0, |path| count_plainly(path, operation, registers, active));
                self.set(&[operation.result], Knowledge::Known);
            }
            Instr::Pure(operation) => {
                self.need(registers, &operation.args);
                self.need_mask(active);
                self.tape.entries.push(Entry::Pure(*operation));
                self.set(&[operation.result], Knowledge::Unknown);
            }
            Instr::Load(index) | Instr::Store(index) | Instr::Atomic(index) => {
                self.note_access(*index, &code.sites[*index as usize], group);
            }
            Instr::Forward(index) => {
                for Site { address, data, .. } in &code.sites[*index as usize..][..2] {
                    self.need(registers, &[address.base, address.index]);
                    self.set(data, Knowledge::Unknown);
                }
                self.need_mask(active);
                self.tape.entries.push(Entry::Forward(*index));
            }
            // A tape would save little beside them, and a failed guard would have them run twice.
            Instr::Products(_) => return false,
            Instr::Copy(step) => self.note_move(registers, *step, &active.mask, false),
            Instr::Branch(condition, _) if !self.knows(*condition) => {
                let mut truths = vec![0; active.mask.len()];
                for lane in active.lanes() {
                    truths[lane / WARP] |=
                        (registers.get(*condition, lane) as u32) << (lane % WARP);
                }
                self.need_mask(active);
                self.tape.entries.push(Entry::Guard(*condition, truths.into()));
                if self.has_written {
                    return false;
                }
            }
            Instr::Turn(edge, index) => {
                // No group may be spinning at this turn.
                let changes = |step: &Move| {
                    self.knows(step.to)
                        && self.knows(step.from)
                        && !registers.agree(step.to, step.from, active.lanes())
                };
                let around = &code.loops[*index as usize];
                if around.waits || !(around.counts || code.moves(edge).iter().any(changes)) {
                    return false;
                }
            }
            Instr::Call(index) => {
                let call = &code.calls[*index as usize];
                let Op::Warp(op) = call.op else { return false };
                self.need(registers, &call.args);
                self.need_mask(active);
                self.tape.entries.push(Entry::Warp(*index, op));
                self.set(&call.results, Knowledge::Unknown);
            }
            // Another group may name lanes that are not here.
            Instr::Sync(_, mask) if !self.knows(*mask) && !active.is_whole_group() => return false,
            _ => {}
        }
        self.tape.entries.len() < MAX_ENTRIES && self.saved_words < MAX_SAVED_WORDS
    }

    /// Comes before a move.
    #[inline(never)]
    pub fn note_move(&mut self, registers: &Registers, step: Move, mask: &[u32], merges: bool) {
        if self.knows(step.from) && (!merges || self.knows(step.to)) {
            return self.set(&[step.to], Knowledge::Known);
        }
        self.need(registers, &[step.from, step.to][..1 + usize::from(merges)]);
        self.tape.entries.push(if merges { Entry::Merge } else { Entry::Copy }(step, mask.into()));
        self.set(&[step.to], Knowledge::Unknown);
    }

    fn note_access(&mut self, index: u32, site: &Site, group: Recorded) {
        let Recorded { registers, active, map, windows, traffic, offsets, switches } = group;
        let (op, address) = (&site.op, [site.address.base, site.address.index]);
        let (results, operands) = site.data.split_at(match op.atomic {
            Some(_) => 1,
            None if op.kind.writes() => 0,
            None => site.data.len(),
        });
        let is_own = |base| matches!(pointer::kind(base), Kind::Local | Kind::Private);
        let stays_in_group =
            self.knows(address[0]) && registers.uniform(address[0]).is_some_and(is_own);
        self.has_written |= op.kind.writes() && !stays_in_group;
        self.need(registers, operands);

        let is_fixed = op.atomic.is_none() && address.iter().all(|register| self.knows(*register));
        let window = windows.of(site, map, registers, active).filter(|window| {
            is_fixed && window.store == Store::Local && switches.allow(Accelerator::WholeAccesses)
        });
        let pattern =
            window.and_then(|window| Pattern::regular(site, &window, registers, active, switches));
        // A store to one place takes the value of the last active lane, so it needs the mask.
        let entry =
            match pattern.filter(|it| !op.kind.writes() || matches!(it, Pattern::Strided(_))) {
                Some(pattern) => {
                    let access =
                        Counted { op, store: Store::Local, pattern: &pattern, active, offsets };
                    traffic.count(access, &mut self.tape.counters, switches);
                    (if op.kind.writes() { Entry::StoreLocal } else { Entry::LoadLocal })(
                        index, pattern,
                    )
                }
                None => {
                    self.need(registers, &address);
                    self.need_mask(active);
                    match op.atomic {
                        Some(_) => Entry::Atomic(index),
                        None if op.kind.writes() => Entry::Store(index),
                        None => Entry::Load(index),
                    }
                }
            };
        self.tape.entries.push(entry);
        self.set(results, Knowledge::Unknown);
    }

    fn knows(&self, register: Reg) -> bool {
        self.registers[register as usize] != Knowledge::Unknown
    }

    fn set(&mut self, results: &[Reg], knowledge: Knowledge) {
        results.iter().for_each(|register| self.registers[*register as usize] = knowledge);
    }

    fn need(&mut self, registers: &Registers, operands: &[Reg]) {
        for register in operands {
            if self.registers[*register as usize] == Knowledge::Known {
                let saved = registers.save(*register);
                self.saved_words += saved.words();
                self.tape.entries.push(Entry::Restore(*register, Box::new(saved)));
                self.registers[*register as usize] = Knowledge::Restored;
            }
        }
    }

    fn need_mask(&mut self, active: &Active) {
        if self.mask != active.mask {
            self.mask.clone_from(&active.mask);
            self.saved_words += active.mask.len();
            self.tape.entries.push(Entry::Activate(Box::new(active.clone())));
        }
    }
}
