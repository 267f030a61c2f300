//! Source that nvcc accepts and clang does not. Where clang's errors show such a thing, it reads an
//! edited copy in the file's place. No edit moves a line, and the user's file is never written.

mod rules;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use text::{Edit, edited};

#[derive(Default)]
pub struct Repairs {
    /// The edited text of each file, by the path that clang gives it.
    files: BTreeMap<String, Vec<u8>>,
    /// Whether a name of the program's clashes with one that C++17 brought, such as `std::data`.
    pub before_cpp17: bool,
    /// Whether a template is read only where it is used, as by old versions of nvcc.
    pub late_templates: bool,
    /// Names of the program's own that our headers have too, from some other version of CUDA.
    pub taken_names: BTreeSet<String>,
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

impl Repairs {
    pub fn files(&self) -> impl Iterator<Item = (&String, &Vec<u8>)> {
        self.files.iter()
    }

    /// Repairs what it can of clang's `messages`, whose paths start from `folder`. False if
    /// nothing.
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
            sources.iter().map(|(file, source)| (*file, rules::chevrons(source))).collect();
        let groups = || diagnostics.chunk_by(|_, next| next.text.starts_with("note"));
        if groups().filter_map(taken_name).any(|name| self.taken_names.insert(name.to_owned())) {
            return true;
        }
        for group in groups() {
            for (file, edit) in for_error(group, &sources) {
                edits.entry(file).or_default().push(edit);
            }
        }
        edits.retain(|_, edits| !edits.is_empty());
        if edits.is_empty() {
            let clashes = messages.contains("is ambiguous") && messages.contains("'std::");
            let is_new = |setting: &mut bool| !std::mem::replace(setting, true);
            let has_template = |source: &Vec<u8>| text::find(source, 0, "template").is_some();
            let is_all_there = !messages.contains("file not found");
            return clashes && may_change_standard && is_new(&mut self.before_cpp17)
                || is_all_there
                    && sources.values().any(has_template)
                    && is_new(&mut self.late_templates);
        }
        for (file, edits) in edits {
            self.files.insert(file.to_owned(), edited(&sources[file], edits));
        }
        true
    }
}

type AnyRepair<'a> = dyn Fn(&[u8], usize) -> Option<Vec<Edit>> + 'a;

/// The name that an error says is declared twice, if the first time is in what every file includes.
fn taken_name<'a>(group: &[Diagnostic<'a>]) -> Option<&'a str> {
    let (error, first) = (group[0].text, group.get(1)?.file);
    let name = error.strip_prefix("error: redefinition of '")?.split('\'').next()?;
    let is_name = name.bytes().all(text::is_in_name) && !name.is_empty();
    (is_name && first.contains("/include/dovetail/")).then_some(name)
}

/// The edits for an error, which comes with its notes.
fn for_error<'a>(
    group: &[Diagnostic<'a>],
    sources: &BTreeMap<&str, Vec<u8>>,
) -> Vec<(&'a str, Edit)> {
    let apply = |place: &Diagnostic<'a>, repair: &AnyRepair| {
        let source = sources.get(place.file)?;
        let edits = repair(source, place.offset(source)?)?;
        Some(edits.into_iter().map(|edit| (place.file, edit)).collect::<Vec<_>>())
    };
    let says = |part: &str| group.iter().any(|diagnostic| diagnostic.text.contains(part));
    let in_macro = |note: &&Diagnostic| note.text.contains("expanded from macro");
    // nvcc joins the qualifiers of a function's declarations. To clang, one with none is
    // `__host__`.
    let qualifiers = match () {
        _ if says("member declaration nearly matches") => Some("device"),
        _ if !says("cannot overload") => None,
        _ if says("__global__") => Some("global"),
        _ => Some("host, device"),
    };
    if let Some(qualifiers) = qualifiers {
        let declarations = group.iter().filter(|place| !in_macro(place));
        let qualify = |source: &[u8], at| rules::qualified(source, at, qualifiers);
        return declarations.filter_map(|place| apply(place, &qualify)).flatten().collect();
    }
    if says("jump bypasses variable initialization") {
        return group[1..]
            .iter()
            .filter_map(|note| apply(note, &rules::assigned_later))
            .flatten()
            .collect();
    }
    let places = || group[..1].iter().chain(group.iter().filter(in_macro));
    let mut rules = rules::RULES.iter().filter(|(sign, _)| says(sign));
    rules
        .find_map(|(_, repair)| places().find_map(|place| apply(place, repair)))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests;
