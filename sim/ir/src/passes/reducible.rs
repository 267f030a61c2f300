//! Gives every loop one way in, so that `goto`, Duff's device and PTX's branches can be arranged.
//!
//! A cycle that can be entered at several blocks gets a new header. The edges into the cycle and
//! those that lead back within it go to that header instead, each with the number of its old
//! target, and the header branches on that number. Nothing is copied, so the code grows by a
//! constant for each edge.
//!
//! Work-items go round such a loop different numbers of times before they reach the same barrier.
//! So the new loop is the innermost of up to three, and what follows an operation of the sub-group
//! or of the group goes back to the second or the third. That puts the operation outside the loops
//! within, where work-items wait for each other.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::ssa::Variables;
use crate::ir::{
    BlockId, Edge, Exit, Flow, Function, Op, Pure, Rendezvous, Ty, Unsupported, Value,
    predecessors, sort_blocks,
};

type Blocks = BTreeSet<BlockId>;

/// Arranges `f`, whatever the shape of its control flow.
pub fn make_reducible(f: &mut Function) -> Result<Flow, Unsupported> {
    let mut changed = false;
    loop {
        sort_blocks(f);
        let cycles = Cycles::find(f);
        let regions = cycles.regions(f);
        if regions.is_empty() {
            break;
        }
        regions.iter().for_each(|region| add_headers(f, &cycles, region));
        changed = true;
    }
    let flow = Flow::arrange(f)?;
    if changed {
        restore_dominance(f, &flow);
    }
    Ok(flow)
}

/// The cycles of a function whose blocks are sorted.
struct Cycles {
    predecessors: Vec<SmallVec<[BlockId; 2]>>,
    /// For each block, the header of the innermost natural loop around it, other than its own.
    around: Vec<Option<BlockId>>,
    /// The targets of backward edges that do not dominate the edges' sources.
    offenders: Blocks,
}

/// A strongly connected set of blocks with several entries.
struct Region {
    blocks: Blocks,
    /// Its blocks that lie in natural loops without synchronisation. Those loops stay as they are.
    kept: Blocks,
}

impl Cycles {
    fn find(f: &Function) -> Cycles {
        let predecessors = predecessors(f);
        let (mut around, mut offenders) = (vec![None; f.blocks.len()], Blocks::new());
        for header in (0..f.blocks.len()).rev() {
            // Walking back from the latches leads past the header unless it dominates them.
            let mut pending: Vec<_> = predecessors[header].to_vec();
            pending.retain(|from| *from > header);
            let mut body = Blocks::new();
            while let Some(block) = pending.pop() {
                let block = outwards(&around, block).last().unwrap_or(block);
                if block < header {
                    offenders.insert(header);
                    body.clear();
                    break;
                }
                if block != header && body.insert(block) {
                    pending.extend(&predecessors[block]);
                }
            }
            body.into_iter().for_each(|block| around[block] = Some(header));
        }
        Cycles { predecessors, around, offenders }
    }

    /// Regions that neither overlap nor touch, so that each can be changed by itself.
    fn regions(&self, f: &Function) -> Vec<Region> {
        let (mut regions, mut taken) = (Vec::new(), Blocks::new());
        for start in &self.offenders {
            if taken.contains(start) {
                continue;
            }
            let scope = self.around[*start];
            let inside = |block: &BlockId| {
                scope.is_none_or(|header| outwards(&self.around, *block).any(|it| it == header))
            };
            let before = reach(*start, &|block| self.predecessors[block].to_vec(), &inside);
            let successors = |block: BlockId| targets(f, block).collect();
            let blocks = reach(*start, &successors, &|block| before.contains(block));
            let neighbours = blocks.iter().flat_map(|block| targets(f, *block));
            let neighbours =
                neighbours.chain(blocks.iter().flat_map(|it| self.predecessors[*it].clone()));
            let touched: Blocks = neighbours.collect();
            if touched.is_disjoint(&taken) {
                taken.extend(touched);
                regions.push(Region { kept: self.kept(f, &blocks), blocks });
            }
        }
        regions
    }

