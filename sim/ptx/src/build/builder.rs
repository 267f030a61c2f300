//! A function that is being written.

use std::cell::{Cell, RefCell, RefMut};

use dovetail_ir::{BlockId, Edge, Exit, Function, Op, Pure, Ty, Value, evaluate};

use super::ssa::{Var, Variables};
use crate::error::Result;

/// All of it works through shared references, so that expressions of values can nest.
#[derive(Default)]
pub struct Builder {
    f: RefCell<Function>,
    variables: RefCell<Variables>,
    next_variable: Cell<u64>,
    /// Where instructions go, and their source position.
    pub block: Cell<BlockId>,
    pub position: Cell<u32>,
}

impl Builder {
    pub fn function(&self) -> RefMut<'_, Function> {
        self.f.borrow_mut()
    }

    /// The function, and what each value that was made has become in it.
    pub fn finish(&self) -> Result<(Function, Vec<Value>)> {
        let mut f = self.f.take();
        let renamed = self.variables.take().resolve(&mut f)?;
        Ok((f, renamed))
    }

    pub(super) fn append(&self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let mut f = self.function();
        if let Op::Pure(pure) = op {
            let (mut operands, mut known) = ([0; 3], 0);
            while known < args.len()
                && let Some(bits) = f.as_constant(args[known])
            {
                (operands[known], known) = (bits, known + 1);
            }
            if known > 0 && pure == Pure::Select {
                return args[1 + usize::from(operands[0] == 0)];
            } else if known == args.len() {
                let from = f[args[0]].ty;
                return f.constant(ty, evaluate(pure, ty, from, operands));
            }
        }
        f.append(self.block.get(), op, ty, args, self.position.get())
    }

    /// The values so far.
    pub fn size(&self) -> usize {
        self.f.borrow().values.len()
    }

    /// Leaves a price only on the chief of the values from `first` on, which a device makes at once.
    pub fn price_as_one(&self, first: usize) {
        let values = &mut self.function().values[first..];
        let weight = |op: Op, ty: Ty| {
            use Pure::*;
            match op {
                Op::Pure(Trunc | ZExt | SExt | Flush | FNeg | FAbs) => 0,
                Op::Pure(op) if !op.is_cheap() => 4,
                Op::Pure(Mul | UMulHi | SMulHi | Popcount | Clz | Convert(_) | Narrow(..)) => 3,
                Op::Pure(FAdd | FSub | FMul | Fma | ShortFma(_) | Flushed(..) | FlushedAdd) => 3,
                Op::Pure(op) if op == Select || (ty == Ty::Bool && !op.compares()) => 1,
                Op::Pure(_) => 2,
                _ if op.is_leaf() || op == Op::Param => 0,
                _ => 5,
            }
        };
        let chief = (0..values.len()).max_by_key(|at| weight(values[*at].op, values[*at].ty));
        values.iter_mut().enumerate().for_each(|(at, inst)| inst.free = Some(at) != chief);
    }

    /// The first of `count` new numbers for variables.
    pub fn reserve(&self, count: u64) -> u64 {
        self.next_variable.replace(self.next_variable.get() + count)
    }

    pub fn declare(&self, ty: Ty) -> Var {
        Var { id: self.reserve(1), ty }
    }

    pub(super) fn read(&self, variable: Var) -> Value {
        self.variables.borrow_mut().get(&mut self.function(), variable, self.block.get())
    }

    pub(super) fn write(&self, variable: Var, value: Value) {
        self.variables.borrow_mut().set(variable, self.block.get(), value);
    }

    /// See [`Variables::live_at`].
    pub fn live_at(
        &self,
        first_id: u64,
        first_block: BlockId,
        wanted: &[BlockId],
    ) -> Result<Vec<Vec<Var>>> {
        self.variables.borrow().live_at(&self.function(), first_id, first_block, wanted)
    }

    pub fn new_block(&self) -> BlockId {
        self.function().add_block()
    }

    /// Ends the present block, and goes on in `next`.
    pub fn end(&self, exit: Exit, next: BlockId) {
        let block = &mut self.function().blocks[self.block.replace(next)];
        (block.exit, block.line) = (exit, self.position.get());
    }

    pub fn go_to(&self, block: BlockId) {
        self.end(Exit::Jump(Edge::to(block)), block);
    }

    /// Ends the present block. What follows is reached only by other ways.
    pub fn leave(&self, exit: Exit) {
        self.end(exit, self.new_block());
    }

    /// Adds to the end of another block.
    pub fn within<T>(&self, block: BlockId, write: impl FnOnce() -> T) -> T {
        let present = self.block.replace(block);
        let result = write();
        self.block.set(present);
        result
    }
}
