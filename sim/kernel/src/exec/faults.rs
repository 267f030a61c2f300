//! The messages of faults.

use std::fmt::Display;

use dovetail_model::{Fault, FaultKind};

use super::frame::Frame;
use super::registers::WARP;
use super::{Halt, Run};
use crate::ir::Query;
use crate::ir::pointer::{self, Kind};
use crate::launch::Launch;

/// The used dimensions of an id.
fn tuple(launch: &Launch, id: [u64; 3]) -> String {
    let used: Vec<_> =
        id.iter().take(launch.shape.range.dimensions as usize).map(u64::to_string).collect();
    if used.len() == 1 { used.concat() } else { format!("({})", used.join(", ")) }
}

impl Frame {
    fn work_item(&self, launch: &Launch, lane: usize) -> String {
        let id = [0, 1, 2]
            .map(|axis| self.query(launch, Query::GlobalId, axis).at(self.geometry.id(lane)));
        format!("work-item {}", tuple(launch, id))
    }

    pub fn position(&self, launch: &Launch, lane: usize, line: u32) -> String {
        format!("{} at {}", self.work_item(launch, lane), launch.shape.kernel.place(line))
    }
}

impl Run<'_> {
    pub fn fault(&self, kind: FaultKind, lane: usize, cause: impl Display) -> Halt {
        let (launch, frame) = (self.launch, &self.frame);
        let position = frame.position(
            launch,
            lane,
            self.tape.map_or(&self.code.lines, |tape| &tape.lines)[frame.strand.pc as usize],
        );
        let (name, group) =
            (&launch.shape.kernel.name, tuple(launch, frame.coordinates.map(u64::from)));
        Halt::Fault(Box::new(Fault::new(
            kind,
            format!("kernel `{name}`, group {group}, {position}: {cause}"),
        )))
    }

    pub fn unreachable(&self) -> Halt {
        let cause = "it reached code that the compiler took for unreachable";
        self.fault(FaultKind::Undefined, self.frame.strand.active.first(), cause)
    }

    pub fn divergent_barrier(&self) -> Halt {
        let (active, all) = (&self.frame.strand.active, self.frame.geometry.items);
        let absent =
            (0..all as usize).find(|lane| active.mask[lane / WARP] >> (lane % WARP) & 1 == 0);
        let cause = format!(
            "only {} of the group's {all} work-items reached this barrier, and {} did not; all must \
             reach it, in the same turn of any loop",
            active.items,
            self.frame.work_item(self.launch, absent.unwrap_or(0))
        );
        self.fault(FaultKind::DivergentBarrier, active.first(), cause)
    }

    /// Why `bytes` bytes at `pointer`, which was derived from `base`, cannot be accessed.
    pub fn bad_access(
        &self,
        lane: usize,
        (base, pointer): (u64, u64),
        bytes: u32,
        writes: bool,
    ) -> Halt {
        let (parts, launch) = (pointer::parts(base), self.launch);
        let access = format!(
            "{} of {bytes} byte{}",
            if writes { "a write" } else { "a read" },
            if bytes == 1 { "" } else { "s" }
        );
        let captured = launch.depth > 0 && parts.generation != pointer::generation(launch.depth);
        if captured && matches!(parts.kind, Kind::Private | Kind::Local) {
            let space = if parts.kind == Kind::Local { "local" } else { "private" };
            let cause = format!(
                "{access} through a captured pointer to the {space} memory of its parent, which a \
                 child cannot use; capture the values, or pass them in global memory"
            );
            return self.fault(FaultKind::Undefined, lane, cause);
        }
        let cause = match (self.target(base, writes), self.target(base, false)) {
            (Some(target), _) => {
                let (offset, object) =
                    (pointer.wrapping_sub(target.pointer) as i64, self.name_of(parts));
                format!(
                    "{access} at byte {offset} of {object}, which has {} bytes, is out of bounds",
                    target.len
                )
            }
            (None, Some(_)) => format!(
                "{access} to {}, which is only for reading, is out of bounds",
                self.name_of(parts)
            ),
            _ if parts.start == 0 => format!("{access} through a null pointer is out of bounds"),
            _ => format!("{access} through a pointer to no object is out of bounds"),
        };
        self.fault(FaultKind::OutOfBounds, lane, cause)
    }

    fn name_of(&self, parts: pointer::Parts) -> String {
        let variable = |space: &str, name: &str| match name {
            "" => format!("a {space} variable"),
            _ => format!("the {space} variable `{name}`"),
        };
        let (kernel, index) = (&self.launch.kernel, parts.index);
        match parts.kind {
            Kind::Private => variable("private", &self.code.privates[index].name),
            Kind::Constant => {
                variable("constant", &kernel.program.module().constant_data[index].name)
            }
            Kind::Local => {
                let locals =
                    kernel.parameters().iter().filter(|p| p.kind == crate::ParameterKind::Local);
                let arguments =
                    locals.map(|parameter| format!("the local argument `{}`", parameter.name));
                let variables = self.code.locals.iter().map(|local| variable("local", &local.name));
                arguments.chain(variables).nth(index).unwrap_or_default()
            }
            _ => {
                let region = self.launch.objects[index].region;
                let buffer = &self.memory[region.buffer];
                let part =
                    if region.len as usize == buffer.bytes().len() { "" } else { "its part of " };
                format!("{part}the buffer `{}`", buffer.name)
            }
        }
    }
}
