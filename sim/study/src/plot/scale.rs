//! Axes: from values to positions, with ticks and units.

/// What a column measures, as its name tells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum AxisUnit {
    Plain,
    /// A time, in this many nanoseconds.
    Time(f64),
    Bytes,
    /// A share of 1, shown in percent.
    Share,
}

const TIMES: [(f64, &str); 4] = [(1.0, "ns"), (1e3, "µs"), (1e6, "ms"), (1e9, "s")];
const SIZES: [(f64, &str); 4] =
    [(1.0, "B"), (1024.0, "KiB"), (1_048_576.0, "MiB"), (1_073_741_824.0, "GiB")];

impl AxisUnit {
    /// The unit of `column`, and its name in words without the unit.
    pub fn of(column: &str) -> (AxisUnit, String) {
        let words = |name: &str| name.replace(['_', '.'], " ");
        if column.contains('/') {
            return (AxisUnit::Plain, words(column));
        }
        let endings = [
            ("_ns", AxisUnit::Time(1.0)),
            ("_us", AxisUnit::Time(1e3)),
            ("_ms", AxisUnit::Time(1e6)),
            ("_bytes", AxisUnit::Bytes),
        ];
        for (ending, unit) in endings {
            if let Some(name) = column.strip_suffix(ending) {
                return (unit, words(name));
            }
        }
        match column {
            "device.units" => (AxisUnit::Plain, "compute units".to_owned()),
            "utilization" => (AxisUnit::Share, words(column)),
            _ => match column.strip_prefix("slot_") {
                Some(part) => (AxisUnit::Share, words(part)),
                None => (AxisUnit::Plain, words(column)),
            },
        }
    }

    /// The divisor and the symbol that suit values of about `size`.
    fn suited(self, size: f64) -> (f64, &'static str) {
        let pick = |steps: [(f64, &'static str); 4], size: f64| {
            steps.into_iter().rfind(|(step, _)| size.abs() >= *step * 0.9999).unwrap_or(steps[0])
        };
        match self {
            AxisUnit::Plain => (1.0, ""),
            AxisUnit::Share => (0.01, "%"),
            AxisUnit::Bytes => pick(SIZES, size),
            AxisUnit::Time(ns) => {
                let (step, symbol) = pick(TIMES, size * ns);
                (step / ns, symbol)
            }
        }
    }

    /// `value` to three figures, with its symbol.
    pub fn show(self, value: f64) -> String {
        let (divisor, symbol) = self.suited(value);
        let space = if matches!(self, AxisUnit::Plain | AxisUnit::Share) { "" } else { " " };
        format!("{}{space}{symbol}", rounded(value / divisor, 3))
    }

    /// Like [`AxisUnit::show`], but plain numbers keep their decimals, so that neighbours line up.
    pub fn show_even(self, value: f64) -> String {
        match self {
            AxisUnit::Plain if (0.1..10.0).contains(&value.abs()) => format!("{value:.2}"),
            _ => self.show(value),
        }
    }
}

/// `value` with `figures` significant figures, all of its whole digits, and no zeros at the end.
fn rounded(value: f64, figures: i32) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    let magnitude = value.abs().log10().floor() as i32;
    if !(-5..7).contains(&magnitude) {
        return format!("{}e{magnitude}", rounded(value / 10f64.powi(magnitude), figures).trim());
    }
    let text = format!("{value:.*}", (figures - 1 - magnitude).max(0) as usize);
    let text = if text.contains('.') { text.trim_end_matches('0') } else { &text };
    text.trim_end_matches('.').replace('-', "−")
}

/// One axis.
#[derive(Clone, Debug)]
pub(super) struct Scale {
    low: f64,
    high: f64,
    logarithmic: bool,
    /// Whether the values are the indices of named categories.
    pub categories: bool,
    pub ticks: Vec<(f64, String)>,
    /// The unit that the ticks leave out.
    symbol: &'static str,
}

impl Scale {
    /// An axis from `low` to `high` exactly, with about `ticks` round ticks.
    pub fn exact(low: f64, high: f64, unit: AxisUnit, ticks: f64) -> Scale {
        let high = if high > low { high } else { low + 1.0 };
        let (divisor, symbol) = unit.suited(low.abs().max(high.abs()) / 2.0);
        let step = round_step((high - low) / divisor / ticks);
        let first = (low / divisor / step - 1e-6).ceil();
        let text = |tick: f64| match (0.5 - step.log10().floor()) as usize {
            decimals @ 1..=5 => format!("{:.decimals$}", tick + 0.0).replace('-', "−"),
            _ => rounded(tick, 7),
        };
        let ticks = (0..40)
            .map(|index| (first + f64::from(index)) * step)
            .take_while(|tick| tick * divisor <= high + step * divisor * 1e-6)
            .map(|tick| (tick * divisor, text(tick)))
            .collect();
        Scale { low, high, logarithmic: false, categories: false, ticks, symbol }
    }

    /// An axis that holds `values` and ends on ticks.
    pub fn linear(values: &[f64], unit: AxisUnit) -> Scale {
        let (low, high) = extent(values).unwrap_or((0.0, 1.0));

        let margin = if high - low > high.abs() * 1e-5 { 0.0 } else { (high.abs() * 0.1).max(0.1) };
        let (low, high) = (if low == 0.0 { low } else { low - margin }, high + margin);
        let (divisor, _) = unit.suited(low.abs().max(high.abs()) / 2.0);
        let step = round_step((high - low) / divisor / 5.0) * divisor;
        let (low, high) = ((low / step + 1e-6).floor() * step, (high / step - 1e-6).ceil() * step);
        Scale::exact(low, high, unit, (high - low) / step)
    }

