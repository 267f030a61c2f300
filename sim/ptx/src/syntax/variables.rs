//! Declarations of variables and parameters, with their initialisers.

use dovetail_ir::ReadError;

use super::lexer::{Lexer, Token};
use super::types::Type;
use crate::error::{Result, damaged};

pub const MAX_BYTES: u32 = 1 << 31;
const MAX_PADDING: usize = 1 << 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateSpace {
    Register,
    Parameter,
    Local,
    Shared,
    Constant,
    Global,
}

impl StateSpace {
    pub fn named(name: &str) -> Option<StateSpace> {
        Some(match name {
            "reg" => StateSpace::Register,
            "param" | "param::entry" | "param::func" => StateSpace::Parameter,
            "local" => StateSpace::Local,
            // A block is a cluster by itself.
            "shared" | "shared::cta" | "shared::cluster" => StateSpace::Shared,
            "const" => StateSpace::Constant,
            "global" | "tex" => StateSpace::Global,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub space: StateSpace,
    /// That of an element, and how many make a vector.
    pub of: Type,
    pub vector: u32,
    pub align: u32,
    pub bytes: u32,
    pub is_array: bool,
    /// Whether it is a `.texref` or the like, which has no bytes.
    pub is_opaque: bool,
    /// For `name<count>`, which declares that many registers.
    pub count: Option<u32>,
    /// Its first bytes. The others are 0.
    pub data: Vec<u8>,
    /// The offsets at which it holds the address of a name, and what is added to that.
    pub addresses: Vec<(u32, String, i64)>,
}

impl Lexer<'_> {
    /// A statement, from its state space.
    pub fn variables(&mut self) -> Result<Vec<Variable>> {
        let common = self.attributes()?;
        self.list(b';', |lexer| lexer.declarator(common.clone()))
    }

    /// A list in brackets, if there is one.
    pub fn parameters(&mut self) -> Result<Vec<Variable>> {
        if !self.eat(b'(') {
            return Ok(Vec::new());
        }
        self.list(b')', |lexer| lexer.attributes().and_then(|common| lexer.declarator(common)))
    }

    fn attributes(&mut self) -> Result<Variable> {
        let Some(space) = self.clone().dot().and_then(StateSpace::named) else {
            return Err(self.expected("a state space, such as `.param`"));
        };
        self.take();
        let (mut of, mut vector, mut align, mut is_opaque, mut is_pointer) =
            (None, 1, 1, false, false);
        while let Some(name) = self.dot() {
            match name {
                // After `.ptr` it is that of what the parameter points to.
                "align" if is_pointer => _ = self.count()?,
                "align" => align = self.count()?,
                "ptr" => is_pointer = true,
                "v2" => vector = 2,
                "v4" => vector = 4,
                "texref" | "surfref" | "samplerref" => (of, is_opaque) = (Some(Type::B64), true),
                "attribute" => while !matches!(self.take(), Token::Mark(b')') | Token::End) {},
                _ if is_pointer && StateSpace::named(name).is_some() => {}
                _ => {
                    let unknown = || damaged(self.line, format!("`.{name}` is not a type"));
                    of = Some(Type::named(name).ok_or_else(unknown)?);
                }
            }
        }
        let of = of.ok_or_else(|| self.expected("a type"))?;
        if !align.is_power_of_two() || align > 1 << 20 {
            return Err(damaged(self.line, format!("{align} is not a possible alignment")));
        }
        let (name, data, addresses, count, is_array) = Default::default();
        let bytes = of.bytes() * vector;
        let align = align.max(bytes);
        Ok(Variable {
            name,
            space,
            of,
            vector,
            align,
            bytes,
            is_array,
            is_opaque,
            count,
            data,
            addresses,
        })
    }

    fn declarator(&mut self, mut variable: Variable) -> Result<Variable> {
        variable.name = self.word()?.to_owned();
        if self.eat(b'<') {
            variable.count = Some(self.count()?);
            self.expect(b'>')?;
        }
        let mut lengths = Vec::new();
        while self.eat(b'[') {
            lengths.push(if self.token == Token::Mark(b']') { 0 } else { self.integer()? });
            self.expect(b']')?;
        }
        variable.is_array = !lengths.is_empty();
        lengths.extend((variable.vector > 1).then_some(u64::from(variable.vector)));
        // The bytes of an element, of a row, and so on up to the whole.
        let mut sizes = vec![u64::from(variable.of.bytes())];
        for length in lengths.iter().rev() {
            sizes.push(sizes[sizes.len() - 1].saturating_mul(*length));
        }
        if sizes.iter().any(|size| *size > MAX_BYTES.into()) {
            return Err(ReadError::Limit(format!(
                "the variable `{}` has more than 2 GiB",
                variable.name
            )));
        }
        variable.bytes = sizes.pop().unwrap_or(0) as u32;
        if self.eat(b'=') {
            if variable.is_opaque {
                self.skip_braces()?;
            } else {
                self.initialiser(&mut variable, &sizes)?;
            }
            match variable.bytes {
                0 => variable.bytes = variable.data.len() as u32,
                bytes if (bytes as usize) < variable.data.len() => {
                    return Err(damaged(
                        self.line,
                        format!("`{}` has too many values", variable.name),
                    ));
                }
                _ => {}
            }
        }
        Ok(variable)
    }

    /// `sizes` ends with that of each item of the list.
    fn initialiser(&mut self, variable: &mut Variable, sizes: &[u64]) -> Result {
        if !self.eat(b'{') {
            return self.initial_value(variable);
        }
        let (size, inner) = sizes.split_last().unwrap_or((&0, &[]));
        let item = |lexer: &mut Self| {
            let (end, is_list) =
                (variable.data.len() + *size as usize, lexer.token == Token::Mark(b'{'));
            lexer.initialiser(variable, inner)?;
            if is_list && variable.data.len() < end {
                lexer.padding += end - variable.data.len();
                if lexer.padding > MAX_PADDING {
                    return Err(ReadError::limit(
                        "initialisers leave out more than 256 MiB of their rows",
                    ));
                }
                variable.data.resize(end, 0);
            }
            Ok(())
        };
        self.list(b'}', item).map(drop)
    }

    fn initial_value(&mut self, variable: &mut Variable) -> Result {
        let (at, bytes) = (variable.data.len(), variable.of.bytes() as usize);
        let bits = match self.token {
            Token::Word(name) if name != "WARP_SZ" && bytes == 8 => {
                self.address(variable, true).map(|()| 0)?
            }
            _ => match (
                self.constant()?.bits(if bytes == 1 { Type::B64 } else { variable.of }),
                self.eat(b'('),
            ) {
                (bits, false) => bits,
                // An address that is not aligned comes as eight bytes, each under its mask.
                (mask, true) => {
                    self.address(variable, mask == 0xff)?;
                    self.expect(b')').map(|()| 0)?
                }
            },
        };
        variable.data.extend_from_slice(&bits.to_le_bytes());
        variable.data.resize(at + bytes, 0);
        Ok(())
    }

    fn address(&mut self, variable: &mut Variable, starts_here: bool) -> Result {
        let mut name = self.word()?;
        if name == "generic" && self.eat(b'(') {
            name = self.word()?;
            self.expect(b')')?;
        }
        let address = (variable.data.len() as u32, name.to_owned(), self.offset()?);
        variable.addresses.extend(starts_here.then_some(address));
        Ok(())
    }
}
