//! The iterations of loops, and the values that loops carry.
//!
//! A loop's iteration is one more variable: the present iteration for an access inside the loop,
//! and the last one for an access after it.

use super::affine::MAX_FACTOR;
use super::case::{Case, Step, numbers};
use super::conditions::Order;
use super::expression::{Id, Node};
use super::form::{Form, Variable};
use super::polytope::Interval;
use super::stepping::MAX_STEPPED;
use super::summary::{Cause, Growth, Stepping};
use crate::ir::Pure;

/// A loop whose test is being read as a function of its iteration.
struct Probe {
    home: usize,
    iteration: Variable,
    /// Forms that must not wrap around for the reading to hold, and their types' ranges.
    unwrapped: Vec<(Form, Interval)>,
}

impl Case<'_, '_> {
    pub(super) fn recurrence(&mut self, index: usize) -> Step<Form> {
        let recurrence = &self.group.summary.recurrences[index];
        let iteration = self.iteration(recurrence.home)?;
        if let Some(stepped) = self.values.get(&recurrence.id) {
            return Ok(stepped.clone());
        }
        match &recurrence.growth {
            Growth::Adds { steps, least, most } => {
                let step = self.step(steps, *least, recurrence.id)?;
                let grown = self.multiply(recurrence.id, iteration.clone(), step)?;
                let grown = self.reduce(grown, recurrence.id) + &self.value(recurrence.first)?;
                self.add_slack(grown, &iteration, most - least, recurrence.id)
            }
            Growth::Shrinks => {
                self.note_cause(Cause::NotLinear, recurrence.id);
                let first = self.number(recurrence.first, true)?;
                let range = self.space.range(&first);
                let natural = self.group.comparator.at_most(0, range.low);
                Ok(if natural {
                    self.any(0, range.high)
                } else {
                    self.unknown(recurrence.id, true)
                })
            }
            Growth::Forgets => self.left_by_last_iteration(recurrence, iteration),
            Growth::Irregular if self.in_any_iteration => Ok(self.unknown(recurrence.id, true)),
            Growth::Irregular => self.bounded_by_any_iteration(recurrence, iteration),
        }
    }

    fn step(&mut self, steps: &[(Id, i128)], constant: i128, id: Id) -> Step<Form> {
        let mut sum = Form::constant(constant);
        for &(step, sign) in steps {
            sum = sum.plus(&self.value(step)?, sign);
        }
        Ok(self.reduce(sum, id))
    }

    fn iteration(&mut self, home: usize) -> Step<Form> {
        let (comparator, known) = (self.group.comparator, &self.group.summary.loops[home]);
        // Stepping through an outer loop would forget this one.
        let loops = &self.group.summary.loops;
        let mut outer = std::iter::successors(known.parent, |&outer| loops[outer].parent);
        if let Some(outer) = outer.find(|&outer| loops[outer].stepping != Stepping::Never) {
            self.nested(|case| case.iteration(outer))?;
        }
        if let Some((_, iteration)) = self.iterations.iter().find(|met| met.0 == home) {
            return Ok(iteration.clone());
        }
        // Modulo any width, later iterations repeat these.
        let iteration = self.space.add(Interval::new(0, i128::from(u64::MAX)));
        let mut bounded = false;
        for &(test, truth) in &known.tests {
            bounded |= self.bound(Probe { home, iteration, unwrapped: Vec::new() }, test, truth)?;
        }
        let long = bounded && comparator.less(MAX_STEPPED, self.space.ranges[iteration].high);
        if self.may_choose() && known.stepping != Stepping::Never {
            if !bounded || known.stepping == Stepping::Steers || !(long || known.stepped.is_empty())
            {
                return self.step_through(home, bounded.then_some(iteration));
            }
            if known.stepping == Stepping::MayCycle {
                self.cycle(home, iteration)?;
            }
        }
        self.iterations.push((home, Form::variable(iteration)));
        if !bounded && self.expression(known.stays).data.is_none() {
            self.cause.get_or_insert(Cause::UnboundedLoop(known.line));
        }
        if bounded && !self.inside.contains(home) {
            self.assume(known.stays, false)?;
        }
        Ok(Form::variable(iteration))
    }

    /// Limits the iteration by a test that the loop must pass to go on, if that is sure to fail
    /// before anything in it wraps around.
    fn bound(&mut self, mut probe: Probe, test: Id, truth: bool) -> Step<bool> {
        let comparator = self.group.comparator;
        let Some(margin) = self.margin(&mut probe, test, truth)? else { return Ok(false) };
        let mut at_first = margin.clone();
        let fall = -at_first.terms.remove(probe.iteration);
        let first = self.space.range(&at_first);
        let last = match comparator.less(first.high, 0) {
            true => 0.into(),
            false if fall > 0 => comparator.floor(first.high, fall) + 1,
            false => return Ok(false),
        };
        let before = self.space.clone();
        self.space.confine(&Form::variable(probe.iteration), Interval::new(0, last))?;
        // An iteration after the first comes only if the margin was not negative in the iteration
        // before.
        self.space.require(&margin.shifted(-comparator.min(first.low, (-fall).into())))?;
        let holds = probe.unwrapped.iter().all(|(form, allowed)| {
            let range = self.space.range(form);
            comparator.at_most(allowed.low, range.low)
                && comparator.at_most(range.high, allowed.high)
        });
        if !holds {
            self.space = before;
        }
        Ok(holds)
    }

