//! Works out a constant scalar that is reinterpreted as a vector, as in `as_uint2(5UL)`.
//!
//! LLVM writes that as a cast from a vector of one, which SPIR-V lacks.

const START: &str = "bitcast (<1 x ";

/// `source` with a plain vector in place of each such cast.
pub fn fold_casts(source: &str) -> String {
    let mut pieces = source.split(START);
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(">)").and_then(|(cast, rest)| Some((vector(cast)?, rest))) {
            Some((vector, rest)) => result.extend([&vector, rest]),
            None => result.extend([START, piece]),
        }
    }
    result
}

/// `cast` reads like `i64> <i64 5> to <2 x i32`.
fn vector(cast: &str) -> Option<String> {
    let [_, from, value, "to", count, "x", to] = cast.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let bits = bits(from.get(1..)?, value.strip_suffix('>')?)?;
    let width: u32 = match to {
        "i8" => 8,
        "i16" | "half" => 16,
        "i32" | "float" => 32,
        _ => return None,
    };
    let count: u32 = count.strip_prefix('<')?.parse().ok().filter(|count| *count <= 64 / width)?;
    let component = |index: u32| {
        let signed = (bits >> (index * width) << (64 - width)) as i64 >> (64 - width);
        format!("{to} bitcast (i{width} {signed} to {to})")
    };
    Some(format!("<{}>", (0..count).map(component).collect::<Vec<_>>().join(", ")))
}

fn bits(ty: &str, value: &str) -> Option<u64> {
    // A `float` is written as the `double` of the same value, with a NaN's payload at the top.
    let double = || match value.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => value.parse().ok().map(f64::to_bits),
    };
    match ty {
        "half" => u64::from_str_radix(value.strip_prefix("0xH")?, 16).ok(),
        "double" => double(),
        "float" => double().map(|bits| match f64::from_bits(bits) {
            number if number.is_nan() => bits >> 63 << 31 | bits >> 29 & 0x7fff_ffff,
            number => (number as f32).to_bits().into(),
        }),
        _ => value.parse::<i64>().ok().map(|number| number as u64),
    }
}
