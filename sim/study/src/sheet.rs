//! Rows of text under named columns, as CSV.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use dovetail_model::{Error, Result, read_text, suggest};
use serde_json::{Map, Value};

const MOST_FILE_BYTES: u64 = 1 << 30;

/// A CSV file in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sheet {
    /// The header.
    pub columns: Vec<String>,
    /// The cells, as many in each row as there are columns. What is not known is empty.
    pub rows: Vec<Vec<String>>,
}

impl Sheet {
    /// Reads the CSV file at `path`. Rows without any value are left out.
    pub fn read(path: &Path) -> Result<Sheet> {
        let refuse = |cause: csv::Error| match cause.kind() {
            csv::ErrorKind::UnequalLengths { pos: Some(at), expected_len, len } => Error::reading(
                path,
                format!(
                    "line {} has {len} cells, and the first line {expected_len}; the header must come first, with no title above it",
                    at.line()
                ),
            ),
            _ => Error::reading(path, cause),
        };
        let text = read_text(path, MOST_FILE_BYTES)?;
        let mut reader =
            csv::ReaderBuilder::new().trim(csv::Trim::Headers).from_reader(text.as_bytes());
        let columns: Vec<String> =
            reader.headers().map_err(refuse)?.iter().map(str::to_owned).collect();
        if matches!(&columns[..], [only] if only.contains([';', '\t'])) {
            return Err(Error::reading(path, "its columns must have commas between them"));
        }
        let mut rows: Vec<Vec<String>> =
            reader.deserialize().collect::<Result<_, _>>().map_err(refuse)?;
        rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
        Ok(Sheet { columns, rows })
    }

    /// One row per record, with every key as a column, in order of first appearance.
    pub fn from_records(records: &[Map<String, Value>]) -> Sheet {
        let mut columns: Vec<String> = Vec::new();
        for key in records.iter().flat_map(Map::keys) {
            if !columns.contains(key) {
                columns.push(key.clone());
            }
        }
        let row = |record: &Map<String, Value>| {
            columns.iter().map(|key| record.get(key).map(cell_text).unwrap_or_default()).collect()
        };
        Sheet { rows: records.iter().map(row).collect(), columns }
    }

    /// The index of the column called `name`.
    pub fn column(&self, name: &str) -> Result<usize> {
        self.columns.iter().position(|column| column == name).ok_or_else(|| {
            let advice = suggest(name, self.columns.iter().map(String::as_str));
            Error::input(format!("there is no column `{name}`; {advice}"))
        })
    }

    /// Writes the sheet with [`write_csv`].
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        write_csv(out, &self.columns, &self.rows)
    }
}

/// Writes CSV in which a cell that a spreadsheet would run as a formula starts with `'`.
pub fn write_csv<Cell: AsRef<str>>(
    out: &mut dyn Write,
    header: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = impl IntoIterator<Item = Cell>>,
) -> io::Result<()> {
    // The crate's own conversion hides the kind, and a closed pipe is told by its kind.
    let unwrap = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    let names = header.iter().map(|name| inert(name.as_ref()).into_owned());
    writer.write_record(names).map_err(unwrap)?;
    for row in rows {
        for cell in row {
            writer.write_field(inert(cell.as_ref()).as_bytes()).map_err(unwrap)?;
        }
        writer.write_record(None::<&[u8]>).map_err(unwrap)?;
    }
    writer.flush()
}

/// `cell` in a form that a spreadsheet does not run.
pub(crate) fn inert(cell: &str) -> Cow<'_, str> {
    let formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
    if formula && cell.parse::<f64>().is_err() { format!("'{cell}").into() } else { cell.into() }
}

/// A JSON value as a cell.
pub(crate) fn cell_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_numbers_stay() {
        let mut out = Vec::new();
        write_csv(&mut out, &["@a", "b", "c", "d"], [["=1+1", "-2.5", "-x", "a,b"]]).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "'@a,b,c,d\n'=1+1,-2.5,'-x,\"a,b\"\n");
    }
}