    /// A form in the iteration that is not negative for as long as `test` has this `truth`.
    fn margin(&mut self, probe: &mut Probe, test: Id, truth: bool) -> Step<Option<Form>> {
        let Node::Pure(op, [a, b, _]) = self.expression(test).node else { return Ok(None) };
        if let Some(order) = Order::of(op) {
            let a = self.limit(probe, a, order.signed, !truth)?;
            let b = self.limit(probe, b, order.signed, truth)?;
            return Ok(Some(order.margin(&a, b, truth)));
        }
        if op != if truth { Pure::Ne } else { Pure::Eq } {
            return Ok(None);
        }
        let Some((left, right)) = self.probe(probe, a)?.zip(self.probe(probe, b)?) else {
            return Ok(None);
        };
        let mut distance = left - &right;
        let step = distance.terms.remove(probe.iteration);
        let distance = self.wrap(distance.times(-step.signum()), a, true)?;
        // The loop ends only if it lands on its limit.
        let (comparator, fall) = (self.group.comparator, step.abs());
        let lands = fall > 0
            && comparator.at_most(0, self.space.range(&distance).low)
            && distance.terms.divisor() % fall == 0
            && comparator
                .at_most(distance.constant, comparator.floor(distance.constant, fall) * fall);
        Ok(lands.then(|| distance.plus(&Form::variable(probe.iteration), -fall).shifted(-1)))
    }

    /// A form in the iteration that is at least `id` if it is to be `upper`, and else at most.
    fn limit(&mut self, probe: &mut Probe, id: Id, signed: bool, upper: bool) -> Step<Form> {
        let before = probe.unwrapped.len();
        if let Some(exact) = self.probe_number(probe, id, signed)? {
            return Ok(exact);
        }
        probe.unwrapped.truncate(before);
        let capping = [[Pure::UMax, Pure::UMin], [Pure::SMax, Pure::SMin]][usize::from(signed)]
            [usize::from(upper)];
        if let Node::Pure(op, [a, b, _]) = self.expression(id).node
            && op == capping
        {
            let steadier = if self.expression(a).loops.contains(probe.home) { b } else { a };
            return self.nested(|case| case.limit(probe, steadier, signed, upper));
        }
        let (least, most) = numbers(self.expression(id).ty, signed);
        Ok(Form::constant(if upper { most } else { least }))
    }

    /// `id` as a form in the iteration, modulo two to its width.
    fn probe(&mut self, probe: &mut Probe, id: Id) -> Step<Option<Form>> {
        if !self.expression(id).loops.contains(probe.home) {
            return self.value(id).map(Some);
        }
        let form = self.nested(|case| case.probe_varying(probe, id))?;
        Ok(form.filter(|form| form.terms.largest() <= MAX_FACTOR).map(|form| self.reduce(form, id)))
    }

    fn probe_varying(&mut self, probe: &mut Probe, id: Id) -> Step<Option<Form>> {
        let ty = self.expression(id).ty;
        let (op, a, b) = match self.expression(id).node {
            Node::Pure(Pure::Trunc, [a, ..]) => return self.probe(probe, a),
            Node::Pure(op @ (Pure::ZExt | Pure::SExt), [a, ..]) => {
                return self.probe_number(probe, a, op == Pure::SExt);
            }
            Node::Pure(
                op @ (Pure::Add | Pure::Offset | Pure::Sub | Pure::Mul | Pure::Shl),
                [a, b, _],
            ) => (op, a, b),
            Node::Recurrence(index) => return self.probe_recurrence(probe, index),
            _ => return Ok(None),
        };
        let Some((a, b)) = self.probe(probe, a)?.zip(self.probe(probe, b)?) else {
            return Ok(None);
        };
        let factor = |form: &Form| {
            (form.terms.len() == 0)
                .then(|| i128::from(ty.signed(self.group.comparator.pin(form.constant) as u64)))
        };
        Ok(match op {
            Pure::Sub => Some(a - &b),
            Pure::Shl => factor(&b).map(|amount| a.times(1 << amount.rem_euclid(ty.bits().into()))),
            Pure::Mul => factor(&b).map(|b| a.times(b)).or_else(|| factor(&a).map(|a| b.times(a))),
            _ => Some(a + &b),
        })
    }

    fn probe_recurrence(&mut self, probe: &Probe, index: usize) -> Step<Option<Form>> {
        let recurrence = &self.group.summary.recurrences[index];
        let Growth::Adds { steps, least, most } = &recurrence.growth else { return Ok(None) };
        if recurrence.home != probe.home || least != most {
            return Ok(None);
        }
        let step = self.step(steps, *least, recurrence.id)?;
        let Some(step) = self.settle(&step, recurrence.id)? else { return Ok(None) };
        let step = self.expression(recurrence.id).ty.signed(step as u64);
        Ok(Some(self.value(recurrence.first)?.plus(&Form::variable(probe.iteration), step.into())))
    }

    /// `id` as a number in the iteration, for as long as it does not wrap around.
    fn probe_number(&mut self, probe: &mut Probe, id: Id, signed: bool) -> Step<Option<Form>> {
        if !self.expression(id).loops.contains(probe.home) {
            return self.number(id, signed).map(Some);
        }
        let Some(mut form) = self.probe(probe, id)? else { return Ok(None) };
        let step = form.terms.remove(probe.iteration);
        let form = self.wrap(form, id, signed)?.plus(&Form::variable(probe.iteration), step);
        let (least, most) = numbers(self.expression(id).ty, signed);
        probe.unwrapped.push((form.clone(), Interval::new(least, most)));
        Ok(Some(form))
    }
}
