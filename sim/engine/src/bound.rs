//! A makespan that no schedule can beat: best-case costs over the traced edges.

use std::collections::BTreeMap;
use std::ops::Range;

use dovetail_model::{GridControl, GroupId, Shape, Time};

use crate::cost::{CostModel, Demand, Part};
use crate::device::Device;
use crate::device::occupancy::Holding;
use crate::graph::Graph;
use crate::recording::{GroupCosts, Recording};

/// The lower bound of a recording on a machine, with the path behind it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Bound {
    /// The longest path through the graph.
    pub critical_path: Time,
    /// That path's time by kernel, longest first.
    pub path_by_kernel: Vec<(String, Time)>,
    /// The groups on that path.
    pub path_groups: u32,
    /// The least time in which the busiest resource can serve all the work.
    pub work: Time,
    /// That resource, in words.
    pub resource: &'static str,
}

const RESOURCES: [&str; 7] = [
    "slots",
    "work-item capacity",
    "registers",
    "local memory",
    "instruction issue",
    "cache bandwidth",
    "memory bandwidth",
];

/// The picoseconds for which some work would take the whole of each resource.
type Load = [f64; RESOURCES.len()];

fn holding(device: &Device, shape: &Shape) -> Holding {
    Holding::of_group(device, shape, shape.local_bytes())
}

pub(crate) fn room(device: &Device, shape: &Shape) -> u32 {
    Holding::of_unit(device).room_for(holding(device, shape))
}

pub(crate) fn best_case(
    costs: &GroupCosts,
    shape: &Shape,
    group: u32,
    model: &CostModel,
    device: usize,
) -> Demand {
    match costs {
        GroupCosts::Given(costs) => {
            let alone = costs.of(group, device).scaled(model.kernel_scale(shape));
            Demand { alone, ..Demand::default() }
        }
        GroupCosts::Profiles(all) => match all.parts(group) {
            [] => all.get(group).map_or_else(Demand::default, |it| model.best_case(shape, it.0)),
            parts => best_case_of_parts(parts, shape, model),
        },
        GroupCosts::Measured(costs) => costs.demand(),
        GroupCosts::Unknown => Demand::default(),
    }
}

fn best_case_of_parts(parts: &[Part], shape: &Shape, model: &CostModel) -> Demand {
    let each = parts.iter().map(|part| model.best_case(shape, &part.profile));
    each.fold(Demand::default(), |sum, part| Demand {
        alone: sum.alone + part.alone,
        unit: sum.unit + part.unit,
        cache: sum.cache + part.cache,
        memory: sum.memory + part.memory,
        ..sum
    })
}

/// The time of a group with `device` to itself.
#[inline]
pub(crate) fn least_time(
    costs: &GroupCosts,
    shape: &Shape,
    group: u32,
    model: &CostModel,
    devices: &[Device],
    device: usize,
) -> Time {
    best_case(costs, shape, group, model, device).least().scaled(1.0 / devices[device].speed)
}

impl Bound {
    /// The larger of the critical path and the work.
    pub fn makespan(&self) -> Time {
        self.critical_path.max(self.work)
    }
}

impl Recording {
    /// The bound on `devices`, where launches stay with their queues unless they may `spread`.
    pub fn bound(&self, devices: &[Device], spread: bool) -> Bound {
        let models: Vec<CostModel> = devices.iter().map(CostModel::new).collect();
        let mut times = vec![Time::ZERO; self.id_count() as usize];
        // What all work would load each device with, and how the devices' speeds compare by it.
        let mut loads = vec![[0.0; RESOURCES.len()]; devices.len()];
        self.each_load((devices, &models), spread, &mut times, |count, options| {
            for (device, load) in options {
                loads[*device].iter_mut().zip(load).for_each(|(sum, load)| *sum += load * count);
            }
        });
        self.drop_time_before_waits(devices, &models, &mut times);
        if spread && devices.len() > 1 {
            loads = vec![self.shared_load(devices, &models, &loads)];
        }
        let mut memory = [0.0; RESOURCES.len()];
        memory[RESOURCES.len() - 1] = self.memory_load(devices, &models, spread);
        loads.push(memory);
        let busiest = loads
            .iter()
            .flat_map(|load| load.iter().copied().zip(RESOURCES))
            .rev()
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let (work, resource) = busiest.unwrap_or((0.0, RESOURCES[0]));
        let (critical_path, path_by_kernel, path_groups) =
            self.longest_path(&self.exact().0, &times);
        // Rounded down past the error of the sums, and of the whole picoseconds of each share.
        let nearest = work.round();
        let exact = resource == RESOURCES[0] && (work - nearest).abs() < 1e-9 * work.min(1e8);
        let work = Time(if exact { nearest } else { work * (1.0 - 1e-6) } as u64);
        Bound { critical_path, path_by_kernel, path_groups, work, resource }
    }

