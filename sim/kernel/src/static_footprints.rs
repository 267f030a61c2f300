//! A launch as the access analysis sees it.

use dovetail_ir::access::{self, Bound, Summary, Target};
use dovetail_ir::analysis::Origins;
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

    fn bound(&self, target: Target) -> Vec<Bound> {
        let is_meant = |object: &&GlobalObject| match (target, self.kernel.program.is_cuda()) {
            (Target::Allocations, _) => true,
            (Target::Argument(index), true) => {
                object.origin.meets(Origins::argument(index as usize))
            }
            (Target::Variables, true) => object.origin.meets(Origins::GLOBALS),
            (Target::Argument(index), false) => object.argument == Some(index),
            (Target::Variables, false) => object.argument.is_none(),
        };
        let bound = |&GlobalObject { pointer, region, readable, writable, image, .. }| Bound {
            pointer,
            region,
            readable,
            writable,
            image,
        };
        self.map.globals.iter().filter(is_meant).map(bound).collect()
    }
}
