//! `atom` and `red`.

use dovetail_ir::{Atomic, Combine, Op, Place, Pure, Rounding, Ty};

use super::floats::{rounded, widened};
use super::memory::{Address, address, ignore_cache_hints, is_ordered, scalars, write_all};
use super::special;
use super::step::Step;
use crate::build::Val;
use crate::error::Result;
use crate::link::Fault;
use crate::syntax::{Kind, StateSpace, Type};

/// The operation of a reduction on integers.
pub fn combine(name: &str, of: Type) -> Option<Combine> {
    Some(match (name, of.is_signed()) {
        _ if !of.is_integer() || of.is_pair => return None,
        ("add", _) => Combine::Add,
        ("and", _) => Combine::And,
        ("or", _) => Combine::Or,
        ("xor", _) => Combine::Xor,
        ("min", true) => Combine::SMin,
        ("min", false) => Combine::UMin,
        ("max", true) => Combine::SMax,
        ("max", false) => Combine::UMax,
        ("inc", false) => Combine::CountUp,
        ("dec", false) => Combine::CountDown,
        _ => return None,
    })
}

fn compare_exchange<'a>(
    pointer: Val<'a>,
    place: Place,
    expected: Val<'a>,
    new: Val<'a>,
) -> Val<'a> {
    pointer.builder.emit(
        Op::Atomic(Atomic::CompareExchange, place),
        new.ty,
        &[pointer, new, expected],
    )
}

pub fn atomic(s: &Step) -> Result {
    let name = s.choice(&["add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"])?;
    let ((of, count), space) = (scalars(s)?, s.modifier(StateSpace::named));
    let first = usize::from(s.opcode() == "atom");
    is_ordered(s);
    s.has("noftz");
    ignore_cache_hints(s, first + 2)?;
    let to = address(s, first, space, of.element().bytes())?;
    let values = s.values(s.operand(first + 1)?, count, of)?;
    let news = if name == "cas" { Some(s.values(s.operand(first + 2)?, count, of)?) } else { None };
    if s.modifiers().contains(&"b128") {
        s.require(count == 2 && matches!(name, "cas" | "exch"))?;
        return write_all(
            s,
            &wide(s, to, news.is_some().then_some(&values), news.as_ref().unwrap_or(&values)),
            false,
        );
    }
    let atomic = match (name, of.element()) {
        ("exch", _) => Some(Atomic::Exchange),
        ("cas", _) => Some(Atomic::CompareExchange),
        ("add", Type::F32) if space != Some(StateSpace::Shared) => {
            Some(Atomic::Apply(Combine::FlushedAdd))
        }
        ("add", Type { kind: Kind::Float, .. }) => Some(Atomic::Apply(Combine::FAdd)),
        ("add", Type { kind: Kind::Brain, .. }) => Some(Atomic::Apply(Combine::BrainAdd)),
        ("min" | "max", _) if of.short().is_some() => None,
        _ => Some(Atomic::Apply(combine(name, of).ok_or_else(|| s.refusal())?)),
    };
    let mut olds = Vec::new();
    for (at, value) in values.iter().enumerate() {
        // Each number of a pair is atomic by itself.
        let half = |half: u32| {
            let (place, value) = (
                to.plus(at as u32 * of.bytes() + 2 * half),
                value.part(of.element().ty, half.into()),
            );
            match (atomic, &news) {
                (_, Some(news)) => {
                    compare_exchange(to.pointer, place, value, news[at].zext(value.ty))
                }
                (Some(atomic), _) => to.pointer.atomic(atomic, place, value),
                _ => extreme(
                    to.pointer,
                    place,
                    of,
                    if name == "min" { Pure::FLeast } else { Pure::FMost },
                    value,
                ),
            }
        };
        olds.push(if of.is_pair { Val::join(&[half(0), half(1)], Ty::I32) } else { half(0) });
    }
    if first == 1 { write_all(s, &olds, false) } else { Ok(()) }
}

fn extreme<'a>(pointer: Val<'a>, place: Place, of: Type, op: Pure, value: Val<'a>) -> Val<'a> {
    let b = pointer.builder;
    let old = b.hold(value);
    b.repeat(|| {
        let guess = b.get(old);
        let new = rounded(of, widened(of, guess).with(op, widened(of, value)), Rounding::Nearest);
        b.set(old, compare_exchange(pointer, place, guess, new));
        b.get(old).differs(guess)
    });
    b.get(old)
}

/// An exchange of 128 bits, by one thread after another. Should another block get between its
/// words, which it can only in a buffer that is polled, the thread faults.
fn wide<'a>(
    s: &Step<'a>,
    to: Address<'a>,
    expected: Option<&Vec<Val<'a>>>,
    new: &[Val<'a>],
) -> [Val<'a>; 2] {
    let (b, places) = (s.b, [to.plus(0), to.plus(8)]);
    let (turn, olds) = (b.hold(b.word(0)), [0, 1].map(|at| b.hold(new[at])));
    b.repeat(|| {
        b.when(b.get(turn).is(special::thread(b)), || {
            let old = places
                .map(|place| to.pointer.atomic(Atomic::Apply(Combine::Or), place, new[0].like(0)));
            let fails = expected.map_or(b.constant(Ty::Bool, 0), |it| {
                old[0].differs(it[0]) | old[1].differs(it[1])
            });
            for at in 0..2 {
                b.set(olds[at], old[at]);
                let found = compare_exchange(
                    to.pointer,
                    places[at],
                    old[at],
                    new[at].unless(fails, old[at]),
                );
                b.when(found.differs(old[at]), || s.kernel.fault(Fault::TornAtomic));
            }
        });
        b.set(turn, b.get(turn) + 1);
        b.get(turn).below(special::threads(b))
    });
    olds.map(|old| b.get(old))
}
