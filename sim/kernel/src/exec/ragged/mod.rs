//! Loops whose work-items take very different numbers of turns, as over the rows of a sparse matrix.
//!
//! Turn by turn, most lanes would idle. So every turn of every work-item gets a lane of its own in a
//! [`Sheet`], each instruction runs once over those, and only the sums are then made in order.

mod loads;
mod sheet;

use smallvec::SmallVec;

use self::loads::Load;
use self::sheet::{Band, Sheet};
use super::Run;
use super::registers::{WARP, Warp, bits, form, vectorised};
use crate::bytecode::{Bound, Loop, Ragged, Reg, Stage, Test};

/// So few work-items gain even where all take the same turns.
const FEW: u32 = 2;
const LEAST_TURNS: u64 = 3;
/// A loop with more, over all its work-items, must be able to stop at the end of a slice.
const MOST_TURNS: u64 = 1 << 20;

/// What a thread keeps for these loops.
#[derive(Default)]
pub struct Bench {
    sheet: Sheet,
    /// By warp.
    turns: Vec<Warp>,
    bound_offsets: Vec<Warp>,
    /// By warp and sum, in the order of the lanes.
    sums: Vec<[u64; WARP]>,
}

/// The active lanes of a warp, those with the most turns first, so that those which are still in the
/// loop are always the first few.
struct Ranking {
    mask: u32,
    lanes: SmallVec<[usize; WARP]>,
    turns: Warp,
}

impl Ranking {
    #[inline(always)]
    fn new(warp: usize, mask: u32, turns: &Warp) -> Ranking {
        let mut keys = [0; WARP];
        bits(mask).for_each(|lane| keys[lane] = (turns[lane] + 1) * WARP as u32 + lane as u32);
        let lanes = SmallVec::from_buf_and_len([0; WARP], mask.count_ones() as usize);
        let mut ranking = Ranking { mask, lanes, turns: [0; WARP] };
        for lane in bits(mask) {
            let rank: u32 = keys.iter().map(|key| u32::from(*key > keys[lane])).sum();
            (ranking.lanes[rank as usize], ranking.turns[rank as usize]) =
                (warp * WARP + lane, turns[lane]);
        }
        ranking
    }

    /// The stretches of turns in which the same lanes are in the loop, in order.
    #[inline(always)]
    fn bands(&self) -> impl Iterator<Item = Band> + '_ {
        let from = |width: usize| self.turns.get(width).copied().unwrap_or(0);
        let band = move |width: usize| Band { width, turns: from(width)..self.turns[width - 1] };
        (1..=self.lanes.len()).rev().map(band).filter(|band| !band.turns.is_empty())
    }
}

/// The turns until a counter from `first` fails `test`. None if it would wrap around before that.
#[inline(always)]
fn turns_until(test: &Test, first: u32, step: u32, bound: u32) -> Option<u32> {
    // Both flips keep or mirror the order, so that every test becomes an unsigned, rising one.
    let flip = u32::from(test.signed) << 31 ^ if test.falls { u32::MAX } else { 0 };
    let step = if test.falls { step.wrapping_neg() } else { step };
    let (first, end) =
        (u64::from(first ^ flip), u64::from(bound ^ flip) + u64::from(test.inclusive));
    let distance = end.saturating_sub(first);
    let turns = match step {
        0 => return None,
        1 => distance,
        _ => distance.div_ceil(step.into()),
    };
    (first + turns * u64::from(step) <= u32::MAX.into()).then_some(turns as u32)
}

