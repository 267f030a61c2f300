//! One case of an access in one group: its expressions as linear forms over a polytope.
//!
//! Where a condition holds for only part of the group, the evaluation takes one side and notes the
//! choice. The caller evaluates again with the other, until every work-item in every iteration has
//! been in some case. Without choices, a single case covers them all, by ranges.
//!
//! A form equals its expression modulo two to the type's width. [`Case::number`] gives the number
//! itself, which is where wrapping around is seen.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::affine::{Affine, Comparator, MAX_FACTOR};
use super::expression::{Id, Loops, Node};
use super::form::{Form, Variable};
use super::launch::Launch;
use super::periods::Periods;
use super::polytope::{Empty, Interval, Polytope};
use super::summary::{Cause, Summary};
use crate::ir::{Op, Query, Ty};

/// Forms with more variables are replaced by their range.
const MAX_TERMS: usize = 12;
/// Expressions under evaluation at once, which bounds the stack.
const MAX_NESTING: u32 = 160;

/// Why a case ends without an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Halt {
    /// No work-item is in it.
    Empty,
    /// It takes too long.
    Exhausted,
}

impl From<Empty> for Halt {
    fn from(_: Empty) -> Halt {
        Halt::Empty
    }
}

pub(super) type Step<T> = Result<T, Halt>;

/// The walk through the cases of one access.
pub(super) struct CaseWalk {
    /// The choices that lead to the present case. `None` if there are to be none.
    choices: Option<Vec<bool>>,
    made: usize,
    /// Expressions that may still be looked at.
    fuel: u32,
}

impl CaseWalk {
    pub fn new(with_choices: bool, fuel: u32) -> CaseWalk {
        CaseWalk { choices: with_choices.then(Vec::new), made: 0, fuel }
    }

    /// Moves to the next case, if there is one.
    pub fn advance(&mut self) -> bool {
        self.made = 0;
        let Some(choices) = &mut self.choices else { return false };
        let Some(open) = choices.iter().rposition(|&choice| choice) else { return false };
        choices.truncate(open);
        choices.push(false);
        true
    }
}

/// The group whose footprint is being worked out.
pub(super) struct Group<'a> {
    pub summary: &'a Summary,
    pub launch: &'a dyn Launch,
    pub comparator: &'a Comparator,
    pub ids: [Affine; 3],
    /// Works out an expression that is no leaf. The rules for each kind recur through
    /// [`Case::value`].
    pub evaluate: fn(&mut Case<'_, '_>, Id) -> Step<Form>,
    /// The periods that its divisions so far ask for.
    pub wanted: Cell<Periods>,
    /// How often an access has run out of fuel.
    pub exhaustions: Cell<u32>,
}

pub(super) struct Case<'a, 'b> {
    pub group: &'a Group<'a>,
    pub space: Polytope<'a>,
    /// The loops around the access. All others have ended.
    pub inside: Loops,
    /// The first loss of precision that is not due to data.
    pub cause: Option<Cause>,
    pub values: FxHashMap<Id, Form>,
    /// The iteration, counted from 0, of each loop met so far.
    pub iterations: Vec<(usize, Form)>,
    /// Each dividend and divisor met so far, with the quotient and the remainder.
    pub divisions: Vec<(Form, i128, Variable, Variable)>,
    /// Whether it is looking at some earlier iteration of a loop, and not at the access's own.
    pub in_any_iteration: bool,
    local_ids: [Option<Variable>; 3],
    nesting: u32,
    walk: &'b mut CaseWalk,
}

/// The numbers of a type.
pub(super) fn numbers(ty: Ty, signed: bool) -> (i128, i128) {
    let least = if signed { -(1 << (ty.bits() - 1)) } else { 0 };
    (least, least + i128::from(ty.mask()))
}

impl<'a, 'b> Case<'a, 'b> {
    pub fn new(group: &'a Group<'a>, inside: Loops, walk: &'b mut CaseWalk) -> Self {
        Case {
            group,
            space: Polytope::new(group.comparator),
            inside,
            cause: None,
            values: FxHashMap::with_capacity_and_hasher(28, Default::default()),
            iterations: Vec::new(),
            divisions: Vec::new(),
            in_any_iteration: false,
            local_ids: [None; 3],
            nesting: 0,
            walk,
        }
    }

