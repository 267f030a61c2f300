//! Rewrites LLVM IR, as text, so that `llvm-spirv` has nothing to get wrong.
//!
//! The translator goes by names. It replaces any function that is named like a built-in, drops the
//! saturation and rounding of a conversion that a loop carries, and mistranslates or refuses many
//! intrinsics. A call of a name that it does not know passes through as it is. So the program's own
//! functions get the prefix [`DEFINED`], and what the SPIR-V reader implements gets [`IMPORTED`].

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::built_ins::may_be_built_in;
use super::reinterpret::fold_casts;
use crate::reader::{DEFINED, IMPORTED, REFUSED, is_imported, unescape};

/// The intrinsics that are left to the translator.
const TRANSLATED: &[&str] = &["llvm.fmuladd.", "llvm.memcpy.p", "llvm.memset.p", "llvm.lifetime."];

/// A module that is ready for the translator.
pub struct Rewritten {
    pub text: String,
    /// The functions that it defines, by their new names.
    pub functions: BTreeMap<String, Definition>,
    /// The length that stands for 0 in its arrays, since SPIR-V has no empty ones.
    pub empty_length: Option<u32>,
}

#[derive(Default)]
pub struct Definition {
    pub is_kernel: bool,
    /// Its calls of defined and imported functions.
    pub calls: Vec<String>,
}

pub fn rewrite(source: &str) -> Rewritten {
    // `asm goto` takes two lines.
    let source = fold_casts(source).replace("\n          to label ", " to label ");
    let source = readable(source);
    let (names, empty_length) = (new_names(&source), empty_length(&source));
    let (mut text, mut declarations) = (String::new(), String::new());
    let (mut functions, mut inside) = (BTreeMap::<String, Definition>::new(), None);
    for (number, line) in source.lines().enumerate() {
        if is_alias(line) && globals(line).next().is_some_and(|name| names.contains_key(name)) {
            continue;
        }
        let mut line = renamed(line, &names, empty_length);
        if let Some(assembly) = Assembly::parse(&line) {
            line = assembly.replacement(number, &mut declarations);
        } else if line.starts_with("declare ") && line.contains(&format!("@{IMPORTED}")) {
            line = line.replace(" immarg", "");
        } else if line.starts_with("  fence ") {
            let name = format!("@{IMPORTED}fence.{number}()");
            writeln!(declarations, "declare void {name}").ok();
            line = format!("  call void {name}{}", position(&line));
        }
        if line.starts_with("define ") {
            let name = globals(&line).next().map(unescape).unwrap_or_default();
            let is_kernel = is_kernel(&line);
            inside = Some(functions.entry(name).or_insert(Definition { is_kernel, calls: vec![] }));
        } else if line == "}" {
            inside = None;
        } else if let Some(function) = &mut inside {
            let callee = line.lines().next().and_then(callee).map(unescape);
            function.calls.extend(callee);
        }
        text.extend([&line, "\n"]);
    }
    let defined: Vec<String> = functions.keys().cloned().collect();
    for function in functions.values_mut() {
        function.calls.retain(|it| it.starts_with(IMPORTED) || defined.binary_search(it).is_ok());
    }
    Rewritten { text: text + &declarations, functions, empty_length }
}

/// `source` without what `clang` writes and cannot read again.
pub fn readable(source: String) -> String {
    let source = with_null_handle(with_null_handle(source, "DeviceEvent"), "ReserveId");
    let mended = |line: &str| match casts_between_spaces(line) {
        Some(true) => line.replacen(" = bitcast ", " = addrspacecast ", 1) + "\n",
        _ => format!("{line}\n"),
    };
    source.lines().map(mended).collect()
}

/// The name of the function that `line` defines, if other modules can call it and may not define it.
pub fn exported(line: &str) -> Option<&str> {
    let linkage = line.strip_prefix("define ")?.split(' ').next()?;
    let is_own = ["internal", "private", "linkonce", "weak", "available_externally"];
    globals(line).next().filter(|_| !is_own.iter().any(|start| linkage.starts_with(start)))
}

/// Version 19 writes `CLK_NULL_EVENT` and its kin as a cast that it cannot read. Here each function
/// gets that value from a call.
fn with_null_handle(source: String, kind: &str) -> String {
    let ty = format!("target(\"spirv.{kind}\")");
    let (cast, value) = (format!("bitcast (i64 -1 to {ty})"), format!("%null.{kind}"));
    if !source.contains(&cast) {
        return source;
    }
    let function = format!("{ty} @{IMPORTED}null.{kind}()");
    let entry = format!("\nentry:\n  {value} = call {function}\n");
    format!("{}\ndeclare {function}\n", source.replace(&cast, &value).replace("\nentry:\n", &entry))
}

/// Whether a function of the program may have the name of a built-in.
pub fn defines_built_in(source: &str) -> bool {
    let definitions = source.lines().filter(|line| line.starts_with("define "));
    // Only an overload has a mangled name.
    definitions
        .filter_map(|line| globals(line).next())
        .any(|name| name.starts_with("_Z") || may_be_built_in(name))
}

