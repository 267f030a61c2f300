//! The addresses that a form takes over a polytope, as a few boxes without constraints.

use std::mem::take;

use super::affine::{Affine, MAX_FACTOR};
use super::form::{Form, Terms, Variable};
use super::polytope::{Constraint, Empty, Interval, Polytope};

/// Boxes into which one case of an access is cut, at most.
const MAX_BOXES: i128 = 256;
/// Steps of the staircase that stands in for a slanted edge, at most.
const MAX_STEPS: i128 = 32;
/// Ranges may narrow each other one value at a time, so simplifying stops after this many rounds.
const MAX_ROUNDS: usize = 16;

/// The addresses `start` + the sum of `stride` * (0 to `extent`) over all axes.
#[derive(Clone, Debug)]
pub(super) struct Lattice {
    pub start: Affine,
    pub axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub stride: i128,
    pub extent: Affine,
}

/// Lattices that together hold every value of a form.
#[derive(Debug)]
pub(super) struct Cover {
    pub lattices: Vec<Lattice>,
    /// Whether they hold more, because the exact shape has too many pieces.
    pub coarse: bool,
}

/// Nothing more is cut once the comparator's effort has reached `deadline`.
pub(super) fn project(space: Polytope<'_>, address: Form, deadline: u64) -> Cover {
    let mut cover = Cover { lattices: Vec::new(), coarse: space.is_full() };
    Projection { space, address, deadline }.cut(MAX_BOXES, &mut cover);
    cover
}

#[derive(Clone)]
struct Projection<'a> {
    space: Polytope<'a>,
    address: Form,
    deadline: u64,
}

