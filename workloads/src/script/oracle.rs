//! Compares what a script reads with what a real driver gave for the same read.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use dovetail_engine::Value;
use dovetail_kernel::ValueType;
use dovetail_model::{Element, Result};

use super::api::Event;
use super::session::Session;

/// What a buffer holds, as far as its element type or the kernels that took it tell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Content {
    #[default]
    Unknown,
    Integers,
    Halves,
    Floats,
    Doubles,
    /// Structs with both floats and integers.
    Mixed,
}

impl Content {
    /// What a pointer of `source_type`, such as `float4*`, points to.
    pub fn behind(source_type: &str) -> Content {
        match source_type
            .trim_end_matches(|c: char| !c.is_alphabetic())
            .trim_start_matches("unsigned ")
        {
            "half" | "__half" => Content::Halves,
            "float" => Content::Floats,
            "double" => Content::Doubles,
            "short" | "ushort" | "int" | "uint" | "long" | "ulong" | "char" | "uchar"
            | "long long" => Content::Integers,
            _ => Content::Unknown,
        }
    }

    /// What values of this layout are made of. Bytes tell nothing: they may be padding, or stand for
    /// a type that the compiler lost.
    pub fn of(layout: &ValueType) -> Content {
        match layout {
            ValueType::Half => Content::Halves,
            ValueType::Scalar(Element::F32) => Content::Floats,
            ValueType::Scalar(Element::F64) => Content::Doubles,
            ValueType::Scalar(Element::I8 | Element::U8) => Content::Unknown,
            ValueType::Scalar(_) => Content::Integers,
            ValueType::Vector(inner, _) | ValueType::Array(inner, _) => Content::of(inner),
            ValueType::Struct { fields, .. } => {
                let parts: Vec<_> = fields.iter().map(|(_, field)| Content::of(field)).collect();
                let is_word = |it: &Content| !matches!(it, Content::Doubles | Content::Halves);
                match parts.first() {
                    Some(first) if parts.iter().all(|part| part == first) => *first,
                    _ if !parts.iter().all(is_word) => Content::Unknown,
                    _ if parts.iter().any(|it| matches!(it, Content::Floats | Content::Mixed)) => {
                        Content::Mixed
                    }
                    _ => Content::Unknown,
                }
            }
        }
    }
}

pub(super) struct Expectation {
    pub read: Event,
    /// Without it the bytes are only dropped.
    pub expected: Option<Arc<[u8]>>,
    pub tolerance: f64,
    pub content: Rc<Cell<Content>>,
    /// The script's line and the buffer.
    pub place: String,
}

#[derive(Default)]
pub(super) struct Oracle {
    pending: VecDeque<Expectation>,
    reads: i64,
    differing: i64,
    largest_error: f64,
    first_difference: Option<String>,
}

impl Oracle {
    pub fn expect(&mut self, expectation: Expectation) {
        self.pending.push_back(expectation);
    }

    /// Compares the reads that have ended, after a wait. That frees their bytes, and shows
    /// the engine that the host needed the wait.
    pub fn settle(&mut self, session: &Session) -> Result<()> {
        while let Some(next) = self.pending.front()
            && let Some(bytes) = next.read.bytes(session)?
        {
            if let Some(expected) = &next.expected {
                let found = compare(&bytes, expected, next.content.get(), next.tolerance);
                self.reads += 1;
                self.largest_error = self.largest_error.max(found.largest_error);
                if let Some(difference) = found.difference {
                    self.differing += 1;
                    self.first_difference
                        .get_or_insert_with(|| format!("{}: {difference}", next.place));
                }
            }
            self.pending.pop_front();
        }
        Ok(())
    }
}

