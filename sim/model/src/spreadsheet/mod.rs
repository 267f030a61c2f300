//! CSV files as people type them and spreadsheets save them: with any separator and line ending, a
//! title above the header, comments, and numbers in local spellings.

mod cells;

use std::path::Path;

pub use cells::{Numbers, is_blank, letters, looks_like_formula, unguarded};
use csv::{Reader, ReaderBuilder, StringRecord};

use crate::progress::Meter;
use crate::{Error, excerpt};

/// How far down the header may be, below titles and notes.
const SEARCHED_LINES: usize = 200;
const SEPARATORS: [u8; 4] = *b",;\t|";
const LONGEST_HEADER: usize = 1 << 16;
const SPREADSHEET_ERRORS: [&str; 7] =
    ["#NAME?", "#REF!", "#N/A", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"];

/// What is wrong with a file, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// The line, counted from 1.
    pub line: u64,
    /// What is wrong, and what to change.
    pub cause: String,
}

impl Mistake {
    /// The error of a file at `path` that has it.
    pub fn in_file(self, path: &Path) -> Error {
        Error::input(format!("line {}: {}", self.line, self.cause)).at(path.display())
    }
}

/// The columns of one kind of file.
#[derive(Clone, Copy)]
pub struct Format {
    /// The names that mark a line as the header.
    pub columns: &'static [&'static str],
    /// With so many of them in a line, the search for the header ends.
    pub required: usize,
    /// The name of the column that a header's cell stands for, if that is not spelt as one of `columns`.
    pub recognise: fn(&str) -> Option<String>,
    /// The end of the message about a cell past the last column.
    pub on_extra_cells: &'static str,
}

impl Format {
    fn name(&self, cell: &str) -> String {
        let spelt = || self.columns.iter().find(|name| letters(name) == letters(cell));
        (self.recognise)(cell).unwrap_or_else(|| spelt().map_or(cell.trim(), |it| it).to_owned())
    }
}

/// A file whose header has been found.
pub struct Spreadsheet<'a> {
    /// The text from the header on.
    pub body: &'a str,
    /// The header's line.
    pub line: u64,
    /// The columns' names, as [`Format::recognise`] gives them.
    pub names: Vec<String>,
    separator: u8,
    format: Format,
}

/// A row that holds data.
pub struct Row {
    /// Where it starts.
    pub line: u64,
    record: StringRecord,
}

impl Row {
    /// The text in `column`, which is empty past the row's end.
    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        cell(&self.record, column)
    }
}

#[inline]
fn cell(record: &StringRecord, column: usize) -> &str {
    let cell = record.get(column).unwrap_or_default().trim();
    // The reader takes no quotes off a cell that a space precedes.
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
}

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

impl<'a> Spreadsheet<'a> {
    /// Takes as the header the line with most of the format's columns, if any has one.
    pub fn find(text: &'a str, format: Format) -> Option<Spreadsheet<'a>> {
        let (mut start, mut line) = (0, 1);
        let (mut best, mut most) = (None, 0);
        for row in text.split_inclusive(['\n', '\r']).take(2 * SEARCHED_LINES) {
            for separator in SEPARATORS.into_iter().filter(|_| row.len() <= LONGEST_HEADER) {
                let mut record = StringRecord::new();
                let _ = reader(row, separator).read_record(&mut record);
                let names: Vec<String> = record.iter().map(|cell| format.name(cell)).collect();
                let is_there = |column: &&&str| names.iter().any(|name| name == *column);
                let known = format.columns.iter().filter(is_there).count();
                if known > most {
                    best =
                        Some(Spreadsheet { body: &text[start..], line, names, separator, format });
                    most = known;
                }
            }
            if most >= format.required {
                break;
            }
            start += row.len();
            line += u64::from(!(row.ends_with('\r') && text[start..].starts_with('\n')));
        }
        best
    }

    /// A file with these `columns`, and where the first `N` of them stand, which it must have. `header`
    /// describes its header, for a file that has none.
    pub fn with_columns<const N: usize>(
        text: &'a str,
        columns: &'static [&'static str],
        header: &str,
    ) -> Result<(Spreadsheet<'a>, [usize; N]), Mistake> {
        let format = Format { columns, required: N, recognise: |_| None, on_extra_cells: "" };
        let lack = || Mistake { line: 1, cause: format!("found no header {header}") };
        let (file, mut places) = (Spreadsheet::find(text, format).ok_or_else(lack)?, [0; N]);
        for (place, name) in places.iter_mut().zip(columns) {
            *place = file.required(name).map_err(|cause| Mistake { line: file.line, cause })?;
        }
        Ok((file, places))
    }

    /// Where the column `name` stands, if anywhere. Refuses one that stands twice.
    pub fn column(&self, name: &str) -> Result<Option<usize>, String> {
        let mut places = (0..self.names.len()).filter(|&column| self.names[column] == name);
        match (places.next(), places.next()) {
            (_, Some(_)) => Err(format!("the column `{name}` stands twice")),
            (first, None) => Ok(first),
        }
    }

