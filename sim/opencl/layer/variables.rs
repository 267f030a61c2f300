//! Guesses whether a program has global variables. `sim` knows for sure later, and names a miss.

use super::source::tokens;

pub const SPIRV_MAGIC: [u8; 4] = 0x0723_0203u32.to_le_bytes();

pub fn in_source(text: &str) -> bool {
    let (mut braces, mut brackets, mut declaration) = (0, 0, Vec::new());
    for token in tokens(text) {
        match token.as_str() {
            "(" | "[" => brackets += 1,
            ")" | "]" => brackets -= 1,
            ";" | "=" | "{" | "}" if brackets == 0 => {
                if matches!(token.as_str(), ";" | "=")
                    && declares_variable(&declaration, braces == 0)
                {
                    return true;
                }
                // What follows the body of a struct goes on with its declaration, as does an initialiser.
                let goes_on = token == "="
                    || token != ";" && declaration.iter().any(|it| it == "=" || it == "typedef");
                braces += i32::from(token == "{") - i32::from(token == "}");
                if !(goes_on
                    || token == ";"
                        && braces > 0
                        && declaration.first().is_some_and(|it| it == "typedef"))
                {
                    declaration.clear();
                    continue;
                }
            }
            _ => {}
        }
        if brackets == 0 {
            declaration.push(token);
        }
    }
    false
}

/// `words` lacks what stands in brackets, but for the one that closes them.
fn declares_variable(words: &[String], is_outermost: bool) -> bool {
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let is_function = words.last().is_some_and(|last| last == ")") && !has(&["global", "__global"]);
    let only_names_a_type = words.len() <= 2 && has(&["struct", "union", "enum"]);
    (is_outermost || has(&["static"]))
        && !(words.is_empty() || is_function || only_names_a_type)
        && !has(&["constant", "__constant", "sampler_t", "typedef", "="])
}

pub fn in_module(module: &[u8]) -> bool {
    const VARIABLE: u32 = 59;
    const CROSS_WORKGROUP: u32 = 5;
    let words: Vec<u32> = module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let mut at = 5;
    while let Some(head) = words.get(at) {
        if head & 0xffff == VARIABLE && words.get(at + 3) == Some(&CROSS_WORKGROUP) {
            return true;
        }
        at += (*head as usize >> 16).max(1);
    }
    false
}

#[cfg(test)]
mod tests {
    use super::in_source;

    #[test]
    fn variables_are_told_from_other_declarations() {
        let others =
            "typedef struct { int a; } pair; struct s { int b; }; constant int t[] = { 1, 2 };
            int f(global int* x); const sampler_t near = 0; // global int no;
            static int g(void) { int n = 1; for (int i = 0; i < 2; i++) { n += i; } return n; }";
        assert!(!in_source(others));
        for variable in [
            "global int n = 1;",
            "float sums[4];",
            "struct s one;",
            "void h(void) { static int n; }",
        ] {
            assert!(in_source(&format!("{others}\n{variable}")), "{variable}");
        }
    }
}
