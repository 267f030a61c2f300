//! What the groups of a launch have in common is computed once.
//!
//! Much of a group's work depends on neither its id nor memory: loop counters, local indices, most
//! masks, bank conflicts, the prices of its blocks. One group is recorded, and the *tape* keeps only
//! the instructions that depend on more, in a straight line. Later groups run the tape. A branch that
//! may go otherwise becomes a guard, and a group that fails one starts again without the tape, so no
//! guard may follow a write to global memory. Either way a group gives exactly the same.

use dovetail_model::Counters;

use super::active::{Active, Extent};
use super::address::{Pattern, Store};
use super::copy::{gather_rows, spread_rows};
use super::registers::{Registers, Saved, form};
use super::{Halt, Run, Step};
use crate::bytecode::{Edge, Input, Instr, Move, Reg, Site};
use crate::ir::Query;
use crate::ir::pointer::{self, Kind};
use crate::launch::{Launch, Setting};

/// A longer tape would not stay in the processor's cache.
const MAX_INSTRUCTIONS: usize = 24_000;
const MAX_SAVED_WORDS: usize = 1 << 16;
const MAX_PATIENCE: u32 = 4096;

#[derive(Default)]
pub struct Tape {
    pub instrs: Vec<Instr>,
    pub lines: Vec<u32>,
    cues: Vec<Cue>,
    /// The counts of all that was left out.
    pub counters: Counters,
    /// In the units of prices.
    pub price: u64,
}

/// An instruction that only tapes have.
enum Cue {
    Restore(Reg, Saved),
    Activate(Active),
    Pass {
        step: Move,
        mask: Vec<u32>,
        merges: bool,
    },
    /// The active lanes in which the register must be true.
    Guard(Reg, Vec<u32>),
    /// An access to local memory, at a site, whose place is known.
    Rows(u32, (u32, [i32; 3], Extent)),
    End,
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

impl Recorder {
    pub fn new(launch: &Launch, active: &Active) -> Box<Recorder> {
        let code = &launch.kernel.unit().code;
        let mut registers = vec![Knowledge::Restored; code.registers.len()];
        for (register, input) in &code.inputs {
            // Blocks with other arguments share a launch, and so its tape.
            let is_captured = matches!(input, Input::Argument(..)) && launch.depth > 0;
            if is_captured || matches!(input, Input::Query(Query::GlobalId | Query::GroupId, _)) {
                registers[*register as usize] = Knowledge::Unknown;
            }
        }
        Box::new(Recorder {
            tape: Tape::default(),
            registers,
            mask: active.mask.clone(),
            saved_words: 0,
            has_written: false,
        })
    }

    /// `total` and `price` are those of the recorded group.
    pub fn finish(mut self, total: &Counters, price: u64) -> Tape {
        self.cue(Cue::End);
        let Counters { local_passes, local_accesses, .. } = self.tape.counters;
        let counters = Counters {
            issued: total.issued,
            item_instructions: total.item_instructions,
            looped_item_instructions: total.looped_item_instructions,
            path_instructions: total.path_instructions,
            path_depth: total.path_depth,
            path_global_rounds: total.path_global_rounds,
            path_local_rounds: total.path_local_rounds,
            path_barriers: total.path_barriers,
            local_passes,
            local_accesses,
            ..Counters::default()
        };
        Tape { counters, price, ..self.tape }
    }

    fn knows(&self, register: Reg) -> bool {
        self.registers[register as usize] != Knowledge::Unknown
    }

    fn push(&mut self, instr: Instr, line: u32) {
        self.tape.instrs.push(instr);
        self.tape.lines.push(line);
    }

    fn cue(&mut self, cue: Cue) {
        self.push(Instr::Cue(self.tape.cues.len() as u32), 0);
        self.tape.cues.push(cue);
    }

    fn need(&mut self, registers: &Registers, operands: &[Reg]) {
        for register in operands {
            if self.registers[*register as usize] == Knowledge::Known {
                let saved = registers.save(*register);
                self.saved_words += saved.words();
                self.cue(Cue::Restore(*register, saved));
                self.registers[*register as usize] = Knowledge::Restored;
            }
        }
    }

