//! The forms that OpenCL's arguments and answers have in the program's memory.

use opencl_sys::CL_INVALID_VALUE;

use super::failure::{Failure, Result, require};
use crate::process::Process;

/// A call's arguments. One of 32 bits has anything in its upper half.
pub type Words = [u64; 16];

const MOST_LISTED: u64 = 1 << 24;
const MOST_PROPERTIES: u64 = 64;

/// The answer to a `clGet...Info`.
pub struct Info(pub Vec<u8>);

macro_rules! infos {
    ($($value:ident: $type:ty => $bytes:expr;)*) => {$(
        impl From<$type> for Info {
            fn from($value: $type) -> Info {
                Info($bytes.to_vec())
            }
        }
    )*};
}

infos! {
    number: i32 => number.to_ne_bytes();
    number: u32 => number.to_ne_bytes();
    number: u64 => number.to_ne_bytes();
    number: usize => number.to_ne_bytes();
    truth: bool => u32::from(truth).to_ne_bytes();
    text: &str => [text.as_bytes(), &[0]].concat();
    text: String => [text.as_bytes(), &[0]].concat();
    words: &[u64] => words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>();
}

/// Gives `info` through the last three arguments of a query: the room, the place, and where the size goes.
pub fn answer(process: &Process, [room, to, size_to]: [u64; 3], Info(bytes): Info) -> Result {
    if to != 0 {
        require(room >= bytes.len() as u64, CL_INVALID_VALUE)?;
        process.write(to, &bytes)?;
    }
    store(process, size_to, bytes.len())
}

/// Gives as many `items` as the program has room for, and their number.
pub fn enumerate(process: &Process, [room, to, count_to]: [u64; 3], items: &[u64]) -> Result {
    require(to == 0 || room as u32 > 0, CL_INVALID_VALUE)?;
    store(process, to, &items[..items.len().min(room as u32 as usize)])?;
    store(process, count_to, items.len() as u32)
}

/// Stores `value` at `address`, unless that is null.
pub fn store(process: &Process, address: u64, value: impl Into<Info>) -> Result {
    if address != 0 {
        process.write(address, &value.into().0)?;
    }
    Ok(())
}

/// The handles, sizes or addresses of an array whose 32-bit `count` must agree with its being null.
pub fn list(process: &Process, count: u64, address: u64, code: i32) -> Result<Vec<u64>> {
    let count = u64::from(count as u32);
    require((count == 0) == (address == 0) && count <= MOST_LISTED, code)?;
    process.words(address, count).map_err(|_| Failure::bad_address(code))
}

/// An origin or a region.
pub fn triple(process: &Process, address: u64) -> Result<[u64; 3]> {
    let values = list(process, 3, address, CL_INVALID_VALUE)?;
    Ok([values[0], values[1], values[2]])
}

/// A string that may be null.
pub fn text(process: &Process, address: u64) -> Result<String> {
    Ok(if address == 0 { String::new() } else { process.string(address)? })
}

/// Names with their values, which end with a zero.
#[derive(Clone, Default)]
pub struct Properties(Vec<u64>);

impl Properties {
    /// Fails with `code` on a name that is repeated, or is not among the `known`.
    pub fn read(process: &Process, address: u64, known: &[u32], code: i32) -> Result<Properties> {
        let mut properties = Properties::default();
        for at in (0..MOST_PROPERTIES).take_while(|_| address != 0) {
            let name = process.word(address.wrapping_add(16 * at))?;
            if name == 0 {
                properties.0.push(0);
                break;
            }
            if !known.iter().any(|&known| u64::from(known) == name) {
                return Err(Failure::told(
                    code,
                    format!("the property {name:#x} is not supported"),
                ));
            }
            require(properties.get(name as u32).is_none(), code)?;
            properties.0.extend([name, process.word(address.wrapping_add(16 * at + 8))?]);
        }
        Ok(properties)
    }

    pub fn get(&self, name: u32) -> Option<u64> {
        self.0.as_chunks().0.iter().find(|[known, _]| *known == u64::from(name)).map(|pair| pair[1])
    }

    /// As the program gave them.
    pub fn info(&self) -> Info {
        self.0[..].into()
    }
}