    fn kept(&self, f: &Function, region: &Blocks) -> Blocks {
        let loops_around = |block: BlockId| {
            let closes = self.predecessors[block].last().is_some_and(|from| *from >= block);
            let own = (closes && !self.offenders.contains(&block)).then_some(block);
            own.into_iter().chain(outwards(&self.around, block)).filter(|it| region.contains(it))
        };
        let synchronises =
            |block: &&BlockId| f.blocks[**block].insts.iter().any(|v| level(f, *v) > 0);
        let dissolved: Blocks =
            region.iter().filter(synchronises).flat_map(|it| loops_around(*it)).collect();
        let is_kept = |block: &BlockId| loops_around(*block).any(|it| !dissolved.contains(&it));
        region.iter().copied().filter(is_kept).collect()
    }
}

fn outwards(around: &[Option<BlockId>], block: BlockId) -> impl Iterator<Item = BlockId> {
    std::iter::successors(around[block], |header| around[*header])
}

fn targets(f: &Function, block: BlockId) -> impl Iterator<Item = BlockId> {
    f.blocks[block].exit.edges().iter().map(|edge| edge.target)
}

fn reach(
    start: BlockId,
    next: &dyn Fn(BlockId) -> Vec<BlockId>,
    allowed: &dyn Fn(&BlockId) -> bool,
) -> Blocks {
    let (mut reached, mut pending) = (Blocks::from([start]), vec![start]);
    while let Some(block) = pending.pop() {
        pending.extend(next(block).into_iter().filter(|it| allowed(it) && reached.insert(*it)));
    }
    reached
}

/// Who must come together for `value`: nobody, the sub-group or the group.
fn level(f: &Function, value: Value) -> usize {
    match f[value].op {
        // A sub-group's barrier is a fence.
        Op::Fence | Op::DeviceFence | Op::Control(_) => 1,
        Op::Collective { sub_group: true, .. } => 1,
        Op::Warp(_) | Op::Sync(Rendezvous::Warp { exchanges: false }) => 1,
        Op::Barrier | Op::Collective { .. } | Op::Sync(Rendezvous::Group) => 2,
        _ => 0,
    }
}

/// An edge that is to go through a new header.
struct Detour {
    block: BlockId,
    edge: usize,
    /// Of the loop that it goes round. None if it enters them all.
    level: Option<usize>,
}

fn add_headers(f: &mut Function, cycles: &Cycles, region: &Region) {
    let mut detours = Vec::new();
    let sources: Blocks =
        region.blocks.iter().flat_map(|it| cycles.predecessors[*it].clone()).collect();
    for source in sources {
        let inside = region.blocks.contains(&source);
        let block = if inside { split_at_synchronisation(f, source, &mut detours) } else { source };
        for (edge, target) in targets(f, block).enumerate() {
            let returns = target <= source && !region.kept.contains(&target);
            if region.blocks.contains(&target) && (!inside || returns) {
                detours.push(Detour { block, edge, level: inside.then_some(0) });
            }
        }
    }
    let target = |f: &Function, it: &Detour| f.blocks[it.block].exit.edges()[it.edge].target;
    let places: Blocks = detours.iter().map(|detour| target(f, detour)).collect();
    let places: Vec<BlockId> = places.into_iter().collect();
    let line = f.blocks[places[0]].line;

    // The targets share the header's parameters. The first one says which target is meant.
    let mut types = vec![Ty::I32];
    let slots: Vec<_> = places.iter().map(|place| assign_slots(f, *place, &mut types)).collect();
    let mut levels: Vec<usize> = detours.iter().filter_map(|detour| detour.level).collect();
    levels.sort_unstable();
    levels.dedup();
    let mut headers: Vec<BlockId> = Vec::new();
    for _ in &levels {
        let header = f.add_block();
        let args: Vec<_> = types.iter().map(|ty| f.add_param(header, *ty)).collect();
        f.blocks[header].line = line;
        if let Some(inner) = headers.last() {
            f.blocks[header].exit = Exit::Jump(Edge { target: *inner, args });
        }
        headers.push(header);
    }
    for detour in &detours {
        let number = places.partition_point(|place| *place < target(f, detour));
        let mut args: Vec<_> = types.iter().map(|ty| f.constant(*ty, 0)).collect();
        args[0] = f.constant(Ty::I32, number as u64);
        let edge = &mut f.blocks[detour.block].exit.edges_mut()[detour.edge];
        slots[number].iter().zip(&edge.args).for_each(|(slot, value)| args[*slot] = *value);
        let outer = levels.iter().filter(|it| detour.level.is_none_or(|level| **it <= level));
        *edge = Edge { target: headers[outer.count() - 1], args };
    }
    let params = f.blocks[headers[0]].params.clone();
    let onward = |(target, slots): (&BlockId, &Vec<usize>)| Edge {
        target: *target,
        args: slots.iter().map(|slot| params[*slot]).collect(),
    };
    let edges: Vec<_> = places.iter().zip(&slots).map(onward).collect();
    let first = dispatch(f, params[0], &edges, 0, line);
    f.blocks[headers[0]].exit = Exit::Jump(first);
}

