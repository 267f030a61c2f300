//! Operands, and the names that a function declares.

use dovetail_ir::{ReadError, Ty};
use rustc_hash::FxHashMap;

use super::constants::Constant;
use super::lexer::{Lexer, Token};
use super::types::Type;
use super::variables::{StateSpace, Variable};
use crate::error::Result;

const MAX_REGISTERS: u64 = 1 << 26;

#[derive(Clone, Copy, Debug)]
pub struct Register {
    /// Its number within its function.
    pub index: u64,
    pub ty: Ty,
}

#[derive(Clone, Debug)]
pub enum Operand<'t> {
    Register(Register),
    Constant(Constant),
    /// The address of one of the function's variables, plus an offset.
    Variable(usize, i64),
    /// The same for any other name, which may also be a label or a special register.
    Name(&'t str, i64),
    /// With a suffix, as in `%tid.x` and `a.b0`.
    Selected(Box<Operand<'t>>, &'t str),
    Not(Box<Operand<'t>>),
    Negated(Box<Operand<'t>>),
    /// `[a + offset]`, or `[handle, coordinates]`.
    Address(Vec<Operand<'t>>, i64),
    /// In braces, or a register that stands for several.
    Vector(Vec<Operand<'t>>),
    /// The results or the arguments of a call.
    List(Vec<Operand<'t>>),
    /// `d|p`
    Pair(Box<[Operand<'t>; 2]>),
    /// `_`
    Sink,
}

/// `count` names, each for `parts` registers in a row.
#[derive(Clone, Copy)]
struct Registers {
    first: Register,
    parts: u64,
    count: u64,
}

#[derive(Default)]
struct Scope {
    registers: FxHashMap<String, Registers>,
    /// By the part of their names before the number.
    numbered: FxHashMap<String, Registers>,
    variables: FxHashMap<String, usize>,
}

/// The names that are in scope.
#[derive(Default)]
pub struct Names {
    scopes: Vec<Scope>,
    pub registers: u64,
    pub variables: Vec<Variable>,
}

impl Names {
    pub fn open(&mut self) {
        self.scopes.push(Scope::default());
    }

    pub fn close(&mut self) {
        self.scopes.pop();
    }

    pub fn declare(&mut self, variable: Variable) -> Result {
        let Some(scope) = self.scopes.last_mut() else { return Ok(()) };
        if variable.space != StateSpace::Register {
            scope.variables.insert(variable.name.clone(), self.variables.len());
            self.variables.push(variable);
            return Ok(());
        }
        let first = Register { index: self.registers, ty: variable.of.ty };
        let parts = if variable.of == Type::B128 { 2 } else { variable.vector.into() };
        let count = variable.count.unwrap_or(1).into();
        self.registers += parts * count;
        if self.registers > MAX_REGISTERS {
            return Err(ReadError::limit("a function has more than 67 million registers"));
        }
        let table =
            if variable.count.is_some() { &mut scope.numbered } else { &mut scope.registers };
        table.insert(variable.name, Registers { first, parts, count });
        Ok(())
    }

    pub fn find<'t>(&self, name: &'t str) -> Operand<'t> {
        let mut stem = name.len();
        while stem > 0 && name.as_bytes()[stem - 1].is_ascii_digit() {
            stem -= 1;
        }
        let number = name[stem..].parse().unwrap_or(u64::MAX);
        for scope in self.scopes.iter().rev() {
            let (Registers { first, parts, .. }, number) = match scope.numbered.get(&name[..stem]) {
                Some(all) if number < all.count => (*all, number),
                _ => match (scope.registers.get(name), scope.variables.get(name)) {
                    (Some(one), _) => (*one, 0),
                    (_, Some(variable)) => return Operand::Variable(*variable, 0),
                    _ => continue,
                },
            };
            let part = |at| {
                Operand::Register(Register { index: first.index + number * parts + at, ..first })
            };
            return if parts == 1 {
                part(0)
            } else {
                Operand::Vector((0..parts).map(part).collect())
            };
        }
        if name == "_" { Operand::Sink } else { Operand::Name(name, 0) }
    }

    /// Round brackets hold a list in a call, and elsewhere a constant.
    pub fn operand<'t>(&self, lexer: &mut Lexer<'t>, in_call: bool) -> Result<Operand<'t>> {
        let first = self.single(lexer, in_call)?;
        if lexer.eat(b'|') {
            return Ok(Operand::Pair(Box::new([first, self.single(lexer, false)?])));
        }
        Ok(first)
    }

    fn single<'t>(&self, lexer: &mut Lexer<'t>, in_call: bool) -> Result<Operand<'t>> {
        let (first, mut ahead) = (lexer.token, lexer.clone());
        let item = |lexer: &mut Lexer<'t>| self.single(lexer, false);
        Ok(match first {
            Token::Word(name) if name != "WARP_SZ" => self.named(lexer)?,
            Token::Mark(b'{') if lexer.eat(b'{') => Operand::Vector(lexer.list(b'}', item)?),
            Token::Mark(b'(') if in_call && lexer.eat(b'(') => {
                Operand::List(lexer.list(b')', item)?)
            }
            Token::Mark(b'[') if lexer.eat(b'[') => {
                let mut offset = 0;
                let part = |lexer: &mut Lexer<'t>| {
                    let part = item(lexer)?;
                    offset |= lexer.offset()?;
                    Ok(part)
                };
                Operand::Address(lexer.list(b']', part)?, offset)
            }
            Token::Mark(mark @ (b'!' | b'-'))
                if ahead.eat(mark) && matches!(ahead.token, Token::Word(_)) =>
            {
                lexer.take();
                let inner = Box::new(self.named(lexer)?);
                if mark == b'!' { Operand::Not(inner) } else { Operand::Negated(inner) }
            }
            Token::Number(_) | Token::Word(_) | Token::Mark(b'!' | b'-' | b'+' | b'~' | b'(') => {
                Operand::Constant(lexer.constant()?)
            }
            _ => return Err(lexer.expected("an operand")),
        })
    }

    fn named<'t>(&self, lexer: &mut Lexer<'t>) -> Result<Operand<'t>> {
        Ok(match (self.find(lexer.word()?), lexer.dot()) {
            (Operand::Variable(variable, _), None) => Operand::Variable(variable, lexer.offset()?),
            (Operand::Name(name, _), None) => Operand::Name(name, lexer.offset()?),
            (Operand::Vector(parts), Some(suffix)) => {
                let at = "xyzwrgba".find(suffix).filter(|_| suffix.len() == 1);
                let part = at.and_then(|at| parts.get(at % 4)).cloned();
                part.unwrap_or_else(|| Operand::Selected(Box::new(Operand::Vector(parts)), suffix))
            }
            (whole, Some(suffix)) => Operand::Selected(Box::new(whole), suffix),
            (whole, None) => whole,
        })
    }
}
