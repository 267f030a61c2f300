//! Which reads may be waiting for another work-item to write.

use rustc_hash::FxHashSet;

use crate::ir::{Atomic, BlockId, Flow, Function, Loop, Op, Pure, Space, Ty, Value, Values};

/// The reads of global memory that are volatile, or on which a loop waits.
pub fn polls(f: &Function, flow: &Flow) -> Vec<Value> {
    let sources = f.sources();
    // What a comparing exchange expects is a first guess, and the retry loop waits for nobody.
    let mut guesses = FxHashSet::default();
    let exchanges =
        f.instructions().filter(|v| matches!(f[*v].op, Op::Atomic(Atomic::CompareExchange, _)));
    let mut pending: Vec<Value> = exchanges.map(|value| f[value].args[2]).collect();
    while let Some(value) = pending.pop() {
        if guesses.insert(value) && f[value].op == Op::Param {
            pending.extend(&sources[value.index()]);
        }
    }
    let volatile =
        f.instructions().filter(|v| matches!(f[*v].op, Op::Load(place) if place.volatile));
    let reads = volatile.chain(waiting_loads(f, flow).into_iter().flatten());
    reads.filter(|value| !guesses.contains(value) && is_global(f, *value)).collect()
}

/// For each loop, the loads and atomics of one address, again and again, on which its end depends.
pub fn waiting_loads(f: &Function, flow: &Flow) -> Vec<Vec<Value>> {
    let (sources, homes) = (f.sources(), f.homes());
    let search = |around| Search { f, flow, around, sources: &sources, homes: &homes }.run();
    flow.loops.iter().map(search).collect()
}

fn is_global(f: &Function, access: Value) -> bool {
    f[access].op.place().is_some_and(|place| matches!(place.space, Space::Global | Space::Generic))
}

struct Search<'a> {
    f: &'a Function,
    flow: &'a Flow,
    around: &'a Loop,
    sources: &'a [Values],
    homes: &'a [Option<BlockId>],
}

impl Search<'_> {
    fn home(&self, value: Value) -> Option<BlockId> {
        self.homes[value.index()].filter(|home| self.around.contains(*home))
    }

    /// The values that depend on one that each iteration computes from its own last value.
    fn moving(&self) -> FxHashSet<Value> {
        let advances = |[param, _, next]: &[Value; 3]| {
            let (mut pending, mut seen) = (vec![(*next, false)], FxHashSet::default());
            while let Some((value, computed)) = pending.pop() {
                let op = self.f[value].op;
                if value == *param && computed {
                    return true;
                }
                if self.home(value).is_some()
                    && self.f[value].ty != Ty::Bool
                    && seen.insert((value, computed))
                {
                    let computed = computed || !matches!(op, Op::Param | Op::Pure(Pure::Select));
                    pending.extend(self.sources[value.index()].iter().map(|s| (*s, computed)));
                }
            }
            false
        };
        let mut moving: FxHashSet<Value> =
            self.around.carried(self.f).filter(advances).map(|c| c[0]).collect();
        for block in &self.f.blocks[self.around.blocks()] {
            for value in block.params.iter().chain(&block.insts) {
                if self.sources[value.index()].iter().any(|source| moving.contains(source)) {
                    moving.insert(*value);
                }
            }
        }
        moving
    }

    fn run(self) -> Vec<Value> {
        let Search { f, flow, around, .. } = self;
        let moving = self.moving();
        let blocks = || around.blocks().map(|id| (id, &f.blocks[id]));
        let stores = blocks().flat_map(|(_, block)| block.insts.iter().copied());
        let stores: Vec<Value> =
            stores.filter(|value| matches!(f[*value].op, Op::Store(_))).collect();
        // Only where a loop seems to do nothing else do all the branches on the way count.
        let idle = moving.is_empty() && !stores.iter().any(|store| is_global(f, *store));
        let guards = |block: BlockId| {
            let above = std::iter::successors(Some(block), |b| Some(flow.dominator[*b]));
            let above = above.take_while(|block| *block >= around.header);
            above
                .take(if idle { 8 } else { 1 })
                .filter_map(|block| f.blocks[block].exit.condition())
        };
        let exits =
            blocks().filter(|(_, b)| b.exit.edges().iter().any(|e| !around.contains(e.target)));
        let mut pending: Vec<Value> = exits.flat_map(|(id, _)| guards(id)).collect();
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop() {
            let Some(home) = self.home(value) else { continue };
            let inst = &f[value];
            let is_logic = inst.ty == Ty::Bool && !matches!(inst.op, Op::Pure(op) if op.compares());
            if !seen.insert(value) || (moving.contains(&value) && !is_logic) {
                continue;
            }
            match inst.op {
                // One that writes what the loop computed is retrying.
                Op::Atomic(..) if inst.args[1..].iter().any(|arg| self.home(*arg).is_some()) => {
                    continue;
                }
                Op::Load(place) if place.space == Space::Local => {
                    for store in stores.iter().filter(|store| !is_global(f, **store)) {
                        pending.push(f[*store].args[1]);
                        pending.extend(
                            self.home(*store).into_iter().flat_map(guards).filter(|_| idle),
                        );
                    }
                }
                Op::Param if home != around.header => {
                    let choosers = f.blocks[flow.dominator[home]..home].iter();
                    pending.extend(choosers.filter_map(|block| block.exit.condition()));
                }
                _ => {}
            }
            if inst.op.place().is_some_and(|p| !matches!(p.space, Space::Private | Space::Constant))
            {
                found.push(value);
            }
            pending.extend(&self.sources[value.index()]);
        }
        found
    }
}
