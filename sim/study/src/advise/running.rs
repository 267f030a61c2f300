//! Shares the time in which launches run out among them.

use dovetail_engine::Schedule;
use dovetail_model::Time;

/// Each launch's part of the time in which any runs. Launches that overlap share that time by the
/// slots that they fill on average, which follow from the `work` of each.
pub(super) fn running_times(schedule: &Schedule, work: &[Time]) -> Vec<f64> {
    let launches = schedule.launches();
    let weight = |number: usize| {
        let length = (launches[number].end - launches[number].start).0;
        (work[number].0 as f64 / length as f64).max(1e-3)
    };
    let lasting = launches.iter().enumerate().filter(|(_, launch)| launch.end > launch.start);
    let mut events =
        Vec::from_iter(lasting.flat_map(|(at, it)| [(it.start, true, at), (it.end, false, at)]));
    events.sort();
    // The time so far for each unit of weight.
    let (mut clock, mut now, mut weights, mut under_way) = (0.0, Time::ZERO, 0.0, 0);
    let mut times = vec![0.0; launches.len()];
    for (time, is_start, number) in events {
        if under_way > 0 {
            clock += (time - now).ns() / weights;
        } else {
            weights = 0.0;
        }
        let own = weight(number);
        (times[number], weights, under_way) = match is_start {
            true => (clock, weights + own, under_way + 1),
            false => ((clock - times[number]) * own, weights - own, under_way - 1),
        };
        now = time;
    }
    times
}
