//! NumPy's `.npy` files.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dovetail_model::{Buffer, Element, Memory};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

/// Elements of one type in little-endian bytes, the last axis fastest.
#[derive(Debug, PartialEq)]
pub(crate) struct Array {
    pub element: Element,
    pub bytes: Arc<[u8]>,
}

/// The header's parser backtracks at each level of brackets.
const HEADER_DEPTH: u32 = 12;
const HEADER_BYTES: usize = 1 << 16;
const PARSER_STACK_BYTES: usize = 4 << 20;

/// Reads a whole file of `len` bytes, or says why not.
pub(crate) fn read(mut file: impl Read, len: u64) -> Result<Array, String> {
    let (mut first, failed) = (Vec::new(), |cause: io::Error| cause.to_string());
    file.by_ref().take(HEADER_BYTES as u64 + 12).read_to_end(&mut first).map_err(failed)?;
    let (text, start) = header_text(&first)?;
    // The parser asks `stacker` how much stack is left, which loses track where hosts take turns.
    let header = stacker::grow(PARSER_STACK_BYTES, || parse_header(&text))
        .map_err(|cause| format!("its .npy header is damaged, or has field titles: {cause}"))?;
    let rest = len.saturating_sub(start as u64);
    let dtype = header.dtype();
    let element = element_of(&dtype)?;
    let item = dtype.num_bytes().unwrap_or(0);
    let size = header.shape().iter().fold(item as u64, |size, &axis| size.saturating_mul(axis));
    if size > rest {
        return Err(format!(
            "it is cut short: shape {:?} needs {size} bytes, and {rest} are there",
            header.shape()
        ));
    }
    let mut bytes: Arc<[u8]> = bytemuck::allocation::zeroed_arc_slice(size as usize);
    let data = Arc::make_mut(&mut bytes);
    first[start..].chain(file).read_exact(data).map_err(failed)?;
    if size > 0 {
        let mut swapped = Vec::new();
        find_big_endian(&dtype, 0, &mut swapped);
        if !swapped.is_empty() {
            for record in data.chunks_exact_mut(item) {
                swapped.iter().for_each(|&(start, len)| record[start..start + len].reverse());
            }
        }
        if header.order() == Order::Fortran {
            return Ok(Array { element, bytes: last_axis_fastest(data, item, &header).into() });
        }
    }
    Ok(Array { element, bytes })
}

/// The header's text, and where the data starts. It is Latin-1 in versions 1 and 2, and UTF-8 in 3.
fn header_text(file: &[u8]) -> Result<(String, usize), String> {
    let (version, start, len) = match file.strip_prefix(b"\x93NUMPY") {
        Some(&[1, 0, low, high, ..]) => (1, 10, usize::from(u16::from_le_bytes([low, high]))),
        Some(&[version @ (2 | 3), 0, a, b, c, d, ..]) => {
            (version, 12, u32::from_le_bytes([a, b, c, d]) as usize)
        }
        Some(&[major, minor, _, _, _, _, ..]) => {
            return Err(format!("it has .npy version {major}.{minor}, and 1.0 to 3.0 are known"));
        }
        _ if file.starts_with(b"PK") => {
            return Err("it is an .npz archive; save each array with numpy.save".to_owned());
        }
        _ => return Err("it is not an .npy file; write it with numpy.save".to_owned()),
    };
    if len > HEADER_BYTES {
        return Err(past_the_limits());
    }
    let bytes = file.get(start..start + len).ok_or("it is cut short within its header")?;
    let text = match version {
        3 => String::from_utf8_lossy(bytes).into_owned(),
        _ => bytes.iter().copied().map(char::from).collect(),
    };
    Ok((screened(&text)?, start + len))
}

fn past_the_limits() -> String {
    format!(
        "its header is past the limits of {HEADER_BYTES} bytes and {HEADER_DEPTH} levels; \
         save the array's bytes, with .view(numpy.uint8)"
    )
}

/// `text` without the marks of Python 2, as in `3L` and `u'x'`. Refuses deep nesting.
fn screened(text: &str) -> Result<String, String> {
    let (mut plain, mut depth, mut quote, mut escaped) = (String::new(), 0, None, false);
    for c in text.chars() {
        match (quote, c) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '\'' | '"') => {
                plain.truncate(plain.trim_end_matches('u').len());
                quote = Some(c);
            }
            (None, 'L') => continue,
            (None, '(' | '[' | '{') if depth == HEADER_DEPTH => return Err(past_the_limits()),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (None, _) => {}
        }
        plain.push(c);
    }
    Ok(plain)
}

