//! Where each time stands in a timeline.

use dovetail_model::{Error, Result, Time};

use crate::plot::zoom::Zoom;

/// From time to position.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub start: Time,
    pub end: Time,
    pub width: f64,
}

impl Clock {
    /// For runs of which the longest ends at `makespan`.
    pub fn whole(makespan: Time, width: f64) -> Clock {
        Clock { start: Time::ZERO, end: makespan.max(Time(1)), width }
    }

    pub fn zoomed(self, Zoom { from, to }: Zoom) -> Result<Clock> {
        if from >= self.end {
            let end = self.end;
            return Err(Error::input(format!(
                "the zoom starts at {from}, and the run ends at {end}"
            )));
        }
        Ok(Clock { start: from, end: to.map_or(self.end, |to| to.min(self.end)), ..self })
    }

    /// Pixels from the axis's left end.
    pub fn offset(self, time: Time) -> f64 {
        // Plain integers, since this runs for every group in a crate that is not optimised.
        let (time, start, end) = (time.0, self.start.0, self.end.0);
        let inside = if time < start {
            start
        } else if time > end {
            end
        } else {
            time
        };
        (inside - start) as f64 / (end - start) as f64 * self.width
    }

    /// The pixels that are shown of the time in between.
    pub fn length(self, from: Time, to: Time) -> f64 {
        self.offset(to) - self.offset(from)
    }

    /// Whether any of the time in between is shown.
    pub fn shows(self, from: Time, to: Time) -> bool {
        from.0 <= self.end.0 && self.start.0 <= to.0
    }

    pub fn columns(self) -> usize {
        self.width.ceil() as usize
    }

    /// Adds `level` to the columns in between. A running sum of `steps` then gives each column's mean,
    /// so that a long stretch costs no more than a short one.
    pub fn add(self, steps: &mut Vec<f64>, [from, to]: [Time; 2], level: f64) {
        if steps.is_empty() {
            steps.resize(self.columns() + 2, 0.0);
        }
        let steps = &mut steps[..];
        let mut step = |time: Time, change: f64| {
            let offset = self.offset(time);
            let (column, fraction) = (offset as usize, offset - offset as usize as f64);
            steps[column] += change * (1.0 - fraction);
            steps[column + 1] += change * fraction;
        };
        step(from, level);
        step(to, -level);
    }

    /// Turns such steps into the columns' means.
    pub fn sum(self, steps: &mut Vec<f64>) {
        steps.truncate(self.columns());
        (1..steps.len()).for_each(|column| steps[column] += steps[column - 1]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_has_the_mean_of_what_lies_in_it() {
        let clock = Clock::whole(Time(100_000), 4.0).zoomed("20ns..60ns".parse().unwrap()).unwrap();
        let mut steps = Vec::new();
        for (from, to) in [(0, 35), (0, 10), (50, 90), (70, 90)] {
            clock.add(&mut steps, [from, to].map(|ns| Time(ns * 1000)), 2.0);
        }
        clock.sum(&mut steps);
        assert_eq!(steps, [2.0, 1.0, 0.0, 2.0]);
    }
}