impl Projection<'_> {
    /// Splits the range of a constraint's heaviest variable into the part where the constraint
    /// always holds, and single values on either side.
    fn cut(mut self, budget: i128, cover: &mut Cover) {
        let late = self.space.comparator.effort() > self.deadline;
        if !late && self.simplify().is_err() {
            return;
        }
        if self.space.constraints.is_empty() || budget < 3 || late {
            cover.coarse |= !self.space.constraints.is_empty();
            return cover.lattices.push(self.lattice());
        }
        let constraint = self.space.constraints.remove(0);
        let variable = self.heaviest(&constraint.terms);
        let parts = self.parts(&constraint, variable, (budget / 3).min(MAX_STEPS));
        let share = budget / parts.len() as i128;
        for (range, whole) in parts {
            let mut part = self.clone();
            let comparator = part.space.comparator;
            part.space.ranges[variable] =
                Interval::new(comparator.tame(range.low), comparator.tame(range.high));
            if !whole {
                if part.space.constrain(constraint.clone()).is_err() {
                    continue;
                }
                if comparator.less(range.low, range.high) {
                    cover.coarse = true;
                    part.space.constraints.retain(|kept| kept.terms != constraint.terms);
                }
            }
            part.cut(share, cover);
        }
    }

    fn heaviest(&self, terms: &Terms) -> Variable {
        let largest = terms.largest();
        let heavy = terms.iter().filter(|term| term.1.abs() == largest).map(|term| term.0);
        self.pick(heavy, false).expect("a constraint has terms")
    }

    /// The one of `variables` with the longest range, or else the shortest.
    fn pick(&self, variables: impl Iterator<Item = Variable>, longest: bool) -> Option<Variable> {
        let extent = |variable: Variable| self.space.ranges[variable].extent();
        variables.reduce(|a, b| {
            if self.space.comparator.less(extent(a), extent(b)) == longest { b } else { a }
        })
    }

    /// Ranges that make up that of `variable`, and whether `constraint` holds throughout each.
    fn parts(
        &self,
        constraint: &Constraint,
        variable: Variable,
        steps: i128,
    ) -> Vec<(Interval, bool)> {
        let comparator = self.space.comparator;
        let mut others = constraint.terms.clone();
        let coefficient = others.remove(variable);
        let rest = self.space.span(&others);
        let mut low = constraint.low.map(|low| low - rest.low);
        let mut high = constraint.high.map(|high| high - rest.high);
        if coefficient < 0 {
            (low, high) = (high.map(|high| -high), low.map(|low| -low));
        }
        let all = self.space.ranges[variable];
        let inner = Interval::new(
            low.map_or(all.low, |low| {
                comparator.max(all.low, comparator.ceiling(low, coefficient.abs()))
            }),
            high.map_or(all.high, |high| {
                comparator.min(all.high, comparator.floor(high, coefficient.abs()))
            }),
        );
        let mut parts = Vec::new();
        let mut edges = vec![all];
        if comparator.at_most(inner.low, inner.high) {
            parts.push((inner, true));
            edges = vec![
                Interval::new(all.low, inner.low - 1),
                Interval::new(inner.high + 1, all.high),
            ];
        }
        for edge in edges {
            let values = comparator.pin(edge.extent()) + 1;
            let count = values.min(steps);
            let border = |step: i128| edge.low + values * step / count;
            parts.extend(
                (0..count).map(|step| (Interval::new(border(step), border(step + 1) - 1), false)),
            );
        }
        parts
    }

    fn lattice(&self) -> Lattice {
        let axis = |(variable, coefficient): (Variable, i128)| Axis {
            stride: coefficient.abs(),
            extent: self.space.ranges[variable].extent(),
        };
        let start = self.space.span(&self.address.terms).low + self.address.constant;
        Lattice { start, axes: self.address.terms.iter().map(axis).collect() }
    }

    /// Removes the variables and constraints that can go without adding an address.
    fn simplify(&mut self) -> Result<(), Empty> {
        for _ in 0..MAX_ROUNDS {
            if self.space.constraints.is_empty() {
                break;
            }
            let before = self.space.ranges.clone();
            self.renew()?;
            let narrowed = self.space.ranges != before;
            if !(self.fuse() || self.solve() || narrowed || self.forget()) {
                return Ok(());
            }
        }
        self.renew()
    }

    /// States every constraint again, without the variables that have one value left.
    fn renew(&mut self) -> Result<(), Empty> {
        for mut constraint in take(&mut self.space.constraints) {
            for (variable, coefficient) in constraint.terms.clone().iter() {
                let range = self.space.ranges[variable];
                if self.space.comparator.at_most(range.high, range.low) {
                    constraint.terms.remove(variable);
                    constraint.low = constraint.low.map(|low| low - range.low * coefficient);
                    constraint.high = constraint.high.map(|high| high - range.low * coefficient);
                }
            }
            self.space.constrain(constraint)?;
        }
        Ok(())
    }

    /// The address's terms, then each constraint's.
    fn rows(&self) -> impl Iterator<Item = &Terms> + Clone {
        std::iter::once(&self.address.terms).chain(self.space.constraints.iter().map(|c| &c.terms))
    }

    /// Makes one variable of two that only ever occur as a sum which has no gaps.
    fn fuse(&mut self) -> bool {
        let pairs = self.space.constraints.iter().flat_map(|Constraint { terms, .. }| {
            terms.iter().flat_map(|fine| terms.iter().map(move |coarse| (fine, coarse)))
        });
        let fusible = pairs
            .filter(|(fine, coarse)| fine.0 != coarse.0 && fine.1.abs() <= coarse.1.abs())
            .find_map(|(fine, coarse)| {
                let ratio = coarse.1 / fine.1;
                let together = self
                    .rows()
                    .all(|row| row.coefficient(coarse.0) == ratio * row.coefficient(fine.0));
                let own = self.space.ranges[fine.0];
                let sum = own.plus(self.space.ranges[coarse.0], ratio);
                let modest = || {
                    self.space.comparator.less(-(1 << 70), sum.low)
                        && self.space.comparator.less(sum.high, 1 << 70)
                };
                (together
                    && self.space.comparator.at_most(ratio.abs() - 1, own.extent())
                    && modest())
                .then_some((fine.0, coarse.0, sum))
            });
        let Some((fine, coarse, sum)) = fusible else { return false };
        let comparator = self.space.comparator;
        self.space.ranges[fine] =
            Interval::new(comparator.tame(sum.low), comparator.tame(sum.high));
        self.address.terms.remove(coarse);
        for constraint in &mut self.space.constraints {
            constraint.terms.remove(coarse);
        }
        true
    }

    /// Solves an equation for one variable, whose range then constrains the others.
    fn solve(&mut self) -> bool {
        let largest = self.rows().map(Terms::largest).max().unwrap_or(0);
        let solvable =
            self.space.constraints.iter().enumerate().find_map(|(position, constraint)| {
                let sum = constraint.low.filter(|_| constraint.low == constraint.high)?;
                let modest = constraint.terms.largest() * largest < MAX_FACTOR << 10;
                let units = constraint.terms.iter().filter(|term| modest && term.1.abs() == 1);
                Some((position, sum, self.pick(units.map(|term| term.0), true)?))
            });
        let Some((position, sum, variable)) = solvable else { return false };
        let mut terms = self.space.constraints.remove(position).terms;
        let sign = terms.remove(variable);
        let value = Form { constant: -sum, terms }.times(-sign);

        let coefficient = self.address.terms.remove(variable);
        self.address = take(&mut self.address).plus(&value, coefficient);
        for constraint in &mut self.space.constraints {
            let coefficient = constraint.terms.remove(variable);
            constraint.terms.add_scaled(&value.terms, coefficient);
            constraint.low = constraint.low.map(|low| low - value.constant * coefficient);
            constraint.high = constraint.high.map(|high| high - value.constant * coefficient);
        }
        let range = self.space.ranges[variable];
        let (low, high) = (Some(range.low - value.constant), Some(range.high - value.constant));
        self.space.constraints.push(Constraint { terms: value.terms, low, high });
        true
    }

    /// Takes out a variable that the address does not use, leaving the room that it gave.
    fn forget(&mut self) -> bool {
        let comparator = self.space.comparator;
        let has_gaps = |constraint: &Constraint, variable: Variable| {
            let step = constraint.terms.coefficient(variable).abs();
            let band = constraint.low.zip(constraint.high);
            step > 1 && band.is_some_and(|(low, high)| comparator.less(high - low + 1, step))
        };
        let constraints = &self.space.constraints;
        let unused = (0..self.space.ranges.len())
            .filter(|&variable| self.address.terms.coefficient(variable) == 0);
        let uses =
            |variable| constraints.iter().filter(|c| c.terms.coefficient(variable) != 0).count();
        let candidates = unused.filter(|&variable| {
            uses(variable) > 0
                && !constraints.iter().any(|constraint| has_gaps(constraint, variable))
        });
        let Some(variable) = candidates.min_by_key(|&variable| uses(variable)) else {
            return false;
        };

        let couplings = self.couplings(variable);
        let range = self.space.ranges[variable];
        for constraint in &mut self.space.constraints {
            let room = Interval::new(0, 0).plus(range, constraint.terms.remove(variable));
            constraint.low = constraint.low.map(|low| low - room.high);
            constraint.high = constraint.high.map(|high| high - room.low);
        }
        self.space.constraints.extend(couplings);
        true
    }

    /// What the two constraints on `variable` say together about the others, by Fourier and
    /// Motzkin's elimination. With more than two, the constraints would multiply.
    fn couplings(&self, variable: Variable) -> Option<Constraint> {
        let mut using =
            self.space.constraints.iter().filter(|c| c.terms.coefficient(variable) != 0);
        let (a, b) = (using.next()?, using.next()?);
        if a.terms.largest() * b.terms.largest() > MAX_FACTOR {
            return None;
        }
        let (in_a, in_b) = (a.terms.coefficient(variable), b.terms.coefficient(variable));
        let (for_a, for_b) = (in_b.abs(), -in_a * in_b.signum());
        let mut terms = a.terms.map(|_, coefficient| coefficient * for_a);
        terms.add_scaled(&b.terms, for_b);
        let (b_low, b_high) = if for_b > 0 { (b.low, b.high) } else { (b.high, b.low) };
        let sum = |a: Option<Affine>, b: Option<Affine>| Some(a? * for_a + b? * for_b);
        Some(Constraint { terms, low: sum(a.low, b_low), high: sum(a.high, b_high) })
    }
}
