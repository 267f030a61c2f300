//! Finding a table's header, its separator and its columns.

use std::collections::BTreeMap;

use csv::{Reader, ReaderBuilder, StringRecord};
use dovetail_model::suggest;

use super::Mistake;
use crate::files::excerpt;

/// How far down the header may be, below titles and notes.
const SEARCHED_LINES: usize = 200;
const SEPARATORS: [u8; 4] = *b",;\t|";
pub(super) const NAMES: [&str; 7] =
    ["kernel", "group", "cost_ns", "items", "after", "launch", "version"];
const REQUIRED: usize = 3;
const LONGEST_HEADER: usize = 1 << 16;
const MOST_DEVICES: usize = 1024;

/// The position of each column.
pub(super) struct Header {
    pub separator: u8,
    pub line: u64,
    /// The header's first byte in the text.
    pub start: usize,
    pub names: Vec<String>,
    pub kernel: usize,
    pub group: usize,
    pub launch: Option<usize>,
    pub items: Option<usize>,
    pub after: Option<usize>,
    pub version: Option<usize>,
    pub cost: Option<usize>,
    /// The column of each device's own cost.
    pub device_costs: Vec<Option<usize>>,
    /// Columns of the user's own.
    pub others: Vec<usize>,
}

pub(super) fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

/// Turns `Cost (ns)` and `costNs` into `cost_ns`. A name of the user's own stays as it is.
pub(super) fn column_name(cell: &str) -> String {
    let words: String = cell.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
    match words.strip_prefix("costns") {
        Some("") => "cost_ns".to_owned(),
        Some(device) => format!("cost_ns_{device}"),
        None if NAMES.contains(&words.as_str()) => words,
        None => cell.trim().to_owned(),
    }
}

impl Header {
    pub fn find(text: &str) -> Result<Header, Mistake> {
        let (mut start, mut line) = (0, 1);
        let mut best: Option<(usize, u8, u64, usize, Vec<String>)> = None;
        for row in text.split_inclusive(['\n', '\r']).take(2 * SEARCHED_LINES) {
            if best.as_ref().is_some_and(|best| best.0 >= REQUIRED) {
                break;
            }
            for separator in SEPARATORS.into_iter().filter(|_| row.len() <= LONGEST_HEADER) {
                let mut record = StringRecord::new();
                let _ = reader(row, separator).read_record(&mut record);
                let names: Vec<String> = record.iter().map(column_name).collect();
                let known = NAMES.iter().filter(|name| names.iter().any(|n| n == *name)).count();
                if known > best.as_ref().map_or(0, |best| best.0) {
                    best = Some((known, separator, line, start, names));
                }
            }
            start += row.len();
            line += u64::from(!(row.ends_with('\r') && text[start..].starts_with('\n')));
        }
        let Some((_, separator, line, start, names)) = best else {
            let cause = "found no header; a group table starts with the line \
                         `kernel,group,cost_ns,after`, separated by commas, semicolons or tabs";
            return Err(Mistake { line: 1, cause: cause.to_owned() });
        };
        Header::new(separator, line, start, names).map_err(|cause| Mistake { line, cause })
    }

    fn new(separator: u8, line: u64, start: usize, names: Vec<String>) -> Result<Header, String> {
        let mut known = BTreeMap::new();
        let (mut device_costs, mut others) = (Vec::new(), Vec::new());
        for (column, name) in names.iter().enumerate() {
            let device = name.strip_prefix("cost_ns_").and_then(|n| n.parse::<usize>().ok());
            if device.is_none() && !NAMES.contains(&name.as_str()) {
                others.push(column);
            } else if known.insert(name.as_str(), column).is_some() {
                return Err(format!("the column `{name}` stands twice"));
            }
            if let Some(device) = device {
                if device >= MOST_DEVICES {
                    return Err(format!("`{name}` is past the limit of {MOST_DEVICES} devices"));
                }
                device_costs.resize(device_costs.len().max(device + 1), None);
                device_costs[device] = Some(column);
            }
        }
        let column = |name: &str| known.get(name).copied();
        let required = |name: &str| {
            column(name).ok_or_else(|| {
                let found = excerpt(&names.join(", "));
                format!("the column `{name}` is missing; the header has: {found}")
            })
        };
        let (kernel, group) = (required("kernel")?, required("group")?);
        if device_costs.is_empty() {
            required("cost_ns")?;
        } else if let Some(device) = device_costs.iter().position(Option::is_none) {
            required("cost_ns").or_else(|_| required(&format!("cost_ns_{device}")))?;
        }
        // A misspelt optional column would silently change the workload.
        for name in others.iter().map(|&other| &names[other]) {
            let absent = ["items", "after", "launch"].into_iter().filter(|n| column(n).is_none());
            if absent
                .clone()
                .any(|known| strsim::damerau_levenshtein(&excerpt(&name.to_lowercase()), known) < 2)
            {
                return Err(format!("unknown column `{name}`; {}", suggest(name, absent)));
            }
        }
        let [launch, items, after, version, cost] =
            ["launch", "items", "after", "version", "cost_ns"].map(column);
        Ok(Header {
            separator,
            line,
            start,
            kernel,
            group,
            launch,
            items,
            after,
            version,
            cost,
            device_costs,
            others,
            names,
        })
    }
}