    pub fn expression(&self, id: Id) -> &'a super::expression::Expression {
        &self.group.summary.expressions[id]
    }

    pub fn may_choose(&self) -> bool {
        self.walk.choices.is_some() && !self.in_any_iteration
    }

    /// One side of a choice, the other being left to another case.
    pub fn choose(&mut self) -> Option<bool> {
        let choices = self.walk.choices.as_mut().filter(|_| !self.in_any_iteration)?;
        if self.walk.made == choices.len() {
            choices.push(true);
        }
        self.walk.made += 1;
        Some(choices[self.walk.made - 1])
    }

    /// Does `work` one level deeper, if time and stack allow.
    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        if self.walk.fuel == 0 || self.nesting == MAX_NESTING {
            return Err(Halt::Exhausted);
        }
        self.walk.fuel -= 1;
        self.nesting += 1;
        let result = work(self);
        self.nesting -= 1;
        result
    }

    /// Notes that `id` is known less well than it could be.
    pub fn note_cause(&mut self, cause: fn(u32) -> Cause, id: Id) {
        if self.expression(id).data.is_none() {
            self.cause.get_or_insert(cause(self.expression(id).line));
        }
    }

    /// A new value that may be any in the range.
    pub fn any(&mut self, low: impl Into<Affine>, high: impl Into<Affine>) -> Form {
        Form::variable(self.space.add(Interval::new(low, high)))
    }

    /// A new value that may be any of the type of `id`.
    pub fn unknown(&mut self, id: Id, signed: bool) -> Form {
        self.note_cause(Cause::NotLinear, id);
        let (least, most) = numbers(self.expression(id).ty, signed);
        self.any(least, most)
    }

    /// A new value that may be any in `range`, which may be wider than the type of `id`.
    pub fn within(&mut self, range: Interval, id: Id) -> Form {
        let (comparator, size) = (self.group.comparator, 1 << self.expression(id).ty.bits());
        if comparator.less(range.extent(), size)
            && comparator.less(-(1 << 66), range.low)
            && comparator.less(range.high, 1 << 66)
        {
            self.any(range.low, range.high)
        } else {
            self.unknown(id, true)
        }
    }

    /// A form that equals `id` modulo two to its width.
    pub fn value(&mut self, id: Id) -> Step<Form> {
        let expression = self.expression(id);
        if let Node::Leaf(leaf) = expression.node {
            return Ok(self.leaf(leaf, id));
        }
        if let Some(known) = self.values.get(&id) {
            return Ok(known.clone());
        }
        let form = self.nested(|case| (case.group.evaluate)(case, id))?;
        let form = self.reduce(form, id);
        self.values.insert(id, form.clone());
        Ok(form)
    }

    /// The signed or unsigned number that `id` holds.
    pub fn number(&mut self, id: Id, signed: bool) -> Step<Form> {
        if self.expression(id).node == Node::Unknown && !self.values.contains_key(&id) {
            let form = self.unknown(id, signed);
            self.values.insert(id, form);
        }
        let form = self.value(id)?;
        if self.fits(&form, self.expression(id).ty, signed) {
            return Ok(form);
        }
        let form = self.wrap(form, id, signed)?;
        self.values.insert(id, form.clone());
        Ok(form)
    }

    fn fits(&self, form: &Form, ty: Ty, signed: bool) -> bool {
        let (least, most) = numbers(ty, signed);
        let range = self.space.span(&form.terms);
        self.group.comparator.at_most(least, range.low + form.constant)
            && self.group.comparator.at_most(range.high + form.constant, most)
    }

    /// The number that `form` stands for in the type of `id`.
    pub fn wrap(&mut self, form: Form, id: Id, signed: bool) -> Step<Form> {
        let (comparator, ty) = (self.group.comparator, self.expression(id).ty);
        let ((least, most), size) = (numbers(ty, signed), 1 << ty.bits());
        let range = self.space.range(&form);
        let (first, last) =
            (comparator.floor(range.low - least, size), comparator.floor(range.high - least, size));
        let mut cycle = first;
        if comparator.less(first, last) {
            let worth_cases =
                self.expression(id).data.is_none() || comparator.less(range.extent(), size / 2);
            let choice =
                (worth_cases && comparator.at_most(last, first + 1)).then(|| self.choose());
            let Some(lower) = choice.flatten() else { return self.scatter(&form, id, signed) };
            cycle = if lower { first } else { last };
        }
        let mut form = form.shifted(-cycle * size);
        form.constant = comparator.tame(form.constant);
        self.space.confine(&form, Interval::new(least, most))?;
        Ok(form)
    }

    /// A number that wraps around many times keeps only the low bits that its wide terms leave
    /// alone.
    fn scatter(&mut self, form: &Form, id: Id, signed: bool) -> Step<Form> {
        self.note_cause(Cause::WrapsAround, id);
        let (comparator, ty) = (self.group.comparator, self.expression(id).ty);
        let ((least, most), size) = (numbers(ty, signed), 1 << ty.bits());
        let is_wide = |variable: Variable, coefficient: i128| {
            comparator.at_most(size / 16, self.space.ranges[variable].extent() * coefficient.abs())
        };
        let wide = form.terms.map(|variable, c| if is_wide(variable, c) { c } else { 0 });
        let period = 1 << wide.divisor().trailing_zeros().min(ty.bits());
        if period == 1 || period > MAX_FACTOR {
            return Ok(self.any(least, most));
        }
        let mut low = form.clone();
        low.terms.add_scaled(&wide, -1);
        let range = self.space.range(&low);
        let high = self.any(
            comparator.ceiling(-range.high + least, period),
            comparator.floor(-range.low + most, period),
        );
        let form = low.plus(&high, period);
        self.space.confine(&form, Interval::new(least, most))?;
        Ok(form)
    }

    /// A form with small numbers that is the same modulo two to the width of `id`.
    pub fn reduce(&mut self, mut form: Form, id: Id) -> Form {
        let ty = self.expression(id).ty;
        let small = |number: i128| i128::from(ty.signed(number as u64));
        if form.terms.largest() > numbers(ty, true).1 {
            form.terms = form.terms.map(|_, coefficient| small(coefficient));
        }
        if form.constant.here.unsigned_abs() > 1 << 66 {
            form.constant.here = small(form.constant.here);
        }
        form.constant.slope = form.constant.slope.map(small);
        form.constant = self.group.comparator.tame(form.constant);
        if form.terms.largest() > MAX_FACTOR {
            return self.unknown(id, true);
        }
        if form.terms.len() > MAX_TERMS {
            self.note_cause(Cause::NotLinear, id);
            return self.within(self.space.range(&form), id);
        }
        form
    }

    fn leaf(&mut self, leaf: Op, id: Id) -> Form {
        let ty = self.expression(id).ty;
        match leaf {
            Op::Query(query, axis) => self.query(query, axis.into()),
            _ => match self.group.launch.bits(leaf, ty) {
                Some(bits) => Form::constant(i128::from(ty.signed(bits))),
                None => self.unknown(id, true),
            },
        }
    }

    fn query(&mut self, query: Query, axis: usize) -> Form {
        let range = self.group.launch.range();
        let (whole, global) = (i128::from(range.local[axis]), i128::from(range.global[axis]));
        let (offset, start) = (i128::from(range.offset[axis]), self.group.ids[axis] * whole);
        let size = || self.group.comparator.min(whole.into(), -start + global);
        match query {
            Query::GlobalId => self.query(Query::LocalId, axis).shifted(start + offset),
            Query::LocalId if whole == 1 => Form::constant(0),
            Query::LocalId => {
                let add = || self.space.add(Interval::new(0, size() - 1));
                Form::variable(*self.local_ids[axis].get_or_insert_with(add))
            }
            Query::GroupId => Form::constant(self.group.ids[axis]),
            Query::GlobalSize => Form::constant(global),
            Query::LocalSize => Form::constant(size()),
            Query::EnqueuedLocalSize => Form::constant(whole),
            Query::Groups => Form::constant(i128::from(range.grid()[axis])),
            Query::GlobalOffset => Form::constant(offset),
            Query::Dimensions => Form::constant(i128::from(range.dimensions)),
        }
    }

    /// The least and the greatest value of `form`.
    pub fn ends(&self, form: &Form) -> (i128, i128) {
        let range = self.space.range(form);
        (self.group.comparator.pin(range.low), self.group.comparator.pin(range.high))
    }
}
