//! Conditions as constraints.

use super::case::{Case, Halt, Step};
use super::expression::{Id, Node};
use super::form::Form;
use super::polytope::Interval;
use crate::ir::{Pure, Ty};

/// A condition on one form.
enum Test {
    Natural(Form),
    Zero(Form),
    NotZero(Form),
}

/// An order between two integers.
#[derive(Clone, Copy)]
pub(super) struct Order {
    pub signed: bool,
    /// 1 if the second must be greater, and 0 if it may also be equal.
    pub gap: i128,
}

impl Order {
    pub fn of(op: Pure) -> Option<Order> {
        let (signed, gap) = match op {
            Pure::SLt => (true, 1),
            Pure::SLe => (true, 0),
            Pure::ULt => (false, 1),
            Pure::ULe => (false, 0),
            _ => return None,
        };
        Some(Order { signed, gap })
    }

    /// A form that is not negative just where the order of `a` and `b` has this `truth`.
    pub fn margin(self, a: &Form, b: Form, truth: bool) -> Form {
        let margin = (b - a).shifted(-self.gap);
        if truth { margin } else { (-&margin).shifted(-1) }
    }
}

impl Case<'_, '_> {
    /// Whether `id` is made of comparisons of integers by and, or and not.
    pub(super) fn is_condition(&self, id: Id) -> bool {
        match self.expression(id).node {
            Node::Pure(Pure::And | Pure::Or, _) => self.expression(id).ty == Ty::Bool,
            Node::Pure(Pure::Eq | Pure::Ne, _) => true,
            Node::Pure(op, _) => {
                Order::of(op).is_some() || self.group.summary.expressions.negated(id).is_some()
            }
            _ => false,
        }
    }

    /// The value, 0 or 1, of a condition.
    pub(super) fn truth(&mut self, id: Id) -> Step<Form> {
        Ok(match self.resolve(id)? {
            Some(truth) => Form::constant(i128::from(truth)),
            None => self.any(0, 1),
        })
    }

    pub(super) fn select(&mut self, id: Id, condition: Id, yes: Id, no: Id) -> Step<Form> {
        if let Some(truth) = self.resolve(condition)? {
            return self.value(if truth { yes } else { no });
        }
        let (comparator, yes, no) = (self.group.comparator, self.value(yes)?, self.value(no)?);
        if yes.terms == no.terms {
            let gap = yes.constant - no.constant;
            if let Some(gap) = gap.fixed() {
                return Ok(no.plus(&self.any(0, 1), gap));
            }
            let (zero, gap) = (0.into(), comparator.tame(gap));
            return Ok(no
                + &self.within(
                    Interval::new(comparator.min(gap, zero), comparator.max(gap, zero)),
                    id,
                ));
        }
        let (yes, no) = (self.space.range(&yes), self.space.range(&no));
        Ok(self.within(
            Interval::new(comparator.min(yes.low, no.low), comparator.max(yes.high, no.high)),
            id,
        ))
    }

    /// The truth of `id` in this case, by choice if need be.
    pub(super) fn resolve(&mut self, id: Id) -> Step<Option<bool>> {
        if let Some(truth) = self.decide(id)? {
            return Ok(Some(truth));
        }
        let Some(truth) = self.choose() else { return Ok(None) };
        self.assume(id, truth)?;
        self.values.insert(id, Form::constant(i128::from(truth)));
        Ok(Some(truth))
    }

    /// The truth of `id`, if it is the same throughout this case.
    pub(super) fn decide(&mut self, id: Id) -> Step<Option<bool>> {
        if let Some(known) = self.values.get(&id).filter(|known| known.terms.len() == 0) {
            return Ok(Some(self.group.comparator.pin(known.constant) & 1 == 1));
        }
        self.nested(|case| {
            match (case.expression(id).node, case.group.summary.expressions.negated(id)) {
                (_, Some(inner)) => Ok(case.decide(inner)?.map(|truth| !truth)),
                (Node::Pure(op @ (Pure::And | Pure::Or), [a, b, _]), _) => {
                    let decisive = Some(op == Pure::Or);
                    let first = case.decide(a)?;
                    if first == decisive {
                        return Ok(first);
                    }
                    let second = case.decide(b)?;
                    Ok(if second == decisive { second } else { first.and(second) })
                }
                _ => case.decide_test(id),
            }
        })
    }

