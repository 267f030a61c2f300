//! A summary in words. Expressions are multiplied out, and changes of width are left out.

use std::cell::{Cell, RefCell};
use std::fmt;

use dovetail_model::AccessKind;
use rustc_hash::FxHashMap;

use super::expression::{Id, Node};
use super::form::gcd;
use super::summary::{Address, Growth, Site, Summary, Target};
use crate::ir::{Conversion, ImageQuery, Number, Object, Op, Pure, Query, Ty, to_float};
use crate::parameter::ParameterKind;

/// Operations shown for one expression, and terms of a product that is multiplied out, at most.
const MAX_SHOWN: u32 = 160;
const MAX_TERMS: usize = 16;
/// Bytes of one factor, at most.
const MAX_TEXT: usize = 400;

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "kernel {}", self.kernel.name)?;
        let mut targets: Vec<Target> =
            self.sites.iter().flat_map(|site| site.targets.clone()).collect();
        targets.sort_unstable();
        targets.dedup();
        if targets.is_empty() {
            writeln!(out, "  touches no buffer")?;
        }
        for target in targets {
            writeln!(out, "  {}", self.name(target))?;
            let mut context = Vec::new();
            for site in self.sites.iter().filter(|site| site.targets.contains(&target)) {
                let own = self.context(site);
                let shared = own.iter().zip(&context).take_while(|(a, b)| a == b).count();
                let indent = |depth: usize| "  ".repeat(depth + 2);
                for (depth, line) in own.iter().enumerate().skip(shared) {
                    writeln!(out, "{}{line}", indent(depth))?;
                }
                let place = self.kernel.place(site.line);
                writeln!(out, "{}{}  ({place})", indent(own.len()), self.action(site, target))?;
                if let Some(cause) = self.cause(site) {
                    writeln!(out, "{}widened: {}", indent(own.len() + 1), self.describe(cause))?;
                }
                context = own;
            }
        }
        Ok(())
    }
}

impl Summary {
    fn name(&self, target: Target) -> String {
        let index = match target {
            Target::Argument(index) => index,
            Target::Variables => return "the program's variables".to_owned(),
            Target::Allocations => return "any allocation".to_owned(),
        };
        match self.parameters.get(index as usize) {
            Some(parameter) if !parameter.name.is_empty() => parameter.name.clone(),
            _ => format!("argument{index}"),
        }
    }

    /// The loops and the guard under which `site` happens, a line each.
    fn context(&self, site: &Site) -> Vec<String> {
        let mut lines = Vec::new();
        let unknown = |index: &usize| self.expressions[self.recurrences[*index].id].data.is_some();
        let shown =
            |index: &usize| !unknown(index) || self.recurrences[*index].growth != Growth::Irregular;
        for index in self.recurrences_under(site.expressions()).into_iter().filter(shown) {
            let recurrence = &self.recurrences[index];
            let [name, first, next] = [recurrence.id, recurrence.first, recurrence.next]
                .map(|id| Printer::new(self).text(id));
            lines.push(format!("for {name} = {first}, then {next}"));
        }
        let conjuncts = self.expressions.conjuncts(site.guard).into_iter();
        let guard: Vec<String> =
            conjuncts.map(|(id, truth)| Printer::new(self).condition(id, truth)).collect();
        lines.extend((!guard.is_empty()).then(|| format!("if {}", guard.join(" and "))));
        lines
    }

    fn action(&self, site: &Site, target: Target) -> String {
        let verb = match site.kind {
            AccessKind::Read => "reads",
            AccessKind::Write => "writes",
            AccessKind::Update | AccessKind::Exchange => "atomically changes",
        };
        let text = |id| Printer::new(self).text(id);
        match site.address {
            Address::Bytes { pointer, offset, len } => {
                let printer = Printer { start: Some(self.name(target)), ..Printer::new(self) };
                let sum = printer.sum(pointer).plus(Sum::number(offset.into()), 1);
                format!(
                    "{verb} {len} byte{} at {}",
                    if len == 1 { "" } else { "s" },
                    sum.factored(len)
                )
            }
            Address::Pixel { x, y } | Address::Sample { x, y, .. } => {
                format!("{verb} the pixel at ({}, {})", text(x), text(y))
            }
            Address::Children => format!("{verb} any byte"),
        }
    }
}

