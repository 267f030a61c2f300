//! The values that a group's variables can take together: a range each, and linear constraints.

use super::affine::{Affine, Comparator};
use super::form::{Form, Terms, Variable};

/// Projecting takes time with the square of the constraints.
const MAX_CONSTRAINTS: usize = 24;

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub low: Affine,
    pub high: Affine,
}

impl Interval {
    pub fn new(low: impl Into<Affine>, high: impl Into<Affine>) -> Interval {
        Interval { low: low.into(), high: high.into() }
    }

    /// The steps from one end to the other.
    pub fn extent(self) -> Affine {
        self.high - self.low
    }

    /// The values of this plus `factor` times `other`.
    pub fn plus(self, other: Interval, factor: i128) -> Interval {
        let (low, high) =
            if factor >= 0 { (other.low, other.high) } else { (other.high, other.low) };
        Interval { low: self.low + low * factor, high: self.high + high * factor }
    }
}

/// Bounds on a sum of two or more terms with no common divisor, the first of them positive.
#[derive(Clone, Debug)]
pub(super) struct Constraint {
    pub terms: Terms,
    pub low: Option<Affine>,
    pub high: Option<Affine>,
}

/// No values are left.
#[derive(Clone, Copy, Debug)]
pub(super) struct Empty;

#[derive(Clone, Debug)]
pub(super) struct Polytope<'a> {
    pub comparator: &'a Comparator,
    pub ranges: Vec<Interval>,
    pub constraints: Vec<Constraint>,
}

impl<'a> Polytope<'a> {
    pub fn new(comparator: &'a Comparator) -> Polytope<'a> {
        Polytope { comparator, ranges: Vec::with_capacity(8), constraints: Vec::new() }
    }

    /// Whether further constraints only narrow ranges, and are then forgotten.
    pub fn is_full(&self) -> bool {
        self.constraints.len() >= MAX_CONSTRAINTS
    }

    /// A new variable.
    pub fn add(&mut self, range: Interval) -> Variable {
        self.ranges
            .push(Interval::new(self.comparator.tame(range.low), self.comparator.tame(range.high)));
        self.ranges.len() - 1
    }

    /// The values of `terms`, by the variables' own ranges.
    pub fn span(&self, terms: &Terms) -> Interval {
        let zero = Interval::new(0, 0);
        terms.iter().fold(zero, |sum, (variable, factor)| sum.plus(self.ranges[variable], factor))
    }

    /// The values of `form`, narrowed by each constraint on a part of it.
    pub fn range(&self, form: &Form) -> Interval {
        let mut range = self.span(&form.terms);
        for constraint in &self.constraints {
            let Some(factor) = form.terms.multiple_of(&constraint.terms) else { continue };
            let mut rest = form.terms.clone();
            rest.add_scaled(&constraint.terms, -factor);
            let free = self.span(&constraint.terms);
            let part = Interval::new(
                constraint.low.unwrap_or(free.low),
                constraint.high.unwrap_or(free.high),
            );
            let narrowed = self.span(&rest).plus(part, factor);
            range.low = self.comparator.max(range.low, narrowed.low);
            range.high = self.comparator.min(range.high, narrowed.high);
        }
        Interval::new(range.low + form.constant, range.high + form.constant)
    }

    /// The one value of `form`, if it has only one.
    pub fn single(&self, form: &Form) -> Option<Affine> {
        let range = self.range(form);
        self.comparator.at_most(range.high, range.low).then_some(range.low)
    }

    /// Keeps the values where `form` is not negative.
    pub fn require(&mut self, form: &Form) -> Result<(), Empty> {
        self.constrain(Constraint {
            terms: form.terms.clone(),
            low: Some(-form.constant),
            high: None,
        })
    }

    /// Keeps the values where `form` lies in `range`.
    pub fn confine(&mut self, form: &Form, range: Interval) -> Result<(), Empty> {
        let (low, high) = (Some(range.low - form.constant), Some(range.high - form.constant));
        self.constrain(Constraint { terms: form.terms.clone(), low, high })
    }

    /// Adds a constraint on any terms, and narrows the variables' ranges by it.
    pub fn constrain(&mut self, constraint: Constraint) -> Result<(), Empty> {
        let comparator = self.comparator;
        let Constraint { mut terms, mut low, mut high } = constraint;
        let free = self.span(&terms);
        if low.is_some_and(|low| comparator.less(free.high, low))
            || high.is_some_and(|high| comparator.less(high, free.low))
        {
            return Err(Empty);
        }
        // An equation stays whole even where half of it is implied, so that it can be solved.
        if low != high || terms.len() < 2 {
            low = low.filter(|&low| comparator.less(free.low, low));
            high = high.filter(|&high| comparator.less(high, free.high));
        }
        let Some((_, leading)) = terms.first().filter(|_| low.or(high).is_some()) else {
            return Ok(());
        };
        let divisor = terms.divisor();
        low = low.map(|low| comparator.tame(comparator.ceiling(low, divisor)));
        high = high.map(|high| comparator.tame(comparator.floor(high, divisor)));
        if leading < 0 {
            (low, high) = (high.map(|high| -high), low.map(|low| -low));
        }
        if divisor * leading.signum() != 1 {
            terms = terms.map(|_, coefficient| coefficient / divisor * leading.signum());
        }
        if let Some(position) = self.constraints.iter().position(|known| known.terms == terms) {
            let known = self.constraints.remove(position);
            low = low.into_iter().chain(known.low).reduce(|a, b| comparator.max(a, b));
            high = high.into_iter().chain(known.high).reduce(|a, b| comparator.min(a, b));
        }
        if low.zip(high).is_some_and(|(low, high)| comparator.less(high, low)) {
            return Err(Empty);
        }
        let constraint = Constraint { terms, low, high };
        self.narrow(&constraint)?;
        if constraint.terms.len() > 1 && !self.is_full() {
            self.constraints.push(constraint);
        }
        Ok(())
    }

    /// Takes from each variable the values with which no choice of the others meets `constraint`.
    fn narrow(&mut self, constraint: &Constraint) -> Result<(), Empty> {
        let free = self.span(&constraint.terms);
        let falls = constraint.low.map(|low| free.high - low);
        let rises = constraint.high.map(|high| high - free.low);
        for (variable, coefficient) in constraint.terms.iter() {
            let (down, up) = if coefficient > 0 { (falls, rises) } else { (rises, falls) };
            let old = self.ranges[variable];
            let steps = |slack: Option<Affine>| {
                let binding =
                    slack.filter(|&s| self.comparator.less(s, old.extent() * coefficient.abs()));
                binding.map(|slack| self.comparator.floor(slack, coefficient.abs()))
            };
            let low = steps(down).map_or(old.low, |steps| self.comparator.tame(old.high - steps));
            let high = steps(up).map_or(old.high, |steps| self.comparator.tame(old.low + steps));
            if self.comparator.less(high, low) {
                return Err(Empty);
            }
            self.ranges[variable] = Interval { low, high };
        }
        Ok(())
    }
}