    fn decide_test(&mut self, id: Id) -> Step<Option<bool>> {
        let (comparator, test) = (self.group.comparator, self.test(id, true)?);
        let (Test::Natural(form) | Test::Zero(form) | Test::NotZero(form)) = &test;
        let Interval { low, high } = self.space.range(form);
        Ok(match test {
            Test::Natural(_) if comparator.at_most(0, low) => Some(true),
            Test::Natural(_) => comparator.less(high, 0).then_some(false),
            _ if comparator.less(0, low) || comparator.less(high, 0) => {
                Some(matches!(test, Test::NotZero(_)))
            }
            _ => comparator.at_most(high, low).then_some(matches!(test, Test::Zero(_))),
        })
    }

    /// Keeps the part of this case where `id` has the given `truth`.
    pub(super) fn assume(&mut self, id: Id, truth: bool) -> Step<()> {
        self.nested(|case| {
            match (case.expression(id).node, case.group.summary.expressions.negated(id)) {
                (_, Some(inner)) => case.assume(inner, !truth),
                (Node::Pure(op @ (Pure::And | Pure::Or), [a, b, _]), _)
                    if (op == Pure::And) == truth =>
                {
                    case.assume(a, truth)?;
                    case.assume(b, truth)
                }
                (Node::Pure(Pure::And | Pure::Or, [a, b, _]), _) => {
                    case.assume_either(id, a, b, truth)
                }
                _ => case.assume_test(id, truth),
            }
        })
    }

    fn assume_either(&mut self, id: Id, a: Id, b: Id, truth: bool) -> Step<()> {
        for (one, other) in [(a, b), (b, a)] {
            if let Some(known) = self.decide(one)? {
                return if known == truth { Ok(()) } else { self.assume(other, truth) };
            }
        }
        // Data can most likely make it true for anyone, so cases would tell nothing.
        match self.expression(id).data.is_none().then(|| self.choose()).flatten() {
            Some(true) => self.assume(a, truth),
            Some(false) => self.assume(a, !truth).and_then(|()| self.assume(b, truth)),
            None => Ok(()),
        }
    }

    fn assume_test(&mut self, id: Id, truth: bool) -> Step<()> {
        let form = match self.test(id, truth)? {
            Test::Natural(form) => return Ok(self.space.require(&form)?),
            Test::Zero(form) => return Ok(self.space.confine(&form, Interval::new(0, 0))?),
            Test::NotZero(form) => form,
        };
        let (comparator, Interval { low, high }) = (self.group.comparator, self.space.range(&form));
        let positive = match (comparator.at_most(0, low), comparator.at_most(high, 0)) {
            (true, true) => return Err(Halt::Empty),
            (false, false) => self.expression(id).data.is_none().then(|| self.choose()).flatten(),
            (natural, _) => Some(natural),
        };
        let Some(positive) = positive else { return Ok(()) };
        Ok(self.space.require(&form.times(if positive { 1 } else { -1 }).shifted(-1))?)
    }

    /// What it takes for `id`, which is not made of other conditions, to have this `truth`.
    fn test(&mut self, id: Id, truth: bool) -> Step<Test> {
        let (form, zero) = match self.expression(id).node {
            Node::Pure(op @ (Pure::Eq | Pure::Ne), [a, b, _]) => {
                let difference = self.value(a)? - &self.value(b)?;
                let blamed = if self.expression(b).data.is_some() { b } else { a };
                let difference = self.reduce(difference, blamed);
                (self.wrap(difference, blamed, true)?, (op == Pure::Eq) == truth)
            }
            Node::Pure(op, [a, b, _]) if let Some(order) = Order::of(op) => {
                let (a, b) = (self.number(a, order.signed)?, self.number(b, order.signed)?);
                return Ok(Test::Natural(order.margin(&a, b, truth)));
            }
            _ => (self.number(id, false)?, !truth),
        };
        Ok(if zero { Test::Zero(form) } else { Test::NotZero(form) })
    }
}
