//! Which rule works out each kind of expression.

use super::case::{Case, Step};
use super::expression::{Id, Node};
use super::form::Form;
use crate::ir::Pure;

/// A form that equals `id` modulo two to its width.
pub(super) fn evaluate(case: &mut Case<'_, '_>, id: Id) -> Step<Form> {
    match case.expression(id).node {
        Node::Pure(op, operands) => case.pure(id, op, operands),
        Node::Recurrence(index) => case.recurrence(index),
        Node::Entry { table, pointer, offset } => case.entry(id, table, pointer, offset),
        Node::Image(query, index) => Ok(case.image_property(id, query, index)),
        _ => Ok(case.unknown(id, true)),
    }
}

impl Case<'_, '_> {
    fn pure(&mut self, id: Id, op: Pure, [a, b, c]: [Id; 3]) -> Step<Form> {
        use Pure::*;
        if self.is_condition(id) {
            return self.truth(id);
        }
        match op {
            Add | Offset | Sub => self.sum(a, b, if op == Sub { -1 } else { 1 }),
            Mul => self.product(id, a, b),
            Shl | LShr | AShr => self.shift(id, op, a, b),
            UDiv | SDiv | URem | SRem => self.division(id, op, a, b),
            And | Or | Xor => self.bitwise(id, op, a, b),
            UMin | UMax | SMin | SMax => self.extreme(id, op, a, b),
            Select => self.select(id, a, b, c),
            Trunc => self.value(a),
            ZExt | SExt => self.number(a, op == SExt),
            _ => self.other(id, op),
        }
    }
}