/// If there are empty arrays, a number that appears nowhere else, and is too large for the translator
/// to make up. A larger one could take a struct past what LLVM passes by value.
fn empty_length(source: &str) -> Option<u32> {
    let numbers = source.contains("[0 x ").then(|| source.split(|c: char| !c.is_ascii_digit()))?;
    let used: BTreeSet<u32> = numbers.filter_map(|digits| digits.parse().ok()).collect();
    (1001..).step_by(2).find(|length| !used.contains(length))
}

/// The new name of each global that needs one. Names are as the text spells them, without quotes.
fn new_names(source: &str) -> BTreeMap<&str, String> {
    let mut names = BTreeMap::new();
    for line in source.lines().filter(|line| !line.starts_with(' ')) {
        let Some(name) = globals(line).next() else { continue };
        let prefix = if line.starts_with("define ") {
            // The host knows a kernel by its name, so most stay. Built-ins are mangled or reserved.
            let is_block = name.starts_with("__") && name.contains("_block_invoke");
            let is_plain = !name.starts_with('_') && name != "printf" && !name.contains('\\');
            (!is_kernel(line) || !(is_plain || is_block)).then_some(DEFINED)
        } else if line.starts_with("declare ") && name.starts_with("llvm.") {
            // Only an intrinsic may take metadata, and such ones are remarks.
            let stays =
                line.contains("(metadata") || TRANSLATED.iter().any(|it| name.starts_with(it));
            (!stays).then_some(IMPORTED)
        } else if line.starts_with("declare ") {
            is_imported(name).then_some(IMPORTED)
        } else {
            (line.starts_with("@__spirv_") && !line.contains(" = external ")).then_some(DEFINED)
        };
        // Version 15 garbles what is not ASCII, so escapes stay in the name.
        names
            .extend(prefix.map(|prefix| (name, format!("{prefix}{}", name.replace('\\', "\\5C")))));
    }
    for line in source.lines().filter(|line| is_alias(line)) {
        if let [alias, original] = globals(line).collect::<Vec<_>>()[..] {
            names.extend(names.get(original).cloned().map(|name| (alias, name)));
        }
    }
    names
}

fn is_kernel(definition: &str) -> bool {
    definition.split('@').next().is_some_and(|head| head.contains(" spir_kernel "))
}

fn is_alias(line: &str) -> bool {
    line.starts_with('@') && line.split('"').next().is_some_and(|head| head.contains(" alias "))
}

/// Some versions of `clang` write such a `bitcast`, which only LLVM's reader of bitcode mends.
fn casts_between_spaces(line: &str) -> Option<bool> {
    let (from, to) = line.strip_prefix("  %")?.split_once(" = bitcast ")?.1.rsplit_once(" to ")?;
    let (from, to) = (from.rsplit_once(" %")?.0, to.split(", !").next()?);
    let [from, to] = [from, to].map(|ty| {
        let last = ty.strip_suffix('*').unwrap_or(ty).rsplit(' ').next();
        last.filter(|word| word.starts_with("addrspace(") && word.ends_with(')'))
    });
    Some(from != to)
}

/// A piece of a line.
enum Token<'a> {
    /// What follows an `@`, and whether it is in quotes.
    Global(&'a str, bool),
    /// With its quotes. A quote within it is escaped.
    String(&'a str),
    Code(&'a str),
}

fn tokens(mut rest: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let until = |from: usize, ends: &dyn Fn(char) -> bool| {
            rest[from..].find(ends).map_or(rest.len(), |at| from + at)
        };
        let (token, length) = if rest.starts_with("@\"") {
            let end = until(2, &|c| c == '"');
            (Token::Global(&rest[2..end], true), end + 1)
        } else if rest.starts_with('@') {
            let end = until(1, &|c| !c.is_ascii_alphanumeric() && !"-$._".contains(c));
            (Token::Global(&rest[1..end], false), end)
        } else if rest.starts_with('"') {
            let end = (until(1, &|c| c == '"') + 1).min(rest.len());
            (Token::String(&rest[..end]), end)
        } else {
            let end = until(0, &|c| c == '@' || c == '"');
            (Token::Code(&rest[..end]), end)
        };
        rest = rest.get(length..).unwrap_or_default();
        (length > 0).then_some(token)
    })
}

fn globals(line: &str) -> impl Iterator<Item = &str> {
    tokens(line).filter_map(|token| match token {
        Token::Global(name, _) => Some(name),
        _ => None,
    })
}

/// The function that `line` calls by name: the one global that a bracket follows.
fn callee(line: &str) -> Option<&str> {
    let tokens: Vec<_> = tokens(line).collect();
    tokens.windows(2).find_map(|pair| match pair {
        [Token::Global(name, _), Token::Code(code)] if code.starts_with('(') => Some(*name),
        _ => None,
    })
}

