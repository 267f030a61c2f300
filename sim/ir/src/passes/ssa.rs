//! Tools that keep code in SSA form.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Flow, Function, Ty, Value};

/// Values that give way to others.
#[derive(Default)]
pub struct Renames(FxHashMap<Value, Value>);

impl Renames {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0.insert(old, new);
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(new) = self.0.get(&value) {
            value = *new;
        }
        value
    }

    /// Changes all uses, drops the renamed parameters, and says whether anything was renamed.
    pub fn apply(&self, f: &mut Function) -> bool {
        if self.0.is_empty() {
            return false;
        }
        retain_params(f, &|param| !self.0.contains_key(&param));
        for block in &mut f.blocks {
            for value in &block.insts {
                f.values[value.index()].args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
            }
            block.exit.map_operands(&mut |value| self.resolve(value));
        }
        true
    }
}

/// Drops the other parameters, and what the edges pass to them.
pub fn retain_params(f: &mut Function, keep: &dyn Fn(Value) -> bool) {
    let kept: Vec<Vec<bool>> =
        f.blocks.iter().map(|block| block.params.iter().map(|p| keep(*p)).collect()).collect();
    for block in &mut f.blocks {
        block.params.retain(|param| keep(*param));
        for edge in block.exit.edges_mut() {
            let mut kept = kept[edge.target].iter();
            edge.args.retain(|_| kept.next() == Some(&true));
        }
    }
}

/// Removes the parameters that can only be one value, from blocks with at least `edges` edges.
pub fn remove_trivial_params(f: &mut Function, flow: &Flow, edges: usize) -> bool {
    let sources = f.sources();
    let blocks = f.blocks.iter().zip(&flow.predecessors).filter(|(_, from)| from.len() >= edges);
    let mut params: Vec<Value> = blocks.flat_map(|(block, _)| block.params.clone()).collect();
    let mut renames = Renames::default();
    loop {
        let before = params.len();
        params.retain(|param| {
            let passed = sources[param.index()].iter().map(|value| renames.resolve(*value));
            let mut others = passed.filter(|value| value != param);
            let only = others.next().filter(|first| others.all(|other| other == *first));
            only.inspect(|value| renames.insert(*param, *value)).is_none()
        });
        if params.len() == before {
            return renames.apply(f);
        }
    }
}

/// Turns variables that are set in several blocks into values, adding parameters where paths meet
/// (Braun et al., "Simple and efficient construction of SSA form", 2013).
#[derive(Default)]
pub struct Variables {
    variables: Vec<(Ty, Vec<(BlockId, Value)>)>,
    at_start: FxHashMap<(usize, BlockId), Value>,
    unconnected: VecDeque<(usize, BlockId)>,
}

impl Variables {
    pub fn declare(&mut self, ty: Ty) -> usize {
        self.variables.push((ty, Vec::new()));
        self.variables.len() - 1
    }

    /// Sets a variable. Blocks come in rising order, and all of them before the first question
    /// about a block's start or end.
    pub fn set(&mut self, variable: usize, block: BlockId, value: Value) {
        let settings = &mut self.variables[variable].1;
        settings.pop_if(|(last, _)| *last == block);
        settings.push((block, value));
    }

    /// What `block` last set the variable to.
    pub fn set_in(&self, variable: usize, block: BlockId) -> Option<Value> {
        let settings = &self.variables[variable].1;
        settings.binary_search_by_key(&block, |(block, _)| *block).ok().map(|at| settings[at].1)
    }

    pub fn at_end(
        &mut self,
        f: &mut Function,
        flow: &Flow,
        variable: usize,
        block: BlockId,
    ) -> Value {
        self.set_in(variable, block).unwrap_or_else(|| self.at_start(f, flow, variable, block))
    }

    /// The value on entering `block`. What was never set is zero.
    pub fn at_start(
        &mut self,
        f: &mut Function,
        flow: &Flow,
        variable: usize,
        start: BlockId,
    ) -> Value {
        let (ty, settings) = &self.variables[variable];
        let mut block = start;
        let value = loop {
            if let Some(value) = self.at_start.get(&(variable, block)) {
                break *value;
            }
            let Some(last) = flow.predecessors[block].last() else { break f.constant(*ty, 0) };
            // Every block on a path from the dominator to here stands between these two.
            let between = flow.dominator[block] + 1..=*last.max(&(block - 1));
            let next = settings.partition_point(|(set, _)| set < between.start());
            if flow.predecessors[block].len() > 1
                && settings.get(next).is_some_and(|(set, _)| between.contains(set))
            {
                self.unconnected.push_back((variable, block));
                break f.add_param(block, *ty);
            }
            if let Some(value) = self.set_in(variable, flow.dominator[block]) {
                break value;
            }
            block = flow.dominator[block];
        };
        self.at_start.extend([((variable, block), value), ((variable, start), value)]);
        value
    }

    /// Passes values to the parameters that were added.
    pub fn connect(mut self, f: &mut Function, flow: &Flow) {
        while let Some((variable, block)) = self.unconnected.pop_front() {
            for from in flow.predecessors[block].chunk_by(|a, b| a == b) {
                let value = self.at_end(f, flow, variable, from[0]);
                let edges = f.blocks[from[0]].exit.edges_mut().iter_mut();
                edges.filter(|edge| edge.target == block).for_each(|edge| edge.args.push(value));
            }
        }
    }
}
