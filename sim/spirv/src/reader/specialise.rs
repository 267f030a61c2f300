//! Sets a module's specialisation constants, by making the given values their defaults.

use dovetail_model::{Error, Result};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use super::words::{self, Instruction};

/// The declaration of a specialisation constant.
struct Declaration {
    id: u32,
    /// Its first word.
    at: usize,
    /// The bytes that a host gives for it.
    size: usize,
    is_boolean: bool,
}

fn declarations(words: &[u32]) -> words::Result<Vec<Declaration>> {
    let (mut ids, mut sizes, mut found) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    let mut next = words::HEADER;
    while next < words.len() {
        let (at, inst) = (next, Instruction::at(words, &mut next)?);
        match inst.op {
            Op::Decorate if inst.word(1)? == Decoration::SpecId as u32 => {
                ids.insert(inst.word(0)?, inst.word(2)?);
            }
            Op::TypeInt | Op::TypeFloat => {
                _ = sizes.insert(inst.word(0)?, inst.word(1)? as usize / 8)
            }
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let is_boolean = inst.op != Op::SpecConstant;
                let size = sizes.get(&inst.word(0)?).copied().unwrap_or(1);
                if !is_boolean && size.div_ceil(4) != inst.from(2).len() {
                    return Err(words::malformed(
                        "a specialisation constant does not fit its type",
                    ));
                }
                found.extend(ids.get(&inst.word(1)?).map(|&id| Declaration {
                    id,
                    at,
                    size,
                    is_boolean,
                }));
            }
            _ => {}
        }
    }
    Ok(found)
}

/// The bytes in the specialisation constant with this `id`, if the module has one.
pub fn specialisation_size(module: &[u8], id: u32) -> Option<usize> {
    let all = declarations(&words::from_bytes(module).ok()?).ok()?;
    all.iter().find(|it| it.id == id).map(|it| it.size)
}

/// The module with `values`, by id, as `clSetProgramSpecializationConstant` gives them. Of two for
/// one id the later counts.
pub fn specialise(module: &[u8], values: &[(u32, Vec<u8>)]) -> Result<Vec<u8>> {
    if values.is_empty() {
        return Ok(module.to_vec());
    }
    let mut words = words::from_bytes(module)?;
    let all = declarations(&words)?;
    for (id, value) in values {
        let matching = || all.iter().filter(|it| it.id == *id);
        if matching().next().is_none() || matching().any(|it| it.size != value.len()) {
            let size = value.len();
            return Err(Error::input(format!(
                "the module has no specialisation constant {id} of {size} bytes"
            )));
        }
        for &Declaration { at, is_boolean, .. } in matching() {
            if is_boolean {
                let op = if value[0] == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
                words[at] = words[at] & !0xffff | op as u32;
                continue;
            }
            for (word, bytes) in words[at + 3..].iter_mut().zip(value.chunks(4)) {
                *word = bytes.iter().rfold(0, |word, byte| word << 8 | u32::from(*byte));
            }
        }
    }
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}
