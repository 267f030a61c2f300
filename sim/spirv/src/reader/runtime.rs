//! Barriers, collectives, images and device-side enqueue.

use dovetail_ir::{
    Collective, Combine, ImageQuery, Op, Place, Pure, Query, QueueCall, Ty, Value, Values,
};
use spirv::{Op as Spv, Scope};

use super::module::{Id, Kind};
use super::signature::LITERAL_HEADER;
use super::translator::{Translator, one, only};
use super::words::{Instruction, Result, malformed};
use super::work_items::SUB_GROUP_SIZE;

/// What `get_kernel_work_group_size` gives.
const CHILD_GROUP_SIZE: u64 = 1024;
/// `CLK_FILTER_NEAREST`, with no addressing and plain coordinates.
const NO_SAMPLER: u64 = 0x10;

impl Translator<'_> {
    fn is_sub_group(&self, scope: Id) -> Result<bool> {
        Ok(self.module.integer(scope)? == Scope::Subgroup as u64)
    }

    /// Takes in `inst` if it is one of this file's and has no result.
    pub fn runtime_effect(&mut self, inst: Instruction) -> Result<bool> {
        let (op, args) = match inst.op {
            Spv::MemoryBarrier => (Op::Fence, Values::new()),
            // The work-items of a sub-group run in step.
            Spv::ControlBarrier if self.is_sub_group(inst.word(0)?)? => (Op::Fence, Values::new()),
            Spv::ControlBarrier | Spv::GroupWaitEvents => (Op::Barrier, Values::new()),
            Spv::RetainEvent => (Op::Queue(QueueCall::Retain), self.parts(inst.word(0)?)?),
            Spv::ReleaseEvent => (Op::Queue(QueueCall::Release), self.parts(inst.word(0)?)?),
            Spv::SetUserEventStatus => {
                let args = self.concatenate(&[inst.word(0)?, inst.word(1)?])?;
                (Op::Queue(QueueCall::SetStatus), args)
            }
            Spv::ImageWrite => {
                let mut args = self.image(inst.word(0)?)?;
                args.extend(self.parts(inst.word(1)?)?);
                // Texels pass as 32 bits, also where the kernel has halves.
                for part in self.parts(inst.word(2)?)? {
                    args.push(self.resize_float(part, Ty::I32));
                }
                (Op::ImageWrite, args)
            }
            _ => return Ok(false),
        };
        self.emit(op, Ty::Bool, &args);
        Ok(true)
    }

    pub fn runtime(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let combine = match inst.op {
            Spv::GroupIAdd => Combine::Add,
            Spv::GroupFAdd => Combine::FAdd,
            Spv::GroupFMin => Combine::FMin,
            Spv::GroupUMin => Combine::UMin,
            Spv::GroupSMin => Combine::SMin,
            Spv::GroupFMax => Combine::FMax,
            Spv::GroupUMax => Combine::UMax,
            Spv::GroupSMax => Combine::SMax,
            Spv::GroupAll | Spv::GroupAny => {
                let combine = if inst.op == Spv::GroupAll { Combine::And } else { Combine::Or };
                let truth = self.scalar(inst.word(3)?)?;
                let number = self.number_of(truth, Ty::I32);
                let all = self.collective(inst, Collective::Reduce(combine), &[number])?;
                return Ok(Some(one(self.with_constant(Pure::Ne, all, 0))));
            }
            Spv::GroupBroadcast => {
                let (parts, given) = (self.parts(inst.word(3)?)?, self.parts(inst.word(4)?)?);
                let mut ids = [self.f.constant(Ty::I64, 0); 3];
                for (id, given) in ids.iter_mut().zip(given) {
                    *id = self.resize(given, Ty::I64, Pure::ZExt);
                }
                let source = self.linear(ids, Query::LocalSize);
                let send = |part| self.collective(inst, Collective::Broadcast, &[part, source]);
                return parts.into_iter().map(send).collect::<Result<_>>().map(Some);
            }
            Spv::GroupAsyncCopy => return Ok(Some(one(self.async_copy(inst)?))),
            _ => return self.images(inst),
        };
        let kinds = [Collective::Reduce, Collective::InclusiveScan, Collective::ExclusiveScan];
        let kind = kinds.get(inst.word(3)? as usize);
        let kind = kind.ok_or_else(|| self.unsupported("a clustered reduction"))?(combine);
        let parts = self.parts(inst.word(4)?)?.into_iter();
        parts.map(|part| self.collective(inst, kind, &[part])).collect::<Result<_>>().map(Some)
    }

    fn collective(&mut self, inst: Instruction, kind: Collective, args: &[Value]) -> Result<Value> {
        let sub_group = self.is_sub_group(inst.word(2)?)?;
        if !sub_group {
            self.emit(Op::Barrier, Ty::Bool, &[]);
        }
        Ok(self.emit(Op::Collective { kind, sub_group }, self.f[args[0]].ty, args))
    }

    /// The work-items share the elements, and `wait_group_events` is a barrier.
    fn async_copy(&mut self, inst: Instruction) -> Result<Value> {
        let pointee = self.module.pointee(self.item(inst.word(3)?)?.ty)?.1;
        let size = self.module.ty(pointee)?.size;
        let to = self.target(inst.word(3)?, &[2, size])?;
        let from = self.target(inst.word(4)?, &[2, size])?;
        let (count, stride) = (self.scalar(inst.word(5)?)?, self.scalar(inst.word(6)?)?);
        let bytes = self.f.constant(Ty::I64, size.into());
        let range = [self.local_linear_id(), count, self.volume(Query::LocalSize)];
        // Devices let a copy see what the group wrote before it, and kernels rely on that.
        self.emit(Op::Barrier, Ty::Bool, &[]);
        self.repeat(range, &|t, index| {
            let strided = t.op(Pure::Mul, &[index, stride]);
            let [to, from] = [to, from].map(|(start, place)| {
                let index = if place.space == dovetail_ir::Space::Local { index } else { strided };
                (t.element(start, index, size), place)
            });
            t.copy(to, from, bytes);
        });
        Ok(self.f.constant(Ty::I64, 1))
    }

    /// The image `id`, and its sampler if it has one.
    fn image(&mut self, id: Id) -> Result<Values> {
        let item = self.item(id)?;
        match self.module.ty(item.ty)?.kind {
            Kind::Image(true) | Kind::SampledImage => Ok(item.parts),
            _ => Err(self.unsupported("an image other than `image2d_t`")),
        }
    }

    fn images(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let queries: &[(ImageQuery, u64)] = match inst.op {
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod => {
                &[(ImageQuery::Width, 0), (ImageQuery::Height, 0)]
            }
            Spv::ImageQueryOrder => &[(ImageQuery::ChannelOrder, 0x10B0)],
            Spv::ImageQueryFormat => &[(ImageQuery::ChannelType, 0x10D0)],
            Spv::ImageRead | Spv::ImageSampleExplicitLod => {
                let mut args = self.image(inst.word(2)?)?;
                args.resize(2, self.f.constant(Ty::I32, NO_SAMPLER));
                let coordinates = self.item(inst.word(3)?)?;
                let Kind::Vector(element, 2) = self.module.ty(coordinates.ty)?.kind else {
                    return Err(self.unsupported("an image other than `image2d_t`"));
                };
                let float_coordinates = matches!(self.module.ty(element)?.kind, Kind::Float(_));
                args.extend(coordinates.parts);
                let read = self.emit(Op::ImageRead { float_coordinates }, Ty::Bool, &args);
                let parts = [0, 1, 2, 3].map(|part| self.emit(Op::Part(part), Ty::I32, &[read]));
                let (ty, count) = self.shape(inst)?;
                return Ok(Some(
                    parts.into_iter().take(count).map(|p| self.resize_float(p, ty)).collect(),
                ));
            }
            _ => return self.device_queue(inst),
        };
        let (image, ty) = (self.image(inst.word(2)?)?, self.shape(inst)?.0);
        let answer = |(query, first): &(ImageQuery, u64)| {
            let value = self.emit(Op::ImageQuery(*query), Ty::I32, &image);
            let value = self.with_constant(Pure::Sub, value, *first);
            self.resize(value, ty, Pure::ZExt)
        };
        Ok(Some(queries.iter().map(answer).collect()))
    }

    fn device_queue(&mut self, inst: Instruction) -> Result<Option<Values>> {
        Ok(Some(one(match inst.op {
            Spv::GetDefaultQueue => self.f.constant(Ty::I64, QueueCall::DEFAULT_QUEUE),
            Spv::GetKernelWorkGroupSize => self.f.constant(Ty::I32, CHILD_GROUP_SIZE),
            Spv::GetKernelPreferredWorkGroupSizeMultiple => {
                self.f.constant(Ty::I32, SUB_GROUP_SIZE)
            }
            Spv::GetKernelNDrangeSubGroupCount | Spv::GetKernelNDrangeMaxSubGroupSize => {
                let range = self.nd_range(inst.word(2)?)?;
                let sizes = [7, 8, 9].map(|at| self.with_constant(Pure::UMax, range[at], 1));
                let area = self.op(Pure::Mul, &sizes[..2]);
                let items = self.op(Pure::Mul, &[area, sizes[2]]);
                let answer = match inst.op {
                    Spv::GetKernelNDrangeSubGroupCount => self.sub_groups(items),
                    _ => self.with_constant(Pure::UMin, items, SUB_GROUP_SIZE),
                };
                self.resize(answer, Ty::I32, Pure::ZExt)
            }
            Spv::BuildNDRange => {
                let dimensions = self.parts(inst.word(2)?)?.len();
                let mut parts = one(self.f.constant(Ty::I32, dimensions as u64));
                for operand in [4, 2, 3] {
                    let mut sizes = self.parts(inst.word(operand)?)?;
                    sizes.resize(3, self.f.constant(Ty::I64, 0));
                    parts.extend(sizes);
                }
                return Ok(Some(parts));
            }
            Spv::CreateUserEvent => self.emit(Op::Queue(QueueCall::UserEvent), Ty::I64, &[]),
            Spv::IsValidEvent => {
                let event = self.scalar(inst.word(2)?)?;
                let valid = self.emit(Op::Queue(QueueCall::IsValid), Ty::I32, &[event]);
                self.with_constant(Pure::Ne, valid, 0)
            }
            Spv::EnqueueMarker => {
                let args = self.scalars_at(inst, &[2, 3, 4, 5])?;
                self.emit(Op::Queue(QueueCall::Marker), Ty::I32, &args)
            }
            Spv::EnqueueKernel => self.enqueue(inst)?,
            _ => return Ok(None),
        })))
    }

    fn scalars_at(&mut self, inst: Instruction, positions: &[usize]) -> Result<Values> {
        positions.iter().map(|position| self.scalar(inst.word(*position)?)).collect()
    }

    /// The value `id`, or what it points to, which has the type `ty` and stands at `offset`.
    fn load_through(&mut self, id: Id, offset: u32, ty: Ty) -> Result<Value> {
        let item = self.item(id)?;
        match self.module.pointee(item.ty) {
            Ok((space, _)) => Ok(self.load(only(&item.parts)?, Self::place(space, offset, 8), ty)),
            Err(_) => only(&item.parts).map(|value| self.resize(value, ty, Pure::ZExt)),
        }
    }

    /// The ten fields of an `ndrange_t`: dimensions, offsets, global sizes and local sizes.
    fn nd_range(&mut self, id: Id) -> Result<Values> {
        let parts = self.parts(id)?;
        if parts.len() == 10 {
            return Ok(parts);
        }
        (0..10)
            .map(|at| self.load_through(id, at * 8, if at == 0 { Ty::I32 } else { Ty::I64 }))
            .collect()
    }

    fn enqueue(&mut self, inst: Instruction) -> Result<Value> {
        let entry = self.module.block_entry(inst.word(8)?);
        let entry = entry.ok_or_else(|| malformed("an enqueued block is missing"))?;
        let parameters = self.module.signature(entry)?.len();
        let mut args = self.scalars_at(inst, &[2, 5, 6, 7, 3])?;
        args.extend(self.nd_range(inst.word(4)?)?);
        let bytes = self.module.entries[entry].literal_bytes.unwrap_or(0);
        let (literal, place) = self.target(inst.word(9)?, &[])?;
        for start in (LITERAL_HEADER..bytes).step_by(8) {
            let mut word = self.f.constant(Ty::I64, 0);
            for (offset, ty) in Self::pieces((bytes - start).min(8), 8) {
                let piece =
                    self.load(literal, Place { offset: (start + offset) as i32, ..place }, ty);
                let piece = self.resize(piece, Ty::I64, Pure::ZExt);
                let piece = self.with_constant(Pure::Shl, piece, (offset * 8).into());
                word = self.op(Pure::Or, &[word, piece]);
            }
            args.push(word);
        }
        for size in inst.from(12) {
            args.push(self.load_through(*size, 0, Ty::I64)?);
        }
        if args.len() != QueueCall::CHILD_ARGUMENTS + parameters {
            return Err(malformed("an enqueued block has the wrong number of arguments"));
        }
        Ok(self.emit(Op::Queue(QueueCall::Enqueue { entry: entry as u32 }), Ty::I32, &args))
    }
}