/// The library takes every header for UTF-8, so it is given one of version 3.
fn parse_header(text: &str) -> io::Result<NpyHeader> {
    let len = (text.len() as u32).to_le_bytes();
    NpyHeader::from_reader(&[b"\x93NUMPY\x03\0", &len[..], text.as_bytes()].concat()[..])
}

fn element_of(dtype: &DType) -> Result<Element, String> {
    if dtype.uses_pickled_array() {
        return Err("it holds Python objects; convert them with .astype(numpy.float32)".to_owned());
    }
    let DType::Plain(plain) = dtype else { return Ok(Element::U8) };
    let name = match (plain.type_char(), plain.size_field()) {
        (TypeChar::Bool | TypeChar::RawData | TypeChar::ByteStr, _) => "u8".to_owned(),
        // Kernels read halves with vload_half, so their bits are what matters.
        (TypeChar::Float, 2) => "u16".to_owned(),
        (TypeChar::Float, size) => format!("f{}", size * 8),
        (TypeChar::Complex, size) => format!("f{}", size * 4),
        (TypeChar::Uint, size) => format!("u{}", size * 8),
        (TypeChar::Int | TypeChar::DateTime | TypeChar::TimeDelta, size) => {
            format!("i{}", size * 8)
        }
        _ => String::new(),
    };
    name.parse()
        .map_err(|_| format!("kernels have no type like `{plain}`; convert it with .astype"))
}

/// Adds the start and length of each big-endian number in a record at `start`.
fn find_big_endian(dtype: &DType, mut start: usize, found: &mut Vec<(usize, usize)>) {
    let size = |dtype: &DType| dtype.num_bytes().unwrap_or(0);
    match dtype {
        DType::Plain(plain) if plain.endianness() == Endianness::Big => {
            let (len, half) = (size(dtype), size(dtype) / 2);
            match plain.type_char() {
                TypeChar::Complex => found.extend([(start, half), (start + half, half)]),
                TypeChar::UnicodeStr => {
                    found.extend((start..start + len).step_by(4).map(|at| (at, 4)))
                }
                TypeChar::RawData | TypeChar::ByteStr => {}
                _ => found.push((start, len)),
            }
        }
        DType::Array(count, inner) if size(inner) > 0 => {
            for index in 0..*count as usize {
                find_big_endian(inner, start + index * size(inner), found);
            }
        }
        DType::Record(fields) => {
            for field in fields {
                find_big_endian(&field.dtype, start, found);
                start += size(&field.dtype);
            }
        }
        _ => {}
    }
}

fn last_axis_fastest(bytes: &[u8], item: usize, header: &NpyHeader) -> Vec<u8> {
    let axes = header.shape().iter().zip(header.strides()).rev().filter(|(len, _)| **len > 1);
    let axes: Vec<_> = axes.map(|(&len, &stride)| (len as usize, stride as usize * item)).collect();
    let (mut index, mut from) = (vec![0; axes.len()], 0);
    let mut reordered = Vec::with_capacity(bytes.len());
    while reordered.len() < bytes.len() {
        reordered.extend_from_slice(&bytes[from..from + item]);
        for (index, &(len, stride)) in index.iter_mut().zip(&axes) {
            *index += 1;
            from += stride;
            if *index < len {
                break;
            }
            (*index, from) = (0, from - len * stride);
        }
    }
    reordered
}

/// Writes little-endian `bytes` to `out` as an array of one axis.
pub fn write(out: &mut dyn Write, element: Element, bytes: &[u8]) -> io::Result<()> {
    let order = if element.size() == 1 { '|' } else { '<' };
    let dtype = format!("{order}{}{}", &element.name()[..1], element.size());
    WriteOptions::new_header_only()
        .dtype(DType::Plain(dtype.parse().map_err(io::Error::other)?))
        .shape(&[(bytes.len() / element.size()) as u64])
        .writer(out)
        .write_header_only()?
        .write_all(bytes)
}

/// A path in `folder`, `NAME.npy`, for each buffer that was not released.
///
/// Characters that could lead elsewhere become `_`, and a name that is taken gets `-2`, `-3` and
/// so on.
pub fn files<'a>(memory: &'a Memory, folder: &Path) -> Vec<(PathBuf, &'a Buffer)> {
    let buffers: Vec<&Buffer> =
        memory.buffers().iter().filter(|buffer| !buffer.bytes().is_empty()).collect();
    let paths = file_names(&buffers).into_iter().map(|name| folder.join(format!("{name}.npy")));
    paths.zip(buffers).collect()
}

