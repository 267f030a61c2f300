//! Splits build options as drivers do.

/// Which quotes a driver takes off the value of a `-D`. By default they stay, as on PoCL.
#[derive(Clone, Copy, Default)]
pub struct Quoting {
    pub strips_double: bool,
    /// Such a driver follows a shell, in backslashes too.
    pub strips_single: bool,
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
        let all = Quoting { strips_double: true, strips_single: true };
        words.push(format!("{flag}{}", word(&mut rest, if is_wrapped { all } else { quoting })));
        rest = rest.trim_start();
    }
    words
}

/// Takes what comes before the first space outside quotes.
fn word(rest: &mut &str, quoting: Quoting) -> String {
    let (mut word, mut open, mut characters) = (String::new(), None, rest.chars());
    let strips = |quote| if quote == '"' { quoting.strips_double } else { quoting.strips_single };
    while let Some(c) = characters.next() {
        match c {
            '\\' => word
                .extend((!quoting.strips_single).then_some(c).into_iter().chain(characters.next())),
            '"' | '\'' if open == Some(c) || open.is_none() && characters.as_str().contains(c) => {
                open = open.xor(Some(c));
                word.extend((!strips(c)).then_some(c));
            }
            _ if c.is_whitespace() && open.is_none() => break,
            _ => word.push(c),
        }
    }
    *rest = characters.as_str();
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_in_a_definition_stay_unless_the_driver_takes_them_off() {
        let options = r#" -D N=1  -I "my folder" -DC=' ' -DT="a b" -D "U=c d" -DE='\n' -w"#;
        let same = ["-DN=1", "-Imy folder"];
        let kept = [r"-DC=' '", r#"-DT="a b""#, "-DU=c d", r"-DE='\n'", "-w"];
        assert_eq!(words(options, Quoting::default()), [&same[..], &kept].concat());
        let quoting = Quoting { strips_double: true, strips_single: false };
        assert_eq!(words(options, quoting)[2..4], ["-DC=' '", "-DT=a b"]);
    }
}
