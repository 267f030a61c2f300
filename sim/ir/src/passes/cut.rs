//! Ends a block at each trigger and each wait of a programmatic launch. A block is priced as a whole
//! when it is entered, and the time before such an instruction must be told from the time after it.

use crate::ir::{Edge, Exit, Flow, Function, Op, Unsupported};

/// Makes each [`Op::Control`] the last instruction of its block, and arranges `f` again if there is one.
pub fn cut_at_controls(f: &mut Function, flow: &mut Flow) -> Result<(), Unsupported> {
    let (uncut, mut block) = (f.blocks.len(), 0);
    while block < f.blocks.len() {
        let insts = &f.blocks[block].insts;
        if let Some(at) = insts.iter().position(|value| matches!(f[*value].op, Op::Control(_))) {
            let rest = f.add_block();
            let own = &mut f.blocks[block];
            let (insts, line) = (own.insts.split_off(at + 1), own.line);
            let exit = std::mem::replace(&mut own.exit, Exit::Jump(Edge::to(rest)));
            (f.blocks[rest].insts, f.blocks[rest].exit, f.blocks[rest].line) = (insts, exit, line);
        }
        block += 1;
    }
    if f.blocks.len() > uncut {
        *flow = Flow::arrange(f)?;
    }
    Ok(())
}
