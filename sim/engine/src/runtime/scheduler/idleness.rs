//! Why a device's free slots are free while time passes.

use dovetail_model::Time;

use super::flow::Scheduler;
use super::ledger::Idleness;

/// Moves the clock on to `time`, and enters the time until then in each device's ledger.
#[inline]
pub(crate) fn pass_time(scheduler: &mut Scheduler, time: Time) {
    let now = scheduler.clock.now();
    for device in 0..scheduler.devices.len() {
        let why = idleness(scheduler, device);
        scheduler.residents.pass(device, time - now, why, now == scheduler.timeline.makespan());
    }
    scheduler.clock.move_to(time);
}

#[inline]
fn idleness(scheduler: &Scheduler, device: usize) -> Idleness {
    let Scheduler { rules, commands, readiness, residents, transfers, .. } = scheduler;
    // The devices whose queues can send groups here.
    let sources =
        || if rules.plan.spread { 0..scheduler.devices.len() } else { device..device + 1 };
    let counts = readiness.counts();
    let backlog = |source: usize| commands.load(source).enqueued - counts[source].dispatched;
    let empty = residents.holds_nothing(device);
    let waits_for_launch = |source: usize| {
        let launching = commands.load(source).launching;
        launching > 0 && (empty || rules.plan.graph.is_none() || launching == backlog(source))
    };
    if sources().any(|source| counts[source].offered > 0) {
        Idleness::Overhead
    } else if sources().any(waits_for_launch) {
        Idleness::Launch
    } else if empty && transfers.any_active() {
        Idleness::Transfers
    } else if sources().any(|source| backlog(source) > 0) {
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
