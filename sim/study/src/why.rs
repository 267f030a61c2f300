//! Why one run of a workload is shorter than another.

use dovetail_engine::{Device, Pass};
use dovetail_model::Time;

use crate::gaps::{Gap, idle_gaps};

/// A part of a difference that is smaller than this goes unsaid.
const LEAST_SHARE: f64 = 0.1;

/// The parts of a run's makespan, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Breakdown {
    makespan: f64,
    gap: Gap,
    /// The slots' time for handing out and synchronising groups, over their number.
    overhead: f64,
    memory_bytes: u64,
    /// The time that memory takes for those.
    memory: f64,
    model_error: f64,
}

impl Breakdown {
    pub(crate) fn of(pass: &Pass, devices: &[Device]) -> Breakdown {
        let (makespan, launches) = (pass.schedule.makespan(), pass.schedule.launches());
        let last_end = launches.iter().map(|launch| launch.end).max().unwrap_or_default();
        let mut gap = Gap { host: (makespan - last_end).ns(), launch: 0.0 };
        idle_gaps(&pass.schedule, devices).into_iter().for_each(|own| gap += own);
        let used = || devices.iter().zip(&pass.devices).filter(|(_, usage)| usage.groups > 0);
        let slots: f64 = used().map(|(_, usage)| usage.slots.total()).sum();
        let overhead: f64 = used().map(|(_, usage)| usage.slots.overhead).sum();
        Breakdown {
            makespan: makespan.ns(),
            gap,
            overhead: if slots > 0.0 { makespan.ns() * overhead / slots } else { 0.0 },
            memory_bytes: launches.iter().map(|launch| launch.traffic.memory).sum(),
            memory: used().map(|(_, usage)| usage.busy.memory).fold(0.0, f64::max),
            model_error: used().map(|(device, _)| device.model_error).fold(0.0, f64::max),
        }
    }

    /// A sentence on why this run is shorter than `other`, which has the policy `name`.
    pub fn gain_over(&self, other: &Breakdown, name: &str) -> String {
        let gain = other.makespan - self.makespan;
        if gain <= 0.0 {
            return format!("It ties with {name}.");
        }
        let (host, launch) = (other.gap.host - self.gap.host, other.gap.launch - self.gap.launch);
        // What is left was gained while launches ran.
        let running = gain - host - launch;
        let cache = (other.memory - self.memory).clamp(0.0, running.max(0.0));
        let overhead =
            (other.overhead - self.overhead).clamp(running.min(0.0), (running - cache).max(0.0));
        let rest = running - cache - overhead;
        let (own, theirs) = (self.memory_bytes as f64 / 1e6, other.memory_bytes as f64 / 1e6);
        let reuse = format!("cache reuse (memory serves {own:.0} MB in place of {theirs:.0} MB)");
        let mut parts = [
            (host, "waiting less for the host", "waiting longer for the host"),
            (launch, "shorter launch gaps", "longer launch gaps"),
            (cache, &reuse, ""),
            (overhead, "cheaper synchronisation", "dearer synchronisation"),
            (rest, "fuller slots in the tails of launches", "launches that run for longer"),
        ];
        parts.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        let time =
            |ns: f64| Time::from_ns(if ns.abs() < 1.0 { ns.abs() } else { ns.abs().round() });
        let said = || parts.iter().filter(|part| part.0.abs() >= LEAST_SHARE * gain);
        let gains =
            said().filter(|it| it.0 > 0.0).map(|it| format!("{} from {}", time(it.0), it.1));
        let losses =
            said().filter(|it| it.0 < 0.0).map(|it| format!("{} for {}", time(it.0), it.2));
        let (gains, losses) = (listed(gains.collect()), listed(losses.collect()));
        let less = if losses.is_empty() { losses } else { format!(", less {losses}") };
        let doubt = match gain < self.model_error * other.makespan {
            true => " That lead is within the model's error.",
            false => "",
        };
        format!("It is {} ahead of {name}: {gains}{less}.{doubt}", time(gain))
    }
}

/// `a`, `a and b`, or `a, b and c`.
pub(crate) fn listed(mut items: Vec<String>) -> String {
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}
