//! The two loops of the fast interpreter: over the bytecode, and over a tape.

use std::convert::Infallible;

use super::arithmetic::compute;
use super::control::Control;
use super::examination::Examination;
use super::memory::MemoryUnit;
use super::slow_paths::count_slow_path;
use super::split::Split;
use super::tape::{Entry, Recorded, Tape};
use super::{calls, copy, products, warps};
use crate::address_map::Store;
use crate::builtins::Services;
use crate::bytecode::{Code, Instr};
use crate::fault::Cause;
use crate::halt::{Halt, Step};
use crate::warp::vectorised;

/// One slice of one group.
pub struct Interpreter<'a> {
    pub code: &'a Code,
    pub control: &'a mut Control,
    pub memory: MemoryUnit<'a>,
    pub services: Services<'a>,
    pub examination: Option<&'a mut Examination>,
    /// In the units of prices.
    pub budget: u64,
}

impl Interpreter<'_> {
    /// Runs to the end of the slice. Gives why it ended, and its price.
    #[inline(never)]
    pub fn run(&mut self) -> (Halt, u64) {
        vectorised(
            self.control.running.registers.simd,
            #[inline(always)]
            || {
                let Err(halt) = self.interpret();
                if let Some(examination) = self.catch_up() {
                    examination.end_slice();
                }
                let Control { running, observers, .. } = &mut *self.control;
                (halt, observers.meter.report(self.code, &running.active, self.memory.counters))
            },
        )
    }

    #[inline(always)]
    fn interpret(&mut self) -> Result<Infallible, Halt> {
        let (code, switches, mut pc) =
            (self.code, self.memory.switches, self.control.running.pc as usize);
        let is_observed = self.control.observers.recorder.is_some() || self.examination.is_some();
        loop {
            let instr = &code.instrs[pc];
            if is_observed {
                self.observe(instr, pc);
            }
            let split = &mut self.control.running;
            if let Instr::Pure(operation) = instr {
                count_slow_path(
                    operation,
                    &mut split.registers,
                    &split.active,
                    self.memory.counters,
                );
                compute(operation, &mut split.registers, &split.active, switches);
                pc += 1;
                continue;
            }
            split.pc = pc as u32;
            pc += 1;
            match instr {
                Instr::Load(site) => self.memory.load(&code.sites[*site as usize], split)?,
                Instr::Store(site) => self.memory.store(&code.sites[*site as usize], split)?,
                Instr::Atomic(site) => self.memory.atomic(&code.sites[*site as usize], split)?,
                Instr::Forward(site) => {
                    self.memory.forward(&code.sites[*site as usize..], split)?
                }
                Instr::Products(batch) => {
                    products::run(&code.batches[*batch as usize], split, &self.memory.spaces)?
                }
                Instr::Call(call) => {
                    let (call, meter) =
                        (&code.calls[*call as usize], &self.control.observers.meter);
                    calls::call(call, split, meter, &mut self.memory, &mut self.services)?;
                }
                Instr::Copy(step) => split.registers.copy(*step, &split.active.mask),
                _ => {
                    self.transfer(instr)?;
                    pc = self.control.running.pc as usize;
                }
            }
        }
    }

    /// An instruction that says itself which comes next.
    #[inline(always)]
    fn transfer(&mut self, instr: &Instr) -> Step {
        let (code, control, spaces) = (self.code, &mut *self.control, &self.memory.spaces);
        let split = &mut control.running;
        let edge = match instr {
            Instr::Jump(edge) => edge,
            Instr::Branch(condition, edges) => {
                split.branch(*condition, edges, code, &mut control.observers)
            }
            Instr::Enter(edge) => {
                split.spin.enter_loop(split.block as usize);
                edge
            }
            Instr::Turn(edge, index) => {
                control.turn(
                    edge,
                    &code.loops[*index as usize],
                    code,
                    spaces,
                    self.memory.deferred.is_some(),
                )?;
                return self.check_budget();
            }
            Instr::Barrier => {
                return if control.barrier(code, spaces)? { self.check_budget() } else { Ok(()) };
            }
            Instr::Sync(who, _) => {
                return if control.sync(*who, code, spaces)? {
                    self.check_budget()
                } else {
                    Ok(())
                };
            }
            Instr::DeviceFence | Instr::Pending(_) => {
                split.pc += 1;
                return Ok(());
            }
            Instr::Control(reached) => {
                split.pc += 1;
                return control.passed.pass(*reached);
            }
            Instr::Return => return control.end(code, spaces),
            _ => {
                return Err(Cause::Unreachable
                    .at(split.active.first(), code.lines[split.pc as usize])
                    .into());
            }
        };
        split.jump(edge, code, &mut control.observers);
        Ok(())
    }

    #[inline(always)]
    fn check_budget(&self) -> Step {
        if self.control.observers.meter.spent() >= self.budget { Err(Halt::Spent) } else { Ok(()) }
    }

    /// Tells the examination, if there is one, what the last instruction did.
    #[inline(always)]
    fn catch_up(&mut self) -> Option<&mut Examination> {
        let (examination, memory) = (self.examination.as_deref_mut()?, &mut self.memory);
        let barriers = self.control.observers.meter.barriers();
        examination.catch_up(memory.footprint, barriers, memory.admission.0);
        Some(examination)
    }

    /// Comes before the instruction at `pc`.
    #[inline(never)]
    fn observe(&mut self, instr: &Instr, pc: usize) {
        self.catch_up();
        let Some(examination) = &mut self.examination else { return self.record(instr) };
        let (MemoryUnit { footprint, admission, .. }, code) = (&mut self.memory, self.code);
        let active = &self.control.running.active;
        examination.note((instr, code.lines[pc]), code, active, footprint, admission.0);
    }

    fn record(&mut self, instr: &Instr) {
        let Control { running: Split { registers, active, .. }, observers, .. } =
            &mut *self.control;
        let MemoryUnit { launch, windows, traffic, offsets, switches, .. } = &mut self.memory;
        let map = &launch.map;
        let group = Recorded { registers, active, map, windows, traffic, offsets, switches };
        observers.recorder.take_if(|recorder| !recorder.note(instr, self.code, group));
    }
}

