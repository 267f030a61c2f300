//! Source that nvcc accepts and clang does not. Where clang's errors show such a thing, it reads an
//! edited copy in the file's place. No edit moves a line, and the user's file is never written.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

#[derive(Default)]
pub struct Repairs {
    /// The edited text of each file, by the path that clang gives it.
    files: BTreeMap<String, Vec<u8>>,
    /// Whether a name of the program's clashes with one that C++17 brought, such as `std::data`.
    pub before_cpp17: bool,
}

/// A line of clang's output that has a place.
struct Diagnostic<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    text: &'a str,
}

impl Diagnostic<'_> {
    fn parse(line: &str) -> Option<Diagnostic<'_>> {
        let at = [": error: ", ": note: "].iter().filter_map(|kind| line.find(kind)).min()?;
        let mut place = line[..at].rsplitn(3, ':');
        let (column, number) = (place.next()?.parse().ok()?, place.next()?.parse().ok()?);
        Some(Diagnostic { file: place.next()?, line: number, column, text: &line[at + 2..] })
    }

    fn offset(&self, source: &[u8]) -> Option<usize> {
        let before = source.split_inclusive(|byte| *byte == b'\n').take(self.line.checked_sub(1)?);
        let offset = before.map(<[u8]>::len).sum::<usize>() + self.column.checked_sub(1)?;
        (offset < source.len()).then_some(offset)
    }
}

/// Bytes of a file, and what takes their place.
type Edit = (Range<usize>, String);

impl Repairs {
    pub fn files(&self) -> impl Iterator<Item = (&String, &Vec<u8>)> {
        self.files.iter()
    }

    /// Repairs what it can of clang's `messages`, whose paths start from `folder`. False if nothing.
    pub fn learn(&mut self, messages: &str, folder: &Path, may_change_standard: bool) -> bool {
        let diagnostics: Vec<_> = messages.lines().filter_map(Diagnostic::parse).collect();
        let mut sources = BTreeMap::new();
        for file in diagnostics.iter().map(|diagnostic| diagnostic.file) {
            let is_plain = folder.join(file).is_file() && !file.contains(';');
            let read = || is_plain.then(|| std::fs::read(folder.join(file)).ok())?;
            sources.entry(file).or_insert_with(|| self.files.get(file).cloned().or_else(read));
        }
        let sources: BTreeMap<_, _> =
            sources.into_iter().filter_map(|(f, text)| Some((f, text?))).collect();
        let mut edits: BTreeMap<&str, Vec<Edit>> =
            sources.iter().map(|(file, source)| (*file, chevrons(source))).collect();
        for group in diagnostics.chunk_by(|_, next| next.text.starts_with("note")) {
            for (file, edit) in for_error(group, &sources) {
                edits.entry(file).or_default().push(edit);
            }
        }
        edits.retain(|_, edits| !edits.is_empty());
        if edits.is_empty() {
            let clashes = messages.contains("is ambiguous") && messages.contains("'std::");
            return clashes
                && may_change_standard
                && !std::mem::replace(&mut self.before_cpp17, true);
        }
        for (file, edits) in edits {
            self.files.insert(file.to_owned(), edited(&sources[file], edits));
        }
        true
    }
}

/// Of edits that overlap, the later one counts.
fn edited(source: &[u8], mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_by_key(|(part, _)| part.start);
    let (mut text, mut done) = (source.to_vec(), usize::MAX);
    for (part, new) in edits.into_iter().rev() {
        if part.end <= done && part.start < done {
            let breaks = source[part.clone()].iter().filter(|byte| **byte == b'\n');
            text.splice(part.clone(), new.bytes().chain(breaks.copied()));
            done = part.start;
        }
    }
    text
}