fn file_names(buffers: &[&Buffer]) -> Vec<String> {
    let mut names: Vec<String> = buffers.iter().map(|buffer| plain_name(&buffer.name)).collect();
    // Some file systems ignore case.
    let mut taken = HashSet::new();
    let repeated: Vec<bool> = names.iter().map(|name| !taken.insert(name.to_lowercase())).collect();
    let mut next = std::collections::HashMap::new();
    for (name, _) in names.iter_mut().zip(repeated).filter(|(_, repeated)| *repeated) {
        let number = next.entry(name.to_lowercase()).or_insert(2);
        while !taken.insert(format!("{name}-{number}").to_lowercase()) {
            *number += 1;
        }
        *name = format!("{name}-{number}");
    }
    names
}

fn plain_name(name: &str) -> String {
    let plain = |(at, c): (usize, char)| {
        if c.is_alphanumeric() || (at > 0 && "-. ".contains(c)) { c } else { '_' }
    };
    let name: String = name.char_indices().take_while(|(at, _)| *at < 200).map(plain).collect();
    if name.is_empty() { "buffer".to_owned() } else { name }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(file: Vec<u8>) -> Result<Array, String> {
        super::read(&file[..], file.len() as u64)
    }

    fn file(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let text =
            format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        [b"\x93NUMPY\x01\0", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), data].concat()
    }

    #[test]
    fn byte_order_and_axis_order_are_undone() {
        let columns = [0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6];
        let array = read(file("'>i2'", "True", "(2, 1, 3)", &columns)).unwrap();
        assert_eq!(array.element, Element::I16);
        assert_eq!(*array.bytes, [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]);
    }

    #[test]
    fn records_load_as_little_endian_bytes() {
        let descr = "[('a', '>u2', (2,)), ('', '|V1'), ('b', '<u2')]";
        let array = read(file(descr, "False", "()", &[1, 2, 3, 4, 5, 6, 7])).unwrap();
        assert_eq!(array, Array { element: Element::U8, bytes: [2, 1, 4, 3, 5, 6, 7].into() });
    }

    #[test]
    fn a_field_may_have_any_name_in_every_version() {
        let text = "{'descr': [('größe', '>u2'), (u'((((((((((((L\\'', '|u1')], 'fortran_order': False, 'shape': (1L,), }\n";
        let latin: Vec<u8> = text.chars().map(|c| c as u8).collect();
        for (version, width, header) in
            [(1, 2, &latin[..]), (2, 4, &latin), (3, 4, text.as_bytes())]
        {
            let len = &header.len().to_le_bytes()[..width];
            let file = [b"\x93NUMPY", &[version, 0][..], len, header, &[1, 2, 3]].concat();
            assert_eq!(*read(file).unwrap().bytes, [2, 1, 3], "version {version}");
        }
    }

    #[test]
    fn what_cannot_be_loaded_is_named() {
        let cause = |file| read(file).unwrap_err();
        assert!(cause(file("'<f4'", "False", "(3,)", &[0; 8])).contains("cut short"));
        assert!(cause(file("'|O'", "False", "(1,)", &[0; 8])).contains("Python objects"));
        assert!(cause(file("'<U2'", "False", "(1,)", &[0; 8])).contains("no type like `<U2`"));
        assert!(cause(file(&"(".repeat(900), "False", "()", &[])).contains("past the limits"));
        assert!(cause(b"PK\x03\x04".to_vec()).contains(".npz"));
    }

    #[test]
    fn a_dump_stays_in_its_folder_and_keeps_every_buffer() {
        let mut memory = Memory::default();
        for (index, name) in ["../up", "/root", "a", "A", "a-2", "", "a"].into_iter().enumerate() {
            memory.add(Buffer::from_bytes(name, Element::U8, &[index as u8]));
        }
        let expected = ["_._up", "_root", "a", "A-3", "a-2", "buffer", "a-4"];
        let paths = files(&memory, Path::new("dump")).into_iter().map(|(path, _)| path);
        assert!(paths.eq(expected.map(|name| PathBuf::from(format!("dump/{name}.npy")))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_file_never_gives_more_than_it_holds(at in 0..70usize, byte: u8) {
            let mut bytes = file("'>f4'", "True", "(2, 3)", &[7; 24]);
            bytes[at] = byte;
            let len = bytes.len();
            prop_assert!(read(bytes).map_or(true, |array| array.bytes.len() < len));
        }
    }
}
