//! Compiled programs on disk. An entry appears whole, by a rename, and carries a checksum, so runs
//! can share the folder without locks. Any failure here only costs a compilation.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

const HEADER: &[u8] = b"dovetail-program-1\n";
const EXTENSION: &str = "program";

/// A folder of compiled programs, by their keys.
#[derive(Clone, Debug)]
pub struct Cache {
    /// Where they lie.
    pub folder: PathBuf,
    /// How much of the most recently used is kept.
    pub bytes: u64,
}

impl Cache {
    /// 256 MiB in the user's cache folder, if there is one.
    pub fn of_user() -> Option<Cache> {
        Some(Cache { folder: dirs::cache_dir()?.join("dovetail/programs"), bytes: 256 << 20 })
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(key).with_extension(EXTENSION)
    }

    /// What was stored under `key`, if it is still there and whole.
    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        let entry = fs::read(self.path(key)).ok()?;
        let (checksum, module) = entry.strip_prefix(HEADER)?.split_at_checked(32)?;
        // The time of the last use decides what is dropped first.
        File::open(self.path(key)).and_then(|file| file.set_modified(SystemTime::now())).ok();
        (checksum == &Sha256::digest(module)[..]).then(|| module.to_vec())
    }

    /// Keeps `module` under `key`, if it can.
    pub fn store(&self, key: &str, module: &[u8]) {
        self.write(key, module).and_then(|()| self.trim()).ok();
    }

    fn write(&self, key: &str, module: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let suffix = format!(".{EXTENSION}");
        let mut file = tempfile::Builder::new().suffix(&suffix).tempfile_in(&self.folder)?;
        file.write_all(&[HEADER, &Sha256::digest(module)[..], module].concat())?;
        file.persist(self.path(key))?;
        Ok(())
    }

    fn trim(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for path in fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path()) {
            if let (true, Ok(facts)) =
                (path.extension() == Some(EXTENSION.as_ref()), path.metadata())
            {
                entries.push((facts.modified()?, facts.len(), path));
            }
        }
        entries.sort_unstable();
        let mut total = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            total += bytes;
            if total > self.bytes {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}
