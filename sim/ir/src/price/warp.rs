//! One warp on its way through a region: what each instruction waits for, and how long it takes.

use std::collections::VecDeque;

use dovetail_model::{Class, Manner};
use rustc_hash::FxHashMap;

use super::addresses::{Address, Addresses};
use super::expansion::Expansion;
use super::facts::{Facts, Stride};
use super::regions::Step;
use super::reuse::{Reuse, is_fence};
use super::share::share;
use super::timeline::{Cycles, Reach, Timeline};
use crate::ir::{BlockId, MatrixOp, Op, Space, Value, WarpOp};

/// An H100's cycles: between dependent instructions, and for a load from local memory, from the
/// unit's cache and from the shared cache.
pub(super) const DEPENDENT: f32 = 4.0;
pub(super) const LOCAL: f32 = 29.0;
pub(super) const HIT: f32 = 40.0;
pub(super) const MISS: f32 = 300.0;
/// A result reaches another pipeline later than its own, by this factor on average.
const CROSSING: f32 = 1.1;
/// What a texture unit adds to a load.
const TEXTURE: f32 = 60.0;
/// A branch; what a comparison takes longer before one; and the meeting of lanes that may part there.
const BRANCH: f32 = 10.0;
const PREDICATE: f32 = 9.0;
const RECONVERGENCE: f32 = 8.0;
/// Between the instructions of one warp: arithmetic, accesses to local memory, and to global memory.
const ISSUE: f32 = 1.5;
const LOCAL_ISSUE: f32 = 2.0;
const GLOBAL_ISSUE: f32 = 4.0;
/// A longer routine is scheduled in pieces of so many instructions.
const PIECE: f32 = 8.0;
/// The latest stores that a load is checked against.
const STORES: usize = 32;

/// All that is known of a kernel's instructions.
pub(super) struct Code<'a> {
    pub facts: &'a Facts<'a>,
    pub addresses: &'a Addresses<'a>,
    pub reuse: &'a [Reuse],
    pub expansions: &'a [Expansion],
}

/// Where a result comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Arithmetic,
    Local,
    Global,
}

impl Code<'_> {
    /// The words that the global loads of `block` bring.
    pub fn words_loaded(&self, block: BlockId) -> f32 {
        let insts = self.facts.f.blocks[block].insts.iter();
        insts.filter(|it| self.source(**it) == Source::Global).map(|it| self.words(*it)).sum()
    }

    fn words(&self, load: Value) -> f32 {
        let inst = &self.facts.f[load];
        match inst.op {
            Op::Load(_) | Op::Atomic(..) => (inst.ty.bytes() as f32 / 4.0).max(1.0),
            _ => 2.0,
        }
    }

    fn source(&self, value: Value) -> Source {
        let facts = self.facts;
        let space = match facts.f[value].op {
            _ if facts.is_in_registers(value) || self.reuse[value.index()].removed => None,
            Op::Load(place) if place.manner == Manner::Asynchronous => None,
            Op::Load(_) if facts.is_in_constant_bank(value) => Some(Space::Local),
            Op::Load(place) => Some(place.space),
            Op::Atomic(_, place) if facts.uses[value.index()] > 0 => Some(place.space),
            Op::ImageRead { .. } | Op::Texture(_) => Some(Space::Global),
            Op::Matrix(MatrixOp::Load(_)) => Some(Space::Local),
            Op::Collective { .. } | Op::Warp(WarpOp::Shuffle) => Some(Space::Local),
            _ => None,
        };
        match space {
            Some(Space::Local | Space::Private) => Source::Local,
            Some(_) => Source::Global,
            None => Source::Arithmetic,
        }
    }
}

/// A store that later loads may have to follow.
struct Stored {
    address: Address,
    pointer: Value,
    /// Iterations that had begun before it.
    iteration: u32,
    issued: Cycles,
}

pub(super) struct Warp<'a> {
    pub code: &'a Code<'a>,
    /// For each global load, whether its first use comes with further loads in another block.
    joins_later_loads: Vec<bool>,
    timeline: Timeline,
    /// When each value of this region is there.
    ready: FxHashMap<Value, Cycles>,
    stores: VecDeque<Stored>,
    /// When all loads that the region must wait for have arrived.
    loaded: Cycles,
    iteration: u32,
    /// How often each load has run.
    runs: FxHashMap<Value, f32>,
    /// Whether predicated loads are made.
    makes_guarded_loads: bool,
    /// Whether enough iterations run for each load to hit or miss. Otherwise it takes its mean time.
    sees_pattern: bool,
}