    /// The same for a column that must be there.
    pub fn required(&self, name: &str) -> Result<usize, String> {
        self.column(name)?.ok_or_else(|| {
            let found = excerpt(&self.names.join(", "));
            format!("the column `{name}` is missing; the header has: {found}")
        })
    }

    /// How the file spells its numbers, of which those in `columns` may have fractions.
    pub fn numbers(&self, columns: &[usize]) -> Numbers {
        let has_comma =
            |record: StringRecord| columns.iter().any(|&at| cell(&record, at).contains(','));
        // Semicolons are what goes with decimal commas. With tabs, only the numbers themselves tell.
        let decimal_commas = match self.separator {
            b',' | b';' => self.separator == b';',
            other => {
                self.body.contains(',')
                    && reader(self.body, other).into_records().map_while(Result::ok).any(has_comma)
            }
        };
        Numbers { decimal_commas }
    }

    /// Shows `visit` each row of data, all of which have a number in the column `numeric`. Refuses a
    /// file without one.
    pub fn rows(
        &self,
        numeric: usize,
        mut visit: impl FnMut(&Row) -> Result<(), String>,
    ) -> Result<(), Mistake> {
        let (mut records, bytes) = (reader(self.body, self.separator), self.body.as_bytes());
        let mut row = Row { line: self.line, record: StringRecord::new() };
        let (mut counted, mut is_empty) = (0, true);
        let meter = Meter::start("reading rows", bytes.len() as u64);
        loop {
            match records.read_record(&mut row.record) {
                Ok(true) => {}
                Ok(false) => break,
                Err(cause) => return Err(Mistake { line: row.line, cause: cause.to_string() }),
            }
            // The reader's own line numbers miss empty lines and lone carriage returns.
            let start = row.record.position().map_or(0, |position| position.byte() as usize);
            while counted < start || matches!(bytes.get(counted), Some(b'\r' | b'\n')) {
                let lone_return = bytes[counted] == b'\r' && bytes.get(counted + 1) != Some(&b'\n');
                row.line += u64::from(bytes[counted] == b'\n' || lone_return);
                counted += 1;
            }
            meter.set(start as u64, bytes.len() as u64);
            let mistake = |cause| Mistake { line: row.line, cause };
            // An open quote would silently take all later rows into one cell.
            if records.position().byte() as usize == bytes.len()
                && row.record.as_slice().contains(['\n', '\r'])
                && self.body[start..].matches('"').count() % 2 == 1
            {
                return Err(mistake("a quote is not closed".to_owned()));
            }
            if !self.is_filler(&row, numeric).map_err(mistake)? {
                self.refuse_extra_cells(&row).and_then(|()| visit(&row)).map_err(mistake)?;
                is_empty = false;
            }
        }
        match is_empty {
            true => Err(Mistake { line: self.line, cause: "no rows follow the header".to_owned() }),
            false => Ok(()),
        }
    }

    /// Whether the row is empty, a comment, or the header, which joined files repeat.
    fn is_filler(&self, row: &Row, numeric: usize) -> Result<bool, String> {
        let (first, number) = (row.cell(0), row.cell(numeric));
        let is_numbered = number.starts_with(|c: char| c.is_ascii_digit());
        if first.starts_with('#') {
            // What a spreadsheet or a column of the user's own holds may be no comment.
            let is_error = SPREADSHEET_ERRORS.iter().any(|error| first.eq_ignore_ascii_case(error));
            let is_whole = is_numbered && row.record.len() == self.names.len();
            if is_error || (is_whole && (self.format.recognise)(&self.names[0]).is_none()) {
                let (text, name) = (excerpt(first), excerpt(&self.names[0]));
                return Err(format!(
                    "`{text}` under `{name}` makes a comment of a whole row; remove the # or the row"
                ));
            }
            return Ok(true);
        }
        if is_numbered || self.format.name(number) != self.names[numeric] {
            return Ok(!is_numbered && row.record.iter().all(|cell| cell.trim().is_empty()));
        }
        let agrees =
            |(at, name): (usize, &String)| self.format.name(row.cell(at)) == self.format.name(name);
        match self.names.iter().enumerate().all(agrees) {
            true => Ok(true),
            false => {
                Err("this header differs from the first; give all parts the same columns"
                    .to_owned())
            }
        }
    }

    fn refuse_extra_cells(&self, row: &Row) -> Result<(), String> {
        match row.record.iter().skip(self.names.len()).find(|cell| !cell.trim().is_empty()) {
            Some(extra) => Err(format!(
                "`{}` stands past the header's last column; put quotes around a cell that holds \
                 the separator{}",
                excerpt(extra),
                self.format.on_extra_cells
            )),
            None => Ok(()),
        }
    }
}
