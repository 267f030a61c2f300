//! One walk over the blocks that folds operations and branches, and reuses what was computed or
//! loaded before.

use super::fold::Folder;
use super::ssa::Renames;
use crate::ir::{BlockId, Exit, Flow, Function, Op, Place, Pure, Space, Value};

/// Loads that are remembered at one time.
const MAX_KNOWN: usize = 96;

struct Simplifier<'a> {
    folder: Folder<'a>,
    renames: Renames,
    /// What memory is known to hold. It is never carried to where paths meet, so every iteration of
    /// a loop reads anew.
    known: Vec<Known>,
}

#[derive(Clone, Copy)]
struct Known {
    address: Value,
    place: Place,
    value: Value,
}

pub fn run(f: &mut Function, flow: &Flow) -> bool {
    let mut entering: Vec<Vec<(BlockId, usize)>> = vec![Vec::new(); f.blocks.len()];
    let mut known_after = vec![Vec::new(); f.blocks.len()];
    let (renames, known) = Default::default();
    let mut pass = Simplifier { folder: Folder::new(f, flow), renames, known };
    let mut changed = false;
    for block in 0..pass.folder.f.blocks.len() {
        let edges = std::mem::take(&mut entering[block]);
        if block > 0 && edges.is_empty() {
            continue;
        }
        pass.folder.block = block;
        if let (&[(from, edge)], false) = (&edges[..], flow.is_header(block)) {
            let passed = &pass.folder.f.blocks[from].exit.edges()[edge].args;
            let params = pass.folder.f.blocks[block].params.iter();
            params.zip(passed).for_each(|(param, value)| pass.renames.insert(*param, *value));
            pass.known.clone_from(&known_after[from]);
        }
        for value in std::mem::take(&mut pass.folder.f.blocks[block].insts) {
            match pass.instruction(value) {
                Some(other) => pass.renames.insert(value, other),
                None => pass.folder.f.blocks[block].insts.push(value),
            }
        }
        changed |= pass.exit();
        for (index, edge) in pass.folder.f.blocks[block].exit.edges().iter().enumerate() {
            entering[edge.target].push((block, index));
        }
        known_after[block] = std::mem::take(&mut pass.known);
    }
    pass.renames.apply(pass.folder.f) || changed
}

impl Simplifier<'_> {
    /// What can stand for `value`.
    fn instruction(&mut self, value: Value) -> Option<Value> {
        let inst = &mut self.folder.f.values[value.index()];
        inst.args.iter_mut().for_each(|arg| *arg = self.renames.resolve(*arg));
        let op = inst.op;
        match op {
            Op::Pure(op) => self.folder.simplified(value, op),
            _ if op.place().is_some() => self.access(value),
            _ => {
                if op.has_effect() {
                    self.known.clear();
                }
                None
            }
        }
    }

    fn access(&mut self, value: Value) -> Option<Value> {
        let mut place = self.folder.f[value].op.place()?;
        if let Some((base, bytes)) =
            self.folder.f.with_constant(self.folder.f[value].args[0], Pure::Offset)
            && let Ok(offset) = i32::try_from((bytes as i64).wrapping_add(place.offset.into()))
            && offset.unsigned_abs() < 1 << 30
        {
            place.offset = offset;
            *self.folder.f[value].op.place_mut()? = place;
            self.folder.f[value].args[0] = base;
        }
        let (f, inst) = (&*self.folder.f, &self.folder.f[value]);
        let new =
            Known { address: inst.args[0], place, value: *inst.args.get(1).unwrap_or(&value) };
        match inst.op {
            Op::Load(_) if !place.volatile => {
                let same = |old: &&Known| {
                    (old.address, old.place.offset, f[old.value].ty)
                        == (new.address, place.offset, inst.ty)
                };
                if let Some(old) = self.known.iter().find(same) {
                    return Some(old.value);
                }
            }
            Op::Store(_) if !place.volatile => self.known.retain(|old| apart(f, old, &new)),
            _ => {
                self.known.clear();
                return None;
            }
        }
        if self.known.len() == MAX_KNOWN {
            self.known.remove(0);
        }
        self.known.push(new);
        None
    }

    /// Says whether a branch became a jump.
    fn exit(&mut self) -> bool {
        let mut exit = std::mem::take(&mut self.folder.f.blocks[self.folder.block].exit);
        exit.map_operands(&mut |value| self.renames.resolve(value));
        let mut decided = None;
        if let Exit::Branch(condition, edges) = &mut exit {
            if let Some((negated, 1)) = self.folder.f.with_constant(*condition, Pure::Xor) {
                *condition = negated;
                edges.swap(0, 1);
            }
            decided = self
                .folder
                .f
                .as_constant(*condition)
                .map(|truth| edges[usize::from(truth == 0)].clone());
        }
        let changed = decided.is_some();
        self.folder.f.blocks[self.folder.block].exit = decided.map_or(exit, Exit::Jump);
        changed
    }
}

/// Whether two accesses surely share no byte.
fn apart(f: &Function, a: &Known, b: &Known) -> bool {
    let spaces = [a.place.space, b.place.space];
    let end = |known: &Known| i64::from(known.place.offset) + i64::from(f[known.value].ty.bytes());
    let variable =
        |address| Some(f.start_of(address).0).filter(|it| matches!(f[*it].op, Op::Address(_)));
    if a.address == b.address {
        return end(a) <= b.place.offset.into() || end(b) <= a.place.offset.into();
    }
    (spaces[0] != spaces[1] && !spaces.contains(&Space::Generic))
        || variable(a.address).zip(variable(b.address)).is_some_and(|(a, b)| a != b)
}
