//! Hashes what the host reads of the device, for comparing two runs.

use super::messages::{Read, Report};
use super::runtime::{self, Words, read};

/// Later reads are folded into the last one.
const MOST_READS: usize = 1 << 20;
const TO_HOST: u32 = 2;
const INFERRED: u32 = 4;
const DEVICE_MEMORY: u32 = 2;

/// `height` rows of `width` bytes.
#[derive(Clone, Copy)]
pub struct Rows {
    address: u64,
    width: u64,
    height: u64,
    pitch: u64,
}

impl Rows {
    pub fn flat(address: u64, width: u64) -> Rows {
        Rows { address, width, height: 1, pitch: 0 }
    }
}

/// The bytes of the host that a copy fills, or an error for one whose bytes are not known.
pub fn destination(name: &str, a: &Words) -> Result<Vec<Rows>, ()> {
    let plane = |width, height| vec![Rows { address: a[0], width, height, pitch: a[1] }];
    let (rows, kind) = match name.strip_suffix("Async").unwrap_or(name) {
        "cudaMemcpy" => (vec![Rows::flat(a[0], a[2])], a[3]),
        "cudaMemcpyFromSymbol" => (vec![Rows::flat(a[0], a[2])], a[4]),
        "cudaMemcpyFromArray" => (vec![Rows::flat(a[0], a[4])], a[5]),
        "cudaMemcpy2D" => (plane(a[4], a[5]), a[6]),
        "cudaMemcpy2DFromArray" => (plane(a[5], a[6]), a[7]),
        "cudaMemcpy3D" => return boxed(read(a[0])),
        "cudaMemcpyBatch" | "cudaMemcpy3DBatch" | "cudaMemcpyWithAttributes" => return Err(()),
        _ => return Ok(Vec::new()),
    };
    Ok(if is_to_host(kind, a[0]) { rows } else { Vec::new() })
}

/// From a `cudaMemcpy3DParms`.
fn boxed(words: [u64; 20]) -> Result<Vec<Rows>, ()> {
    let [from_array, .., _, x, y, z, start, pitch, _, rows, width, height, depth, kind] = words;
    if start == 0 || !is_to_host(kind, start) {
        return Ok(Vec::new());
    }
    let slice =
        |at| Rows { address: start + ((z + at) * rows + y) * pitch + x, width, height, pitch };
    // An array's width counts its elements.
    if from_array == 0 { Ok((0..depth).map(slice).collect()) } else { Err(()) }
}

fn is_to_host(kind: u64, address: u64) -> bool {
    let memory = || runtime::get::<[u64; 16]>("cudaPointerGetAttributes", &[address]);
    kind as u32 == TO_HOST
        || kind as u32 == INFERRED && memory().is_ok_and(|it| it[0] as u32 != DEVICE_MEMORY)
}

fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
}

pub fn record(all: &[Rows], report: &mut Report) {
    let mut new = Read { launches: report.launches, ..Read::default() };
    for &Rows { address, width, height, pitch } in all.iter().filter(|rows| rows.width > 0) {
        for start in (0..height).map(|row| address + row * pitch) {
            // SAFETY: the runtime has just filled these bytes, or has allocated them.
            let row = unsafe { std::slice::from_raw_parts(start as *const u8, width as usize) };
            let (words, rest) = row.as_chunks();
            new.hash = words.iter().fold(new.hash, |hash, it| mix(hash, u64::from_ne_bytes(*it)));
            new.hash = rest.iter().fold(new.hash, |hash, byte| mix(hash, (*byte).into()));
            new.bytes += width;
        }
    }
    match report.reads.get_mut(MOST_READS - 1) {
        Some(last) => (last.hash, last.bytes) = (mix(last.hash, new.hash), last.bytes + new.bytes),
        None => report.reads.push(new),
    }
}
