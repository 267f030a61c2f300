//! OpenCL C's numbers and vectors.

use std::fmt;

use super::choices::Choices;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
    pub lanes: u32,
}

impl Type {
    pub const UINT: Type = Type { kind: Kind::Unsigned, bits: 32, lanes: 1 };
    pub const INT: Type = Type { kind: Kind::Signed, ..Type::UINT };

    pub fn any(choices: &Choices) -> Type {
        Type::with_lanes(choices, choices.pick(&[1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 4, 8]))
    }

    pub fn with_lanes(choices: &Choices, lanes: u32) -> Type {
        match choices.pick(&[
            Kind::Signed,
            Kind::Signed,
            Kind::Unsigned,
            Kind::Unsigned,
            Kind::Float,
        ]) {
            Kind::Float => Type { kind: Kind::Float, bits: choices.pick(&[32, 32, 64]), lanes },
            kind => Type { kind, bits: choices.pick(&[8, 16, 32, 32, 64]), lanes },
        }
    }

    /// One for global memory. OpenCL leaves open whether an access touches a fourth lane of three.
    pub fn stored(choices: &Choices) -> Type {
        let mut types = std::iter::repeat_with(|| Type::any(choices));
        types.find(|ty| ty.lanes != 3 && ty.bytes() <= 16).unwrap()
    }

    pub fn bytes(self) -> u32 {
        self.bits / 8 * self.lanes.next_power_of_two()
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn scalar(self) -> Type {
        Type { lanes: 1, ..self }
    }

    pub fn unsigned(self) -> Type {
        Type { kind: Kind::Unsigned, ..self }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let integer = ["char", "short", "int", "long"][self.bits.ilog2() as usize - 3];
        match self.kind {
            Kind::Signed => write!(f, "{integer}"),
            Kind::Unsigned => write!(f, "u{integer}"),
            Kind::Float => write!(f, "{}", if self.bits == 32 { "float" } else { "double" }),
        }?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}