/// A polynomial: each product of factors, in order of first appearance, with its coefficient.
#[derive(Clone, Default)]
struct Sum(Vec<(Vec<String>, i128)>);

impl Sum {
    fn number(number: i128) -> Sum {
        Sum::default().plus(Sum(vec![(Vec::new(), number)]), 1)
    }

    fn atom(text: String) -> Sum {
        let text = if text.len() > MAX_TEXT { "(...)".to_owned() } else { text };
        Sum(vec![(vec![text], 1)])
    }

    fn plus(mut self, other: Sum, sign: i128) -> Sum {
        for (factors, coefficient) in other.0 {
            match self.0.iter_mut().find(|term| term.0 == factors) {
                Some(term) => term.1 = (term.1 + sign * coefficient) as i64 as i128,
                None => self.0.push((factors, sign * coefficient)),
            }
        }
        self.0.retain(|term| term.1 != 0);
        self
    }

    fn times(self, other: Sum) -> Sum {
        let degree = |sum: &Sum| sum.0.iter().map(|term| term.0.len()).max().unwrap_or(0);
        let many = self.0.len() * other.0.len() > MAX_TERMS && self.0.len().min(other.0.len()) > 1;
        if many || degree(&self) + degree(&other) > MAX_TERMS {
            return Sum::atom(self.operand()).times(Sum::atom(other.operand()));
        }
        let products =
            self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b))).map(|(a, b)| {
                let mut factors = [&a.0[..], &b.0].concat();
                factors.sort();
                (factors, i128::from((a.1 as i64).wrapping_mul(b.1 as i64)))
            });
        Sum::default().plus(Sum(products.collect()), 1)
    }

    /// The text, in brackets unless it is one number or name.
    fn operand(&self) -> String {
        match &self.0[..] {
            [] => self.to_string(),
            [(factors, coefficient)]
                if factors.is_empty() || (factors.len(), *coefficient) == (1, 1) =>
            {
                self.to_string()
            }
            _ => format!("({self})"),
        }
    }

    /// Divides by as much of `len` as divides every term, and gives that.
    fn divide(&mut self, len: u32) -> i128 {
        let size = self.0.iter().fold(i128::from(len), |size, term| gcd(size, term.1.abs()));
        self.0.iter_mut().for_each(|term| term.1 /= size);
        size
    }

    /// The text, with the size of an element taken out in front.
    fn factored(mut self, len: u32) -> String {
        match if self.0.len() < 2 { 1 } else { self.divide(len.next_power_of_two()) } {
            1 => self.to_string(),
            size => format!("{size}*({self})"),
        }
    }
}

impl fmt::Display for Sum {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut terms: Vec<_> = self.0.iter().collect();
        terms.sort_by_key(|(factors, coefficient)| (factors.is_empty(), *coefficient < 0));
        for (position, (factors, coefficient)) in terms.iter().enumerate() {
            let signs = if position == 0 { ["", "-"] } else { [" + ", " - "] };
            let number = (coefficient.abs() != 1 || factors.is_empty())
                .then(|| coefficient.abs().to_string());
            let product: Vec<String> = number.into_iter().chain(factors.iter().cloned()).collect();
            write!(out, "{}{}", signs[usize::from(*coefficient < 0)], product.join("*"))?;
        }
        if terms.is_empty() { out.write_str("0") } else { Ok(()) }
    }
}

/// Prints one expression, and cuts it short if it is long.
struct Printer<'a> {
    summary: &'a Summary,
    shown: Cell<u32>,
    known: RefCell<FxHashMap<Id, Sum>>,
    /// The pointer from which offsets count, and which is so left out.
    start: Option<String>,
}

