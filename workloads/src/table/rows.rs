//! A table's rows, each read on its own.

use std::num::NonZeroU32;

use dovetail_model::spreadsheet::{self, Mistake, Numbers, Spreadsheet, is_blank, unguarded};
use dovetail_model::{Limits, Time, excerpt};
use rustc_hash::FxHashMap;

use super::VERSION;
use super::after::next_reference;
use super::header::{FORMAT, Header};

#[derive(Default)]
pub(super) struct Sheet {
    /// Kernel names, and the launch numbers that `after` uses.
    pub names: Vec<String>,
    /// Without numbers, one for each kernel.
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
}

pub(super) struct Row {
    pub line: u32,
    pub launch: u32,
    pub group: u32,
    pub items: Option<NonZeroU32>,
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

impl Sheet {
    pub fn references_of(&self, row: usize) -> &[Reference] {
        let end = |row: usize| self.rows[row].references_end as usize;
        &self.references[row.checked_sub(1).map_or(0, end)..end(row)]
    }

    pub fn kernel_name(&self, launch: u32) -> &str {
        &self.names[self.launches[launch as usize].kernel as usize]
    }

    /// A launch as `after` would name it.
    pub fn launch_label(&self, launch: u32) -> String {
        match self.numbered {
            true => self.launches[launch as usize].number.to_string(),
            false => excerpt(self.kernel_name(launch)),
        }
    }

    /// A row as `after` would name it.
    pub fn label(&self, row: usize) -> String {
        format!("{}:{}", self.launch_label(self.rows[row].launch), self.rows[row].group)
    }

    pub fn mistake(&self, row: usize, cause: String) -> Mistake {
        Mistake { line: self.rows[row].line.into(), cause }
    }

    fn sort_launches(&mut self) {
        let numbers: Vec<u32> = self.launches.iter().map(|launch| launch.number).collect();
        self.launches.sort_by_key(|launch| launch.number);
        let ranks: Vec<usize> =
            numbers.iter().map(|&n| self.launches.partition_point(|l| l.number < n)).collect();
        self.rows.iter_mut().for_each(|row| row.launch = ranks[row.launch as usize] as u32);
    }
}

/// The rows in the file's order, and the launches in that of their numbers.
pub(super) fn read(text: &str, limits: Limits) -> Result<Sheet, Mistake> {
    let file = Spreadsheet::find(text, FORMAT).ok_or_else(|| {
        let cause = "found no header; a group table starts with the line \
                     `kernel,group,cost_ns,after`, separated by commas, semicolons or tabs";
        Mistake { line: 1, cause: cause.to_owned() }
    })?;
    let in_header = |cause| Mistake { line: file.line, cause };
    let header = Header::new(&file).map_err(in_header)?;
    check_size(file.body, header.device_costs.len(), limits).map_err(in_header)?;
    let costs = header.device_costs.iter().flatten().chain(&header.cost);
    let mut parser = Parser {
        sheet: Sheet {
            numbered: header.launch.is_some(),
            costs_per_row: header.device_costs.len().max(1),
            ..Sheet::default()
        },
        header: &header,
        columns: &file.names,
        numbers: file.numbers(&Vec::from_iter(costs.copied())),
        limits,
        names: FxHashMap::default(),
        launches: FxHashMap::default(),
    };
    file.rows(header.group, |row| parser.row(row))?;
    parser.sheet.sort_launches();
    Ok(parser.sheet)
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
    columns: &'a [String],
    numbers: Numbers,
    limits: Limits,
    names: FxHashMap<String, u32>,
    /// Indices into the sheet's launches, by launch number or else by kernel.
    launches: FxHashMap<u32, u32>,
}

impl Parser<'_> {
    fn row(&mut self, row: &spreadsheet::Row) -> Result<(), String> {
        let (header, columns, numbers) = (self.header, self.columns, self.numbers);
        let given = |column: Option<usize>| column.filter(|&column| !is_blank(row.cell(column)));
        let in_column = |column: usize| move |cause| format!("{}: {cause}", columns[column]);
        let whole = |column: usize| match row.cell(column) {
            "" => Err(format!("`{}` is empty", columns[column])),
            text => numbers.whole(text).map_err(in_column(column)),
        };
        self.refuse_misnamed_after(row)?;
        if let Some(version) = given(header.version).map(whole).transpose()?
            && version > VERSION
        {
            return Err(format!("the table has version {version}; it needs a newer Dovetail"));
        }
        let kernel = match unguarded(row.cell(header.kernel)) {
            "" => return Err("`kernel` is empty".to_owned()),
            name => self.name(name),
        };
        let group = whole(header.group)?;
        let launch = self.launch(kernel, header.launch.map(whole).transpose()?)?;
        let items = match given(header.items).map(whole).transpose()? {
            Some(0) => return Err("items: a group has at least one work-item".to_owned()),
            items => items.and_then(NonZeroU32::new),
        };

        for device in 0..self.sheet.costs_per_row {
            let own = header.device_costs.get(device).copied().flatten();
            let Some(column) = given(own).or(given(header.cost)) else {
                let column = own.or(header.cost).unwrap_or_default();
                return Err(format!("`{}` has no value", columns[column]));
            };
            self.sheet.costs.push(numbers.time(row.cell(column)).map_err(in_column(column))?);
        }
        if let Some(column) = given(header.after) {
            let mut rest = row.cell(column);
            while let Some(found) = next_reference(&mut rest).map_err(in_column(column))? {
                let name = self.name(found.launch);
                let group = found.group.map_or(Reference::ALL, |id| id.min(Reference::ALL - 1));
                self.sheet.references.push(Reference { name, group, transfer: found.transfer });
            }
        }
        let references_end = self.sheet.references.len() as u32;
        self.sheet.rows.push(Row { line: row.line as u32, launch, group, items, references_end });
        Ok(())
    }

    /// Refuses a column that would be ignored although it seems to list dependences.
    fn refuse_misnamed_after(&self, row: &spreadsheet::Row) -> Result<(), String> {
        for &column in self.header.others.iter().filter(|_| self.header.after.is_none()) {
            if let Ok(Some(reference)) = next_reference(&mut row.cell(column))
                && (self.names.contains_key(reference.launch)
                    || reference.launch.parse().is_ok_and(|n| self.launches.contains_key(&n)))
            {
                let name = excerpt(&self.columns[column]);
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

    fn launch(&mut self, kernel: u32, number: Option<u32>) -> Result<u32, String> {
        let Sheet { launches, names, .. } = &mut self.sheet;
        let index = *self.launches.entry(number.unwrap_or(kernel)).or_insert_with(|| {
            let index = launches.len() as u32;
            launches.push(Launch { kernel, number: number.unwrap_or(index) });
            index
        });
        if u64::from(index) >= self.limits.launches {
            return Err(Limits::refusal(
                "the number of launches",
                "launches",
                self.limits.launches,
            ));
        }
        let launch = &launches[index as usize];
        let name = |kernel: u32| excerpt(&names[kernel as usize]);
        if launch.kernel != kernel {
            return Err(format!(
                "launch {} is `{}` above and `{}` here; give each launch a number of its own",
                launch.number,
                name(launch.kernel),
                name(kernel)
            ));
        }
        Ok(index)
    }
}
