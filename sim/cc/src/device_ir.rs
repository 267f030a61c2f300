//! Reads and edits the LLVM IR of a CUDA file's device half.

use std::collections::HashMap;

/// Starts the comment that names a kernel's parameters.
pub const PARAMETERS: &str = "// Dovetail parameters";

/// clang 15 crashes on a call through a pointer that passes a struct as `byval`. This passes the
/// struct's value in the LLVM IR `ir`, which gives the same parameter in PTX.
pub fn with_structs_as_values(ir: &str) -> String {
    let (mut text, mut count) = (String::new(), 0);
    for line in ir.lines() {
        let mut line = line.to_owned();
        while let Some((argument, ty, pointer)) = by_value(&line) {
            count += 1;
            text += &format!("  %value.{count} = load {ty}, ptr {pointer}\n");
            line = line.replacen(argument, &format!("{ty} %value.{count}"), 1);
        }
        text += &(line + "\n");
    }
    text
}

/// The first such argument of an indirect call, its type and its pointer.
fn by_value(line: &str) -> Option<(&str, &str, &str)> {
    let at = line.find(" byval(").filter(|_| line.starts_with("  "))?;
    let callee = line[..line.find('(')?].rsplit(' ').next()?;
    let (start, after) = (line[..at].rfind("ptr")?, line[at..].find(") align ")? + at);
    let end = line[after + 1..].find([',', ')'])? + after + 1;
    let pointer = line[..end].rsplit(' ').next()?;
    callee
        .starts_with('%')
        .then(|| (&line[start..end], &line[at + " byval(".len()..after], pointer))
}

/// Before version 19, clang cannot divide integers of 128 bits for PTX, so this calls a function
/// that does.
pub fn with_wide_divisions_called(ir: &str) -> String {
    let as_call = |line: &str| {
        let (result, rest) = line.split_once(" = ")?;
        let (operation, operands) = rest.split_once(" i128 ")?;
        let operation = operation.trim_end_matches(" exact");
        let kind = ["udiv", "urem", "sdiv", "srem"].iter().position(|name| *name == operation)?;
        let mut parts = operands.splitn(3, ", ");
        let (a, b, notes) = (parts.next()?, parts.next()?, parts.next());
        let notes = notes.map(|notes| format!(", {notes}")).unwrap_or_default();
        let arguments = format!("i32 {}, i32 {}, i128 {a}, i128 {b}", kind / 2, kind % 2);
        Some(format!("{result} = call i128 @dovetail_divide({arguments}){notes}"))
    };
    let text: String =
        ir.lines().map(|line| as_call(line).unwrap_or(line.to_owned()) + "\n").collect();
    if text.contains("@dovetail_divide") { text + include_str!("wide_division.ll") } else { text }
}

/// `ptx` with a comment before each kernel that gives the names which its parameters have in `ir`.
pub fn with_parameter_names(ptx: &str, ir: &str) -> String {
    let functions: HashMap<&str, &str> = (ir.lines().filter(|line| line.starts_with("define ")))
        .filter_map(|line| line.split_once('@')?.1.split_once('('))
        .collect();
    let comment = |line: &str| {
        let symbol = line.split_once(".entry ")?.1.split('(').next()?;
        let names = parameter_names(functions.get(symbol)?).join(" ");
        Some(format!("{PARAMETERS} {symbol} {names}\n"))
    };
    ptx.split_inclusive('\n').map(|line| comment(line).unwrap_or_default() + line).collect()
}

/// `ptx` with the variables that `ir` has in `section` declared as managed, which a GPU's driver
/// has to know.
pub fn with_managed_variables(ptx: &str, ir: &str, section: &str) -> String {
    let section = format!("section \"{section}\"");
    let lines = ir.lines().filter(|line| line.contains(&section));
    let names = Vec::from_iter(lines.filter_map(|it| it.strip_prefix('@')?.split(' ').next()));
    let marked = |line: &str| {
        let (before, rest) = line.split_once(".global ")?;
        let name = rest.split([' ', '[', ';']).find(|word| word.starts_with(is_first_of_name))?;
        (["", ".visible ", ".weak "].contains(&before) && names.contains(&name))
            .then(|| format!("{before}.global .attribute(.managed) {rest}"))
    };
    ptx.split_inclusive('\n').map(|line| marked(line).unwrap_or_else(|| line.to_owned())).collect()
}

fn is_first_of_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

/// `list` starts within its parenthesis. A parameter without a name is `_`.
fn parameter_names(list: &str) -> Vec<&str> {
    let (mut names, mut depth, mut in_quotes, mut start) = (Vec::new(), 0, false, 0);
    for (at, sign) in list.char_indices() {
        match sign {
            '"' => in_quotes = !in_quotes,
            _ if in_quotes => {}
            ',' | ')' if depth == 0 => {
                let name = list[start..at].rsplit_once(" %").map(|(_, name)| name);
                let is_name = |name: &str| name.starts_with(is_first_of_name);
                names.extend(name.map(|name| if is_name(name) { name } else { "_" }));
                if sign == ')' {
                    break;
                }
                start = at;
            }
            '(' | '{' => depth += 1,
            ')' | '}' => depth -= 1,
            _ => {}
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_gets_the_names_of_its_parameters() {
        let ir = r#"define void @k(ptr noundef %out, ptr byval(%"struct.A<1, (2)>") align 4 %a, i32 %0) #1 {"#;
        let ptx = with_parameter_names(".visible .entry k(\n", ir);
        assert_eq!(ptx, "// Dovetail parameters k out a _\n.visible .entry k(\n");
    }
}