    /// A logarithmic axis that holds the positive `values`. A few doublings are their own ticks.
    pub fn logarithmic(values: &[f64], unit: AxisUnit) -> Scale {
        let mut values: Vec<f64> = values.iter().copied().filter(|&value| value > 0.0).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        let (low, high) = extent(&values).unwrap_or((1.0, 10.0));
        let (low, high) = if high > low { (low, high) } else { (low / 2.0, high * 2.0) };
        let margin = (high / low).powf(0.04);
        let (low, high) = (low / margin, high * margin);
        let marks = if is_geometric(&values) { values } else { logarithmic_marks(low, high) };
        let ticks = marks.into_iter().map(|mark| (mark, unit.show(mark))).collect();
        Scale { low, high, logarithmic: true, categories: false, ticks, symbol: "" }
    }

    /// A band for each name, with the value of its index.
    pub fn bands(names: &[String]) -> Scale {
        let ticks = (0u32..).map(f64::from).zip(names.iter().cloned()).collect();
        let high = names.len().max(1) as f64 - 0.5;
        Scale { low: -0.5, high, logarithmic: false, categories: true, ticks, symbol: "" }
    }

    /// The same ticks, with `share` of the length added at each end.
    pub fn padded(self, share: f64) -> Scale {
        let pad = if self.logarithmic { 0.0 } else { (self.high - self.low) * share };
        Scale { low: self.low - pad, high: self.high + pad, ..self }
    }

    /// Where `value` lies, from 0 to 1.
    pub fn fraction(&self, value: f64) -> f64 {
        let value = value.clamp(self.low, self.high);
        match self.logarithmic {
            true => (value / self.low).ln() / (self.high / self.low).ln(),
            false => (value - self.low) / (self.high - self.low),
        }
    }

    /// Whether `value` has a place on the axis.
    pub fn holds(&self, value: f64) -> bool {
        let slack = (self.high - self.low) * 1e-6;
        (self.low - slack..=self.high + slack).contains(&value)
            && (value > 0.0 || !self.logarithmic)
    }

    /// `name`, with the unit unless the ticks carry it.
    pub fn label(&self, name: &str) -> String {
        if self.symbol.is_empty() { name.to_owned() } else { format!("{name} ({})", self.symbol) }
    }

    pub fn tick_texts(&self) -> impl Iterator<Item = &String> {
        self.ticks.iter().map(|(_, text)| text)
    }
}

pub(super) fn extent(values: &[f64]) -> Option<(f64, f64)> {
    let low = values.iter().copied().reduce(f64::min)?;
    Some((low, values.iter().copied().fold(low, f64::max)))
}

/// Whether each of three or more rising values is the same multiple of the one before.
pub(super) fn is_geometric(values: &[f64]) -> bool {
    let even = |three: &[f64]| (three[2] * three[0] / three[1].powi(2) - 1.0).abs() < 1e-6;
    values.len() >= 3 && values[0] > 0.0 && values.windows(3).all(even)
}

/// The nearest of 1, 2 and 5 times a power of ten.
fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    let steps = [(1.45, 1.0), (3.2, 2.0), (7.1, 5.0)];
    steps.into_iter().find(|(bound, _)| rough / power < *bound).map_or(10.0, |step| step.1) * power
}

fn logarithmic_marks(low: f64, high: f64) -> Vec<f64> {
    let leads: &[f64] = match high / low {
        ..5.0 => {
            return Scale::exact(low, high, AxisUnit::Plain, 7.0)
                .ticks
                .iter()
                .map(|t| t.0)
                .collect();
        }
        ..12.0 => &[1.0, 1.5, 2.0, 3.0, 5.0, 7.0],
        ..400.0 => &[1.0, 2.0, 5.0],
        _ => &[1.0],
    };
    (low.log10().floor() as i32..=high.log10().ceil() as i32)
        .flat_map(|power| leads.iter().map(move |lead| lead * 10f64.powi(power)))
        .filter(|mark| (low..=high).contains(mark))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn times_take_the_unit_that_suits_them() {
        let (unit, name) = AxisUnit::of("makespan_ns");
        let scale = Scale::linear(&[0.0, 93_000.0], unit);
        assert_eq!(scale.label(&name), "makespan (µs)");
        assert_eq!(scale.tick_texts().collect::<Vec<_>>(), ["0", "20", "40", "60", "80", "100"]);
        assert_eq!(AxisUnit::of("measured_us").0.show(2500.0), "2.5 ms");
        assert_eq!(AxisUnit::Bytes.show(65536.0), "64 KiB");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_axis_holds_its_values(a in -1e3..1e3, b in -1e3..1e3, power in -9..12) {
            let values = [a, b].map(|value: f64| value * 10f64.powi(power));
            let scale = Scale::linear(&values, AxisUnit::Time(1.0));
            prop_assert!(values.iter().all(|&value| scale.holds(value)));
            prop_assert!((2..=12).contains(&scale.ticks.len()));
        }
    }
}
