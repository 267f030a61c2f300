//! Algebra on pure operations: constants, identities and cheaper forms. All of it is exact.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::Pure::{self, *};
use crate::ir::{BlockId, Flow, Function, Op, Ty, Value, Values, evaluate, from_float, to_float};

const MAX_DEPTH: u32 = 24;

type Expression = (Pure, Ty, Values);

/// Finds the simplest value for each operation of a function, whose blocks come in order.
pub struct Folder<'a> {
    pub f: &'a mut Function,
    /// Where new instructions go.
    pub block: BlockId,
    flow: &'a Flow,
    line: u32,
    /// Whether the instruction that is being simplified costs nothing.
    free: bool,
    computed: FxHashMap<Expression, SmallVec<[(Value, BlockId); 1]>>,
    /// Rules that are being applied inside one another.
    depth: u32,
}

impl<'a> Folder<'a> {
    pub fn new(f: &'a mut Function, flow: &'a Flow) -> Folder<'a> {
        Folder { f, block: 0, flow, line: 0, free: false, computed: FxHashMap::default(), depth: 0 }
    }

    /// What can stand for `value`, whose operation is `op`. If nothing can, it may stand for others.
    pub fn simplified(&mut self, value: Value, op: Pure) -> Option<Value> {
        let (ty, mut args) = (self.f[value].ty, self.f[value].args.clone());
        (self.line, self.free) = (self.f[value].line, self.f[value].free);
        let other = self.existing(op, ty, &mut args);
        if other.is_none() {
            self.computed.entry((op, ty, args.clone())).or_default().push((value, self.block));
            self.f[value].args = args;
        }
        other
    }

    fn existing(&mut self, op: Pure, ty: Ty, args: &mut Values) -> Option<Value> {
        let rank = |value: Value| (self.f.as_constant(value).is_some(), value);
        if op.commutes() && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
        self.fold(op, ty, args).or_else(|| {
            let earlier = self.computed.get(&(op, ty, args.clone()))?.iter().rev().take(8);
            earlier.copied().find(|(_, at)| self.flow.dominates(*at, self.block)).map(|(v, _)| v)
        })
    }

    /// The simplest value for this operation, which is added to the block if it is new.
    fn make(&mut self, op: Pure, ty: Ty, args: &[Value]) -> Value {
        let mut args = Values::from_slice(args);
        self.existing(op, ty, &mut args).unwrap_or_else(|| {
            let value = self.f.append(self.block, Op::Pure(op), ty, &args, self.line);
            self.f[value].free = self.free;
            self.computed.entry((op, ty, args)).or_default().push((value, self.block));
            value
        })
    }

    /// A simpler value for this operation. A constant operand of a commutative one is the second.
    fn fold(&mut self, op: Pure, ty: Ty, args: &[Value]) -> Option<Value> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let folded = self.constants(op, ty, args).or_else(|| match *args {
            [value] => self.resize(op, ty, value),
            [a, b] => match self.f.as_constant(b) {
                Some(constant) => self.by_constant(op, ty, a, constant),
                None => self.binary(op, ty, a, b),
            },
            [condition, a, b] if op == Select => self.select(ty, condition, a, b),
            _ => None,
        });
        self.depth -= 1;
        folded
    }

    fn with(&mut self, op: Pure, value: Value, constant: u64) -> Value {
        let ty = self.f[value].ty;
        let constant = self.f.constant(ty, constant);
        self.make(op, ty, &[value, constant])
    }

    /// Operands that are all constants, or all but one that chooses between two constants.
    fn constants(&mut self, op: Pure, ty: Ty, args: &[Value]) -> Option<Value> {
        let (mut sides, mut condition) = ([[0; 3]; 2], None);
        for (index, arg) in args.iter().enumerate() {
            let arms = match self.f.operands_of(*arg, Select) {
                Some(&[chooser, a, b]) if condition.replace(chooser).is_none() => [a, b],
                _ => [*arg; 2],
            };
            for (side, arm) in sides.iter_mut().zip(arms) {
                side[index] = self.f.as_constant(arm)?;
            }
        }
        let from = self.f[args[0]].ty;
        let [a, b] = sides.map(|operands| self.f.constant(ty, evaluate(op, ty, from, operands)));
        Some(condition.map_or(a, |condition| self.make(Select, ty, &[condition, a, b])))
    }

    fn resize(&mut self, op: Pure, ty: Ty, value: Value) -> Option<Value> {
        let inner = self.f[value].args.first().copied();
        match (op, self.f[value].op) {
            (Trunc, Op::Argument { .. }) => Some(self.f.leaf(self.f[value].op, ty)),
            (Trunc, Op::Pure(LShr)) => {
                let (whole, bits) = self.f.with_constant(value, LShr)?;
                let Op::Argument { index, offset } = self.f[whole].op else { return None };
                let inside =
                    bits % 8 == 0 && bits + u64::from(ty.bits()) <= self.f[whole].ty.bits().into();
                inside.then(|| {
                    self.f.leaf(Op::Argument { index, offset: offset + bits as u32 / 8 }, ty)
                })
            }
            (Trunc, Op::Pure(extension @ (ZExt | SExt))) => match self.f[inner?].ty.cmp(&ty) {
                std::cmp::Ordering::Less => Some(self.make(extension, ty, &[inner?])),
                std::cmp::Ordering::Equal => inner,
                std::cmp::Ordering::Greater => Some(self.make(Trunc, ty, &[inner?])),
            },
            (Trunc, Op::Pure(Trunc)) | (SExt, Op::Pure(SExt)) => Some(self.make(op, ty, &[inner?])),
            (Flush, Op::Pure(Flush | Flushed(..) | FlushedAdd)) => Some(value),
            (ZExt | SExt, Op::Pure(ZExt)) => Some(self.make(ZExt, ty, &[inner?])),
            _ => None,
        }
    }

    fn by_constant(&mut self, op: Pure, ty: Ty, a: Value, c: u64) -> Option<Value> {
        let power = c.is_power_of_two().then(|| u64::from(c.trailing_zeros()));
        let bits = u64::from(ty.bits());
        Some(match op {
            Add | Sub | Offset | Or | Xor | Shl | LShr | AShr if c == 0 => a,
            Mul | UDiv | SDiv if c == 1 => a,
            And if c == ty.mask() => a,
            Mul | And if c == 0 => self.f.constant(ty, 0),
            Or if c == ty.mask() => self.f.constant(ty, c),
            Shl | LShr | AShr if c >= bits => self.with(op, a, c % bits),
            Sub => self.with(Add, a, c.wrapping_neg()),
            Mul => self.with(Shl, a, power?),
            UDiv => self.with(LShr, a, power?),
            URem => self.with(And, a, power.and(Some(c.wrapping_sub(1)))?),
            FMul if c == from_float(ty, 1.0) => a,
            FDiv => {
                let inverse = 1.0 / to_float(ty, c);
                let exact = inverse.to_bits() << 12 == 0 && (1e-4..1e4).contains(&inverse.abs());
                exact.then(|| self.with(FMul, a, from_float(ty, inverse)))?
            }
            Xor if ty == Ty::Bool && self.f.with_constant(a, Xor).is_none() => {
                let (Op::Pure(compare), &[x, y]) = (self.f[a].op, &self.f[a].args[..]) else {
                    return None;
                };
                let opposites =
                    [(Eq, Ne), (Ne, Eq), (ULt, ULe), (ULe, ULt), (SLt, SLe), (SLe, SLt)];
                let opposite = opposites.into_iter().find(|pair| pair.0 == compare)?.1;
                self.make(opposite, ty, &[y, x])
            }
            Add | Offset | And | Or | Xor => {
                let (x, first) = self.f.with_constant(a, op)?;
                self.with(op, x, evaluate(op, ty, ty, [first, c, 0]))
            }
            // Constants move outwards, where they end as the offset of an access.
            Shl if ty == Ty::I64 => {
                let (x, added) = self.f.with_constant(a, Add)?;
                let shifted = self.with(Shl, x, c);
                self.with(Add, shifted, added << c)
            }
            _ => return None,
        })
    }

    fn binary(&mut self, op: Pure, ty: Ty, a: Value, b: Value) -> Option<Value> {
        Some(match op {
            And | Or | UMin | UMax | SMin | SMax if a == b => a,
            Sub | Xor | Ne | ULt | SLt if a == b => self.f.constant(ty, 0),
            Eq | ULe | SLe if a == b => self.f.constant(ty, 1),
            Shl | LShr | AShr => {
                let (amount, mask) = self.f.with_constant(b, And)?;
                (mask == u64::from(ty.bits() - 1)).then(|| self.make(op, ty, &[a, amount]))?
            }
            Offset => {
                let (operands, constant) = match self.f.with_constant(a, Offset) {
                    Some((base, constant)) => ([base, b], constant),
                    None => {
                        self.f.with_constant(b, Add).map(|(bytes, added)| ([a, bytes], added))?
                    }
                };
                let moved = self.make(Offset, ty, &operands);
                self.with(Offset, moved, constant)
            }
            Or => self.rejoined(ty, a, b).or_else(|| self.rejoined(ty, b, a))?,
            _ => return None,
        })
    }

    /// The value whose halves `low` and `high` put together again, as after a copy in pieces.
    fn rejoined(&mut self, ty: Ty, low: Value, high: Value) -> Option<Value> {
        let (high, shift) = self.f.with_constant(high, Shl)?;
        let (low, high) = (self.f.operands_of(low, ZExt)?[0], self.f.operands_of(high, ZExt)?[0]);
        let half = self.f[low].ty;
        if half.bits() * 2 != ty.bits()
            || shift != u64::from(half.bits())
            || self.f[high].ty != half
        {
            return None;
        }
        if let Op::Argument { index, offset } = self.f[low].op {
            let follows = self.f[high].op == Op::Argument { index, offset: offset + half.bytes() };
            return follows.then(|| self.f.leaf(self.f[low].op, ty));
        }
        let whole = self.f.operands_of(low, Trunc)?[0];
        let upper = self.f.with_constant(self.f.operands_of(high, Trunc)?[0], LShr)?;
        (upper == (whole, shift) && self.f[whole].ty == ty).then_some(whole)
    }

    fn select(&mut self, ty: Ty, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(truth) = self.f.as_constant(condition).or((a == b).then_some(1)) {
            return Some(if truth == 0 { b } else { a });
        }
        if let Some((negated, 1)) = self.f.with_constant(condition, Xor) {
            return Some(self.make(Select, ty, &[negated, b, a]));
        }
        if ty == Ty::Bool {
            let negated = self.with(Xor, condition, 1);
            let (op, operands) = match (self.f.as_constant(a), self.f.as_constant(b)) {
                (_, Some(0)) => (And, [condition, a]),
                (Some(1), _) => (Or, [condition, b]),
                (_, Some(_)) => (Or, [negated, a]),
                (Some(_), _) => (And, [negated, b]),
                _ => (Or, [[condition, a], [negated, b]].map(|pair| self.make(And, ty, &pair))),
            };
            return Some(self.make(op, ty, &operands));
        }
        let (smaller, larger) = match self.f[condition].op {
            Op::Pure(SLt | SLe) => (SMin, SMax),
            Op::Pure(ULt | ULe) => (UMin, UMax),
            _ => return None,
        };
        let compared = &self.f[condition].args[..];
        let op =
            if compared == [a, b] { smaller } else { (compared == [b, a]).then_some(larger)? };
        Some(self.make(op, ty, &[a, b]))
    }
}
