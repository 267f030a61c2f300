//! Edits the LLVM IR of a CUDA file's host half, for what clang leaves to NVIDIA's tools:
//! managed variables and relocatable device code.

use std::fmt::Write;

use crate::device_code;

/// `__managed__` puts a variable there.
pub const MANAGED_SECTION: &str = "dovetail_managed";

const REGISTRATION: &str = "
  %module = call ptr @__cudaRegisterFatBinary(ptr %wrapper)
  call void %register(ptr %module)
  call void @__cudaRegisterFatBinaryEnd(ptr %module)
  ret void
}";
const DECLARATIONS: [&str; 4] = [
    "ptr @__cudaRegisterFatBinary(ptr)",
    "void @__cudaRegisterFatBinaryEnd(ptr)",
    "i8 @__cudaInitModule(ptr)",
    "void @__cudaRegisterManagedVar(ptr, ptr, ptr, ptr, i32, i64, i32, i32)",
];

/// `relocatable` is the file's PTX, if other files' is to be linked with it. The error is the name
/// of a managed variable whose address is in a constant.
pub fn rewrite(ir: &str, relocatable: Option<&str>) -> Result<String, String> {
    let mut ir = with_managed_variables(ir)?;
    if let Some(ptx) = relocatable {
        ir = registering_itself(&ir) + &link_symbols(ptx);
    }
    // clang declares some of them too, and one with HIP's parameters.
    let names =
        DECLARATIONS.map(|text| format!("@{}(", text.split(['@', '(']).nth(1).unwrap_or("")));
    let is_ours =
        |line: &str| line.starts_with("declare") && names.iter().any(|n| line.contains(n));
    let lines = ir.lines().filter(|line| !is_ours(line)).map(|line| format!("{line}\n"));
    let ir: String = lines.chain(DECLARATIONS.map(|text| format!("declare {text}\n"))).collect();
    // The program's own constructors may use a managed variable.
    Ok(ir.replace("i32 65535, ptr @__cuda_module_ctor", "i32 101, ptr @__cuda_module_ctor"))
}

/// clang calls a function that NVIDIA's device linker would write. The runtime links in its place.
fn registering_itself(ir: &str) -> String {
    let lines = ir.lines().filter(|line| !line.starts_with("@__fatbinwrap")).map(|line| match line
        .strip_prefix("declare ")
        .filter(|_| line.contains("@__cudaRegisterLinkedBinary"))
    {
        Some(rest) => {
            let name = rest.split(['@', '(']).nth(1).unwrap_or_default();
            let parameters = "ptr %register, ptr %wrapper, ptr %id, ptr %callback";
            format!("define internal void @{name}({parameters}) {{{REGISTRATION}\n")
        }
        None => format!("{line}\n"),
    });
    lines.collect()
}

/// A host symbol for each device symbol. So the host's linker takes from an archive the objects
/// whose device code is needed, and reports what nothing defines.
fn link_symbols(ptx: &str) -> String {
    let [mut defined, needed] = device_code::symbols(ptx);
    defined.sort_unstable();
    defined.dedup();
    let mut ir = String::new();
    for name in defined {
        writeln!(ir, "@\"{name}.device\" = weak constant i8 0").ok();
    }
    for name in needed {
        writeln!(ir, "@\"{name}.device\" = external constant i8").ok();
        writeln!(ir, "@\"{name}.needed\" = weak constant ptr @\"{name}.device\"").ok();
    }
    ir
}

/// Each managed variable becomes a pointer that the runtime sets, as under nvcc. A function that
/// uses one asks for its address on entry.
fn with_managed_variables(ir: &str) -> Result<String, String> {
    let section = format!("section \"{MANAGED_SECTION}\"");
    let variable = |line: &str| {
        let (name, rest) = line.split_once(" = ").filter(|_| line.starts_with('@'))?;
        rest.contains(&section).then(|| name.to_owned())
    };
    let names: Vec<String> = ir.lines().filter_map(variable).collect();
    let (mut text, mut entry, mut body) = (String::new(), Vec::new(), None::<String>);
    for line in ir.lines() {
        let used = names.iter().find(|name| find_name(line, name).is_some());
        match (&mut body, used) {
            (Some(lines), _) if line == "}" => {
                writeln!(text, "{}{lines}}}", entry.concat()).ok();
                (entry, body) = (Vec::new(), None);
            }
            (Some(lines), _) if lines.is_empty() && line.ends_with(':') => {
                text += &format!("{line}\n")
            }
            (Some(lines), Some(name)) if line.contains("@__cudaRegisterVar(") => {
                let module = line.split(['(', ',']).nth(1).unwrap_or_default();
                let call = line.replace("@__cudaRegisterVar(", "@__cudaRegisterManagedVar(");
                writeln!(lines, "  store {module}, ptr {name}.module\n{call}").ok();
            }
            (Some(lines), _) => *lines += &(hoisted(line, &names, &mut entry) + "\n"),
            (None, Some(name)) if variable(line).is_some() => text += &accessor(name, line),
            // This list only keeps the declarations alive.
            (None, Some(_)) if line.starts_with("@__clang_gpu_used_external") => {
                text += "@__clang_gpu_used_external = internal global ptr null\n";
            }
            (None, Some(name)) if line.starts_with('@') => return Err(name[1..].to_owned()),
            (None, _) => {
                body = line.starts_with("define ").then(String::new);
                writeln!(text, "{line}").ok();
            }
        }
    }
    Ok(text)
}