/// Waits for the reads that are still to be compared, and reports on all.
pub(super) fn conclude(session: &Session) -> Result<()> {
    let (host, oracle) = (&session.host, &mut *session.oracle.borrow_mut());
    while let Some(next) = oracle.pending.front() {
        let before = oracle.pending.len();
        host.wait(&[next.read.id])?;
        oracle.settle(session)?;
        // A read that failed has no bytes.
        if oracle.pending.len() == before {
            oracle.pending.pop_front();
        }
    }
    let Oracle { reads, differing, largest_error, .. } = *oracle;
    if reads > 0 {
        host.report("driver_match", Value::Bool(differing == 0));
        host.report("driver_reads", Value::Integer(reads));
        host.report("driver_mismatches", Value::Integer(differing));
        host.report("driver_error", Value::Number(largest_error));
    }
    if let Some(first) = &oracle.first_difference {
        host.note(&format!("{differing} of {reads} reads differ from the driver's, first {first}"));
    }
    Ok(())
}

#[derive(Debug, Default)]
struct Comparison {
    /// Among floating-point values, relative to their size.
    largest_error: f64,
    difference: Option<String>,
}

fn compare(ours: &[u8], theirs: &[u8], content: Content, tolerance: f64) -> Comparison {
    if ours == theirs {
        return Comparison::default();
    }
    let found = match content {
        Content::Halves => compare_floats(ours, theirs, HALF, tolerance, false),
        Content::Floats => compare_floats(ours, theirs, FLOAT, tolerance, false),
        Content::Doubles => compare_floats(ours, theirs, DOUBLE, tolerance, false),
        Content::Integers => None,
        Content::Unknown if seem_doubles(theirs) => {
            compare_floats(ours, theirs, DOUBLE, tolerance.powi(2), true)
        }
        Content::Unknown | Content::Mixed => compare_floats(ours, theirs, FLOAT, tolerance, true),
    };
    let mut found = found.unwrap_or_else(|| {
        let mut differing = (0..ours.len()).filter(|&at| ours[at] != theirs[at]);
        let first = differing.next().unwrap_or_default();
        let difference =
            format!("{} of {} bytes, from byte {first}", differing.count() + 1, ours.len());
        Comparison { largest_error: 0.0, difference: Some(difference) }
    });
    if let Some(difference) = &mut found.difference
        && ours.iter().zip(theirs).all(|(ours, theirs)| ours == theirs || *ours == 0)
    {
        difference
            .push_str("; all are zero here, so the program may read memory that it never wrote");
    }
    found
}

/// The low half of a double, read as a float, mostly has a size that no computation gives, and the
/// high half has not. Among floats, both kinds of word are alike.
fn seem_doubles(bytes: &[u8]) -> bool {
    let wild = |first: usize| {
        let words = bytes.as_chunks::<4>().0.iter().skip(first).step_by(2);
        let floats = words.map(|&word| f32::from_le_bytes(word));
        floats.filter(|x| *x != 0.0 && !(1e-15..1e15).contains(&x.abs())).count()
    };
    let doubles = || bytes.as_chunks::<8>().0.iter().map(|&word| f64::from_le_bytes(word));
    let nonzero = doubles().filter(|x| *x != 0.0).count();
    bytes.len().is_multiple_of(8) && wild(0) * 4 > nonzero && wild(1) * 8 < wild(0)
}

#[derive(Clone, Copy)]
struct Format {
    size: usize,
    epsilon: f64,
    least_normal: f64,
    decode: fn(u64) -> f64,
}

const HALF: Format = Format {
    size: 2,
    epsilon: 1e-3,
    least_normal: 0.0,
    decode: |bits| half::f16::from_bits(bits as u16).into(),
};
const FLOAT: Format = Format {
    size: 4,
    epsilon: f32::EPSILON as f64,
    least_normal: f32::MIN_POSITIVE as f64,
    decode: |bits| f32::from_bits(bits as u32).into(),
};
const DOUBLE: Format = Format {
    size: 8,
    epsilon: f64::EPSILON,
    least_normal: f64::MIN_POSITIVE,
    decode: f64::from_bits,
};