/// Ends `block` after each operation that synchronises, and gives the last of its pieces.
fn split_at_synchronisation(
    f: &mut Function,
    mut block: BlockId,
    detours: &mut Vec<Detour>,
) -> BlockId {
    let mut insts = std::mem::take(&mut f.blocks[block].insts).into_iter().peekable();
    while let Some(value) = insts.next() {
        f.blocks[block].insts.push(value);
        // An operation of the group follows its barrier at once.
        let goes_on = |next: &Value| matches!(f[*next].op, Op::Collective { sub_group: false, .. });
        if level(f, value) > 0 && !insts.peek().is_some_and(goes_on) {
            let rest = f.add_block();
            f.blocks[rest].exit =
                std::mem::replace(&mut f.blocks[block].exit, Exit::Jump(Edge::to(rest)));
            f.blocks[rest].line =
                std::mem::replace(&mut f.blocks[block].line, f.values[value.index()].line);
            detours.push(Detour { block, edge: 0, level: Some(level(f, value)) });
            block = rest;
        }
    }
    block
}

/// An index into `types` for each parameter of `block`. `types` grows where it has too few.
fn assign_slots(f: &Function, block: BlockId, types: &mut Vec<Ty>) -> Vec<usize> {
    let mut next = [1; 5];
    let assign = |param: &Value| {
        let ty = f[*param].ty;
        let slot = (next[ty as usize]..types.len()).find(|slot| types[*slot] == ty);
        let slot = slot.unwrap_or(types.len());
        types.extend((slot == types.len()).then_some(ty));
        next[ty as usize] = slot + 1;
        slot
    };
    f.blocks[block].params.iter().map(assign).collect()
}

/// An edge that leads to the one of `edges` that `number` names, counted from `first`.
fn dispatch(f: &mut Function, number: Value, edges: &[Edge], first: usize, line: u32) -> Edge {
    if let [only] = edges {
        return only.clone();
    }
    let (block, half) = (f.add_block(), edges.len() / 2);
    let bound = f.constant(Ty::I32, (first + half) as u64);
    let is_low = f.append(block, Op::Pure(Pure::ULt), Ty::Bool, &[number, bound], line);
    let low = dispatch(f, number, &edges[..half], first, line);
    let high = dispatch(f, number, &edges[half..], first + half, line);
    f.blocks[block].exit = Exit::Branch(is_low, [low, high]);
    f.blocks[block].line = line;
    Edge::to(block)
}

/// The new headers open paths that no work-item takes, on which a use can be reached without its
/// definition. Such values are carried to their uses in parameters.
fn restore_dominance(f: &mut Function, flow: &Flow) {
    let homes = f.homes();
    let cut_off = |value: Value, user: BlockId| {
        homes.get(value.index()).copied().flatten().filter(|home| !flow.dominates(*home, user))
    };
    let (mut variables, mut carried) = (Variables::default(), BTreeMap::new());
    for (id, block) in f.blocks.iter().enumerate() {
        let operands = block.insts.iter().flat_map(|value| f[*value].args.iter().copied());
        for value in operands.chain(block.exit.operands()) {
            if let Some(home) = cut_off(value, id) {
                let variable =
                    *carried.entry(value).or_insert_with(|| variables.declare(f[value].ty));
                variables.set(variable, home, value);
            }
        }
    }
    for block in 0..f.blocks.len() {
        let mut reroute = |f: &mut Function, value| match cut_off(value, block) {
            Some(_) => variables.at_start(f, flow, carried[&value], block),
            None => value,
        };
        f.map_uses(block, &mut reroute);
    }
    variables.connect(f, flow);
}
