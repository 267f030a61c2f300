//! The repairs. Each takes a file's text and the place of an error, and gives nothing if the text
//! there is not what it knows.

use std::ops::Range;

use super::text::*;

type Repair = fn(&[u8], usize) -> Option<Vec<Edit>>;

/// A part of clang's message, and its repair.
pub const RULES: &[(&str, Repair)] = &[
    ("reference to __global__ function", device_launch),
    ("call to __global__ function from __", device_launch),
    ("in __host__ __device__ function", only_if_used),
    ("initialization is not supported for __shared__", unconstructed),
    ("cannot be 'extern'", dynamic_shared),
    ("not allowed on non-static local variables", static_local),
    ("attribute list cannot appear here", misplaced_alignment),
    ("'alignas' attribute cannot be applied to types", misplaced_alignment),
    ("reference to overloaded function could not be resolved", member_template),
    ("to follow '#pragma unroll", stray_unroll),
    ("must be positive", unknown_unroll),
    ("not an integral constant expression", unknown_unroll),
    ("invalid % escape in inline assembly", escaped_registers),
    ("invalid operand in inline asm", escaped_registers),
    ("variable-sized object may not be initialized", zeroed_array),
    ("ordered comparison between pointer and zero", null_for_zero),
    ("cast from pointer to smaller type", truncated_pointer),
    ("arithmetic on a pointer to void", bytes_for_void),
    ("extra qualification on member", |source, at| {
        Some(vec![(start_of_name(source, at)?..at, String::new())])
    }),
    ("type specifier", |source, at| {
        (name_at(source, at)? == "main").then(|| vec![insert(at, "int ")])
    }),
];

/// Puts `qualifiers` before the function's name at `at`, unless they are there.
pub fn qualified(source: &[u8], at: usize, qualifiers: &str) -> Option<Vec<Edit>> {
    let (start, text) = (start_of_name(source, at)?, format!(" __attribute__(({qualifiers})) "));
    (!source[..start].ends_with(text.as_bytes())).then(|| vec![insert(start, text)])
}

/// clang compiles no launch from the device. This leaves a call that is refused when it is
/// launched.
fn device_launch(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    let end = find_back(source, statement(source, at)?.end, ">>>").filter(|end| *end > at)?;
    Some(vec![(start_of_name(source, at)?..end + 3, "__dovetail_launch".to_owned())])
}

/// A function for both sides may use the host's, so long as no kernel calls it. clang allows that
/// of inline functions.
fn only_if_used(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    const INLINE: &str = " __DT_INLINE_ON_DEVICE";
    let end = find_back(source, at, "__device__")? + "__device__".len();
    let is_function = find(source, end, "{")? < at;
    (is_function && !source[end..].starts_with(INLINE.as_bytes()))
        .then(|| vec![insert(end, INLINE)])
}

/// nvcc runs no constructor of a shared variable. Its declaration becomes that of its type, and its
/// name a reference to plain bytes.
fn unconstructed(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    let (name, whole) = (name_at(source, at)?, statement(source, at)?);
    let word = find_back(source, at, "__shared__").filter(|word| *word >= whole.start)?;
    let storage = format!(
        " alignas(__{name}_type) __shared__ char __{name}_bytes[sizeof(__{name}_type)]; \
         __{name}_type &{name} = *(__{name}_type *)__{name}_bytes;"
    );
    let mut edits = vec![
        (word..word + "__shared__".len(), "typedef".to_owned()),
        (at..at + name.len(), format!("__{name}_type")),
        insert(whole.end + 1, storage),
    ];
    let keyword = find_back(source, at, "static ").filter(|word| *word >= whole.start);
    edits.extend(keyword.map(|word| (word..word + "static".len(), String::new())));
    (!holds(source, at..whole.end, "=")).then_some(edits)
}

/// For nvcc, any `extern __shared__` variable starts the dynamic shared memory.
fn dynamic_shared(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    let end = statement(source, at)?.end;
    if let Some(open) = find(&source[..end], at, "[") {
        return Some(vec![(open + 1..find(source, open, "]")?, String::new())]);
    }
    let start = source[..end].trim_ascii_end().iter().rposition(|byte| !is_in_name(*byte))? + 1;
    let name = name_at(source, start)?;
    Some(vec![(start..end, format!("__{name}_start[]; auto &{name} = *__{name}_start"))])
}

fn static_local(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    let rest = at..statement(source, at)?.end;
    let is_static =
        ["__shared__", "__constant__"].iter().any(|word| holds(source, rest.clone(), word));
    is_static.then(|| vec![insert(at, "static ")])
}

/// `__shared__ alignas(16) float x`. C's keyword may stand anywhere among the specifiers.
fn misplaced_alignment(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    (name_at(source, at)? == "alignas").then(|| vec![(at..at + 1, "_A".to_owned())])
}

/// `A<T>::f<N>()`, where the standard wants `template` before `f`.
fn member_template(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    let start = find(&source[..statement(source, at)?.end], at, ">::")? + 3;
    (source.get(start + name_at(source, start)?.len()) == Some(&b'<'))
        .then(|| vec![insert(start, "template ")])
}

