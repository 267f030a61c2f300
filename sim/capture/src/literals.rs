//! Names, numbers and bytes as a script spells them. Whatever is written reads back bit for bit.

use dovetail_kernel::ValueType;
use dovetail_model::Element;

pub(crate) fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The start of a Rhai identifier or of a file's name that resembles `name`.
pub(crate) fn identifier(name: &str) -> String {
    let start: String = name.chars().take(100).collect();
    let words = start.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let plain = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    let plain = plain.trim_start_matches('_');
    if plain.starts_with(char::is_alphabetic) { plain.to_owned() } else { format!("x{plain}") }
}

pub(crate) fn blob(bytes: &[u8]) -> String {
    format!("hex(\"{}\")", hex::encode(bytes))
}

/// `None` where no literal has exactly these bits.
fn scalar(bytes: &[u8], element: Element) -> Option<String> {
    let bits =
        bytes.get(..element.size())?.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let unused = 64 - 8 * element.size() as u32;
    match element {
        Element::F32 => {
            let (value, text) =
                (f32::from_bits(bits as u32), format!("{:?}", f32::from_bits(bits as u32)));
            (value.is_finite() && text.parse::<f64>().ok()? as f32 == value).then_some(text)
        }
        Element::F64 => {
            Some(f64::from_bits(bits)).filter(|x| x.is_finite()).map(|x| format!("{x:?}"))
        }
        Element::U8 | Element::U16 | Element::U32 | Element::U64 => {
            Some(i64::try_from(bits).ok()?.to_string())
        }
        _ => Some((bits << unused) as i64 >> unused)
            .filter(|&n| n != i64::MIN)
            .map(|n| n.to_string()),
    }
}

fn list(items: impl Iterator<Item = Option<String>>) -> Option<String> {
    Some(format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(", ")))
}

pub(crate) fn array(bytes: &[u8], element: Element) -> String {
    list(bytes.chunks(element.size()).map(|bytes| scalar(bytes, element)))
        .unwrap_or_else(|| blob(bytes))
}

/// A kernel's argument. A struct is a blob, since a union's members or its padding may matter.
pub(crate) fn value(bytes: &[u8], of: &ValueType) -> String {
    let spelled = match of {
        ValueType::Scalar(element) => scalar(bytes, *element),
        ValueType::Vector(inner, count) => {
            let lanes = bytes.chunks(inner.size() as usize).take(*count as usize);
            list(lanes.map(|lane| Some(value(lane, inner))))
        }
        _ => None,
    };
    spelled.unwrap_or_else(|| blob(bytes))
}

/// A map of `options` as a last argument, with its comma, or nothing.
pub(crate) fn trailing(options: &[String]) -> String {
    if options.is_empty() { String::new() } else { format!(", #{{ {} }}", options.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_has_no_literal_is_a_blob() {
        assert_eq!(array(bytemuck::cast_slice(&[0.1f32, -2.0]), Element::F32), "[0.1, -2.0]");
        assert_eq!(array(&[0xfe, 0xff], Element::I16), "[-2]");
        assert_eq!(array(&f32::NAN.to_le_bytes(), Element::F32), "hex(\"0000c07f\")");
        assert_eq!(array(&[0xff; 8], Element::U64), "hex(\"ffffffffffffffff\")");
    }

    #[test]
    fn names_stay_text() {
        assert_eq!(quoted("a\"); b(\n"), r#""a\"); b(\u000a""#);
        assert_eq!(identifier("../_1"), "x1");
        assert_eq!(identifier("ns::reduce<float, 256>"), "ns_reduce_float_256");
    }
}
