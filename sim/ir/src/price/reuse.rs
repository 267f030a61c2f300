//! Accesses that a compiler removes, and loads that find their sector in the unit's cache.

use dovetail_model::Manner;

use super::addresses::{Address, Addresses};
use super::facts::Facts;
use crate::ir::{BlockId, Loop, MatrixOp, Op, Place, Space, Value};

/// Earlier accesses that are looked through.
const REMEMBERED: usize = 64;
const SECTOR: u64 = 32;

/// What becomes of a load or a store.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reuse {
    /// Whether it is not made where it stands: its value is in a register, or it has left its loop.
    pub removed: bool,
    /// The value that takes the place of a removed load.
    pub(super) source: Option<Value>,
    /// The part of a global load's runs that go to a sector that the work-item has not touched.
    /// It is 0 too where that cannot be told, as for a gather.
    pub fresh: f32,
    /// Whether a store may go to the sector of one just before it, so that the two can leave together.
    pub follows: bool,
}

/// What has been loaded or stored on every way to a place.
#[derive(Clone, Default)]
struct Known {
    /// With the value, as long as no store may have changed it.
    held: Vec<(Address, Value)>,
    /// One address for each sector.
    touched: Vec<Address>,
    /// The last atomic of this block.
    atomic: Option<Address>,
    /// The last global store of this block that followed no other, unless a load must come between.
    leader: Option<Address>,
}

/// One for each value.
pub(super) fn of_accesses(facts: &Facts, addresses: &mut Addresses) -> Vec<Reuse> {
    let (f, flow) = (facts.f, facts.flow);
    let mut all = vec![Reuse::default(); f.values.len()];
    let mut at_ends = vec![Known::default(); f.blocks.len()];
    // The second pass knows what each loop's last iteration leaves.
    for _ in 0..1 + usize::from(!flow.loops.is_empty()) {
        for (id, block) in f.blocks.iter().enumerate() {
            let mut known = at_start(facts, addresses, id, &at_ends);
            for &value in &block.insts {
                all[value.index()] = known.pass(facts, addresses, value, id);
            }
            at_ends[id] = known;
        }
    }
    for (index, around) in flow.loops.iter().enumerate() {
        let own = around.blocks().filter(|block| flow.innermost[*block] == Some(index));
        let always = own.filter(|block| flow.dominates(*block, around.latch));
        for &value in always.flat_map(|block| &f.blocks[block].insts) {
            all[value.index()].removed |= leaves_loop(facts, addresses, value, around);
        }
    }
    all
}

fn at_start(facts: &Facts, addresses: &mut Addresses, block: BlockId, at_ends: &[Known]) -> Known {
    let flow = facts.flow;
    let Some((first, others)) = flow.predecessors[block].split_first() else {
        return Known::default();
    };
    let mut known = Known { leader: None, atomic: None, ..at_ends[*first].clone() };
    if let Some(around) = flow.loops_around(block).next().filter(|it| it.header == block) {
        // A compiler makes the first iteration's load before the loop.
        let Known { held, touched, .. } = &at_ends[around.latch];
        let carried = |&(address, value)| Some((addresses.carry(address, around)?, value));
        known.held = held.iter().filter_map(carried).collect();
        let carried = |address: &Address| {
            addresses.carry(*address, around).filter(|it| it.distance(address).is_none())
        };
        known.touched.extend(touched.iter().filter_map(carried));
        return known;
    }
    for other in others.iter().map(|other| &at_ends[*other]) {
        known.held.retain(|(address, _)| other.held.iter().any(|it| it.0 == *address));
        known.touched.retain(|address| other.touched.contains(address));
    }
    known
}

fn is_plain(place: Place) -> bool {
    !place.volatile && matches!(place.manner, Manner::Plain | Manner::NonCoherent)
}

/// Whether no access to memory may move across it.
pub(super) fn is_fence(op: Op) -> bool {
    use Op::*;
    matches!(op, Barrier | Fence | DeviceFence | Control(_) | Pending(_) | Queue(_))
        || matches!(op, Sync(crate::ir::Rendezvous::Group))
        || matches!(op, Sync(crate::ir::Rendezvous::Warp { exchanges: false }))
        || matches!(op, Matrix(MatrixOp::Store(_)))
}

