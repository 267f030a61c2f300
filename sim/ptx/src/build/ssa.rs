//! Turns variables into values, for control flow of any shape.
//!
//! Parameters go where Cytron et al. put phi nodes, but only once a read asks for them. Dominators
//! and their frontiers are found as in Cooper, Harvey and Kennedy, "A simple, fast dominance algorithm".

use std::collections::BTreeMap;

use dovetail_ir::{BlockId, Function, Op, ReadError, Ty, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Result;

const MAX_STEPS: usize = 1 << 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Var {
    pub id: u64,
    pub ty: Ty,
}

/// Where one variable is set and read.
#[derive(Default)]
struct Uses {
    /// The last value that each block gives it.
    set: Vec<(BlockId, Value)>,
    /// What stands for its value at the start of a block.
    read: Vec<(BlockId, Value)>,
}

#[derive(Default)]
pub struct Variables {
    /// By variable and block: the value at the present end of the block, and whether it was set there.
    latest: FxHashMap<(u64, BlockId), (Value, bool)>,
    reads: Vec<(Var, BlockId, Value)>,
}

impl Variables {
    pub fn set(&mut self, variable: Var, block: BlockId, value: Value) {
        self.latest.insert((variable.id, block), (value, true));
    }

    pub fn get(&mut self, f: &mut Function, variable: Var, block: BlockId) -> Value {
        let unknown = || {
            let placeholder = f.add(Op::Param, variable.ty, &[], 0);
            self.reads.push((variable, block, placeholder));
            (placeholder, false)
        };
        self.latest.entry((variable.id, block)).or_insert_with(unknown).0
    }

    /// For each of `wanted`, the variables from `first_id` on that may be read from its start before
    /// they are set. Blocks before `first_block` do not count.
    pub fn live_at(
        &self,
        f: &Function,
        first_id: u64,
        first_block: BlockId,
        wanted: &[BlockId],
    ) -> Result<Vec<Vec<Var>>> {
        let (predecessors, mut live) = (predecessors(f), vec![Vec::new(); wanted.len()]);
        let mut reads: BTreeMap<Var, Vec<BlockId>> = BTreeMap::new();
        for (variable, block, _) in self.reads.iter().filter(|read| read.0.id >= first_id) {
            reads.entry(*variable).or_default().push(*block);
        }
        let mut steps = 0;
        for (variable, mut pending) in reads {
            let mut seen: FxHashSet<BlockId> = pending.iter().copied().collect();
            while let Some(block) = pending.pop() {
                for from in predecessors[block].iter().filter(|from| **from >= first_block) {
                    if !matches!(self.latest.get(&(variable.id, *from)), Some((_, true)))
                        && seen.insert(*from)
                    {
                        pending.push(*from);
                    }
                }
            }
            steps += seen.len() + wanted.len();
            if steps > MAX_STEPS {
                return Err(ReadError::limit("the kernel's recursive functions are too large"));
            }
            live.iter_mut()
                .zip(wanted)
                .filter(|it| seen.contains(it.1))
                .for_each(|it| it.0.push(variable));
        }
        Ok(live)
    }

    /// Replaces what stood for the reads, and gives the value that each value has become.
    pub fn resolve(self, f: &mut Function) -> Result<Vec<Value>> {
        let mut uses: FxHashMap<u64, Uses> = FxHashMap::default();
        let mut order = Vec::new();
        for (variable, block, placeholder) in self.reads {
            let read = &mut uses.entry(variable.id).or_default().read;
            order.extend(read.is_empty().then_some(variable));
            read.push((block, placeholder));
        }
        for ((id, block), (value, is_set)) in self.latest {
            if is_set && let Some(uses) = uses.get_mut(&id) {
                uses.set.push((block, value));
            }
        }
        let mut renamed: Vec<Value> = (0..f.values.len() as u32).map(Value).collect();
        let mut graph = Graph::new(f)?;
        for variable in order {
            graph.connect(f, variable, &uses[&variable.id], &mut renamed)?;
        }
        renamed.extend((renamed.len() as u32..f.values.len() as u32).map(Value));
        for start in 0..renamed.len() {
            let (mut at, mut end) = (start, start);
            while renamed[end].index() != end {
                end = renamed[end].index();
            }
            while at != end {
                at = std::mem::replace(&mut renamed[at], Value(end as u32)).index();
            }
        }
        for argument in f.values.iter_mut().flat_map(|inst| &mut inst.args) {
            *argument = renamed[argument.index()];
        }
        f.blocks
            .iter_mut()
            .for_each(|block| block.exit.map_operands(&mut |it| renamed[it.index()]));
        Ok(renamed)
    }
}

fn predecessors(f: &Function) -> Vec<Vec<BlockId>> {
    let mut all = vec![Vec::new(); f.blocks.len()];
    for (id, block) in f.blocks.iter().enumerate() {
        for edge in block.exit.edges() {
            if all[edge.target].last() != Some(&id) {
                all[edge.target].push(id);
            }
        }
    }
    all
}

/// What is known of a block for the variable in hand.
#[derive(Clone, Copy, Default)]
struct Known {
    variable: Option<Var>,
    at_start: Option<Value>,
    at_end: Option<Value>,
    is_join: bool,
}

struct Graph {
    /// Only those that can be reached.
    predecessors: Vec<Vec<BlockId>>,
    /// None for a block that cannot be reached.
    dominators: Vec<Option<BlockId>>,
    /// The place of each block in postorder.
    rank: Vec<usize>,
    frontiers: Vec<Vec<BlockId>>,
    known: Vec<Known>,
    steps: usize,
}

impl Graph {
    fn new(f: &Function) -> Result<Graph> {
        let count = f.blocks.len();
        let (mut seen, mut postorder) = (vec![false; count], Vec::new());
        let mut path = vec![(0, f.blocks[0].exit.edges().iter())];
        seen[0] = true;
        while let Some((block, edges)) = path.last_mut() {
            match edges.next() {
                Some(edge) if std::mem::replace(&mut seen[edge.target], true) => {}
                Some(edge) => path.push((edge.target, f.blocks[edge.target].exit.edges().iter())),
                None => {
                    postorder.push(*block);
                    path.pop();
                }
            }
        }
        let mut graph = Graph {
            predecessors: predecessors(f),
            dominators: vec![None; count],
            rank: vec![0; count],
            frontiers: vec![Vec::new(); count],
            known: vec![Known::default(); count],
            steps: 0,
        };
        graph.predecessors.iter_mut().for_each(|from| from.retain(|block| seen[*block]));
        postorder.iter().enumerate().for_each(|(rank, block)| graph.rank[*block] = rank);
        graph.find_dominators(&postorder)?;
        for block in postorder {
            for mut runner in graph.predecessors[block].clone() {
                while runner != graph.dominator(block)
                    && graph.frontiers[runner].last() != Some(&block)
                {
                    graph.frontiers[runner].push(block);
                    runner = graph.dominator(runner);
                    graph.spend()?;
                }
            }
        }
        Ok(graph)
    }

    fn find_dominators(&mut self, postorder: &[BlockId]) -> Result {
        self.dominators[0] = Some(0);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in postorder.iter().rev().skip(1) {
                let mut common = None;
                for mut other in self.predecessors[block].clone().into_iter().rev() {
                    if self.dominators[other].is_none() {
                        continue;
                    }
                    let mut own = common.unwrap_or(other);
                    while own != other {
                        let lower =
                            if self.rank[own] < self.rank[other] { &mut own } else { &mut other };
                        *lower = self.dominator(*lower);
                        self.spend()?;
                    }
                    common = Some(own);
                }
                changed |= std::mem::replace(&mut self.dominators[block], common) != common;
            }
        }
        Ok(())
    }

    fn dominator(&self, block: BlockId) -> BlockId {
        self.dominators[block].unwrap_or(0)
    }

    fn spend(&mut self) -> Result {
        self.steps += 1;
        match self.steps > MAX_STEPS {
            true => Err(ReadError::limit("the kernel has too many branches for its registers")),
            false => Ok(()),
        }
    }

    fn known(&mut self, variable: Var, block: BlockId) -> &mut Known {
        let known = &mut self.known[block];
        if known.variable.is_none_or(|it| it.id != variable.id) {
            *known = Known { variable: Some(variable), ..Known::default() };
        }
        known
    }

    fn connect(
        &mut self,
        f: &mut Function,
        variable: Var,
        uses: &Uses,
        renamed: &mut [Value],
    ) -> Result {
        let mut pending = Vec::new();
        for &(block, value) in &uses.set {
            self.known(variable, block).at_end = Some(value);
            pending.push(block);
        }
        // Most registers are set once. Where that goes before all reads, no paths meet.
        if let [(home, value)] = uses.set[..]
            && self.dominates_all(home, &uses.read)?
        {
            uses.read.iter().for_each(|(_, placeholder)| renamed[placeholder.index()] = value);
            return Ok(());
        }
        while let Some(block) = pending.pop() {
            for at in 0..self.frontiers[block].len() {
                let join = self.frontiers[block][at];
                if !std::mem::replace(&mut self.known(variable, join).is_join, true) {
                    pending.push(join);
                }
                self.spend()?;
            }
        }
        for &(block, placeholder) in &uses.read {
            renamed[placeholder.index()] = self.at_start(f, variable, block, &mut pending)?;
        }
        while let Some(join) = pending.pop() {
            for from in self.predecessors[join].clone() {
                let value = match self.known(variable, from).at_end {
                    Some(value) => value,
                    None => self.at_start(f, variable, from, &mut pending)?,
                };
                let edges = f.blocks[from].exit.edges_mut().iter_mut();
                edges.filter(|edge| edge.target == join).for_each(|edge| edge.args.push(value));
            }
        }
        Ok(())
    }

    fn dominates_all(&mut self, home: BlockId, reads: &[(BlockId, Value)]) -> Result<bool> {
        for &(block, _) in reads {
            let mut above = self.dominator(block);
            while self.rank[above] < self.rank[home] {
                above = self.dominator(above);
                self.spend()?;
            }
            if above != home || block == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What was never set is zero. Blocks that get a parameter are added to `unconnected`.
    fn at_start(
        &mut self,
        f: &mut Function,
        variable: Var,
        start: BlockId,
        unconnected: &mut Vec<BlockId>,
    ) -> Result<Value> {
        let mut block = start;
        let value = loop {
            let known = *self.known(variable, block);
            if let Some(value) = known.at_start {
                break value;
            } else if known.is_join {
                unconnected.push(block);
                break f.add_param(block, variable.ty);
            } else if self.predecessors[block].is_empty() {
                break f.constant(variable.ty, 0);
            } else if let Some(value) = self.known(variable, self.dominator(block)).at_end {
                break value;
            }
            block = self.dominator(block);
            self.spend()?;
        };
        self.known(variable, block).at_start = Some(value);
        self.known(variable, start).at_start = Some(value);
        Ok(value)
    }
}