/// The edits for an error, which comes with its notes.
fn for_error<'a>(
    group: &[Diagnostic<'a>],
    sources: &BTreeMap<&str, Vec<u8>>,
) -> Vec<(&'a str, Edit)> {
    let (error, notes) = (&group[0], &group[1..]);
    let edit_at = |place: &Diagnostic<'a>, edit: &dyn Fn(&[u8], usize) -> Option<Edit>| {
        let source = sources.get(place.file)?;
        Some((place.file, edit(source, place.offset(source)?)?))
    };
    let says = |part: &str| error.text.contains(part);
    if says("reference to __global__ function")
        || says("no matching function") && calls_kernel(notes)
    {
        // Within a macro, the last note has the place where the launch is written.
        let written = notes.iter().rfind(|note| note.text.contains("expanded from macro"));
        return edit_at(written.unwrap_or(error), &device_launch).into_iter().collect();
    }
    if says("cannot overload") {
        // nvcc joins the qualifiers of a function's declarations.
        let is_kernel = says("__global__");
        let qualifier =
            if is_kernel { " __attribute__((global)) " } else { " __attribute__((host, device)) " };
        let previous = notes.iter().find(|note| note.text.contains("previous declaration"));
        let qualify = |source: &[u8], at| qualified(source, at, qualifier);
        return [error]
            .into_iter()
            .chain(previous)
            .filter_map(|place| edit_at(place, &qualify))
            .collect();
    }
    Vec::new()
}

fn calls_kernel(notes: &[Diagnostic]) -> bool {
    notes.iter().any(|note| note.text.contains("call to __global__ function from __"))
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Where the name at `at` starts, with the classes and namespaces before it.
fn start_of_name(source: &[u8], mut at: usize) -> Option<usize> {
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

/// Puts `qualifier` before the function's name at `at`, unless it is there.
fn qualified(source: &[u8], at: usize, qualifier: &str) -> Option<Edit> {
    let start = start_of_name(source, at)?;
    (!source[..start].ends_with(qualifier.as_bytes())).then(|| (start..start, qualifier.to_owned()))
}

/// clang compiles no launch from the device. This leaves a call that is refused when it is launched.
fn device_launch(source: &[u8], at: usize) -> Option<Edit> {
    let statement = source[at..].split(|byte| *byte == b';').next()?;
    let end = statement.windows(3).rposition(|three| three == b">>>")?;
    Some((start_of_name(source, at)?..at + end + 3, "__dovetail_launch".to_owned()))
}

/// nvcc allows spaces within `<<<` and `>>>`, which formatters put there.
fn chevrons(source: &[u8]) -> Vec<Edit> {
    // Three of `sign` from `at` on, with only blanks between them.
    let three = |at: usize, sign: u8| {
        let mut marks = (at..source.len()).filter(|i| !b" \t".contains(&source[*i]));
        let places = [marks.next()?, marks.next()?, marks.next()?];
        (places[0] == at && places.iter().all(|i| source[*i] == sign)).then(|| at..places[2] + 1)
    };
    let mut edits = Vec::new();
    for open in (0..source.len()).filter(|at| source[*at] == b'<').filter_map(|at| three(at, b'<'))
    {
        let before = source[..open.start].trim_ascii_end();
        if before.ends_with(b"operator")
            || before.last().is_none_or(|b| !is_in_name(*b) && !b">)".contains(b))
        {
            continue;
        }
        let statement = (open.end..source.len()).take_while(|at| !b";\"".contains(&source[*at]));
        let mut closings =
            statement.filter(|at| source[*at] == b'>').filter_map(|at| three(at, b'>'));
        let starts_arguments = |close: &Range<usize>| {
            matches!(source[close.end..].trim_ascii_start().first(), Some(b'(' | b'\\'))
        };
        if let Some(close) = closings.find(starts_arguments) {
            let spaced =
                [(open, "<<<"), (close, ">>>")].into_iter().filter(|(part, _)| part.len() > 3);
            edits.extend(
                spaced.map(|(part, signs)| (part.clone(), format!("{signs:0$}", part.len()))),
            );
        }
    }
    edits
}

#[cfg(test)]
mod tests;
