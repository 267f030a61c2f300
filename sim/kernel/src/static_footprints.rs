//! A launch as the access analysis sees it.

use dovetail_ir::access::{self, Bound, Summary, Target};
use dovetail_ir::pointer::{self, Kind};
use dovetail_ir::{ConstantData, Object, Op, Ty};
use dovetail_model::NdRange;

use crate::address_map::GlobalObject;
use crate::launch::Launch;

impl access::Launch for Launch {
    fn summary(&self) -> &Summary {
        self.kernel.summary()
    }

    fn range(&self) -> &NdRange {
        &self.shape.range
    }

    fn constant_data(&self) -> &[ConstantData] {
        self.constants()
    }

    fn bits(&self, leaf: Op, ty: Ty) -> Option<u64> {
        let (kind, index) = match leaf {
            Op::Const(bits) => return Some(bits),
            Op::Argument { index, offset } => return Some(self.argument(index, offset, ty)),
            Op::Address(Object::Globals) => return Some(self.map.variables()),
            Op::Address(Object::Constant(index)) => (Kind::Constant, index),
            Op::Address(Object::Local(index)) => (Kind::Local, self.locals.len() as u32 + index),
            Op::Address(Object::Private(index)) => (Kind::Private, index),
            _ => return None,
        };
        Some(pointer::to(kind, index, self.depth))
    }

    fn bound(&self, target: Target) -> Option<Bound> {
        let object = self.map.given_as(match target {
            Target::Argument(index) => Some(index),
            Target::Variables => None,
        })?;
        let GlobalObject { pointer, region, readable, writable, image, .. } = *object;
        Some(Bound { pointer, region, readable, writable, image })
    }
}
