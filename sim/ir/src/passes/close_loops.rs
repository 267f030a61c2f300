//! Makes every value that leaves a loop do so through a parameter, in a block on the way out.
//!
//! Work-items leave a loop in different iterations, and each must keep the value of its own last
//! iteration.

use std::collections::BTreeMap;

use super::ssa::{Variables, remove_trivial_params};
use crate::ir::{BlockId, Flow, Function, Unsupported, Value};

/// Passes every value that leaves a loop through a parameter, and arranges `f` again.
pub fn close_loops(f: &mut Function, flow: &mut Flow) -> Result<(), Unsupported> {
    if leaving(f, flow).is_empty() {
        return Ok(());
    }
    for block in 0..f.blocks.len() {
        for edge in 0..f.blocks[block].exit.edges().len() {
            let target = f.blocks[block].exit.edges()[edge].target;
            let leaves = flow.loops_around(block).next().is_some_and(|l| !l.contains(target));
            if leaves && flow.predecessors[target].len() > 1 {
                f.split_edge(block, edge);
            }
        }
    }
    *flow = Flow::arrange(f)?;
    // Each round takes values out of one more level of loops.
    loop {
        let leaving = leaving(f, flow);
        if leaving.is_empty() {
            return Ok(());
        }
        route(f, flow, &leaving);
        remove_trivial_params(f, flow, 2);
    }
}

/// The values that are used outside their innermost loop, with their blocks.
fn leaving(f: &Function, flow: &Flow) -> BTreeMap<Value, BlockId> {
    let homes = f.homes();
    let mut leaving = BTreeMap::new();
    for (id, block) in f.blocks.iter().enumerate() {
        let operands = block.insts.iter().flat_map(|value| f[*value].args.iter().copied());
        for value in operands.chain(block.exit.operands()) {
            leaving
                .extend(homes[value.index()].filter(|h| !inside(flow, *h, id)).map(|h| (value, h)));
        }
    }
    leaving
}

fn inside(flow: &Flow, home: BlockId, user: BlockId) -> bool {
    flow.loops_around(home).next().is_none_or(|around| around.contains(user))
}

fn route(f: &mut Function, flow: &Flow, leaving: &BTreeMap<Value, BlockId>) {
    let mut variables = Variables::default();
    let mut routes = BTreeMap::new();
    for (value, home) in leaving {
        let variable = variables.declare(f[*value].ty);
        routes.insert(*value, (variable, *home));
        let around = flow.loops_around(*home).next().expect("the value is in a loop");
        let mut exits = Vec::new();
        for block in around.blocks().filter(|block| flow.dominates(*home, *block)) {
            let edges = f.blocks[block].exit.edges_mut().iter_mut();
            for edge in edges.filter(|edge| !around.contains(edge.target)) {
                edge.args.push(*value);
                exits.push(edge.target);
            }
        }
        exits.sort_unstable();
        for exit in exits {
            variables.set(variable, exit, f.add_param(exit, f[*value].ty));
        }
    }
    for block in 0..f.blocks.len() {
        let mut reroute = |f: &mut Function, value| match routes.get(&value) {
            Some((variable, home)) if !inside(flow, *home, block) => {
                variables.at_end(f, flow, *variable, block)
            }
            _ => value,
        };
        f.map_uses(block, &mut reroute);
    }
    variables.connect(f, flow);
}
