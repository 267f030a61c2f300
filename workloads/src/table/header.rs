//! The columns of a table.

use dovetail_model::spreadsheet::{Format, Spreadsheet, letters};
use dovetail_model::{excerpt, suggest};

pub(super) const NAMES: [&str; 7] =
    ["kernel", "group", "cost_ns", "items", "after", "launch", "version"];
const MOST_DEVICES: usize = 1024;

pub(super) const FORMAT: Format = Format {
    columns: &NAMES,
    required: 3,
    recognise,
    on_extra_cells: ", and spaces between the entries of `after`",
};

/// The position of each column.
pub(super) struct Header {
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

fn recognise(cell: &str) -> Option<String> {
    let letters = letters(cell);
    match letters.strip_prefix("costns") {
        Some("") => Some("cost_ns".to_owned()),
        Some(device) => device.parse::<usize>().ok().map(|device| format!("cost_ns_{device}")),
        None => NAMES.contains(&letters.as_str()).then_some(letters),
    }
}

impl Header {
    pub fn new(file: &Spreadsheet<'_>) -> Result<Header, String> {
        let (mut device_costs, mut others) = (Vec::new(), Vec::new());
        for (column, name) in file.names.iter().enumerate() {
            match name.strip_prefix("cost_ns_").and_then(|device| device.parse::<usize>().ok()) {
                Some(MOST_DEVICES..) => {
                    return Err(format!("`{name}` is past the limit of {MOST_DEVICES} devices"));
                }
                Some(device) => {
                    device_costs.resize(device_costs.len().max(device + 1), None);
                    device_costs[device] = file.column(name)?;
                }
                None if NAMES.contains(&name.as_str()) => {}
                None => others.push(column),
            }
        }
        let header = Header {
            kernel: file.required("kernel")?,
            group: file.required("group")?,
            launch: file.column("launch")?,
            items: file.column("items")?,
            after: file.column("after")?,
            version: file.column("version")?,
            cost: file.column("cost_ns")?,
            device_costs,
            others,
        };
        if header.device_costs.is_empty() {
            file.required("cost_ns")?;
        } else if let Some(device) = header.device_costs.iter().position(Option::is_none) {
            file.required("cost_ns").or_else(|_| file.required(&format!("cost_ns_{device}")))?;
        }
        // A misspelt optional column would silently change the workload.
        let optional =
            [("items", header.items), ("after", header.after), ("launch", header.launch)];
        let absent = || optional.iter().filter(|(_, at)| at.is_none()).map(|(name, _)| *name);
        for name in header.others.iter().map(|&other| &file.names[other]) {
            let folded = excerpt(&name.to_lowercase());
            if absent().any(|known| strsim::damerau_levenshtein(&folded, known) < 2) {
                return Err(format!("unknown column `{name}`; {}", suggest(name, absent())));
            }
        }
        Ok(header)
    }
}
