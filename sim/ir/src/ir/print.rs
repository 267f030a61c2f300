//! The IR as text, for tests and for debugging.

use std::fmt;

use super::function::{Edge, Exit, Function, Value};
use super::operations::Op;

impl Function {
    fn operand(&self, value: Value) -> String {
        match self[value].op {
            Op::Const(bits) => self[value].ty.signed(bits).to_string(),
            Op::Argument { index, offset: 0 } => format!("arg{index}"),
            Op::Argument { index, offset } => format!("arg{index}+{offset}"),
            Op::Query(query, axis) => format!("{query:?}.{axis}"),
            Op::Address(object) => format!("&{object:?}"),
            _ => format!("v{}", value.0),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        values.iter().map(|value| self.operand(*value)).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let edge = |edge: &Edge| format!("b{}({})", edge.target, self.operands(&edge.args));
        for (id, block) in self.blocks.iter().enumerate() {
            writeln!(out, "b{id}({}):", self.operands(&block.params))?;
            for value in &block.insts {
                let inst = &self[*value];
                let name = match inst.op {
                    Op::Pure(op) => format!("{op:?}"),
                    Op::Load(place) => format!("Load {:?}{:+}", place.space, place.offset),
                    Op::Store(place) => format!("Store {:?}{:+}", place.space, place.offset),
                    other => format!("{other:?}"),
                };
                writeln!(
                    out,
                    "  v{}: {:?} = {name} {}",
                    value.0,
                    inst.ty,
                    self.operands(&inst.args)
                )?;
            }
            match &block.exit {
                Exit::Jump(to) => writeln!(out, "  jump {}", edge(to)),
                Exit::Branch(condition, [yes, no]) => {
                    writeln!(
                        out,
                        "  if {} {} else {}",
                        self.operand(*condition),
                        edge(yes),
                        edge(no)
                    )
                }
                Exit::Return => writeln!(out, "  return"),
                Exit::Unreachable => writeln!(out, "  unreachable"),
            }?;
        }
        Ok(())
    }
}
