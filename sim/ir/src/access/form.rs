//! Linear forms over what varies inside a group.

use std::ops::{Add, Neg, Sub};

use smallvec::{SmallVec, smallvec};

use super::affine::Affine;

/// An integer that varies inside a group: a local id, a loop's iteration, a quotient, a loaded
/// value.
pub(super) type Variable = usize;

/// Variables with their coefficients, none of them zero, in rising order of variable.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Terms(SmallVec<[(Variable, i128); 4]>);

/// One copy, where the derived clone would go term by term.
impl Clone for Terms {
    fn clone(&self) -> Terms {
        Terms(SmallVec::from_slice(&self.0))
    }
}

impl Terms {
    pub fn iter(&self) -> impl Iterator<Item = (Variable, i128)> + Clone + '_ {
        self.0.iter().copied()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn first(&self) -> Option<(Variable, i128)> {
        self.0.first().copied()
    }

    pub fn coefficient(&self, variable: Variable) -> i128 {
        self.iter().find(|term| term.0 == variable).map_or(0, |term| term.1)
    }

    /// Takes `variable` out, and gives its coefficient.
    pub fn remove(&mut self, variable: Variable) -> i128 {
        let position = self.iter().position(|term| term.0 == variable);
        position.map_or(0, |position| self.0.remove(position).1)
    }

    /// Changes every coefficient.
    pub fn map(&self, change: impl Fn(Variable, i128) -> i128) -> Terms {
        let mut changed = self.clone();
        changed.0.retain(|term| {
            term.1 = change(term.0, term.1);
            term.1 != 0
        });
        changed
    }

    /// Adds `factor` times `other`.
    pub fn add_scaled(&mut self, other: &Terms, factor: i128) {
        for (variable, coefficient) in other.iter() {
            match self.0.binary_search_by_key(&variable, |term| term.0) {
                Ok(position) => self.0[position].1 += coefficient * factor,
                Err(position) => self.0.insert(position, (variable, coefficient * factor)),
            }
        }
        self.0.retain(|term| term.1 != 0);
    }

    /// The largest number that divides every coefficient; 0 with none.
    pub fn divisor(&self) -> i128 {
        self.iter().fold(0, |divisor, term| gcd(divisor, term.1.abs()))
    }

    /// The size of the largest coefficient.
    pub fn largest(&self) -> i128 {
        self.iter().map(|term| term.1.abs()).max().unwrap_or(0)
    }

    /// The factor by which `part`, scaled, is some of these terms.
    pub fn multiple_of(&self, part: &Terms) -> Option<i128> {
        let (variable, coefficient) = part.first()?;
        let factor = self.coefficient(variable) / coefficient;
        (factor != 0 && part.iter().all(|(v, c)| self.coefficient(v) == c * factor))
            .then_some(factor)
    }
}

pub(super) fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 || a == 1 { a } else { gcd(b, a % b) }
}

/// A constant of the group plus a sum of terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Form {
    pub constant: Affine,
    pub terms: Terms,
}

impl Form {
    pub fn constant(constant: impl Into<Affine>) -> Form {
        Form { constant: constant.into(), terms: Terms::default() }
    }

    pub fn variable(variable: Variable) -> Form {
        Form { constant: Affine::ZERO, terms: Terms(smallvec![(variable, 1)]) }
    }

    /// This plus `factor` times `other`.
    pub fn plus(mut self, other: &Form, factor: i128) -> Form {
        self.constant = self.constant + other.constant * factor;
        self.terms.add_scaled(&other.terms, factor);
        self
    }

    pub fn times(&self, factor: i128) -> Form {
        Form { constant: self.constant * factor, terms: self.terms.map(|_, c| c * factor) }
    }

    pub fn shifted(mut self, amount: impl Into<Affine>) -> Form {
        self.constant = self.constant + amount.into();
        self
    }
}

impl Add<&Form> for Form {
    type Output = Form;
    fn add(self, other: &Form) -> Form {
        self.plus(other, 1)
    }
}

impl Sub<&Form> for Form {
    type Output = Form;
    fn sub(self, other: &Form) -> Form {
        self.plus(other, -1)
    }
}

impl Neg for &Form {
    type Output = Form;
    fn neg(self) -> Form {
        self.times(-1)
    }
}
