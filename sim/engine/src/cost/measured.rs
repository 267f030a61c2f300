//! Scaling modelled kernels to times that a user measured.

use std::collections::BTreeMap;
use std::path::Path;

use dovetail_model::{Error, Result, read_text, suggest};

use crate::{Device, Schedule};

const MOST_FILE_BYTES: u64 = 16 << 20;
/// How far down the header may be, below titles and notes.
const SEARCHED_ROWS: usize = 200;
/// A modelled time this near to the measured one is left alone.
const TOLERANCE: f64 = 0.002;
/// No factor is further from 1 than this.
const MOST_SCALE: f64 = 1e6;

impl Device {
    /// Whether the key `kernel_times` names a file.
    pub fn has_kernel_times(&self) -> bool {
        self.rates.kernel_times != "none"
    }

    /// This device with each kernel of its `kernel_times` scaled by its measured time over its mean
    /// time in `schedule`, which ran on this device. Setting up groups takes no longer for that, so
    /// run again and scale again until the result equals `self`, or a few times.
    pub fn scaled_to(&self, schedule: &Schedule) -> Result<Device> {
        let path = Path::new(&self.rates.kernel_times);
        let measured = kernel_times(&read_text(path, MOST_FILE_BYTES)?)
            .map_err(|cause| Error::input(format!("{}: {cause}", path.display())))?;
        let mut device = self.clone();
        let modelled = schedule.mean_kernel_times();
        if !modelled.iter().any(|(kernel, ..)| measured.contains_key(kernel)) {
            let first = measured.keys().next().map_or("", String::as_str);
            let advice = suggest(first, modelled.iter().map(|(kernel, ..)| kernel.as_str()));
            let cause =
                format!("the workload has none of its kernels, such as `{first}`; {advice}");
            return Err(Error::input(format!("{}: {cause}", path.display())));
        }
        for (kernel, _, modelled_ns) in modelled {
            let Some(factor) = measured.get(&kernel).map(|ns| ns / modelled_ns.max(1e-3)) else {
                continue;
            };
            if (factor - 1.0).abs() > TOLERANCE {
                let scales = &mut device.rates.kernel_scales;
                let before = scales.iter().position(|(name, _)| *name == kernel);
                let before = before.map_or(1.0, |at| scales.remove(at).1);
                if before * factor > MOST_SCALE {
                    let cause = format!(
                        "`{kernel}` takes over {MOST_SCALE} times its modelled time; are these nanoseconds?"
                    );
                    return Err(Error::input(format!("{}: {cause}", path.display())));
                }
                scales.push((kernel, (before * factor).max(1.0 / MOST_SCALE)));
            }
        }
        Ok(device)
    }
}

impl Schedule {
    /// For each kernel, in order of its first launch: its name, its launches, and their mean
    /// nanoseconds from the start of the first group to the end of the last.
    pub fn mean_kernel_times(&self) -> Vec<(String, u32, f64)> {
        let mut kernels: Vec<(String, u32, f64)> = Vec::new();
        let mut places = BTreeMap::new();
        for launch in self.launches() {
            let at = *places.entry(&launch.kernel.name).or_insert_with(|| {
                kernels.push((launch.kernel.name.clone(), 0, 0.0));
                kernels.len() - 1
            });
            let (_, launches, mean) = &mut kernels[at];
            *launches += 1;
            *mean += ((launch.end - launch.start).ns() - *mean) / f64::from(*launches);
        }
        kernels
    }
}

/// The mean of `measured_ns` for each `kernel` of a CSV file.
fn kernel_times(text: &str) -> Result<BTreeMap<String, f64>, String> {
    // The reader counts lines wrongly after a carriage return.
    let text = text.replace("\r\n", "\n");
    for separator in *b",;\t|" {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(separator);
        let mut rows = builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
        let header = rows.by_ref().take(SEARCHED_ROWS).find_map(|row| {
            let letters =
                |cell: &str| cell.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
            let column = |name: &str| row.iter().position(|cell| letters(cell) == name);
            Some((column("kernel")?, column("measuredns")?, row.len()))
        });
        let Some((kernel, time, columns)) = header else { continue };
        let mut samples: BTreeMap<String, Vec<f64>> = BTreeMap::new();
        for row in rows.filter(|row| row.iter().any(|cell| !cell.is_empty())) {
            let line = row.position().map_or(0, csv::Position::line);
            if row.iter().skip(columns).any(|cell| !cell.is_empty()) {
                return Err(format!("line {line}: the row has more cells than the header"));
            }
            let (name, cell) =
                (row.get(kernel).unwrap_or_default(), row.get(time).unwrap_or_default());
            match cell.parse::<f64>() {
                _ if name.is_empty() => return Err(format!("line {line}: the kernel is missing")),
                Ok(ns)
                    if separator == b';'
                        && ns >= 1.0
                        && cell
                            .split_once('.')
                            .is_some_and(|(whole, rest)| whole.len() <= 3 && rest.len() == 3) =>
                {
                    let advice = "write it without a thousands separator, or with a fourth decimal";
                    return Err(format!(
                        "line {line}: the point in `{cell}` could mean thousands; {advice}"
                    ));
                }
                Ok(ns) if ns >= 0.0 && ns.is_finite() => {
                    samples.entry(name.to_owned()).or_default().push(ns)
                }
                _ => {
                    let cell: String = cell.chars().take(40).collect();
                    let advice = "write nanoseconds as a plain number, with a point for decimals";
                    return Err(format!("line {line}: measured_ns is `{cell}`; {advice}"));
                }
            }
        }
        if samples.is_empty() {
            return Err("there are no rows under the header".to_owned());
        }
        let mean = |all: Vec<f64>| all.iter().sum::<f64>() / all.len() as f64;
        return Ok(samples.into_iter().map(|(name, all)| (name, mean(all))).collect());
    }
    Err("found no header with the columns `kernel` and `measured_ns`".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_from_a_spreadsheet_reads_as_the_clean_one() {
        let clean = kernel_times("kernel,measured_ns\nblur,1500\nload,20\nblur,2500\n").unwrap();
        assert_eq!(clean, BTreeMap::from([("blur".to_owned(), 2000.0), ("load".to_owned(), 20.0)]));
        let saved =
            "My times\r\n\r\nMeasured (ns);Kernel;Note\r\n2e3; blur ;\r\n;;\r\n20;\"load\";x\r\n";
        assert_eq!(kernel_times(saved).unwrap(), clean);
    }

    #[test]
    fn mistakes_are_named() {
        let message = |text: &str| kernel_times(text).unwrap_err();
        assert!(message("kernel,time\na,1\n").contains("no header"));
        assert!(
            message("kernel;measured_ns\na;1,500\n").starts_with("line 2: measured_ns is `1,500`")
        );
        assert!(message("kernel,measured_ns\na,1,500\n").contains("more cells"));
        assert!(message("kernel,measured_ns\n").contains("no rows"));
    }
}
