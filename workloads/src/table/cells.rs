//! Numbers and references, as people and spreadsheets write them in a cell.

use dovetail_model::Time;

use crate::files::excerpt;

/// Whether a cell is empty, or holds what tools write for a missing value.
pub(super) fn is_blank(cell: &str) -> bool {
    cell.len() <= 4
        && ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"]
            .iter()
            .any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// A number of at least 0, in a file that may have `decimal_commas`.
fn number(cell: &str, decimal_commas: bool) -> Result<f64, String> {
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
        let three_digits = |part: &str| part.len() == 3 && part.bytes().all(|b| b.is_ascii_digit());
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
        } else if thousands(&text, mark) && (mark == ',' || decimal_commas) {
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

pub(super) fn whole_number(cell: &str, decimal_commas: bool) -> Result<u32, String> {
    if let Ok(number) = cell.parse() {
        return Ok(number);
    }
    let number = number(cell, decimal_commas)?;
    if number.fract() != 0.0 || number > f64::from(u32::MAX) {
        return Err(format!("`{}` is not a whole number up to {}", excerpt(cell), u32::MAX));
    }
    Ok(number as u32)
}

/// A time in nanoseconds.
pub(super) fn time(cell: &str, decimal_commas: bool) -> Result<Time, String> {
    const LONGEST_NS: f64 = 1e15;
    match number(cell.strip_suffix("ns").unwrap_or(cell), decimal_commas)? {
        ns if ns <= LONGEST_NS => Ok(Time::from_ns(ns)),
        _ => Err(format!("`{}` is past the limit of {LONGEST_NS:e} ns", excerpt(cell))),
    }
}

/// A kernel's name, less the apostrophe that keeps a spreadsheet from running it as a formula.
pub(super) fn name(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(cell)
}

pub(super) fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@', '#'])
}

/// One entry of `after`: `LAUNCH:GROUP`, `LAUNCH:GROUP@NS` or `LAUNCH:*`.
#[derive(Debug, PartialEq)]
pub(super) struct Reference<'a> {
    pub launch: &'a str,
    /// `None` for all groups.
    pub group: Option<u32>,
    pub transfer: Time,
}

/// Takes the first reference from `cell`. A kernel's name may hold spaces and colons.
pub(super) fn next_reference<'a>(cell: &mut &'a str) -> Result<Option<Reference<'a>>, String> {
    let divides = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '|');
    let text = cell.trim_start_matches(divides);
    if text.is_empty() {
        return Ok(None);
    }
    for (colon, _) in text.match_indices(':') {
        let rest = text[colon + 1..].trim_start();
        let digits = rest.find(|c: char| !c.is_ascii_digit() && c != '*').unwrap_or(rest.len());
        let (group, rest) = rest.split_at(digits);
        if group.is_empty() || !(rest.is_empty() || rest.starts_with(|c| c == '@' || divides(c))) {
            continue;
        }
        let (transfer, rest) = rest.split_at(rest.find(divides).unwrap_or(rest.len()));
        let group = if group == "*" { None } else { Some(whole_number(group, false)?) };
        let transfer = match transfer.strip_prefix('@') {
            Some(_) if group.is_none() => {
                return Err("`*` takes no cost; list the groups".to_owned());
            }
            Some(ns) => time(ns, false)?,
            None => Time::ZERO,
        };
        *cell = rest;
        return Ok(Some(Reference { launch: name(text[..colon].trim_end()), group, transfer }));
    }
    Err(format!("`{}` is not KERNEL:GROUP, such as load:0, or load:* for all", excerpt(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_spreadsheets_write_them() {
        for cell in ["1234567.5", "1234567,5", "1,234,567.5", "1.234.567,5", "1 234 567,5"] {
            assert_eq!(number(cell, true), Ok(1_234_567.5), "{cell}");
        }
        assert_eq!(number("2.00E+03", false), Ok(2000.0));
        assert_eq!(number("1,234,567", false), Ok(1_234_567.0));
        assert_eq!(number("2.125", false), Ok(2.125));
        assert_eq!(number("0,125", true), Ok(0.125));
        assert_eq!(whole_number("256.0", false), Ok(256));
    }

    #[test]
    fn an_ambiguous_number_is_refused() {
        assert!(number("2,400", false).unwrap_err().contains("could mean 2400 or"));
        assert!(number("2.400", true).unwrap_err().contains("could mean 2400 or"));
        for cell in ["-1", "nan", "inf", "1,2,3", "12 us", ""] {
            assert!(number(cell, false).is_err(), "{cell}");
        }
    }

    #[test]
    fn names_in_references_may_hold_spaces_and_colons() {
        let mut cell = "my load:3@1.5, ns::blur:*";
        let mut next = || next_reference(&mut cell).unwrap();
        assert_eq!(
            next(),
            Some(Reference { launch: "my load", group: Some(3), transfer: Time(1500) })
        );
        assert_eq!(
            next(),
            Some(Reference { launch: "ns::blur", group: None, transfer: Time::ZERO })
        );
        assert_eq!(next(), None);
    }
}
