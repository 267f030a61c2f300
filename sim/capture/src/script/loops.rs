//! Folds lines that repeat with other numbers and strings into loops, so that a capture of a
//! long run is quick to parse and within the limits of scripts.

use std::collections::HashMap;

/// The most lines in the body of a loop.
const LONGEST_BODY: usize = 4096;
/// The bodies that are tried for a line: each reaches to one of its next recurrences.
const CANDIDATES: usize = 32;
const FEWEST_TURNS: usize = 4;

/// A line, cut at its literals.
struct Line<'a> {
    /// The same for lines that differ only in their literals.
    form: usize,
    /// Text and literals in turn, with text first and last.
    pieces: Vec<&'a str>,
}

/// Lines that do the same as `lines`, of which each is one whole statement. They need a variable
/// called `each`.
pub(super) fn fold(lines: &[String]) -> Vec<String> {
    let mut forms = HashMap::new();
    let parse = |line| {
        let (pieces, fresh) = (cut(line), forms.len());
        let text = pieces.iter().step_by(2).copied().collect::<Vec<_>>().join("\0");
        Line { form: *forms.entry(text).or_insert(fresh), pieces }
    };
    let parsed: Vec<Line> = lines.iter().map(String::as_str).map(parse).collect();
    let (mut recurrences, mut next) = (vec![None; lines.len()], vec![None; forms.len()]);
    for (at, line) in parsed.iter().enumerate().rev() {
        recurrences[at] = next[line.form].replace(at);
    }
    let (mut folded, mut at) = (Vec::new(), 0);
    while at < lines.len() {
        let later = std::iter::successors(recurrences[at], |line| recurrences[*line]);
        let periods = later.map(|line| line - at).take_while(|period| *period <= LONGEST_BODY);
        let (period, turns) = longest_loop(&parsed[at..], periods.take(CANDIDATES));
        match turns {
            1 => folded.push(lines[at].clone()),
            _ => folded.extend(spell(&parsed[at..at + period * turns], period)),
        }
        at += period * turns;
    }
    folded
}

/// The period and the turns of the loop that covers most of the start of `lines`.
fn longest_loop(lines: &[Line], periods: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut best = (1, 1);
    for period in periods {
        // Within the best loop, a multiple of its period finds the same loop again.
        if best.1 > 1 && period % best.0 == 0 && period < best.0 * best.1 {
            continue;
        }
        let alike = lines.iter().zip(&lines[period..]).take_while(|(a, b)| a.form == b.form);
        let turns = 1 + alike.count() / period;
        if turns >= FEWEST_TURNS && period * turns > best.0 * best.1 {
            best = (period, turns);
        }
    }
    best
}

fn spell(lines: &[Line], period: usize) -> Vec<String> {
    let (mut columns, mut body) = (Vec::new(), Vec::new());
    for (at, first) in lines[..period].iter().enumerate() {
        let mut piece = |index: usize| {
            let values: Vec<&str> =
                lines[at..].iter().step_by(period).map(|it| it.pieces[index]).collect();
            formula(&values).unwrap_or_else(|| {
                columns.push(format!("    [{}],", values.join(", ")));
                format!("each[{}][i]", columns.len() - 1)
            })
        };
        let pieces = first.pieces.iter().enumerate();
        let pieces = pieces
            .map(|(index, text)| if index % 2 == 0 { text.to_string() } else { piece(index) });
        body.push(format!("    {}", pieces.collect::<String>()));
    }
    let table = match columns.is_empty() {
        true => Vec::new(),
        false => [vec!["each = [".to_owned()], columns, vec!["];".to_owned()]].concat(),
    };
    let head = format!("for i in 0..{} {{", lines.len() / period);
    [table, vec![head], body, vec!["}".to_owned()]].concat()
}

/// An expression in `i` for `values`, if they are equal or evenly spaced integers.
fn formula(values: &[&str]) -> Option<String> {
    if values.iter().all(|value| *value == values[0]) {
        return Some(values[0].to_owned());
    }
    let numbers = values.iter().map(|value| value.parse::<i32>().ok().map(i64::from));
    let numbers: Vec<i64> = numbers.collect::<Option<_>>()?;
    let (first, step) = (numbers[0], numbers[1] - numbers[0]);
    numbers.windows(2).all(|pair| pair[1] - pair[0] == step).then(|| match (first, step) {
        (0, 1) => "i".to_owned(),
        (_, 1) => format!("({first} + i)"),
        _ => format!("({first} + {step} * i)"),
    })
}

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

    #[test]
    fn only_what_follows_no_rule_is_listed() {
        let step = |n: i32| {
            [
                format!("sleep_ns({} * t);", n * n),
                format!("q.q1.run(b.x_2, [{}, -1e-7, \"a\\\"1\"]);", 3 * n + 1),
            ]
        };
        let lines: Vec<String> = (0..4).flat_map(step).collect();
        let expected = r#"each = [
    [0, 1, 4, 9],
];
for i in 0..4 {
    sleep_ns(each[0][i] * t);
    q.q1.run(b.x_2, [(1 + 3 * i), -1e-7, "a\"1"]);
}"#;
        assert_eq!(fold(&lines).join("\n"), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn folded_lines_do_the_same(runs in prop::collection::vec((prop::collection::vec(0..5, 1..4), 1..9i64), 0..6)) {
            let line = |kind: &i32, n: i64| match kind {
                0 => format!("log.push({});", 5 - 2 * n),
                1 => format!("log.push([{:?}, 0x1e]);", (n as f32 - 3.5).powi(-15)),
                2 => format!("log.push(\"data/{}.npy\");", n / 2),
                3 => format!("log.push(log.len + {});", n << 40),
                _ => format!("log.push(#{{ x_1: {} }});", n * n),
            };
            let turns = runs.iter().flat_map(|(body, turns)| (0..*turns).map(move |n| (body, n)));
            let lines: Vec<String> = turns.flat_map(|(body, n)| body.iter().map(move |kind| line(kind, n))).collect();
            let run = |lines: &[String]| {
                let script = format!("let each; let log = [];\n{}\nlog.to_debug()", lines.join("\n"));
                let mut engine = rhai::Engine::new();
                engine.set_max_expr_depths(0, 0).eval::<String>(&script).unwrap()
            };
            prop_assert_eq!(run(&fold(&lines)), run(&lines));
        }
    }
}