/// `line` with the new names, and with a length for arrays that have none.
fn renamed(line: &str, names: &BTreeMap<&str, String>, empty_length: Option<u32>) -> String {
    let mut result = String::with_capacity(line.len());
    for token in tokens(line) {
        match token {
            Token::Global(name, quoted) => {
                let quote = if quoted { "\"" } else { "" };
                result.extend(["@", quote, names.get(name).map_or(name, |new| new), quote]);
            }
            Token::Code(code) if code.contains("[0 x ") => {
                result += &code.replace("[0 x ", &format!("[{} x ", empty_length.unwrap_or(0)));
            }
            Token::String(text) | Token::Code(text) => result += text,
        }
    }
    result
}

/// The end of an instruction that gives its source position.
fn position(line: &str) -> String {
    let node = line.rsplit_once(", !dbg ").and_then(|(_, rest)| rest.split(',').next());
    node.map_or(String::new(), |node| format!(", !dbg {node}"))
}

/// A statement of inline assembly.
struct Assembly<'a> {
    line: &'a str,
    /// `%name = `, if it has outputs in registers.
    assignment: &'a str,
    result_type: &'a str,
    code: &'a str,
    constraints: &'a str,
    /// What follows the bracket that opens its arguments.
    rest: &'a str,
}

impl<'a> Assembly<'a> {
    fn parse(line: &'a str) -> Option<Assembly<'a>> {
        let (head, tail) = line.strip_prefix("  ")?.split_once(" asm ")?;
        let at = head.find(" = ").map_or(0, |at| at + 3);
        let (assignment, call) = head.split_at(at);
        let result_type = call.strip_prefix("call ").or(call.strip_prefix("callbr "))?;
        let [_, code, _, constraints, rest] = tail.splitn(5, '"').collect::<Vec<_>>()[..] else {
            return None;
        };
        let rest = rest.strip_prefix('(')?;
        Some(Assembly { line, assignment, result_type, code, constraints, rest })
    }

    /// An empty statement only hides values from an optimiser, so its outputs are its inputs. Any
    /// other becomes a call that the reader refuses, in the kernels that reach it.
    fn replacement(&self, number: usize, declarations: &mut String) -> String {
        let Assembly { assignment, result_type, code, .. } = self;
        let (position, is_empty) = (position(self.line), unescape(code).trim().is_empty());
        let mut lines = Vec::new();
        match self.outputs().filter(|_| is_empty).as_deref() {
            Some([]) => {}
            Some([value]) => lines.push(format!("{assignment}select i1 true, {value}, {value}")),
            Some(values) => {
                let mut so_far = "undef".to_owned();
                for (index, value) in values.iter().enumerate() {
                    let next = format!("%asm.{number}.{index}");
                    let own = format!("{next} = ");
                    let to = if index + 1 == values.len() { assignment } else { own.as_str() };
                    lines.push(format!("{to}insertvalue {result_type} {so_far}, {value}, {index}"));
                    so_far = next;
                }
            }
            None => {
                let first = unescape(code).trim().lines().next().unwrap_or_default().to_owned();
                let shown: String = first
                    .chars()
                    .filter(|c| c.is_ascii() && !"\"\\".contains(*c))
                    .take(60)
                    .collect();
                let name =
                    format!("@\"{IMPORTED}{REFUSED}{number}.the inline assembly `{shown}`\"()");
                writeln!(declarations, "declare {result_type} {name}").ok();
                lines.push(format!("{assignment}call {result_type} {name}"));
            }
        }
        let onward = self.rest.split_once(" to label ").and_then(|it| it.1.split(' ').next());
        lines.extend(onward.map(|label| format!("br label {label}")));
        lines.iter().map(|line| format!("  {line}{position}")).collect::<Vec<_>>().join("\n")
    }

    /// The input, with its type, that each output in a register is tied to, if they all are.
    fn outputs(&self) -> Option<Vec<&'a str>> {
        let constraints: Vec<_> = self.constraints.split(',').collect();
        let in_register = |it: &str| it.starts_with('=') && !it.contains('*');
        let passed = constraints.iter().filter(|it| !in_register(it));
        let inputs: Vec<_> = passed.zip(arguments(self.rest)).collect();
        let tied = |index: usize| inputs.iter().find(|it| it.0.parse() == Ok(index)).map(|it| it.1);
        (0..constraints.len()).filter(|at| in_register(constraints[*at])).map(tied).collect()
    }
}

/// The arguments at the start of `text`, up to the bracket that closes them.
fn arguments(text: &str) -> Vec<&str> {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, character) in text.char_indices() {
        match character {
            '(' | '[' | '{' | '<' => depth += 1,
            ')' | ']' | '}' | '>' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                arguments.push(text[start..at].trim());
                start = at + 1;
                if character == ')' {
                    break;
                }
            }
            _ => {}
        }
    }
    arguments
}