fn accessor(name: &str, definition: &str) -> String {
    if definition.contains("= external ") {
        return format!("declare ptr {name}.address()\n");
    }
    let linkage = if definition.contains("= internal ") { "internal" } else { "weak" };
    format!(
        "{name} = internal global ptr null\n{name}.module = internal global ptr null\n\
         define {linkage} ptr {name}.address() {{\n  %module = load ptr, ptr {name}.module\n  \
         call i8 @__cudaInitModule(ptr %module)\n  %address = load ptr, ptr {name}\n  \
         ret ptr %address\n}}\n"
    )
}

fn find_name(line: &str, name: &str) -> Option<usize> {
    let continues = |c: char| c.is_alphanumeric() || "_.$".contains(c);
    let is_text = |at: usize| line[..at].matches('"').count() % 2 == 1;
    let mut places = line.match_indices(name).map(|(at, _)| at);
    places.find(|at| !line[at + name.len()..].starts_with(continues) && !is_text(*at))
}

/// `line` with a value for each managed variable. Constant expressions of one are constant no more,
/// so they join it in `entry`, as instructions.
fn hoisted(line: &str, names: &[String], entry: &mut Vec<String>) -> String {
    let mut line = line.to_owned();
    let mut hoist = |line: &mut String, part: std::ops::Range<usize>, instruction: String| {
        let value = format!("%managed.{}", entry.len());
        entry.push(format!("  {value} = {instruction}\n"));
        line.replace_range(part, &value);
    };
    for name in names {
        while let Some(at) = find_name(&line, name) {
            hoist(&mut line, at..at + name.len(), format!("call ptr {name}.address()"));
        }
    }
    while let Some((part, instruction)) = innermost_expression(&line) {
        hoist(&mut line, part, instruction);
    }
    line
}

/// A constant expression with a hoisted value among its operands, and the same as an instruction.
fn innermost_expression(line: &str) -> Option<(std::ops::Range<usize>, String)> {
    const OPERATIONS: [&str; 9] =
        ["getelementptr", "ptrtoint", "inttoptr", "trunc", "add", "sub", "xor", "and", "icmp"];
    let mut open = Vec::new();
    let parentheses = line.match_indices(['(', ')']).filter(|_| line.contains("%managed."));
    for (at, parenthesis) in parentheses {
        if parenthesis == "(" {
            open.push(at);
            continue;
        }
        let start = open.pop()?;
        let operands = &line[start + 1..at];
        // The parenthesis of a call follows no space.
        if !operands.contains("%managed.") || !line[..start].ends_with(' ') {
            continue;
        }
        let from =
            OPERATIONS.iter().filter_map(|name| line[..start].rfind(&format!(" {name} "))).max()?;
        let operation = &line[from + 1..start];
        let operands = match operands.split_once(", ") {
            // An instruction of two operands names their type once.
            Some((a, b)) if !operation.starts_with("get") => {
                format!("{a}, {}", b.split_once(' ')?.1)
            }
            _ => operands.to_owned(),
        };
        return Some((from + 1..at + 1, format!("{operation}{operands}")));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const VARIABLE: &str = "@m = internal global [4 x i32] undef, section \"dovetail_managed\"\n";

    #[test]
    fn expressions_of_a_managed_variable_become_instructions() {
        let ir = format!(
            "{VARIABLE}define void @f() {{\n  call void @g(ptr @more, i64 sub (i64 ptrtoint (ptr \
             getelementptr inbounds (i32, ptr @m, i64 2) to i64), i64 1))\n}}\n"
        );
        let expected = "define void @f() {\n  %managed.0 = call ptr @m.address()\n  \
            %managed.1 = getelementptr inbounds i32, ptr %managed.0, i64 2\n  \
            %managed.2 = ptrtoint ptr %managed.1 to i64\n  %managed.3 = sub i64 %managed.2, 1\n  \
            call void @g(ptr @more, i64 %managed.3)\n}\n";
        let rewritten = with_managed_variables(&ir).unwrap();
        assert!(rewritten.ends_with(expected), "{rewritten}");
    }

    #[test]
    fn its_address_in_a_constant_is_refused() {
        assert_eq!(rewrite(&format!("{VARIABLE}@p = global ptr @m\n"), None), Err("m".to_owned()));
    }
}
