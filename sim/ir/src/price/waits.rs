//! What a warp waits for in each block: arithmetic, branches, and rounds of loads.
//!
//! Each region is run on a [`Timeline`] with an H100's latencies, under several assumptions about
//! its loads. The differences say how many latencies the warp pays in full, on any device.

use super::facts::{Facts, Stride};
use super::predication::{Predicated, alternatives};
use super::regions::{Region, Step, regions};
use super::timeline::{Cycles, Reach};
use super::warp::{Code, DEPENDENT, HIT, LOCAL, MISS, Warp};
use crate::ir::{Exit, Op, Value};

/// The instructions that a compiler looks ahead, with the 32 registers that it aims for.
const WINDOW: f32 = 24.0;
const FEW_REGISTERS: f32 = 32.0;
/// It moves a global load so many times as far.
const LOAD_WINDOWS: f32 = 3.0;
/// It takes more, if that leaves fewer than these for loading early, or than this part of the live ones.
const LEAST_SPARE: f32 = 10.0;
const SPARE_PART: f32 = 0.3;
/// Loads also take registers that are live only elsewhere.
const REUSED: f32 = 2.0;
/// Where the spare registers cannot hold all loads, addresses take the rest of this part.
const CROWDED: f32 = 0.7;
/// The same where each copy of a load has an address of its own, and not an offset.
const CROWDED_BY_ADDRESSES: f32 = 0.5;
/// A compiler that knows the size of a group may take all these.
const ITEM_REGISTERS: f32 = 256.0;
const GROUP_REGISTERS: f32 = 65536.0;
/// What each side of a branch costs, if the lanes of a warp may part there.
const SIDE_CYCLES: f32 = 28.0;
/// Iterations that show a loop's pattern of misses, unless they come to more instructions than this.
const PERIOD: usize = 8;
const MOST_INSTRUCTIONS: usize = 4096;
/// The time of the branches that pick among the copies of a partly unrolled loop, and its odd iterations.
const ENTRY_CYCLES: f32 = 80.0;
const ODD_ITERATIONS: f32 = 1.5;
/// A warp runs so many times as many of those if its lanes' counts may differ.
const RAGGED: f32 = 1.6;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Waits {
    pub depth: f64,
    pub global_rounds: f64,
    pub fresh_rounds: f64,
    pub local_rounds: f64,
}

impl Waits {
    fn new(Cycles([bare, hits, fresh, misses]): Cycles) -> Waits {
        let global_rounds = ((misses - hits) / (MISS - HIT)).max(0.0);
        let fresh_rounds = ((fresh - hits) / (MISS - HIT)).clamp(0.0, global_rounds);
        Waits {
            depth: f64::from((bare - HIT * global_rounds).max(0.0) / DEPENDENT),
            global_rounds: global_rounds.into(),
            fresh_rounds: fresh_rounds.into(),
            local_rounds: f64::from((hits - bare).max(0.0) / LOCAL),
        }
    }
}

/// Those of each block, in a kernel with so many `live` registers. A region's go to one of its blocks.
pub(super) fn of_blocks(code: &Code, predicated: &[Option<Predicated>], live: u32) -> Vec<Waits> {
    let (facts, f) = (code.facts, code.facts.f);
    let most = f.group_size.map(|items| (GROUP_REGISTERS / items as f32).min(ITEM_REGISTERS));
    let usual = (live as f32 + LEAST_SPARE.max(SPARE_PART * live as f32)).max(FEW_REGISTERS);
    let (registers, spare) = (most.unwrap_or(usual), usual - live as f32 + REUSED);
    let window = WINDOW * most.map_or(1.0, |most| most / FEW_REGISTERS);
    let mut all = vec![Cycles::default(); f.blocks.len()];
    let mut warp = Warp::new(code);
    for region in regions(facts, predicated) {
        let mut run = |copies, guarded| {
            let words = words_in_flight(code, &region, copies, registers, spare);
            let reach =
                Reach { instructions: window, load_instructions: LOAD_WINDOWS * window, words };
            match region.iteration {
                Some(index) => iterate(&mut warp, &region, index, copies, (reach, guarded)),
                None => run_once(&mut warp, &region, predicated, (reach, guarded)),
            }
        };
        let copies = region.iteration.map_or(1, |index| facts.unrollings[index].factor as usize);
        let whole = run(copies, true);
        // A warp that skips a predicated load does not wait for it.
        let loads = |step: &&Step| step.guarded > 0.0 && code.words_loaded(step.block) > 0.0;
        let choices: f32 = region.steps.iter().filter(loads).map(|step| step.guarded).sum();
        let certain = if choices > 0.0 { run(copies, false) } else { whole };
        for step in region.steps.iter().filter(loads) {
            all[step.block] = Cycles::default().add(whole.add(certain, -1.0), 1.0 / choices);
        }
        let Some(index) = region.iteration else {
            let (first, last) = (region.steps[0].block, region.steps[region.steps.len() - 1].block);
            all[first] = all[first].add(certain, 1.0);
            // A warp whose lanes go both ways branches twice, so each side pays.
            if let Some(sides) = alternatives(facts, last).filter(|_| predicated[last].is_none()) {
                all[first] = all[first].plus(-SIDE_CYCLES).max(Cycles::default());
                sides.into_iter().for_each(|side| all[side] = all[side].plus(SIDE_CYCLES));
            }
            continue;
        };
        let around = &facts.flow.loops[index];
        // The block that tests the loop's condition runs once for each iteration, or once more.
        let mut blocks = region.steps.iter().map(|step| step.block);
        let test = blocks.find(|block| leaves(facts, *block, index).is_some());
        let charged = test.filter(|test| *test != around.header || is_last(code, &region, *test));
        all[charged.unwrap_or(around.latch)] = certain;
        if facts.unrollings[index].has_remainder() {
            let odd = run(1, true).add(whole, -1.0).max(Cycles::default());
            let entry = all[around.preheader].add(odd, odd_pieces(facts, index));
            all[around.preheader] = entry.plus(ENTRY_CYCLES);
        }
    }
    all.into_iter().map(Waits::new).collect()
}

