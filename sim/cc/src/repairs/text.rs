//! Finding one's way in source text, which need not be UTF-8, and editing it.

use std::ops::Range;

/// Bytes of a file, and what takes their place.
pub type Edit = (Range<usize>, String);

pub fn insert(at: usize, text: impl Into<String>) -> Edit {
    (at..at, text.into())
}

/// Of edits that overlap or are equal, one counts. Line breaks within an edit are kept.
pub fn edited(source: &[u8], mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_by(|a, b| (a.0.start, a.0.end, &a.1).cmp(&(b.0.start, b.0.end, &b.1)));
    edits.dedup();
    let (mut text, mut done) = (source.to_vec(), usize::MAX);
    for (part, new) in edits.into_iter().rev() {
        if part.end <= done {
            let breaks = source[part.clone()].iter().filter(|byte| **byte == b'\n');
            text.splice(part.clone(), new.bytes().chain(breaks.copied()));
            done = part.start;
        }
    }
    text
}

pub fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Where `part` is first, from `from` on.
pub fn find(source: &[u8], from: usize, part: &str) -> Option<usize> {
    Some(
        from + source
            .get(from..)?
            .windows(part.len())
            .position(|there| there == part.as_bytes())?,
    )
}

/// Where `part` is last, before `end`.
pub fn find_back(source: &[u8], end: usize, part: &str) -> Option<usize> {
    source[..end].windows(part.len()).rposition(|there| there == part.as_bytes())
}

pub fn skip_blanks(source: &[u8], from: usize) -> usize {
    source.len() - source[from..].trim_ascii_start().len()
}

/// The identifier that starts at `at`.
pub fn name_at(source: &[u8], at: usize) -> Option<&str> {
    let length = source[at..].iter().take_while(|byte| is_in_name(**byte)).count();
    str::from_utf8(&source[at..at + length]).ok().filter(|name| !name.is_empty())
}

/// The statement or declaration around `at`, without its semicolon.
pub fn statement(source: &[u8], at: usize) -> Option<Range<usize>> {
    let start =
        source[..at].iter().rposition(|byte| b";{}".contains(byte)).map_or(0, |end| end + 1);
    Some(start..find(source, at, ";")?)
}

pub fn line(source: &[u8], at: usize) -> Range<usize> {
    find_back(source, at, "\n").map_or(0, |end| end + 1)
        ..find(source, at, "\n").unwrap_or(source.len())
}

pub fn holds(source: &[u8], part: Range<usize>, word: &str) -> bool {
    find(&source[part], 0, word).is_some()
}

/// Where the name at `at` starts, with the classes and namespaces before it.
pub fn start_of_name(source: &[u8], mut at: usize) -> Option<usize> {
    while let Some(before) = source[..at].trim_ascii_end().strip_suffix(b"::") {
        let (mut before, mut depth) = (before.trim_ascii_end(), 0);
        while depth > 0 || before.ends_with(b">") {
            let (last, rest) = before.split_last()?;
            depth += i32::from(*last == b'>') - i32::from(*last == b'<');
            before = rest;
        }
        at = before.iter().rposition(|byte| !is_in_name(*byte)).map_or(0, |last| last + 1);
    }
    Some(at)
}
