//! Finds the loops whose turns do not depend on each other, except through counters and sums, and
//! whose number of turns is known on entering. Their values are numbered anew, as *columns*.

use rustc_hash::FxHashMap;

use super::{Code, Edge, Extend, Instr, Loop, Operation, Reg};
use crate::ir::{Pure, Ty};

const MAX_INSTRUCTIONS: usize = 64;

pub type Column = u32;

pub struct Ragged {
    /// The class of each column.
    pub columns: Vec<Ty>,
    /// What is the same in every turn.
    pub invariants: Vec<(Reg, Column)>,
    /// The first one ends the loop.
    pub counters: Vec<Counter>,
    pub test: Test,
    pub stages: Vec<Stage>,
    pub sums: Vec<Sum>,
    pub exit: Edge,
}

/// A 32-bit value to which each turn adds what the register `step` holds.
pub struct Counter {
    pub register: Reg,
    pub step: Reg,
    pub column: Column,
}

/// The loop goes on while its counter is below the bound, or above it if it `falls`.
pub struct Test {
    pub bound: Bound,
    pub signed: bool,
    pub inclusive: bool,
    pub falls: bool,
}

impl Test {
    pub fn loaded_bound(&self) -> Option<u32> {
        if let Bound::Loaded(site) = self.bound { Some(site) } else { None }
    }
}

#[derive(Clone, Copy)]
pub enum Bound {
    Register(Reg),
    /// At this site, which has one address in every turn.
    Loaded(u32),
}

/// Operands and results are columns.
pub enum Stage {
    Pure(Operation),
    Load { site: u32, index: Column, result: Column },
}

/// A value that each turn combines with others by one operation, and that nothing else reads.
pub struct Sum {
    pub register: Reg,
    /// Its operands are columns, and its result is the one that stands for the sum so far.
    pub operation: Operation,
}

/// Where a column's values come from.
#[derive(Clone, Copy)]
enum Source {
    Invariant(Reg),
    Carried(Reg),
    Pure(Operation),
    Load { site: u32, index: Column, in_header: bool },
}

/// One turn, with a column for each value.
#[derive(Default)]
struct Turn {
    sources: Vec<Source>,
    columns: Vec<Ty>,
    named: FxHashMap<Reg, Column>,
}

impl Turn {
    fn define(&mut self, code: &Code, register: Reg, source: Source) -> Column {
        self.sources.push(source);
        self.columns.push(code.registers[register as usize]);
        self.named.insert(register, self.sources.len() as Column - 1);
        self.sources.len() as Column - 1
    }

    fn read(&mut self, code: &Code, register: Reg) -> Column {
        let known = self.named.get(&register).copied();
        known.unwrap_or_else(|| self.define(code, register, Source::Invariant(register)))
    }

    fn source(&self, column: Column) -> Source {
        self.sources[column as usize]
    }

    fn operands(&self, column: Column) -> Vec<Column> {
        match self.source(column) {
            Source::Pure(operation) => operation.args.into(),
            Source::Load { index, .. } => vec![index],
            _ => Vec::new(),
        }
    }

    fn invariant(&self, column: Column) -> Option<Reg> {
        if let Source::Invariant(register) = self.source(column) { Some(register) } else { None }
    }

    /// The step, if `next` is `column` plus an invariant.
    fn step(&self, column: Column, next: Column) -> Option<Reg> {
        let Source::Pure(Operation { op: Pure::Add, ty: Ty::I32, args: [a, b, _], .. }) =
            self.source(next)
        else {
            return None;
        };
        (a == column || b == column).then(|| self.invariant(a ^ b ^ column))?
    }

    /// The test that `condition` makes of a counter, and which counter that is.
    fn test(&self, condition: Column, stays: bool, counters: &[Counter]) -> Option<(Test, usize)> {
        let Source::Pure(Operation { op, from: Ty::I32, args: [a, b, _], .. }) =
            self.source(condition)
        else {
            return None;
        };
        let (signed, inclusive) = match op {
            Pure::SLt => (true, false),
            Pure::SLe => (true, true),
            Pure::ULt => (false, false),
            Pure::ULe => (false, true),
            _ => return None,
        };
        let counter = counters.iter().position(|it| it.column == a || it.column == b)?;
        let is_left = counters[counter].column == a;
        let bound = match self.source(if is_left { b } else { a }) {
            Source::Invariant(register) => Bound::Register(register),
            Source::Load { site, index, in_header: true } if self.invariant(index).is_some() => {
                Bound::Loaded(site)
            }
            _ => return None,
        };
        let test = Test { bound, signed, inclusive: inclusive == stays, falls: is_left != stays };
        Some((test, counter))
    }
}

