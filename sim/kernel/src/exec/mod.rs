//! The executor: an interpreter in which one instruction runs for a whole work-group.

mod active;
mod address;
mod affine;
mod ahead;
mod arithmetic;
mod atomics;

mod calls;
mod control;
mod copy;
mod enqueue;
mod faults;
mod footprint;
mod frame;

mod image;
mod lanes;
mod memory;
mod meter;
mod pixels;
mod printf;
mod quick;
mod ragged;
mod registers;
mod single;
mod spin;
mod tape;
mod traffic;

use std::cell::RefCell;
use std::sync::Arc;

use dovetail_model::{Context, Counters, DeviceQueue, Fault, Memory, Paused, Spin, Stop};

use crate::block::Sibling;
use crate::bytecode::{Code, Instr};
use crate::ir::pointer;
use crate::launch::{GlobalObject, Launch};
use crate::price;

use atomics::Update;
use frame::{Frame, Pool};

pub use lanes::{LaneKernel, lane_kernel};
pub use pixels::pixel_bytes;
use registers::{Warp, vectorised};

use tape::{Recorder, Tape};

/// Why the interpreter's loop ends.
enum Halt {
    Done,
    Shared,
    Spent,
    Parked(Box<Spin>),
    Fault(Box<Fault>),
    /// A guard of the tape failed.
    OffTape,
}

type Step = Result<(), Halt>;

/// What a thread keeps between slices. Nothing in it changes a result.
#[derive(Default)]
struct Scratch {
    pool: Pool,
    mask: Vec<u32>,
    /// Where each lane of a scattered access goes.
    offsets: Vec<Warp>,
    traffic: traffic::Analyser,
    bitmap: Vec<u64>,
    ragged: ragged::Bench,
    operands: Vec<u64>,
    sibling: Sibling,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

fn with_scratch<R>(work: impl FnOnce(&mut Scratch) -> R) -> R {
    SCRATCH.with_borrow_mut(work)
}

/// One slice of one group.
struct Run<'a> {
    launch: &'a Launch,
    code: &'a Code,
    frame: &'a mut Frame,
    scratch: &'a mut Scratch,
    memory: &'a mut Memory,
    queue: &'a mut dyn DeviceQueue,
    printed: &'a mut String,
    size: [u32; 3],
    objects: &'a [GlobalObject],
    /// The pointer to the first object in local memory.
    first_local: u64,
    counters: &'a mut Counters,
    /// In the units of prices.
    spent: u64,
    budget: u64,
    /// Whether the time has come for the access at which the group last stopped.
    admitted: bool,
    /// What runs in place of the code.
    tape: Option<&'a Tape>,
    recorder: Option<Box<Recorder>>,
    /// Where a group that runs ahead leaves its updates of global memory.
    deferred: Option<&'a mut Vec<Update>>,
}

impl Run<'_> {
    #[inline(never)]
    fn proceed(&mut self, start: Start) -> Halt {
        if start == Start::First && self.tape.is_none() {
            self.enter(0);
        }
        vectorised(
            self.frame.strand.registers.simd,
            #[inline(always)]
            || {
                let Err(halt) = self.interpret();
                if self.tape.is_none() {
                    self.frame.meter.report(self.code, &self.frame.strand.active, self.counters);
                }
                halt
            },
        )
    }

    #[inline(always)]
    fn interpret(&mut self) -> Result<std::convert::Infallible, Halt> {
        let (code, mut pc) = (self.code, self.frame.strand.pc as usize);
        let (instrs, records) =
            (self.tape.map_or(&code.instrs[..], |tape| &tape.instrs), self.recorder.is_some());
        loop {
            if records {
                self.record(pc);
            }
            let instr = &instrs[pc];
            if let Instr::Pure(operation) = instr {
                self.pure(operation);
                pc += 1;
                continue;
            }
            self.frame.strand.pc = pc as u32;
            pc += 1;
            match instr {
                Instr::Load(site) => {
                    if !self.load_quickly(*site, &code.sites[*site as usize]) {
                        self.load(*site)?;
                    }
                }
                Instr::Store(site) => {
                    if !self.store_quickly(*site, &code.sites[*site as usize]) {
                        self.store(*site)?;
                    }
                }
                Instr::Cue(cue) => {
                    if let Some(tape) = self.tape {
                        self.play(tape, *cue)?;
                    }
                }
                Instr::Atomic(site) => self.atomic(*site)?,
                Instr::Call(call) => self.call(&code.calls[*call as usize])?,
                Instr::Copy(step) => {
                    self.frame.strand.registers.copy(*step, &self.frame.strand.active.mask)
                }
                _ => {
                    self.transfer(instr)?;
                    pc = self.frame.strand.pc as usize;
                }
            }
        }
    }

    /// An instruction that says itself which comes next.
    #[inline(always)]
    fn transfer(&mut self, instr: &Instr) -> Step {
        let edge = match instr {
            Instr::Jump(edge) => edge,
            Instr::Branch(condition, edges) => self.branch(*condition, edges),
            Instr::Enter(edge, index) => {
                self.enter_loop(edge, *index);
                return Ok(());
            }
            Instr::Turn(edge, index) => return self.turn(edge, *index),
            Instr::Barrier => return self.barrier(),
            Instr::Return if self.run_earliest() => return Ok(()),
            Instr::Return if self.frame.aside.is_empty() => return Err(Halt::Done),
            Instr::Return => return self.switch(None),
            _ => return Err(self.unreachable()),
        };
        self.jump(edge);
        Ok(())
    }

    /// Stops before something that others may see, unless the slice began for it.
    #[inline]
    fn await_turn(&mut self) -> Step {
        if std::mem::take(&mut self.admitted) { Ok(()) } else { Err(Halt::Shared) }
    }
}

