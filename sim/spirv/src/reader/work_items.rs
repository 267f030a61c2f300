//! The work-item functions, which SPIR-V has as variables.

use dovetail_ir::{Op, Pure, Query, Ty, Value, Values};
use spirv::BuiltIn;

use super::translator::Translator;
use super::words::Result;

pub const SUB_GROUP_SIZE: u64 = 32;

impl Translator<'_> {
    fn query(&mut self, query: Query) -> [Value; 3] {
        [0, 1, 2].map(|axis| self.f.leaf(Op::Query(query, axis), Ty::I64))
    }

    pub fn linear(&mut self, ids: [Value; 3], sizes: Query) -> Value {
        let sizes = self.query(sizes);
        [1, 0].into_iter().fold(ids[2], |outer, axis| {
            let scaled = self.op(Pure::Mul, &[outer, sizes[axis]]);
            self.op(Pure::Add, &[scaled, ids[axis]])
        })
    }

    pub fn local_linear_id(&mut self) -> Value {
        let ids = self.query(Query::LocalId);
        self.linear(ids, Query::LocalSize)
    }

    pub fn volume(&mut self, sizes: Query) -> Value {
        let [x, y, z] = self.query(sizes);
        let area = self.op(Pure::Mul, &[x, y]);
        self.op(Pure::Mul, &[area, z])
    }

    pub fn sub_groups(&mut self, items: Value) -> Value {
        let rounded = self.with_constant(Pure::Add, items, SUB_GROUP_SIZE - 1);
        self.with_constant(Pure::UDiv, rounded, SUB_GROUP_SIZE)
    }

    pub fn built_in(&mut self, name: BuiltIn, (ty, count): (Ty, usize)) -> Result<Values> {
        let values = match name {
            BuiltIn::GlobalInvocationId => self.query(Query::GlobalId),
            BuiltIn::LocalInvocationId => self.query(Query::LocalId),
            BuiltIn::WorkgroupId => self.query(Query::GroupId),
            BuiltIn::GlobalSize => self.query(Query::GlobalSize),
            BuiltIn::WorkgroupSize => self.query(Query::LocalSize),
            BuiltIn::EnqueuedWorkgroupSize => self.query(Query::EnqueuedLocalSize),
            BuiltIn::NumWorkgroups => self.query(Query::Groups),
            BuiltIn::GlobalOffset => self.query(Query::GlobalOffset),
            BuiltIn::WorkDim => self.query(Query::Dimensions),
            _ => [self.derived_built_in(name)?; 3],
        };
        Ok(values.into_iter().take(count).map(|id| self.resize(id, ty, Pure::ZExt)).collect())
    }

    fn derived_built_in(&mut self, name: BuiltIn) -> Result<Value> {
        let id = self.local_linear_id();
        let items = self.volume(Query::LocalSize);
        let enqueued_items = self.volume(Query::EnqueuedLocalSize);
        Ok(match name {
            BuiltIn::LocalInvocationIndex => id,
            BuiltIn::GlobalLinearId => {
                let (ids, offsets) = (self.query(Query::GlobalId), self.query(Query::GlobalOffset));
                let ids = [0, 1, 2].map(|axis| self.op(Pure::Sub, &[ids[axis], offsets[axis]]));
                self.linear(ids, Query::GlobalSize)
            }
            BuiltIn::SubgroupId => self.with_constant(Pure::UDiv, id, SUB_GROUP_SIZE),
            BuiltIn::SubgroupLocalInvocationId => {
                self.with_constant(Pure::URem, id, SUB_GROUP_SIZE)
            }
            BuiltIn::SubgroupMaxSize => {
                self.with_constant(Pure::UMin, enqueued_items, SUB_GROUP_SIZE)
            }
            BuiltIn::NumSubgroups => self.sub_groups(items),
            BuiltIn::NumEnqueuedSubgroups => self.sub_groups(enqueued_items),
            BuiltIn::SubgroupSize => {
                let first = self.with_constant(Pure::And, id, !(SUB_GROUP_SIZE - 1));
                let left = self.op(Pure::Sub, &[items, first]);
                self.with_constant(Pure::UMin, left, SUB_GROUP_SIZE)
            }
            _ => return Err(self.unsupported(format!("the built-in variable {name:?}"))),
        })
    }
}
