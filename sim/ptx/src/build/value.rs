//! Values, with operators that add instructions.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use dovetail_ir::{Atomic, BlockId, Edge, Exit, Op, Place, Pure, Ty, Value};

use super::builder::Builder;
use super::ssa::Var;

#[derive(Clone, Copy)]
pub struct Val<'b> {
    pub builder: &'b Builder,
    pub value: Value,
    pub ty: Ty,
}

/// A value, or a number that takes the type of the value beside it.
pub trait Beside<'b>: Copy {
    fn beside(self, other: Val<'b>) -> Val<'b>;
}

impl<'b> Beside<'b> for Val<'b> {
    fn beside(self, _: Val<'b>) -> Val<'b> {
        self
    }
}

impl<'b> Beside<'b> for u64 {
    fn beside(self, other: Val<'b>) -> Val<'b> {
        other.builder.constant(other.ty, self)
    }
}

impl Builder {
    pub fn leaf(&self, op: Op, ty: Ty) -> Val<'_> {
        Val { builder: self, value: self.function().leaf(op, ty), ty }
    }

    pub fn constant(&self, ty: Ty, bits: u64) -> Val<'_> {
        self.leaf(Op::Const(bits & ty.mask()), ty)
    }

    pub fn word(&self, bits: u64) -> Val<'_> {
        self.constant(Ty::I32, bits)
    }

    pub fn emit(&self, op: Op, ty: Ty, args: &[Val]) -> Val<'_> {
        let args: Vec<Value> = args.iter().map(|arg| arg.value).collect();
        Val { builder: self, value: self.append(op, ty, &args), ty }
    }

    pub fn get(&self, variable: Var) -> Val<'_> {
        Val { builder: self, value: self.read(variable), ty: variable.ty }
    }

    pub fn set(&self, variable: Var, value: Val) {
        self.write(variable, value.value);
    }

    /// A new variable that starts as `value`.
    pub fn hold(&self, value: Val) -> Var {
        let variable = self.declare(value.ty);
        self.set(variable, value);
        variable
    }

    pub fn branch(&self, condition: Val, target: BlockId) {
        let next = self.new_block();
        self.end(Exit::Branch(condition.value, [Edge::to(target), Edge::to(next)]), next);
    }

    pub fn when<T>(&self, condition: Val, write: impl FnOnce() -> T) -> T {
        let (inside, after) = (self.new_block(), self.new_block());
        self.end(Exit::Branch(condition.value, [Edge::to(inside), Edge::to(after)]), inside);
        let result = write();
        self.go_to(after);
        result
    }

    /// A loop that runs again for as long as `turn` gives true.
    pub fn repeat<'b>(&'b self, turn: impl FnOnce() -> Val<'b>) {
        let header = self.new_block();
        self.go_to(header);
        self.branch(turn(), header);
    }
}

impl<'b> Val<'b> {
    pub fn known(self) -> Option<u64> {
        self.builder.function().as_constant(self.value)
    }