    fn need_mask(&mut self, active: &Active) {
        if self.mask != active.mask {
            self.mask.clone_from(&active.mask);
            self.saved_words += active.mask.len();
            self.cue(Cue::Activate(active.clone()));
        }
    }

    fn set(&mut self, results: &[Reg], knowledge: Knowledge) {
        results.iter().for_each(|register| self.registers[*register as usize] = knowledge);
    }

    /// Comes before a move.
    #[inline(never)]
    pub fn note_move(&mut self, registers: &Registers, step: Move, mask: &[u32], merges: bool) {
        if self.knows(step.from) && (!merges || self.knows(step.to)) {
            return self.set(&[step.to], Knowledge::Known);
        }
        self.need(registers, &[step.from, step.to][..1 + usize::from(merges)]);
        self.cue(Cue::Pass { step, mask: mask.to_vec(), merges });
        self.set(&[step.to], Knowledge::Unknown);
    }
}

impl Run<'_> {
    /// Comes before each instruction of a group that is being recorded.
    #[inline(never)]
    pub fn record(&mut self, pc: usize) {
        let Some(mut recorder) = self.recorder.take() else { return };
        let fits =
            recorder.tape.instrs.len() < MAX_INSTRUCTIONS && recorder.saved_words < MAX_SAVED_WORDS;
        if fits && self.note(&mut recorder, pc) {
            self.recorder = Some(recorder);
        }
    }

    /// False if no tape can hold the instruction.
    fn note(&mut self, recorder: &mut Recorder, pc: usize) -> bool {
        let (code, strand) = (self.code, &self.frame.strand);
        match &code.instrs[pc] {
            Instr::Pure(operation) if operation.args.iter().all(|arg| recorder.knows(*arg)) => {
                recorder.set(&[operation.result], Knowledge::Known);
            }
            Instr::Pure(operation) => {
                recorder.need(&strand.registers, &operation.args);
                recorder.need_mask(&strand.active);
                recorder.push(Instr::Pure(*operation), 0);
                recorder.set(&[operation.result], Knowledge::Unknown);
            }
            Instr::Load(site) => self.note_access(recorder, *site, Instr::Load(*site)),
            Instr::Store(site) => self.note_access(recorder, *site, Instr::Store(*site)),
            Instr::Atomic(site) => self.note_access(recorder, *site, Instr::Atomic(*site)),
            Instr::Copy(step) => {
                recorder.note_move(&strand.registers, *step, &strand.active.mask, false)
            }
            Instr::Branch(condition, _) if !recorder.knows(*condition) => {
                let mut truths = vec![0; strand.active.mask.len()];
                for lane in strand.active.lanes() {
                    truths[lane / 32] |=
                        (strand.registers.get(*condition, lane) as u32) << (lane % 32);
                }
                recorder.need_mask(&strand.active);
                recorder.cue(Cue::Guard(*condition, truths));
                return !recorder.has_written;
            }
            Instr::Turn(edge, index) => return self.surely_advances(recorder, edge, *index),
            Instr::Call(_) => return false,
            _ => {}
        }
        true
    }

    /// Whether no group can be spinning at this turn.
    fn surely_advances(&self, recorder: &Recorder, edge: &Edge, index: u32) -> bool {
        let (around, strand) = (&self.code.loops[index as usize], &self.frame.strand);
        let changes = |step: &Move| {
            recorder.knows(step.to)
                && recorder.knows(step.from)
                && !strand.registers.agree(step.to, step.from, strand.active.lanes())
        };
        !around.waits && (around.counts || self.code.moves(edge).iter().any(changes))
    }

