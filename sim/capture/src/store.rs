//! The bytes that a program moves, on disk, since they may be more than memory holds.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use dovetail_model::trace::Data;
use dovetail_model::{Error, Result};
use sha2::{Digest, Sha256};

use crate::folder::Folder;

/// Bytes up to this many stay in memory, where they take less than their entry here would.
const SMALL: usize = 64;

/// A temporary file that holds equal bytes once. It lasts as long as its [`Folder`].
pub struct Store {
    path: Arc<Path>,
    file: File,
    len: u64,
    starts: HashMap<[u8; 32], u64>,
}

impl Store {
    /// An empty store.
    pub fn new(folder: &Folder) -> Result<Store> {
        let made = tempfile::NamedTempFile::new_in(folder.scratch()).and_then(|it| Ok(it.keep()?));
        let (file, path) = made.map_err(|cause| Error::writing(&folder.scratch(), cause))?;
        Ok(Store { path: path.into(), file, len: 0, starts: HashMap::new() })
    }

    /// Keeps `bytes`.
    pub fn put(&mut self, bytes: &[u8]) -> Result<Data> {
        if bytes.len() <= SMALL {
            return Ok(bytes.into());
        }
        let digest = Sha256::digest(bytes).into();
        if !self.starts.contains_key(&digest) {
            let written =
                self.file.seek(SeekFrom::Start(self.len)).and_then(|_| self.file.write_all(bytes));
            written.map_err(|cause| Error::writing(&self.path, cause))?;
            self.starts.insert(digest, self.len);
            self.len += bytes.len() as u64;
        }
        let start = self.starts[&digest];
        Ok(Data::File(self.path.clone(), start..start + bytes.len() as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_bytes_are_stored_once() {
        let out = tempfile::tempdir().unwrap();
        let folder = Folder::prepare(out.path()).unwrap();
        let mut store = Store::new(&folder).unwrap();
        let kept = [1, 2, 1].map(|byte| store.put(&[byte; 100]).unwrap());
        assert_eq!(kept.map(|data| data.load().unwrap()[99]), [1, 2, 1]);
        assert_eq!(store.path.metadata().unwrap().len(), 200);
    }
}
