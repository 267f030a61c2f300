//! Copies the headers of a program into one folder, and makes every `#include` name its copy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::super::log::Header;
use super::macros::Macros;
use super::text::{Line, decode, lines};

const INCLUDES: &[&str] = &["include", "include_next", "import"];
const HAS_INCLUDE: &str = "__has_include";

struct File {
    /// For a header of `clCompileProgram`, its name there. Empty for the source.
    path: PathBuf,
    /// That of its copy.
    name: String,
    text: String,
}

pub struct Gatherer<'a> {
    folders: &'a [PathBuf],
    embedded: &'a BTreeMap<PathBuf, &'a [u8]>,
    /// The source first.
    files: Vec<File>,
    /// Where a macro may name any of several headers, each is found under the name that it gives.
    aliases: BTreeMap<PathBuf, usize>,
    pub macros: Macros,
    pub needs_own_folder: bool,
    pub is_incomplete: bool,
}

/// `path` without `.`, and without each `..` that follows a name.
pub fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}

/// The name in `"name"` or `<name>`, whether it is in quotes, and what follows it.
fn named(operand: &str) -> Option<(&str, bool, &str)> {
    let is_quoted = operand.starts_with('"');
    let (name, rest) =
        operand.strip_prefix(['"', '<'])?.split_once(if is_quoted { '"' } else { '>' })?;
    Some((name, is_quoted, rest))
}

impl<'a> Gatherer<'a> {
    pub fn new(
        folders: &'a [PathBuf],
        embedded: &'a BTreeMap<PathBuf, &'a [u8]>,
        macros: Macros,
    ) -> Self {
        let (files, aliases) = Default::default();
        Gatherer {
            folders,
            embedded,
            files,
            aliases,
            macros,
            needs_own_folder: false,
            is_incomplete: false,
        }
    }

    /// The text of the source, and its headers.
    pub fn run(&mut self, source: &[u8]) -> (String, Vec<Header>) {
        self.add(PathBuf::new(), String::new(), source);
        // A header may define a macro that names another, so this goes on until none is new.
        let mut texts = Vec::new();
        while texts.len() < self.files.len() {
            (self.aliases, self.needs_own_folder, self.is_incomplete) = Default::default();
            let mut index = 0;
            let known = self.files.len();
            texts.clear();
            while index < self.files.len() {
                texts.push(self.rewrite(index));
                index += 1;
            }
            texts.truncate(known);
        }
        let mut copies = self
            .files
            .iter()
            .zip(texts)
            .map(|(file, text)| Header { name: file.name.clone(), text });
        let source = copies.next().map_or(String::new(), |source| source.text);
        let alias = |(path, file): (&PathBuf, &usize)| Header {
            name: path.to_string_lossy().into_owned(),
            text: format!(
                "#include \"{}{}\"\n",
                "../".repeat(path.components().count() - 1),
                self.files[*file].name
            ),
        };
        (source, copies.chain(self.aliases.iter().map(alias)).collect())
    }

    fn add(&mut self, path: PathBuf, name: String, bytes: &[u8]) {
        let text = decode(bytes);
        lines(&text).for_each(|line| self.macros.read(&line));
        self.files.push(File { path, name, text });
    }

    fn rewrite(&mut self, index: usize) -> String {
        let text = self.files[index].text.clone();
        if !text.contains("include") && !text.contains("import") {
            return text;
        }
        let rewritten = |line: Line| match self.replacement(index, &line) {
            // The lines after it keep their numbers.
            Some(code) => [code, "\n".repeat(line.written.matches('\n').count())].concat(),
            None => line.written.to_owned(),
        };
        lines(&text).map(rewritten).collect()
    }