impl Known {
    /// Moves past an instruction of `block`.
    fn pass(
        &mut self,
        facts: &Facts,
        addresses: &mut Addresses,
        value: Value,
        block: BlockId,
    ) -> Reuse {
        let inst = &facts.f[value];
        if is_fence(inst.op) {
            self.held.clear();
        }
        let (Some(address), Some(place)) = (addresses.of(value), inst.op.place()) else {
            return Reuse::default();
        };
        if matches!(inst.op, Op::Store(_)) && facts.is_in_parameter(value) {
            return Reuse { removed: true, ..Reuse::default() };
        }
        let (mut reuse, mut result) = (Reuse::default(), value);
        let is_near =
            |it: &Address| it.distance(&address).is_some_and(|d| d.unsigned_abs() < SECTOR);
        // Fields that are a run-time stride apart may be neighbours too.
        let may_be_near = |it: &Address| {
            is_near(it) || it.root == address.root && it.distance(&address).is_none()
        };
        let is_new_sector = !self.touched.iter().any(is_near);
        if let Op::Load(_) = inst.op {
            let held = self.held.iter().find(|it| it.0.equals(&address) && is_plain(place));
            reuse.source = held.map(|it| it.1);
            let is_operand = place.space == Space::Constant && facts[inst.args[0]].folded;
            reuse.removed = held.is_some() || is_operand || facts.is_hoisted(value);
            if !reuse.removed && is_new_sector {
                reuse.fresh = fresh_part(facts, addresses, value, block);
            }
            if place.space == Space::Global && !reuse.removed && !facts.is_read_only(value) {
                self.leader = None;
            }
        } else {
            self.held.retain(|it| !addresses.may_meet(&it.0, &address));
            result = *inst.args.get(1).unwrap_or(&value);
        }
        if place.space == Space::Global && matches!(inst.op, Op::Store(_)) {
            reuse.follows = self.leader.as_ref().is_some_and(may_be_near);
            self.leader = self.leader.filter(|_| reuse.follows).or(Some(address));
        }
        if let Op::Atomic(..) = inst.op {
            // A pair of halves is one instruction.
            let first = self.atomic.replace(address);
            reuse.removed = first.is_some_and(|it| address.distance(&it) == Some(2));
        }
        if is_plain(place) && !matches!(inst.op, Op::Atomic(..)) && reuse.source.is_none() {
            remember(&mut self.held, (address, result));
        }
        if is_new_sector {
            remember(&mut self.touched, address);
        }
        reuse
    }
}

fn remember<T>(list: &mut Vec<T>, newest: T) {
    list.drain(..list.len().saturating_sub(REMEMBERED - 1));
    list.push(newest);
}

/// [`Reuse::fresh`] of a load that is near no earlier access of its iteration.
fn fresh_part(facts: &Facts, addresses: &mut Addresses, load: Value, block: BlockId) -> f32 {
    let pointer = facts[facts.f[load].args[0]];
    if facts.around(block).any(|(bit, _)| pointer.varies & bit == 0) {
        return 0.0;
    }
    match addresses.carry_access(load, block).zip(addresses.of(load)) {
        Some((before, now)) => {
            let bytes = now.distance(&before).map_or(SECTOR, i64::unsigned_abs);
            bytes.min(SECTOR) as f32 / SECTOR as f32
        }
        None => f32::from(!(pointer.loaded && pointer.divergent)),
    }
}

/// Whether `value` is a store that `around` makes once, at its end. That takes an address that
/// stays the same, and that nothing else in the loop may meet.
fn leaves_loop(facts: &Facts, addresses: &Addresses, value: Value, around: &Loop) -> bool {
    let f = facts.f;
    let (Op::Store(place), Some(address)) = (f[value].op, addresses.of(value)) else {
        return false;
    };
    let is_fixed = facts[f[value].args[0]].varies & 1 << (around.depth - 1) == 0;
    let keeps_apart = |other: &Value| match (f[*other].op, addresses.of(*other)) {
        (Op::Load(at) | Op::Store(at), Some(it)) if it.equals(&address) => is_plain(at),
        (_, Some(it)) => !addresses.may_meet(&it, &address),
        (op, None) => !is_fence(op),
    };
    is_plain(place)
        && is_fixed
        && around.blocks().flat_map(|block| &f.blocks[block].insts).all(keeps_apart)
}