impl<'a> Warp<'a> {
    pub fn new(code: &'a Code<'a>) -> Warp<'a> {
        let f = code.facts.f;
        let mut joins_later_loads = vec![false; f.values.len()];
        for (id, block) in f.blocks.iter().enumerate().rev() {
            let has_loads = code.words_loaded(id) > 0.0;
            let operands = block.insts.iter().flat_map(|value| f[*value].args.iter().copied());
            for operand in operands.chain(block.exit.operands()) {
                let is_elsewhere = code.facts.homes[operand.index()] != Some(id);
                joins_later_loads[operand.index()] = has_loads && is_elsewhere;
            }
        }
        Warp {
            code,
            joins_later_loads,
            timeline: Timeline::default(),
            ready: FxHashMap::default(),
            stores: VecDeque::new(),
            loaded: Cycles::default(),
            iteration: 0,
            runs: FxHashMap::default(),
            makes_guarded_loads: true,
            sees_pattern: false,
        }
    }

    /// Begins a region, with all earlier values at hand.
    pub fn start(&mut self, reach: Reach, makes_guarded_loads: bool, sees_pattern: bool) {
        self.timeline = Timeline::new(reach);
        (self.makes_guarded_loads, self.sees_pattern) = (makes_guarded_loads, sees_pattern);
        (self.ready, self.runs, self.stores, self.loaded) = Default::default();
    }

    pub fn now(&self) -> Cycles {
        self.timeline.now
    }

    pub fn await_loads(&mut self) {
        self.timeline.stop(self.loaded, 0.0);
    }

    /// Takes a branch of which unrolling leaves this `part`.
    pub fn branch(&mut self, condition: Option<Value>, part: f32) {
        let facts = self.code.facts;
        let known =
            condition.and_then(|it| self.ready.get(&it)).map(|it| it.plus(PREDICATE * part));
        let parts = condition.is_some_and(|it| facts[it].divergent);
        let cycles = BRANCH + if parts { RECONVERGENCE } else { 0.0 };
        self.timeline.stop(known.unwrap_or_default(), cycles * part);
    }

    pub fn run(&mut self, step: Step) {
        let (f, flow) = (self.code.facts.f, self.code.facts.flow);
        self.iteration += u32::from(step.repeats);
        let from = flow.predecessors[step.block].iter();
        let from = from.filter(|from| (**from >= step.block) == step.repeats);
        let exits = from.map(|from| &f.blocks[*from].exit);
        let edges = exits.clone().flat_map(|it| it.edges()).filter(|it| it.target == step.block);
        let passed = |at: usize| self.latest(edges.clone().map(|edge| edge.args[at]));
        let passed = Vec::from_iter((0..f.blocks[step.block].params.len()).map(passed));
        self.ready.extend(f.blocks[step.block].params.iter().copied().zip(passed));
        let guard = match step.guarded > 0.0 {
            true => self.latest(exits.filter_map(|exit| exit.condition())).plus(PREDICATE),
            false => Cycles::default(),
        };
        for &value in &f.blocks[step.block].insts {
            let forwarded = self.code.reuse[value.index()].source;
            let operands = self.latest(f[value].args.iter().copied().chain(forwarded));
            let ready = self.execute(value, step, operands.max(guard));
            self.ready.insert(value, ready);
        }
    }

    fn latest(&self, values: impl Iterator<Item = Value>) -> Cycles {
        let times = values.filter_map(|value| self.ready.get(&value));
        times.fold(Cycles::default(), |latest, time| latest.max(*time))
    }

    /// Gives when the result is there.
    fn execute(&mut self, value: Value, step: Step, operands: Cycles) -> Cycles {
        let (code, facts) = (self.code, self.code.facts);
        let (op, expansion) = (facts.f[value].op, &code.expansions[value.index()]);
        let part = share(facts, value, step.block) as f32;
        let count = expansion.instructions() as f32 * part;
        if op == Op::DeviceFence {
            let now = self.timeline.now;
            return self.timeline.stop(now.add(Cycles([HIT, HIT, MISS, MISS]), 2.0), 0.0);
        }
        if is_fence(op) && !matches!(op, Op::Pending(_) | Op::Matrix(_)) {
            return self.timeline.stop(operands, 0.0);
        }
        let ready = match code.source(value) {
            Source::Global if step.guarded > 0.0 && !self.makes_guarded_loads => operands,
            Source::Global => self.load(value, self.after_stores(value, operands), count),
            Source::Local => {
                let rounds = if matches!(op, Op::Collective { .. }) { 5.0 } else { 1.0 };
                let ready = self.after_stores(value, operands);
                let start = self.timeline.issue(ready, count, count * LOCAL_ISSUE);
                start.add(Cycles([0.0, LOCAL, LOCAL, LOCAL]), rounds)
            }
            Source::Arithmetic if count == 0.0 => return operands,
            Source::Arithmetic => self.compute(value, operands, count, part),
        };
        if let (Op::Store(_) | Op::Atomic(..), Some(address)) = (op, code.addresses.of(value))
            && !facts.is_in_registers(value)
        {
            let (pointer, iteration) = (facts.f[value].args[0], self.iteration);
            let issued = if matches!(op, Op::Store(_)) { self.timeline.now } else { operands };
            self.stores.push_back(Stored { address, pointer, iteration, issued });
            self.stores.drain(..self.stores.len().saturating_sub(STORES));
        }
        ready
    }

    fn compute(&mut self, value: Value, operands: Cycles, count: f32, part: f32) -> Cycles {
        let expansion = &self.code.expansions[value.index()];
        let latency = expansion.depth as f32 * DEPENDENT * CROSSING * part;
        if expansion.branches {
            return self.timeline.stop(operands, latency / CROSSING);
        }
        let fact = self.code.facts[value];
        let is_index =
            fact.addresses_only || matches!(fact.stride, Stride::Constant(_) | Stride::Fixed);
        if is_index && matches!(self.code.facts.f[value].op, Op::Pure(_)) {
            return self.timeline.issue_early(operands, count, count * ISSUE).plus(latency);
        }
        let issue = match expansion.counts[0].0 {
            Class::GlobalStore | Class::GlobalAtomic | Class::GlobalLoad => GLOBAL_ISSUE,
            Class::Local | Class::LocalAtomic | Class::Private => LOCAL_ISSUE,
            _ => ISSUE,
        };
        let pieces = (count / PIECE).ceil();
        let piece = |ready, _| {
            self.timeline
                .issue(ready, count / pieces, count / pieces * issue)
                .plus(latency / pieces)
        };
        (0..pieces as u32).fold(operands, piece)
    }

    fn load(&mut self, value: Value, ready: Cycles, count: f32) -> Cycles {
        let op = self.code.facts.f[value].op;
        let fresh = match op {
            Op::Atomic(..) => 1.0,
            _ => self.code.reuse[value.index()].fresh,
        };
        let runs = self.runs.entry(value).or_default();
        // A stream enters a new sector in its first run, and then at even intervals.
        let entered = ((*runs + 1.0) * fresh).ceil() - (*runs * fresh).ceil();
        let misses = if self.sees_pattern { entered } else { fresh };
        *runs += 1.0;
        let latency = Cycles([HIT, HIT, HIT + misses * (MISS - HIT), MISS]);
        let is_texture = matches!(op, Op::ImageRead { .. } | Op::Texture(_));
        let latency = latency.plus(if is_texture { TEXTURE } else { 0.0 });
        let arrival =
            self.timeline.load(ready, self.code.words(value), count * GLOBAL_ISSUE, latency);
        if !self.joins_later_loads[value.index()] {
            self.loaded = self.loaded.max(arrival);
        }
        arrival
    }

    /// When `load` can start, if it may not pass a store that may go to its address.
    fn after_stores(&self, load: Value, operands: Cycles) -> Cycles {
        let Code { facts, addresses, .. } = self.code;
        let Some(address) = addresses.of(load).filter(|_| !facts.is_read_only(load)) else {
            return operands;
        };
        let meets =
            |store: &&Stored| match (store.address.distance(&address), facts[store.pointer].stride)
            {
                (Some(_), Stride::Constant(_)) if store.iteration != self.iteration => false,
                (Some(_), Stride::Fixed | Stride::Irregular)
                    if store.iteration != self.iteration =>
                {
                    true
                }
                _ => addresses.may_meet(&store.address, &address),
            };
        let last = self.stores.iter().rfind(meets);
        operands.max(last.map_or(Cycles::default(), |store| store.issued))
    }
}
