//! Which kinds of prediction a pass rests on, and what in it was never compared with a real device.

use std::collections::BTreeMap;

use dovetail_engine::{CostSource, Device, GroupId, LaunchRun, Mechanism, Pass, RecordedLaunch};

use super::kinds::Kind;

const LONG_NS: f64 = 10_000.0;

/// The kinds of the times in `pass`, with their shares of the makespan. No kernel was under way for
/// `idle_ns` of it.
pub(super) fn sources(pass: &Pass, devices: &[Device], idle_ns: f64) -> BTreeMap<Kind, f64> {
    let (recorded, launches) = (pass.recording.launches(), pass.schedule.launches());
    let groups = |on_cpu: bool| {
        let used = devices.iter().zip(&pass.devices).filter(|(it, _)| it.rates.lockstep != on_cpu);
        used.map(|(_, usage)| usage.groups).sum::<u64>() as f64
    };
    let spread_to_cpu = groups(true) / (groups(true) + groups(false)).max(1.0);
    let is_shared = pass.schedule.applications().len() > 1;
    let (mut times, mut executed_ns) = (BTreeMap::new(), 0.0);
    for (number, launch) in launches.iter().enumerate() {
        let own = recorded.get(number).filter(|_| launch.parent.is_none());
        let device = &devices[own.map_or(0, |own| own.device.device.index())];
        let time = (launch.end - launch.start).ns().max(1e-3);
        let kind = match own.map(|own| own.cost_source) {
            Some(CostSource::Measured(_)) if is_shared => Kind::SharedTraces,
            Some(CostSource::Measured(_)) => Kind::Trace,
            Some(CostSource::Given) => Kind::GivenTimes,
            _ if is_scaled(launch, device) => Kind::GivenTimes,
            _ => {
                let on_cpu = if pass.plan.spread {
                    spread_to_cpu
                } else {
                    f64::from(!device.rates.lockstep)
                };
                *times.entry(Kind::Cpu).or_default() += time * on_cpu;
                *times.entry(of_gpu(pass, own, time)).or_default() += time * (1.0 - on_cpu);
                executed_ns += time * (1.0 - on_cpu);
                continue;
            }
        };
        *times.entry(kind).or_default() += time;
    }
    // The other kinds were measured with their gaps.
    let all_ns: f64 = times.values().sum();
    let idle = (idle_ns / pass.schedule.makespan().ns().max(1e-3)).clamp(0.0, 1.0);
    let host = if all_ns > 0.0 { idle * executed_ns / all_ns } else { 1.0 };
    times.values_mut().for_each(|time| *time *= (1.0 - host) / all_ns);
    times.insert(Kind::Host, host);
    times.retain(|_, share| *share > 0.0);
    times
}

fn is_scaled(launch: &LaunchRun, device: &Device) -> bool {
    device.rates.kernel_scales.iter().any(|(name, _)| *name == launch.kernel.name)
}

fn of_gpu(pass: &Pass, launch: Option<&RecordedLaunch>, time_ns: f64) -> Kind {
    match launch {
        Some(launch) if launch.work.operator().is_some() => Kind::Operators,
        Some(launch) if pass.recording.uses_tensor_cores(launch) => Kind::TensorCores,
        _ if time_ns > LONG_NS => Kind::LongKernels,
        _ => Kind::ShortKernels,
    }
}

fn uses(pass: &Pass, wanted: &[Mechanism]) -> bool {
    let own = pass.plan.launches.iter().map(|launch| launch.mechanism);
    own.chain([pass.plan.mechanism]).any(|mechanism| wanted.contains(&mechanism))
}

/// The mechanisms of `pass` that have errors of their own.
pub(super) fn mechanisms(pass: &Pass) -> Vec<Kind> {
    let is_tiled =
        pass.plan.graph.as_ref().is_some_and(|graph| graph.tile_of(GroupId(0)).is_some());
    let is_queued = uses(pass, &[Mechanism::Queue]);
    let used = [
        (Kind::Flags, uses(pass, &[Mechanism::Flags, Mechanism::LaunchFlags])),
        (if is_tiled { Kind::Tiles } else { Kind::Queue }, is_queued),
        (Kind::Stealing, uses(pass, &[Mechanism::OwnQueue])),
        (
            Kind::Split,
            pass.plan.spread && pass.devices.iter().filter(|it| it.groups > 0).count() > 1,
        ),
    ];
    used.into_iter().filter_map(|(kind, is_used)| is_used.then_some(kind)).collect()
}

/// What else `pass` leans on, each as a clause. `used` has the devices that ran any group.
pub(super) fn doubts(pass: &Pass, used: &[&Device]) -> Vec<String> {
    let (recorded, launches) = (pass.recording.launches(), pass.schedule.launches());
    let is_fine = uses(pass, &[Mechanism::Flags, Mechanism::Queue, Mechanism::OwnQueue]);
    let unvalidated = [
        ("child launches", launches.iter().any(|launch| launch.parent.is_some())),
        ("preemptions", pass.devices.iter().any(|it| it.preemptions + it.restarts > 0)),
        ("a CPU's flags and queues", is_fine && used.iter().any(|it| !it.rates.lockstep)),
        (
            "kernels that poll memory",
            recorded.iter().any(|it| it.work.shape().buffers.iter().any(|buffer| buffer.polled)),
        ),
        (
            "applications that share a device",
            pass.schedule.applications().len() > 1 && !pass.recording.is_measured(),
        ),
        ("the policy's own prices", pass.plan.launches.iter().any(|it| it.has_own_prices())),
    ];
    let names = unvalidated.into_iter().filter_map(|(name, is_used)| is_used.then_some(name));
    let mut doubts = Vec::from_iter(names.map(|name| format!("{name} were not validated")));
    if recorded.iter().any(|launch| launch.order_dependent) {
        doubts.push("some kernels' work depends on the order of their groups".to_owned());
    }
    if recorded.iter().any(|launch| launch.work.shape().kernel.prints) {
        doubts.push("the time of a kernel's printf is left out".to_owned());
    }
    let is_programmatic = uses(pass, &[Mechanism::Prelaunch, Mechanism::LaunchFlags])
        || recorded.iter().any(|launch| launch.work.is_programmatic());
    let without = used.iter().find(|device| is_programmatic && !device.programmatic_launch);
    doubts.extend(without.map(|it| format!("the real {} has no programmatic launch", it.name)));
    doubts
}
