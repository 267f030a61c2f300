//! Turns clang's PTX into the module that a program carries.

/// What clang compiles for, whatever was asked. The oldest that is supported knows none later than
/// 86, and the headers have newer instructions as inline assembly.
pub const CLANG_ARCHITECTURE: u32 = 80;

/// The runtime tells by the first line which modules to link with each other.
const WHOLE: &str = "// Dovetail module";
const RELOCATABLE: &str = "// Dovetail relocatable module";
/// Ends the line of a variable that stands for a texture or surface reference.
pub const REFERENCE: &str = " // Dovetail reference";

/// Whether `ptx` has a module that [`finish`] made.
pub fn is_own(ptx: &str) -> bool {
    ptx.contains(WHOLE) || ptx.contains(RELOCATABLE)
}

/// `is_library` tells the source files whose lines mean nothing to the user.
pub fn finish(
    ptx: &str,
    architecture: u32,
    relocatable: bool,
    is_library: impl Fn(&str) -> bool,
) -> String {
    let hidden: Vec<&str> = (ptx.lines().filter_map(|line| directive(line, ".file")))
        .filter_map(|rest| rest.split_once(char::is_whitespace))
        .filter_map(|(number, path)| is_library(path).then_some(number))
        .collect();
    // Code without a place of its own keeps the one before, which is usually that of the call.
    let is_hidden = |line: &str| {
        let mut words = line.split_whitespace();
        let (name, file, number) = (words.next(), words.next(), words.next());
        matches!(name, Some(".loc" | ".file"))
            && (number == Some("0") || file.is_some_and(|file| hidden.contains(&file)))
    };
    let mut module = format!("{}\n", if relocatable { RELOCATABLE } else { WHOLE });
    for line in ptx.lines().filter(|line| !is_hidden(line)) {
        module += &if directive(line, ".version").is_some() {
            format!(".version {}", if architecture > 90 { "8.8" } else { "8.0" })
        } else if directive(line, ".target").is_some() {
            format!(".target sm_{}", architecture.max(CLANG_ARCHITECTURE))
        } else {
            with_descriptor(line).unwrap_or_else(|| line.to_owned())
        };
        module.push('\n');
    }
    if relocatable { with_statics_joined(module) } else { module }
}

/// A static variable that the host uses gets a suffix. clang 15 leaves it off in the device code
/// that comes before the host's use, and declares that name as external.
fn with_statics_joined(module: String) -> String {
    let [defined, needed] = symbols(&module);
    let full_name = |word: &str| {
        let start = needed.contains(&word).then(|| format!("{word}__static__"))?;
        defined.iter().copied().find(|name| name.starts_with(&start))
    };
    let is_stray =
        |line: &str| directive(line, ".extern").and_then(declared_name).and_then(full_name);
    let ends_name = |c: char| !c.is_alphanumeric() && c != '_' && c != '$';
    let lines = module.split_inclusive('\n').filter(|line| is_stray(line).is_none());
    let words = lines.flat_map(|line| line.split_inclusive(ends_name)).flat_map(|piece| {
        let (word, end) = piece.split_at(piece.trim_end_matches(ends_name).len());
        [full_name(word).unwrap_or(word), end]
    });
    words.collect()
}

fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix(name)?.strip_prefix(char::is_whitespace)?.trim())
}

/// A texture or surface reference becomes a variable for the descriptor that binding writes.
fn with_descriptor(line: &str) -> Option<String> {
    let (before, rest) = line.split_once(".texref ").or_else(|| line.split_once(".surfref "))?;
    let name = rest.split_once(';').filter(|_| before.ends_with(".global "))?.0;
    Some(format!("{before}.align 16 .b8 {name}[64];{REFERENCE}"))
}

/// The functions and variables of a module that others may use, and those that it needs from
/// others.
pub fn symbols(ptx: &str) -> [Vec<&str>; 2] {
    let named = |linkages: &[&str]| {
        let rests = ptx.lines().filter_map(|line| linkages.iter().find_map(|l| directive(line, l)));
        rests.filter_map(declared_name).collect::<Vec<_>>()
    };
    let (defined, mut needed) = (named(&[".visible", ".weak"]), named(&[".extern"]));
    let is_built_in = |name: &str| {
        ["vprintf", "malloc", "free"].contains(&name)
            || name.starts_with("__")
            || name.starts_with("cuda")
    };
    needed.retain(|name| !is_built_in(name) && !defined.contains(name));
    [defined, needed]
}

fn declared_name(declaration: &str) -> Option<&str> {
    let rest = match declaration.split_once(char::is_whitespace)? {
        (".func", rest) if rest.trim_start().starts_with('(') => rest.split_once(')')?.1,
        (".func" | ".global" | ".const", rest) => rest,
        _ => return None,
    };
    let is_name =
        |word: &&str| word.starts_with(|first: char| first.is_alphabetic() || first == '_');
    rest.split_whitespace().find(is_name)?.split(['(', '[', ';']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_gets_its_target_its_descriptors_and_only_the_users_lines() {
        let ptx = ".version 7.5\n.target sm_80, debug\n.global .texref t;\n\t.loc\t1 7 3\n\
            \t.loc\t2 9 1\n\t.loc\t1 0 3\n\t.file\t1 \"a.cu\"\n\t.file\t2 \"/usr/cmath\"\n";
        assert_eq!(
            finish(ptx, 90, false, |path| path.contains("/usr/")),
            "// Dovetail module\n.version 8.0\n.target sm_90\n\
             .global .align 16 .b8 t[64]; // Dovetail reference\n\t.loc\t1 7 3\n\t.file\t1 \"a.cu\"\n"
        );
    }

    #[test]
    fn symbols_are_told_from_what_the_reader_provides() {
        let ptx = ".extern .func  (.param .b32 r) _Z1fi\n.extern .func vprintf\n\
            .extern .const .align 4 .b8 table[16];\n.extern .shared .b8 tile[];\n\
            .visible .func _Z1gv(\n.visible .global .u32 n = 3;\n.visible .entry k(\n";
        assert_eq!(symbols(ptx), [["_Z1gv", "n"], ["_Z1fi", "table"]]);
    }
}