/// An error counts against the larger of a value and the median value, since a sum that cancels
/// keeps the error of its terms. `None` if the bytes are not numbers of this format.
fn compare_floats(
    ours: &[u8],
    theirs: &[u8],
    format: Format,
    tolerance: f64,
    guessing: bool,
) -> Option<Comparison> {
    if !ours.len().is_multiple_of(format.size) {
        return None;
    }
    let decode = |bytes: &[u8]| {
        (format.decode)(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    };
    let mut sizes: Vec<f64> =
        theirs.chunks(format.size).map(decode).filter(|x| x.is_normal()).map(f64::abs).collect();
    let middle = sizes.len() / 2;
    let median = if sizes.is_empty() {
        0.0
    } else {
        *sizes.select_nth_unstable_by(middle, f64::total_cmp).1
    };

    let (mut largest_error, mut count, mut first) = (0f64, 0, None);
    let pairs = ours.chunks(format.size).zip(theirs.chunks(format.size)).enumerate();
    for (index, (ours, theirs)) in pairs.filter(|(_, (ours, theirs))| ours != theirs) {
        let (ours, theirs) = (decode(ours), decode(theirs));
        // Small integers look like subnormal numbers, or if negative like NaN.
        let is_integer = |x: f64| x.is_nan() || (x != 0.0 && x.abs() < format.least_normal);
        if guessing && (is_integer(ours) || is_integer(theirs)) {
            return None;
        }
        if ours == theirs || (ours.is_nan() && theirs.is_nan()) {
            continue;
        }
        let error = (ours - theirs).abs()
            / theirs.abs().max(ours.abs()).max(median).max(format.least_normal);
        let error = if error.is_finite() { error } else { 1.0 };
        largest_error = largest_error.max(error);
        if error > tolerance.max(if tolerance > 0.0 { 4.0 * format.epsilon } else { 0.0 }) {
            count += 1;
            first.get_or_insert((index, ours, theirs));
        }
    }
    let total = ours.len() / format.size;
    let difference = first.map(|(index, ours, theirs)| {
        format!("{count} of {total} values, as at {index}, with {ours:.6e} for {theirs:.6e}")
    });
    Some(Comparison { largest_error, difference })
}

#[cfg(test)]
mod tests {
    use bytemuck::cast_slice;

    use super::*;

    fn matches(ours: &[u8], theirs: &[u8], content: Content) -> bool {
        compare(ours, theirs, content, 1e-4).difference.is_none()
    }

    #[test]
    fn floats_may_differ_by_rounding() {
        let theirs = [100.0f32, -200.0, 1e-6, 300.0];
        for content in [Content::Floats, Content::Unknown] {
            assert!(matches(
                cast_slice(&[100.001f32, -200.0, -1e-5, 300.0]),
                cast_slice(&theirs),
                content
            ));
            assert!(!matches(
                cast_slice(&[100.1f32, -200.0, 1e-6, 300.0]),
                cast_slice(&theirs),
                content
            ));
            assert!(!matches(
                cast_slice(&[f32::NAN, -200.0, 1e-6, 300.0]),
                cast_slice(&theirs),
                content
            ));
        }
        let roots = |scale: f64| (2..50).map(|n| f64::from(n).sqrt() * scale).collect::<Vec<_>>();
        assert!(matches(
            cast_slice(&roots(1.0 + 1e-12)),
            cast_slice(&roots(1.0)),
            Content::Unknown
        ));
        assert!(!matches(cast_slice(&roots(1.001)), cast_slice(&roots(1.0)), Content::Unknown));
    }

    #[test]
    fn floats_of_any_size_are_not_taken_for_doubles() {
        for scale in [1e-30f32, 1e37] {
            let theirs: Vec<f32> = (1..9).map(|n| n as f32 * scale).collect();
            let mut ours: Vec<f32> = theirs.iter().map(|x| x.next_up()).collect();
            assert!(matches(cast_slice(&ours), cast_slice(&theirs), Content::Unknown));
            ours[3] = 0.0;
            let found = compare(cast_slice(&ours), cast_slice(&theirs), Content::Unknown, 1e-4);
            assert!(found.difference.unwrap().starts_with("1 of 8 values, as at 3"));
        }
    }

    #[test]
    fn integers_may_not() {
        assert!(!matches(cast_slice(&[1 << 30]), cast_slice(&[(1 << 30) + 1]), Content::Integers));
        assert!(!matches(cast_slice(&[900_000, 1]), cast_slice(&[900_001, 1]), Content::Unknown));
        assert!(!matches(cast_slice(&[-3, -1]), cast_slice(&[-4, -1]), Content::Unknown));
    }
}
