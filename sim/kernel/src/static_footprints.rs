//! A launch as the access analysis sees it.

use dovetail_ir::access::{self, Bound, Summary, Target};
use dovetail_ir::pointer::{self, Kind};
use dovetail_ir::{ConstantData, Object, Op, Ty};
use dovetail_model::NdRange;

use crate::launch::{GlobalObject, Launch};

impl access::Launch for Launch {
    fn summary(&self) -> &Summary {
        self.kernel.summary()
    }

    fn range(&self) -> &NdRange {
        &self.shape.range
    }

    fn constant_data(&self) -> &[ConstantData] {
        &self.kernel.program.module().constant_data
    }

    fn bits(&self, leaf: Op, ty: Ty) -> Option<u64> {
        let (kind, index) = match leaf {
            Op::Const(bits) => return Some(bits),
            Op::Argument { index, offset } => return Some(self.argument(index, offset, ty)),
            Op::Address(Object::Globals) => (Kind::Global, pointer::GLOBALS),
            Op::Address(Object::Constant(index)) => (Kind::Constant, index),
            Op::Address(Object::Local(index)) => (Kind::Local, self.locals.len() as u32 + index),
            Op::Address(Object::Private(index)) => (Kind::Private, index),
            _ => return None,
        };
        Some(pointer::to(kind, index, self.depth))
    }

    fn bound(&self, target: Target) -> Option<Bound> {
        let pointer = match target {
            Target::Argument(index) => self.argument(index, 0, Ty::I64),
            Target::Variables => self.bits(Op::Address(Object::Globals), Ty::I64)?,
        };
        let parts = pointer::parts(pointer);
        let object = self.objects.get(parts.index).filter(|_| parts.kind == Kind::Global)?;
        let GlobalObject { region, readable, writable, image, .. } = *object;
        Some(Bound { pointer, region, readable, writable, image })
    }
}