/// How a slice begins.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    First,
    Admitted,
    Later,
}

struct Surroundings<'a> {
    /// The arguments, for a first slice.
    words: &'a [u64],
    memory: &'a mut Memory,
    queue: &'a mut dyn DeviceQueue,
    printed: &'a mut String,
    counters: &'a mut Counters,
    instructions: u64,
    deferred: Option<&'a mut Vec<Update>>,
}

fn run(
    launch: &Launch,
    frame: &mut Frame,
    scratch: &mut Scratch,
    around: Surroundings<'_>,
    start: Start,
) -> Halt {
    let (code, budget) =
        (&launch.kernel.unit().code, around.instructions.saturating_mul(price::ONE.into()));
    let Surroundings { words, memory, queue, printed, counters, deferred, .. } = around;
    let watched =
        |it: &GlobalObject| (it.readable || it.writable) && memory[it.region.buffer].watched;
    let may_tape = start == Start::First && !launch.objects.iter().any(watched);
    let recorder = (may_tape && frame.deck.wants_tape(launch))
        .then(|| Recorder::new(launch, &frame.strand.active));
    let tape = frame.deck.tape.take_if(|tape| may_tape && tape.price < budget);
    if let Some(tape) = &tape {
        *counters = tape.counters;
    }
    let mut run = Run {
        launch,
        code,
        size: frame.geometry.size,
        objects: &launch.objects,
        first_local: pointer::to(pointer::Kind::Local, 0, launch.depth),
        frame,
        scratch,
        memory,
        queue,
        printed,
        counters,
        spent: 0,
        budget,
        admitted: start == Start::Admitted,
        tape: tape.as_deref(),
        recorder,
        deferred,
    };
    let mut halt = run.proceed(start);
    let held = !matches!(halt, Halt::OffTape);
    if !held {
        run.frame.footprint.finish(&mut run.scratch.bitmap, &mut Vec::new());
        run.frame.reset(launch, words);
        (run.tape, *run.counters) = Default::default();
        halt = run.proceed(start);
    }
    let Run { counters, recorder, spent, .. } = run;
    if let (Some(recorder), Halt::Done) = (recorder, &halt) {
        frame.deck.tape = Some(Box::new(recorder.finish(counters, spent)));
    } else if let Some(tape) = tape {
        frame.deck.give_back(tape, held);
    }
    halt
}

fn slice(
    launch: &Launch,
    words: &[u64],
    mut frame: Box<Frame>,
    scratch: &mut Scratch,
    context: &mut Context<'_>,
    start: Start,
) -> Stop {
    let around = Surroundings {
        words,
        memory: context.memory,
        queue: context.queue,
        printed: context.printed,
        counters: context.counters,
        instructions: context.slice_instructions,
        deferred: None,
    };
    let halt = run(launch, &mut frame, scratch, around, start);
    let pause = |frame, start| Box::new(Suspended { launch: launch.shared(), frame, start });
    match halt {
        Halt::Done => {
            frame.footprint.finish(&mut scratch.bitmap, context.footprint);
            scratch.pool.give_back(frame);
            Stop::Done
        }
        Halt::Shared => Stop::Shared(pause(frame, Start::Admitted)),
        Halt::Spent => Stop::Spent(pause(frame, Start::Later)),
        Halt::Parked(spin) => Stop::Parked(pause(frame, Start::Admitted), *spin),
        Halt::Fault(fault) => Stop::Fault(*fault),
        Halt::OffTape => unreachable!("`run` starts such a group again"),
    }
}

/// Runs the first slice of `group`.
pub fn start(launch: &Launch, group: u32, context: &mut Context<'_>) -> Stop {
    if context.threads.count() == 1 {
        start_directly(launch, &launch.words, group, context)
    } else {
        ahead::start(launch, group, context)
    }
}

/// The same on this thread, with the arguments in `words`.
pub fn start_directly(
    launch: &Launch,
    words: &[u64],
    group: u32,
    context: &mut Context<'_>,
) -> Stop {
    with_scratch(|scratch| {
        let frame = scratch.pool.take(launch, words, group);
        slice(launch, words, frame, scratch, context, Start::First)
    })
}

struct Suspended {
    launch: Arc<Launch>,
    frame: Box<Frame>,
    start: Start,
}

impl Paused for Suspended {
    fn resume(self: Box<Self>, context: &mut Context<'_>) -> Stop {
        with_scratch(|scratch| slice(&self.launch, &[], self.frame, scratch, context, self.start))
    }

    fn position(&self) -> String {
        let strand = &self.frame.strand;
        let lines = self.launch.kernel.unit().code.lines[strand.pc as usize..].iter();
        let probe = strand.watch.probe.as_ref().filter(|_| strand.is_probing());
        let line = probe.map(|probe| &probe.line).into_iter().chain(lines).find(|line| **line != 0);
        self.frame.position(&self.launch, strand.active.first(), line.copied().unwrap_or(0))
    }
}
