//! Splits build options as drivers do.

/// What a driver does with quotes in the value of a `-D`. The default suits most programs.
#[derive(Clone, Copy, Default)]
pub struct Quoting {
    pub double: DoubleQuotes,
    /// Such a driver follows a shell, in backslashes too.
    pub strips_single: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum DoubleQuotes {
    /// But for those after a backslash.
    #[default]
    Vanish,
    /// All of them, as on PoCL 3.
    BecomeSpaces,
    Stay,
}

/// The words of `options`, with each `-D`, `-U` and `-I` joined to its value.
pub fn words(options: &str, quoting: Quoting) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), options.trim_start());
    while !rest.is_empty() {
        let flag =
            ["-D", "-U", "-I"].into_iter().find(|flag| rest.starts_with(flag)).unwrap_or_default();
        rest = rest[flag.len()..].trim_start();
        // Quotes around a folder or a whole definition cannot be meant for the compiler.
        let is_wrapped = flag != "-D" || rest.starts_with(['"', '\'']);
        let as_shell = Quoting { double: DoubleQuotes::Vanish, strips_single: true };
        words.push(format!(
            "{flag}{}",
            word(&mut rest, if is_wrapped { as_shell } else { quoting })
        ));
        rest = rest.trim_start();
    }
    words
}

/// Takes what comes before the first space outside quotes.
fn word(rest: &mut &str, Quoting { double, strips_single }: Quoting) -> String {
    let (mut word, mut open, mut characters) = (String::new(), None, rest.chars());
    let strips = |quote| if quote == '"' { double == DoubleQuotes::Vanish } else { strips_single };
    while let Some(c) = characters.next() {
        match c {
            '\\' => {
                let escaped = characters.next();
                word.extend(
                    (!strips(escaped.unwrap_or(c))).then_some(c).into_iter().chain(escaped),
                );
            }
            '"' | '\'' if open == Some(c) || open.is_none() && characters.as_str().contains(c) => {
                open = open.xor(Some(c));
                word.extend((!strips(c)).then_some(c));
            }
            _ if c.is_whitespace() && open.is_none() => break,
            _ => word.push(c),
        }
    }
    *rest = characters.as_str();
    if double == DoubleQuotes::BecomeSpaces {
        word.replace('"', " ").trim_end().to_owned()
    } else {
        word
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_in_a_definition_go_the_drivers_way() {
        let options = r#" -D N=1  -I "my folder" -D "U=c d" -DC=' ' -DE='\n' -DT="a b" -DS=\"s\""#;
        let same = ["-DN=1", "-Imy folder", "-DU=c d", "-DC=' '", r"-DE='\n'"];
        for (double, last) in [
            (DoubleQuotes::Vanish, ["-DT=a b", r#"-DS="s""#]),
            (DoubleQuotes::BecomeSpaces, ["-DT= a b", r"-DS=\ s\"]),
            (DoubleQuotes::Stay, [r#"-DT="a b""#, r#"-DS=\"s\""#]),
        ] {
            assert_eq!(
                words(options, Quoting { double, strips_single: false }),
                [&same[..], &last].concat()
            );
        }
    }
}
