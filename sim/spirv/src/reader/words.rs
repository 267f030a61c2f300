//! The binary form: words, instructions and strings.
//!
//! `rspirv`'s loader rejects every module that has line tables, so only `spirv`'s opcodes are used.

use std::fmt::Display;

use dovetail_ir::{BuildFlags, ReadError, Rounding};
use spirv::{MAGIC_NUMBER, Op};

pub type Result<T> = std::result::Result<T, ReadError>;

pub const FORMAT: &str = "SPIR-V";
/// Words before the first instruction.
pub const HEADER: usize = 5;
const MAX_BYTES: usize = 256 << 20;
/// The start of the source extension that holds [`BuildFlags`], with its version.
const FLAGS_MARK: &str = "dovetail-build-1";

pub fn malformed(cause: impl Display) -> ReadError {
    ReadError::Damaged { format: FORMAT, cause: cause.to_string() }
}

pub fn from_bytes(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks::<4>();
    let read = match words.first() {
        Some(magic) if *magic == MAGIC_NUMBER.to_le_bytes() => u32::from_le_bytes,
        Some(magic) if *magic == MAGIC_NUMBER.to_be_bytes() => u32::from_be_bytes,
        _ => {
            return Err(ReadError::Foreign(
                "this is not SPIR-V: its first word is not the magic number",
            ));
        }
    };
    if bytes.len() > MAX_BYTES {
        return Err(ReadError::limit("the SPIR-V is past the limit of 256 MiB"));
    }
    if !rest.is_empty() || words.len() <= HEADER {
        return Err(malformed("it is cut short"));
    }
    Ok(words.iter().copied().map(read).collect())
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// The instruction at the word `at`, which moves on to the next.
    pub fn at(words: &'a [u32], at: &mut usize) -> Result<Instruction<'a>> {
        let (length, code) = ((words[*at] >> 16) as usize, words[*at] & 0xffff);
        let operands =
            words.get(*at + 1..*at + length).ok_or_else(|| malformed("it is cut short"))?;
        let op = Op::from_u32(code).ok_or_else(|| malformed(format!("no opcode is {code}")))?;
        *at += length;
        Ok(Instruction { op, operands })
    }

    pub fn word(self, index: usize) -> Result<u32> {
        let word = self.operands.get(index).copied();
        word.ok_or_else(|| malformed(format!("Op{:?} lacks an operand", self.op)))
    }

    /// The operands from `index` on.
    pub fn from(self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The string that starts at `index`, and the index after it.
    pub fn string(self, index: usize) -> (String, usize) {
        let bytes = self.from(index).iter().flat_map(|word| word.to_le_bytes());
        let bytes: Vec<u8> = bytes.take_while(|byte| *byte != 0).collect();
        (String::from_utf8_lossy(&bytes).into_owned(), index + bytes.len() / 4 + 1)
    }
}

/// The module with `flags`, and the length that stands for 0 in its arrays, written into it, so that
/// they survive in a prebuilt file.
pub fn with_build_flags(
    bytes: &[u8],
    flags: BuildFlags,
    empty_length: Option<u32>,
) -> Result<Vec<u8>> {
    let BuildFlags { debug, uniform_groups, relaxed_maths, .. } = flags;
    let named = [(debug, " debug"), (uniform_groups, " uniform"), (relaxed_maths, " relaxed")];
    let names = named.into_iter().filter_map(|(set, name)| set.then_some(name));
    let mut text = [FLAGS_MARK].into_iter().chain(names).collect::<String>().into_bytes();
    text.extend(empty_length.map_or(String::new(), |length| format!(" empty={length}")).bytes());
    text.resize(text.len() / 4 * 4 + 4, 0);
    let text = text.as_chunks::<4>().0.iter().copied().map(u32::from_le_bytes);
    let head = (text.len() as u32 + 1) << 16 | Op::SourceExtension as u32;

    let mut words = from_bytes(bytes)?;
    let mut at = HEADER;
    while at < words.len() {
        if Instruction::at(&words, &mut at)?.op == Op::Source {
            words.splice(at..at, [head].into_iter().chain(text));
            break;
        }
    }
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

pub fn empty_length(extension: &str) -> Option<u64> {
    extension.strip_prefix(FLAGS_MARK)?.split_once(" empty=")?.1.parse().ok()
}

pub fn build_flags(extension: &str) -> Option<BuildFlags> {
    let names = extension.strip_prefix(FLAGS_MARK)?;
    let [debug, uniform_groups, relaxed_maths] =
        ["debug", "uniform", "relaxed"].map(|name| names.contains(name));
    Some(BuildFlags { debug, uniform_groups, relaxed_maths, cuda: false })
}

/// The meaning of an `FPRoundingMode` operand.
pub fn rounding(mode: u32) -> Rounding {
    [Rounding::Nearest, Rounding::Zero, Rounding::Up, Rounding::Down][mode as usize % 4]
}