impl Printer<'_> {
    fn new(summary: &Summary) -> Printer<'_> {
        Printer { summary, shown: Cell::new(0), known: RefCell::default(), start: None }
    }

    fn has_room(&self) -> bool {
        self.shown.set(self.shown.get() + 1);
        self.shown.get() <= MAX_SHOWN
    }

    fn text(&self, id: Id) -> String {
        self.sum(id).to_string()
    }

    fn sum(&self, id: Id) -> Sum {
        if let Some(known) = self.known.borrow().get(&id) {
            return known.clone();
        }
        let sum = self.expand(id);
        self.known.borrow_mut().insert(id, sum.clone());
        sum
    }

    /// What both sides have in common stands outside the choice.
    fn choice(&self, condition: Id, yes: Id, no: Id) -> Sum {
        let (yes, no) = (self.sum(yes), self.sum(no));
        let common = Sum(yes.0.iter().filter(|term| no.0.contains(term)).cloned().collect());
        let [yes, no] = [yes, no].map(|side| side.plus(common.clone(), -1));
        common.plus(Sum::atom(format!("({} ? {yes} : {no})", self.condition(condition, true))), 1)
    }

    fn expand(&self, id: Id) -> Sum {
        let expressions = &self.summary.expressions;
        let expression = &expressions[id];
        if let Some(number) = expressions.constant(id) {
            return Sum::number(number);
        }
        let (op, [a, b, c]) = match expression.node {
            _ if !self.has_room() => return Sum::atom("...".to_owned()),
            Node::Pure(op, operands) => (op, operands),
            Node::Entry { table, pointer, offset } => {
                let start = Sum::atom(format!("table{table}"));
                let mut at = self.sum(pointer).plus(Sum::number(offset.into()), 1).plus(start, -1);
                let size = at.divide(expression.ty.bytes());
                let unit = if size == i128::from(expression.ty.bytes()) {
                    String::new()
                } else {
                    format!("{size} bytes * ")
                };
                return Sum::atom(format!("table{table}[{unit}{at}]"));
            }
            _ if self.start == Some(self.source(id)) => return Sum::default(),
            _ => return Sum::atom(self.source(id)),
        };
        let infix =
            |sign: &str, b: Sum| format!("({} {sign} {})", self.sum(a).operand(), b.operand());
        let call = |name: &str| {
            let operands: Vec<String> =
                expression.operands().iter().map(|&operand| self.text(operand)).collect();
            format!("{name}({})", operands.join(", "))
        };
        let float = |sign: &str| format!("({} {sign} {})", self.float(a), self.float(b));
        let power = expressions.constant(b).map(|amount| Sum::number(1 << (amount & 63)));
        let modulus = expressions
            .constant(b)
            .map(|mask| mask + 1)
            .filter(|next| *next > 1 && next & (next - 1) == 0);
        Sum::atom(match (op, power) {
            (Pure::Add | Pure::Offset, _) => return self.sum(a).plus(self.sum(b), 1),
            (Pure::Sub, _) => return self.sum(a).plus(self.sum(b), -1),
            (Pure::Mul, _) => return self.sum(a).times(self.sum(b)),
            (Pure::Shl, Some(power)) => return self.sum(a).times(power),
            (Pure::Trunc | Pure::ZExt | Pure::SExt, _) => return self.sum(a),
            (Pure::Select, _) => return self.choice(a, b, c),
            _ if expression.ty == Ty::Bool => format!("({})", self.condition(id, true)),
            (Pure::LShr | Pure::AShr, Some(power)) => infix("/", power),
            (Pure::And, _) if let Some(modulus) = modulus => infix("%", Sum::number(modulus)),
            (Pure::UDiv | Pure::SDiv, _) => infix("/", self.sum(b)),
            (Pure::URem | Pure::SRem, _) => infix("%", self.sum(b)),
            (Pure::Shl, _) => infix("<<", self.sum(b)),
            (Pure::LShr | Pure::AShr, _) => infix(">>", self.sum(b)),
            (Pure::And, _) => infix("&", self.sum(b)),
            (Pure::Or, _) => infix("|", self.sum(b)),
            (Pure::Xor, _) => infix("^", self.sum(b)),
            (Pure::UMin | Pure::SMin, _) => call("min"),
            (Pure::UMax | Pure::SMax, _) => call("max"),
            (Pure::FAdd, _) => float("+"),
            (Pure::FSub, _) => float("-"),
            (Pure::FMul, _) => float("*"),
            (Pure::FDiv, _) => float("/"),
            (Pure::Fma, _) => format!("({} + {})", float("*"), self.float(c)),
            (Pure::Convert(Conversion { to: Number::Float, .. }), _) => call("float"),
            (Pure::Convert(_), _) => call("int"),
            (Pure::Math(function), _) => call(&format!("{function:?}").to_lowercase()),
            _ => call(&format!("{op:?}").to_lowercase()),
        })
    }

    fn float(&self, id: Id) -> String {
        match self.summary.expressions[id].node {
            Node::Leaf(Op::Const(bits)) => {
                format!("{:?}", to_float(self.summary.expressions[id].ty, bits) as f32)
            }
            _ => self.sum(id).operand(),
        }
    }

    fn source(&self, id: Id) -> String {
        let expression = &self.summary.expressions[id];
        let line = |position: u32| position & ((1 << dovetail_model::KernelInfo::LINE_BITS) - 1);
        match expression.node {
            Node::Leaf(Op::Argument { index, offset }) => {
                let name = self.summary.name(Target::Argument(index));
                let kind =
                    self.summary.parameters.get(index as usize).map(|parameter| &parameter.kind);
                let is_part = matches!(kind, Some(ParameterKind::Value(ty)) if ty.size() > expression.ty.bytes());
                if is_part { format!("{name}.byte{offset}") } else { name }
            }
            Node::Leaf(Op::Query(Query::Dimensions, _)) => "work_dim".to_owned(),
            Node::Leaf(Op::Query(query, axis)) => {
                let name = match query {
                    Query::GlobalId => "global_id",
                    Query::LocalId => "local_id",
                    Query::GroupId => "group_id",
                    Query::GlobalSize => "global_size",
                    Query::Groups => "num_groups",
                    Query::GlobalOffset => "offset",
                    _ => "local_size",
                };
                format!("{name}.{}", ["x", "y", "z"][usize::from(axis)])
            }
            Node::Leaf(Op::Address(Object::Globals)) => self.summary.name(Target::Variables),
            Node::Leaf(Op::Address(Object::Constant(table))) => format!("table{table}"),
            Node::Leaf(_) => "&variable".to_owned(),
            Node::Image(query, index) => {
                let property = if query == ImageQuery::Width {
                    "width"
                } else if query == ImageQuery::Height {
                    "height"
                } else {
                    "format"
                };
                format!("{}.{property}", self.summary.name(Target::Argument(index)))
            }
            Node::Recurrence(index)
                if expression.data.is_none()
                    || self.summary.recurrences[index].growth != Growth::Irregular =>
            {
                format!("i{index}")
            }
            _ => match expression.data {
                Some(position) => format!("data@{}", line(position)),
                None => format!("value@{}", line(expression.line)),
            },
        }
    }

    fn condition(&self, id: Id, truth: bool) -> String {
        let expressions = &self.summary.expressions;
        let pick = |yes: &'static str, no: &'static str| if truth { yes } else { no };
        let (op, a, b) = match (expressions[id].node, expressions.negated(id)) {
            _ if !self.has_room() => return "...".to_owned(),
            (_, Some(inner)) => return self.condition(inner, !truth),
            (Node::Pure(op, [a, b, _]), _) if op != Pure::Select => (op, a, b),
            _ => return format!("{}{}", pick("", "not "), self.text(id)),
        };
        let sign = match op {
            Pure::And | Pure::Or | Pure::Xor => {
                let word = if op == Pure::Xor {
                    pick("xor", "iff")
                } else if (op == Pure::And) == truth {
                    "and"
                } else {
                    "or"
                };
                let truth = truth || op == Pure::Xor;
                return format!(
                    "({} {word} {})",
                    self.condition(a, truth),
                    self.condition(b, truth)
                );
            }
            Pure::Eq | Pure::FEq => pick("==", "!="),
            Pure::Ne => pick("!=", "=="),
            Pure::SLt | Pure::ULt | Pure::FLt => pick("<", ">="),
            _ => pick("<=", ">"),
        };
        let side = |id| {
            if matches!(op, Pure::FEq | Pure::FLt | Pure::FLe) {
                self.float(id)
            } else {
                self.text(id)
            }
        };
        let (a, b) = (side(a), side(b));
        if b.contains("_id.") && !a.contains("_id.") {
            let mirrored =
                if sign.contains('<') { sign.replace('<', ">") } else { sign.replace('>', "<") };
            return format!("{b} {mirrored} {a}");
        }
        format!("{a} {sign} {b}")
    }
}
