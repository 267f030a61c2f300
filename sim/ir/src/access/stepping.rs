//! Recurrences without a closed form, which are followed from iteration to iteration.

use super::affine::MAX_FACTOR;
use super::case::{Case, Halt, Step};
use super::expression::Id;
use super::form::{Form, Variable};
use super::polytope::Interval;
use super::summary::{Cause, Recurrence};

/// Iterations through which a loop is followed one by one, at most.
pub(super) const MAX_STEPPED: i128 = 65;
/// Iterations after which values that go round are back at their start, at most.
const MAX_PERIOD: usize = 4;

impl Case<'_, '_> {
    /// Gives each iteration a case of its own.
    pub(super) fn step_through(&mut self, home: usize, bounded: Option<Variable>) -> Step<Form> {
        let loops = &self.group.summary.loops;
        let known = &loops[home];
        let mut carried = self.stepped(home, |recurrence| recurrence.first)?;
        for iteration in 0..=MAX_STEPPED {
            if bounded.is_some_and(|all| {
                self.group.comparator.less(self.space.ranges[all].high, iteration)
            }) {
                return Err(Halt::Empty);
            }
            self.carry(home, carried);
            self.iterations.retain(|met| !loops[met.0].around.contains(home));
            self.iterations.push((home, Form::constant(iteration)));
            let here = match self.inside.contains(home) {
                true => self.choose() == Some(true),
                false => self.resolve(known.stays)? == Some(false),
            };
            if here {
                return Ok(Form::constant(iteration));
            }
            // By the end of an iteration, the loops inside it have ended.
            let inside = std::mem::replace(&mut self.inside, known.around);
            self.assume(known.stays, true)?;
            carried = self.stepped(home, |recurrence| recurrence.next)?;
            self.inside = inside;
        }
        Err(Halt::Exhausted)
    }

    /// Gives each phase a case, if the stepped values soon come back to their first ones.
    pub(super) fn cycle(&mut self, home: usize, iteration: Variable) -> Step<()> {
        let mut phases = vec![self.stepped(home, |recurrence| recurrence.first)?];
        while phases.len() <= MAX_PERIOD {
            self.carry(home, phases[phases.len() - 1].clone());
            let next = self.stepped(home, |recurrence| recurrence.next)?;
            if next == phases[0] {
                let phase = self.divide(&Form::variable(iteration), phases.len() as i128)?.1;
                let phase =
                    self.settle(&phase, Id::TRUE)?.and_then(|phase| phases.get(phase as usize));
                self.carry(home, phase.cloned().unwrap_or_default());
                return Ok(());
            }
            phases.push(next);
        }
        self.carry(home, Vec::new());
        Ok(())
    }

    /// A recurrence that does not depend on itself has what the iteration before worked out.
    pub(super) fn left_by_last_iteration(
        &mut self,
        recurrence: &Recurrence,
        iteration: Form,
    ) -> Step<Form> {
        let (comparator, range) = (self.group.comparator, self.space.range(&iteration));
        let is_first = match (comparator.less(0, range.low), comparator.less(0, range.high)) {
            (false, true) => self.choose(),
            (later, _) => Some(!later),
        };
        let Some(is_first) = is_first else { return Ok(self.unknown(recurrence.id, true)) };
        if is_first {
            self.space.require(&-&iteration)?;
            return self.value(recurrence.first);
        }
        let before = iteration.shifted(-1);
        self.space.require(&before)?;
        let (values, iterations) = (self.values.clone(), self.iterations.clone());
        self.carry(recurrence.home, Vec::new());
        self.iterations.insert(0, (recurrence.home, before));
        let left = self.value(recurrence.next);
        (self.values, self.iterations) = (values, iterations);
        left
    }

    /// Bounds a recurrence by what one iteration can add to it, or else make of it, whichever
    /// iteration that is and whatever the recurrence holds before.
    pub(super) fn bounded_by_any_iteration(
        &mut self,
        recurrence: &Recurrence,
        iteration: Form,
    ) -> Step<Form> {
        let (id, home, comparator) = (recurrence.id, recurrence.home, self.group.comparator);
        let loops = &self.group.summary.loops;
        let saved = (self.values.clone(), self.iterations.clone(), self.inside, self.cause);
        self.carry(home, Vec::new());
        self.iterations.retain(|met| !loops[met.0].around.contains(home));
        let (any_iteration, before) =
            (self.any(0, self.space.range(&iteration).high), self.unknown(id, true));
        self.iterations.push((home, any_iteration));
        self.values.insert(id, before.clone());
        (self.inside, self.in_any_iteration) = (loops[home].around, true);
        let next = self.value(recurrence.next)?;
        (self.values, self.iterations, self.inside, self.cause) = saved;
        self.in_any_iteration = false;

        let first = self.value(recurrence.first)?;
        let (least, most) = self.ends(&(next.clone() - &before));
        if next.terms.multiple_of(&before.terms) == Some(1) && most.max(-least) < MAX_FACTOR {
            let grown = self.reduce(iteration.times(least), id) + &first;
            return self.add_slack(grown, &iteration, most - least, id);
        }
        self.note_cause(Cause::NotLinear, id);
        let (first, next) = (self.space.range(&first), self.space.range(&next));
        Ok(self.within(
            Interval::new(
                comparator.min(first.low, next.low),
                comparator.max(first.high, next.high),
            ),
            id,
        ))
    }

    /// The value that `pick` chooses, for each stepped recurrence of a loop.
    fn stepped(&mut self, home: usize, pick: fn(&Recurrence) -> Id) -> Step<Vec<Form>> {
        let summary = self.group.summary;
        let stepped = summary.loops[home].stepped.iter();
        stepped.map(|&index| self.value(pick(&summary.recurrences[index]))).collect()
    }

    /// Forgets all that changes in a loop, and gives its stepped recurrences these values.
    fn carry(&mut self, home: usize, carried: Vec<Form>) {
        let summary = self.group.summary;
        self.values.retain(|&id, _| !summary.expressions[id].loops.contains(home));
        let stepped =
            summary.loops[home].stepped.iter().map(|&index| summary.recurrences[index].id);
        self.values.extend(stepped.zip(carried));
    }

    /// Adds to `form` up to `slack` for each iteration so far.
    pub(super) fn add_slack(
        &mut self,
        form: Form,
        iteration: &Form,
        slack: i128,
        id: Id,
    ) -> Step<Form> {
        if slack == 0 {
            return Ok(form);
        }
        if slack > MAX_FACTOR {
            return Ok(self.unknown(id, true));
        }
        self.note_cause(Cause::NotLinear, id);
        let most = self.space.range(iteration).high * slack;
        Ok(form + &self.within(Interval::new(0, most), id))
    }
}