pub fn ragged(code: &Code, around: &Loop) -> Option<Ragged> {
    let start = |block: u32| {
        code.blocks.get(block as usize).map_or(code.instrs.len(), |it| it.start as usize)
    };
    let (first, end) = (start(around.blocks.start), start(around.blocks.end));
    let Instr::Turn(back, _) = &code.instrs[end - 1] else { return None };
    if around.waits || end - first > MAX_INSTRUCTIONS {
        return None;
    }
    let (mut turn, carried) = (Turn::default(), code.moves(back));
    for step in carried {
        turn.define(code, step.to, Source::Carried(step.to));
    }
    let mut leaving = None;
    for pc in first..end - 1 {
        let goes_on = |edge: &Edge| edge.moves.is_empty() && start(edge.target) == pc + 1;
        match &code.instrs[pc] {
            Instr::Pure(it) if it.kernel.is_some() && !matches!(it.op, Pure::Math(_)) => {
                let args = it.args.map(|arg| turn.read(code, arg));
                let result = turn.sources.len() as Column;
                turn.define(code, it.result, Source::Pure(Operation { args, result, ..*it }));
            }
            &Instr::Load(site) => {
                let super::Site { address, ty, data, .. } = &code.sites[site as usize];
                let base = turn.read(code, address.base);
                turn.invariant(base)?;
                if *ty < Ty::I32 || data.len() > 1 || address.extend == Extend::None {
                    return None;
                }
                let (index, in_header) = (turn.read(code, address.index), leaving.is_none());
                turn.define(code, data[0], Source::Load { site, index, in_header });
            }
            Instr::Jump(edge) if goes_on(edge) && leaving.is_some() => {}
            Instr::Branch(condition, edges) if leaving.is_none() => {
                let stays = edges.iter().position(goes_on)?;
                let exit = Some(&edges[1 - stays]).filter(|it| it.target >= around.blocks.end)?;
                for step in code.moves(exit) {
                    let from = turn.read(code, step.from);
                    turn.operands(from).is_empty().then_some(())?;
                }
                leaving = Some((turn.read(code, *condition), stays == 0, exit.clone()));
            }
            _ => return None,
        }
    }
    let nexts: Vec<Column> = carried.iter().map(|step| turn.read(code, step.from)).collect();
    let (condition, stays, exit) = leaving?;
    plan(turn, &nexts, (condition, stays), exit)
}

/// The first columns of `turn` are carried, and `nexts` has their values in the next turn.
fn plan(turn: Turn, nexts: &[Column], test: (Column, bool), exit: Edge) -> Option<Ragged> {
    let (mut counters, mut sums) = (Vec::new(), Vec::new());
    let mut needed = vec![false; turn.sources.len()];
    for (column, &next) in (0..).zip(nexts) {
        let Source::Carried(register) = turn.source(column) else { return None };
        if let Some(step) = turn.step(column, next) {
            counters.push(Counter { register, step, column });
            continue;
        }
        let Source::Pure(operation) = turn.source(next) else { return None };
        let others = operation.args.iter().filter(|arg| **arg != column);
        others.for_each(|arg| needed[*arg as usize] = true);
        sums.push(Sum { register, operation: Operation { result: column, ..operation } });
    }
    let (test, ending) = turn.test(test.0, test.1, &counters)?;
    counters.swap(0, ending);
    for column in (0..turn.sources.len()).rev() {
        if let Source::Load { site, in_header, .. } = turn.sources[column] {
            let is_bound = test.loaded_bound() == Some(site);
            // The header runs once more than the rest, which is allowed for only in the bound.
            if in_header && (needed[column] || !is_bound) {
                return None;
            }
            needed[column] = !in_header;
        }
        if needed[column] {
            turn.operands(column as Column).iter().for_each(|arg| needed[*arg as usize] = true);
        }
    }
    let (mut invariants, mut stages) = (Vec::new(), Vec::new());
    for (result, source) in (0..).zip(&turn.sources).filter(|it| needed[it.0 as usize]) {
        match *source {
            Source::Invariant(_) if turn.columns[result as usize] == Ty::Bool => return None,
            Source::Invariant(register) => invariants.push((register, result)),
            Source::Carried(_) if counters.iter().all(|it| it.column != result) => return None,
            Source::Carried(_) => {}
            Source::Pure(operation) => stages.push(Stage::Pure(operation)),
            Source::Load { site, index, .. } => stages.push(Stage::Load { site, index, result }),
        }
    }
    Some(Ragged { columns: turn.columns, invariants, counters, test, stages, sums, exit })
}
