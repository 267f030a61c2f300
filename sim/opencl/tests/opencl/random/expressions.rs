//! Expressions without side effects, whose values OpenCL defines to the last bit.
//!
//! Signed integers wrap by way of unsigned ones, and no divisor is 0 or -1. Floats meet only
//! operations that are correctly rounded. A NaN may arise, but its bits never show.

use super::choices::Choices;
use super::types::{Kind, Type};

/// A function without side effects. Several may have one name.
#[derive(Clone)]
pub struct Helper {
    pub name: String,
    pub result: Type,
    pub parameters: Vec<Type>,
}

/// What an expression can name.
#[derive(Clone)]
pub struct Scope<'a> {
    pub choices: &'a Choices,
    /// What may be assigned.
    pub variables: Vec<(String, Type)>,
    /// Small `uint`s that may only be read: ids, loop counters and arguments.
    pub counters: Vec<String>,
    /// The type of the private array `own`, which has 4 elements.
    pub own: Option<Type>,
    pub helpers: Vec<Helper>,
}

impl Scope<'_> {
    /// An expression of exactly the type `ty`, which binds as tightly as a cast.
    pub fn value(&self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let (choices, same) = (self.choices, || self.value(ty, depth));
        match choices.below(14) {
            0 => self.leaf(ty),
            1..=3 => self.conversion(ty, depth),
            4 => self.rearranged(ty, depth),
            5 if choices.one_in(2) => self.selection(ty, depth),
            5 => format!("(({ty})({} ? {} : {}))", self.condition(depth), same(), same()),
            6 | 7 if let Some(helper) = choices.find(&self.helpers, |it| it.result == ty) => {
                self.call(helper, depth)
            }
            _ if ty.is_float() => self.float_operation(ty, depth),
            8..=10 => self.integer_function(ty, depth),
            _ => self.integer_operation(ty, depth),
        }
    }

    pub fn call(&self, helper: &Helper, depth: u32) -> String {
        let arguments = helper.parameters.iter().map(|ty| self.value(*ty, depth));
        format!("{}({})", helper.name, arguments.collect::<Vec<_>>().join(", "))
    }

    /// A scalar truth value, on which work-items often differ.
    pub fn condition(&self, depth: u32) -> String {
        let choices = self.choices;
        let relation = choices.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match choices.below(if depth == 0 { 6 } else { 8 }) {
            0 => format!("({} {relation} {})", self.counter(), self.counter()),
            1 => format!("({} {relation} {}u)", self.counter(), choices.below(40)),
            2 => format!("({} % {}u != 0)", self.index(), 2 + choices.below(4)),
            3 => format!("({} & {}u)", self.value(Type::UINT, depth), 1 << choices.below(8)),
            4 | 5 => {
                let ty = choices.pick(&self.variables).1;
                let reduce = if ty.lanes > 1 { choices.pick(&["any", "all"]) } else { "" };
                format!("{reduce}({} {relation} {})", self.value(ty, depth), self.leaf(ty))
            }
            _ => {
                let join = choices.pick(&["&&", "||", "&& !"]);
                format!("({} {join} {})", self.condition(depth - 1), self.condition(depth - 1))
            }
        }
    }

    /// A `uint`, mostly of a form that the access analysis follows.
    pub fn index(&self) -> String {
        let (choices, [a, b]) = (self.choices, [self.counter(), self.counter()]);
        let (factor, offset) = (choices.pick(&[1, 1, 2, 3, 4, 16, 33]), choices.below(9));
        match choices.below(10) {
            0 | 1 => format!("({a} * {factor}u + {b})"),
            2 | 3 => format!("({a} * {factor}u + {offset}u)"),
            4 => format!("({a} + {b} - {offset}u)"),
            5 => format!("({a} / {factor}u + {b} % {}u)", offset + 1),
            6 => format!(
                "((uint)({})({a} * {factor}u - {b}))",
                choices.pick(&["uchar", "char", "short"])
            ),
            7 => format!("({a} {} {b})", choices.pick(&["^", "&", "|", "*", "<<"])),
            _ => self.value(Type::UINT, 1),
        }
    }

    /// A conversion to `to`, with any rounding and saturation.
    pub fn conversion(&self, to: Type, depth: u32) -> String {
        let choices = self.choices;
        let known =
            choices.find(&self.variables, |(_, ty)| ty.lanes == to.lanes && !choices.one_in(3));
        let from = known.map_or_else(|| Type::with_lanes(choices, to.lanes), |(_, ty)| *ty);
        self.convert(&self.value(from, depth), from, to)
    }

    pub fn convert(&self, value: &str, from: Type, to: Type) -> String {
        let choices = self.choices;
        let rounding = choices.pick(&["", "_rte", "_rtz", "_rtp", "_rtn"]);
        let is_cast = to.lanes == 1 && choices.one_in(3);
        match (from.is_float(), to.is_float()) {
            (_, true) | (false, false) if is_cast => format!("(({to}){value})"),
            (_, true) => format!("convert_{to}{rounding}({value})"),
            (false, false) => {
                format!("convert_{to}{}({value})", choices.pick(&["", "_sat", "_sat"]))
            }
            (true, false) if choices.one_in(3) => {
                let least = if to.kind == Kind::Signed { -126 } else { 0 };
                let fitting = format!("fmin(fmax({value}, ({from})({least})), ({from})(126))");
                if is_cast {
                    format!("(({to}){fitting})")
                } else {
                    format!("convert_{to}{rounding}({fitting})")
                }
            }
            (true, false) => format!("convert_{to}_sat{rounding}({value})"),
        }
    }

    fn counter(&self) -> String {
        self.choices.pick(&self.counters)
    }

    fn leaf(&self, ty: Type) -> String {
        let choices = self.choices;
        let variable = choices.find(&self.variables, |(_, other)| *other == ty);
        match (choices.below(8), variable) {
            (0, _) => self.constant(ty),
            (1, _) => format!("(({ty})({}){})", ty.scalar(), self.counter()),
            (2, _) if self.own == Some(ty) => format!("own[{} % 4]", self.counter()),
            (_, Some((name, _))) => name.clone(),
            (_, None) => {
                match choices.find(&self.variables, |(_, other)| other.lanes == ty.lanes) {
                    Some((name, other)) => self.convert(name, *other, ty),
                    None => {
                        let (name, other) = choices.pick(&self.variables);
                        let lane = self.lanes_of(&name, other, 1);
                        format!("(({ty}){})", self.convert(&lane, other.scalar(), ty.scalar()))
                    }
                }
            }
        }
    }

    pub fn constant(&self, ty: Type) -> String {
        let choices = self.choices;
        let lane = |_| {
            if ty.is_float() {
                let numbers = [
                    "0.0",
                    "-0.5",
                    "1.5",
                    "2.5",
                    "-20.72",
                    "0.1",
                    "255.5",
                    "16777217.0",
                    "-3e9",
                    "1e19",
                    "1e-40",
                ];
                return format!(
                    "{}{}",
                    choices.pick(&numbers),
                    if ty.bits == 32 { "f" } else { "" }
                );
            }
            let (sign, small) = (1u64 << (ty.bits - 1), u64::from(choices.below(9)));
            let bits = choices.pick(&[small, small, !small, sign, sign - 1, 100, choices.bits()]);
            format!("({}){:#x}", ty.scalar(), bits & (u64::MAX >> (64 - ty.bits)))
        };
        let lanes = if choices.one_in(2) { 1 } else { ty.lanes };
        format!("(({ty})({}))", (0..lanes).map(lane).collect::<Vec<_>>().join(", "))
    }

    /// Any `count` lanes of `value`, or all of it if it is a scalar.
    pub fn lanes_of(&self, value: &str, ty: Type, count: u32) -> String {
        let lanes: String = (0..count).map(|_| self.choices.below(ty.lanes).to_string()).collect();
        if ty.lanes == 1 { value.to_owned() } else { format!("{value}.s{lanes}") }
    }

    fn rearranged(&self, ty: Type, depth: u32) -> String {
        let choices = self.choices;
        let other = Type { lanes: choices.pick(&[2, 3, 4]), ..ty };
        let bits = choices.pick(&[8, 16, 32, 64]);
        let alike = Type { kind: Kind::Unsigned, bits, lanes: ty.bytes() * 8 / bits };
        match choices.below(4) {
            0 if ty.lanes > 1 => {
                let lanes: Vec<_> = (0..ty.lanes).map(|_| self.leaf(ty.scalar())).collect();
                format!("(({ty})({}))", lanes.join(", "))
            }
            1 if ![1, 3].contains(&ty.lanes) => {
                format!("shuffle({}, {})", self.value(ty, depth), self.leaf(ty.unsigned()))
            }
            2 if !ty.is_float() && ty.lanes != 3 && (1..=8).contains(&alike.lanes) => {
                format!("as_{ty}({})", self.value(alike, depth))
            }
            _ => self.lanes_of(&self.value(other, depth), other, ty.lanes),
        }
    }

    fn selection(&self, ty: Type, depth: u32) -> String {
        let [a, b, c] = [depth, 0, 0].map(|depth| self.value(ty, depth));
        let mask = Type { kind: Kind::Signed, ..ty };
        format!("select({a}, {b}, ({mask})({c} < {}))", self.leaf(ty))
    }

    fn float_operation(&self, ty: Type, depth: u32) -> String {
        let (choices, [a, b]) = (self.choices, [(); 2].map(|()| self.value(ty, depth)));
        match choices.below(9) {
            0 => format!(
                "{}({a})",
                choices.pick(&["fabs", "floor", "ceil", "rint", "trunc", "round"])
            ),
            // Adding 0 hides which of two zeros was chosen.
            1 => format!("({}({a}, {b}) + 0)", choices.pick(&["fmin", "fmax"])),
            2 => format!("fma({a}, {b}, {})", self.leaf(ty)),
            3 => format!("(-{a})"),
            4 if ty.bits == 64 => format!("({a} / {b})"),
            _ => format!("({a} {} {b})", choices.pick(&["+", "-", "*"])),
        }
    }

    fn integer_function(&self, ty: Type, depth: u32) -> String {
        let (choices, [a, b]) = (self.choices, [(); 2].map(|()| self.value(ty, depth)));
        match choices.below(8) {
            0 => format!("{}({a})", choices.pick(&["clz", "popcount"])),
            1 if choices.one_in(2) => {
                // PoCL overflows where the difference does not fit the signed type.
                let halve = if ty.kind == Kind::Signed && ty.bits >= 32 { " / 2" } else { "" };
                format!("as_{ty}(abs_diff({a}{halve}, {b}{halve}))")
            }
            1 => format!("as_{ty}(abs(({ty})({a} | ({ty})1)))"),
            2 => {
                format!("{}({a}, {b}, {})", choices.pick(&["bitselect", "mad_sat"]), self.leaf(ty))
            }
            3 => format!("clamp({a}, ({ty}){}, ({ty}){})", choices.below(9), 9 + choices.below(99)),
            4 if ty.bits > 8 => {
                let half = Type { bits: ty.bits / 2, ..ty };
                format!("upsample({}, {})", self.value(half, depth), self.leaf(half.unsigned()))
            }
            _ => {
                let names =
                    ["add_sat", "sub_sat", "hadd", "rhadd", "mul_hi", "rotate", "min", "max"];
                format!("{}({a}, {b})", choices.pick(&names))
            }
        }
    }

    fn integer_operation(&self, ty: Type, depth: u32) -> String {
        let (choices, [a, b]) = (self.choices, [(); 2].map(|()| self.value(ty, depth)));
        let wrapping = choices.pick(&["+", "+", "-", "*", "<<"]);
        let result = match choices.below(9) {
            0 => format!("{a} {} {b}", choices.pick(&["&", "|", "^", "^ ~", ">>", ">>"])),
            1 => {
                let divisor = match choices.below(3) {
                    0 => format!("({ty}){}", choices.pick(&[1, 2, 3, 7, 8, 100])),
                    1 if ty.kind == Kind::Signed => format!("min({b}, ({ty})(-2))"),
                    _ => format!("max({b}, ({ty})1)"),
                };
                format!("{a} {} {divisor}", choices.pick(&["/", "%"]))
            }
            // C's promotions, between types so narrow that the result fits an `int`.
            2 | 3 if ty.lanes == 1 => {
                let narrow = |bits| {
                    let kind = choices.pick(&[Kind::Signed, Kind::Unsigned]);
                    self.value(Type { kind, bits, lanes: 1 }, depth)
                };
                format!("{} {} {}", narrow(16), choices.pick(&["+", "-", "*", "<", "&"]), narrow(8))
            }
            4 if ty.lanes == 1 => self.condition(depth),
            _ if ty.lanes == 1 => {
                let wide = Type { bits: ty.bits.max(32), ..ty.unsigned() };
                format!("({wide}){a} {wrapping} {b}")
            }
            _ => format!("as_{ty}(as_{0}({a}) {wrapping} as_{0}({b}))", ty.unsigned()),
        };
        format!("(({ty})({result}))")
    }
}
