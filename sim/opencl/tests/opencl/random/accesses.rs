//! Statements that touch global and local memory, in bounds and without races.
//!
//! `a` and `b` are only read. In `out`, each work-item has a slot of a few elements; between two
//! barriers it either has one slot of its group to itself, or reads any. Each access to global
//! memory has a `MARK`, and each value that is loaded enters the checksum, so that no load is dead.

use std::cell::Cell;

use super::statements::Place;
use super::types::Type;

/// The counters are in sections of 8, and all atomics on one section commute.
const SECTIONS: [&[&str]; 6] = [
    &["atomic_add(@, #)", "atomic_sub(@, #)", "atomic_inc(@)", "atomic_dec(@)"],
    &["atomic_min((volatile global int*)(@), (int)#)"],
    &["atomic_max(@, #)"],
    &["atomic_and(@, #)"],
    &["atomic_or(@, #)"],
    &["atomic_xor(@, #)"],
];
/// With a last section of 64-bit sums.
pub const COUNTER_BYTES: u32 = 256;

/// A pointer to data that the launch only reads. Its length in bytes is `{name}_bytes`.
#[derive(Clone)]
pub struct Input {
    pub name: &'static str,
    /// The element's type as it is spelled.
    pub element: String,
    /// What may be loaded of an element: the whole, or each field.
    pub parts: Vec<(String, Type)>,
}

impl Input {
    pub fn parameters(&self) -> String {
        format!("global const {0}* {1}, uint {1}_bytes", self.element, self.name)
    }

    /// A sum over a row whose length differs much between work-items, as in a sparse matrix.
    fn sum(&self, place: &Place<'_>) -> String {
        let (scope, name) = (&place.scope, self.name);
        let is_integer = |part: &&(String, Type)| part.1.lanes == 1 && !part.1.is_float();
        let Some((part, ty)) = scope.choices.find(&self.parts, is_integer) else {
            return self.load(place);
        };
        let element = format!("{name}[min(j, {name}_bytes / (uint)sizeof(*{name}) - 1)]{part}");
        let (start, len) = (scope.index(), format!("{} % 7 == 0 ? 30 : 2", scope.index()));
        format!(
            "{{\nuint sum = 0;\nfor (uint j = {start} % 999, stop = j + ({len}); j < stop; j++) {{\n\
             MARK(&{element}, {}, READ);\nsum += {element};\n}}\n{}}}\n",
            ty.bytes(),
            place.mix("sum", Type::UINT)
        )
    }

    pub fn load(&self, place: &Place<'_>) -> String {
        let (choices, name) = (place.scope.choices, self.name);
        let (part, ty) = choices.pick(&self.parts);
        let is_plain = part.is_empty() && ty.lanes == 1;
        let lanes = if is_plain { choices.pick(&[1, 1, 1, 2, 3, 4]) } else { 1 };
        let last = format!("({name}_bytes / (uint)sizeof(*{name}) - {lanes})");
        let index = place.scope.index();
        let (guard, index) = match choices.below(5) {
            0 => (String::new(), format!("{index} % ({last} + 1)")),
            1 => (String::new(), format!("min({index}, {last})")),
            2 => (String::new(), format!("clamp((int){index}, 0, (int){last})")),
            _ => (format!("if ({index} <= {last}) "), index),
        };
        let element = format!("{name}[{index}]{part}");
        let (value, ty) = match lanes {
            1 => (element.clone(), ty),
            _ => (format!("vload{lanes}(0, &{element})"), Type { lanes, ..ty }),
        };
        let bytes = ty.bits / 8 * ty.lanes;
        format!("{guard}{{\nMARK(&{element}, {bytes}, READ);\n{}}}\n", take(place, &value, ty))
    }
}

/// Puts `value` in the checksum and in some variable.
fn take(place: &Place<'_>, value: &str, ty: Type) -> String {
    let scope = &place.scope;
    let keep = match scope.choices.find(&scope.variables, |(_, other)| other.lanes == ty.lanes) {
        Some((name, other)) if *other == ty => format!("{name} = t;\n"),
        Some((name, other)) => format!("{name} = {};\n", scope.convert("t", ty, *other)),
        None => String::new(),
    };
    format!("{ty} t = {value};\n{}{}{keep}", without_nan(ty), place.mix("t", ty))
}

fn without_nan(ty: Type) -> String {
    if ty.is_float() { format!("t = t == t ? t : ({ty})1;\n") } else { String::new() }
}

/// Where the work-items of a kernel have their slots in `out`, from the element `first` on.
#[derive(Clone, Copy)]
pub struct Slots {
    pub element: Type,
    /// The elements of a slot that may be written.
    pub width: u32,
    /// Those and the ones after them, which all may read.
    pub stride: u32,
    /// Whether a slot's elements lie one in each plane, and not side by side.
    pub planar: bool,
}

/// What a work-item may do with memory that its group shares, until the next barrier.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    /// Read and write its own part.
    Own,
    /// Read any part.
    Read,
    /// The same as `Own`, and update the tallies atomically.
    Update,
}

