//! Numbers, and constant expressions of whole ones.

use dovetail_ir::{Short, Ty, from_float};

use super::lexer::{Lexer, Token};
use super::types::{Kind, Type};
use crate::error::{Result, damaged};

#[derive(Clone, Copy, Debug)]
pub enum Constant {
    Integer(u64),
    /// Its bits, which a conversion might change.
    Single(u32),
    Double(f64),
}

impl Constant {
    fn parse(text: &str) -> Option<Constant> {
        let whole = text.trim_end_matches('U');
        let digits = |from: usize, radix| u64::from_str_radix(&whole[from..], radix).ok();
        Some(match text.as_bytes() {
            [b'0', b'f' | b'F', ..] => Constant::Single(digits(2, 16)?.try_into().ok()?),
            [b'0', b'd' | b'D', ..] => Constant::Double(f64::from_bits(digits(2, 16)?)),
            [b'0', b'x' | b'X', ..] => Constant::Integer(digits(2, 16)?),
            [b'0', b'b' | b'B', ..] => Constant::Integer(digits(2, 2)?),
            [first, ..] => match digits(0, if *first == b'0' { 8 } else { 10 }) {
                Some(number) => Constant::Integer(number),
                None if text.contains(['.', 'e', 'E']) => Constant::Double(text.parse().ok()?),
                None => return None,
            },
            [] => return None,
        })
    }

    /// Its bits as a value of this type.
    pub fn bits(self, of: Type) -> u64 {
        let number = match self {
            Constant::Integer(bits) if of.kind == Kind::Predicate => return (bits != 0).into(),
            Constant::Integer(bits) => return bits & of.ty.mask(),
            Constant::Single(bits) if of.ty == Ty::I32 => return bits.into(),
            Constant::Single(bits) => f32::from_bits(bits).into(),
            Constant::Double(number) => number,
        };
        match of.kind {
            Kind::Brain => Short::Brain.narrow(number as f32).into(),
            _ => from_float(of.ty, number),
        }
    }
}

/// The operators, from the one that binds least. A shift is its mark twice.
const LEVELS: [&[u8]; 6] = [b"|", b"^", b"&", b"<>", b"+-", b"*/%"];

impl Lexer<'_> {
    pub fn constant(&mut self) -> Result<Constant> {
        self.expression(0)
    }

    pub fn integer(&mut self) -> Result<u64> {
        let line = self.line;
        match self.constant()? {
            Constant::Integer(bits) => Ok(bits),
            _ => Err(damaged(line, "expected a whole number")),
        }
    }

    /// A plain number of 32 bits, as directives have.
    pub fn count(&mut self) -> Result<u32> {
        if let Token::Number(text) = self.token
            && let Some(Constant::Integer(count @ ..0x1_0000_0000)) = Constant::parse(text)
        {
            self.take();
            return Ok(count as u32);
        }
        Err(self.expected("a whole number of at most 32 bits"))
    }

    /// What is added to an address, if anything.
    pub fn offset(&mut self) -> Result<i64> {
        if matches!(self.token, Token::Mark(b'+' | b'-')) {
            Ok(self.integer()? as i64)
        } else {
            Ok(0)
        }
    }

    fn expression(&mut self, least: usize) -> Result<Constant> {
        let mut left = self.factor()?;
        while let Token::Mark(
            mark @ (b'%' | b'&' | b'*' | b'+' | b'-' | b'/' | b'<' | b'>' | b'^' | b'|'),
        ) = self.token
            && let Some(level) = (least..LEVELS.len()).find(|at| LEVELS[*at].contains(&mark))
        {
            self.take();
            if matches!(mark, b'<' | b'>') {
                self.expect(mark)?;
            }
            let (Constant::Integer(a), Constant::Integer(b)) = (left, self.expression(level + 1)?)
            else {
                return Err(damaged(self.line, "only whole numbers can be combined"));
            };
            left = Constant::Integer(match mark {
                b'|' => a | b,
                b'^' => a ^ b,
                b'&' => a & b,
                b'<' => a.unbounded_shl(b as u32),
                b'>' => (a as i64).unbounded_shr(b as u32) as u64,
                b'+' => a.wrapping_add(b),
                b'-' => a.wrapping_sub(b),
                b'*' => a.wrapping_mul(b),
                _ if b == 0 => return Err(damaged(self.line, "a constant is divided by 0")),
                b'/' => (a as i64).wrapping_div(b as i64) as u64,
                _ => a % b,
            });
        }
        Ok(left)
    }

    fn factor(&mut self) -> Result<Constant> {
        let constant = match self.token {
            Token::Number(text) => Constant::parse(text),
            Token::Word("WARP_SZ") => Some(Constant::Integer(32)),
            Token::Mark(b'(') => {
                self.take();
                let inner = self.nested(Lexer::constant)?;
                return self.expect(b')').map(|()| inner);
            }
            Token::Mark(mark @ (b'-' | b'+' | b'~' | b'!')) => {
                self.take();
                return Ok(match (mark, self.nested(Lexer::factor)?) {
                    (b'+', any) => any,
                    (b'-', Constant::Single(bits)) => Constant::Single(bits ^ 1 << 31),
                    (b'-', Constant::Double(number)) => Constant::Double(-number),
                    (b'-', Constant::Integer(bits)) => Constant::Integer(bits.wrapping_neg()),
                    (b'~', Constant::Integer(bits)) => Constant::Integer(!bits),
                    (_, Constant::Integer(bits)) => Constant::Integer((bits == 0).into()),
                    _ => return Err(damaged(self.line, "only whole numbers can be inverted")),
                });
            }
            _ => None,
        };
        let constant = constant.ok_or_else(|| self.expected("a number"))?;
        self.take();
        Ok(constant)
    }
}