    /// A header that is not found may be in a branch that is not taken, so its line stays.
    fn replacement(&mut self, index: usize, line: &Line) -> Option<String> {
        let (directive, operand) = line.directive()?;
        if !INCLUDES.contains(&directive) {
            return operand
                .contains(HAS_INCLUDE)
                .then(|| self.with_answers(index, line.code.trim_end()));
        }
        let file = match named(operand) {
            Some((name, is_quoted, _)) => {
                self.find(name, index, is_quoted, directive == "include_next")?
            }
            None => self.computed(operand, index)?,
        };
        Some(format!("#{} \"{}\"", directive.trim_end_matches("_next"), self.files[file].name))
    }

    /// `condition`, in which each `__has_include` has its answer.
    fn with_answers(&mut self, index: usize, condition: &str) -> String {
        let mut pieces = condition.split(HAS_INCLUDE);
        let mut answered = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let operand =
                piece.trim_start().strip_prefix('(').and_then(|it| named(it.trim_start()));
            answered += &match operand {
                Some((name, is_quoted, rest)) => format!(
                    "({}{rest}",
                    u8::from(self.find(name, index, is_quoted, false).is_some())
                ),
                None => format!("{HAS_INCLUDE}{piece}"),
            };
        }
        answered
    }

    /// The file that a macro names, if there can be only one.
    fn computed(&mut self, operand: &str, index: usize) -> Option<usize> {
        let texts =
            self.macros.expansions(operand).unwrap_or_else(|| BTreeSet::from([String::new()]));
        let names: Vec<_> = texts.iter().filter_map(|text| named(text)).collect();
        // A macro that nothing defines stands in a branch that is not taken.
        self.is_incomplete |= names.is_empty() && texts.iter().any(|text| text != operand);
        let find = |(name, is_quoted, _): (&str, bool, &str)| {
            Some((Path::new(name).to_owned(), self.find(name, index, is_quoted, false)?))
        };
        let found: Vec<_> = names.into_iter().filter_map(find).collect();
        if found.iter().all(|(_, file)| *file == found[0].1) {
            return found.first().map(|(_, file)| *file);
        }
        self.needs_own_folder = true;
        for (name, file) in found {
            let is_within = name
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            let name = plain(&name);
            self.is_incomplete |=
                match self.files.iter().position(|known| Path::new(&known.name) == name) {
                    Some(holder) => holder != file,
                    None => !is_within || *self.aliases.entry(name).or_insert(file) != file,
                };
        }
        None
    }

    /// The index of the file that the one at `index` means by `name`. With `is_next`, that is not itself.
    fn find(&mut self, name: &str, index: usize, is_quoted: bool, is_next: bool) -> Option<usize> {
        let own = self.files[index].path.clone();
        let beside = own.parent().filter(|_| is_quoted);
        let given = beside.map(|folder| folder.join(name)).into_iter().chain([name.into()]);
        let embedded =
            given.map(|path| plain(&path)).filter(|path| self.embedded.contains_key(path));
        let folders = beside
            .filter(|it| it.is_absolute())
            .into_iter()
            .chain(self.folders.iter().map(PathBuf::as_path));
        // Some drivers look beside the file even for a name in angle brackets.
        let folders = folders.chain(own.parent().filter(|it| it.is_absolute()));
        let on_disk = folders
            .filter_map(|folder| folder.join(name).canonicalize().ok())
            .filter(|path| path.is_file());
        let path = embedded.chain(on_disk).find(|path| !is_next || *path != own)?;
        if let Some(known) = self.files.iter().position(|file| file.path == path) {
            return Some(known);
        }
        let bytes = self
            .embedded
            .get(&path)
            .map_or_else(|| fs::read(&path).ok(), |bytes| Some(bytes.to_vec()))?;
        let mut name = path.file_name()?.to_string_lossy().into_owned();
        while self.files.iter().any(|taken| taken.name.eq_ignore_ascii_case(&name)) {
            name = format!("{}-{name}", self.files.len() - 1);
        }
        self.add(path, name, &bytes);
        Some(self.files.len() - 1)
    }
}
