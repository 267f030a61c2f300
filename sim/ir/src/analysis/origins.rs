//! The objects that each value may point into.

use std::ops::{BitOr, BitOrAssign};

use crate::ir::{Function, Object, Op, Pure, Space};

/// A set of objects. Arguments past the 123rd share a bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origins(u128);

impl Origins {
    /// No object.
    pub const NONE: Origins = Origins(0);
    /// The program's global variables.
    pub const GLOBALS: Origins = Origins(1);
    /// Whatever a pointer that was loaded from memory points into.
    pub const LOADED: Origins = Origins(2);
    const PRIVATE: Origins = Origins(4);
    const LOCAL: Origins = Origins(8);
    const CONSTANT: Origins = Origins(16);

    /// What the argument with this index points into.
    pub fn argument(index: usize) -> Origins {
        Origins(1 << (index + 5).min(127))
    }

    /// Whether the sets share an object.
    pub fn meets(self, other: Origins) -> bool {
        self.0 & other.0 != 0
    }

    /// A child's set, in terms of the parent that gave it `arguments`.
    pub(super) fn in_parent(self, arguments: &[Origins]) -> Origins {
        let passed =
            arguments.iter().enumerate().filter(|(at, _)| self.meets(Origins::argument(*at)));
        passed.fold(Origins(self.0 & (Self::GLOBALS | Self::LOADED).0), |all, (_, one)| all | *one)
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

/// Origins pass through all integer arithmetic, since kernels cast pointers to numbers and back.
pub fn find(f: &Function, spaces: &[Option<Space>]) -> Vec<Origins> {
    let start = |op| match op {
        Op::Argument { index, .. } if spaces[index as usize].is_some() => {
            Origins::argument(index as usize)
        }
        Op::Address(Object::Private(_)) => Origins::PRIVATE,
        Op::Address(Object::Local(_)) => Origins::LOCAL,
        Op::Address(Object::Constant(_)) => Origins::CONSTANT,
        Op::Address(Object::Globals) => Origins::GLOBALS,
        Op::Load(_) | Op::Atomic(..) => Origins::LOADED,
        _ => Origins::NONE,
    };
    let mut origins: Vec<Origins> = f.values.iter().map(|inst| start(inst.op)).collect();
    let mut users = vec![Vec::new(); f.values.len()];
    for (user, sources) in f.sources().iter().enumerate() {
        let carried = match f.values[user].op {
            Op::Pure(Pure::Offset) => sources.len().min(1),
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
    origins
}
