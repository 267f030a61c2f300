//! Textures and surfaces, by their handles.

use dovetail_ir::{Op, Outside, Rounding, TextureAction, TextureCall, Ty};

use super::floats::resized;
use super::memory::{scalars, write_all};
use super::step::Step;
use crate::build::Val;
use crate::error::Result;
use crate::syntax::{Operand, Type};

/// The operands of a [`TextureCall`] up to the layer, and its dimensions.
fn locate<'a>(s: &Step<'a>, at: usize, of: Type) -> Result<(Vec<Val<'a>>, u8)> {
    let shape = s.choice(&["1d", "2d", "3d", "a1d", "a2d", "cube", "acube"])?;
    let dimensions =
        if shape.ends_with("cube") { 3 } else { shape.as_bytes()[shape.len() - 2] - b'0' };
    let (handle, given) = match s.operand(at)? {
        Operand::Address(parts, 0) if let [handle, given] = &parts[..] => (handle, given),
        _ => return Err(s.wrong("needs a handle and coordinates")),
    };
    let mut given =
        if let Operand::Vector(parts) = given { &parts[..] } else { std::slice::from_ref(given) }
            .iter();
    let mut next =
        |of| s.value(given.next().ok_or_else(|| s.wrong("has too few coordinates"))?, of);
    let mut operands = vec![s.b.word(0); 5];
    operands[0] = s.value(handle, Type::B64)?;
    if shape.starts_with('a') {
        operands[4] = next(Type::B32)?;
    }
    for coordinate in &mut operands[1..=dimensions.into()] {
        *coordinate = next(of)?;
    }
    Ok((operands, dimensions))
}

fn call<'a>(s: &Step<'a>, action: TextureAction, dimensions: u8, operands: &[Val]) -> [Val<'a>; 4] {
    let whole = s.b.emit(Op::Texture(TextureCall { action, dimensions }), Ty::Bool, operands);
    [0, 1, 2, 3].map(|part| s.b.emit(Op::Part(part), Ty::I32, &[whole]))
}

pub fn sample(s: &Step) -> Result {
    let ((result, count), of) = (scalars(s)?, s.ty(|it| it.ty == Ty::I32 && !it.is_pair)?);
    let (operands, dimensions) = locate(s, 1, of)?;
    let action = match s.opcode() {
        "tld4" => {
            TextureAction::Gather("rgba".find(s.choice(&["r", "g", "b", "a"])?).unwrap_or(0) as u8)
        }
        _ if of.is_float() => TextureAction::Sample,
        _ => TextureAction::Fetch,
    };
    // A texture has one level, so the level of detail is always that.
    let details = match s.one_of(&["base", "level", "grad"]) {
        Some("level") => 1,
        Some("grad") => 2,
        _ => 0,
    };
    (0..details).try_for_each(|at| s.operand(2 + at).map(drop))?;
    let mut texel = call(s, action, dimensions, &operands).to_vec();
    if result.short().is_some() {
        texel.iter_mut().for_each(|it| *it = resized(*it, Ty::I16, Rounding::Nearest));
    }
    if result.is_pair {
        texel = texel.chunks(2).map(|pair| Val::join(pair, Ty::I32)).collect();
    }
    s.require(count == texel.len())?;
    let Operand::Pair(both) = s.operand(0)? else { return write_all(s, &texel, false) };
    // Every texel is resident.
    s.write(&both[1], s.b.constant(Ty::Bool, 1), false)?;
    s.parts(&both[0], count)?
        .iter()
        .zip(texel)
        .try_for_each(|(target, value)| s.write(target, value, false))
}

pub fn query(s: &Step) -> Result {
    let sizes = ["width", "height", "depth", "array_size"];
    let at =
        s.modifier(|name| sizes.iter().position(|it| *it == name)).ok_or_else(|| s.refusal())?;
    s.word_type()?;
    let mut operands = [s.b.word(0); 5];
    operands[0] = match s.operand(1)? {
        Operand::Address(parts, 0) if parts.len() == 1 => s.value(&parts[0], Type::B64)?,
        _ => return Err(s.wrong("needs a handle")),
    };
    s.set(call(s, TextureAction::Size, 1, &operands)[at])
}

pub fn surface(s: &Step) -> Result {
    let ((of, count), stores) = (scalars(s)?, s.opcode() == "sust");
    let bytes = of.bytes() * count as u32;
    s.require(s.has("b") && bytes <= 16)?;
    s.one_of(&["ca", "cg", "cs", "cv", "wb", "wt"]);
    let outside = match s.choice(&["trap", "clamp", "zero"])? {
        "trap" => Outside::Trap,
        "clamp" => Outside::Clamp,
        _ => Outside::Zero,
    };
    let (mut operands, dimensions) = locate(s, usize::from(!stores), Type::B32)?;
    let (bytes, in_word) = (bytes as u8, (4 / of.bytes() as usize).max(1));
    if stores {
        for group in s.values(s.operand(1)?, count, of)?.chunks(in_word) {
            match of.ty {
                Ty::I64 => operands.extend([0, 1].map(|half| group[0].part(Ty::I32, half))),
                _ => operands.push(Val::join(group, Ty::I32)),
            }
        }
        call(s, TextureAction::Store { bytes, outside }, dimensions, &operands);
        return Ok(());
    }
    let words = call(s, TextureAction::Load { bytes, outside }, dimensions, &operands);
    let value = |at: usize| match of.ty {
        Ty::I64 => Val::join(&words[2 * at..][..2], Ty::I64),
        _ => words[at / in_word].part(of.ty, (at % in_word) as u64),
    };
    write_all(s, &(0..count).map(value).collect::<Vec<_>>(), false)
}