    /// What a group of a programmatic launch does before its wait need not follow its producers.
    fn drop_time_before_waits(&self, devices: &[Device], models: &[CostModel], times: &mut [Time]) {
        for (index, recorded) in
            self.commands.iter().enumerate().filter(|it| it.1.overlaps.is_some())
        {
            let (GroupCosts::Profiles(all), Some(shape)) =
                (&recorded.costs, recorded.command.operation.shape())
            else {
                continue;
            };
            for (group, id) in (0..).zip(self.ids(index)) {
                let parts = all.parts(group);
                let wait = parts.iter().position(|part| part.until == Some(GridControl::Wait));
                let rest = wait.map_or(&[][..], |wait| &parts[wait + 1..]);
                let time = |(device, model): (&Device, _)| {
                    best_case_of_parts(rest, shape, model).least().scaled(1.0 / device.speed)
                };
                times[id as usize] = devices.iter().zip(models).map(time).min().unwrap_or_default();
            }
        }
    }

    /// The picoseconds that the busiest memory needs for the bytes that no cache can spare it.
    fn memory_load(&self, devices: &[Device], models: &[CostModel], spread: bool) -> f64 {
        let rate = |index: usize| devices[index].speed / (models[index].least_byte_time() * 1e3);
        let time = |devices: &[Device], home: Option<usize>, rate: f64| match rate.is_finite() {
            true => self.compulsory_bytes(devices, home) as f64 / rate,
            false => 0.0,
        };
        let spreads = spread && devices.len() > 1;
        let own = |(index, device): (usize, &Device)| {
            let copies = self.copied_bytes(index) as f64 * 1e3 / device.memory_gbps;
            let alone = std::slice::from_ref(device);
            copies + if spreads { 0.0 } else { time(alone, Some(index), rate(index)) }
        };
        let shared =
            if spreads { time(devices, None, (0..devices.len()).map(rate).sum()) } else { 0.0 };
        // Each group's and each copy's share is rounded to a picosecond, twice.
        let rounding = 2.0 * f64::from(self.id_count());
        devices.iter().enumerate().map(own).fold(shared, f64::max) - rounding
    }

    /// For weights that sum to 1, the makespan is at least the weighted mean of the devices' loads,
    /// and so at least the sum of each group's cheapest weighted load. Weights follow throughput.
    fn shared_load(&self, devices: &[Device], models: &[CostModel], alone: &[Load]) -> Load {
        let busiest = |load: &Load| {
            (0..load.len()).rev().max_by(|&a, &b| load[a].total_cmp(&load[b])).unwrap_or(0)
        };
        let resources: Vec<usize> = alone.iter().map(busiest).collect();
        let speeds: Vec<f64> =
            alone.iter().zip(&resources).map(|(load, &r)| 1.0 / load[r].max(1.0)).collect();
        let mut shared = [0.0; RESOURCES.len()];
        let total: f64 = speeds.iter().sum();
        let mut times = vec![Time::ZERO; self.id_count() as usize];
        self.each_load((devices, models), true, &mut times, |count, options| {
            let weighted = options
                .iter()
                .map(|(device, load)| load[resources[*device]] * speeds[*device] / total);
            shared[resources[0]] += weighted.reduce(f64::min).unwrap_or(0.0) * count;
        });
        shared
    }