/// The interpreter's own failure: the group takes a branch otherwise than the recorded one. It has
/// written nothing that others can see, and must start again without the tape.
pub struct OffTape;

/// Runs a whole group from `tape`.
#[inline(never)]
pub fn replay(
    tape: &Tape,
    code: &Code,
    split: &mut Split,
    memory: &mut MemoryUnit,
) -> Result<Halt, OffTape> {
    *memory.counters = tape.counters;
    let (sites, switches) = (&code.sites[..], memory.switches);
    vectorised(
        split.registers.simd,
        #[inline(always)]
        || {
            for entry in &tape.entries {
                let Split { registers, active, .. } = split;
                let mut step = Ok(());
                match entry {
                    Entry::Pure(operation) => {
                        count_slow_path(operation, registers, active, memory.counters);
                        compute(operation, registers, active, switches)
                    }
                    Entry::Warp(call, op) => {
                        warps::call(&code.calls[*call as usize], *op, registers, active)
                    }
                    Entry::Load(site) => step = memory.load(&sites[*site as usize], split),
                    Entry::Store(site) => step = memory.store(&sites[*site as usize], split),
                    Entry::Atomic(site) => step = memory.atomic(&sites[*site as usize], split),
                    Entry::Forward(site) => step = memory.forward(&sites[*site as usize..], split),
                    Entry::LoadLocal(site, pattern) => {
                        let local = memory.spaces.bytes(Store::Local).unwrap_or_default();
                        copy::load(&sites[*site as usize], pattern, local, registers, active, &[]);
                    }
                    Entry::StoreLocal(site, pattern) => {
                        let local = memory.spaces.bytes_mut(Store::Local).unwrap_or_default();
                        copy::store(&sites[*site as usize], pattern, local, registers, active, &[]);
                    }
                    Entry::Restore(register, saved) => registers.restore(*register, saved),
                    Entry::Activate(recorded) => active.become_like(recorded),
                    Entry::Copy(step, mask) => registers.copy(*step, mask),
                    Entry::Merge(step, mask) => registers.merge(*step, mask),
                    Entry::Guard(condition, expected) => {
                        let at = registers.whole(*condition);
                        let words = registers.masks(at).iter().zip(&active.mask).zip(expected);
                        let differing =
                            |any, ((truths, mask), expected)| any | truths & mask ^ expected;
                        if words.fold(0u32, differing) != 0 {
                            return Err(OffTape);
                        }
                    }
                }
                if let Err(halt) = step {
                    return Ok(halt);
                }
            }
            Ok(Halt::Done)
        },
    )
}
