//! Statements of one work-item: assignments and control flow, around those that touch memory.
//!
//! Every function keeps a checksum `h`, which ends in its result. Every loop has a small bound.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use super::expressions::Scope;
use super::types::Type;

/// What all functions of a source share.
#[derive(Default)]
pub struct Unit {
    /// The types that `mix` needs an overload for.
    pub mixed: RefCell<BTreeSet<Type>>,
    labels: Cell<u32>,
}

/// A place in a function where statements can go.
#[derive(Clone)]
pub struct Place<'a> {
    pub scope: Scope<'a>,
    pub unit: &'a Unit,
    /// The statements by which a work-item may leave from here.
    pub exits: Vec<String>,
    /// Makes a statement that touches memory, as far as that is free of races here.
    pub access: Option<&'a dyn Fn(&Place<'_>) -> String>,
    /// The loops around it. Each function declares the counters `i0` to `i3`.
    pub loops: u32,
}

impl<'a> Place<'a> {
    pub fn block(&self, depth: u32, statements: u32) -> String {
        (0..statements).map(|_| self.statement(depth)).collect()
    }

    /// Adds all bits of `value` to the checksum.
    pub fn mix(&self, value: &str, ty: Type) -> String {
        self.unit.mixed.borrow_mut().insert(ty);
        format!("h = mix$(h, {value});\n")
    }

    pub fn mix_all(&self) -> String {
        let own = self.scope.own.map(|ty| self.mix("own[h % 4]", ty));
        self.scope.variables.iter().map(|(name, ty)| self.mix(name, *ty)).chain(own).collect()
    }

    /// The body of a loop, and the name of its counter.
    pub fn in_loop(&self) -> (Place<'a>, String) {
        let (mut inner, counter) = (self.clone(), format!("i{}", self.loops));
        inner.loops += 1;
        inner.scope.counters.extend([counter.clone(), counter.clone()]);
        (inner, counter)
    }

    fn statement(&self, depth: u32) -> String {
        let (scope, choices) = (&self.scope, self.scope.choices);
        let (name, ty) = choices.pick(&scope.variables);
        let inner = || self.block(depth - 1, 1 + choices.below(2));
        match choices.below(if depth == 0 { 12 } else { 20 }) {
            0..=3 if let Some(access) = self.access => access(self),
            4 if !self.exits.is_empty() => {
                let rarely = format!("{} % {}u == 1", scope.index(), 2 + choices.below(5));
                format!("if ({rarely}) {}\n", choices.pick(&self.exits))
            }
            5 if let Some(own) = scope.own => {
                let [from, to] = [(); 2].map(|()| format!("own[{} % 4]", scope.index()));
                format!("{to} = {};\n{}", scope.value(own, 1), self.mix(&from, own))
            }
            6 if ty.lanes > 1 => {
                format!("{} = {};\n", scope.lanes_of(&name, ty, 1), scope.value(ty.scalar(), 2))
            }
            7 if self.loops > 0 => self.accumulation(&name, ty),
            8 => format!("{name} = {};\n", scope.conversion(ty, 1)),
            9 => format!("{name} = {};\n", scope.value(ty, 2)),
            // The old value must count, or a fault in it could go unseen.
            0..=11 => format!("{}{name} = {};\n", self.mix(&name, ty), scope.value(ty, 2)),
            12 => format!("if ({}) {{\n{}}}\n", scope.condition(1), inner()),
            13 | 14 => {
                format!("if ({}) {{\n{}}} else {{\n{}}}\n", scope.condition(1), inner(), inner())
            }
            15 => {
                let case = |label: &str| {
                    format!(
                        "{label}:\n{}{}",
                        self.statement(depth - 1),
                        choices.pick(&["break;\n", "break;\n", ""])
                    )
                };
                let labels = choices.pick(&[
                    ["case 0", "case 1", "default"],
                    ["case 4", "default", "case 1: case 2"],
                    ["case 3", "case 0", "case 2"],
                ]);
                format!("switch ({} % 5) {{\n{}}}\n", scope.index(), labels.map(case).concat())
            }
            _ => self.repetition(depth - 1, &name, ty),
        }
    }

    /// Adds to a variable in a type that holds more, so that the conversion back saturates or rounds.
    fn accumulation(&self, name: &str, ty: Type) -> String {
        let scope = &self.scope;
        let holds_more =
            |wide: &Type| wide.bits > ty.bits || (wide.bits == ty.bits && wide.kind != ty.kind);
        let wide = std::iter::repeat_with(|| Type::with_lanes(scope.choices, ty.lanes))
            .find(holds_more)
            .unwrap();
        let (old, more) = (scope.convert(name, ty, wide), scope.value(wide, 1));
        let sum = if wide.is_float() {
            format!("({old} + {more})")
        } else {
            format!("add_sat({old}, {more})")
        };
        let saturation = if ty.is_float() { "" } else { "_sat" };
        let rounds = ty.is_float() || wide.is_float();
        let rounding =
            if rounds { scope.choices.pick(&["_rte", "_rtz", "_rtp", "_rtn"]) } else { "" };
        format!("{name} = convert_{ty}{saturation}{rounding}({sum});\n")
    }

    /// A loop, which often carries the variable `name` from turn to turn.
    pub fn repetition(&self, depth: u32, name: &str, ty: Type) -> String {
        let (scope, choices) = (&self.scope, self.scope.choices);
        let (mut inner, i) = self.in_loop();
        inner.exits.extend(["break;".to_owned(), "continue;".to_owned()]);
        let body = || inner.block(depth, 1 + choices.below(2));
        let last = || if choices.one_in(3) { body() } else { inner.accumulation(name, ty) };
        let skippable = |part: String| format!("if (!JUMPING) {{\n{part}}}\n");
        // It is worked out again in every turn, from values that the body may change.
        let end = match choices.below(4) {
            0 => format!("{}u", 1 + choices.below(5)),
            1 => "n % 6".to_owned(),
            _ => format!("{} % {}u", scope.index(), choices.pick(&[3, 5, 12])),
        };
        let text = match choices.below(16) {
            0..=7 => format!("for ({i} = 0; {i} < {end}; {i}++) {{\n{}{}}}\n", body(), last()),
            8 | 9 => format!(
                "for ({i} = {end}; {i} > 0; {i} {}) {{\n{}}}\n",
                choices.pick(&["-= 1", "/= 2"]),
                body()
            ),
            10 | 11 => format!("{i} = 0;\nwhile ({i}++ < {end}) {{\n{}{}}}\n", body(), last()),
            12 | 13 => format!("{i} = 0;\ndo {{\n{}{}}} while (++{i} < {end});\n", body(), last()),
            14 => {
                let label =
                    format!("middle{}", self.unit.labels.replace(self.unit.labels.get() + 1));
                let entry = format!("{i} = 0;\nif ({}) GOTO({label});\n", scope.condition(0));
                format!(
                    "{entry}for (; JUMPING || {i} < {end}; {i}++) {{\n{}LABEL({label})\n{}}}\n",
                    skippable(body()),
                    last()
                )
            }
            _ => {
                let cases = format!(
                    "CASE(0) do {{\n{}CASE(1)\n{}CASE(2);\n}}",
                    skippable(body()),
                    skippable(last())
                );
                format!(
                    "{i} = 0;\nSWITCH({} % 4) {{\n{cases} while (++{i} < {end});\n}}\n",
                    scope.index()
                )
            }
        };
        [text, self.mix(name, ty)].concat()
    }
}
