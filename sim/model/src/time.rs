use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

/// An instant or a duration in whole picoseconds. Arithmetic saturates, at about 213 days.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Time(pub u64);

impl Time {
    /// The start of a run, and the empty duration.
    pub const ZERO: Time = Time(0);
    /// Later than any event.
    pub const NEVER: Time = Time(u64::MAX);

    /// The nearest time to `ns` nanoseconds. Negative values give zero.
    #[inline]
    pub fn from_ns(ns: f64) -> Time {
        Time((ns * 1e3 + 0.5) as u64)
    }

    /// The time in nanoseconds.
    #[inline]
    pub fn ns(self) -> f64 {
        self.0 as f64 / 1e3
    }

    /// This duration multiplied by `factor`, to the nearest picosecond.
    #[inline]
    pub fn scaled(self, factor: f64) -> Time {
        if factor == 1.0 { self } else { Time((self.0 as f64 * factor + 0.5) as u64) }
    }

    /// Exact nanoseconds for files, with decimals only where they are needed.
    pub fn ns_text(self) -> String {
        match (self.0 / 1000, self.0 % 1000) {
            (whole, 0) => whole.to_string(),
            (whole, rest) => format!("{whole}.{rest:03}").trim_end_matches('0').to_owned(),
        }
    }
}

impl Add for Time {
    type Output = Time;
    #[inline]
    fn add(self, other: Time) -> Time {
        Time(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Time {
    #[inline]
    fn add_assign(&mut self, other: Time) {
        *self = *self + other;
    }
}

impl Sub for Time {
    type Output = Time;
    #[inline]
    fn sub(self, other: Time) -> Time {
        Time(self.0.saturating_sub(other.0))
    }
}

impl Sum for Time {
    fn sum<I: Iterator<Item = Time>>(times: I) -> Time {
        times.fold(Time::ZERO, Add::add)
    }
}

/// Rounded for people, in the unit that suits the size.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.0 {
            0..1_000_000 => format!("{} ns", self.ns_text()),
            1_000_000..1_000_000_000 => format!("{:.2} us", self.ns() / 1e3),
            1_000_000_000..1_000_000_000_000 => format!("{:.3} ms", self.ns() / 1e6),
            _ => format!("{:.3} s", self.ns() / 1e9),
        };
        f.pad(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nanoseconds_have_decimals_only_where_needed() {
        assert_eq!(Time(12_000).ns_text(), "12");
        assert_eq!(Time(12_500).ns_text(), "12.5");
        assert_eq!(Time(12_005).ns_text(), "12.005");
    }

    #[test]
    fn arithmetic_saturates() {
        assert_eq!(Time::NEVER + Time(1), Time::NEVER);
        assert_eq!(Time(1) - Time(2), Time::ZERO);
        assert_eq!(Time::from_ns(-3.0), Time::ZERO);
    }
}
