//! How a recurrence changes from iteration to iteration.

use super::expression::{Expressions, Id, Node};
use super::summary::{Growth, Recurrence};
use crate::ir::{Pure, Ty};

/// Expressions looked at for one recurrence, at most.
const MAX_VISITS: u32 = 256;

pub(super) fn classify(expressions: &Expressions, recurrence: &Recurrence) -> Growth {
    let mut search = Search { expressions, recurrence, visits: 0 };
    match (search.increment(recurrence.next), expressions[recurrence.next].node) {
        (Some(Increment { steps, least, most }), _) => Growth::Adds { steps, least, most },
        (_, Node::Pure(Pure::LShr | Pure::AShr | Pure::UDiv, [a, ..])) if a == recurrence.id => {
            Growth::Shrinks
        }
        (_, Node::Pure(Pure::SDiv, [a, b, _]))
            if a == recurrence.id && expressions.constant(b) > Some(0) =>
        {
            Growth::Shrinks
        }
        _ => Growth::Irregular,
    }
}

#[derive(Default)]
struct Increment {
    steps: Vec<(Id, i128)>,
    least: i128,
    most: i128,
}

impl Increment {
    fn plus(mut self, other: Increment, sign: i128) -> Increment {
        self.steps.extend(other.steps.iter().map(|&(step, own)| (step, own * sign)));
        self.least += (other.least * sign).min(other.most * sign);
        self.most += (other.least * sign).max(other.most * sign);
        self
    }

    fn or(self, other: Increment) -> Option<Increment> {
        let (least, most) = (self.least.min(other.least), self.most.max(other.most));
        (self.steps == other.steps).then_some(Increment { least, most, ..self })
    }
}

struct Search<'a> {
    expressions: &'a Expressions,
    recurrence: &'a Recurrence,
    visits: u32,
}

impl Search<'_> {
    fn visit(&mut self, id: Id) -> Option<Node> {
        self.visits += 1;
        let wide_enough = self.expressions[id].ty >= self.expressions[self.recurrence.id].ty;
        (self.visits < MAX_VISITS && wide_enough).then_some(self.expressions[id].node)
    }

    /// What `id` adds to the recurrence, modulo the recurrence's width.
    fn increment(&mut self, id: Id) -> Option<Increment> {
        if id == self.recurrence.id {
            return Some(Increment::default());
        }
        let Node::Pure(op, [a, b, c]) = self.visit(id)? else { return None };
        match op {
            Pure::Add | Pure::Offset => match self.addend(b) {
                Some(addend) => Some(self.increment(a)?.plus(addend, 1)),
                None => Some(self.addend(a)?.plus(self.increment(b)?, 1)),
            },
            Pure::Sub => Some(self.increment(a)?.plus(self.addend(b)?, -1)),
            Pure::Trunc | Pure::ZExt | Pure::SExt => self.increment(a),
            Pure::Select => self.increment(b)?.or(self.increment(c)?),
            _ => None,
        }
    }

    /// The values of `id`, if it is the same in each iteration or a choice among constants.
    fn addend(&mut self, id: Id) -> Option<Increment> {
        let node = self.visit(id).filter(|_| self.expressions[id].ty != Ty::Bool)?;
        match (self.expressions.constant(id), node) {
            (Some(value), _) => Some(Increment { steps: Vec::new(), least: value, most: value }),
            _ if !self.expressions[id].loops.contains(self.recurrence.home) => {
                Some(Increment { steps: vec![(id, 1)], ..Increment::default() })
            }
            (_, Node::Pure(Pure::Select, [_, a, b])) => self.addend(a)?.or(self.addend(b)?),
            _ => None,
        }
    }
}
