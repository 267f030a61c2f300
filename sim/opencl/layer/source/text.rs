//! OpenCL C as the preprocessor first sees it.

use std::fmt::Write;

/// A byte that is not UTF-8 becomes an escape, which means the same in a literal and nothing in a comment.
pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).utf8_chunks() {
        text.extend(chunk.valid().split('\0'));
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\{byte:o}"));
    }
    text
}

/// A line, with those that a backslash or a comment joins to it.
pub struct Line<'a> {
    pub written: &'a str,
    /// Without comments and without the joins.
    pub code: String,
}

pub fn lines(mut text: &str) -> impl Iterator<Item = Line<'_>> {
    std::iter::from_fn(move || {
        let (mut code, mut rest, mut quote, mut in_remark) = (String::new(), text, None, false);
        while let Some(c) = rest.chars().next() {
            if let Some(after) = rest.strip_prefix("\\\n").or(rest.strip_prefix("\\\r\n")) {
                rest = after;
                continue;
            }
            rest = &rest[c.len_utf8()..];
            match (c, quote) {
                ('\n', _) => break,
                _ if in_remark => {}
                ('/', None) if rest.starts_with('/') => in_remark = true,
                ('/', None) if rest.starts_with('*') => {
                    rest = rest[1..].split_once("*/").map_or("", |(_, after)| after);
                    code.push(' ');
                }
                ('\\', Some(_)) if rest.starts_with(['\\', '"', '\'']) => {
                    code.extend(["\\", &rest[..1]]);
                    rest = &rest[1..];
                }
                _ => {
                    if quote == Some(c) || quote.is_none() && matches!(c, '"' | '\'') {
                        quote = quote.xor(Some(c));
                    }
                    code.push(c);
                }
            }
        }
        let written;
        (written, text) = text.split_at(text.len() - rest.len());
        (!written.is_empty()).then_some(Line { written, code })
    })
}

impl Line<'_> {
    /// The name of its directive, and what follows.
    pub fn directive(&self) -> Option<(&str, &str)> {
        let rest = self.code.trim().strip_prefix('#')?.trim_start();
        let (name, operand) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
        Some((name, operand.trim_start()))
    }
}

pub fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The words, literals and other characters of `code`. Each run of spaces is one space.
pub fn split(mut code: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let until = |ends: &dyn Fn(char) -> bool| code.find(ends).unwrap_or(code.len());
        let len = match first {
            '"' | '\'' => {
                let mut is_escaped = false;
                let closes = |c| {
                    !std::mem::replace(&mut is_escaped, false) && {
                        is_escaped = c == '\\';
                        c == first
                    }
                };
                code[1..].find(closes).map_or(1, |at| at + 2)
            }
            '#' if code.starts_with("##") => 2,
            _ if first.is_whitespace() => until(&|c| !c.is_whitespace()),
            _ if is_in_word(first) => until(&|c| !is_in_word(c)),
            _ => first.len_utf8(),
        };
        tokens.push(if first.is_whitespace() { " " } else { &code[..len] }.to_owned());
        code = &code[len..];
    }
    tokens
}

/// The tokens of `text` that are in no directive, without spaces.
pub fn tokens(text: &str) -> impl Iterator<Item = String> {
    let code = lines(text).filter(|line| line.directive().is_none());
    code.flat_map(|line| split(&line.code)).filter(|token| token != " ")
}
