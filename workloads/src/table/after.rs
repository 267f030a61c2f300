//! The entries of a cell in the column `after`.

use dovetail_model::spreadsheet::{Numbers, unguarded};
use dovetail_model::{Time, excerpt};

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
        let group = if group == "*" { None } else { Some(Numbers::default().whole(group)?) };
        let transfer = match transfer.strip_prefix('@') {
            Some(_) if group.is_none() => {
                return Err("`*` takes no cost; list the groups".to_owned());
            }
            Some(ns) => Numbers::default().time(ns)?,
            None => Time::ZERO,
        };
        *cell = rest;
        return Ok(Some(Reference {
            launch: unguarded(text[..colon].trim_end()),
            group,
            transfer,
        }));
    }
    Err(format!("`{}` is not KERNEL:GROUP, such as load:0, or load:* for all", excerpt(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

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