/// The mean number of pieces in which a warp runs what the unrolled loop of this `index` leaves over.
/// Blocks of 8 and of 4 iterations come between a loop of 16 and the single ones.
fn odd_pieces(facts: &Facts, index: usize) -> f32 {
    let unrolling = &facts.unrollings[index];
    let blocks = 0.5 * (unrolling.factor as f32 / 4.0).log2();
    let is_ragged = unrolling.condition.is_some_and(|it| facts[it].divergent && facts[it].loaded);
    (ODD_ITERATIONS + blocks) * if is_ragged { RAGGED } else { 1.0 }
}

/// The condition on which `block` leaves the loop of this `index`.
fn leaves(facts: &Facts, block: usize, index: usize) -> Option<Value> {
    let exit = &facts.f.blocks[block].exit;
    let is_left = exit.edges().iter().any(|edge| !facts.flow.loops[index].contains(edge.target));
    exit.condition().filter(|_| is_left)
}

/// Whether no instruction of the region follows `block`.
fn is_last(code: &Code, region: &Region, block: usize) -> bool {
    let mut later = region.steps.iter().rev().take_while(|step| step.block != block);
    later.all(|step| code.facts.f.blocks[step.block].insts.is_empty())
}

fn words_in_flight(code: &Code, region: &Region, copies: usize, registers: f32, spare: f32) -> f32 {
    let written: f32 = region.steps.iter().map(|step| code.words_loaded(step.block)).sum();
    let (facts, f) = (code.facts, code.facts.f);
    let mut insts = region.steps.iter().flat_map(|step| &f.blocks[step.block].insts);
    let has_own_address = |it: &Value| {
        matches!(f[*it].op, Op::Load(_)) && facts[f[*it].args[0]].stride == Stride::Fixed
    };
    let crowded = if insts.any(has_own_address) { CROWDED_BY_ADDRESSES } else { CROWDED };
    let usual = if written * copies as f32 <= spare { spare } else { crowded * spare };
    if region.iteration.is_some() && f.group_size.is_none() {
        return usual;
    }
    // Further registers go to the loads as written, and not to those of further copies.
    usual.max(written.min(registers / 2.0))
}

/// The time of a region that is no loop, with its exit.
fn run_once(
    warp: &mut Warp,
    region: &Region,
    predicated: &[Option<Predicated>],
    (reach, guarded): (Reach, bool),
) -> Cycles {
    let facts = warp.code.facts;
    warp.start(reach, guarded, false);
    region.steps.iter().for_each(|step| warp.run(*step));
    warp.await_loads();
    let last = region.steps[region.steps.len() - 1].block;
    if let Exit::Branch(condition, _) = facts.f.blocks[last].exit
        && predicated[last].is_none()
    {
        warp.branch(Some(condition), super::share::share(facts, condition, last) as f32);
    }
    warp.now()
}

/// The time of one iteration of a loop that is under way, and is unrolled to so many `copies`.
fn iterate(
    warp: &mut Warp,
    region: &Region,
    index: usize,
    copies: usize,
    (reach, guarded): (Reach, bool),
) -> Cycles {
    let (facts, f) = (warp.code.facts, warp.code.facts.f);
    let condition = region.steps.iter().find_map(|step| leaves(facts, step.block, index));
    let insts = || region.steps.iter().flat_map(|step| &f.blocks[step.block].insts);
    let has_loads = insts().any(|value| matches!(f[*value].op, Op::Load(_)));
    let is_short = insts().count() * PERIOD <= MOST_INSTRUCTIONS;
    let trips = if has_loads && is_short { PERIOD.div_ceil(copies) } else { 1 };
    warp.start(reach, guarded, is_short);
    let mut start = Cycles::default();
    // The first trip fills the pipeline.
    for trip in 0..=trips {
        for copy in 0..copies {
            warp.run(Step { repeats: trip + copy > 0, ..region.steps[0] });
            region.steps[1..].iter().for_each(|step| warp.run(*step));
        }
        warp.branch(condition, 1.0);
        start = if trip == 0 { warp.now() } else { start };
    }
    Cycles::default().add(warp.now().add(start, -1.0), 1.0 / (trips * copies) as f32)
}
