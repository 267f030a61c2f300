//! Gathers the headers of a program as it is built, since they may be gone when it ends.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::log::{Header, TranslationUnit};

/// Splits build options at spaces outside quotes, as drivers do.
fn words(options: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = options.chars().chain([' ']);
    while let Some(c) = characters.next() {
        match c {
            '\\' => word.extend(characters.next()),
            _ if quote == Some(c) => quote = None,
            '"' | '\'' if quote.is_none() => quote = Some(c),
            // These flags may stand apart from their values.
            _ if c.is_whitespace()
                && quote.is_none()
                && ["", "-I", "-D", "-U"].contains(&word.as_str()) => {}
            _ if c.is_whitespace() && quote.is_none() => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    words
}

struct Gatherer<'a> {
    folders: Vec<PathBuf>,
    /// The headers that `clCompileProgram` was given, by name.
    embedded: &'a BTreeMap<String, String>,
    names: BTreeMap<PathBuf, String>,
    headers: Vec<Header>,
    computed_include: bool,
}

/// The unit of `source`, and whether a macro names one of its headers. Only then do its options
/// keep the include folders.
pub fn gather(
    source: &str,
    options: &str,
    embedded: &BTreeMap<String, String>,
) -> (TranslationUnit, bool) {
    let (includes, mut options): (Vec<_>, Vec<_>) =
        words(options).into_iter().partition(|word| word.starts_with("-I"));
    let folders = includes.iter().map(|word| &word[2..]).chain(["."]);
    let folders = folders.filter_map(|folder| fs::canonicalize(folder).ok()).collect();
    let mut gatherer = Gatherer {
        folders,
        embedded,
        names: BTreeMap::new(),
        headers: Vec::new(),
        computed_include: false,
    };
    let text = gatherer.rewrite(source, None);
    if gatherer.computed_include {
        options.extend(gatherer.folders.iter().map(|folder| format!("-I{}", folder.display())));
    }
    (TranslationUnit { text, headers: gatherer.headers, options }, gatherer.computed_include)
}

impl Gatherer<'_> {
    fn rewrite(&mut self, text: &str, folder: Option<&Path>) -> String {
        let mut rewritten = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            let directive = line.trim_start().strip_prefix('#').map(str::trim_start);
            let operand = directive
                .and_then(|directive| directive.strip_prefix("include"))
                .map(str::trim_start);
            let named = operand
                .and_then(|operand| operand.strip_prefix(['"', '<'])?.split_once(['"', '>']));
            self.computed_include |= operand
                .is_some_and(|operand| operand.starts_with(|c: char| c.is_uppercase() || c == '_'));
            match named.and_then(|(name, rest)| Some((self.include(name, folder)?, rest))) {
                Some((name, rest)) => rewritten.push_str(&format!("#include \"{name}\"{rest}")),
                None => rewritten.push_str(line),
            }
        }
        rewritten
    }

    /// The header's name in the capture. One that is not found may be in a branch not taken.
    fn include(&mut self, written: &str, beside: Option<&Path>) -> Option<String> {
        let given = beside.map(|folder| folder.join(written)).into_iter().chain([written.into()]);
        let embedded =
            given.into_iter().find_map(|path| Some((self.embedded.get(path.to_str()?)?, path)));
        let path = match &embedded {
            Some((_, path)) => path.clone(),
            None => {
                let folders = beside.into_iter().chain(self.folders.iter().map(PathBuf::as_path));
                folders
                    .filter_map(|folder| fs::canonicalize(folder.join(written)).ok())
                    .find(|path| path.is_file())?
            }
        };
        if let Some(name) = self.names.get(&path) {
            return Some(name.clone());
        }
        let text = match embedded {
            Some((text, _)) => text.clone(),
            None => String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned(),
        };
        let mut name = path.file_name()?.to_string_lossy().into_owned();
        while self.names.values().any(|taken| taken.eq_ignore_ascii_case(&name)) {
            name = format!("{}-{name}", self.names.len());
        }
        self.names.insert(path.clone(), name.clone());
        let text = self.rewrite(&text, path.parent());
        self.headers.push(Header { name: name.clone(), text });
        Some(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_split_as_drivers_split_them() {
        assert_eq!(
            words(r#" -D N=1  -I "my folder" -DT=\"x\""#),
            ["-DN=1", "-Imy folder", "-DT=\"x\""]
        );
    }

    #[test]
    fn headers_of_one_name_stay_apart_and_cycles_end() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("inner")).unwrap();
        fs::write(folder.path().join("a.h"), "#include <inner/a.h> // one\n").unwrap();
        fs::write(folder.path().join("inner/a.h"), " # include \"../a.h\"\n").unwrap();
        let options = format!("-I {} -DN=2", folder.path().display());
        let (unit, computed) =
            gather("#include <a.h>\n#include <absent.h>", &options, &BTreeMap::new());
        assert_eq!(
            (unit.text.as_str(), computed),
            ("#include \"a.h\"\n#include <absent.h>", false)
        );
        let headers: Vec<_> =
            unit.headers.iter().map(|h| (h.name.as_str(), h.text.as_str())).collect();
        assert_eq!(
            headers,
            [("1-a.h", "#include \"a.h\"\n"), ("a.h", "#include \"1-a.h\" // one\n")]
        );
        assert_eq!(unit.options, ["-DN=2"]);
    }
}
