//! The objects that each value may point into.

use std::ops::{BitOr, BitOrAssign};

use crate::ir::{Function, Inst, Object, Op, Pure, Space, Ty, WarpOp};

/// A set of objects. Arguments past the 122nd share a bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origins(u128);

impl Origins {
    /// No object.
    pub const NONE: Origins = Origins(0);
    /// The program's global variables.
    pub const GLOBALS: Origins = Origins(1);
    /// Whatever a pointer that was loaded from memory points into.
    pub const LOADED: Origins = Origins(2);
    /// Beside `LOADED`: the pointer may have been stored before the launch, and lead into any argument.
    pub const EARLIER: Origins = Origins(32);
    /// Every object.
    pub const ANY: Origins = Origins(u128::MAX);
    const PRIVATE: Origins = Origins(4);
    const LOCAL: Origins = Origins(8);
    const CONSTANT: Origins = Origins(16);

    /// What the argument with this index points into.
    pub fn argument(index: usize) -> Origins {
        Origins(1 << (index + 6).min(127))
    }

    /// Whether the sets share an object.
    pub fn meets(self, other: Origins) -> bool {
        self.0 & other.0 != 0
    }

    /// The objects that an access through a pointer of these origins may go to.
    pub fn reach(self) -> Origins {
        if self == Self::NONE || self.meets(Self::LOADED) { Self::ANY } else { self }
    }

    /// A child's set, in terms of the parent that gave it `arguments`.
    pub(super) fn in_parent(self, arguments: &[Origins]) -> Origins {
        let passed =
            arguments.iter().enumerate().filter(|(at, _)| self.meets(Origins::argument(*at)));
        passed.fold(
            Origins(self.0 & (Self::GLOBALS | Self::LOADED | Self::EARLIER).0),
            |all, (_, one)| all | *one,
        )
    }

    /// The one space of all these objects, or else the generic one.
    pub(super) fn space(self, arguments: &[Option<Space>]) -> Space {
        let fixed = [
            (Self::GLOBALS, Space::Global),
            (Self::LOADED, Space::Generic),
            (Self::PRIVATE, Space::Private),
            (Self::LOCAL, Space::Local),
            (Self::CONSTANT, Space::Constant),
        ];
        let given = (0..).zip(arguments).filter_map(|(at, s)| Some((Origins::argument(at), (*s)?)));
        let spaces = fixed.into_iter().chain(given).filter(|(object, _)| self.meets(*object));
        let common = spaces.map(|(_, s)| s).reduce(|a, b| if a == b { a } else { Space::Generic });
        common.unwrap_or(Space::Generic)
    }
}

impl BitOr for Origins {
    type Output = Origins;
    fn bitor(self, other: Origins) -> Origins {
        Origins(self.0 | other.0)
    }
}

impl BitOrAssign for Origins {
    fn bitor_assign(&mut self, other: Origins) {
        self.0 |= other.0;
    }
}

/// Origins pass through all integer arithmetic, since kernels cast pointers to numbers and back. A
/// load narrower than `least_pointer_part` gives no part of a pointer from before the launch.
pub fn find(f: &Function, spaces: &[Option<Space>], least_pointer_part: Ty) -> Vec<Origins> {
    let start = |inst: &Inst| match inst.op {
        Op::Argument { index, .. } if spaces[index as usize].is_some() => {
            Origins::argument(index as usize)
        }
        Op::Address(Object::Private(_)) => Origins::PRIVATE,
        Op::Address(Object::Local(_)) => Origins::LOCAL,
        Op::Address(Object::Constant(_)) => Origins::CONSTANT,
        Op::Address(Object::Globals) => Origins::GLOBALS,
        Op::Load(place) | Op::Atomic(_, place)
            if inst.ty >= least_pointer_part
                && !matches!(place.space, Space::Private | Space::Local) =>
        {
            Origins::LOADED | Origins::EARLIER
        }
        Op::Load(_) | Op::Atomic(..) => Origins::LOADED,
        Op::Part(_) if least_pointer_part < Ty::I64 => Origins::LOADED | Origins::EARLIER,
        _ => Origins::NONE,
    };
    let mut origins: Vec<Origins> = f.values.iter().map(start).collect();
    let mut users = vec![Vec::new(); f.values.len()];
    for (user, sources) in f.sources().iter().enumerate() {
        let carried = match f.values[user].op {
            Op::Pure(Pure::Offset) | Op::Warp(WarpOp::Shuffle) => sources.len().min(1),
            Op::Pure(op) if op.compares() => 0,
            Op::Pure(_) | Op::Param | Op::Collective { .. } => sources.len(),
            _ => 0,
        };
        sources[..carried].iter().for_each(|source| users[source.index()].push(user));
    }
    let mut pending: Vec<usize> = (0..origins.len()).filter(|at| origins[*at].0 != 0).collect();
    while let Some(value) = pending.pop() {
        for user in &users[value] {
            let wider = origins[*user] | origins[value];
            if std::mem::replace(&mut origins[*user], wider) != wider {
                pending.push(*user);
            }
        }
    }
    // An address made from a plain number, as in a struct that was passed by value.
    for access in f.instructions().filter(|value| f[*value].op.place().is_some()) {
        let address = &mut origins[f[access].args[0].index()];
        if *address == Origins::NONE {
            *address = Origins::LOADED | Origins::EARLIER;
        }
    }
    origins
}
