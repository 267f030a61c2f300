//! A table's rows, each read on its own.

use csv::StringRecord;
use dovetail_model::{Limits, Time};
use rustc_hash::FxHashMap;

use super::header::{Header, column_name, reader};
use super::{Mistake, VERSION, cells};
use crate::files::excerpt;

#[derive(Default)]
pub(super) struct Sheet {
    /// Kernel names, and the launch numbers that `after` uses.
    pub names: Vec<String>,
    pub launches: Vec<Launch>,
    /// Whether launches have numbers of their own.
    pub numbered: bool,
    pub rows: Vec<Row>,
    /// `costs_per_row` for each row.
    pub costs: Vec<Time>,
    pub costs_per_row: usize,
    /// Those of each row, one row after another.
    pub references: Vec<Reference>,
}

pub(super) struct Launch {
    pub kernel: u32,
    /// The `launch` column, or else the order of first appearance.
    pub number: u32,
    pub items: Option<u32>,
}

pub(super) struct Row {
    pub line: u32,
    pub launch: u32,
    pub group: u32,
    pub references_end: u32,
}

pub(super) struct Reference {
    pub name: u32,
    /// [`Reference::ALL`] for the whole launch.
    pub group: u32,
    pub transfer: Time,
}

impl Reference {
    pub const ALL: u32 = u32::MAX;
}

const SPREADSHEET_ERRORS: [&str; 7] =
    ["#NAME?", "#REF!", "#N/A", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"];

pub(super) fn read(text: &str, limits: Limits) -> Result<Sheet, Mistake> {
    let header = Header::find(text)?;
    let body = &text[header.start..];
    check_size(body, header.device_costs.len(), limits)
        .map_err(|cause| Mistake { line: header.line, cause })?;
    let mut parser = Parser {
        sheet: Sheet {
            numbered: header.launch.is_some(),
            costs_per_row: header.device_costs.len().max(1),
            ..Sheet::default()
        },
        header: &header,
        decimal_commas: has_decimal_commas(body, &header),
        limits,
        names: FxHashMap::default(),
        launches: FxHashMap::default(),
    };
    let (mut records, mut record) = (reader(body, header.separator), StringRecord::new());
    let (mut line, mut counted) = (header.line, 0);
    while records.read_record(&mut record).map_err(|e| Mistake { line, cause: e.to_string() })? {
        // The reader's own line numbers miss empty lines and lone carriage returns.
        let bytes = body.as_bytes();
        let start = record.position().map_or(0, |position| position.byte() as usize);
        while counted < start || matches!(bytes.get(counted), Some(b'\r' | b'\n')) {
            let lone_return = bytes[counted] == b'\r' && bytes.get(counted + 1) != Some(&b'\n');
            line += u64::from(bytes[counted] == b'\n' || lone_return);
            counted += 1;
        }
        // An open quote would silently take all later rows into one cell.
        if records.position().byte() as usize == bytes.len()
            && record.as_slice().contains(['\n', '\r'])
            && body[start..].matches('"').count() % 2 == 1
        {
            return Err(Mistake { line, cause: "a quote is not closed".to_owned() });
        }
        let mistake = |cause| Mistake { line, cause };
        if !parser.is_filler(&record).map_err(mistake)? {
            parser.row(&record, line).map_err(mistake)?;
        }
    }
    if parser.sheet.rows.is_empty() {
        return Err(Mistake { line: header.line, cause: "no rows follow the header".to_owned() });
    }
    Ok(parser.sheet)
}

/// Semicolons are what goes with them. With tabs, only the costs themselves tell.
fn has_decimal_commas(body: &str, header: &Header) -> bool {
    let costs = || header.device_costs.iter().flatten().chain(&header.cost);
    let has_one = |record: StringRecord| costs().any(|column| cell(&record, *column).contains(','));
    match header.separator {
        b',' | b';' => header.separator == b';',
        other => {
            body.contains(',')
                && reader(body, other).into_records().map_while(Result::ok).any(has_one)
        }
    }
}

/// Counts rows and edges much sooner than reading them would.
fn check_size(
    body: &str,
    devices: usize,
    Limits { groups: most, .. }: Limits,
) -> Result<(), String> {
    let filled = |line: &&str| line.bytes().any(|byte| byte.is_ascii_digit());
    let edge = |pair: &&[u8]| pair[0] == b':' && pair[1].is_ascii_digit();
    let (rows, costs) =
        (|| body.split(['\n', '\r']).skip(1).filter(filled).count() as u64, devices.max(1) as u64);
    if body.len() as u64 * costs <= most {
        Ok(())
    } else if rows() * costs > most {
        let what = if costs > 1 {
            "the number of rows, times their costs by device,"
        } else {
            "the number of rows"
        };
        Err(Limits::refusal(what, "groups", most))
    } else if body.as_bytes().windows(2).filter(edge).count() as u64 > most {
        Err(Limits::refusal("the number of entries in `after`", "groups", most))
    } else {
        Ok(())
    }
}

struct Parser<'a> {
    sheet: Sheet,
    header: &'a Header,
    decimal_commas: bool,
    limits: Limits,
    names: FxHashMap<String, u32>,
    /// Indices into the sheet's launches, by launch number or else by kernel.
    launches: FxHashMap<u32, u32>,
}

fn cell(record: &StringRecord, column: usize) -> &str {
    let cell = record.get(column).unwrap_or_default().trim();
    // The reader takes no quotes off a cell that a space precedes.
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
}