/// nvcc passes over a `#pragma unroll` that no loop follows, or whose count it cannot use.
fn stray_unroll(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    unknown_unroll(source, find_back(source, at, "unroll")?)
}

fn unknown_unroll(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    let line = line(source, at);
    let is_pragma = source[line.clone()].trim_ascii_start().starts_with(b"#");
    (is_pragma && holds(source, line.clone(), "unroll")).then(|| vec![(line, String::new())])
}

/// nvcc takes `%laneid` for `%%laneid`.
fn escaped_registers(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    let start = if source[at..].starts_with(b"asm") { at } else { find_back(source, at, "asm")? };
    let (mut edits, mut in_text, mut at) = (Vec::new(), false, find(source, start, "\"")?);
    while in_text || !b":)".contains(source.get(at)?) {
        match (*source.get(at)?, *source.get(at + 1)?) {
            (b'"', _) => in_text = !in_text,
            (b'\\', _) | (b'%', b'%') => at += 1,
            (b'%', next) if next.is_ascii_alphabetic() => edits.push(insert(at, "%")),
            _ => {}
        }
        at += 1;
    }
    Some(edits).filter(|edits| !edits.is_empty())
}

/// `int v[n] = {0}`, which gcc allows.
fn zeroed_array(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    // The place is that of the name in some versions, and of the length in others.
    let (end, mut open) =
        (statement(source, at)?.end, find_back(source, find(source, at, "]")?, "[")?);
    while source[..open].ends_with(b"]") {
        open = find_back(source, open, "[")?;
    }
    let name = name_at(source, source[..open].iter().rposition(|byte| !is_in_name(*byte))? + 1)?;
    let start = find_back(source, end, "]")? + 1;
    let is_zero = start > at && source[start..end].iter().all(|byte| b"={}0.f \t".contains(byte));
    is_zero.then(|| vec![(start..end, format!("; __builtin_memset({name}, 0, sizeof {name})"))])
}

/// `int x = 1` after a label becomes `int x; x = 1`, past which a jump may go.
pub fn assigned_later(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    let (name, whole) = (name_at(source, at)?, statement(source, at)?);
    let mut depth = 0;
    let has_others = source[at..whole.end].iter().any(|byte| {
        depth += i32::from(b"([".contains(byte)) - i32::from(b")]".contains(byte));
        depth == 0 && *byte == b','
    });
    let is_assigned = source.get(skip_blanks(source, at + name.len())) == Some(&b'=');
    let is_plain = !["const", "&", "auto"].iter().any(|word| holds(source, whole.start..at, word));
    (is_assigned && is_plain && !has_others).then(|| vec![insert(at, format!("{name}; "))])
}

fn null_for_zero(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    let value =
        skip_blanks(source, at + source[at..].iter().take_while(|b| b"<>=".contains(b)).count());
    ["0", "NULL"].contains(&name_at(source, value)?).then(|| vec![insert(value, "(void *)")])
}

fn truncated_pointer(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    (source[at] == b'(').then_some(vec![insert(find(source, at, ")")? + 1, "(size_t)")])
}

/// gcc counts in bytes from a `void *`.
fn bytes_for_void(source: &[u8], at: usize) -> Option<Vec<Edit>> {
    match source.get(at..at + 2)? {
        b"++" | b"--" => None,
        [b'+' | b'-', b'='] => Some(vec![insert(at + 2, " __dovetail::bytes() =")]),
        [b'+' | b'-', _] => Some(vec![insert(at, "+ __dovetail::bytes() ")]),
        _ => None,
    }
}

/// nvcc allows spaces within `<<<` and `>>>`, which formatters put there.
pub fn chevrons(source: &[u8]) -> Vec<Edit> {
    // Three of `sign` from `at` on, with only blanks between them.
    let three = |at: usize, sign: u8| {
        let mut marks = (at..source.len()).filter(|i| !b" \t".contains(&source[*i]));
        let places = [marks.next()?, marks.next()?, marks.next()?];
        (places[0] == at && places.iter().all(|i| source[*i] == sign)).then(|| at..places[2] + 1)
    };
    let mut edits = Vec::new();
    for open in (0..source.len()).filter(|at| source[*at] == b'<').filter_map(|at| three(at, b'<'))
    {
        let before = source[..open.start].trim_ascii_end();
        if before.ends_with(b"operator")
            || before.last().is_none_or(|b| !is_in_name(*b) && !b">)".contains(b))
        {
            continue;
        }
        let statement = (open.end..source.len()).take_while(|at| !b";\"".contains(&source[*at]));
        let mut closings =
            statement.filter(|at| source[*at] == b'>').filter_map(|at| three(at, b'>'));
        let starts_arguments = |close: &Range<usize>| {
            matches!(source[close.end..].trim_ascii_start().first(), Some(b'(' | b'\\'))
        };
        if let Some(close) = closings.find(starts_arguments) {
            let spaced =
                [(open, "<<<"), (close, ">>>")].into_iter().filter(|(part, _)| part.len() > 3);
            edits.extend(
                spaced.map(|(part, signs)| (part.clone(), format!("{signs:0$}", part.len()))),
            );
        }
    }
    edits
}
