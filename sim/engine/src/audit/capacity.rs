//! Checks that no unit ever held more than it has room for.

use dovetail_model::{GroupId, Time};

use super::failure::Failure;
use crate::device::occupancy::Holding;
use crate::pass::Pass;
use crate::schedule::Stay;

pub(super) fn check(pass: &Pass) -> Result<(), Failure> {
    type Load = ([u64; 4], Vec<(Time, Holding)>);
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
    let mut admit = |id: u32, stay: &Stay| {
        let Some(unit) = stay.unit() else { return Ok(()) };
        let device = unit.device.index();
        let task = pass.evidence.task_of[id as usize] as usize;
        let need = pass.evidence.holdings[task * pass.specs.len() + device];
        let capacity = capacities[device].0;
        let (sums, residents) = &mut loads[device][unit.id.index()];
        let is_over = |sums: &[u64; 4]| {
            (0..4).fold(false, |over, r| {
                over | (sums[r] + u64::from(need.0[r]) > u64::from(capacity[r]))
            })
        };
        if is_over(sums) {
            let mut at = 0;
            while let Some(&(end, held)) = residents.get(at) {
                if end > { stay.dispatch } {
                    at += 1;
                } else {
                    residents.swap_remove(at);
                    (0..4).for_each(|r| sums[r] -= u64::from(held.0[r]));
                }
            }
        }
        if is_over(sums) {
            return Err(Failure::OverCapacity { unit, group: id });
        }
        (0..4).for_each(|r| sums[r] += u64::from(need.0[r]));
        residents.push((stay.end, need));
        Ok(())
    };
    for &id in &pass.evidence.dispatch_order {
        let stay = &pass.schedule.stays[id as usize];
        while let Some((id, other)) =
            others.pop_if(|(_, other)| { other.dispatch } < { stay.dispatch })
        {
            admit(id, &other)?;
        }
        if pass.schedule.parts_of(GroupId(id)).is_empty() {
            admit(id, stay)?;
        }
    }
    others.iter().rev().try_for_each(|(id, other)| admit(*id, other))
}
