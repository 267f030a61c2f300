//! The names under which the compiler passes functions through the translator to this reader.

/// Stands before the name of a function that the program defines.
pub const DEFINED: &str = "defined.";
/// Stands before the name of a function that this reader implements.
pub const IMPORTED: &str = "dovetail.";
/// After [`IMPORTED`] and before a number and a full stop, marks the name of what is not supported.
pub const REFUSED: &str = "refused.";

/// The name of a function in the source.
pub fn source_name(name: &str) -> String {
    name.strip_prefix(DEFINED).map_or_else(|| name.to_owned(), unescape)
}

/// The text that a string of LLVM's stands for, in which `\0A` is a new line.
pub fn unescape(text: &str) -> String {
    let text = text.replace("\\\\", "\\5C");
    let mut pieces = text.split('\\');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for (code, rest) in pieces.filter_map(|piece| piece.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(code, 16).into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