impl Parser<'_> {
    /// Whether the row is empty, a comment, or the header, which joined files repeat.
    fn is_filler(&self, record: &StringRecord) -> Result<bool, String> {
        let (header, group) = (self.header, cell(record, self.header.group));
        let is_numbered = group.starts_with(|c: char| c.is_ascii_digit());
        if cell(record, 0).starts_with('#') {
            // What a spreadsheet or a column of the user's own holds may be no comment.
            let is_error =
                SPREADSHEET_ERRORS.iter().any(|error| cell(record, 0).eq_ignore_ascii_case(error));
            if is_error
                || (is_numbered && header.others.contains(&0) && record.len() == header.names.len())
            {
                let (text, name) = (excerpt(cell(record, 0)), excerpt(&header.names[0]));
                return Err(format!(
                    "`{text}` under `{name}` makes a comment of a whole row; remove the # or the row"
                ));
            }
            return Ok(true);
        }
        if is_numbered || column_name(group) != "group" {
            return Ok(!is_numbered && record.iter().all(|cell| cell.trim().is_empty()));
        }
        let agrees =
            |(at, name): (usize, &String)| column_name(cell(record, at)) == column_name(name);
        match header.names.iter().enumerate().all(agrees) {
            true => Ok(true),
            false => {
                Err("this header differs from the first; give all parts the same columns"
                    .to_owned())
            }
        }
    }

    fn row(&mut self, record: &StringRecord, line: u64) -> Result<(), String> {
        let (header, decimal_commas) = (self.header, self.decimal_commas);
        let given =
            |column: Option<usize>| column.filter(|&column| !cells::is_blank(cell(record, column)));
        let in_column = |column: usize| move |cause| format!("{}: {cause}", header.names[column]);
        let whole = |column: usize| match cell(record, column) {
            "" => Err(format!("`{}` is empty", header.names[column])),
            text => cells::whole_number(text, decimal_commas).map_err(in_column(column)),
        };
        self.refuse_strays(record)?;
        if let Some(version) = given(header.version).map(whole).transpose()?
            && version > VERSION
        {
            return Err(format!("the table has version {version}; it needs a newer Dovetail"));
        }
        let kernel = match cells::name(cell(record, header.kernel)) {
            "" => return Err("`kernel` is empty".to_owned()),
            name => self.name(name),
        };
        let group = whole(header.group)?;
        let number = header.launch.map(whole).transpose()?;
        let launch = self.launch(kernel, number, given(header.items).map(whole).transpose()?)?;

        for device in 0..self.sheet.costs_per_row {
            let own = header.device_costs.get(device).copied().flatten();
            let Some(column) = given(own).or(given(header.cost)) else {
                let column = own.or(header.cost).unwrap_or_default();
                return Err(format!("`{}` has no value", header.names[column]));
            };
            let cost = cells::time(cell(record, column), decimal_commas);
            self.sheet.costs.push(cost.map_err(in_column(column))?);
        }
        if let Some(column) = given(header.after) {
            let mut rest = cell(record, column);
            while let Some(found) = cells::next_reference(&mut rest).map_err(in_column(column))? {
                let name = self.name(found.launch);
                let group = found.group.map_or(Reference::ALL, |id| id.min(Reference::ALL - 1));
                self.sheet.references.push(Reference { name, group, transfer: found.transfer });
            }
        }
        let references_end = self.sheet.references.len() as u32;
        self.sheet.rows.push(Row { line: line as u32, launch, group, references_end });
        Ok(())
    }

    /// Refuses cells that would be ignored although they seem meant to count.
    fn refuse_strays(&self, record: &StringRecord) -> Result<(), String> {
        let header = self.header;
        if let Some(extra) = record.iter().skip(header.names.len()).find(|c| !c.trim().is_empty()) {
            return Err(format!(
                "`{}` stands past the header's last column; put quotes around a cell that holds \
                 the separator, and spaces between the entries of `after`",
                excerpt(extra)
            ));
        }
        for &column in header.others.iter().filter(|_| header.after.is_none()) {
            if let Ok(Some(reference)) = cells::next_reference(&mut cell(record, column))
                && (self.names.contains_key(reference.launch)
                    || reference.launch.parse().is_ok_and(|n| self.launches.contains_key(&n)))
            {
                let name = excerpt(&header.names[column]);
                return Err(format!("the column `{name}` lists groups; call it `after`"));
            }
        }
        Ok(())
    }

    fn name(&mut self, name: &str) -> u32 {
        self.names.get(name).copied().unwrap_or_else(|| {
            self.sheet.names.push(name.to_owned());
            self.names.insert(name.to_owned(), self.sheet.names.len() as u32 - 1);
            self.sheet.names.len() as u32 - 1
        })
    }

    fn launch(
        &mut self,
        kernel: u32,
        number: Option<u32>,
        items: Option<u32>,
    ) -> Result<u32, String> {
        let Sheet { launches, names, .. } = &mut self.sheet;
        let index = *self.launches.entry(number.unwrap_or(kernel)).or_insert_with(|| {
            let index = launches.len() as u32;
            launches.push(Launch { kernel, number: number.unwrap_or(index), items });
            index
        });
        if u64::from(index) >= self.limits.launches {
            return Err(Limits::refusal(
                "the number of launches",
                "launches",
                self.limits.launches,
            ));
        }
        let launch = &mut launches[index as usize];
        let name = |kernel: u32| excerpt(&names[kernel as usize]);
        if launch.kernel != kernel {
            return Err(format!(
                "launch {} is `{}` above and `{}` here; give each launch a number of its own",
                launch.number,
                name(launch.kernel),
                name(kernel)
            ));
        }
        match (launch.items, items) {
            (_, Some(0)) => return Err("items: a group has at least one work-item".to_owned()),
            (Some(above), Some(here)) if above != here => {
                return Err(format!(
                    "items: `{}` has {above} above and {here} here; a launch's groups have one size",
                    name(kernel)
                ));
            }
            (above, here) => launch.items = above.or(here),
        }
        Ok(index)
    }
}
