//! Removes what no effect and no branch depends on.

use super::ssa::retain_params;
use crate::ir::Function;

pub fn run(f: &mut Function) {
    let sources = f.sources();
    let mut live = vec![false; f.values.len()];
    let mut pending: Vec<_> = f.instructions().filter(|value| f[*value].op.has_effect()).collect();
    pending.extend(f.blocks.iter().filter_map(|block| block.exit.condition()));
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            pending.extend(&sources[value.index()]);
        }
    }
    retain_params(f, &|param| live[param.index()]);
    f.blocks.iter_mut().for_each(|block| block.insts.retain(|value| live[value.index()]));
}
