//! What a policy may know of group times beforehand. Each is worked out when first asked for.

use std::cell::OnceCell;
use std::sync::Arc;

use dovetail_model::{DeviceId, GroupId, Shape, Time};
use rustc_hash::FxHashMap;

use super::scheduler::Scheduler;
use crate::bound::least_time;
use crate::cost::CostModel;
use crate::device::Device;
use crate::plan::Costs;
use crate::recording::{GroupCosts, Recording};

const UNKNOWN: Time = Time(1000);

pub(crate) struct Estimates {
    reference: Arc<Recording>,
    devices: Arc<[Device]>,
    models: Vec<CostModel>,
    /// For each device, by kernel.
    means: Vec<OnceCell<FxHashMap<u64, Time>>>,
    ranks: OnceCell<Vec<Time>>,
}

impl Estimates {
    pub fn new(reference: Arc<Recording>, devices: Arc<[Device]>) -> Estimates {
        let models = devices.iter().map(CostModel::new).collect();
        Estimates {
            reference,
            models,
            means: vec![OnceCell::new(); devices.len()],
            ranks: OnceCell::new(),
            devices,
        }
    }

    /// The time that `group` is expected to take on `device`, as far as the plan's `costs` tell.
    pub fn time(&self, scheduler: &Scheduler, group: GroupId, device: DeviceId) -> Time {
        let (id, device) = (scheduler.commands.task_of(group), device.index());
        let task = &scheduler.commands[id];
        let Some(shape) = task.shape() else { return Time::ZERO };
        match scheduler.rules.plan.costs {
            Costs::None => UNKNOWN,
            Costs::Exact if scheduler.commands.is_predicted(group) => self.least(
                &self.reference.commands[id.index()].costs,
                shape,
                task.linear_id(group),
                device,
            ),
            Costs::Exact | Costs::KernelMean => {
                let means = self.means[device].get_or_init(|| self.kernel_means(device));
                means.get(&shape.kernel.identity).copied().unwrap_or(UNKNOWN)
            }
        }
    }

    /// The estimated length of the longest path from the start of `group`, if it is in the graph.
    pub fn rank(&self, scheduler: &Scheduler, group: GroupId) -> Option<Time> {
        let ranks = self.ranks.get_or_init(|| {
            let own = |id: GroupId| match scheduler.commands.is_predicted(id) {
                true => self.time(scheduler, id, DeviceId(0)),
                false => Time::ZERO,
            };
            scheduler
                .readiness
                .graph()
                .propagate_back(Time::max, |id, after| own(id) + after.unwrap_or_default())
        });
        ranks.get(group.index()).copied()
    }

    fn least(&self, costs: &GroupCosts, shape: &Shape, group: u32, device: usize) -> Time {
        least_time(costs, shape, group, &self.models[device], &self.devices, device)
    }

    fn kernel_means(&self, device: usize) -> FxHashMap<u64, Time> {
        let mut sums: FxHashMap<u64, (u128, u64)> = FxHashMap::default();
        for recorded in &self.reference.commands {
            let Some(shape) = recorded.command.operation.shape() else { continue };
            let (sum, count) = sums.entry(shape.kernel.identity).or_default();
            let time = |group| u128::from(self.least(&recorded.costs, shape, group, device).0);
            *sum += (0..shape.range.groups() as u32).map(time).sum::<u128>();
            *count += shape.range.groups();
        }
        let mean = |(sum, count): (u128, u64)| Time((sum / u128::from(count.max(1))) as u64);
        sums.into_iter().map(|(kernel, sums)| (kernel, mean(sums))).collect()
    }
}