    fn note_access(&mut self, recorder: &mut Recorder, index: u32, instr: Instr) {
        let site = &self.code.sites[index as usize];
        let address = [site.address.base, site.address.index];
        let rows = address
            .iter()
            .all(|register| recorder.knows(*register))
            .then(|| self.local_rows(site))
            .flatten();
        let (results, operands) = site.data.split_at(match instr {
            Instr::Load(_) => site.data.len(),
            Instr::Store(_) => 0,
            _ => 1,
        });
        let strand = &self.frame.strand;
        let kind = pointer::parts(strand.registers.get(address[0], strand.active.first())).kind;
        let is_own = matches!(kind, Kind::Local | Kind::Private)
            && recorder.knows(address[0])
            && strand.registers.tag(address[0]).form == form::UNIFORM;
        recorder.has_written |= site.kind.writes() && !is_own;
        recorder.need(&strand.registers, operands);
        if let Some((first, steps, extent)) = rows {
            std::mem::swap(self.counters, &mut recorder.tape.counters);
            self.count_traffic(site, Store::Local, &Pattern::Strided(first, steps, extent));
            std::mem::swap(self.counters, &mut recorder.tape.counters);
            recorder.cue(Cue::Rows(index, (first, steps, extent)));
        } else {
            recorder.need(&strand.registers, &address);
            recorder.need_mask(&strand.active);
            recorder.push(instr, site.line);
        }
        recorder.set(results, Knowledge::Unknown);
    }

    #[inline(always)]
    pub fn play(&mut self, tape: &Tape, cue: u32) -> Step {
        let (frame, size) = (&mut *self.frame, self.size);
        let (registers, active) = (&mut frame.strand.registers, &mut frame.strand.active);
        match &tape.cues[cue as usize] {
            Cue::Rows(site, (first, steps, extent)) => {
                let Site { data, kind, .. } = &self.code.sites[*site as usize];
                for (part, register) in data.iter().enumerate() {
                    let rows = (first + 4 * part as u32, *steps, extent);
                    if kind.writes() {
                        let at = registers.whole(*register);
                        spread_rows::<4>(registers.lanes_mut(at), &mut frame.local, rows, size);
                    } else {
                        let at = registers.output(*register);
                        gather_rows::<4>(registers.lanes_mut(at), &frame.local, rows, size);
                    }
                }
            }
            Cue::Restore(register, saved) => registers.restore(*register, saved),
            Cue::Activate(recorded) => active.become_like(recorded),
            Cue::Pass { step, mask, merges: true } => registers.merge(*step, mask),
            Cue::Pass { step, mask, merges: false } => registers.copy(*step, mask),
            Cue::Guard(condition, expected) => {
                let at = registers.whole(*condition);
                let lanes = registers.masks(at).iter().zip(&active.mask).zip(expected);
                if lanes.fold(0, |differing, ((truths, mask), expected)| {
                    differing | truths & mask ^ expected
                }) != 0
                {
                    return Err(Halt::OffTape);
                }
            }
            Cue::End => return Err(Halt::Done),
        }
        Ok(())
    }
}

/// A frame's tape, and when it is worth making one.
#[derive(Default)]
pub struct Deck {
    pub tape: Option<Box<Tape>>,
    launch: u64,
    setting: Option<Setting>,
    /// Groups with this setting since the last attempt, and how many must come before the next.
    seen: u32,
    patience: u32,
    /// Rises as groups stay on the tape, and falls as they leave it.
    credit: i32,
}

impl Deck {
    /// Drops a tape that does not suit `launch`, and says whether to record this group.
    #[inline]
    pub fn wants_tape(&mut self, launch: &Launch) -> bool {
        if std::mem::replace(&mut self.launch, launch.id) != launch.id
            && !self.setting.as_ref().is_some_and(|it| launch.has_setting(it))
        {
            (self.tape, self.setting, self.seen) = (None, None, 0);
        }
        self.seen = self.seen.saturating_add(1);
        if self.tape.is_some() || self.seen <= self.patience + 1 {
            return false;
        }
        (self.setting, self.seen, self.credit) = (Some(launch.setting()), 0, 2);
        self.patience = (self.patience * 2 + 1).min(MAX_PATIENCE);
        true
    }

    #[inline]
    pub fn give_back(&mut self, tape: Box<Tape>, held: bool) {
        self.credit = (self.credit + if held { 1 } else { -2 }).min(8);
        self.patience = if self.credit == 8 { 0 } else { self.patience };
        (self.tape, self.seen) = ((self.credit >= 0).then_some(tape), 0);
    }
}
