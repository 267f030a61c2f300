//! The capture's data files, each of which is written once.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use dovetail_model::trace::Data;
use dovetail_model::{Element, Result};
use sha2::{Digest, Sha256};

use crate::folder::{DATA, Folder};
use crate::literals::array;

/// Data of at most this many elements stands in the script.
const INLINE_ELEMENTS: usize = 16;

pub(super) struct DataFiles<'a> {
    folder: &'a Folder,
    by_digest: HashMap<([u8; 32], Element), String>,
    /// Spares reading and hashing what a store already knew to be equal.
    by_place: HashMap<(Arc<Path>, Range<u64>, Element), String>,
}

impl<'a> DataFiles<'a> {
    pub fn new(folder: &'a Folder) -> DataFiles<'a> {
        DataFiles { folder, by_digest: HashMap::new(), by_place: HashMap::new() }
    }

    /// The values, as an argument of a call.
    pub fn spell(&mut self, data: &Data, element: Element) -> Result<String> {
        Ok(match self.file(data, element)? {
            Some(name) => format!("data(\"{name}\")"),
            None => array(&data.load()?, element),
        })
    }

    /// The file that holds the values, unless they are few.
    pub fn file(&mut self, data: &Data, element: Element) -> Result<Option<String>> {
        if data.size() as usize / element.size() <= INLINE_ELEMENTS {
            return Ok(None);
        }
        let place = match data {
            Data::File(path, range) => Some((path.clone(), range.clone(), element)),
            Data::Bytes(_) => None,
        };
        if let Some(name) = place.as_ref().and_then(|place| self.by_place.get(place)) {
            return Ok(Some(name.clone()));
        }
        let bytes = data.load()?;
        let key = (Sha256::digest(&bytes).into(), element);
        if !self.by_digest.contains_key(&key) {
            let name = format!("{DATA}/{}.npy", self.by_digest.len());
            self.folder
                .write(&name, &|out| dovetail_workloads::npy::write(out, element, &bytes))?;
            self.by_digest.insert(key, name);
        }
        let name = &self.by_digest[&key];
        self.by_place.extend(place.map(|place| (place, name.clone())));
        Ok(Some(name.clone()))
    }
}

pub(super) fn is_zero(data: &Data) -> Result<bool> {
    const PIECE: u64 = 1 << 16;
    let zeros = vec![0; PIECE as usize];
    for start in (0..data.size()).step_by(PIECE as usize) {
        let piece = data.load_part(start..data.size().min(start + PIECE))?;
        if piece[..] != zeros[..piece.len()] {
            return Ok(false);
        }
    }
    Ok(true)
}