    /// A constant of its type.
    pub fn like(self, bits: u64) -> Val<'b> {
        bits.beside(self)
    }

    pub fn bits(self) -> u64 {
        self.ty.bits().into()
    }

    /// The value of its highest bit.
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn unary(self, op: Pure) -> Val<'b> {
        self.to(op, self.ty)
    }

    pub fn to(self, op: Pure, ty: Ty) -> Val<'b> {
        self.builder.emit(Op::Pure(op), ty, &[self])
    }

    pub fn with(self, op: Pure, other: impl Beside<'b>) -> Val<'b> {
        use Pure::*;
        let other = other.beside(self);
        // The executor's vector loops for these are of whole words.
        let signed = matches!(op, AShr | SLt | SLe | SMin | SMax | SDiv | SRem);
        if self.ty == Ty::I16
            && (signed || matches!(op, Add | Sub | Mul | Shl | LShr | UMin | UMax | UDiv | URem))
        {
            let wide = self.resize(Ty::I32, signed).with(op, other.resize(Ty::I32, signed));
            return if op.compares() { wide } else { wide.zext(Ty::I16) };
        }
        self.builder.emit(
            Op::Pure(op),
            if op.compares() { Ty::Bool } else { self.ty },
            &[self, other],
        )
    }

    /// The first operation if `signed`, and else the second.
    pub fn either(self, signed: bool, ops: [Pure; 2], other: impl Beside<'b>) -> Val<'b> {
        self.with(ops[usize::from(!signed)], other)
    }

    pub fn ternary(self, op: Pure, second: Val, third: Val) -> Val<'b> {
        self.builder.emit(Op::Pure(op), second.ty, &[self, second, third])
    }

    pub fn select(self, yes: Val<'b>, no: impl Beside<'b>) -> Val<'b> {
        self.ternary(Pure::Select, yes, no.beside(yes))
    }

    /// Itself, but `other` where `condition` holds.
    pub fn unless(self, condition: Val<'b>, other: impl Beside<'b>) -> Val<'b> {
        condition.select(other.beside(self), self)
    }

    /// A `Bool` becomes 0 or 1.
    pub fn resize(self, ty: Ty, signed: bool) -> Val<'b> {
        match self.ty {
            own if own == ty => self,
            Ty::Bool => self.select(self.builder.constant(ty, 1), 0),
            own if own > ty => self.to(Pure::Trunc, ty),
            _ => self.to(if signed { Pure::SExt } else { Pure::ZExt }, ty),
        }
    }

    /// Truncates, or extends with zeros.
    pub fn zext(self, ty: Ty) -> Val<'b> {
        self.resize(ty, false)
    }

    pub fn is(self, other: impl Beside<'b>) -> Val<'b> {
        self.with(Pure::Eq, other)
    }

    pub fn differs(self, other: impl Beside<'b>) -> Val<'b> {
        self.with(Pure::Ne, other)
    }

    /// Without signs.
    pub fn below(self, other: impl Beside<'b>) -> Val<'b> {
        self.with(Pure::ULt, other)
    }

    pub fn is_negative(self) -> Val<'b> {
        self.with(Pure::SLt, 0)
    }

    pub fn least(self, other: impl Beside<'b>, signed: bool) -> Val<'b> {
        self.either(signed, [Pure::SMin, Pure::UMin], other)
    }

    pub fn most(self, other: impl Beside<'b>, signed: bool) -> Val<'b> {
        self.either(signed, [Pure::SMax, Pure::UMax], other)
    }

    /// The nearest of the numbers of `bits` bits. It is itself signed, and wider.
    pub fn saturated(self, bits: u64, signed: bool) -> Val<'b> {
        let largest = (1u64 << (bits - u64::from(signed))) - 1;
        self.most(if signed { !largest } else { 0 }, true).least(largest, true)
    }

    pub fn shift_right(self, amount: impl Beside<'b>, signed: bool) -> Val<'b> {
        self.either(signed, [Pure::AShr, Pure::LShr], amount.beside(self).zext(self.ty))
    }

    /// Its `at`th part of type `ty`, from the low end.
    pub fn part(self, ty: Ty, at: u64) -> Val<'b> {
        if at == 0 { self.zext(ty) } else { (self >> (at * u64::from(ty.bits()))).zext(ty) }
    }

    /// `parts` side by side, from the low end. There is at least one.
    pub fn join(parts: &[Val<'b>], ty: Ty) -> Val<'b> {
        let rest = (1..).zip(&parts[1..]);
        rest.fold(parts[0].zext(ty), |low, (at, part)| low | (part.zext(ty) << (at * part.bits())))
    }

    pub fn offset(self, bytes: impl Beside<'b>) -> Val<'b> {
        self.with(Pure::Offset, bytes)
    }

    /// Says that a device would use its fast approximation.
    pub fn relaxed(self) -> Val<'b> {
        self.builder.function()[self.value].relaxed = true;
        self
    }

    pub fn load(self, place: Place, ty: Ty) -> Val<'b> {
        self.builder.emit(Op::Load(place), ty, &[self])
    }

    pub fn store(self, place: Place, value: Val) {
        self.builder.emit(Op::Store(place), Ty::Bool, &[self, value]);
    }

    pub fn atomic(self, atomic: Atomic, place: Place, value: Val) -> Val<'b> {
        self.builder.emit(Op::Atomic(atomic, place), value.ty, &[self, value])
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl<'b, T: Beside<'b>> $operator<T> for Val<'b> {
            type Output = Val<'b>;
            fn $method(self, other: T) -> Val<'b> {
                self.with(Pure::$op, other.beside(self).zext(self.ty))
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr LShr);

impl<'b> Not for Val<'b> {
    type Output = Val<'b>;
    fn not(self) -> Val<'b> {
        self.with(Pure::Xor, u64::MAX)
    }
}

impl<'b> Neg for Val<'b> {
    type Output = Val<'b>;
    fn neg(self) -> Val<'b> {
        self.like(0).with(Pure::Sub, self)
    }
}