/// The memory of one kernel.
pub struct Memory {
    pub inputs: [Input; 2],
    pub slots: Slots,
    pub has_atomics: bool,
    /// The type of `tile`, which has an element for each work-item. With it come the tallies.
    pub tile: Option<Type>,
    /// Of `out`, and of local memory.
    pub sharing: Cell<[Sharing; 2]>,
}

impl Memory {
    pub fn access(&self, place: &Place<'_>) -> String {
        let (scope, choices) = (&place.scope, place.scope.choices);
        match choices.below(12) {
            0 if self.has_atomics => atomic(place),
            1..=3 if let Some(ty) = self.tile => self.local(place, ty),
            4 => format!("s = change$(s, &h, a, a_bytes, {} TWIN_ARGUMENTS);\n", scope.index()),
            5 => choices.pick(&self.inputs).sum(place),
            6 | 7 => choices.pick(&self.inputs).load(place),
            8 | 9 => self.reload(place),
            _ if self.sharing.get()[0] == Sharing::Read => self.reload(place),
            _ => self.store(place),
        }
    }

    fn element(&self, slot: &str, within: &str) -> String {
        match self.slots.planar {
            true => format!("out[first + ({within}) * items + {slot}]"),
            false => format!("out[first + {slot} * {}u + {within}]", self.slots.stride),
        }
    }

    /// Some element of a slot that may be written.
    fn within(&self, place: &Place<'_>) -> String {
        let (scope, width) = (&place.scope, self.slots.width);
        match scope.choices.one_in(3) {
            true => format!("{} % {width}u", scope.index()),
            false => format!("{}u", scope.choices.below(width)),
        }
    }

    pub fn store(&self, place: &Place<'_>) -> String {
        let Slots { element: ty, width, planar, .. } = self.slots;
        let is_vector = ty.lanes == 1 && width > 1 && !planar && place.scope.choices.one_in(3);
        let (ty, target) = match is_vector {
            true => (Type { lanes: width, ..ty }, self.element("mine", "0")),
            false => (ty, self.element("mine", &self.within(place))),
        };
        let store = if is_vector {
            format!("vstore{width}(t, 0, &{target})")
        } else {
            format!("{target} = t")
        };
        let (value, bytes) = (place.scope.value(ty, 1), ty.bits / 8 * ty.lanes);
        format!(
            "{{\n{ty} t = {value};\n{}MARK(&{target}, {bytes}, WRITE);\n{store};\n}}\n",
            without_nan(ty)
        )
    }

    fn reload(&self, place: &Place<'_>) -> String {
        let (Slots { element: ty, width, stride, .. }, scope) = (self.slots, &place.scope);
        let source = if stride > width && scope.choices.one_in(2) {
            self.element(&format!("{} % items", scope.index()), &format!("{width}u"))
        } else if self.sharing.get()[0] == Sharing::Read {
            self.element(&format!("SLOT({} % size)", scope.index()), &self.within(place))
        } else {
            self.element("mine", &self.within(place))
        };
        format!("{{\nMARK(&{source}, {}, READ);\n{}}}\n", ty.bytes(), take(place, &source, ty))
    }

    fn local(&self, place: &Place<'_>, ty: Type) -> String {
        let (scope, sharing) = (&place.scope, self.sharing.get()[1]);
        let read = |value: &str, ty| format!("{{\n{}}}\n", take(place, value, ty));
        match (sharing, scope.choices.below(3)) {
            (Sharing::Update, 0 | 1) => {
                let (update, first) = scope.choices.pick(&[("add", 0), ("sub", 0), ("max", 2)]);
                format!(
                    "atomic_{update}(tally + {first} + {} % 2, {});\n",
                    scope.index(),
                    scope.value(Type::UINT, 1)
                )
            }
            (Sharing::Read, 0) => read(&format!("tally[{} % 4]", scope.index()), Type::UINT),
            (Sharing::Read, _) => read(&format!("tile[{} % size]", scope.index()), ty),
            (Sharing::Own, 0) => read("tile[l]", ty),
            _ => format!("tile[l] = {};\n", scope.value(ty, 1)),
        }
    }
}

pub fn atomic(place: &Place<'_>) -> String {
    let scope = &place.scope;
    let (section, index) = (scope.choices.below(SECTIONS.len() as u32 + 1), scope.index());
    let (counter, ty, update) = match SECTIONS.get(section as usize) {
        Some(updates) => {
            (format!("counters + {}", section * 8), Type::UINT, scope.choices.pick(updates))
        }
        None => (
            "(global ulong*)counters + 24".to_owned(),
            Type { bits: 64, ..Type::UINT },
            "atom_add(@, #)",
        ),
    };
    let counter = format!("{counter} + {index} % 8");
    let update = update.replace('@', &counter).replace('#', &scope.value(ty, 1));
    format!("MARK({counter}, {}, UPDATE);\n{update};\n", ty.bytes())
}
