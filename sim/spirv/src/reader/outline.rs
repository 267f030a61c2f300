//! The functions of a module and their calls, for checking a translation.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use super::words::{self, Instruction, Result};

/// By name, each function that has a body, with the name of the callee of each of its calls.
pub type Outline = BTreeMap<String, Vec<String>>;

pub fn outline(bytes: &[u8]) -> Result<Outline> {
    let (words, mut at) = (words::from_bytes(bytes)?, words::HEADER);
    let (mut names, mut outline) = (FxHashMap::default(), Outline::new());
    let (mut function, mut calls) = (0, None);
    while at < words.len() {
        let inst = Instruction::at(&words, &mut at)?;
        let name = |id| names.get(&id).cloned().unwrap_or_default();
        match inst.op {
            Op::Name => drop(names.insert(inst.word(0)?, inst.string(1).0)),
            Op::Decorate if inst.word(1)? == Decoration::LinkageAttributes as u32 => {
                names.insert(inst.word(0)?, inst.string(2).0);
            }
            Op::Function => function = inst.word(1)?,
            Op::Label => calls = calls.or(Some(Vec::new())),
            Op::FunctionCall => calls.get_or_insert_default().push(name(inst.word(2)?)),
            Op::FunctionEnd => outline.extend(calls.take().map(|calls| (name(function), calls))),
            _ => {}
        }
    }
    Ok(outline)
}
