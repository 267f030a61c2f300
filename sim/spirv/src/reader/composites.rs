//! Vectors, arrays and structs as values, which only moves their scalars about.

use std::ops::Range;

use dovetail_ir::{Op, Pure, Query, Ty, Value, Values};
use spirv::Op as Spv;

use super::module::{Id, Kind};
use super::translator::{Translator, one};
use super::words::{Instruction, Result, malformed};

impl Translator<'_> {
    pub fn composite(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let outside = || malformed("an index lies outside its composite");
        Ok(Some(match inst.op {
            Spv::Undef => {
                self.types(inst.word(0)?)?.into_iter().map(|ty| self.f.constant(ty, 0)).collect()
            }
            Spv::CopyObject | Spv::PtrCastToGeneric | Spv::GenericCastToPtr => {
                self.parts(inst.word(2)?)?
            }
            Spv::Bitcast => {
                let parts = self.parts(inst.word(2)?)?;
                self.regroup(&parts, self.shape(inst)?.0)
            }
            Spv::CompositeConstruct | Spv::SampledImage => self.concatenate(inst.from(2))?,
            Spv::CompositeExtract => {
                let item = self.item(inst.word(2)?)?;
                if let Some(beyond) =
                    self.beyond_last_axis(&item.parts).filter(|_| inst.from(3) >= &[3][..])
                {
                    return Ok(Some(one(beyond)));
                }
                item.parts
                    .get(self.select_member(item.ty, inst.from(3))?)
                    .ok_or_else(outside)?
                    .into()
            }
            Spv::CompositeInsert => {
                let (member, mut item) = (self.parts(inst.word(2)?)?, self.item(inst.word(3)?)?);
                let range = self.select_member(item.ty, inst.from(4))?;
                let old = item.parts.get_mut(range).ok_or_else(outside)?;
                old.iter_mut().zip(member).for_each(|(old, new)| *old = new);
                item.parts
            }
            Spv::VectorShuffle => {
                let both = self.concatenate(&[inst.word(2)?, inst.word(3)?])?;
                let undefined = self.f.constant(self.f[both[0]].ty, 0);
                inst.from(4).iter().map(|i| *both.get(*i as usize).unwrap_or(&undefined)).collect()
            }
            Spv::VectorExtractDynamic => {
                let (parts, index) = (self.parts(inst.word(2)?)?, self.scalar(inst.word(3)?)?);
                let picked = self.pick(&parts, index);
                one(self.beyond_last_axis(&parts).map_or(picked, |beyond| {
                    let inside = self.with_constant(Pure::ULt, index, 3);
                    self.op(Pure::Select, &[inside, picked, beyond])
                }))
            }
            Spv::VectorInsertDynamic => {
                let (parts, new) = (self.parts(inst.word(2)?)?, self.scalar(inst.word(3)?)?);
                let index = self.scalar(inst.word(4)?)?;
                let insert = |(position, old)| {
                    let here = self.with_constant(Pure::Eq, index, position);
                    self.op(Pure::Select, &[here, new, old])
                };
                (0..).zip(parts).map(insert).collect()
            }
            _ => return Ok(None),
        }))
    }

    /// What a work-item function gives past the third axis, which llvm-spirv 15 leaves open.
    fn beyond_last_axis(&mut self, parts: &[Value]) -> Option<Value> {
        let Op::Query(query, 2) = self.f[*parts.get(2)?].op else { return None };
        let is_size = matches!(
            query,
            Query::GlobalSize | Query::LocalSize | Query::EnqueuedLocalSize | Query::Groups
        );
        (parts.len() == 3).then(|| self.f.constant(Ty::I64, is_size.into()))
    }

    pub fn concatenate(&mut self, ids: &[Id]) -> Result<Values> {
        let mut parts = Values::new();
        for id in ids {
            let more = self.parts(*id)?;
            self.spend(more.len())?;
            parts.extend(more);
        }
        Ok(parts)
    }

    /// The part at `index`, or else the first.
    pub fn pick(&mut self, parts: &[Value], index: Value) -> Value {
        (1..).zip(&parts[1..]).fold(parts[0], |other, (position, part)| {
            let here = self.with_constant(Pure::Eq, index, position);
            self.op(Pure::Select, &[here, *part, other])
        })
    }

    /// The same bits, in scalars of the width `to`.
    fn regroup(&mut self, parts: &[Value], to: Ty) -> Values {
        let from = self.f[parts[0]].ty;
        let mut result = Values::new();
        if from <= to {
            for group in parts.chunks((to.bits() / from.bits()) as usize) {
                let first = self.resize(group[0], to, Pure::ZExt);
                result.push((1..).zip(&group[1..]).fold(first, |low, (index, part)| {
                    let wide = self.resize(*part, to, Pure::ZExt);
                    let high = self.with_constant(Pure::Shl, wide, index * u64::from(from.bits()));
                    self.op(Pure::Or, &[low, high])
                }));
            }
            return result;
        }
        for part in parts {
            for shift in (0..from.bits()).step_by(to.bits() as usize) {
                let shifted = self.with_constant(Pure::LShr, *part, shift.into());
                result.push(self.resize(shifted, to, Pure::ZExt));
            }
        }
        result
    }

    /// Which scalars of the type `ty` belong to the member that `path` leads to.
    fn select_member(&self, mut ty: Id, path: &[u32]) -> Result<Range<usize>> {
        let scalars = |id| self.module.ty(id).map(|ty| ty.scalars as usize);
        let mut start = 0usize;
        for index in path {
            let member = self.module.member(ty, (*index).into())?.1;
            let before = match &self.module.ty(ty)?.kind {
                Kind::Struct(fields) => fields[..*index as usize]
                    .iter()
                    .map(|(_, id)| scalars(*id))
                    .sum::<Result<_>>()?,
                _ => *index as usize * scalars(member)?,
            };
            (start, ty) = (start + before, member);
        }
        Ok(start..start + scalars(ty)?)
    }
}
