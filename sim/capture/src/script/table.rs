//! Turns the lines of a long run into one loop over a table of numbers, so that its script is quick
//! to parse and within the limits. Lines that differ only in their literals share a case of the loop.

use std::collections::HashMap;

/// A loop, and the numbers that it expects in the variable `calls`.
pub(super) struct Table {
    pub lines: Vec<String>,
    /// For each line, its case and then the literals that differ within that case.
    pub numbers: Vec<i64>,
}

/// Lines with the same text between their literals.
struct Case<'a> {
    /// Those of its first line.
    pieces: Vec<&'a str>,
    kinds: Vec<Kind>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Fixed,
    /// It stands in the table.
    Integer,
    /// The table has its place in a list.
    Listed,
}

/// A table that does the same as `lines`, of which each is one whole statement. There is none if
/// few of them are alike.
pub(super) fn tabulate(lines: &[String]) -> Option<Table> {
    let (mut cases, mut by_text, mut order) = (Vec::new(), HashMap::new(), Vec::new());
    for line in lines {
        let pieces = cut(line);
        let text = pieces.iter().step_by(2).copied().collect::<Vec<_>>().join("\0");
        let number = *by_text.entry(text).or_insert_with(|| {
            cases.push(Case { pieces: pieces.clone(), kinds: vec![Kind::Fixed; pieces.len()] });
            cases.len() - 1
        });
        cases[number].admit(&pieces);
        order.push(number);
    }
    if cases.len() * 2 > lines.len() {
        return None;
    }
    let (mut numbers, mut listed, mut places) = (Vec::new(), Vec::new(), HashMap::new());
    for (line, case) in lines.iter().zip(order) {
        numbers.push(case as i64);
        for (piece, kind) in cut(line).into_iter().zip(&cases[case].kinds) {
            numbers.extend(match kind {
                Kind::Fixed => None,
                Kind::Integer => piece.parse().ok(),
                Kind::Listed => Some(*places.entry(piece).or_insert_with(|| {
                    listed.push(piece);
                    listed.len() as i64 - 1
                })),
            });
        }
    }
    let mut lines = vec!["let listed = [".to_owned()];
    lines.extend(listed.chunks(8).map(|some| format!("    {},", some.join(", "))));
    lines.extend(
        ["];", "let i = 0;", "while i < calls.len {", "    switch calls[i] {"].map(String::from),
    );
    lines.extend(
        cases
            .iter()
            .enumerate()
            .map(|(number, case)| format!("        {number} => {{ {} }}", case.code())),
    );
    lines.extend(["    }", "}"].map(String::from));
    Some(Table { lines, numbers })
}

impl Case<'_> {
    fn admit(&mut self, pieces: &[&str]) {
        let literals = self.pieces.iter().zip(pieces).zip(&mut self.kinds).skip(1).step_by(2);
        for ((first, own), kind) in literals.filter(|((first, own), _)| first != own) {
            let are_integers = first.parse::<i64>().is_ok() && own.parse::<i64>().is_ok();
            *kind = if are_integers { Kind::Integer } else { Kind::Listed }.max(*kind);
        }
    }

    fn code(&self) -> String {
        let mut taken = 0;
        let spell = |(piece, kind): (&&str, &Kind)| {
            taken += usize::from(*kind != Kind::Fixed);
            match kind {
                Kind::Fixed => piece.to_string(),
                Kind::Integer => format!("calls[i + {taken}]"),
                Kind::Listed => format!("listed[calls[i + {taken}]]"),
            }
        };
        let statement: String = self.pieces.iter().zip(&self.kinds).map(spell).collect();
        format!("{statement} i += {};", taken + 1)
    }
}

/// Text and literals in turn, with text first and last.
fn cut(line: &str) -> Vec<&str> {
    let (bytes, mut pieces) = (line.as_bytes(), Vec::new());
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.';
    let (mut start, mut at) = (0, 0);
    while at < bytes.len() {
        let mut end = at + 1;
        let is_negative = bytes[at] == b'-' && bytes.get(end).is_some_and(u8::is_ascii_digit);
        let is_number = is_negative || bytes[at].is_ascii_digit();
        if bytes[at] == b'"' {
            while bytes[end] != b'"' {
                end += 1 + usize::from(bytes[end] == b'\\');
            }
            end += 1;
        } else if is_number || in_word(bytes[at]) {
            let is_sign = |at: usize| is_number && bytes[at - 1..=at] == *b"e-";
            while end < bytes.len() && (in_word(bytes[end]) || is_sign(end)) {
                end += 1;
            }
        }
        if is_number || bytes[at] == b'"' {
            pieces.extend([&line[start..at], &line[at..end]]);
            start = end;
        }
        at = end;
    }
    pieces.push(&line[start..]);
    pieces
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_table_does_the_same_as_its_lines(calls in prop::collection::vec((0..6, 0..9i64), 12..40)) {
            let line = |&(kind, n): &(i32, i64)| match kind {
                0 => format!("log.push({});", 5 - 2 * n),
                1 => format!("log.push([{:?}, 0x1e]);", (n as f32 - 3.5).powi(-15)),
                2 => format!("log.push([\"data/{}\\\".npy\", 0x1e]);", n / 2),
                3 => format!("log.push(log.len + {});", n << 40),
                4 => format!("try {{ log[{n}] = 1; }} catch {{}}"),
                _ => format!("log.push(#{{ x_1: {} }});", n * n),
            };
            let run = |numbers: &[i64], lines: &[String]| {
                let script = format!("let calls = {numbers:?}; let log = [];\n{}\nlog.to_debug()", lines.join("\n"));
                rhai::Engine::new().set_max_expr_depths(0, 0).eval::<String>(&script).unwrap()
            };
            let lines: Vec<String> = calls.iter().map(line).collect();
            let table = tabulate(&lines).unwrap();
            prop_assert_eq!(run(&table.numbers, &table.lines), run(&[], &lines));
        }
    }
}
