//! Why a device's free slots are free while time passes.

use dovetail_model::Time;

use super::ledger::Idleness;
use super::parts::Scheduler;
use super::readiness::Counts;

/// Moves the clock on to `time`, and enters the time until then in each device's ledger.
#[inline]
pub(crate) fn pass_time(scheduler: &mut Scheduler, time: Time) {
    let now = scheduler.clock.now();
    let from_makespan = now == scheduler.timeline.makespan();
    if let [Counts { offered: 1.., .. }] = scheduler.readiness.counts() {
        scheduler.residents.pass(0, time - now, Idleness::Overhead, from_makespan);
    } else {
        for device in 0..scheduler.devices.len() {
            let why = idleness(scheduler, device);
            scheduler.residents.pass(device, time - now, why, from_makespan);
        }
    }
    scheduler.clock.move_to(time);
}

#[inline]
fn idleness(scheduler: &Scheduler, device: usize) -> Idleness {
    let Scheduler { rules, commands, readiness, residents, transfers, .. } = scheduler;
    let empty = residents.holds_nothing(device);
    let of_source = |source: usize| {
        let (counts, load) = (readiness.counts()[source], commands.load(source));
        let backlog = load.enqueued - counts.dispatched;
        let is_all = empty || rules.plan.graph.is_none() || load.launching == backlog;
        [counts.offered > 0, load.launching > 0 && is_all, backlog > 0]
    };
    // Of the devices whose queues can send groups here.
    let [has_offers, waits_for_launch, has_backlog] = match rules.plan.spread {
        true => (0..scheduler.devices.len())
            .map(of_source)
            .fold([false; 3], |any, own| std::array::from_fn(|at| any[at] | own[at])),
        false => of_source(device),
    };
    if has_offers {
        Idleness::Overhead
    } else if waits_for_launch {
        Idleness::Launch
    } else if empty && transfers.any_active() {
        Idleness::Transfers
    } else if has_backlog {
        if !empty || !readiness.has_signals_in_flight() {
            Idleness::Dependences
        } else if rules.signals_by_launching() {
            Idleness::Launch
        } else {
            Idleness::Overhead
        }
    } else if residents.any_waits() {
        Idleness::Dependences
    } else if !residents.is_empty() {
        Idleness::Tail
    } else {
        Idleness::Host
    }
}
