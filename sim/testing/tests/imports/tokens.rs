//! Enough of Rust's lexical syntax to find paths, without comments, literals and test code.

/// The words, the `::`s and the other marks of `source`.
pub fn tokens(source: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), source.trim_start());
    while let Some(first) = rest.chars().next() {
        let len = skipped(rest).unwrap_or_else(|| {
            let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            let len = if rest.starts_with("::") { 2 } else { word.max(first.len_utf8()) };
            tokens.push(&rest[..len]);
            len
        });
        rest = rest[len..].trim_start();
    }
    while let Some(at) = tokens.windows(7).position(|it| it.concat() == "#[cfg(test)]") {
        tokens.drain(at..at + 7 + item_len(&tokens[at + 7..]));
    }
    tokens
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// The tokens up to the first `;`, or to the end of the first block.
pub fn item_len(tokens: &[&str]) -> usize {
    let mut depth = 0;
    for (at, &token) in tokens.iter().enumerate() {
        depth += i32::from(["(", "[", "{"].contains(&token));
        depth -= i32::from([")", "]", "}"].contains(&token));
        match (depth, token) {
            (0, ";" | "}") => return at + 1,
            (-1, _) => return at,
            _ => {}
        }
    }
    tokens.len()
}

/// The length of the comment or the literal at the start of `text`, if there is one.
fn skipped(text: &str) -> Option<usize> {
    let past = |from: usize, end: &str| text[from..].find(end).map(|at| from + at + end.len());
    if text.starts_with("//") {
        return past(0, "\n").or(Some(text.len()));
    }
    if text.starts_with("/*") {
        return past(2, "*/");
    }
    if let Some(raw) = text.strip_prefix('r').or(text.strip_prefix("br")) {
        let quoted = raw.trim_start_matches('#');
        let end = format!("\"{}", &raw[..raw.len() - quoted.len()]);
        return past(text.len() - quoted.strip_prefix('"')?.len(), &end);
    }
    let quote = text.chars().next().filter(|first| ['"', '\''].contains(first))?;
    let mut escaped = false;
    let (end, _) = text.char_indices().skip(1).find(|&(_, next)| {
        let closes = next == quote && !escaped;
        escaped = next == '\\' && !escaped;
        closes
    })?;
    let is_lifetime =
        quote == '\'' && !text[1..].starts_with('\\') && text[1..end].chars().count() > 1;
    (!is_lifetime).then_some(end + 1)
}
