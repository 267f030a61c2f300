//! Checks that no unit ever held more than it has room for.

use std::collections::VecDeque;

use dovetail_model::{GroupId, Time};

use super::failure::Failure;
use crate::device::occupancy::Holding;
use crate::pass::Pass;
use crate::schedule::Stay;

/// What a unit holds, and until when. Groups that have ended are dropped only when room is short.
#[derive(Clone, Default)]
struct Load {
    sums: [u64; 4],
    residents: VecDeque<(Time, Holding)>,
}

impl Load {
    /// False if a group that holds `need` for its `stay` does not fit.
    #[inline(always)]
    fn admit(&mut self, stay: &Stay, need: Holding, capacity: &Holding) -> bool {
        let is_replaced =
            |(end, held): &mut (Time, Holding)| *end <= { stay.dispatch } && *held == need;
        let fits =
            self.residents.pop_front_if(is_replaced).is_some() || self.add(stay, need, capacity);
        self.residents.push_back((stay.end, need));
        fits
    }

    fn add(&mut self, stay: &Stay, need: Holding, capacity: &Holding) -> bool {
        let Load { sums, residents } = self;
        let fits = |sums: &[u64; 4]| (0..4).all(|r| sums[r] <= capacity.0[r].into());
        (0..4).for_each(|r| sums[r] += u64::from(need.0[r]));
        if !fits(sums) {
            residents.retain(|(end, held)| {
                let has_ended = *end <= { stay.dispatch };
                (0..4).for_each(|r| sums[r] -= u64::from(held.0[r]) * u64::from(has_ended));
                !has_ended
            });
        }
        fits(sums)
    }
}

pub(super) fn check(pass: &Pass) -> Result<(), Failure> {
    let mut loads: Vec<Vec<Load>> =
        pass.specs.iter().map(|spec| vec![Load::default(); spec.units as usize]).collect();
    let mut others: Vec<(u32, Stay)> = pass
        .schedule
        .discarded
        .iter()
        .chain(&pass.schedule.parts)
        .map(|(id, stay)| (id.0, *stay))
        .collect();
    others.sort_by_key(|(_, stay)| std::cmp::Reverse(stay.dispatch));
    let capacities: Vec<Holding> = pass.specs.iter().map(Holding::of_unit).collect();
    let has_parts = !pass.schedule.parts.is_empty();
    let mut own = pass.evidence.dispatch_order.iter().copied().peekable();
    loop {
        let next = own.peek().map(|id| &pass.schedule.stays[*id as usize]);
        let is_earlier = |(_, other): &mut (u32, Stay)| {
            next.is_none_or(|it| { other.dispatch } < { it.dispatch })
        };
        let (id, stay) = match others.pop_if(is_earlier) {
            Some(other) => other,
            None => match own.next().zip(next) {
                Some((id, _)) if has_parts && !pass.schedule.parts_of(GroupId(id)).is_empty() => {
                    continue;
                }
                Some((id, stay)) => (id, *stay),
                None => return Ok(()),
            },
        };
        let Some(unit) = stay.unit() else { continue };
        let (task, device) = (pass.evidence.task_of[id as usize] as usize, unit.device.index());
        let need = pass.evidence.holdings[task * pass.specs.len() + device];
        if !loads[device][unit.id.index()].admit(&stay, need, &capacities[device]) {
            return Err(Failure::OverCapacity { unit, group: id });
        }
    }
}
