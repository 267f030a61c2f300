//! Moves pure operations out of the loops in which they cannot change.
//!
//! Loads stay: a loop may be waiting for another work-item to change what it reads.

use crate::ir::{Flow, Function, Op};

pub fn run(f: &mut Function, flow: &Flow) {
    let mut homes = f.homes();
    for block in (0..f.blocks.len()).filter(|block| flow.innermost[*block].is_some()) {
        for value in std::mem::take(&mut f.blocks[block].insts) {
            let mut home = block;
            if let Op::Pure(op) = f[value].op {
                let newest = f[value].args.iter().filter_map(|arg| homes[arg.index()]).max();
                for around in flow.loops_around(block) {
                    let pays = op.is_cheap() || flow.dominates(home, around.latch);
                    if !pays || newest.is_some_and(|newest| newest >= around.header) {
                        break;
                    }
                    home = around.preheader;
                }
            }
            homes[value.index()] = Some(home);
            f.blocks[home].insts.push(value);
        }
    }
}
