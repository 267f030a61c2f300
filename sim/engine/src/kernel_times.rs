//! Scaling modelled kernels to times that a user measured.

use std::collections::BTreeMap;
use std::path::Path;

use dovetail_model::spreadsheet::{Mistake, Spreadsheet, unguarded};
use dovetail_model::{Error, Result, read_text, suggest};

use crate::device::Device;
use crate::schedule::Schedule;

const MOST_FILE_BYTES: u64 = 16 << 20;
/// A modelled time this near to the measured one is left alone.
const TOLERANCE: f64 = 0.002;
/// No factor is further from 1 than this.
const MOST_SCALE: f64 = 1e6;

impl Device {
    /// Whether the key `kernel_times` names a file.
    pub fn has_kernel_times(&self) -> bool {
        self.rates.kernel_times != "none"
    }

    /// The kernels that kept their modelled times in [`Device::scaled_to`], since that file lacks them.
    pub fn unscaled_kernels(&self) -> &[String] {
        &self.rates.unscaled_kernels
    }

    /// This device with each kernel of its `kernel_times` scaled by its measured time over its mean
    /// time in `schedule`, which ran on this device. Setting up groups takes no longer for that, so
    /// run again and scale again until the result equals `self`, or a few times.
    pub fn scaled_to(&self, schedule: &Schedule) -> Result<Device> {
        let path = Path::new(&self.rates.kernel_times);
        let modelled = schedule.mean_kernel_times();
        let kernels: Vec<&str> = modelled.iter().map(|(kernel, ..)| kernel.as_str()).collect();
        let measured = kernel_times(&read_text(path, MOST_FILE_BYTES)?, &kernels)
            .map_err(|it| it.in_file(path))?;
        let mut device = self.clone();
        if !modelled.iter().any(|(kernel, ..)| measured.contains_key(kernel)) {
            let first = measured.keys().next().map_or("", String::as_str);
            let advice = suggest(first, kernels);
            let cause =
                format!("the workload has none of its kernels, such as `{first}`; {advice}");
            return Err(Error::input(format!("{}: {cause}", path.display())));
        }
        device.rates.unscaled_kernels.clear();
        for (kernel, _, modelled_ns) in modelled {
            let Some(factor) = measured.get(&kernel).map(|ns| ns / modelled_ns.max(1e-3)) else {
                device.rates.unscaled_kernels.push(kernel);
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

const COLUMNS: [&str; 2] = ["kernel", "measured_ns"];

/// The mean of `measured_ns` for each `kernel` of a CSV file. As in a table, a name stands for one of
/// `kernels` in any letter case, unless that is ambiguous.
fn kernel_times(text: &str, kernels: &[&str]) -> Result<BTreeMap<String, f64>, Mistake> {
    let header = "with the columns `kernel` and `measured_ns`";
    let (file, [kernel, time]) = Spreadsheet::with_columns(text, &COLUMNS, header)?;
    let numbers = file.numbers(&[time]);
    let mut by_lower_case = BTreeMap::new();
    for &kernel in kernels {
        by_lower_case
            .entry(kernel.to_lowercase())
            .and_modify(|it| *it = None)
            .or_insert(Some(kernel));
    }
    let mut sums: BTreeMap<String, (f64, f64)> = BTreeMap::new();
    file.rows(time, |row| {
        let (name, ns) = match (unguarded(row.cell(kernel)), row.cell(time)) {
            ("", _) => return Err("`kernel` is empty".to_owned()),
            (_, "") => return Err("`measured_ns` is empty".to_owned()),
            cells => cells,
        };
        let ns = numbers.nanoseconds(ns).map_err(|cause| format!("measured_ns: {cause}"))?;
        let name = by_lower_case.get(&name.to_lowercase()).copied().flatten().unwrap_or(name);
        let (sum, count) = sums.entry(name.to_owned()).or_default();
        (*sum, *count) = (*sum + ns, *count + 1.0);
        Ok(())
    })?;
    Ok(sums.into_iter().map(|(name, (sum, count))| (name, sum / count)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_from_a_spreadsheet_reads_as_the_clean_one() {
        let expected = BTreeMap::from([("blur".to_owned(), 4200.5), ("load".to_owned(), 20.0)]);
        for text in [
            "kernel,measured_ns\nblur,4000\nload,20\nBlur,4401\n",
            "kernel;measured_ns\rblur;4200,5\rload;20 ns",
            "kernel, measured_ns\nblur, \"4200.5\"\n# again\nkernel,measured_ns\nload,\"20,0\"\n",
            "kernel\tmeasured_ns\nblur\t4,200.5\nload\t20\n",
            "Times\r\n\r\nMeasured (ns);Kernel;Note\r\n4.200,5; blur ;\r\n;;\r\n2e1;\"load\";x\r\n",
        ] {
            assert_eq!(kernel_times(text, &["blur"]), Ok(expected.clone()), "{text}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, line, cause) in [
            ("name,time\na,1\n", 1, "no header"),
            ("kernel,time\na,1\n", 1, "`measured_ns` is missing"),
            ("kernel;measured_ns\r\n\r\na;1,500\r\n", 3, "`1,500` could mean"),
            ("kernel;measured_ns\na;1.500\n", 2, "`1.500` could mean"),
            ("kernel,measured_ns\na,1,500\n", 2, "past the header's last column"),
            ("kernel,measured_ns\n", 1, "no rows"),
        ] {
            let mistake = kernel_times(text, &[]).unwrap_err();
            assert!(mistake.line == line && mistake.cause.contains(cause), "{mistake:?}");
        }
    }
}
