//! The names and the parameters of C++ functions, from their mangled names.

use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// A short name can stand for an exponentially long one.
const MAX_LENGTH: usize = 1 << 14;
const MAX_DEPTH: u32 = 128;

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, part: &str) -> fmt::Result {
        self.0.push_str(part);
        if self.0.len() > MAX_LENGTH { Err(fmt::Error) } else { Ok(()) }
    }
}

fn demangle(symbol: &str, options: DemangleOptions) -> Option<String> {
    if !symbol.starts_with("_Z") || symbol.len() > MAX_LENGTH {
        return None;
    }
    let parsed =
        Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(MAX_DEPTH));
    let options =
        options.no_return_type().hide_expression_literal_types().recursion_limit(MAX_DEPTH);
    let mut text = Bounded(String::new());
    parsed.ok()?.structured_demangle(&mut text, &options).ok()?;
    Some(text.0.replace("(anonymous namespace)::", "").replace(" >", ">"))
}

/// As in `reduce<float, 256>`. A name that is not mangled stays as it is.
pub fn source_name(symbol: &str) -> String {
    demangle(symbol, DemangleOptions::new().no_params()).unwrap_or_else(|| symbol.to_owned())
}

/// The type of each parameter, without `const` and the like.
pub fn parameter_types(symbol: &str) -> Option<Vec<String>> {
    let text = demangle(symbol, DemangleOptions::new())?;
    let (text, mut types, mut depth) = (text.strip_suffix(')')?, Vec::new(), 0);
    let mut end = text.len();
    for (at, letter) in text.char_indices().rev() {
        match letter {
            ',' | '(' if depth == 0 => {
                types.insert(0, unqualified(&text[at + 1..end]));
                if letter == '(' {
                    return Some(types);
                }
                end = at;
            }
            ')' | '>' | '}' => depth += 1,
            '(' | '<' | '{' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn unqualified(name: &str) -> String {
    let spaced = name.replace('*', " * ");
    let words =
        spaced.split(' ').filter(|word| !["", "const", "volatile", "restrict"].contains(word));
    words.collect::<Vec<_>>().join(" ").replace(" *", "*").replace("* )", "*)").replace("* >", "*>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_types_are_as_in_the_source() {
        let symbol = "_Z6reduceIfLj256EEvPKT_PS0_4PairIifEj";
        assert_eq!(source_name(symbol), "reduce<float, 256>");
        let types = ["float*", "float*", "Pair<int, float>", "unsigned int"];
        assert_eq!(parameter_types(symbol).unwrap(), types);
        assert_eq!(source_name("_ZN12_GLOBAL__N_14stepEv"), "step");
        assert_eq!((source_name("plain"), parameter_types("plain")), ("plain".to_owned(), None));
    }
}
