//! Cuts PTX into its modules, and those into their functions and variables.

use dovetail_model::{Error, Result};

use crate::device_ir::PARAMETERS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Kernel,
    Function,
    Variable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// A declaration, which something else has to define.
    Declared,
    Private,
    Weak,
    Strong,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    pub kind: Kind,
    pub linkage: Linkage,
    /// Without debug directives, and without comments but for the names of a kernel's parameters.
    pub text: String,
}

pub struct Module {
    pub version: (u32, u32),
    pub target: String,
    pub items: Vec<Item>,
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$%.".contains(c)
}

/// All of `text`, as words, strings, comments, line directives and single characters.
pub fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let word = text.find(|c| !is_in_word(c)).unwrap_or(text.len());
        let end = match &text[..word] {
            ".loc" | ".file" | ".version" | ".target" | ".address_size" => text.find('\n'),
            "" if text.starts_with("//") => text.find('\n'),
            "" if text.starts_with("/*") => text[2..].find("*/").map(|at| at + 4),
            "" if first == '"' => text[1..].find('"').map(|at| at + 2),
            "" => Some(first.len_utf8()),
            _ => Some(word),
        };
        let token;
        (token, text) = text.split_at(end.unwrap_or(text.len()));
        Some(token)
    })
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || "_$".contains(c))
}

pub fn modules(ptx: &str) -> Result<Vec<Module>> {
    let (mut modules, mut text, mut depth) = (Vec::<Module>::new(), String::new(), 0u32);
    // A closing brace ends a function or a section, but not an initialiser.
    let mut has_initialiser = false;
    for token in tokens(ptx.trim_start_matches('\u{feff}')) {
        let mut words = token.split_whitespace();
        let first = words.next().unwrap_or_default();
        if first == ".version" && depth == 0 {
            let parts = words.next().and_then(|it| it.split_once('.'));
            let version = parts.and_then(|(a, b)| Some((a.parse().ok()?, b.parse().ok()?)));
            let version = version.ok_or_else(|| malformed(token))?;
            modules.push(Module { version, target: String::new(), items: Vec::new() });
            continue;
        }
        let is_comment = token.starts_with("//") || token.starts_with("/*");
        if is_comment && !token.starts_with(PARAMETERS) || first.is_empty() && text.is_empty() {
            continue;
        }
        let module = modules.last_mut().ok_or_else(|| malformed(token))?;
        match first {
            ".target" => module.target = words.next().unwrap_or_default().replace(',', ""),
            ".loc" | ".file" | ".address_size" => {}
            _ => text += token,
        }
        match token {
            "{" => depth += 1,
            "}" => depth = depth.checked_sub(1).ok_or_else(|| malformed(&text))?,
            "=" if depth == 0 => has_initialiser = true,
            _ => {}
        }
        if depth == 0 && (token == ";" || token == "}" && !has_initialiser) {
            if !text.starts_with(".section") && !text.starts_with(".pragma") {
                module.items.push(item(&text).ok_or_else(|| malformed(&text))?);
            }
            (text, has_initialiser) = (String::new(), false);
        }
    }
    if text.is_empty() && !modules.is_empty() { Ok(modules) } else { Err(malformed(&text)) }
}

fn malformed(text: &str) -> Error {
    let start = String::from_iter(text.lines().next().unwrap_or_default().chars().take(80));
    Error::input(format!("the PTX is malformed or cut short at `{start}`"))
}

fn item(text: &str) -> Option<Item> {
    // The results of a function come before its name, in parentheses.
    let mut depth = 0;
    let mut head = tokens(text).filter(|token| {
        depth += i32::from(*token == "(") - i32::from(*token == ")");
        depth == 0
    });
    let directives = Vec::from_iter(head.by_ref().scan(false, |is_past, token| {
        (!std::mem::replace(is_past, is_name(token))).then_some(token)
    }));
    let has = |directive: &str| directives.contains(&directive);
    let kind = match () {
        _ if has(".entry") => Kind::Kernel,
        _ if has(".func") => Kind::Function,
        _ if has(".global") || has(".const") || has(".shared") => Kind::Variable,
        _ => return None,
    };
    let linkage = match () {
        // Every name for the dynamic shared memory stands by itself.
        _ if has(".shared") && text.contains("[]") => Linkage::Private,
        _ if has(".extern") || kind != Kind::Variable && text.ends_with(';') => Linkage::Declared,
        _ if has(".visible") => Linkage::Strong,
        _ if has(".weak") || has(".common") => Linkage::Weak,
        _ => Linkage::Private,
    };
    let name = directives.last().filter(|it| is_name(it))?.to_string();
    let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    Some(Item { name, kind, linkage, text: lines.flat_map(|line| [line, "\n"]).collect() })
}