impl Run<'_> {
    /// At the header of `around`, which has just been entered: runs the whole loop, if that suits.
    #[inline(always)]
    pub fn try_ragged(&mut self, around: &Loop) {
        let (Some(ragged), strand) = (&around.ragged, &self.frame.strand) else { return };
        let form = |register| strand.registers.tag(register).form;
        let bound_varies = match ragged.test.bound {
            Bound::Register(register) => form(register) == form::VARYING,
            Bound::Loaded(site) => {
                form(self.code.sites[site as usize].address.index) != form::UNIFORM
            }
        };
        if bound_varies
            || form(ragged.counters[0].register) == form::VARYING
            || strand.active.items <= FEW
        {
            self.run_ragged(around, ragged);
        } else if self.recorder.is_some() {
            self.drop_tape_if_uneven(ragged);
        }
    }

    /// A later group with the same turns may hold them in varying registers, and so run them at once.
    /// On a tape it would not, and would list its footprint otherwise.
    #[inline(never)]
    fn drop_tape_if_uneven(&mut self, ragged: &Ragged) {
        let mut bench = std::mem::take(&mut self.scratch.ragged);
        let loaded = ragged.test.loaded_bound().map(|site| self.ragged_load(site));
        if loaded.as_ref().is_some_and(Option::is_none)
            || self.count_turns(ragged, loaded.flatten().as_ref(), &mut bench).is_some()
        {
            self.recorder = None;
        }
        self.scratch.ragged = bench;
    }

    #[inline(never)]
    fn run_ragged(&mut self, around: &Loop, ragged: &Ragged) {
        let mut bench = std::mem::take(&mut self.scratch.ragged);
        let has_run = vectorised(
            self.frame.strand.registers.simd,
            #[inline(always)]
            || self.run_all_turns(ragged, &mut bench).is_some(),
        );
        if has_run {
            self.leave_ragged(around, ragged, &bench);
        }
        self.scratch.ragged = bench;
        if self.recorder.is_some() {
            self.drop_tape_if_uneven(ragged);
        }
    }

    /// None if the loop is to run turn by turn. Nothing has changed then, unless it will fault.
    #[inline(always)]
    fn run_all_turns(&mut self, ragged: &Ragged, bench: &mut Bench) -> Option<()> {
        let bound = match ragged.test.bound {
            Bound::Loaded(site) => Some(self.ragged_load(site)?),
            Bound::Register(_) => None,
        };
        self.count_turns(ragged, bound.as_ref(), bench)?;
        let mut loads = SmallVec::<[Load; 4]>::new();
        for stage in &ragged.stages {
            if let Stage::Load { site, index, .. } = stage {
                let mut load = self.ragged_load(*site)?;
                load.follow(ragged, *index, &self.frame.strand.registers, loads.last());
                loads.push(load);
            }
        }
        bench.sums.clear();
        bench.sums.resize(bench.turns.len() * ragged.sums.len(), [0; WARP]);
        bench.sheet.prepare(ragged);
        for warp in self.frame.strand.active.stretch.clone() {
            let mask = self.frame.strand.active.mask[warp];
            if mask == 0 {
                continue;
            }
            let ranking = Ranking::new(warp, mask, &bench.turns[warp]);
            let sums = &mut bench.sums[warp * ragged.sums.len()..][..ragged.sums.len()];
            self.run_warp(ragged, &ranking, &loads, &mut bench.sheet, sums)?;
            if let Some(bound) = &bound {
                self.observe_bound(bound, &ranking, &bench.bound_offsets[warp]);
            }
        }
        loads.iter().for_each(|load| self.trace_rows(load, ragged, &bench.turns));
        Some(())
    }

    /// None unless the turns are known, and uneven enough.
    #[inline(always)]
    fn count_turns(&self, ragged: &Ragged, loaded: Option<&Load>, bench: &mut Bench) -> Option<()> {
        let (registers, active) = (&self.frame.strand.registers, &self.frame.strand.active);
        bench.turns.resize(registers.warps, [0; WARP]);
        bench.bound_offsets.resize(registers.warps, [0; WARP]);
        let (counter, mut all, mut longest) = (&ragged.counters[0], 0, 0);
        for (warp, mask) in active.masks() {
            let mut most = 0;
            for slot in bits(mask) {
                let get = |register| registers.get(register, warp * WARP + slot) as u32;
                let bound = match ragged.test.bound {
                    Bound::Register(register) => get(register),
                    Bound::Loaded(site) => {
                        let (load, index) = (loaded?, self.code.sites[site as usize].address.index);
                        bench.bound_offsets[warp][slot] = load.offset(get(index))?;
                        load.word(self.memory, bench.bound_offsets[warp][slot])
                    }
                };
                let turns =
                    turns_until(&ragged.test, get(counter.register), get(counter.step), bound)?;
                (bench.turns[warp][slot], most) = (turns, most.max(turns));
                all += u64::from(turns);
            }
            longest += u64::from(most);
        }
        let is_uneven = 4 * all <= 3 * WARP as u64 * longest;
        (is_uneven && longest >= LEAST_TURNS * u64::from(active.warps) && all <= MOST_TURNS)
            .then_some(())
    }

    /// Leaves each of `sums` in the order of the lanes.
    #[inline(always)]
    fn run_warp(
        &mut self,
        ragged: &Ragged,
        ranking: &Ranking,
        loads: &[Load],
        sheet: &mut Sheet,
        sums: &mut [[u64; WARP]],
    ) -> Option<()> {
        sheet.begin_warp(ragged, &self.frame.strand.registers, &ranking.lanes);
        let mut bands = ranking.bands();
        let mut band = bands.next();
        while band.is_some() {
            sheet.clear();
            while let Some(rest) = &mut band
                && sheet.take(rest)
            {
                band = bands.next();
            }
            let mut loads = loads.iter();
            for stage in &ragged.stages {
                match stage {
                    Stage::Pure(it) => sheet.compute(it, self.frame.strand.registers.simd),
                    Stage::Load { index, result, .. } => {
                        self.gather_ragged(loads.next()?, sheet, *index, *result)?;
                    }
                }
            }
            sheet.add_up(ragged);
        }
        for (own, ranked) in sums.iter_mut().zip(sheet.sums()) {
            ranking.lanes.iter().zip(ranked).for_each(|(lane, sum)| own[lane % WARP] = *sum);
        }
        Some(())
    }

    fn leave_ragged(&mut self, around: &Loop, ragged: &Ragged, bench: &Bench) {
        self.recorder = None;
        let frame = &mut *self.frame;
        let (registers, active) = (&mut frame.strand.registers, &frame.strand.active);
        let carried = ragged
            .counters
            .iter()
            .map(|it| it.register)
            .chain(ragged.sums.iter().map(|it| it.register));
        let were_uniform: SmallVec<[Reg; 4]> =
            carried.filter(|it| registers.tag(*it).form == form::UNIFORM).collect();
        for counter in &ragged.counters {
            registers.whole(counter.register);
        }
        for (warp, mask) in active.masks() {
            let (mut most, mut all) = (0, 0);
            for slot in bits(mask) {
                let (lane, turns) = (warp * WARP + slot, u64::from(bench.turns[warp][slot]));
                (most, all) = (most.max(turns), all + turns);
                for (at, sum) in ragged.sums.iter().enumerate() {
                    registers.put(
                        sum.register,
                        lane,
                        bench.sums[warp * ragged.sums.len() + at][slot],
                    );
                }
            }
            for block in around.blocks.clone() {
                let path = &self.code.blocks[block as usize].path;
                self.spent += frame.meter.repeat(block, path, warp, [most, all]);
            }
        }
        for counter in &ragged.counters {
            registers.output(counter.register);
            for lane in active.lanes() {
                let way = registers.get(counter.step, lane)
                    * u64::from(bench.turns[lane / WARP][lane % WARP]);
                let last = registers.get(counter.register, lane).wrapping_add(way) as u32;
                registers.put(counter.register, lane, last.into());
            }
        }
        // As turn by turn, what all work-items agree on stays uniform, which later accesses are priced by.
        for register in were_uniform {
            let first = registers.get(register, active.first());
            if active.lanes().all(|lane| registers.get(register, lane) == first) {
                registers.set_uniform(register, first);
            }
        }
        self.jump(&ragged.exit);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn the_turns_are_those_of_counting(
            [signed, inclusive, falls] in any::<[bool; 3]>(),
            middle in prop::sample::select(vec![0u32, 1 << 31, 1000]),
            [first, bound] in [-20..20i32, -20..20],
            step in -4..5i32,
        ) {
            let [first, bound] = [first, bound].map(|it| middle.wrapping_add_signed(it));
            let number = |bits: u32| if signed { i64::from(bits as i32) } else { i64::from(bits) };
            let holds = |counter: &u32| {
                let apart = (number(bound) - number(*counter)) * if falls { -1 } else { 1 };
                apart > 0 || (inclusive && apart == 0)
            };
            let counters = std::iter::successors(Some(first), |it| Some(it.wrapping_add_signed(step)));
            let counted = counters.take_while(holds).take(100).count() as u32;
            let test = Test { bound: Bound::Register(0), signed, inclusive, falls };
            match turns_until(&test, first, step as u32, bound) {
                Some(turns) => prop_assert_eq!(turns.min(100), counted),
                None => prop_assert!(middle != 1000 || step == 0 || (step < 0) != falls),
            }
        }
    }
}