    /// Gives `visit` a number of groups and, for each device that they may run on, the mean load of one
    /// there. Where they have a choice, they cost the same. Puts each group's least time in `times`.
    fn each_load(
        &self,
        (devices, models): (&[Device], &[CostModel]),
        spread: bool,
        times: &mut [Time],
        mut visit: impl FnMut(f64, &[(usize, Load)]),
    ) {
        let launches = self.launches();
        // Where all launches hold the same, a unit has just so many slots.
        let slots = |device: &Device| {
            let mut shapes = launches.iter().map(|launch| launch.work.shape());
            let first = shapes.next().filter(|first| {
                shapes.all(|other| holding(device, other) == holding(device, first))
            });
            first.map_or(device.groups_per_unit, |shape| room(device, shape))
        };
        let slots: Vec<u32> = devices.iter().map(slots).collect();
        let (mut places, mut options) = (Vec::new(), Vec::new());
        for launch in launches.iter().filter(|launch| !launch.ids.is_empty()) {
            let (shape, costs) = (
                launch.work.shape(),
                &self.commands[self.command_of(GroupId(launch.ids.start))].costs,
            );
            places.clear();
            for (index, device) in devices.iter().enumerate() {
                if (spread || index == launch.device.device.index()) && room(device, shape) > 0 {
                    let mut capacity = Holding::of_unit(device).0;
                    capacity[0] = slots[index];
                    let whole = |r: usize| f64::from(capacity[r].max(1)) * f64::from(device.units);
                    let held = holding(device, shape).0;
                    places.push((index, [0, 1, 2, 3].map(|r| f64::from(held[r]) / whole(r))));
                }
            }
            let times = &mut times[launch.ids.start as usize..launch.ids.end as usize];
            if let (GroupCosts::Given(given), &[(index, shares)]) = (costs, &places[..]) {
                let (scale, slowness) =
                    (models[index].kernel_scale(shape), 1.0 / devices[index].speed);
                for (group, time) in (0..).zip(&mut *times) {
                    *time = given.of(group, index).scaled(scale).scaled(slowness);
                }
                let sum = times.iter().map(|time| u128::from(time.0)).sum::<u128>() as f64;
                let (count, mut load) = (times.len() as f64, Load::default());
                load[..shares.len()].copy_from_slice(&shares.map(|share| share * sum / count));
                visit(count, &[(index, load)]);
                continue;
            }
            for Range { start: group, end } in costs.runs(launch.ids.len() as u32) {
                let mut least: Option<Time> = None;
                options.clear();
                for &(index, shares) in &places {
                    let (demand, slowness) = (
                        best_case(costs, shape, group, &models[index], index),
                        1.0 / devices[index].speed,
                    );
                    let time = demand.least().scaled(slowness);
                    let [slots, items, registers, local] =
                        shares.map(|share| share * time.0 as f64);
                    let [unit, cache, memory] = [demand.unit, demand.cache, demand.memory]
                        .map(|time| time.0 as f64 * slowness);
                    least = Some(least.map_or(time, |least| least.min(time)));
                    options.push((
                        index,
                        [
                            slots,
                            items,
                            registers,
                            local,
                            unit / f64::from(devices[index].units),
                            cache,
                            memory,
                        ],
                    ));
                }
                times[group as usize..end as usize].fill(least.unwrap_or_default());
                visit((end - group).into(), &options);
            }
        }
    }

    fn longest_path(&self, graph: &Graph, times: &[Time]) -> (Time, Vec<(String, Time)>, u32) {
        let ends =
            graph.propagate(Time::max, |id, start| start.unwrap_or_default() + times[id.index()]);
        let last = |ids: &mut dyn Iterator<Item = GroupId>| ids.max_by_key(|id| ends[id.index()]);
        let latest = ends.iter().max();
        let mut at = ends.iter().rposition(|end| Some(end) == latest).map(|id| GroupId(id as u32));
        let length = at.map_or(Time::ZERO, |id| ends[id.index()]);
        let mut by_kernel: BTreeMap<&str, Time> = Default::default();
        let mut groups = 0;
        while let Some(id) = at {
            if times[id.index()] > Time::ZERO {
                groups += 1;
                *by_kernel
                    .entry(self.commands[self.command_of(id)].command.operation.name())
                    .or_default() += times[id.index()];
            }
            at = last(&mut graph.producers(id).into_iter());
        }
        let mut by_kernel: Vec<_> =
            by_kernel.into_iter().map(|(name, time)| (name.to_owned(), time)).collect();
        by_kernel.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
        (length, by_kernel, groups)
    }
}
