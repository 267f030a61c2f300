//! The values of a kernel as expressions without control flow: a join is a choice, and what a loop
//! carries is a recurrence.

use std::ops::Index;

use crate::ir::{ImageQuery, Op, Pure, Ty};

/// Deeper expressions become unknown, which bounds the recursion over them.
const MAX_DEPTH: u16 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Id(u32);

impl Id {
    pub const TRUE: Id = Id(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Node {
    /// A constant, an argument, a work-item query or the address of a variable.
    Leaf(Op),
    /// The operands past its arity repeat the first.
    Pure(Pure, [Id; 3]),
    /// An index into the summary's recurrences.
    Recurrence(usize),
    /// A property of the image that is this argument.
    Image(ImageQuery, u32),
    /// What a constant variable of the program holds, `offset` bytes past `pointer`.
    Entry { table: u32, pointer: Id, offset: i32 },
    /// Any value of its type.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Expression {
    pub node: Node,
    pub ty: Ty,
    pub line: u32,
    /// The loops from iteration to iteration of which it may change.
    pub loops: Loops,
    /// The line of a load, or of another source of data, that it depends on.
    pub data: Option<u32>,
    depth: u16,
}

impl Expression {
    pub fn operands(&self) -> &[Id] {
        self.node.operands()
    }
}

impl Node {
    fn operands(&self) -> &[Id] {
        match self {
            Node::Pure(op, operands) => &operands[..op.arity()],
            Node::Entry { pointer, .. } => std::slice::from_ref(pointer),
            _ => &[],
        }
    }
}

/// A set of loops. Those from the 64th on share one place, so that it holds all of them or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Loops(u64);

impl Loops {
    /// The loops before this one are told apart.
    pub const DISTINCT: usize = 63;

    pub fn with(self, index: usize) -> Loops {
        Loops(self.0 | 1 << index.min(Self::DISTINCT))
    }

    pub fn contains(self, index: usize) -> bool {
        self.with(index) == self
    }
}

/// Operands come before the expressions that use them.
#[derive(Debug)]
pub(super) struct Expressions(Vec<Expression>);

impl Expressions {
    pub fn new() -> Expressions {
        let mut expressions = Expressions(Vec::new());
        expressions.leaf(Op::Const(1), Ty::Bool);
        expressions
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn leaf(&mut self, op: Op, ty: Ty) -> Id {
        self.source(Node::Leaf(op), ty, 0, Loops::default(), None)
    }

    /// An expression without operands.
    pub fn source(&mut self, node: Node, ty: Ty, line: u32, loops: Loops, data: Option<u32>) -> Id {
        self.0.push(Expression { node, ty, line, loops, data, depth: 0 });
        Id(self.0.len() as u32 - 1)
    }

    pub fn pure(&mut self, op: Pure, ty: Ty, operands: &[Id], line: u32) -> Id {
        let padded = std::array::from_fn(|at| *operands.get(at).unwrap_or(&operands[0]));
        self.derived(Node::Pure(op, padded), ty, line)
    }

    /// An expression with operands.
    pub fn derived(&mut self, node: Node, ty: Ty, line: u32) -> Id {
        let given = node.operands().iter().map(|&operand| self[operand]);
        let loops = Loops(given.clone().fold(0, |loops, operand| loops | operand.loops.0));
        let data = given.clone().find_map(|operand| operand.data);
        let depth = given.map(|operand| operand.depth + 1).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return self.source(Node::Unknown, ty, line, loops, data);
        }
        self.0.push(Expression { node, ty, line, loops, data, depth });
        Id(self.0.len() as u32 - 1)
    }

    pub fn not(&mut self, condition: Id) -> Id {
        let line = self[condition].line;
        self.negated(condition)
            .unwrap_or_else(|| self.pure(Pure::Xor, Ty::Bool, &[condition, Id::TRUE], line))
    }

    pub fn and(&mut self, a: Id, b: Id) -> Id {
        match (a, b) {
            (Id::TRUE, other) | (other, Id::TRUE) => other,
            _ => self.pure(Pure::And, Ty::Bool, &[a, b], self[b].line),
        }
    }

    pub fn or(&mut self, a: Id, b: Id) -> Id {
        match (a, b) {
            (Id::TRUE, _) | (_, Id::TRUE) => Id::TRUE,
            _ => self.pure(Pure::Or, Ty::Bool, &[a, b], self[b].line),
        }
    }

    pub fn constant(&self, id: Id) -> Option<i128> {
        match self[id].node {
            Node::Leaf(Op::Const(bits)) => Some(self[id].ty.signed(bits).into()),
            _ => None,
        }
    }

    /// The condition of which this one is the opposite.
    pub fn negated(&self, id: Id) -> Option<Id> {
        match self[id].node {
            Node::Pure(Pure::Xor, [a, b, _])
                if self[id].ty == Ty::Bool && self.constant(b) == Some(-1) =>
            {
                Some(a)
            }
            _ => None,
        }
    }

    /// Conditions, each with the truth that it must have, that together say `condition`.
    pub fn conjuncts(&self, condition: Id) -> Vec<(Id, bool)> {
        let mut pending = vec![(condition, true)];
        let mut seen = rustc_hash::FxHashSet::default();
        let mut found = Vec::new();
        while let Some((id, truth)) = pending.pop() {
            match (self[id].node, self.negated(id)) {
                _ if (id, truth) == (Id::TRUE, true) || !seen.insert((id, truth)) => {}
                (_, Some(inner)) => pending.push((inner, !truth)),
                (Node::Pure(op @ (Pure::And | Pure::Or), [a, b, _]), _)
                    if (op == Pure::And) == truth =>
                {
                    pending.extend([(b, truth), (a, truth)]);
                }
                _ => found.push((id, truth)),
            }
        }
        found
    }

    /// Passes dependence on data round the loops. `carried` gives a recurrence's two values.
    pub fn spread_data(&mut self, carried: impl Fn(usize) -> [Id; 2]) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in 0..self.0.len() {
                let expression = self.0[index];
                let data = |ids: &[Id]| ids.iter().find_map(|&id| self[id].data);
                let found = match expression.node {
                    _ if expression.data.is_some() => continue,
                    Node::Recurrence(recurrence) => data(&carried(recurrence)),
                    _ => data(expression.operands()),
                };
                changed |= found.is_some();
                self.0[index].data = found;
            }
        }
    }
}

impl Index<Id> for Expressions {
    type Output = Expression;
    fn index(&self, id: Id) -> &Expression {
        &self.0[id.index()]
    }
}
