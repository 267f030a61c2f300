//! Predicted and measured times, as a table, CSV or JSON.

use dovetail_model::{Result, Spec, Time};
use serde_json::{Map, Value, json};

use crate::console;
use crate::outputs::{Format, print_csv, print_json};
use crate::text_table::TextTable;

/// What stands for the kernel in the row of a program's busy time.
pub const WHOLE: &str = "(whole program)";
/// A time below this part of an empty kernel's is lost in that kernel's noise.
const NOISE: f64 = 0.25;

/// What a real device took for a kernel's launch, as a mean.
#[derive(Clone)]
pub struct Measured {
    pub kernel: String,
    /// Less the time of an empty kernel.
    pub ns: f64,
    pub empty_ns: f64,
}

pub struct Row {
    pub workload: String,
    pub launches: u32,
    pub predicted_ns: f64,
    pub measured: Measured,
}

#[derive(Default)]
pub struct Rows {
    all: Vec<Row>,
    /// A sentence for each model and real device.
    origins: Vec<String>,
}

/// The one of `all` that has the name `wanted`, or else has it in another letter case.
pub fn named<'a, T>(all: &'a [T], name: impl Fn(&T) -> &str, wanted: &str) -> Option<&'a T> {
    let exact = all.iter().find(|it| name(it) == wanted);
    exact.or_else(|| all.iter().find(|it| name(it).eq_ignore_ascii_case(wanted)))
}

impl Measured {
    /// From a time that still holds that of an empty kernel.
    pub fn net(kernel: String, ns: f64, empty_ns: f64) -> Measured {
        Measured { kernel, ns: (ns - empty_ns).max(0.0), empty_ns }
    }
}

fn shown(ns: f64) -> String {
    Time::from_ns(ns.round()).to_string()
}

impl Row {
    fn ratio(&self) -> Option<f64> {
        let Measured { ns, empty_ns, .. } = self.measured;
        (ns > NOISE * empty_ns).then(|| self.predicted_ns / ns)
    }

    fn error(&self) -> String {
        self.ratio().map_or("-".to_owned(), |ratio| format!("{:+.0}%", (ratio - 1.0) * 100.0))
    }

    fn record(&self) -> Map<String, Value> {
        let cells = [
            ("workload", json!(self.workload)),
            ("kernel", json!(self.measured.kernel)),
            ("launches", json!(self.launches)),
            ("predicted_ns", json!(self.predicted_ns.round() as u64)),
            ("measured_ns", json!(self.measured.ns.round() as u64)),
            ("ratio", json!(self.ratio().map(|ratio| (ratio * 1e3).round() / 1e3))),
            ("empty_kernel_ns", json!(self.measured.empty_ns.round() as u64)),
        ];
        cells.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

impl Rows {
    /// Adds `rows` that were predicted on `model`, and measured on the device or in the file `source`.
    pub fn add(&mut self, rows: Vec<Row>, model: &Spec, source: &str) {
        let origin = rows.first().map(|row| {
            let empty = Time::from_ns(row.measured.empty_ns);
            format!(
                "Predicted on {model}. Measured on {source}, less {empty} for an empty kernel.\n"
            )
        });
        let origin = origin.filter(|it| !self.origins.contains(it));
        self.origins.extend(origin);
        self.all.extend(rows);
    }

    pub fn print(&self, format: Format) -> Result<()> {
        console::clear_progress();
        let records = Vec::from_iter(self.all.iter().map(Row::record));
        match format {
            _ if records.is_empty() => Ok(()),
            Format::Table => console::print(self.account()),
            Format::Json => print_json(&json!(records)),
            Format::Csv => print_csv(&records),
        }
    }

    fn account(&self) -> String {
        let (whole, kernels): (Vec<&Row>, Vec<&Row>) =
            self.all.iter().partition(|row| row.measured.kernel == WHOLE);
        let mut table =
            TextTable::new(&["workload", "kernel", "launches", "predicted", "measured", "error"]);
        for row in &kernels {
            table.row([
                &row.workload,
                &row.measured.kernel,
                &row.launches.to_string(),
                &shown(row.predicted_ns),
                &shown(row.measured.ns),
                &row.error(),
            ]);
        }
        let origins = self.origins.concat();
        let mut text =
            format!("{origins}Each time is the mean of a kernel's launches.\n\n{table}\n");
        let ratios = Vec::from_iter(kernels.iter().filter_map(|row| Some((row.ratio()?, row))));
        let factor = |ratio: f64| ratio.max(1.0 / ratio);
        if let Some((worst, row)) = ratios.iter().max_by(|a, b| factor(a.0).total_cmp(&factor(b.0)))
        {
            let errors = ratios.iter().map(|(ratio, _)| (ratio - 1.0).abs());
            text += &format!(
                "The mean error is {:.1}%. The worst is `{}`, off by a factor of {:.2}.\n",
                errors.sum::<f64>() / ratios.len() as f64 * 100.0,
                row.measured.kernel,
                factor(*worst)
            );
        }
        if ratios.len() < kernels.len() {
            text += "A kernel without an error is too short to time on this device.\n";
        }
        for row in whole {
            let sum = |time: fn(&Row) -> f64| {
                shown(kernels.iter().map(|row| time(row) * f64::from(row.launches)).sum())
            };
            text += &format!(
                "\nThe whole program keeps the GPU busy for {}, and the prediction is {} ({}).\n\
                 Its kernels take {} together, and the prediction is {}.\n",
                shown(row.measured.ns),
                shown(row.predicted_ns),
                row.error(),
                sum(|row| row.measured.ns),
                sum(|row| row.predicted_ns),
            );
        }
        text
    }
}
