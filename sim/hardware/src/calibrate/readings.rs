//! Raw measurements, and the CSV file that keeps them.

use std::collections::HashMap;
use std::path::Path;

use dovetail_model::spreadsheet::{Mistake, Spreadsheet};
use dovetail_model::{Error, Result, read_text};

const VERSION: &str = "1";
const HEADER: [&str; 3] = ["reading", "size", "value"];
const MOST_FILE_BYTES: u64 = 1 << 20;

/// What the microbenchmarks measured on one device.
#[derive(Clone, Debug, PartialEq)]
pub struct Readings {
    /// The device, as `platform: device`.
    pub device: String,
    rows: Vec<Reading>,
}

#[derive(Clone, Debug, PartialEq)]
struct Reading {
    name: String,
    /// The bytes, work-items or groups that the reading is for; 0 where it has only one.
    size: u64,
    value: f64,
}

impl Readings {
    pub(super) fn new(device: &str) -> Readings {
        Readings { device: device.to_owned(), rows: Vec::new() }
    }

    pub(super) fn add(&mut self, name: &str, size: u64, value: f64) {
        let value = if value.fract() == 0.0 { value } else { rounded(value, 6) };
        self.rows.push(Reading { name: name.to_owned(), size, value });
    }

    /// The sizes and values of the readings called `name`, by rising size.
    pub(super) fn curve(&self, name: &str) -> Result<Vec<(f64, f64)>> {
        let rows = self.rows.iter().filter(|row| row.name == name);
        let mut curve: Vec<_> = rows.map(|row| (row.size as f64, row.value)).collect();
        curve.sort_by(|a, b| a.0.total_cmp(&b.0));
        match curve.is_empty() {
            true => Err(Error::input(format!("the reading `{name}` is missing"))),
            false => Ok(curve),
        }
    }

    /// The reading `name` at the size nearest to `size`.
    pub(super) fn at(&self, name: &str, size: u64) -> Result<f64> {
        let off = |point: &(f64, f64)| (point.0 - size as f64).abs();
        let nearest = self.curve(name)?.into_iter().min_by(|a, b| off(a).total_cmp(&off(b)));
        Ok(nearest.map_or(0.0, |(_, value)| value))
    }

    /// The reading `name`, which has no sizes.
    pub(super) fn get(&self, name: &str) -> Result<f64> {
        self.at(name, 0)
    }

    /// Writes the readings as a CSV file.
    pub fn write(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        let mut file = csv::Writer::from_writer(out);
        for row in [HEADER, ["version", "0", VERSION], ["device", "0", &self.device]] {
            file.write_record(row)?;
        }
        for Reading { name, size, value } in &self.rows {
            file.write_record([name, &size.to_string(), &value.to_string()])?;
        }
        file.flush()
    }

    /// Reads a file that [`Readings::write`] wrote.
    pub fn read(path: &Path) -> Result<Readings> {
        let text = read_text(path, MOST_FILE_BYTES)?;
        Readings::parse(&text).map_err(|it| it.in_file(path))
    }

    fn parse(text: &str) -> Result<Readings, Mistake> {
        let header = "as `sim calibrate --readings` writes it";
        let (file, [name, size, value]) = Spreadsheet::with_columns(text, &HEADER, header)?;
        let (numbers, mut readings) = (file.numbers(&[value]), Readings::new("an unnamed device"));
        let mut seen = HashMap::new();
        file.rows(size, |row| {
            let (name, text) = (row.cell(name).to_lowercase(), row.cell(value));
            if name == "device" {
                text.clone_into(&mut readings.device);
                return Ok(());
            }
            let (size, value) = (numbers.number(row.cell(size))?, numbers.number(text)?);
            match &name[..] {
                "version" if value.to_string() == VERSION => {}
                "version" => {
                    return Err(format!("it has version {text}, and this release reads {VERSION}"));
                }
                _ if size.fract() != 0.0 => return Err(format!("the size {size} is not whole")),
                "units" | "clock_mhz" if value == 0.0 => {
                    return Err(format!("`{name}` cannot be 0"));
                }
                _ => match seen.insert((name.clone(), size as u64), value) {
                    None => readings.add(&name, size as u64, value),
                    Some(earlier) if earlier == value => {}
                    Some(earlier) => {
                        return Err(format!("`{name}` was {earlier} in an earlier row"));
                    }
                },
            }
            Ok(())
        })?;
        Ok(readings)
    }
}

/// `value` to so many significant digits.
pub(super) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
