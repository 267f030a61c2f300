//! Numbers and names, as people and spreadsheets write them in a cell.

use crate::{Time, excerpt};

/// Whether a cell is empty, or holds what tools write for a missing value.
pub fn is_blank(cell: &str) -> bool {
    cell.len() <= 4
        && ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"]
            .iter()
            .any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// The letters and digits of a header's cell in lower case: `Cost (ns)` and `cost_ns` have the same.
pub fn letters(cell: &str) -> String {
    cell.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

/// A name, less the apostrophe that keeps a spreadsheet from running it as a formula.
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(cell)
}

/// Whether a spreadsheet would take `text` for a formula or an error.
pub fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@', '#'])
}

/// Reads the numbers of one file. None is below 0, and one that could mean two is refused.
#[derive(Clone, Copy, Debug, Default)]
pub struct Numbers {
    /// Whether a point may stand between thousands.
    pub(super) decimal_commas: bool,
}

impl Numbers {
    /// Any number of at least 0.
    pub fn number(self, cell: &str) -> Result<f64, String> {
        if let Ok(whole) = cell.parse::<u64>() {
            return Ok(whole as f64);
        }
        let unreadable = || format!("`{}` is not a number of at least 0", excerpt(cell));
        let gaps = [' ', '\u{a0}', '\u{202f}', '_', '\'', '’'];
        // Two numbers side by side are not one.
        let digits = |part: &str| part.bytes().take_while(u8::is_ascii_digit).count();
        if cell.trim_matches(gaps).split(gaps).skip(1).any(|part| digits(part) != 3) {
            return Err(unreadable());
        }
        let mut text = cell.replace(gaps, "");
        if let Some(last) = text.rfind([',', '.']) {
            let mark = if text[last..].starts_with(',') { ',' } else { '.' };
            let (before, after) = (&text[..last], &text[last + 1..]);
            let three_digits =
                |part: &str| part.len() == 3 && part.bytes().all(|b| b.is_ascii_digit());
            let thousands = |whole: &str, mark: char| {
                let first = whole.split(mark).next().unwrap_or_default();
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && whole.split(mark).skip(1).all(three_digits)
            };
            let other = if mark == ',' { '.' } else { ',' };
            if before.contains(mark) && thousands(&text, mark) {
                text = text.replace(mark, "");
            } else if before.contains(other) && thousands(before, other) {
                text = format!("{}.{after}", before.replace(other, ""));
            } else if thousands(&text, mark) && (mark == ',' || self.decimal_commas) {
                return Err(format!(
                    "`{cell}` could mean {before}{after} or {before} and a fraction; write it without \
                 a thousands separator, or with a fourth decimal"
                ));
            } else {
                text = format!("{before}.{after}");
            }
        }
        let number = text.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
        number.ok_or_else(unreadable)
    }

    /// A count or an id.
    pub fn whole(self, cell: &str) -> Result<u32, String> {
        if let Ok(number) = cell.parse() {
            return Ok(number);
        }
        let number = self.number(cell)?;
        if number.fract() != 0.0 || number > f64::from(u32::MAX) {
            return Err(format!("`{}` is not a whole number up to {}", excerpt(cell), u32::MAX));
        }
        Ok(number as u32)
    }

    /// Nanoseconds, with or without `ns` after them.
    pub fn nanoseconds(self, cell: &str) -> Result<f64, String> {
        const LONGEST_NS: f64 = 1e15;
        match self.number(cell.strip_suffix("ns").unwrap_or(cell))? {
            ns if ns <= LONGEST_NS => Ok(ns),
            _ => Err(format!("`{}` is past the limit of {LONGEST_NS:e} ns", excerpt(cell))),
        }
    }

    /// The same as a time.
    pub fn time(self, cell: &str) -> Result<Time, String> {
        self.nanoseconds(cell).map(Time::from_ns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(cell: &str, decimal_commas: bool) -> Result<f64, String> {
        Numbers { decimal_commas }.number(cell)
    }

    #[test]
    fn numbers_are_read_as_spreadsheets_write_them() {
        for cell in ["1234567.5", "1234567,5", "1,234,567.5", "1.234.567,5", "1 234 567,5"] {
            assert_eq!(number(cell, true), Ok(1_234_567.5), "{cell}");
        }
        assert_eq!(number("2.00E+03", false), Ok(2000.0));
        assert_eq!(number("1,234,567", false), Ok(1_234_567.0));
        assert_eq!(number("2.125", false), Ok(2.125));
        assert_eq!(number("0,125", true), Ok(0.125));
        assert_eq!(Numbers::default().whole("256.0"), Ok(256));
    }

    #[test]
    fn an_ambiguous_number_is_refused() {
        assert!(number("2,400", false).unwrap_err().contains("could mean 2400 or"));
        assert!(number("2.400", true).unwrap_err().contains("could mean 2400 or"));
        for cell in ["-1", "nan", "inf", "1,2,3", "12 us", ""] {
            assert!(number(cell, false).is_err(), "{cell}");
        }
    }
}
